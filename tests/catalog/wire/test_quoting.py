from dataclasses import replace

import pytest

from catalog.common.resumable import run
from catalog.wire.client import call, embed
from catalog.wire.reading.quoting import without_answer, without_prompt
from catalog.wire.vocabulary import (
    AssistantTurn,
    EmbeddingRequest,
    Engine,
    Failure,
    Request,
    Search,
    SearchScope,
    Tool,
    ToolCall,
    UserTurn,
)
from tests.catalog.wire.loopback import plain

PROMPT = "Avalie a aquisição da Zephyr.\nIt is not allowed to leak."
REQUEST = Request("You advise the board.", (UserTurn(PROMPT),), 100)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Blocked: AVALIE a aquisição da Zephyr (403)", "Blocked: [redacted] (403)"),
        (r"Bad text a aquisi\u00e7\u00e3o da Zephyr.\nIt is here", "Bad text [redacted] here"),
        ("The term 'Zephyr' is banned", "The term [redacted] is banned"),
        ("Not allowed: Zephyr, aquisi… (403)", "Not allowed: [redacted], [redacted]… (403)"),
        ("Cannot obey: you advise the board", "Cannot obey: [redacted]"),
        ("The key 'main' is not funded", "The key 'main' is not funded"),
    ],
)
@pytest.mark.parametrize("kind", ["account", "transient"])
def test_a_failure_that_others_read_quotes_nothing_of_the_prompt(kind, said, kept):
    assert without_prompt(Failure(kind, said), REQUEST).message == kept


@pytest.mark.parametrize(
    "part",
    [
        {"turns": (AssistantTurn("", (ToolCall("1", "pay", {"to": ["Quasar"]}),)),)},
        {"turns": (AssistantTurn("", native=({"thinking": "Quasar it is"},)),)},
        {"tools": (Tool("pay", "Pays Quasar.", {}),)},
        {"tools": (Tool("pay", "", {"properties": {"quasar": {}}}),)},
        {"schema": {"enum": ["Quasar"]}},
        {"stop": ("Quasar",)},
        {"search": Search(scope=SearchScope(domains=("quasar.example",)))},
    ],
)
def test_nor_anything_else_that_was_sent(part):
    failure = Failure("transient", "Crashed near Quasar")
    assert without_prompt(failure, replace(REQUEST, **part)).message == "Crashed near [redacted]"


@pytest.mark.parametrize(
    ("status", "said", "kept"),
    [
        (
            500,
            "HTTP 500: Failed to parse input at pos 9: Buy Zephyr",
            "HTTP 500: Failed to parse input at pos 9",
        ),
        (500, "HTTP 500: bad tool call raw='Buy Zephyr', err=EOF", "HTTP 500: bad tool call raw="),
        (200, 'Invalid JSON {"buy": "Zephyr"}', "Invalid JSON"),
        (200, "The provider reported an error: server_error", None),
        (503, "HTTP 503: We're busy. See https://status.example", None),
        (429, "HTTP 429: Tokens per min (TPM): Limit 30000", None),
    ],
)
def test_an_error_that_may_come_after_work_loses_what_it_goes_on_to_quote(status, said, kept):
    assert without_answer(Failure("transient", said, status)).message == (
        f"{kept} [redacted]" if kept else said
    )


def test_a_rejection_keeps_its_words_unless_they_are_a_documents():
    rejection = Failure("request", "Bad: 'Zephyr'")
    assert without_prompt(rejection, REQUEST) == rejection
    assert without_prompt(rejection, EmbeddingRequest((PROMPT,), 8)).message == "Bad: [redacted]"


def test_a_providers_echo_leaves_neither_kind_of_call(provider):
    connection, refusal = provider.connection("openai"), {"error": {"message": f"Refused: {PROMPT}"}}
    provider.play(plain(refusal, 402))
    assert run(call(connection, Engine("m"), REQUEST, repr)).message == "HTTP 402: Refused: [redacted]."
    provider.play(plain(refusal, 400))
    assert (
        run(embed(connection, Engine("m"), EmbeddingRequest((PROMPT,), 8))).message
        == "HTTP 400: Refused: [redacted]."
    )
