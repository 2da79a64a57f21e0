"""The course of one generation call, from its body to its last event."""

import json
import logging
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

from .billing import Usage
from .books import Books
from .dialects import Dialect
from .models import Model, model_of
from .reply import Reply, generate
from .request import Rejection, Request, as_seen_by, require
from .server import Exchange
from .streaming import piece_length, send_paced, up_to_last_piece
from .vocabulary import STREAM_FAULTS, Answer, Author, Fault, Json, Prompt, ReceivedCall

logger = logging.getLogger(__name__)

GARBLED_EVENT = b'data: {"type": "delta", "te<html>502 Bad Gateway</html>\n\n'
SILENT_SECONDS = 1.2
BATCH_FACTOR = Decimal("0.5")
SCHEMA_IN_INSTRUCTIONS = re.compile(r"JSON Schema:\n(\{.*\})$")
# What reading a body of the wrong shape raises.
MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
# OpenRouter moves on to the next entry of `models` after these.
UPSTREAM_FAULTS = frozenset(
    {Fault.RATE_LIMIT, Fault.BRIEF_RATE_LIMIT, Fault.OVERLOADED, Fault.SERVER_ERROR, Fault.PROMPT_TOO_LONG}
)


def _as_understood(request: Request) -> Prompt:
    """A model follows a schema that is only in its instructions, and uses no tool that is forbidden."""
    prompt = request.prompt
    if prompt.schema is None and (stated := SCHEMA_IN_INSTRUCTIONS.search(prompt.instructions)):
        with suppress(ValueError):
            prompt = replace(prompt, schema=json.loads(stated[1]))
    return replace(prompt, tools=(), searches=False) if request.forbids_tools else prompt


def turn_down(call: ReceivedCall, rejection: Rejection, dialect: Dialect, exchange: Exchange) -> None:
    error = dialect.error_for(rejection, exchange.headers, call.model)
    call.rejection, call.ended = error.message, time.monotonic()
    exchange.send_json(error.status, dialect.error_body(error), error.headers)


