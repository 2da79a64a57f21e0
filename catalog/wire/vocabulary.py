"""One request type, one reply type and one failure type for every provider."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from operator import attrgetter
from typing import Any, Literal

from catalog.wire.waiting import HangUp

# "chat" is any OpenAI-compatible Chat Completions server, local or paid.
Dialect = Literal["anthropic", "openai", "xai", "perplexity", "gemini", "openrouter", "chat"]
CloudName = Literal["azure", "bedrock", "vertex"]
Effort = Literal["low", "medium", "high"]
# Some models go lower or higher. Only a caller of the gateway asks for that.
AnyEffort = Literal["none", "minimal", Effort, "xhigh", "max"]
# How long a cached prefix lives: 5 minutes or 1 hour at Anthropic, 30 minutes or 12 hours at OpenAI.
Lifetime = Literal["short", "long"]
Limit = Literal["sites", "dates"]
Verbosity = Literal["low", "medium", "high"]
# How finely a model looks at a picture, and so what it costs.
Detail = Literal["low", "high", "original"]
Json = Mapping[str, Any]

# As a request's schema, it asks for JSON-object mode.
ANY_OBJECT: Json = {"type": "object"}

# The Responses API takes no smaller output cap, and OpenRouter may pass a call on to it.
LEAST_CAP: dict[Dialect, int] = {"openai": 16, "xai": 16, "perplexity": 16, "openrouter": 16}

_cache_of = attrgetter("cache")


@dataclass(frozen=True)
class Connection:
    dialect: Dialect
    base_url: str
    api_key: str = field(repr=False)
    connect_seconds: float = 10
    silence_seconds: float = 120
    blip_seconds: float = 2
    # A "chat" server that turned out to be Ollama, and so is called through Ollama's own API.
    is_ollama: bool = False
    # The id of a stored key, which never changes. Empty for the environment's.
    key_id: str = ""
    # The tenant whose own key this is. Empty for one that serves all.
    tenant: str = ""
    requests_per_minute: int | None = None
    cloud: CloudName | None = None
    region: str = ""
    hang_up: HangUp | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Engine:
    """The provider's id for a model, and what that model accepts there."""

    api_id: str
    takes_effort: bool = True
    takes_schema: bool = True
    # The model writes its prompt to a paid cache unless it is told not to.
    takes_cache_options: bool = False
    takes_breakpoints: bool = False
    # Where it does not, the model is asked in words to call the tool.
    takes_forced_tool: bool = True
    # Google's models refuse a past tool call that has no signature.
    wants_signed_calls: bool = False
    vendor: str = ""  # Empty where it is unknown, or the request names models of several.
    takes_tools: bool = True
    can_search: bool = True
    sees_pictures: bool = False
    reads_pdfs: bool = False
    # A system message in mid-conversation. Where it does not, the words go there as the user's.
    takes_system_turns: bool = False
    takes_prefill: bool = False
    takes_verbosity: bool = False
    cloud: CloudName | None = None

    def may_be_claude(self, dialect: Dialect) -> bool:
        return dialect == "anthropic" or (dialect == "openrouter" and self.vendor in ("anthropic", ""))


@dataclass(frozen=True)
class Picture:
    """Made by `catalog.media`. It has either its bytes and size, or an address for the provider to fetch."""

    media_type: str = ""
    data: bytes = field(default=b"", repr=False)
    width: int = 0
    height: int = 0
    url: str = ""
    detail: Detail = "high"


@dataclass(frozen=True)
class Pdf:
    """Made by `catalog.media`."""

    name: str
    data: bytes = field(repr=False)
    pages: int
    text_bytes: int


Media = Picture | Pdf
Part = str | Media


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json
    # The provider is to keep the arguments to the schema. Not all can be told, so check them too.
    strict: bool = False
    cache: Lifetime | None = None


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json


@dataclass(frozen=True)
class UserTurn:
    """Consecutive ones are the blocks of one message."""

    text: str
    # A cache breakpoint after this block, where the model takes them.
    cache: Lifetime | None = None
    parts: tuple[Part, ...] = ()  # What follows `text`, in order.


