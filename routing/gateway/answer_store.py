"""Stores answers for identical calls, and has identical calls in flight wait for one of them.

It holds no prompt, and an answer is encrypted under its call's identity: only that same call can read it.
"""

import asyncio
import json
import logging
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from hashlib import sha256
from typing import Any

from cryptography.fernet import Fernet
from django.db import Error as DatabaseFault
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from catalog.common import sql
from catalog.common.leases import Lease
from catalog.common.locks import release_connection
from catalog.common.money import ZERO, plain
from catalog.common.resumable import Resumable
from catalog.common.steps import delete_in_steps
from catalog.wire.tagging import tagged
from catalog.wire.vocabulary import Reply
from finops.metering.holds import Labels
from finops.metering.reuse import enter_reuse
from routing.gateway.recording import Record
from routing.gateway.snapshots import Snapshot
from routing.models.calls import StoredAnswer

# No tenant's retention is shorter.
LIFE = timedelta(days=1)
MOST_MB = 4
# After this many have ended with nothing to share, the rest go at once rather than one by one.
MOST_LEADERS = 2
FIRST_LOOK_SECONDS, SLOWEST_LOOK_SECONDS = 0.02, 0.25
WRITE = """
    INSERT INTO routing_storedanswer (digest, request_id, created_at, lease_until, content)
    VALUES (%s, %s, %s, %s, %s)
    ON CONFLICT (digest) DO UPDATE SET request_id = excluded.request_id, created_at = excluded.created_at,
        lease_until = excluded.lease_until, content = excluded.content
"""
CLAIM = f"{WRITE} WHERE routing_storedanswer.request_id = %s"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stored:
    request_id: str
    model: str
    provider: str
    cost: Decimal
    content: Any


class _Lead(Lease):
    token_field = "request_id"
    length = timedelta(seconds=10)


class AnswerStore:
    """The store, as one request uses it."""

    def __init__(self, record: Record, snapshot: Snapshot, cache_control: str) -> None:
        self._record, self._snapshot = record, snapshot
        pairs = (each.strip().partition("=") for each in cache_control.lower().split(","))
        asked = {name: value for name, _equals, value in pairs}
        age = asked.get("max-age", "")[:9]
        self._may_store = "no-store" not in asked
        self._most_age = min(LIFE, timedelta(seconds=int(age))) if age.isdecimal() else LIFE
        self._may_reuse = bool(self._may_store and self._most_age and "no-cache" not in asked)
        self._digest, self._key, self._is_kept = "", b"", False
        # `hit`, `miss` or `bypass`.
        self.verdict = "bypass"

    def turn(
        self, identity: object, on_wait: Callable[[], object] = lambda: None
    ) -> Resumable[AbstractContextManager[Stored | None]]:
        """A block that gives the stored answer, or None if this request is to get it, and then `keep` it."""
        self._identify(identity)
        found = (yield from self._wait(on_wait)) if self._may_reuse else None
        if self._may_reuse:
            self.verdict = "hit" if isinstance(found, Stored) else "miss"
        return self._turn(found)

    @contextmanager
    def _turn(self, found: Stored | _Lead | None) -> Iterator[Stored | None]:
        if not isinstance(found, _Lead):
            yield found
            return
        try:
            with found:
                yield None
        finally:
            if not self._is_kept:
                with _unless_the_database_fails():
                    found.row().delete()

    def keep(self, content: object) -> None:
        """Store the answer that this request's attempts have just got."""
        answered = [each for each in self._record.attempts if each["outcome"] == "ok"]
        cost = sum((Decimal(each["cost_usd"]) for each in answered), ZERO)
        written = json.dumps([answered[-1]["model"], answered[-1]["provider"], plain(cost), content]).encode()
        if self._may_store and len(written) <= MOST_MB * 2**20:
            sealed = Fernet(self._key).encrypt(zlib.compress(written, 1))
            with _unless_the_database_fails():
                sql.change(WRITE, [self._digest, self._record.id, sql.moment(timezone.now()), None, sealed])
                self._is_kept = True

    @contextmanager
    def entering(self, stored: Stored, labels: Labels, reply: Reply | None = None) -> Iterator[None]:
        """The transaction that enters a hit in the ledger and the log."""
        self._record.note_reuse(stored.request_id, stored.model, stored.cost, reply)
        with transaction.atomic():
            enter_reuse(labels, stored.model, stored.provider, stored.cost)
            self._record.write()
            yield

    def _identify(self, identity: object) -> None:
        """A change of the policy, or of where the tenant's text may go, makes every call a new one."""
        bars, (number, created_at) = self._snapshot.conditions.bars, self._snapshot.version
        limits = bars.barred_providers, bars.barred_vendors, bars.personal_data, bars.needs_zero_retention
        terms = [bars.name, self._record.format, *limits, number, created_at.timestamp()]
        whole = json.dumps([terms, tagged(identity)])
        secret = salted_hmac("gateway answer", whole, algorithm="sha256").digest()
        self._digest, self._key = sha256(secret).hexdigest(), urlsafe_b64encode(secret)

    def _wait(self, on_wait: Callable[[], object]) -> Resumable[Stored | _Lead | None]:
        rows = StoredAnswer.objects.filter(pk=self._digest)
        oldest, pause, leaders = timezone.now() - self._most_age, FIRST_LOOK_SECONDS, set[str]()
        while True:
            row = rows.first()
            if row and row.content and row.created_at >= oldest:
                written = zlib.decompress(Fernet(self._key).decrypt(bytes(row.content)))
                model, provider, cost, content = json.loads(written)
                return Stored(row.request_id, model, provider, Decimal(cost), content)
            is_led = row is not None and _is_led(row)
            if len(leaders) >= MOST_LEADERS and not (row and is_led and row.request_id in leaders):
                return None
            if row and is_led:
                leaders.add(row.request_id)
                on_wait()
                release_connection()
                yield asyncio.sleep(pause)
                pause = min(pause * 1.5, SLOWEST_LOOK_SECONDS)
            elif lead := self._claim(row):
                return lead

    def _claim(self, seen: StoredAnswer | None) -> _Lead | None:
        """None if another request has claimed it since it was `seen`."""
        now = timezone.now()
        row = StoredAnswer(self._digest, self._record.id, now, now + _Lead.length)
        values = [row.pk, row.request_id, sql.moment(now), sql.moment(now + _Lead.length), None]
        with transaction.atomic():
            is_ours = sql.change(CLAIM, [*values, seen.request_id if seen else ""])
        return _Lead(StoredAnswer.objects.exclude(lease_until=None), row) if is_ours else None


def forget_expired() -> None:
    delete_in_steps(StoredAnswer.objects.filter(created_at__lt=timezone.now() - LIFE))


def _is_led(row: StoredAnswer) -> bool:
    """Whether a living request is getting this answer."""
    if row.lease_until is None or row.lease_until > timezone.now():
        return row.lease_until is not None
    return not StoredAnswer.objects.filter(_Lead.lapsed(StoredAnswer), pk=row.pk).exists()


@contextmanager
def _unless_the_database_fails() -> Iterator[None]:
    """The caller still gets its answer or its error, and those who wait take over once the lease lapses."""
    try:
        with transaction.atomic():
            yield
    except DatabaseFault:
        log.exception("The store of answers could not be written")
