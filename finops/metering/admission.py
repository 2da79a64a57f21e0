"""Admitting an order: its key is chosen, and its hold commits with what its caller stores.

All is read and decided with no shared lock. The write checks the ceilings, the line and the key's limits
once more, and refuses if they have changed, whereupon the order is decided anew.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import cast

from django.db import IntegrityError

from catalog import health
from catalog.common.locks import MONEY, locked
from finops.ceilings import waiters
from finops.metering import holds
from finops.metering.conditions import Conditions
from finops.metering.holds import Admitted, OverCeiling, Waiting
from finops.metering.orders import Held, Order, Unavailable
from finops.metering.quotes import Quote
from finops.privacy.screening import Screening

# An order that others have overtaken this often is decided under the money lock.
MOST_TRIES = 4

Verdict = Held | Waiting | OverCeiling | Unavailable


def admit(order: Order, quote: Quote, on_held: Callable[[Held], None]) -> Verdict:
    """For a screened order. `on_held` may be undone and run again."""
    for tries in range(MOST_TRIES):
        with suppress(IntegrityError):
            return _try(order, quote, on_held, must_look=tries > 0)
    with locked(*order.locks, MONEY):
        return _try(order, quote, on_held, must_look=True)


def _try(order: Order, quote: Quote, on_held: Callable[[Held], None], *, must_look: bool) -> Verdict:
    verdict = _decide(order, quote, must_look=must_look)
    if isinstance(verdict, Held):
        with locked(*order.locks):
            on_held(verdict)
            verdict.choice.count_call()
            holds.write(verdict.admitted, order.ticket)
    elif not isinstance(verdict, Waiting):
        waiters.leave([order.ticket])
    return verdict


def _decide(order: Order, quote: Quote, *, must_look: bool) -> Verdict:
    known, screening = cast(Conditions, order.conditions), cast(Screening, order.screening)
    keys = health.Keys(order.target, known.keyring, order.key_id)
    if not keys.all:
        return Unavailable("not_configured")
    if any(map(known.bars.is_barred_from, order.targets)):
        return Unavailable("barred")
    if screening.is_refused:
        return Unavailable("personal_data", screening.kinds)
    choice = keys.choose(order.bypass)
    # A ceiling is named before a key's obstacle, since it lasts longer.
    must_look = must_look or isinstance(choice, str)
    answer = holds.ask(quote, order.labels, known, order.ticket, order.lease, must_look=must_look)
    if not isinstance(answer, Admitted):
        return answer
    if isinstance(choice, str):
        return Unavailable(choice)
    answer.hold.provider_key, answer.hold.own_key = choice.key.key_id, bool(choice.key.tenant)
    return Held(order, answer, quote, choice)
