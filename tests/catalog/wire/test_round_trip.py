"""The client against the simulated providers, which share no code with it."""

import json
from decimal import Decimal

import pytest

from catalog.common.resumable import run
from catalog.wire.client import call
from catalog.wire.events import TextDelta
from catalog.wire.listing import list_models
from catalog.wire.vocabulary import Engine, Search, Source, Tool, ToolResult, UserTurn
from geo_site.demo import providers as simulated
from geo_site.demo.providers import Answer, Fault
from tests.catalog.wire.accounts import ACCOUNTS
from tests.catalog.wire.loopback import question
from tests.catalog.wire.scripts import CLAIMS, MOON, TIDES

SCHEMA = {
    "type": "object",
    "properties": {"label": {"enum": ["yes", "no"]}, "score": {"type": "integer", "minimum": 0}},
    "required": ["label"],
}


def test_a_long_prompt_is_answered_with_no_paid_cache_write(account):
    for _ in range(2):  # The second may be read from a cache.
        reply = account.ask(Answer(CLAIMS), instructions="Be brief. " * 2000)
        assert (reply.stop, reply.turn.text, reply.bill.usages[0].cache_write_short) == ("end", CLAIMS, 0)
        account.assert_charged(reply.bill)


def test_a_schema(account):
    reply = account.ask(Answer('{"label": "yes", "score": 1}'), schema=SCHEMA)
    assert (reply.stop, json.loads(reply.turn.text)) == ("end", {"label": "yes", "score": 1})
    assert account.simulator.calls[-1].prompt.schema
    account.assert_charged(reply.bill)


def test_tools_over_two_turns(account):
    tools = (Tool("find", "Finds things.", SCHEMA),)
    wanted = [simulated.ToolCall("find", {"label": label}) for label in ("yes", "no")]
    first = account.ask(Answer("Looking.", tool_calls=wanted), tools=tools)
    assert (first.stop, [(each.name, each.arguments) for each in first.turn.tool_calls]) == ("tools", wanted)
    account.assert_charged(first.bill)

    results = [ToolResult(each.id, each.name, each.arguments["label"]) for each in first.turn.tool_calls]
    second = account.ask(Answer("Done."), tools=tools, turns=(*question().turns, first.turn, *results))
    assert (second.turn.text, account.simulator.calls[-1].prompt.tool_results) == ("Done.", ("yes", "no"))
    account.assert_charged(second.bill)


@pytest.mark.parametrize("account", [name for name in ACCOUNTS if name != "local"], indirect=True)
def test_a_search(account):
    sources = [simulated.Source(MOON, "Moon"), simulated.Source(TIDES, "Tides")]
    reply = account.ask(Answer("Marés sobem.[^2] A Lua puxa.[^1]", sources), search=Search(social=True))
    assert reply.turn.text == "Marés sobem.⟦1⟧ A Lua puxa.⟦2⟧"
    assert reply.sources == (Source(TIDES, "Tides"), Source(MOON, "Moon"))
    account.assert_charged(reply.bill)


@pytest.mark.parametrize("words", [3, 300])
@pytest.mark.parametrize("account", ["anthropic", "openai"], indirect=True)
def test_what_a_model_says_before_it_searches_is_neither_kept_nor_streamed(account, words):
    text, events = "Tide " * words, []
    account.simulator.author = lambda prompt: Answer(text)
    reply = run(
        call(
            account.connection(),
            account.engine,
            question(search=Search(), max_output_tokens=900),
            events.append,
        )
    )
    streamed = [event.text for event in events if isinstance(event, TextDelta)]
    assert reply.turn.text == "".join(streamed) == text
    assert (len(streamed) > 1) == (words == 300)
    assert "Let me search" in json.dumps(reply.turn.native)


def test_an_answer_that_reached_its_cap_is_cut(account):
    assert account.ask(Answer("word " * 500), max_output_tokens=100).stop == "truncated"


@pytest.mark.parametrize("account", ["openrouter"], indirect=True)
def test_tokens_that_gemini_caches_and_reads_in_one_call_count_once(account):
    account.engine = Engine("google/gemini-3.8-flash", takes_breakpoints=True)
    for asked in ("Hi", "Long. " * 2000):
        turns = (UserTurn(asked),)
        reply = account.ask(
            Answer("Hi"), instructions="Be brief. " * 400, cache_instructions="short", turns=turns
        )
        [usage], sent = reply.bill.usages, account.simulator.calls[-1].input_tokens
        assert (usage.input, usage.cache_read, usage.cache_write_short) == (sent - 1000, 0, 1000)


def test_the_listing(account):
    listed = run(list_models(account.connection()))
    assert [model.api_id for model in listed] == account.simulator.listed[account.name]


FREE_FAULTS = {
    Fault.BAD_KEY: ("account", False),
    Fault.NO_CREDIT: ("account", False),
    Fault.SPEND_LIMIT: ("account", False),
    Fault.RATE_LIMIT: ("transient", False),
    Fault.BRIEF_RATE_LIMIT: ("transient", True),
    Fault.OVERLOADED: ("transient", True),
    Fault.SERVER_ERROR: ("transient", True),
    Fault.RESET: ("transient", True),
    Fault.PROMPT_TOO_LONG: ("request", False),
    Fault.UNKNOWN_MODEL: ("request", False),
    Fault.BAD_REQUEST: ("request", False),
}
BILLED_FAULTS = {
    Fault.TRUNCATED: "truncated",
    Fault.REFUSED: "refused",
    Fault.EMPTY: "invalid",
    Fault.OFF_SCHEMA: "invalid",
}


@pytest.mark.parametrize("fault", Fault)
def test_each_fault(account, fault, monkeypatch):
    if fault is Fault.SILENT_CLOSE:
        monkeypatch.setattr("catalog.wire.exchange.AT_ONCE_SECONDS", 0.01)
        monkeypatch.setattr("geo_site.demo.providers.calls.SILENT_SECONDS", 0.02)
    account.simulator.fail(account.name, fault)
    silence = 0.3 if fault is Fault.STALL else 10
    outcome = account.ask(Answer('{"label": "yes", "score": 1}'), silence, schema=SCHEMA)
    if fault in FREE_FAULTS:
        assert (outcome.kind, outcome.blip) == FREE_FAULTS[fault]
        assert outcome.prompt_too_long == (fault is Fault.PROMPT_TOO_LONG)
        assert (outcome.surely_free, account.simulator.bill()) == (True, Decimal(0))
        assert account.simulator.keys[account.name][-4:] not in outcome.message
    elif fault in BILLED_FAULTS:
        assert outcome.stop == BILLED_FAULTS[fault]
        account.assert_charged(outcome.bill)
    elif fault is Fault.BLOCKED_PROMPT:
        assert (outcome.stop, outcome.surely_free) == ("refused", account.name != "xai")
        assert (outcome.bill.billed_usd or 0) == account.simulator.bill()
    elif fault is Fault.NO_USAGE:
        assert (outcome.stop, outcome.bill.usages, outcome.bill.billed_usd) == ("end", (), None)
    else:
        assert (outcome.kind, outcome.surely_free, outcome.bill.usages) == ("transient", False, ())
