"""Makes one paid call, or writes and reads one that travels in a batch."""

from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from catalog.common.resumable import Resumable
from catalog.wire import transport
from catalog.wire.dialects import family_of
from catalog.wire.documents import document_at
from catalog.wire.embeddings import embedding_bill, embedding_call, embedding_reply
from catalog.wire.events import OnEvent
from catalog.wire.fit import unsendable
from catalog.wire.json_schemas.answer_format import AnswerFormat, answer_format
from catalog.wire.json_schemas.schemas import schema_problem
from catalog.wire.reading.live import LiveEvents
from catalog.wire.reading.out_of_scope import out_of_scope
from catalog.wire.reading.quoting import without_prompt
from catalog.wire.reading.raw_reply import RawReply
from catalog.wire.reading.replies import reply_from
from catalog.wire.reading.usage import with_long_writes
from catalog.wire.redaction import Redactor
from catalog.wire.runaway import Allowance
from catalog.wire.shapes import Garbled, encoded, unreadable
from catalog.wire.streaming import Stream, read_whole
from catalog.wire.vocabulary import (
    LEAST_CAP,
    AssistantTurn,
    Bill,
    Connection,
    Dialect,
    EmbeddingRequest,
    Engine,
    Failure,
    Json,
    Reply,
    Request,
)
from catalog.wire.writing.blocks import with_valid_breakpoints
from catalog.wire.writing.parts import with_media_in_place
from catalog.wire.writing.sampling import sampling_fields
from catalog.wire.writing.search_scope import with_scope_in_words
from catalog.wire.writing.signed_turns import refuses_the_reasoning, unsigned
from catalog.wire.writing.system_turns import with_system_turns_in_place
from catalog.wire.writing.tool_use import (
    as_the_caller_asked,
    telling_first_call_only,
    with_first_call_only,
    with_portable_tools,
    wrapped_tools,
)

# How often a search that Anthropic pauses is sent back to go on. Each time is billed.
MOST_CONTINUATIONS = 3
LONGEST_ID = 200
# In US$. xAI's price list names it, and its error does not, so it is entered as unconfirmed.
XAI_REFUSAL_FEE = Decimal("0.05")


def call(
    connection: Connection, engine: Engine, request: Request, on_event: OnEvent
) -> Resumable[Reply | Failure]:
    """Streams one answer, and never raises for what the provider or the network does.

    `on_event` is mostly called on the event loop, so it must not block.
    """
    if failure := _cannot_be_sent(connection, engine, request):
        return failure
    sent, wanted = _as_sent(connection.dialect, engine, request)
    if request.one_call_at_a_time:
        on_event = telling_first_call_only(on_event)
    live = LiveEvents(Redactor(connection), on_event, wrapped_tools(connection.dialect, request))
    outcome, bills = yield from _converse(connection, engine, sent, wanted, live)
    live.finish()
    result = _concluded(connection, engine, request, sent, wanted, outcome, bills)
    if isinstance(result, Reply):
        live.complete(result)
    if refuses_the_reasoning(result, request):
        return (yield from call(connection, engine, unsigned(request), on_event))
    return result


def batch_body(connection: Connection, engine: Engine, request: Request) -> Json | Failure:
    """What `call` would send, for a batch to carry."""
    if failure := _cannot_be_sent(connection, engine, request):
        return failure
    sent, wanted = _as_sent(connection.dialect, engine, request)
    return family_of(connection).body(connection.dialect, engine, sent, wanted)


def batch_reply(
    connection: Connection, engine: Engine, request: Request, result: dict[str, Any] | Failure
) -> Reply | Failure:
    """What `call` would have made of the result that a batch brought back."""
    reader = family_of(connection).reader(connection.dialect)
    outcome = result if isinstance(result, Failure) else read_whole(connection, reader, result)
    sent, wanted = _as_sent(connection.dialect, engine, request)
    return _concluded(connection, engine, request, sent, wanted, outcome, [reader.bill], is_batched=True)


def embed(connection: Connection, engine: Engine, request: EmbeddingRequest) -> Resumable[Reply | Failure]:
    """Like `call`, it never raises for what the provider or the network does."""
    redactor, dialect = Redactor(connection), connection.dialect
    url, body = transport.addressed(connection, *embedding_call(dialect, engine, request))
    page = yield from document_at(connection, url, encoded(body))
    if isinstance(page, Failure):
        return without_prompt(replace(page, message=redactor.message(page.message)), request)
    return embedding_reply(dialect, request, page, _total([embedding_bill(dialect, page)], redactor))


def _cannot_be_sent(connection: Connection, engine: Engine, request: Request) -> Failure | None:
    if lacking := unsendable(connection.dialect, engine, request):
        return Failure("request", f"This endpoint does not take: {', '.join(lacking)}.", surely_free=True)
    if request.schema is not None and (problem := schema_problem(request.schema)):
        return Failure("request", Redactor(connection).message(problem), surely_free=True)
    return None


