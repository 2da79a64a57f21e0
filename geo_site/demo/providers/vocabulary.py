"""What an author is asked, what it answers, and what the simulator records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import StrEnum, auto
from typing import Any, NamedTuple

Json = dict[str, Any]


class Fault(StrEnum):
    # An error status, free of charge.
    BAD_KEY = auto()
    NO_CREDIT = auto()
    SPEND_LIMIT = auto()
    RATE_LIMIT = auto()
    BRIEF_RATE_LIMIT = auto()
    OVERLOADED = auto()
    SERVER_ERROR = auto()
    PROMPT_TOO_LONG = auto()
    UNKNOWN_MODEL = auto()
    BAD_REQUEST = auto()
    # An error status for what the prompt says. Only xAI charges for it.
    BLOCKED_PROMPT = auto()
    # No response at all: at once and free, or after the whole call was worked on and billed.
    RESET = auto()
    SILENT_CLOSE = auto()
    # The stream fails halfway. The prompt and the half that was written are billed.
    STALL = auto()
    BROKEN_STREAM = auto()
    GARBLED_STREAM = auto()
    ERROR_IN_STREAM = auto()
    # The stream ends properly and is billed, but something is wrong with the reply.
    TRUNCATED = auto()
    REFUSED = auto()
    EMPTY = auto()
    OFF_SCHEMA = auto()
    NO_USAGE = auto()


STREAM_FAULTS = frozenset({Fault.STALL, Fault.BROKEN_STREAM, Fault.GARBLED_STREAM, Fault.ERROR_IN_STREAM})


class Source(NamedTuple):
    url: str
    title: str = ""
    published: date | None = None


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Json


class ToolCall(NamedTuple):
    name: str
    arguments: Json


@dataclass(frozen=True)
class Media:
    """A picture or a PDF, as it arrived."""

    media_type: str
    data: bytes = field(repr=False)
    role: str  # `user`, or `tool` inside a tool's result.
    detail: str
    size: tuple[int, int]  # In pixels. A PDF's is that of a page.
    url: str = ""


@dataclass(frozen=True)
class Prompt:
    """A request, the same whichever provider received it."""

    provider: str
    model: str  # The provider's own id; at Perplexity, the effort level.
    instructions: str = ""
    text: str = ""  # The user turns, joined.
    schema: Json | None = None
    tools: tuple[Tool, ...] = ()  # Those that it may call.
    tool_results: tuple[str, ...] = ()
    searches: bool = False
    max_output_tokens: int | None = None
    effort: str | None = None
    media: tuple[Media, ...] = ()


@dataclass(frozen=True)
class Answer:
    """`text` may cite `sources[0]` as `[^1]`. With no such mark, its sentences cite the sources in turn."""

    text: str = ""
    sources: Sequence[Source] = ()  # Returned only to a call that searches.
    tool_calls: Sequence[ToolCall] = ()
    seconds: float | None = None
    output_tokens: int | None = None  # Visible ones. Setting it makes reasoning default to none.
    reasoning_tokens: int | None = None
    reasoning: str = ""  # What is shown of it, where the provider shows any.
    silent_seconds: float = 0  # Between the stream's headers and its first event.


Author = Callable[[Prompt], Answer]


@dataclass
class ReceivedCall:
    provider: str
    model: str
    prompt: Prompt
    body: Json
    started: float
    ended: float | None = None
    fault: Fault | None = None
    billed: Decimal = Decimal(0)
    # The prompt's part of the bill, cache reads and writes included, and its tokens in all.
    input_cost: Decimal = Decimal(0)
    input_tokens: int = 0
    cached_tokens: int = 0  # Read from the cache.
    written_tokens: int = 0  # Written to a cache that charges for it.
    reply_id: str = ""  # How the id of its reply ends, in every dialect.
    is_batch: bool = False
    rejection: str = ""  # The message of the error status that it got, if any.
