"""What goes over the socket."""

import json
import re
from dataclasses import replace
from decimal import Decimal

import pytest

from catalog.common.resumable import run
from catalog.wire.client import call
from catalog.wire.vocabulary import (
    AssistantTurn,
    Engine,
    OpenRouterOptions,
    Search,
    Tool,
    ToolCall,
    ToolResult,
    UserTurn,
)
from tests.catalog.wire.loopback import DIALECTS, KEY, question, stream
from tests.catalog.wire.scripts import says, tool_events
from tests.catalog.wire.sdk_types import mismatches

QUERY = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
FIND = Tool("find", "Finds things.", QUERY)
FOREIGN_TURNS = (
    UserTurn("Tides?"),
    AssistantTurn(
        "Looking.",
        (ToolCall("find:0", "find", {"query": "a"}), ToolCall("find:1", "find", {"query": "b"})),
        native=({"type": "alien"},),
    ),
    ToolResult("find:0", "find", "High at noon."),
    ToolResult("find:1", "find", "Nothing.", is_error=True),
)
OPTIONS = OpenRouterOptions("price", False, True, Decimal("0.1000000000"), Decimal("1E+1"), ("b/second",))
CACHING = Engine("gemini-3.8-flash", takes_breakpoints=True)
MARKED = {
    "engine": CACHING,
    "tools": (FIND,),
    "cache_instructions": "long",
    "turns": (UserTurn("Guide.", "long"), *FOREIGN_TURNS[:-1], replace(FOREIGN_TURNS[-1], cache="short")),
}
REQUESTS = {
    "plain": {},
    "no instructions": {"instructions": ""},
    "schema": {"schema": QUERY},
    "search": {"search": Search(3)},
    "search and schema": {"search": Search(3), "schema": QUERY},
    "another dialect's turns": {"tools": (FIND,), "turns": FOREIGN_TURNS},
    "tools forbidden": {"tools": (FIND,), "turns": FOREIGN_TURNS, "may_call_tools": False},
    "tools, search and schema": {"tools": (FIND,), "search": Search(3), "schema": QUERY},
    "breakpoints": MARKED | {"engine": replace(CACHING, takes_cache_options=True)},
    "routing options": {"openrouter": OPTIONS},
}


def sent(provider, dialect, **fields):
    provider.ask(dialect, says(dialect, "Hi"), **fields)
    return provider.sent


@pytest.mark.parametrize("name", REQUESTS)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_body_fits_the_makers_request_type(provider, dialect, name):
    body = sent(provider, dialect, **REQUESTS[name])
    xais_own = ["$.max_turns is unknown"] if dialect == "xai" and "search" in name else []
    assert mismatches(dialect, body) == xais_own


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_type_check_can_fail(provider, dialect):
    body = sent(provider, dialect, tools=(FIND,))
    assert mismatches(dialect, body | {"colour": 1}) == ["$.colour is unknown"]
    assert mismatches(dialect, body | {"stream": "yes"})
    assert mismatches(dialect, body | {"tools": [body["tools"][0] | {"colour": 1}]})


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_tool_turn_goes_back_with_its_signed_reasoning(provider, dialect):
    reply = provider.ask(dialect, stream(tool_events(dialect)), tools=(FIND,))
    assert (reply.stop, reply.turn.tool_calls) == ("tools", (ToolCall("c1", "find", {"query": "tides"}),))

    stored = replace(reply.turn, native=tuple(json.loads(json.dumps(reply.turn.native))))
    turns = (UserTurn("Tides?"), stored, ToolResult("c1", "find", "High at noon."))
    body = sent(provider, dialect, tools=(FIND,), turns=turns)
    assert mismatches(dialect, body) == []
    assert json.dumps(body).count("SIGNED") == (dialect != "chat")
    assert "High at noon." in json.dumps(body)


def test_openrouter_gets_its_reasoning_back_as_one_block(provider):
    reply = provider.ask("openrouter", stream(tool_events("openrouter")), tools=(FIND,))
    [block] = reply.turn.native[0]["reasoning_details"]
    assert (block["text"], block["signature"]) == ("Hmm.", "SIGNED")


def test_anthropic_gets_parallel_results_in_one_message_under_ids_that_it_takes(provider):
    _, asked, answered = sent(provider, "anthropic", tools=(FIND,), turns=FOREIGN_TURNS)["messages"]
    assert [block["id"] for block in asked["content"][1:]] == ["find_0", "find_1"]
    assert [block["tool_use_id"] for block in answered["content"]] == ["find_0", "find_1"]


@pytest.mark.parametrize(
    ("dialect", "path"),
    [
        ("anthropic", "/v1/messages"),
        ("openai", "/v1/responses"),
        ("xai", "/v1/responses"),
        ("perplexity", "/v1/responses"),
        ("gemini", "/v1/interactions"),
        ("openrouter", "/api/v1/chat/completions"),
        ("chat", "/v1/chat/completions"),
    ],
)
def test_the_key_travels_in_one_header(provider, dialect, path):
    sent(provider, dialect, key=KEY + "\n")
    [received] = provider.received
    expected = ("x-goog-api-key", KEY) if dialect == "gemini" else ("Authorization", f"Bearer {KEY}")
    assert [header for header in received.headers.items() if KEY in header[1]] == [expected]
    assert received.path == path
    assert received.headers["anthropic-version"] == ("2026-10-21" if dialect == "anthropic" else None)