@dataclass(frozen=True)
class SystemTurn:
    """Those that open the turns are further parts of the instructions. A later one keeps its place."""

    text: str
    cache: Lifetime | None = None


@dataclass(frozen=True)
class AssistantTurn:
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    # The provider's own items, signed reasoning included. They are sent back unchanged to the
    # dialect that wrote them; any other dialect gets the text and the calls.
    native: tuple[Json, ...] = ()
    native_dialect: Dialect | None = None
    cache: Lifetime | None = None


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    name: str
    text: str
    is_error: bool = False
    cache: Lifetime | None = None
    parts: tuple[Part, ...] = ()  # What follows `text`, in order.


Turn = UserTurn | SystemTurn | AssistantTurn | ToolResult


def parts_of(turn: Turn) -> list[Part]:
    """Its text and further parts, without blank ones, which some APIs refuse."""
    parts = (turn.text, *(turn.parts if isinstance(turn, UserTurn | ToolResult) else ()))
    return [part for part in parts if not isinstance(part, str) or part.strip()]


@dataclass(frozen=True)
class SearchScope:
    """Where a search looks, as far as the provider can be told."""

    since: date | None = None
    until: date | None = None
    country: str = ""  # Two letters, as in BR.
    domains: tuple[str, ...] = ()
    # With `country`, where the user is.
    city: str = ""
    region: str = ""
    timezone: str = ""  # As in America/Sao_Paulo.


@dataclass(frozen=True)
class Search:
    """The provider's own web search, limited to `max_steps` where its API allows."""

    max_steps: int = 5
    social: bool = False  # Also search X, at xAI.
    scope: SearchScope = SearchScope()


@dataclass(frozen=True)
class OpenRouterOptions:
    sort: str = ""
    allow_fallbacks: bool = True
    nitro: bool = False
    max_input_rate: Decimal | None = None  # US$ per million tokens
    max_output_rate: Decimal | None = None
    then_models: tuple[str, ...] = ()  # Ids that OpenRouter tries after the engine's own.
    barred_providers: tuple[str, ...] = ()  # By our names. OpenRouter must not hand the call to them.
    zero_retention: bool = False  # Only hosts that keep no prompts.


@dataclass(frozen=True)
class Request:
    instructions: str
    turns: tuple[Turn, ...]
    max_output_tokens: int
    effort: AnyEffort | None = "medium"  # None leaves it to the model.
    schema: Json | None = None
    tools: tuple[Tool, ...] = ()
    # The tools stay declared, which keeps the cache and signed reasoning valid, but the model must answer.
    may_call_tools: bool = True
    search: Search | None = None
    cache_instructions: Lifetime | None = None
    # Leaves a provider's own caching on, even where a write costs extra.
    implicit_cache: bool = False
    # Calls with the same key are sent to the same cache, where the provider takes one.
    cache_key: str = ""
    openrouter: OpenRouterOptions = OpenRouterOptions()
    # The model must call a tool: any of them, or `chosen_tool` if that is set.
    must_call_a_tool: bool = False
    chosen_tool: str = ""
    # Where a model makes several calls all the same, only its first is kept.
    one_call_at_a_time: bool = False
    # Such as `temperature`, by their names in Chat Completions. Those that the API refuses are left out.
    sampling: Json = field(default_factory=dict, hash=False)
    # Sent where the API takes them, so that nothing is billed past one. Elsewhere the caller cuts the text.
    stop: tuple[str, ...] = ()
    # The start of the answer. The reply holds only what the model adds to it.
    prefill: str = ""
    # Asks for a summary of the reasoning, where a provider shows none unasked.
    show_reasoning: bool = False
    verbosity: Verbosity | None = None
    # What the caller asked for, so that `fit` can name it. Every call runs on the standard tier.
    service_tier: str = ""
    # Until the stream's first event, this takes the place of the connection's `silence_seconds`.
    first_event_seconds: float | None = None

    @property
    def forbids_tools(self) -> bool:
        """Where it does, the provider's own search is forbidden with them."""
        return bool(self.tools) and not self.may_call_tools

    @property
    def breakpoints(self) -> list[Lifetime | None]:
        """For each tool, the instructions and each turn: the order in which a prompt is cached."""
        return [*map(_cache_of, self.tools), self.cache_instructions, *map(_cache_of, self.turns)]

    @property
    def lifetimes(self) -> set[Lifetime]:
        return {mark for mark in self.breakpoints if mark}

    @property
    def media(self) -> tuple[Media, ...]:
        holders = (turn for turn in self.turns if isinstance(turn, UserTurn | ToolResult))
        return tuple(part for turn in holders for part in turn.parts if not isinstance(part, str))


