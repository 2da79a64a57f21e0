"""A provider that does not keep to the output cap."""

import itertools
import random

import pytest

from catalog.wire.frames import Frames
from tests.catalog.wire.loopback import DIALECTS, Answer, sse, stream
from tests.catalog.wire.scripts import says, text_events, unfinished

WORDS = "word " * 200


def chunk(**delta):
    return {"choices": [{"delta": delta}]}


def for_ever(opening, event):
    return Answer(itertools.chain(map(sse, opening), itertools.repeat(sse(event))))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_endless_text_ends_the_call(provider, dialect):
    *opening, piece = unfinished(dialect)
    failure = provider.ask(
        dialect, for_ever(opening, sse(piece).replace(b"Half", WORDS.encode())), instructions="Write far past"
    )
    assert (failure.ran_away, failure.kind, failure.surely_free) == (True, "transient", False)
    assert "far past the output cap of 500 tokens" in failure.message
    assert 12_000 <= len("".join(provider.deltas)) <= 13_000


@pytest.mark.parametrize(
    "delta",
    [
        {"reasoning_content": WORDS},
        {"tool_calls": [{"id": "c1", "function": {"name": "find", "arguments": WORDS}}]},
        {"tool_calls": [{"function": {"arguments": WORDS}}]},
    ],
)
def test_so_do_endless_reasoning_and_arguments(provider, delta):
    assert provider.ask("chat", for_ever([], chunk(**delta))).ran_away


def test_long_tokens_and_reasoning_outside_the_cap_do_not(provider):
    assert provider.ask("openai", says("openai", "x" + " " * 7999)).stop == "end"
    thoughts = [chunk(reasoning_content=WORDS)] * 50
    assert provider.ask("chat", stream([*thoughts, *text_events("chat", "Hi")])).stop == "end"
    unnamed = [chunk(tool_calls=[{"function": {"name": "find", "arguments": " " * 20}}])] * 100
    assert provider.ask("chat", stream([*unnamed, *text_events("chat", "Hi")])).bill.usages


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\n"])
def test_events_are_the_same_however_the_body_is_cut(ending):
    lines = [": hi", "", 'data: {"a":', 'data: "é\u2028"}', "", "event: error", "data: No", "", "data:[DONE]"]
    body, chance, heard = ending.join(lines).encode(), random.Random(1), []
    for _ in range(100):
        frames = Frames("", lambda *frame: heard.append(frame))
        cuts = [0, *sorted(chance.sample(range(1, len(body)), chance.randrange(30))), len(body)]
        for start, end in itertools.pairwise(cuts):
            frames.feed(body[start:end])
        frames.end()
    assert heard == [("data", {"a": "é\u2028"}), ("error", {"message": "No"}), ("done", {})] * 100
