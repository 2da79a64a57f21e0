"""The manual's table of fields says what the gateway does."""

import re
from base64 import b64encode
from functools import cache
from pathlib import Path

import pytest
from anthropic.types.beta import message_create_params
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params

from geo_site.demo.providers import Answer
from routing.gateway.chat.fields import Chat
from routing.gateway.messages.fields import Messages
from routing.gateway.responses.fields import Body
from tests.routing.gateway.formats import CITY, FORMATS
from tests.support.media import pdf_bytes, picture_bytes
from tests.support.providers import set_up

MANUAL = Path(__file__).parents[3] / "docs/gateway/fields.md"
# Between them, they have and lack each ability. The first two get every example, the rest when needed.
MODELS = ("gpt-5.5", "local", "sonnet-5.5", "gemini-3.1-pro", "perplexity-low")
# A local server shows its reasoning unasked, and has no search.
SEARCH_LIMITS = {
    *("max_tool_calls", "web_search.max_uses"),
    *("web_search.allowed_domains", "web_search.filters.allowed_domains"),
}
HOSTED_ONLY = {
    *("include_reasoning", "reasoning.summary", "thinking", "web_search_options.search_context_size"),
    *SEARCH_LIMITS,
}
HELLO = [{"role": "user", "content": "Hello"}]
PNG, PDF = (b64encode(data).decode() for data in (picture_bytes(), pdf_bytes()))
SCHEMA = {"type": "json_schema", "schema": CITY}
SAMPLING = dict.fromkeys(["temperature", "top_p", "min_p", "frequency_penalty", "presence_penalty"], 0.5)
# Examples that are the same in every format that has the field.
ALIKE = {
    **SAMPLING,
    **dict.fromkeys(["top_k", "seed", "n", "repetition_penalty", "top_logprobs"], 2),
    **dict.fromkeys(["max_tokens", "max_completion_tokens", "max_output_tokens"], 700),
    **dict.fromkeys(["stream", "logprobs", "background", "include_reasoning"], True),
    **dict.fromkeys(["instructions", "system", "user", "safety_identifier", "prompt_cache_key"], "one"),
    **{name: ["city"] for name in ("stop", "stop_sequences")},
    **dict.fromkeys(["reasoning_effort", "verbosity"], "high"),
    **dict.fromkeys(["messages", "input"], HELLO * 2),
    **{name: {"job_code": "J-7"} for name in ("metadata", "client_metadata")},
    "model": "grok-4.7",
    "logit_bias": {"1": 1},
    "parallel_tool_calls": False,
    "cache_control": {"type": "ephemeral"},
    "prompt_cache_retention": "24h",
    "service_tier": "priority",
    "tool_choice": "none",
}


def showing(part, field="messages"):
    return {field: [{"role": "user", "content": [part]}]}


def document(**more):
    return showing({"type": "document", "source": {"type": "base64", "data": PDF}, **more})


def tool(name="clock", **fields):
    return {"tools": [{"name": name, **fields}]}


def unnamed_tool(kind):
    return {"tools": [{"type": kind}]}


