"""What a dialect's reader makes of a stream, before it is checked, cited and redacted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from catalog.wire.events import (
    ArgumentsDelta,
    CallStarted,
    Event,
    ReasoningDelta,
    SearchFinished,
    SearchStarted,
    TextDelta,
)
from catalog.wire.reading.usage import billed_usd
from catalog.wire.shapes import dig_text
from catalog.wire.vocabulary import Bill, Dialect, Json, Source, Usage

Stop = Literal["end", "truncated", "refused", "invalid", "paused"]
PARAGRAPH = "\n\n"
# In characters. Recorded remarks such as "Let me search for that" run to 250.
LONGEST_REMARK = 500


@dataclass(frozen=True)
class Citation:
    """Ties a source to `text[start:end]` of its passage. An `end` of 0 names no place."""

    source: Source
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Passage:
    text: str
    citations: tuple[Citation, ...] = ()


@dataclass(frozen=True)
class RawToolCall:
    id: str
    name: str
    arguments: Any  # An object, or the JSON text that the model wrote.


@dataclass
class RawReply:
    stop: Stop = "end"
    detail: str = ""
    # A model may speak, search and speak again. Each speech is a list of passages.
    speeches: list[list[Passage]] = field(default_factory=list)
    calls: list[RawToolCall] = field(default_factory=list)
    native: list[Json] = field(default_factory=list)
    found: list[Source] = field(default_factory=list)
    # Perplexity's text cites results by their ids.
    found_by_id: dict[str, Source] = field(default_factory=dict)
    # By address, the provider's words for a source's date.
    dated: dict[str, str] = field(default_factory=dict)
    reasoning: list[str] = field(default_factory=list)
    stop_sequence: str = ""

    @property
    def shown_reasoning(self) -> str:
        return PARAGRAPH.join(filter(None, self.reasoning))

    @property
    def spoken(self) -> list[str]:
        texts = ("".join(passage.text for passage in speech) for speech in self.speeches)
        return [text for text in texts if text]

    def drop_remarks(self) -> None:
        """Call it at a search: what was said before is part of the answer only if it is long or cites."""
        self.speeches = [
            speech
            for speech in self.speeches
            if any(passage.citations for passage in speech)
            or sum(len(passage.text) for passage in speech) > LONGEST_REMARK
        ]

    def add_result(self, result: Any) -> None:
        self.found.append(source := source_in(result))
        if words := dig_text(result, "date") or dig_text(result, "page_age"):
            self.dated[source.url] = words

    def continued_by(self, later: "RawReply") -> "RawReply":
        return replace(
            later,
            speeches=self.speeches + later.speeches,
            calls=self.calls + later.calls,
            native=self.native + later.native,
            found=self.found + later.found,
            reasoning=self.reasoning + later.reasoning,
            dated=self.dated | later.dated,
        )


class Reader(ABC):
    """Follows the events of one HTTP response."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.bill = Bill()
        self.finished = False  # The final event has come.
        self.generated = False  # The model has started to work.
        self.error: Json | None = None
        self.may_search = False
        self.held = ""  # The current speech, while it could still be a remark ahead of a search.
        self._speech_held: object = None
        self._speech_shown: object = None
        self._thought_shown: object = None
        self._call_places: dict[object, int] = {}
        self.events: list[Event] = []  # For the caller. The client takes them out as they come.

    @abstractmethod
    def read(self, event: dict[str, Any]) -> None:
        """Takes one of the provider's events."""

    @abstractmethod
    def read_whole(self, body: dict[str, Any]) -> None:
        """Takes a reply that was not streamed."""

    @abstractmethod
    def raw_reply(self) -> RawReply: ...

    def read_done(self) -> None:  # noqa: B027
        """Takes the `[DONE]` line, which only Chat Completions depends on."""

    @property
    def answered(self) -> bool:
        """Whether the answer is whole, even if the connection now breaks."""
        return self.finished

    def fail(self, error: Json) -> None:
        if self.error is None:
            self.error = error

    def identify(self, response: Any) -> None:
        response_id = dig_text(response, "id") or self.bill.response_id
        model = dig_text(response, "model") or self.bill.served_model
        if (response_id, model) != (self.bill.response_id, self.bill.served_model):
            self.bill = Bill(self.bill.usages, self.bill.billed_usd, response_id, model)

    def settle(self, usage: Usage | None, reported: Any) -> None:
        usages = (usage,) if usage else ()
        cost = billed_usd(self.dialect, reported)
        self.bill = Bill(usages, cost, self.bill.response_id, self.bill.served_model)

    def say(self, text: str, speech: object = 0) -> None:
        """Shows text as soon as it cannot be a remark ahead of a search."""
        if text and self.may_search and speech != self._speech_shown:
            self.held = (self.held if speech == self._speech_held else "") + text
            self._speech_held = speech
            if len(self.held) > LONGEST_REMARK:
                self._release()
        elif text:
            self._show(text, speech)

    def think(self, text: str, thought: object = 0) -> None:
        if text:
            opens_another = self._thought_shown not in (None, thought)
            self._thought_shown = thought
            self.events.append(ReasoningDelta(PARAGRAPH + text if opens_another else text))

    def start_call(self, key: object, call_id: str, name: str) -> None:
        """`key` is what the provider's later events know the call by."""
        self._release()
        place = self._call_places.setdefault(key, len(self._call_places))
        self.events.append(CallStarted(place, call_id, name))

    def argue(self, key: object, text: str) -> None:
        if key in self._call_places:
            self.events.append(ArgumentsDelta(self._call_places[key], text))

    def start_search(self) -> None:
        self.events.append(SearchStarted())

    def finish_search(self, query: str) -> None:
        self.events.append(SearchFinished(query))

    def _release(self) -> None:
        held, self.held = self.held, ""
        if held:
            self._show(held, self._speech_held)

    def _show(self, text: str, speech: object) -> None:
        opens_another = self._speech_shown not in (None, speech)
        self._speech_shown = speech
        self.events.append(TextDelta(PARAGRAPH + text if opens_another else text))


def source_in(item: Any) -> Source:
    return Source(dig_text(item, "url"), dig_text(item, "title"))


def citation_in(annotation: dict[str, Any]) -> Citation:
    start, end = annotation.get("start_index") or 0, annotation.get("end_index")
    if isinstance(start, int) and isinstance(end, int) and 0 <= start <= end:
        return Citation(source_in(annotation), start, end)
    return Citation(source_in(annotation))
