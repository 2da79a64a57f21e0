"""Proxies, certificates, connections that are kept, and a request that is only partly sent."""

import os
import socket
import ssl
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from catalog.common.resumable import run
from catalog.wire import network
from catalog.wire.client import call
from catalog.wire.vocabulary import Connection, Engine, UserTurn
from catalog.wire.waiting import HangUp
from geo_site.bench import services
from tests.catalog.wire.loopback import HANG_UP, KEY, Answer, Loopback, plain, question, stream
from tests.catalog.wire.scripts import says, text_events


@pytest.fixture(autouse=True)
def _read_the_variables_anew(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or "SSL_CERT" in name]:
        monkeypatch.delenv(name)
    forget_settings()
    yield
    forget_settings()


def forget_settings():
    network.route_to.cache_clear()
    network._trust.cache_clear()


def ask(connection, **fields):
    return run(call(connection, Engine("m"), question(**fields), repr))


def address_of(listener):
    return f"127.0.0.1:{listener.getsockname()[1]}"


def test_a_proxy_is_used_with_its_password_but_not_for_spared_hosts(provider, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://ana:secret@{address_of(provider.socket)}")
    provider.ask("chat", says("chat", "Hi"))
    [sent] = provider.received
    assert sent.path == f"{provider.connection('chat').base_url}/chat/completions"
    assert sent.headers["Proxy-Authorization"] == "Basic YW5hOnNlY3JldA=="
    assert sent.headers["Authorization"] == f"Bearer {KEY}"

    monkeypatch.setenv("NO_PROXY", "example.test, 127.0.0.1")
    forget_settings()
    provider.ask("chat", says("chat", "Hi"))
    assert provider.received[0].path == "/v1/chat/completions"


@pytest.mark.parametrize(
    ("name", "value", "kind", "words"),
    [
        ("HTTPS_PROXY", "{}", "transient", "the proxy turned the connection down"),
        ("ALL_PROXY", "socks5://{}", "account", "must start with http://"),
        ("SSL_CERT_FILE", "missing.pem", "account", "certificate settings"),
    ],
)
def test_a_wrong_setting_costs_nothing(provider, monkeypatch, name, value, kind, words):
    monkeypatch.setenv(name, value.format(address_of(provider.socket)))
    failure = ask(Connection("chat", f"https://{address_of(provider.socket)}/v1", KEY))
    assert (failure.kind, failure.surely_free, words in failure.message) == (kind, True, True)


def test_a_certificate_is_trusted_only_once_it_is_named(tmp_path, monkeypatch):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=geo -keyout key -out cert"
    command = [services.program("openssl"), *make.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")

    class Secure(Loopback):
        def get_request(self):
            accepted, address = super().get_request()
            return context.wrap_socket(accepted, server_side=True), address

    with Secure() as server:
        server.play(says("chat", "Hi"))
        connection = Connection("chat", f"https://{address_of(server.socket)}/v1", KEY)
        failure = ask(connection)
        assert (failure.surely_free, "its certificate is not trusted" in failure.message) == (True, True)

        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        forget_settings()
        assert ask(connection).turn.text == "Hi"
        server.shutdown()


def test_a_kept_connection_carries_no_cookie_and_never_repeats_a_call(provider):
    first = stream(text_events("chat", "Hi"))
    first.headers["Set-Cookie"] = "visitor=1"
    provider.play(first, Answer([HANG_UP], status=None), says("chat", "Again"))
    ask(provider.connection("chat"))
    assert ask(provider.connection("chat")).blip
    one, two = provider.received
    assert (one.client_port, two.headers["Cookie"]) == (two.client_port, None)


@pytest.mark.parametrize("hangs_up", [False, True])
def test_a_request_that_was_not_read_whole_is_free(hangs_up):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection = Connection("chat", f"http://{address_of(deaf)}/v1", KEY, silence_seconds=0.1)
        if hangs_up:
            connection, accepted = replace(connection, silence_seconds=60, hang_up=HangUp()), []
            threading.Thread(target=lambda: (accepted.append(deaf.accept()), connection.hang_up())).start()
        failure = ask(connection, turns=(UserTurn("x" * 2**24),))
    assert (failure.surely_free, failure.hung_up) == (True, hangs_up)
    assert hangs_up or "stopped reading" in failure.message


def test_damaged_compression_may_have_been_billed(provider):
    failure = provider.ask("chat", plain(b"not gzip at all", headers={"Content-Encoding": "gzip"}))
    assert (failure.surely_free, "compression is damaged" in failure.message) == (False, True)


FORKING = """
import gc, os, sys
from catalog.common.resumable import run
from catalog.wire.listing import list_models
from catalog.wire.vocabulary import Connection

def ask():
    assert run(list_models(Connection("chat", sys.argv[1], "", silence_seconds=20))) == ()

ask()
if not os.fork():
    ask()
    gc.collect()
    sys.exit()
assert os.wait()[1] == 0
ask()
"""


def test_a_forked_child_leaves_its_parents_connection_alone_and_both_exit_quietly(provider):
    provider.play(*[plain({"data": []})] * 3)
    command = [sys.executable, "-c", FORKING, provider.connection("chat").base_url]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, "")
    before, child, after = (each.client_port for each in provider.received)
    assert before == after != child
