"""A call in flight: renews its hold while it runs, and writes its ledger entry when it ends."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial

from django.db import DatabaseError, connection, transaction

from catalog import health
from catalog.common.commits import at_commit, reading_own_writes
from catalog.common.heartbeat import heartbeat
from catalog.common.leases import Lease
from catalog.common.locks import MONEY, Lock, locked
from catalog.common.outages import patiently
from catalog.specs import Target
from catalog.wire.events import ArgumentsDelta, Event, OnEvent, ReasoningDelta, TextDelta
from catalog.wire.vocabulary import Failure, Reply
from finops.ledger.journal import TABLES
from finops.metering.orders import Held, Settled, Undelivered
from finops.metering.quotes import BYTES_PER_TOKEN
from finops.metering.settlement import cost_to_enter, settle
from finops.models import Hold

HOLDS = Hold.objects.all()
RENEWAL = """
    UPDATE finops_hold SET lease_until = renewed.column2, if_unconfirmed = renewed.column3
    FROM (VALUES {rows}) AS renewed WHERE "call" = renewed.column1
"""

log = logging.getLogger(__name__)


class Flight(Lease):
    """Keeps a hold alive until its entry is written, however long the database takes to come back."""

    token_field = None
    locks: tuple[Lock, ...] = (MONEY,)

    def __init__(self, held: Held, on_event: OnEvent) -> None:
        super().__init__(HOLDS, held.admitted.hold, held.order.lease)
        self.hold, self.quote, self.on_event = held.admitted.hold, held.quote, on_event
        self.streamed_bytes = 0
        self._choice, self.is_entered = held.choice, False

    def hear(self, event: Event) -> None:
        if isinstance(event, TextDelta | ReasoningDelta | ArgumentsDelta):
            self.streamed_bytes += len(event.text.encode())
        self.on_event(event)

    def cost(self, answerer: Target, result: Reply | Failure) -> Decimal:
        amount, basis = cost_to_enter(self.hold, answerer, result)
        return max(amount, self._cost_so_far()) if basis == "unconfirmed" else amount

    def land(self, locks: Sequence[Lock], settled: Settled, deliver: Callable[[], None]) -> None:
        """Write the entry and `deliver` together. If that fails, the heartbeat writes the entry later."""
        try:
            with patiently(), locked(*locks):
                self.enter(settled)
                with reading_own_writes(TABLES):
                    deliver()
        except Exception:
            log.exception("Call %s could not be settled yet; its hold stands", self.hold.call)
            connection.close()
            try:
                with patiently(), locked(*locks):
                    deliver()
            except DatabaseError as error:
                raise Undelivered(settled) from error
        finally:
            if not self.is_entered:
                heartbeat.add(_LateEntry(self, settled))

    def enter(self, settled: Settled) -> None:
        """Write the entry, and what the call says of its key's health, as the open transaction commits."""
        self.hold.if_unconfirmed = self._cost_so_far()
        settle(self.hold, settled.target, settled.result, round(settled.seconds * 1000), self._end)
        health.record(settled.target, self._choice, settled.result, self.hold.held_at)

    def is_due(self) -> bool:
        return super().is_due() or self._cost_so_far() > self.hold.if_unconfirmed

    def renew(self, until: datetime) -> None:
        cost = self._cost_so_far()
        at_commit(RENEWAL, [self.hold.call, until, cost], MONEY)
        transaction.on_commit(partial(setattr, self.hold, "if_unconfirmed", cost))

    def _end(self) -> None:
        self.is_entered = True
        heartbeat.remove(self)

    def _cost_so_far(self) -> Decimal:
        tokens, shape = self.streamed_bytes // BYTES_PER_TOKEN, self.quote.shape
        if tokens < min(shape.typical_output, shape.cap):  # The estimate covers that much.
            return self.hold.if_unconfirmed
        streamed = self.quote.likely_cost(tokens)
        cost = max(self.hold.if_unconfirmed, streamed)
        return min(cost, self.hold.held) if self.hold.is_bounded else cost


class _LateEntry:
    """An entry that the database refused. It is written apart from the renewals, which it must not undo."""

    locks: tuple[Lock, ...] = ()

    def __init__(self, flight: Flight, settled: Settled) -> None:
        self._flight, self._settled = flight, settled

    def is_due(self) -> bool:
        return True

    def write(self) -> None:
        self._flight.enter(self._settled)
        transaction.on_commit(self._end_if_entered)

    def _end_if_entered(self) -> None:
        if self._flight.is_entered:
            heartbeat.remove(self)
