"""Enters the calls of a batch, each in a transaction of its own with what its caller stores."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from catalog.common.commits import reading_own_writes
from catalog.common.locks import locked
from catalog.wire.batches.base import BatchApi, Standing, unanswered
from catalog.wire.vocabulary import Failure, Reply
from finops.ledger import events
from finops.ledger.journal import TABLES
from finops.metering import door
from finops.metering.batches.stored_orders import restored
from finops.metering.orders import Order, Settled
from finops.metering.settlement import cost_to_enter, settle
from finops.models import Batch, BatchItem, Hold


@dataclass(frozen=True)
class Returned:
    """A call that is back from its batch."""

    order: Order
    settled: Settled
    note: str
    # It was left undone because its batch was cancelled.
    was_cancelled: bool


OnReturned = Callable[[Returned], None]


def open_calls(batch: Batch) -> dict[str, UUID]:
    """By the id that each has at the provider."""
    return {call.hex: call for call in batch.items.values_list("call", flat=True)}


def settle_results(batch: Batch, api: BatchApi, standing: Standing, on_returned: OnReturned) -> None:
    """Safe to repeat after a break. A call whose answer is counted but withheld is unconfirmed."""
    calls, failures, seen = open_calls(batch), dict[str, Failure](), set[str]()
    ours = set(calls)
    for id, result in api.results(standing):
        if isinstance(result, Failure):  # It counts only if no answer follows.
            failures[id] = result
            continue
        seen.add(id)
        if call := calls.pop(id, None):
            _settle(batch, call, partial(door.batch_result, api, result=result), on_returned)
    # Only the calls that were settled before a break can account for answers with other ids.
    withheld = standing.answered - len(seen & ours) - min(len(seen - ours), batch.size - len(ours))
    missing = [id for id in calls if id not in failures]
    for place, id in enumerate(missing):
        failures[id] = Failure("transient", standing.ending, surely_free=place >= withheld)
    for id, call in calls.items():
        _settle(batch, call, partial(door.batch_result, api, result=failures[id]), on_returned)


def settle_unsent(batch: Batch, why: str, on_returned: OnReturned) -> None:
    _fail_all(batch, unanswered(why), on_returned)


def settle_lost(batch: Batch, why: str, on_returned: OnReturned) -> None:
    """The provider may have billed them, so each is entered as unconfirmed."""
    _fail_all(batch, Failure("transient", why), on_returned)


def _fail_all(batch: Batch, failure: Failure, on_returned: OnReturned) -> None:
    for call in open_calls(batch).values():
        _settle(batch, call, lambda _order: failure, on_returned)


def _settle(
    batch: Batch, call: UUID, result_of: Callable[[Order], Reply | Failure], on_returned: OnReturned
) -> None:
    item, hold = BatchItem.objects.filter(call=call).first(), Hold.objects.filter(call=call).first()
    if item is None or hold is None:
        return
    order = restored(item.stored_order)
    result = result_of(order)
    settled = Settled(call, result, order.target, cost_to_enter(hold, order.target, result)[0])
    with locked(*order.locks):
        if not item.delete()[0]:
            return
        settle(hold, order.target, result, latency_ms=None)
        was_cancelled = batch.is_cancelled and isinstance(result, Failure)
        with reading_own_writes(TABLES):
            on_returned(Returned(order, settled, item.note, was_cancelled))
    started_ns = int(hold.held_at.timestamp() * 1e9)
    events.call_ended.send_robust(
        Order, order=order, settled=settled, started_ns=started_ns, ended_ns=time.time_ns()
    )