CHAT = {
    "tools": {"tools": [{"type": "function", "function": {"name": "clock"}}]},
    "response_format": FORMATS["chat"].SCHEMA,
    "image_url": showing({"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}),
    "file": showing({"type": "file", "file": {"file_data": PDF}}),
    "file.file_id": showing({"type": "file", "file": {"file_id": "file-1"}}),
    "web_search_options": {"web_search_options": {}},
    "web_search_options.search_context_size": {"web_search_options": {"search_context_size": "low"}},
    "stream_options": {"stream_options": {"include_usage": True}},
    "modalities": {"modalities": ["audio"]},
    "store": {"store": True},
}
RESPONSES = {
    "tools": tool(type="function"),
    "custom": tool(type="custom"),
    "namespace": tool(type="namespace", **tool(type="function")),
    "tools.defer_loading": tool(type="function", defer_loading=True),
    **{kind: unnamed_tool(kind) for kind in ("web_search", "file_search", "mcp")},
    "max_tool_calls": {**unnamed_tool("web_search"), "max_tool_calls": 1},
    "web_search.filters.allowed_domains": {
        "tools": [{"type": "web_search", "filters": {"allowed_domains": ["a.test"]}}]
    },
    "text.format": FORMATS["responses"].SCHEMA,
    "text.verbosity": {"text": {"verbosity": "high"}},
    "input_image": showing({"type": "input_image", "image_url": f"data:image/png;base64,{PNG}"}, "input"),
    "input_file": showing({"type": "input_file", "file_data": PDF}, "input"),
    "input_file.file_id": showing({"type": "input_file", "file_id": "file-1"}, "input"),
    "reasoning.effort": {"reasoning": {"effort": "high"}},
    "reasoning.summary": {"reasoning": {"summary": "auto"}},
    "context_management": {"context_management": [{"type": "compaction"}]},
    "truncation": {"truncation": "auto"},
    "prompt_cache_options": {"prompt_cache_options": {"mode": "explicit"}},
    "stream_options": {"stream_options": {"include_obfuscation": False}},
    "include": {"include": ["reasoning.encrypted_content"]},
    "store": {"store": False},
}
MESSAGES = {
    "tools": tool(input_schema=CITY),
    "tools.defer_loading": tool(input_schema=CITY, defer_loading=True),
    "tools.input_examples": tool(input_schema=CITY, input_examples=[{"city": "Lima"}]),
    "web_search": tool("web_search", type="web_search_20260209"),
    "web_search.max_uses": tool("web_search", type="web_search_20260209", max_uses=1),
    "web_search.allowed_domains": tool("web_search", type="web_search_20260209", allowed_domains=["a.test"]),
    "web_search.blocked_domains": tool("web_search", type="web_search_20260209", blocked_domains=["a.test"]),
    "web_fetch": tool("web_fetch", type="web_fetch_20250910"),
    "bash": tool("bash", type="bash_20250124"),
    "tool_choice": {"tool_choice": {"type": "none"}},
    "tool_choice.disable_parallel_tool_use": {
        "tool_choice": {"type": "auto", "disable_parallel_tool_use": True}
    },
    "output_config.format": {"output_config": {"format": SCHEMA}},
    "output_config.effort": {"output_config": {"effort": "high"}},
    "output_config.task_budget": {"output_config": {"task_budget": {"type": "tokens", "total": 50_000}}},
    "output_format": {"output_format": SCHEMA},
    "image": showing({"type": "image", "source": {"type": "base64", "data": PNG}}),
    "document": document(),
    "document.citations": document(citations={"enabled": True}),
    "document.source.content": document(source={"type": "content", "content": "Tides"}),
    "document.source.url": document(source={"type": "url", "url": "https://example.test/a.pdf"}),
    "search_result": showing({"type": "search_result", "source": "wiki", "title": "Moon", "content": []}),
    "tool_reference": showing({"type": "tool_reference", "tool_name": "weather"}),
    "thinking": {"thinking": {"type": "adaptive"}},
    "thinking.budget_tokens": {"thinking": {"type": "enabled", "budget_tokens": 2000}},
    "speed": {"speed": "fast"},
    "service_tier": {"service_tier": "standard_only"},
    "context_management": {"context_management": {"edits": [{"type": "clear_thinking_20251015"}]}},
    "diagnostics": {"diagnostics": {"previous_message_id": "msg_1"}},
    "mcp_servers": {"mcp_servers": [{"type": "url", "name": "a", "url": "https://example.test"}]},
    "inference_geo": {"inference_geo": "us"},
}
# Each format's least body, its examples, its fields here and its maker's.
WAYS = {
    "chat": ({"messages": HELLO}, CHAT, Chat, completion_create_params.CompletionCreateParamsStreaming),
    "responses": ({"input": HELLO}, RESPONSES, Body, response_create_params.ResponseCreateParamsStreaming),
    "messages": (
        {"messages": HELLO, "max_tokens": 900},
        MESSAGES,
        Messages,
        message_create_params.MessageCreateParamsStreaming,
    ),
}


def stated(format):
    """By field, the treatments that the table gives it."""
    section = MANUAL.read_text().partition("## What is carried, dropped and refused")[2].split("\n## ")[0]
    _heading, _rule, *rows = (line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|"))
    return {
        field: set(treatment.strip().lower().split(" or "))
        for treatment, _what, *cells in rows
        for field in re.findall(r"[`*]([\w.]+)[`*]", cells[list(WAYS).index(format)])
    }


@pytest.mark.parametrize("format", WAYS)
def test_each_field_is_treated_as_the_table_says(http, simulator, format):
    least, examples, _ours, _makers = WAYS[format]
    set_up(simulator, "local", "anthropic", "openai", "google", "perplexity", "xai")
    simulator.author = lambda prompt: Answer('{"city": "Recife"}', reasoning_tokens=0)

    def ask(model, fields):
        body = {"model": model, **least, **FORMATS[format].TOOLS, **fields}
        reply = http.post(FORMATS[format].PATH, json=body)
        return reply, (simulator.calls[-1].body, reply.headers["Content-Type"], "Recife" in reply.text)

    @cache
    def usual(model, has_search):
        return ask(model, examples["web_search"] if has_search else {})[1]

    def treatment(field, model):
        without = usual(model, has_search=field in SEARCH_LIMITS)
        calls_before, name = len(simulator.calls), field.rpartition(".")[2]
        reply, effects = ask(model, examples.get(field) or {field: ALIKE[field]})
        if len(simulator.calls) == calls_before:
            assert reply.status_code == 400, (field, model, reply.text)
            return "refused" if reply.json()["error"]["param"] else "refused with no name"
        assert reply.is_success, (field, model, reply.text)
        if name in re.split(r", |\.", reply.headers.get("X-Geo-Dropped", "")):
            return "dropped"
        return "not sent on" if effects == without else "carried"

    earlier = ask("local", {})[0].json()["id"]
    examples = {**examples, "previous_response_id": {"previous_response_id": earlier}}
    wrong = {}
    for field, treatments in stated(format).items():
        found = set()
        for model in (each for each in MODELS if each != "local" or field not in HOSTED_ONLY):
            found.add(treatment(field, model))
            if model != MODELS[0] and found == treatments:
                break
        else:
            wrong[field] = found
    assert wrong == {}


@pytest.mark.parametrize("format", WAYS)
def test_the_table_has_every_field_that_is_taken_and_the_rest_are_refused_by_name(http, format):
    least, _examples, ours, makers = WAYS[format]
    listed = {field.partition(".")[0] for field in stated(format)}
    assert ours.model_fields.keys() - listed == set()
    for field in {*makers.__annotations__, "unheard_of"} - listed:
        reply = http.post(FORMATS[format].PATH, json={"model": "auto", **least, field: "x"})
        assert (reply.status_code, reply.json()["error"]["param"]) == (400, field)
