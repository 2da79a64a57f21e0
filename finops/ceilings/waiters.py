"""Calls that wait for other calls' holds to settle, oldest first."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

from django.db import transaction
from django.dispatch import Signal, receiver
from django.utils import timezone

from catalog.common import sql
from catalog.common.commits import at_commit
from catalog.common.leases import clock
from catalog.common.locks import MONEY
from catalog.common.money import ZERO
from finops.ceilings.headroom import headroom, held_under
from finops.ledger import events
from finops.ledger.days import today
from finops.ledger.scopes import Payer
from finops.models import Waiter

# A waiter that has not asked again for this long is taken for dead.
PLACE_KEPT = timedelta(seconds=30)
JOIN = """
    INSERT INTO finops_waiter
        (ticket, amount, expires_at, tenant, provider, budget_id, "user", person, job_code)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s) ON CONFLICT (ticket) DO UPDATE SET amount = excluded.amount,
        expires_at = excluded.expires_at, tenant = excluded.tenant, provider = excluded.provider,
        budget_id = excluded.budget_id, "user" = excluded."user", person = excluded.person,
        job_code = excluded.job_code
"""
LEAVE = "DELETE FROM finops_waiter WHERE ticket IN (VALUES {rows})"
DROP_THE_DEAD = "DELETE FROM finops_waiter WHERE expires_at <= %s AND ticket <> %s"

# Sent in a transaction, with the `tickets` that should ask again now.
turn_came = Signal()


class Place(NamedTuple):
    """Where a call stands beside open holds and older waiters."""

    # The scope that it must wait for, or "" if it fits.
    blocked_by: str
    # What the older waiters claim, by total.
    claimed: dict[str, Decimal]
    # The tickets of all who wait, before it or after.
    line: list[str]


class Claims:
    """Money that is not spent but spoken for: open holds, and each waiter that is passed."""

    def __init__(self, left: dict[str, Decimal]) -> None:
        # Read after `left`, so a call that settles in between is never counted twice.
        self.left, self.held = left, held_under(left)
        self.by_total: defaultdict[str, Decimal] = defaultdict(Decimal)

    def add(self, payer: Payer, day: date, amount: Decimal) -> None:
        for key in payer.totals(day).values():
            self.by_total[key] += amount

    def blocking_scope(self, payer: Payer, day: date, amount: Decimal) -> str:
        """The first scope in which the amount does not fit beside the claims, if any."""
        for scope, key in payer.totals(day).items():
            if key in self.left and self.held.get(key, ZERO) + self.by_total[key] + amount > self.left[key]:
                return scope
        return ""

    def serve(self, waiter: Waiter, day: date) -> bool:
        """Add a waiter's claim, and say whether its wait is over."""
        payer = Payer.of(waiter)
        keys = payer.totals(day)
        scope = self.blocking_scope(payer, day, waiter.amount)
        if scope:
            # It claims only where it waits: a run stuck at its own budget must not block the whole day.
            self.by_total[keys[scope]] += waiter.amount
        else:
            self.add(payer, day, waiter.amount)
        return not scope or any(waiter.amount > self.left[key] for key in keys.values() if key in self.left)


def place_of(ticket: str, payer: Payer, day: date, amount: Decimal, left: dict[str, Decimal]) -> Place:
    line = _line()
    ahead = list(takewhile(lambda waiter: waiter.ticket != ticket, _living(line, asking=ticket)))
    claims = Claims(left | headroom(map(Payer.of, ahead), day))
    for waiter in ahead:
        claims.serve(waiter, day)
    return Place(claims.blocking_scope(payer, day, amount), claims.by_total, [each.ticket for each in line])


def join(ticket: str, payer: Payer, amount: Decimal) -> None:
    at_commit(JOIN, [ticket, amount, timezone.now() + PLACE_KEPT, *payer], MONEY)


def leave(tickets: Iterable[str]) -> None:
    waiting = {ticket for (ticket,) in sql.rows("SELECT ticket FROM finops_waiter")}
    if leaving := waiting.intersection(tickets):
        with transaction.atomic(savepoint=False):
            for ticket in leaving:
                at_commit(LEAVE, [ticket], MONEY)
            call_next()


@receiver(events.money_freed)
def call_next(**_: object) -> None:
    """Signal each waiter that would now be admitted, or that money spent has since blocked.

    It looks after the commit. So of a waiter and a settlement that cross, the later sees the other.
    """
    transaction.on_commit(_signal_turns, robust=True)


def _signal_turns() -> None:
    if not (living := _living(_line())):
        return
    day = today()
    claims = Claims(headroom(map(Payer.of, living), day))
    if tickets := [waiter.ticket for waiter in living if claims.serve(waiter, day)]:
        with transaction.atomic():
            turn_came.send(Waiter, tickets=tickets)


def _line() -> list[Waiter]:
    return sql.load(Waiter, "SELECT {} FROM finops_waiter ORDER BY id")


def _living(line: list[Waiter], asking: str = "") -> list[Waiter]:
    """Those who have asked lately. The others lose their places, but for the one that is `asking` now."""
    if not line:
        return []
    cutoff = clock.cutoff(Waiter)
    living = [waiter for waiter in line if waiter.expires_at > cutoff]
    if len(living) < len(line):
        at_commit(DROP_THE_DEAD, [cutoff, asking], MONEY)
    return living