def test_a_gemini_base_url_may_name_its_version(provider):
    connection = provider.connection("gemini")
    provider.play(says("gemini", "Hi"))
    run(call(replace(connection, base_url=connection.base_url + "/v1beta/"), Engine("m"), question(), repr))
    assert provider.received[0].path == "/v1beta/interactions"


def test_a_local_server_gets_no_header_for_an_empty_key(provider):
    body = sent(provider, "chat", key="")
    assert "Authorization" not in provider.received[0].headers
    assert (body["max_tokens"], body["stream_options"]) == (500, {"include_usage": True})


@pytest.mark.parametrize("dialect", ["openai", "xai", "perplexity", "gemini"])
def test_nothing_is_stored(provider, dialect):
    assert sent(provider, dialect)["store"] is False


@pytest.mark.parametrize("takes_effort", [True, False])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_effort_is_sent_only_where_the_engine_takes_it(provider, dialect, takes_effort):
    body = sent(provider, dialect, engine=Engine("m", takes_effort=takes_effort), effort="high")
    assert ('"high"' in json.dumps(body)) == takes_effort


@pytest.mark.parametrize("dialect", ["openai", "openrouter"])
def test_the_implicit_cache_write_is_turned_off(provider, dialect):
    assert "prompt_cache_options" not in sent(provider, dialect)
    body = sent(provider, dialect, engine=Engine("m", takes_cache_options=True))
    assert body["prompt_cache_options"] == {"mode": "explicit"}
    assert mismatches(dialect, body) == []


def test_openrouter_gets_its_routing_options(provider):
    body = sent(provider, "openrouter", engine=Engine("a/first"), openrouter=OPTIONS, search=Search(2, True))
    assert body["models"] == ["a/first:nitro", "b/second:nitro"]
    assert body["provider"] == {
        "require_parameters": True,
        "allow_fallbacks": False,
        "sort": "price",
        "max_price": {"prompt": "0.1", "completion": "10"},
    }
    assert body["tools"] == [{"type": "openrouter:web_search", "parameters": {"max_uses": 2, "x_search": {}}}]
    assert mismatches("openrouter", body) == []


def test_perplexity_takes_a_bundle_or_a_model_and_searches_only_when_asked(provider):
    bundle = sent(provider, "perplexity")
    assert (bundle["effort"], bundle["tool_choice"], "model" in bundle) == ("low", "none", False)
    model = sent(provider, "perplexity", engine=Engine("openai/gpt-5.5"), search=Search(4))
    assert (model["model"], model["max_steps"]) == ("openai/gpt-5.5", 4)
    assert not model.keys() & {"effort", "tool_choice"}


def test_searches_are_limited_and_only_xai_searches_x(provider):
    search = Search(2, social=True)
    assert sent(provider, "anthropic", search=search)["tools"][0]["max_uses"] == 2
    openai, xai = sent(provider, "openai", search=search), sent(provider, "xai", search=search)
    assert (openai["max_tool_calls"], openai["tools"]) == (2, [{"type": "web_search"}])
    assert (xai["max_turns"], xai["tools"]) == (2, [{"type": "web_search"}, {"type": "x_search"}])


def test_a_lone_surrogate_in_a_prompt_does_not_stop_the_call(provider):
    assert sent(provider, "chat", turns=(UserTurn("a\ud800b"),))["messages"][-1]["content"] == "a?b"


@pytest.mark.parametrize("dialect", ["anthropic", "openrouter"])
def test_four_breakpoints_are_kept_and_long_ones_come_first(provider, dialect):
    marks = ["long", "long", "short", "long", "short"]
    turns = (*(UserTurn(f"block {n}", mark) for n, mark in enumerate(marks)), UserTurn(" ", "long"))
    body = sent(provider, dialect, engine=CACHING, cache_instructions="short", turns=turns)
    kept = re.findall(r'"text": "([^"]*)", "cache_control": [^}]*"ttl": "(\w+)"', json.dumps(body))
    assert kept == [("Be brief.", "1h"), ("block 2", "1h"), ("block 3", "1h"), ("block 4", "5m")]
    assert len(body["messages"][-1]["content"]) == 5
    assert mismatches(dialect, body) == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_breakpoints_go_only_where_they_are_taken(provider, dialect):
    expected = 0 if dialect in ("gemini", "xai", "perplexity") else 3
    assert json.dumps(sent(provider, dialect, **MARKED)).count('"ttl"') == expected
    assert '"ttl"' not in json.dumps(sent(provider, dialect, **MARKED | {"engine": Engine("m")}))


def test_a_local_server_gets_no_grammar_that_would_shut_out_its_tools(provider):
    body = sent(provider, "chat", tools=(FIND,), schema=QUERY)
    assert "response_format" not in body
    assert "JSON Schema" in body["messages"][0]["content"]