@dataclass(frozen=True)
class CallHandler:
    exchange: Exchange
    dialect: Dialect
    books: Books
    key: str
    listed: list[str]
    author: Author
    seconds_per_reply: float

    def run(self) -> None:
        started = time.monotonic()
        request, flaw = self._read(self.exchange.payload)
        call = ReceivedCall(
            self.dialect.provider, request.prompt.model, request.prompt, request.body, started
        )
        self.books.log(call, len(self.exchange.payload))
        try:
            self.dialect.authenticate(self.exchange.headers, self.key)
            require(not flaw, flaw)
            request = self._admit(request, call)
            if call.fault is Fault.RESET:
                self.exchange.reset()
            else:
                self._serve(request, call)
        except Rejection as rejection:
            turn_down(call, rejection, self.dialect, self.exchange)
        finally:
            call.ended = call.ended or time.monotonic()

    def answer_in_a_batch(self, body: Json, whole: Callable[[Request, Reply], Json]) -> tuple[int, Json]:
        """The status and the body that one call of a batch ends in."""
        request, flaw = self._read(payload := json.dumps(body).encode())
        now = time.monotonic()
        call = ReceivedCall(self.dialect.provider, request.prompt.model, request.prompt, body, now, now)
        call.is_batch = True
        self.books.log(call, len(payload))
        try:
            require(not flaw, flaw)
            request = replace(self._admit(request, call), price_factor=BATCH_FACTOR)
            model = model_of(call.provider, call.model)
            if model.batch_cache_read_rate:
                model = replace(model, cache_read_rate=model.batch_cache_read_rate / BATCH_FACTOR)
            usage = self.books.cache.look_up(request, model).usage
            request = replace(request, prompt=call.prompt)
            return 200, whole(
                request, self._billed(request, model, self._ask_author(call.prompt), call, usage)
            )
        except Rejection as rejection:
            error = self.dialect.error_for(rejection, self.exchange.headers, call.model)
            call.rejection = error.message
            return error.status, self.dialect.error_body(error)

    def _read(self, payload: bytes) -> tuple[Request, str]:
        """The request, and what is wrong with it if it cannot be read. Even then it is logged."""
        body = {}
        try:
            body = {**json.loads(payload)}
            return self.dialect.read(body), ""
        except MALFORMED as error:
            unread = Request(Prompt(self.dialect.provider, str(body.get("model", ""))), body)
            return unread, f"The request body is malformed: {error!r}"

    def _admit(self, request: Request, call: ReceivedCall) -> Request:
        try:
            routes = [
                as_seen_by(model_of(call.provider, route.prompt.model).vendor, route)
                for route in self.dialect.routes(request, self.listed)
            ]
            for route in routes:
                self._check(route, call.is_batch)
        except MALFORMED as error:
            raise Rejection(f"The request body is malformed: {error!r}") from error
        for route in routes:
            call.model, call.prompt = route.prompt.model, _as_understood(route)
            call.fault = self.books.take_fault(call.prompt)
            if call.fault not in UPSTREAM_FAULTS:
                break
        if call.fault is Fault.BLOCKED_PROMPT:
            self.books.charge(call, self.dialect.blocked_prompt_fee)
        if call.fault and call.fault in self.dialect.errors:
            raise Rejection(fault=call.fault)
        return route

    def _check(self, request: Request, is_batch: bool) -> None:
        model = model_of(request.prompt.provider, request.prompt.model)
        cap = request.prompt.max_output_tokens
        require(
            cap is None or (isinstance(cap, int) and cap > 0), "The output cap must be a positive integer."
        )
        require(request.segments, "The input must not be empty.")
        require(
            all(each.role in ("user", "tool") for each in request.prompt.media), "Misplaced image or file."
        )
        self.dialect.check(request, model)
        if is_batch:
            require(not request.body.get("stream"), "A request in a batch cannot stream.")
        else:
            require(request.body.get("stream") is True, "The simulated providers only stream: set `stream`.")
        if request.tokens > model.context_tokens:
            wording = self.dialect.errors[Fault.PROMPT_TOO_LONG].message
            message = wording.format(tokens=request.tokens, limit=model.context_tokens)
            raise Rejection(message, Fault.PROMPT_TOO_LONG)

    def _ask_author(self, prompt: Prompt) -> Answer:
        try:
            return self.author(prompt)
        except Exception as error:
            logger.exception("The author of a simulated reply failed.")
            raise Rejection(f"The simulated author failed: {error!r}", Fault.SERVER_ERROR) from error

    def _billed(
        self, request: Request, model: Model, answer: Answer, call: ReceivedCall, usage: Usage
    ) -> Reply:
        """Billed up front: a provider charges for a reply whether or not the client stays to read it."""
        reply = generate(request, model, answer, call.fault, usage)
        call.input_cost, call.input_tokens = reply.charge.input, reply.usage.input
        call.cached_tokens, call.written_tokens = reply.usage.cache_read, reply.usage.cache_write
        call.reply_id = reply.nonce
        self.books.charge(call, reply.charge.total)
        return reply

    def _serve(self, request: Request, call: ReceivedCall) -> None:
        model = model_of(call.provider, call.model)
        lookup = self.books.cache.look_up(request, model)
        request = replace(request, prompt=call.prompt)
        answer = self._ask_author(request.prompt)
        started = time.monotonic()
        reply = self._billed(request, model, answer, call, lookup.usage)

        if call.fault is Fault.SILENT_CLOSE:
            self.exchange.close_after(answer.seconds or SILENT_SECONDS)
            return
        seconds = self.seconds_per_reply if answer.seconds is None else answer.seconds
        events = list(self.dialect.events(request, reply, piece_length(reply.text, seconds)))
        if call.fault in STREAM_FAULTS:
            events, seconds = up_to_last_piece(events), seconds / 2
        # Other calls can read what this one writes from its first piece on.
        self.books.cache.store(lookup, started + seconds / max(1, sum(event.is_paced for event in events)))
        ending = send_paced(self.exchange, events, started, seconds, answer.silent_seconds)

        if call.fault is Fault.STALL:
            self.exchange.send_chunk(ending)
            self.exchange.stall()
            return
        if call.fault is Fault.BROKEN_STREAM:
            self.exchange.hang_up()
        elif call.fault is Fault.GARBLED_STREAM:
            ending += GARBLED_EVENT
        elif call.fault is Fault.ERROR_IN_STREAM:
            ending += self.dialect.error_event(request, reply, len(events)).wire
        call.ended = time.monotonic()
        self.exchange.send_chunk(ending, last=call.fault is not Fault.BROKEN_STREAM)
