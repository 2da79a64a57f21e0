"""Groups turns into messages, and keeps the cache breakpoints that an API will accept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from catalog.wire.reading.raw_reply import PARAGRAPH
from catalog.wire.vocabulary import (
    AssistantTurn,
    Dialect,
    Engine,
    Json,
    Lifetime,
    Request,
    SystemTurn,
    Tool,
    ToolResult,
    Turn,
    UserTurn,
    parts_of,
)
from catalog.wire.writing.parts import chat_part, responses_part

MOST_BREAKPOINTS = 4
_CACHE_BY_THEMSELVES = ("gemini", "xai", "perplexity")

# The blocks of one user message, or any other turn.
Message = list[UserTurn] | SystemTurn | AssistantTurn | ToolResult


def messages_of(turns: Sequence[Turn]) -> Iterator[Message]:
    for is_user, run in groupby(turns, key=lambda turn: isinstance(turn, UserTurn)):
        if is_user:
            blocks = [turn for turn in run if isinstance(turn, UserTurn)]
            yield [block for block in blocks if parts_of(block)] or blocks[:1]
        else:
            yield from (turn for turn in run if not isinstance(turn, UserTurn))


def with_valid_breakpoints(dialect: Dialect, engine: Engine, request: Request) -> Request:
    """Of too many, the first and the latest stay: one is shared the most, and the others cover the most."""
    if not any(request.breakpoints):
        return request
    blocks: list[Tool | Turn] = [*request.tools, SystemTurn(request.instructions), *request.turns]
    asked = request.breakpoints
    places = [place for place, mark in enumerate(asked) if mark and _can_mark(dialect, engine, blocks[place])]
    del places[1 : 1 - MOST_BREAKPOINTS]
    # Anthropic refuses a short lifetime before a long one, which pays for that text in any case.
    last_long = max((place for place in places if asked[place] == "long"), default=-1)
    kept: dict[int, Lifetime] = {place: "long" if place <= last_long else "short" for place in places}
    opening = len(request.tools)
    return replace(
        request,
        tools=tuple(replace(tool, cache=kept.get(place)) for place, tool in enumerate(request.tools)),
        cache_instructions=kept.get(opening),
        turns=tuple(replace(turn, cache=kept.get(at)) for at, turn in enumerate(request.turns, opening + 1)),
    )


def _can_mark(dialect: Dialect, engine: Engine, block: Tool | Turn) -> bool:
    if not takes_breakpoints(dialect, engine):
        return False
    if isinstance(block, Tool):
        return dialect in ("anthropic", "openrouter") and not engine.takes_cache_options
    if isinstance(block, AssistantTurn):
        if dialect == "anthropic":
            return bool(parts_of(block) or block.tool_calls)
        return dialect == "openrouter" and bool(parts_of(block))
    return any(isinstance(part, str) or dialect in ("anthropic", "openai") for part in parts_of(block))


def takes_breakpoints(dialect: Dialect, engine: Engine) -> bool:
    return engine.takes_breakpoints and dialect not in _CACHE_BY_THEMSELVES


def anthropic_mark(lifetime: Lifetime | None) -> Json:
    ttl = "1h" if lifetime == "long" else "5m"
    return {"cache_control": {"type": "ephemeral", "ttl": ttl}} if lifetime else {}


def openai_mark(lifetime: Lifetime | None) -> Json:
    ttl = "12h" if lifetime == "long" else "30m"
    return {"prompt_cache_breakpoint": {"mode": "explicit", "ttl": ttl}} if lifetime else {}


def content_of(blocks: Sequence[Turn], dialect: Dialect, engine: Engine) -> str | list[Json]:
    """For the Responses and Chat formats: plain text, unless media or a cache call for parts."""
    parts = [part for block in blocks for part in parts_of(block)]
    texts = [part for part in parts if isinstance(part, str)]
    is_one = len(blocks) == 1 and not blocks[0].cache
    if len(texts) == len(parts) and (is_one or not takes_breakpoints(dialect, engine)):
        return PARAGRAPH.join(texts or [block.text for block in blocks])
    write = chat_part if dialect in ("openrouter", "chat") else responses_part
    mark = openai_mark if dialect == "openai" or engine.takes_cache_options else anthropic_mark
    content = []
    for block in blocks:
        written = [dict(write(dialect, part)) for part in parts_of(block)]
        # In the chat format only text carries a breakpoint.
        for part in [each for each in written if dialect == "openai" or each["type"] == "text"][-1:]:
            part.update(mark(block.cache))
        content += written
    return [*content]


def result_block(result: ToolResult) -> UserTurn:
    """For the formats that have no field for an error."""
    return UserTurn(f"Error: {result.text}" if result.is_error else result.text, result.cache, result.parts)
