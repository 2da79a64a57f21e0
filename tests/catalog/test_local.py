"""Ollama must be recognised whatever its listing says, since its compatible API cuts prompts in silence."""

from dataclasses import replace

import pytest

from catalog import local
from catalog.common.resumable import run
from catalog.specs import ProviderSpec
from catalog.wire.waiting import HangUp
from tests.catalog.wire.loopback import STALL, Answer, Loopback, plain

OFFICE = ProviderSpec(name="office")
LISTED, VERSION = plain({"data": [{"id": "llama3.2:latest"}]}), plain({"version": "0.24.0"})
BROKEN, ABSENT = plain({"error": "bad manifest"}, 500), plain({}, 404)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(local, "_is_ollama", {})
    monkeypatch.setattr(local, "_sight", {})
    monkeypatch.setattr(local, "_doubted_until", {})
    with Loopback() as server:
        yield server
        server.shutdown()


def is_self_hosted(server, *answers):
    server.play(*answers)
    return run(local.is_self_hosted(OFFICE, server.connection("chat")))


@pytest.mark.parametrize("listing", [plain({"data": None}), BROKEN], ids=["nothing pulled yet", "broken"])
def test_an_ollama_that_lists_nothing_is_known_by_its_version(server, listing):
    assert is_self_hosted(server, listing, VERSION)
    server.play(listing, VERSION, plain({}), plain({"models": [{"name": "a:b", "context_length": 4096}]}))
    connection, model = run(local.served_model(server.connection("chat"), "a:b"))
    assert (connection.is_ollama, model.context_tokens) == (True, 4096)


def test_one_missed_answer_does_not_pass_an_ollama_for_another_server(server):
    assert not is_self_hosted(server, LISTED, BROKEN)
    assert is_self_hosted(server, LISTED, VERSION)


def test_a_server_that_does_not_say_what_it_is_holds_up_one_screening_and_not_each(server):
    server.play(BROKEN, BROKEN)
    assert not any(local.is_surely_self_hosted(OFFICE, server.connection("chat")) for _ in range(3))
    assert len(server.received) == 2
    assert is_self_hosted(server, LISTED, VERSION)
    assert local.is_surely_self_hosted(OFFICE, server.connection("chat"))


@pytest.mark.parametrize(
    "answers", [[plain({"data": [{"id": "deepseek-chat"}]})], [ABSENT, ABSENT], [plain({}, 501)] * 2]
)
def test_a_hosted_service_is_asked_once(server, answers):
    assert not is_self_hosted(server, *answers)
    assert not is_self_hosted(server)
    assert server.received == []


LLAMA = plain({"data": [{"id": "gemma.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 4096}}]})


@pytest.mark.parametrize(
    ("answers", "sees"),
    [
        ([LISTED, VERSION, plain({"capabilities": ["completion", "vision"]})], True),
        ([LISTED, VERSION, plain({"capabilities": ["completion"]})], False),
        ([LISTED, VERSION, plain({})], None),
        ([LLAMA, plain({"modalities": {"vision": True, "audio": False}})], True),
        ([LLAMA, plain({"modalities": {"vision": False}})], False),
        ([plain({"data": [{"id": "qwen"}]}), ABSENT], None),
    ],
)
def test_a_server_is_asked_once_whether_its_model_sees_pictures(server, answers, sees):
    server.play(*answers)
    assert [local.sees_pictures(server.connection("chat"), "a:b") for _ in range(2)] == [sees, sees]
    assert len(server.received) == len(answers)


def test_a_hang_up_ends_the_wait_for_a_model_to_load_and_teaches_nothing(server):
    connection = replace(server.connection("chat", silence=600), hang_up=HangUp())
    server.play(LISTED, VERSION, Answer([connection.hang_up, STALL], status=None))
    failure = run(local.served_model(connection, "a:b"))
    assert (failure.hung_up, failure.surely_free) == (True, True)
    assert not run(local.is_self_hosted(OFFICE, connection))
    assert is_self_hosted(server, LISTED, VERSION)
