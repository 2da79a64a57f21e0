from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.common.resumable import run
from catalog.wire.client import call
from catalog.wire.redaction import LiveText, Redactor
from catalog.wire.vocabulary import Connection, Engine
from tests.catalog.wire.loopback import DIALECTS, KEY, plain, question, stream
from tests.catalog.wire.scripts import says, tool_events


@pytest.mark.parametrize(
    "echo", [KEY, KEY[:14], KEY[-10:], f"{KEY[:8]}*****{KEY[-4:]}", "sk***Rw", f"...{KEY[-4:]}", KEY[-4:]]
)
def test_a_message_holds_no_part_of_the_key(provider, echo):
    failure = provider.ask("openai", plain({"error": {"message": f"Wait... bad key: {echo}. Sorry"}}, 401))
    assert failure.message == "HTTP 401: Wait... bad key: [redacted]. Sorry"


def test_a_message_is_one_short_line_even_when_the_cut_falls_in_the_key(provider):
    failure = provider.ask(
        "openai", plain({"error": {"message": "a\n" * 140 + KEY + "\x00\ud800" * 900}}, 500)
    )
    assert len(failure.message) <= 300 and failure.message.isprintable()
    assert KEY[:6] not in failure.message


def test_a_message_holds_no_url_credentials(provider):
    connection = provider.connection("chat", key="")
    url = connection.base_url.replace("//", "//ana:hunter22@")
    provider.play(plain({"error": f"hunter22 is wrong for {url}"}, 401))
    failure = run(call(replace(connection, base_url=url), Engine("m"), question(), repr))
    assert failure.message == f"HTTP 401: [redacted] is wrong for {connection.base_url}"


@pytest.mark.parametrize("character", ["\n", "\r\n", "\x00", "é", "\u200b", "\ud800"])
def test_a_key_that_no_header_can_hold_is_neither_sent_nor_quoted(provider, character):
    failure = provider.ask("openai", key=KEY[:12] + character + KEY[12:])
    assert (failure.kind, failure.surely_free, provider.received) == ("account", True, [])
    assert failure.message == "The API key holds a character that a header cannot."


@pytest.mark.parametrize("dialect", DIALECTS)
def test_text_is_safe_across_deltas(provider, dialect):
    reply = provider.ask(dialect, says(dialect, "a\x00 \ud83d", "\ude00 \udc00 " + KEY[:9], KEY[9:] + " yes"))
    assert reply.turn.text == "".join(provider.deltas) == "a 😀 � [redacted] yes"
    assert KEY not in repr(reply)


def test_escapes_in_json_cannot_smuggle_anything(provider):
    written = '{"query": "\\u0000\\ud800 \\u0073' + KEY[1:] + '"}'
    answer = provider.ask("chat", says("chat", written), schema={"type": "object"})
    assert answer.turn.text == '{"query": "� [redacted]"}'
    [tool_call] = provider.ask("chat", stream(tool_events("chat", [written]))).turn.tool_calls
    assert tool_call.arguments == {"query": "� [redacted]"}


def test_a_placeholder_key_does_not_damage_answers(provider):
    assert provider.ask("chat", says("chat", "Run ollama."), key="ollama").turn.text == "Run ollama."


@settings(deadline=None, database=None)
@given(
    st.lists(st.sampled_from([KEY, KEY[:5], KEY[5:], "s", "x", "\x00", "\ud83d", "\ude00"])),
    st.integers(1, 9),
)
def test_live_text_equals_the_whole_text_however_it_is_cut(parts, size):
    redactor, text, shown = Redactor(Connection("chat", "", KEY)), "".join(parts), []
    live = LiveText(redactor, shown.append)
    for start in range(0, len(text), size):
        live.add(text[start : start + size])
    live.finish()
    assert "".join(shown) == redactor.text(text)
