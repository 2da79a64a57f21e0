"""Carries out a walk's moves. All of a walk's waiting is here."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from django.db import DatabaseError, connection, transaction
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from catalog.common.amounts import show_usd
from catalog.common.locks import locked, release_connection
from catalog.common.resumable import Resumable, run
from catalog.common.waking import Bell
from catalog.specs import Target
from catalog.wire.vocabulary import Failure, Reply
from finops.ceilings import waiters
from finops.ledger.scopes import describe
from finops.metering.callers import Caller
from finops.metering.door import metered_call
from finops.metering.holds import OverCeiling, Waiting
from finops.metering.orders import Answer, Order, Settled, Undelivered
from finops.metering.walk import Queue, Send, Walk
from finops.privacy.screening import in_words

# How often to look again: a call that settles in another process cannot wake this one.
RECHECK_SECONDS = 0.5

_lines: WeakValueDictionary[str, "Sends"] = WeakValueDictionary()


class Sends:
    """The calls of a walk, each to pass to `send`."""

    def __init__(self, walk: Walk) -> None:
        self._walk, self._asked, self._turn = walk, 0.0, Bell()
        _lines[walk.ticket] = self

    def next(self) -> Resumable[Send | None]:
        """The next call, after waiting in line as the walk allows. None once it stops."""
        walk = self._walk
        while isinstance(move := walk.next_move(timezone.now()), Queue):
            release_connection()
            yield self._turn.wait(min(move.seconds_left, RECHECK_SECONDS))
            walk.note_queued(time.monotonic() - self._asked)
        if isinstance(move, Send):
            self._asked = time.monotonic()
            return move
        if walk.queued_for:
            waiters.leave([walk.ticket])
        return None


def send(
    walk: Walk, move: Send, order: Order, check: Callable[[Reply], Reply] | None = None, **callbacks: Any
) -> Resumable[Answer]:
    """Make the call and tell the walk. `check` may mark a reply invalid; `callbacks` go to the door."""
    if move.pause_seconds:
        release_connection()
        yield asyncio.sleep(move.pause_seconds)
    if (order.ticket, order.bypass) != (walk.ticket, move.bypass):
        order = replace(order, ticket=walk.ticket, bypass=move.bypass)
    try:
        answer = yield from metered_call(order, **callbacks)
    except Undelivered as error:
        answer = error.settled
        if walk.caller.must_store_result and (on_settled := callbacks.get("on_settled")):
            yield from _deliver(order, answer, on_settled, time.monotonic() + walk.caller.outage_seconds)
    if check and isinstance(answer, Settled) and isinstance(answer.result, Reply):
        checked = check(answer.result)
        answer = answer if checked is answer.result else replace(answer, result=checked)
    walk.note(move.target, answer, timezone.now())
    return answer


def send_in_turn(caller: Caller, orders: Iterable[Order], **options: Any) -> list[tuple[Target, Answer]]:
    """Walk ready orders, one for each endpoint, on this thread, and give every answer.

    `options` go to `send`.
    """
    by_key = {order.target.key: order for order in orders}
    walk, answers = Walk(caller, [order.target for order in by_key.values()]), []
    sends = Sends(walk)
    while move := run(sends.next()):
        answers.append((move.target, run(send(walk, move, by_key[move.target.key], **options))))
    return answers


def cause_of(answer: Answer) -> str:
    """Say, as a clause, why a call gave no usable reply."""
    match answer:
        case Settled(result=result):
            return result.message if isinstance(result, Failure) else f"{result.stop} {result.detail}".strip()
        case Waiting(scope):
            return _("other calls hold the rest of %(scope)s") % {"scope": describe(scope)}
        case OverCeiling(scope, needs, left):
            facts = {"scope": describe(scope), "needs": show_usd(needs), "left": show_usd(left)}
            return _("it needs %(needs)s, and %(scope)s has %(left)s left") % facts
    if answer.kinds:
        return _("the tenant sends no personal data to hosted providers (%(kinds)s)") % {
            "kinds": in_words(answer.kinds)
        }
    return {
        "barred": _("the tenant is barred from it"),
        "breaker_open": _("its latest calls have all failed"),
        "not_configured": _("its provider is not set up"),
        "rate_limited": _("it is at its rate limit"),
    }.get(answer.obstacle, _("its account has no credit, or its key is bad"))


def _deliver(
    order: Order, settled: Settled, on_settled: Callable[[Settled], None], deadline: float
) -> Resumable[None]:
    """The answer is paid for, so it waits here for the database to come back."""
    while True:
        connection.close()
        yield asyncio.sleep(RECHECK_SECONDS)
        try:
            with locked(*order.locks):
                return on_settled(settled)
        except DatabaseError:
            if time.monotonic() > deadline:
                raise


@receiver(waiters.turn_came)
def _wake(tickets: Iterable[str], **_kwargs: object) -> None:
    for sends in filter(None, map(_lines.get, tickets)):
        transaction.on_commit(sends._turn.ring)
