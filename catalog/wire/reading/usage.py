"""Turns each API's counts into one `Usage`. A count that makes no sense makes the usage unknown, not zero."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import wraps
from typing import Any, ParamSpec

from catalog.wire.shapes import Garbled, WrittenNumber, as_object, as_objects, dig
from catalog.wire.vocabulary import Dialect, Usage

MOST_TOKENS = 10**9
MOST_DOLLARS = 10**6
TICKS_PER_DOLLAR = 10**10

Arguments = ParamSpec("Arguments")


def _unknown_if_senseless(read: Callable[Arguments, Usage]) -> Callable[Arguments, Usage | None]:
    @wraps(read)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Usage | None:
        try:
            usage = read(*args, **kwargs)
        except Garbled:
            return None
        # All zeros is how some servers say that they do not count.
        return usage if min(vars(usage).values()) >= 0 and usage.prompt + usage.output else None

    return checked


@_unknown_if_senseless
def messages_usage(reported: Any) -> Usage:
    long_writes = _count(reported, "cache_creation", "ephemeral_1h_input_tokens")
    short_writes = _count(reported, "cache_creation", "ephemeral_5m_input_tokens")
    writes = max(_count(reported, "cache_creation_input_tokens"), long_writes + short_writes)
    output = _required(reported, "output_tokens")
    return Usage(
        input=_required(reported, "input_tokens"),
        cache_read=_count(reported, "cache_read_input_tokens"),
        cache_write_short=writes - long_writes,
        cache_write_long=long_writes,
        output=output,
        reasoning=min(output, _count(reported, "output_tokens_details", "thinking_tokens")),
        searches=_count(reported, "server_tool_use", "web_search_requests"),
    )


@_unknown_if_senseless
def responses_usage(reported: Any, searches_seen: int) -> Usage:
    prompt = _required(reported, "input_tokens")
    details = dig(reported, "input_tokens_details")
    reads = _count(details, "cached_tokens") or _count(details, "cache_read_input_tokens")
    writes = _count(details, "cache_write_tokens") or _count(details, "cache_creation_input_tokens")
    long_writes = _count(details, "cache_write_tokens_details", "ttl_12h_tokens")
    output = _whole_output(reported, "output_tokens", prompt)
    return Usage(
        input=prompt - reads - writes,
        cache_read=reads,
        cache_write_short=writes - long_writes,
        cache_write_long=long_writes,
        output=output,
        reasoning=min(output, _count(reported, "output_tokens_details", "reasoning_tokens")),
        searches=_reported_searches(reported) or searches_seen,
    )


@_unknown_if_senseless
def interactions_usage(reported: Any, searches_seen: int) -> Usage:
    reads = _count(reported, "total_cached_tokens")
    thoughts = _count(reported, "total_thought_tokens")
    groundings = as_objects(dig(reported, "grounding_tool_count"))
    searches = sum(_count(tool, "count") for tool in groundings if tool.get("type") == "google_search")
    return Usage(
        input=_required(reported, "total_input_tokens") - reads + _count(reported, "total_tool_use_tokens"),
        cache_read=reads,
        output=_count(reported, "total_output_tokens") + thoughts,
        reasoning=thoughts,
        searches=searches or searches_seen,
    )


@_unknown_if_senseless
def chat_usage(reported: Any) -> Usage:
    prompt = _required(reported, "prompt_tokens")
    details = dig(reported, "prompt_tokens_details")
    reads = _count(details, "cached_tokens") or _count(reported, "prompt_cache_hit_tokens")
    writes = _count(details, "cache_write_tokens")
    # Through OpenRouter, Gemini makes its cache and reads it in one call, and both counts hold those tokens.
    if reads == writes or reads + writes > prompt:
        reads -= min(reads, writes)
    output = _whole_output(reported, "completion_tokens", prompt)
    return Usage(
        input=prompt - reads - writes,
        cache_read=reads,
        cache_write_short=writes,
        output=output,
        reasoning=min(output, _count(reported, "completion_tokens_details", "reasoning_tokens")),
        searches=_count(reported, "server_tool_use_details", "web_search_requests"),
    )


@_unknown_if_senseless
def embedding_usage(reported: Any, field: str) -> Usage:
    return Usage(input=_required(reported, field))


def with_long_writes(usage: Usage) -> Usage:
    """The chat format does not tell writes apart by lifetime, so where one is long, all count as long."""
    return replace(usage, cache_write_short=0, cache_write_long=usage.cache_write_short)


def billed_usd(dialect: Dialect, reported: Any) -> Decimal | None:
    if dialect == "xai":
        ticks = _amount(dig(reported, "cost_in_usd_ticks"), MOST_DOLLARS * TICKS_PER_DOLLAR)
        return None if ticks is None else ticks / TICKS_PER_DOLLAR
    if dialect == "perplexity" and dig(reported, "cost", "currency") in (None, "USD", "usd"):
        return _amount(dig(reported, "cost", "total_cost"))
    if dialect == "openrouter":
        cost = _amount(dig(reported, "cost"))
        if cost is None or not dig(reported, "is_byok"):
            return cost
        # With your own upstream key, `cost` is only OpenRouter's fee.
        upstream = _amount(dig(reported, "cost_details", "upstream_inference_cost"))
        return None if upstream is None else cost + upstream
    return None


def _whole_output(reported: Any, field: str, prompt: int) -> int:
    """Some servers leave reasoning out of the output count, but never out of the total."""
    return max(_required(reported, field), _count(reported, "total_tokens") - prompt)


def _reported_searches(reported: Any) -> int:
    at_xai = dig(reported, "server_side_tool_usage_details")
    at_perplexity = as_object(dig(reported, "tool_calls_details"))
    return (
        _count(at_xai, "web_search_calls")
        + _count(at_xai, "x_search_calls")
        + sum(_count(calls, "invocation") for tool, calls in at_perplexity.items() if "search" in tool)
    )


def _required(reported: Any, field: str) -> int:
    if dig(reported, field) is None:
        raise Garbled(f"{field} is missing")
    return _count(reported, field)


def _count(reported: Any, *path: str) -> int:
    value = dig(reported, *path)
    if value is None:
        return 0
    if type(value) is int and 0 <= value <= MOST_TOKENS:
        return value
    amount = _amount(value, MOST_TOKENS)
    if amount is None or amount != int(amount):
        raise Garbled("a count was expected")
    return int(amount)


def _amount(value: Any, most: int = MOST_DOLLARS) -> Decimal | None:
    if isinstance(value, bool) or not isinstance(value, int | WrittenNumber) or not 0 <= value <= most:
        return None
    if not value:
        return Decimal(0)
    return value.exact() if isinstance(value, WrittenNumber) else Decimal(value)
