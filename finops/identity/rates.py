"""Each key's rate limit, counted in the database so that it holds across processes.

A call puts off the key's `rate_clear_at` by its share of a minute, and is refused if that would then be more
than a minute away. So a minute's calls may all come at once.
"""

import math
import threading
from collections import Counter
from time import time_ns

from django.db import transaction

from catalog.common import commits, sql

SECOND = 10**9
MINUTE = 60 * SECOND
# A process takes this much of a fast key's calls in one write. A slow key's are taken one by one.
TAKEN_AHEAD = SECOND // 4
# Only a clock that has since been put back can have written a moment further off than this.
FURTHEST = 2 * MINUTE

READ = "SELECT rate_clear_at FROM finops_apikey WHERE prefix = %s"
_PUT_OFF = "CASE WHEN rate_clear_at BETWEEN %s AND %s THEN rate_clear_at ELSE %s END + %s"
TAKE = (
    f"UPDATE finops_apikey SET rate_clear_at = {_PUT_OFF} WHERE prefix = %s AND {_PUT_OFF} <= %s RETURNING id"
)

_in_hand: Counter[str] = Counter()
_counting = threading.Lock()


def take(prefix: str, calls_a_minute: int, clear_at: int) -> int:
    """Count a call and return 0, or return the seconds until one is allowed.

    `clear_at` was read with the key. A refusal needs no more than that, and a call at most one write.
    """
    with _counting:
        if _in_hand[prefix]:
            _in_hand[prefix] -= 1
            return 0
    share = MINUTE // calls_a_minute
    while True:
        now = time_ns()
        room = now + MINUTE - (clear_at if now < clear_at <= now + FURTHEST else now)
        if room < share:
            return math.ceil((share - room) / SECOND)
        count = max(1, min(room, TAKEN_AHEAD) // share)
        if _put_off(prefix, now, count * share):
            with _counting:
                _in_hand[prefix] += count - 1
            return 0
        ((clear_at,),) = sql.rows(READ, [prefix])


def _put_off(prefix: str, now: int, length: int) -> bool:
    """False if other calls have taken the room meanwhile."""
    moment = [now, now + FURTHEST, now, length]
    with transaction.atomic(durable=True):
        taking = commits.at_commit(TAKE, [*moment, prefix, *moment, now + MINUTE])
        commits.skip_flush()  # A power cut may forget a few calls.
    return bool(taking.rows)
