"""Passes a reader's events on to the caller: redacted, in order, and completed from the reply."""

import json
from collections.abc import Set
from functools import partial

from catalog.wire.events import (
    Alive,
    ArgumentsDelta,
    CallStarted,
    Event,
    OnEvent,
    ReasoningDelta,
    SearchFinished,
    SearchStarted,
    TextDelta,
)
from catalog.wire.reading.raw_reply import PARAGRAPH, RawReply
from catalog.wire.redaction import LiveText, Redactor
from catalog.wire.vocabulary import Reply

Prose = type[TextDelta] | type[ReasoningDelta]


class LiveEvents:
    """Follows one call, which may take several HTTP requests."""

    def __init__(self, redactor: Redactor, on_event: OnEvent, wrapped_tools: Set[str]) -> None:
        self._redactor, self._on_event = redactor, on_event
        # Their arguments are not the caller's until the reply has been unwrapped.
        self._wrapped_tools = wrapped_tools
        self._prose = LiveText(redactor, self._tell_prose)
        self._kind: Prose = TextDelta
        self._told_before: set[Prose] = set()  # In earlier requests.
        self._told: set[Prose] = set()
        self._started: set[int] = set()
        self._arguments: dict[int, LiveText] = {}
        self._argued: set[int] = set()
        self._is_alive = False

    def add(self, event: Event) -> None:
        match event:
            case TextDelta() | ReasoningDelta():
                self._add_prose(type(event), event.text)
            case Alive() if not self._is_alive:
                self._is_alive = True
                self._on_event(event)
            case CallStarted():
                self._start(event)
            case ArgumentsDelta(index, text) if text and index in self._arguments:
                self._argued.add(index)
                self._arguments[index].add(text)
            case SearchStarted():
                self._prose.finish()
                self._on_event(event)
            case SearchFinished(query):
                self._on_event(SearchFinished(self._redactor.text(query)))

    def end_request(self, raw: RawReply, held: str) -> None:
        """Tells the prose that did not come in pieces, or was held back as a possible remark."""
        if ReasoningDelta not in self._told:
            self._add_prose(ReasoningDelta, raw.shown_reasoning)
        if TextDelta not in self._told:
            self._add_prose(TextDelta, PARAGRAPH.join(raw.spoken))
        elif raw.spoken[-1:] == [held]:
            self._add_prose(TextDelta, PARAGRAPH + held)
        self._told_before |= self._told
        self._told = set()

    def finish(self) -> None:
        for text in (self._prose, *self._arguments.values()):
            text.finish()
        del self._prose, self._arguments  # They refer back, which would keep the whole call in memory.

    def complete(self, reply: Reply) -> None:
        """Tells the calls and arguments that did not come in pieces."""
        for index, call in enumerate(reply.turn.tool_calls):
            if index not in self._started:
                self._on_event(CallStarted(index, call.id, call.name))
            if index not in self._argued:
                self._on_event(ArgumentsDelta(index, json.dumps(call.arguments, ensure_ascii=False)))

    def _add_prose(self, kind: Prose, text: str) -> None:
        if not text:
            return
        if kind is not self._kind:
            self._prose.finish()
            self._kind = kind
        opens_another = kind in self._told_before and kind not in self._told
        self._told.add(kind)
        self._prose.add(PARAGRAPH + text if opens_another else text)

    def _tell_prose(self, text: str) -> None:
        self._on_event(self._kind(text))

    def _start(self, call: CallStarted) -> None:
        if call.index in self._started or not (call.id and call.name):
            return
        self._prose.finish()
        self._started.add(call.index)
        self._on_event(CallStarted(call.index, self._redactor.text(call.id), self._redactor.text(call.name)))
        if call.name not in self._wrapped_tools:
            self._arguments[call.index] = LiveText(self._redactor, partial(self._tell_arguments, call.index))

    def _tell_arguments(self, index: int, text: str) -> None:
        self._on_event(ArgumentsDelta(index, text))
