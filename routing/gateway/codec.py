"""What a format implements: it reads a body into a `Call`, and writes an `Answer`, whole or streamed.

A codec holds no thread and does no I/O. All else in the gateway is shared by the formats.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, ClassVar, Literal

from catalog.wire.events import (
    ArgumentsDelta,
    CallStarted,
    ReasoningDelta,
    SearchFinished,
    SearchStarted,
    TextDelta,
)
from catalog.wire.vocabulary import Json, Lifetime, Request, ToolCall, Usage
from routing.gateway.errors import Refusal

# As `max_output_tokens` or a search's `max_steps`, where the caller sets no limit.
NO_LIMIT = 0

_compact = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True)
class Call:
    """What a caller asks for, in no format."""

    model: str
    # As the caller wrote it: `effort` may be None, and a tool result needs no name.
    request: Request
    # For each turn, the field to name if that turn is at fault.
    places: Sequence[str]
    stream: bool = False
    # A cache breakpoint after the last turn that can carry one.
    cache: Lifetime | None = None
    # The format's fields for an end user, by name, and the body's job code.
    end_users: Mapping[str, object] = field(default_factory=dict)
    job_code: object = None
    # The fields that the codec took as hints and left out.
    dropped: Sequence[str] = ()
    # The caller did not ask to see reasoning, but would read it.
    welcomes_reasoning: bool = False
    # Keep the reasoning behind an answer that calls no tool too. Its `ref` must then come back in `refs`.
    keeps_reasoning: bool = False
    # No reasoning is kept here: the caller gets it as the answer's `sealed`, and gives that back in `refs`.
    stores_nothing: bool = False
    # By the position of an assistant's turn, the `ref` of the answer that it repeats.
    refs: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Opening:
    """Who answers. It opens a stream."""

    ref: str  # Unique to this answer: 24 letters and digits.
    model: str
    provider: str
    # By the format's names: the hints that this model went without.
    dropped: tuple[str, ...]
    likely_prompt_tokens: int
    # What was done about personal data, and its kinds, as in `mask: cpf, email`.
    personal_data: str = ""


@dataclass(frozen=True)
class Citation:
    """`text[start:end]` is its mark, as in `[1]`. A source that is not cited has an empty span at 0."""

    url: str
    title: str
    start: int
    end: int


@dataclass(frozen=True)
class Answer:
    opening: Opening
    stop: Literal["end", "stop_sequence", "tools", "truncated", "refused"]
    text: str
    reasoning: str
    calls: tuple[ToolCall, ...]  # Under the ids that the caller gets.
    citations: tuple[Citation, ...]
    searches: tuple[str, ...]  # Each one's query, which may be empty.
    stop_sequence: str
    refusal: str
    usage: Usage | None  # None where the provider reported none.
    # Of every attempt, since one that failed may have been billed too.
    cost: Decimal
    # The signed reasoning, encrypted, where the call `stores_nothing`.
    sealed: str = ""


# A call's arguments follow its start, with nothing between. A citation follows the text up to its end.
Piece = ReasoningDelta | TextDelta | Citation | CallStarted | ArgumentsDelta | SearchStarted | SearchFinished


class Codec(ABC):
    """One request in one format. A stream is `start`, any number of `piece`, then `end` or `fail`."""

    # Sent after a silence, before `start` too.
    KEEP_ALIVE: ClassVar[bytes] = b": keep-alive\n\n"
    # The format's field for each neutral name that differs: those of `catalog.wire.fit`, and `turns`,
    # `tool_choice`, `tool_schema` (with `{}` for the tool's number), `schema` and `stop`.
    NAMES: ClassVar[Mapping[str, str]] = {}

    call: Call

    @abstractmethod
    def __init__(self, document: dict[str, Any]) -> None:
        """Read the body into `call`, or raise a `Refusal`."""

    @staticmethod
    @abstractmethod
    def error(refusal: Refusal) -> Json:
        """The body of an error."""

    @abstractmethod
    def whole(self, answer: Answer) -> Json: ...

    @abstractmethod
    def start(self, opening: Opening) -> bytes: ...

    @abstractmethod
    def piece(self, piece: Piece) -> bytes:
        """All of an answer comes in pieces, even one that was held back."""

    @abstractmethod
    def end(self, answer: Answer) -> bytes:
        """An answer that was cut short has no calls, though one may have been started."""

    @abstractmethod
    def fail(self, refusal: Refusal) -> bytes:
        """End the stream with an error, perhaps before `start`."""


def server_event(data: Json, name: str = "") -> bytes:
    heading = f"event: {name}\n" if name else ""
    return f"{heading}data: {_compact(data)}\n\n".encode()
