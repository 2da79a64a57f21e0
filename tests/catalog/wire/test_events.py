"""What a caller is told while a call runs, and how it stops waiting."""

import json
import threading
from dataclasses import replace

import pytest

from catalog.common.resumable import run
from catalog.wire import exchange
from catalog.wire.client import call
from catalog.wire.events import (
    Alive,
    ArgumentsDelta,
    CallStarted,
    ReasoningDelta,
    SearchFinished,
    SearchStarted,
    TextDelta,
)
from catalog.wire.vocabulary import Engine, Search, Tool, ToolResult
from catalog.wire.waiting import HangUp
from geo_site.demo import providers as simulated
from tests.catalog.wire.accounts import ACCOUNTS
from tests.catalog.wire.loopback import DIALECTS, KEY, STALL, Answer, question, sse, stream
from tests.catalog.wire.scripts import says, text_events, tool_events, unfinished

FIND = Tool("find", "Finds things.", {"type": "object", "properties": {"query": {"type": "string"}}})
QUERIES = [{"query": "the tides at Santos, this week"}, {"query": "the moon over Santos, this week"}]
CALLS = [simulated.ToolCall("find", query) for query in QUERIES]
THOUGHTS = "Two things are asked, so two searches."


def joined(events, kind, index=None):
    return "".join(e.text for e in events if isinstance(e, kind) and getattr(e, "index", None) == index)


def test_events_add_up_to_the_reply_and_reasoning_is_carried_on(account):
    answer = simulated.Answer("Looking for tides", tool_calls=CALLS, reasoning=THOUGHTS)
    reply, events = account.ask(answer, tools=(FIND,), show_reasoning=True), account.events
    is_perplexity = account.name == "perplexity"  # It shows no reasoning, and sends arguments whole.
    kinds = [Alive, *[ReasoningDelta][is_perplexity:], TextDelta, CallStarted, ArgumentsDelta]
    assert [kind for kind in dict.fromkeys(map(type, events)) if "Search" not in kind.__name__] == kinds
    assert joined(events, ReasoningDelta) == reply.reasoning == ("" if is_perplexity else THOUGHTS)
    assert joined(events, TextDelta) == reply.turn.text == "Looking for tides"
    started = [CallStarted(index, each.id, each.name) for index, each in enumerate(reply.turn.tool_calls)]
    assert [event for event in events if isinstance(event, CallStarted)] == started
    assert [json.loads(joined(events, ArgumentsDelta, index)) for index in (0, 1)] == QUERIES
    assert sum(isinstance(event, ArgumentsDelta) for event in events) > 2 or is_perplexity
    assert not any(isinstance(event, TextDelta) for event in events[events.index(started[0]) :])

    results = [ToolResult(each.id, each.name, "Found.") for each in reply.turn.tool_calls]
    turns = (*question().turns, reply.turn, *results)
    assert account.ask(simulated.Answer("Done."), tools=(FIND,), turns=turns).stop == "end"


@pytest.mark.parametrize("account", ["anthropic", "openai", "google"], indirect=True)
def test_reasoning_is_shown_only_when_asked_for(account):
    assert account.ask(simulated.Answer("Hi", reasoning=THOUGHTS)).reasoning == ""


@pytest.mark.parametrize("account", sorted(ACCOUNTS.keys() - {"openrouter", "local"}), indirect=True)
def test_a_search_is_told_before_the_answer(account):
    account.ask(simulated.Answer("Hi"), search=Search())
    started, finished, *rest = (
        event for event in account.events[1:] if not isinstance(event, ReasoningDelta)
    )
    assert (started, type(finished), rest) == (SearchStarted(), SearchFinished, [TextDelta("Hi")])
    assert finished.query.startswith("simulated search 1")


def test_arguments_that_were_wrapped_for_the_provider_are_told_unwrapped(account):
    arguments = QUERIES[0] if account.name == "local" else {"value": QUERIES[0]}
    answer = simulated.Answer(tool_calls=[simulated.ToolCall("find", arguments)])
    account.ask(answer, tools=(Tool("find", "", {"anyOf": [FIND.parameters]}),))
    assert json.loads(joined(account.events, ArgumentsDelta, 0)) == QUERIES[0]