# A text, or its ids in the model's own vocabulary.
Embeddable = str | tuple[int, ...]


@dataclass(frozen=True)
class EmbeddingRequest:
    texts: tuple[Embeddable, ...]
    dimensions: int
    is_query: bool = False
    openrouter: OpenRouterOptions = OpenRouterOptions()
    # As from the provider's own client: no purpose is named, and the vectors keep their length.
    is_direct: bool = False
    # Whether `dimensions` is less than the model's own.
    is_shortened: bool = False


@dataclass(frozen=True)
class Usage:
    """Counts that do not overlap, except `reasoning`, which is a part of `output`."""

    input: int = 0
    cache_read: int = 0
    cache_write_short: int = 0
    cache_write_long: int = 0
    output: int = 0
    reasoning: int = 0
    searches: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write_short + self.cache_write_long


@dataclass(frozen=True)
class Bill:
    """What the provider reported as final. With no usage and no cost, the cost is unknown."""

    # One per HTTP request, since each is priced at its own long-context tier.
    usages: tuple[Usage, ...] = ()
    billed_usd: Decimal | None = None
    response_id: str = ""
    served_model: str = ""
    # The call may have cost more than this says, as when one of its several HTTP requests broke.
    partial: bool = False


@dataclass(frozen=True)
class Source:
    url: str
    title: str = ""


@dataclass(frozen=True)
class Reply:
    """`turn.text` cites `sources[n - 1]` as `⟦n⟧`, a mark that ordinary text and code do not hold."""

    turn: AssistantTurn
    # `invalid` is an empty answer or one that fails its schema. `detail` says why it was refused or invalid.
    stop: Literal["end", "tools", "truncated", "refused", "invalid"]
    bill: Bill
    sources: tuple[Source, ...] = ()
    detail: str = ""
    # The answer to an `EmbeddingRequest`: one for each text, of length 1 unless it is direct.
    vectors: tuple[list[float], ...] = field(default=(), repr=False)
    # By address, the sources that break a limit of the search's scope.
    out_of_scope: Mapping[str, Limit] = field(default_factory=dict, hash=False)
    # A refusal that came as an error status.
    surely_free: bool = False
    # As much as the provider shows. What carries it to the next turn is `turn.native`.
    reasoning: str = ""
    # The one that ended the answer, where the provider names it: Anthropic and vLLM do.
    stop_sequence: str = ""


@dataclass(frozen=True)
class Failure:
    """A call that gave no reply. `message` is short and holds no key."""

    kind: Literal["transient", "account", "request"]
    message: str
    status: int | None = None
    # No connection, a reset at once, or an error status. Otherwise `bill` tells the cost.
    surely_free: bool = False
    # Free, and likely gone at once: a reset, a 5xx, a `Retry-After` within `blip_seconds`.
    blip: bool = False
    retry_after: float | None = None
    prompt_too_long: bool = False
    # A content filter turned the request down. A call for text gives that as a refused `Reply`.
    is_refusal: bool = False
    bill: Bill = Bill()
    # No event came within the request's `first_event_seconds`.
    never_started: bool = False
    hung_up: bool = False
    # The provider wrote far past the output cap.
    ran_away: bool = False
    # The fault may lie with the key alone, and the provider has another that was fit for the call.
    has_spare_key: bool = False
    # A cloud account has not deployed this model, or may not call it. Another endpoint may answer.
    lacks_model: bool = False


@dataclass(frozen=True)
class ListedModel:
    api_id: str
    context_tokens: int | None = None
    retires_on: date | None = None