def _concluded(
    connection: Connection,
    engine: Engine,
    asked: Request,
    request: Request,
    wanted: AnswerFormat | None,
    outcome: RawReply | Failure,
    bills: list[Bill],
    is_batched: bool = False,
) -> Reply | Failure:
    """The outcome, checked, cited and redacted. `request` is what was sent for what was `asked`."""
    redactor = Redactor(connection)
    bill = _total(bills, redactor)
    if connection.dialect in ("openrouter", "chat") and "long" in request.breakpoints:
        bill = replace(bill, usages=tuple(map(with_long_writes, bill.usages)))
    if isinstance(outcome, RawReply):
        outcome = _with_true_stop(connection.dialect, request, outcome, bill)
        if asked.one_call_at_a_time:
            outcome = with_first_call_only(outcome)
        try:
            reply = reply_from(outcome, bill, connection.dialect, wanted, redactor)
            if request.search:
                today = datetime.now(UTC).date()
                outside = out_of_scope(request.search.scope, reply.sources, outcome.dated, today)
                reply = replace(reply, out_of_scope=outside)
        except Garbled as error:
            outcome = unreadable(error)
        else:
            return as_the_caller_asked(connection.dialect, engine, asked, reply)
    failure = replace(outcome, message=redactor.message(outcome.message), bill=bill)
    if failure.is_refusal:
        return _refusal(connection.dialect, failure)
    is_in_our_words = failure.status is None and not is_batched
    return failure if is_in_our_words else without_prompt(failure, request)


def _as_sent(dialect: Dialect, engine: Engine, request: Request) -> tuple[Request, AnswerFormat | None]:
    """The request with only what the dialect takes, where it takes it, and how its JSON is asked for."""
    request, wanted = with_scope_in_words(dialect, with_portable_tools(dialect, engine, request)), None
    if request.schema is not None:
        searching, has_tools = request.search is not None, bool(request.tools)
        wanted = answer_format(dialect, engine, request.schema, searching, has_tools)
    turns = with_system_turns_in_place(dialect, engine, tuple(with_media_in_place(dialect, request.turns)))
    prefill = request.prefill.rstrip()  # Anthropic refuses white space at its end.
    request = replace(
        request,
        instructions=wanted.instructions(request.instructions) if wanted else request.instructions,
        turns=(*turns, AssistantTurn(prefill)) if prefill else tuple(turns),
        max_output_tokens=max(request.max_output_tokens, LEAST_CAP.get(dialect, 0)),
        sampling=sampling_fields(dialect, engine, request),
        verbosity=request.verbosity if engine.takes_verbosity else None,
    )
    return with_valid_breakpoints(dialect, engine, request), wanted


def _with_true_stop(dialect: Dialect, request: Request, raw: RawReply, bill: Bill) -> RawReply:
    if raw.stop != "end":
        return raw
    if raw.calls and request.forbids_tools:
        return replace(raw, stop="invalid", detail="The model called a tool when it had to answer.")
    # Perplexity has no status for a cut answer.
    if dialect == "perplexity" and any(usage.output >= request.max_output_tokens for usage in bill.usages):
        return replace(raw, stop="truncated", detail="The answer reached its output cap.")
    return raw


def _refusal(dialect: Dialect, failure: Failure) -> Reply:
    reply = Reply(AssistantTurn(""), "refused", failure.bill, detail=failure.message)
    if dialect == "xai":
        return replace(reply, bill=Bill(billed_usd=XAI_REFUSAL_FEE, partial=True))
    return replace(reply, surely_free=failure.surely_free)


def _converse(
    connection: Connection,
    engine: Engine,
    request: Request,
    wanted: AnswerFormat | None,
    live: LiveEvents,
) -> Resumable[tuple[RawReply | Failure, list[Bill]]]:
    """The outcome, and a bill for each HTTP request that may have cost something."""
    family = family_of(connection)
    so_far, bills, turns = RawReply(), list[Bill](), request.turns
    for _ in range(1 + (MOST_CONTINUATIONS if request.search else 0)):
        body = family.body(connection.dialect, engine, request, wanted)
        url, body = transport.addressed(connection, family.path, body)
        reader = family.reader(connection.dialect)
        reader.may_search = request.search is not None
        exchange = transport.prepared(connection, "POST", url, body=encoded(body), streamed=True)
        if isinstance(exchange, Failure):
            outcome: RawReply | Failure = exchange
        else:
            exchange.first_event_seconds = None if bills else request.first_event_seconds
            stream = Stream(
                connection, exchange, reader, live, Allowance(connection.dialect, request.max_output_tokens)
            )
            yield exchange.carry(stream.take)
            outcome = stream.outcome()
        if isinstance(outcome, Failure):
            if not bills:
                return outcome, [reader.bill]
            owed = bills if outcome.surely_free else [*bills, reader.bill]
            return replace(outcome, surely_free=False, blip=False), owed
        live.end_request(outcome, reader.held)
        so_far = so_far.continued_by(outcome) if bills else outcome
        bills.append(reader.bill)
        if so_far.stop != "paused":
            break
        paused = AssistantTurn("", native=tuple(so_far.native), native_dialect=connection.dialect)
        request = replace(request, turns=(*turns, paused) if so_far.native else turns)
    return so_far, bills


def _total(bills: list[Bill], redactor: Redactor) -> Bill:
    """Only Anthropic needs several requests, and it states no cost, so costs are never added up."""
    usages = tuple(usage for bill in bills for usage in bill.usages)
    named = next((bill for bill in reversed(bills) if bill.response_id), bills[-1])
    return Bill(
        usages=usages,
        billed_usd=bills[-1].billed_usd,
        response_id=redactor.text(named.response_id)[:LONGEST_ID],
        served_model=redactor.text(named.served_model)[:LONGEST_ID],
        partial=0 < len(usages) < len(bills),
    )
