"""The fields of a Responses request that the gateway takes. Any other is refused by name."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from django.utils.translation import gettext as _
from pydantic import BeforeValidator, ConfigDict, Field

from catalog.wire.vocabulary import AnyEffort, Verbosity
from routing.gateway.errors import bad_field
from routing.gateway.fields import Fields, Location, Place, Share, Tokens, ToolName, as_tool_choice, validated

MOST_ITEMS = 10_000
MOST_TOOLS = 512

# Checked later, by its `type`.
Unread = dict[str, Any]
Id = Annotated[str, Field(min_length=1)]
Summary = Literal["auto", "concise", "detailed"]
Kind = TypeVar("Kind", bound=Fields)


class Typed(Fields):
    type: str = ""


class Item(Typed):
    id: str = ""
    status: str = ""


class Echoed(Item):
    """What a model wrote earlier. Clients send it back with fields of their own."""

    model_config = ConfigDict(extra="ignore")


def one_of(kinds: Mapping[str, type[Kind]], given: Unread, place: str, default: str = "") -> Kind:
    """Check an object against the fields of its `type`."""
    kind = given.get("type") or default
    if not isinstance(kind, str) or kind not in kinds:
        why = _("The gateway takes only these: %(kinds)s.") % {"kinds": ", ".join(kinds)}
        raise bad_field(f"{place}.type", why, "unsupported_value")
    return validated(kinds[kind], given, place)


class InputPart(Typed):
    prompt_cache_breakpoint: Unread | None = None


class InputText(InputPart):
    text: str


class InputImage(InputPart):
    image_url: str
    detail: Literal["auto", "low", "high", "original"] = "auto"


class InputFile(InputPart):
    file_data: str
    filename: str = ""
    detail: Literal["auto", "high"] = "auto"


class OutputText(Echoed):
    text: str


class OutputRefusal(Echoed):
    text: str = Field(alias="refusal")


def _as_parts(content: Any) -> Any:
    return [{"type": "input_text", "text": content}] if isinstance(content, str) else content


Content = Annotated[list[Unread], BeforeValidator(_as_parts)]
PARTS: dict[str, type[InputText | InputImage | InputFile | OutputText | OutputRefusal]] = {
    "input_text": InputText,
    "input_image": InputImage,
    "input_file": InputFile,
    "output_text": OutputText,
    "refusal": OutputRefusal,
}


class Message(Item):
    role: Literal["system", "developer", "user", "assistant"]
    content: Content
    phase: str = ""


class ReasoningItem(Echoed):
    encrypted_content: str = ""


class Called(Echoed):
    call_id: Id
    name: str
    namespace: str = ""


class FunctionCall(Called):
    arguments: str


class CustomToolCall(Called):
    input: str


class ToolSearchCall(Called):
    name: str = "tool_search"
    arguments: Unread


class CallOutput(Echoed):
    call_id: Id
    output: Content


class MoreTools(Echoed):
    tools: Annotated[list[Unread], Field(max_length=MOST_TOOLS)]


class ToolSearchOutput(MoreTools):
    call_id: Id


ITEMS: dict[str, type[Item]] = {
    "message": Message,
    "reasoning": ReasoningItem,
    "function_call": FunctionCall,
    "function_call_output": CallOutput,
    "custom_tool_call": CustomToolCall,
    "custom_tool_call_output": CallOutput,
    "tool_search_call": ToolSearchCall,
    "tool_search_output": ToolSearchOutput,
    "additional_tools": MoreTools,
    "web_search_call": Echoed,
}


class NamedTool(Typed):
    name: ToolName
    description: str = ""
    defer_loading: bool = False


class FunctionTool(NamedTool):
    parameters: Unread = Field(default_factory=lambda: {"type": "object", "properties": {}})
    strict: bool = False
    output_schema: Unread | None = None


class Grammar(Fields):
    type: Literal["text", "grammar"] = "text"
    syntax: Literal["lark", "regex"] = "lark"
    definition: str = ""


class CustomTool(NamedTool):
    format: Grammar = Grammar()


class Namespace(Typed):
    name: ToolName
    description: str = ""
    tools: Annotated[list[Unread], Field(max_length=MOST_TOOLS)]


class ToolSearch(Typed):
    execution: Literal["server", "client"] = "server"
    description: str = ""
    parameters: Unread = Field(default_factory=lambda: {"type": "object", "properties": {}})


class Filters(Fields):
    allowed_domains: list[Place] = Field(default_factory=list, max_length=100)


class WebSearch(Typed):
    external_web_access: bool = True
    filters: Filters = Filters()
    user_location: Location = Location()
    search_context_size: Literal["low", "medium", "high"] = "medium"
    search_content_types: list[Literal["text", "image"]] = Field(default_factory=list)


CALLABLE_TOOLS: dict[str, type[Typed]] = {"function": FunctionTool, "custom": CustomTool}
TOOLS: dict[str, type[Typed]] = {
    **CALLABLE_TOOLS,
    "namespace": Namespace,
    "tool_search": ToolSearch,
    **dict.fromkeys(("web_search", "web_search_2025_08_26"), WebSearch),
    **dict.fromkeys(("web_search_preview", "web_search_preview_2025_03_11"), WebSearch),
}


class ChosenTool(Fields):
    type: Literal["function", "custom"]
    name: ToolName


class ToolChoice(Fields):
    type: Literal["none", "auto", "required", "function", "custom", "allowed_tools"]
    name: str = ""
    mode: Literal["auto", "required"] = "auto"
    tools: list[ChosenTool] = Field(default_factory=list)


class Format(Fields):
    type: Literal["text", "json_object", "json_schema"] = "text"
    name: str = ""
    description: str = ""
    value: Unread | None = Field(default=None, alias="schema")
    strict: bool = False


class Text(Fields):
    format: Format = Format()
    verbosity: Verbosity | None = None


class Reasoning(Fields):
    effort: AnyEffort | None = None
    summary: Summary | None = None
    generate_summary: Summary | None = None
    context: Literal["auto", "current_turn", "all_turns"] = "auto"
    mode: Literal["standard"] = "standard"


class StreamOptions(Fields):
    include_obfuscation: bool = False


def _as_items(given: Any) -> Any:
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


# All but `message.output_text.logprobs`. Most concern tools that the gateway refuses anyway.
Includable = Literal[
    "reasoning.encrypted_content",
    "web_search_call.action.sources",
    "web_search_call.results",
    "file_search_call.results",
    "code_interpreter_call.outputs",
    "message.input_image.image_url",
    "computer_call_output.output.image_url",
]


class Body(Fields):
    model: Annotated[str, Field(max_length=200)]
    input: Annotated[list[Unread], BeforeValidator(_as_items)] = Field([], max_length=MOST_ITEMS)
    instructions: str = ""
    previous_response_id: Annotated[str, Field(max_length=200)] = ""
    store: bool = True
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    include: list[Includable] = Field(default_factory=list)
    max_output_tokens: Tokens | None = None
    max_tool_calls: Tokens | None = None
    tools: list[Unread] = Field(default_factory=list, max_length=MOST_TOOLS)
    tool_choice: Annotated[ToolChoice, BeforeValidator(as_tool_choice)] = ToolChoice(type="auto")
    parallel_tool_calls: bool = True
    text: Text = Field(default_factory=Text)  # A default that is an instance would be copied deeply.
    reasoning: Reasoning = Reasoning()
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Share | None = None
    service_tier: Annotated[str, Field(max_length=40)] = ""
    prompt_cache_key: str = ""

    # Hints that no model is told.
    prompt_cache_retention: str = ""
    prompt_cache_options: Unread | None = None
    context_management: list[Unread] | None = None
    truncation: Literal["auto", "disabled"] = "disabled"
    # Taken only at the value that asks for nothing.
    background: Literal[False] = False
    top_logprobs: Literal[0] = 0
    # The caller's own labels, which change no answer.
    user: str = ""
    safety_identifier: str = ""
    metadata: dict[str, str] = Field(default_factory=dict)
    client_metadata: Unread | None = None