def test_a_key_is_in_no_event_even_in_pieces(account):
    key = account.simulator.keys[account.name]
    answer = simulated.Answer(key, tool_calls=[simulated.ToolCall("find", {"query": key})], reasoning=key)
    reply = account.ask(answer, tools=(FIND,), show_reasoning=True)
    assert joined(account.events, ArgumentsDelta, 0) == '{"query": "[redacted]"}'
    assert joined(account.events, TextDelta) == "[redacted]"
    assert joined(account.events, ReasoningDelta) == reply.reasoning
    assert key not in repr(reply)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_call_with_no_arguments_is_told_as_an_empty_object(provider, dialect):
    provider.ask(dialect, stream(tool_events(dialect, pieces=())), tools=(FIND,))
    assert provider.events[-2:] == [CallStarted(0, "c1", "find"), ArgumentsDelta(0, "{}")]


def keep_alive():
    while True:
        yield b": PROCESSING\n\n"
        yield lambda: threading.Event().wait(0.01)


SILENCES = {
    "no headers": lambda: Answer([STALL], status=None),
    "no event": lambda: stream([], STALL),
    "only comments": lambda: Answer(keep_alive()),
}


@pytest.mark.parametrize("silence", SILENCES)
def test_a_late_first_event_is_a_failure_that_may_have_been_billed(provider, silence):
    provider.ask("chat", says("chat", "Hi"))  # The next call reuses this connection.
    failure = provider.ask("chat", SILENCES[silence](), first_event_seconds=0.05)
    assert (failure.kind, failure.never_started, failure.blip) == ("transient", True, False)
    assert (failure.surely_free, provider.events) == (False, [])
    assert "no event in 0.05 seconds" in failure.message


@pytest.mark.parametrize("dialect", ["chat", "anthropic", "openai"])
def test_an_answer_is_not_kept_waiting_by_a_connection_that_stays_open(provider, monkeypatch, dialect):
    def stay_open():
        was_left_waiting.append(not answered.wait(5))

    monkeypatch.setattr(exchange, "DRAINING_SECONDS", 0.02)
    answered, was_left_waiting = threading.Event(), []
    reply = provider.ask(dialect, stream(text_events(dialect, "Hi"), stay_open), silence=600)
    answered.set()
    assert (reply.turn.text, any(was_left_waiting)) == ("Hi", False)
    assert reply.bill.usages


def test_after_the_first_event_only_silence_is_limited(provider):
    first, *rest = text_events("anthropic", "Hi")
    answer = stream([first], lambda: threading.Event().wait(0.6), *map(sse, rest))
    assert provider.ask("anthropic", answer, first_event_seconds=0.5).turn.text == "Hi"


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_caller_hangs_up_on_a_call_in_flight(provider, has_begun):
    hang_up, heard = HangUp(), threading.Event()
    steps = (lambda: heard.wait(5 * has_begun), hang_up, STALL)
    provider.play(stream(unfinished("openai"), *steps) if has_begun else Answer(steps, status=None))
    connection = replace(provider.connection("openai", KEY, silence=600), hang_up=hang_up)

    failure = run(call(connection, Engine("m"), question(), lambda event: heard.set()))
    assert (failure.hung_up, failure.surely_free, failure.blip) == (True, False, False)
    unsent = run(call(connection, Engine("m"), question(), repr))
    assert (unsent.hung_up, unsent.surely_free, len(provider.received)) == (True, True, 1)


def test_hanging_up_after_a_call_leaves_its_connection_to_the_next(provider):
    provider.play(says("chat", "One"), says("chat", "Two"))
    connection = replace(provider.connection("chat"), hang_up=(hang_up := HangUp()))
    run(call(connection, Engine("m"), question(), repr))
    hang_up()
    assert run(call(provider.connection("chat"), Engine("m"), question(), repr)).turn.text == "Two"
    assert len({each.client_port for each in provider.received}) == 1
