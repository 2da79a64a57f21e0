"""The metered call, the only way to a paid endpoint: hold money, call, then settle."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from django.db import connection

from catalog import local, model_lists
from catalog.common.heartbeat import heartbeat
from catalog.common.locks import release_connection
from catalog.common.resumable import Resumable
from catalog.specs import Target
from catalog.wire import client
from catalog.wire.batches.base import BatchApi, BatchError, Bodies
from catalog.wire.events import OnEvent
from catalog.wire.vocabulary import EmbeddingRequest, Failure, Json, OpenRouterOptions, Reply, Request
from finops.ledger import events
from finops.metering import conditions
from finops.metering.admission import admit
from finops.metering.allowances import bill_history
from finops.metering.cancelling import current_hang_up
from finops.metering.flight import Flight
from finops.metering.holds import Admitted, OverCeiling, Waiting
from finops.metering.orders import Answer, Held, Order, Settled, Unavailable
from finops.metering.quotes import BillHistory, Quote, Shape
from finops.models import Batch
from finops.models.people import PersonalData
from finops.privacy.placeholders import RestoringStream
from finops.privacy.screening import screen

log = logging.getLogger(__name__)


def _ignore(*_: object) -> None:
    pass


def screened(order: Order) -> Order:
    """The order with fresh conditions, and checked for personal data. `hold` does this, if no one has."""
    known = order.conditions
    if not (known and known.are_fresh):
        known = conditions.read(order.labels.tenant, order.labels.user)
    elif order.screening:
        return order
    screening = order.screening or screen(order.request, order.target, known.bars)
    return replace(order, screening=screening, conditions=known)


def hold(
    order: Order, on_held: Callable[[Admitted], None] = _ignore, keep: Callable[[Held], None] = _ignore
) -> Held | Waiting | OverCeiling | Unavailable:
    """Set money aside for a call. `on_held` and `keep` commit with the hold, and may raise to undo it.

    They run before the hold is sure, and perhaps twice, so what they do outside the database needs
    `transaction.on_commit`.
    """
    if connection.in_atomic_block:
        raise RuntimeError("A hold must be committed before its call, so no transaction may be open.")
    order = screened(order)

    def store(held: Held) -> None:
        on_held(held.admitted)
        keep(held)

    answer = admit(order, _quote(order), store)
    if isinstance(answer, Held) and (found := order.screening) and found.action == PersonalData.WARN:
        facts = order.labels.tenant, order.target.key, order.labels.purpose, ", ".join(found.kinds)
        log.warning("Tenant %s sends personal data to %s (%s): %s", *facts)
    return answer


def metered_call(
    order: Order,
    *,
    on_held: Callable[[Admitted], None] = _ignore,
    on_event: OnEvent = _ignore,
    on_settled: Callable[[Settled], None] = _ignore,
) -> Resumable[Answer]:
    """Hold, call and settle. `on_settled` commits with the entry."""
    if not isinstance(held := hold(order, on_held), Held):
        return held
    release_connection()

    mask = held.order.mask
    stream = RestoringStream(mask.placeholders, on_event) if mask and mask.placeholders.values else None
    flight = Flight(held, stream.hear if stream else on_event)
    heartbeat.add(flight)
    started_ns, started = time.time_ns(), time.monotonic_ns()
    try:
        result = yield from _call(held, partial(client.call, on_event=flight.hear))
        if stream:
            stream.finish()
        result = held.choice.noting_spares(mask.restored(result) if mask else result)
        took_ns = time.monotonic_ns() - started
        answerer = model_lists.answerer(order.targets, result.bill.served_model)
        settled = Settled(flight.hold.call, result, answerer, flight.cost(answerer, result), took_ns / 1e9)
    except BaseException:  # Such as Ctrl-C. No one will settle the hold, so it must lapse.
        heartbeat.remove(flight)
        raise
    try:
        flight.land(order.locks, settled, partial(on_settled, settled))
    finally:
        events.call_ended.send_robust(
            Order, order=order, settled=settled, started_ns=started_ns, ended_ns=started_ns + took_ns
        )
    return settled


def as_held(held: Held) -> Order:
    """The order with the output cap that its hold pays for."""
    request = held.order.request
    if isinstance(request, EmbeddingRequest) or request.max_output_tokens == held.admitted.cap:
        return held.order
    return replace(held.order, request=replace(request, max_output_tokens=held.admitted.cap))


def batch_body(api: BatchApi, order: Order) -> Json:
    """What a held order sends, in a batch."""
    body = client.batch_body(api.connection, order.target.engine, cast(Request, order.outgoing))
    if isinstance(body, Failure):
        raise BatchError(body)
    return body


def submit_batch(api: BatchApi, batch: Batch, bodies: Bodies) -> str:
    """Start the paid work on calls that are all held, and give the provider's id for it."""
    release_connection()
    return api.create(str(batch), batch.api_id, bodies, batch.file_id)


def batch_result(api: BatchApi, order: Order, result: dict[str, Any] | Failure) -> Reply | Failure:
    """What came back for an order, read as a direct call's reply is."""
    try:
        reply = client.batch_reply(api.connection, order.target.engine, cast(Request, order.outgoing), result)
        return order.mask.restored(reply) if order.mask else reply
    except Exception as error:
        return _our_fault(order.target, error)


def _our_fault(target: Target, error: Exception) -> Failure:
    """The provider may have billed, so this is settled too."""
    log.error("A call to %s broke", target.key, exc_info=error)
    return Failure("request", f"internal error: {type(error).__name__}")


def _quote(order: Order) -> Quote:
    shape = Shape.of(order.outgoing, typical_output=order.typical_output, lowest_cap=order.lowest_cap)
    if order.then:
        most = min(shape.cap, *(target.model.max_output_tokens for target in order.targets))
        shape = replace(shape, cap=max(shape.lowest_cap, most))

    def priced(history: dict[str, BillHistory]) -> Quote:
        then = [Quote(target, shape, history.get(target.key)) for target in order.then]
        return Quote(order.target, shape, history.get(order.target.key), tuple(then))

    quote = priced({})
    return quote if quote.is_bounded else priced(bill_history(*order.targets))


def _options_at_openrouter(order: Order, quote: Quote) -> OpenRouterOptions:
    tenant = cast(conditions.Conditions, order.conditions).bars
    input_rate, output_rate = quote.price_limit or (None, None)
    return replace(
        order.request.openrouter,
        max_input_rate=input_rate,
        max_output_rate=output_rate,
        then_models=tuple(target.endpoint.api_id for target in order.then),
        barred_providers=tuple(tenant.barred_providers),
        zero_retention=tenant.needs_zero_retention,
    )


def _call(held: Held, send: local.Send) -> Resumable[Reply | Failure]:
    order, quote, account = as_held(held), held.quote, held.account
    if hang_up := current_hang_up.get():
        account = replace(account, hang_up=hang_up)
    engine, request = model_lists.shared_engine(order.targets), order.outgoing
    if account.dialect == "openrouter":
        request = replace(request, openrouter=_options_at_openrouter(order, quote))
    try:
        if isinstance(request, EmbeddingRequest):
            return (yield from client.embed(account, engine, request))
        if (yield from local.is_self_hosted(quote.target.provider, account)):
            return (yield from local.call(send, account, engine, request, quote.likely_input))
        return (yield from send(account, engine, request))
    except Exception as error:
        return _our_fault(quote.target, error)
