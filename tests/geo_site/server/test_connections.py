"""The web server with clients that are slow, long-winded or unusual."""

import asyncio
import socket
import threading
from contextlib import ExitStack, closing, suppress
from http.client import HTTPResponse

import pytest
import uvloop

from finops.identity import keys
from finops.models import Tenant
from geo_site.bench.services import is_listening, wait_until
from geo_site.server import application, connections, django_site
from geo_site.server.processes import listen
from geo_site.server.web import WebServer
from tests.support.web_server import web_server

HEAD = b"POST /v1/messages/count_tokens HTTP/1.1\r\nHost: localhost\r\n"
BODY = b'{"model": "haiku-5.5", "messages": [{"role": "user", "content": "Hello"}]}'


@pytest.fixture
def send(database, monkeypatch):
    def send(message):
        lines.append(line := socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), 30))
        with suppress(ConnectionError):
            line.sendall(message)
        return line

    lines = []
    monkeypatch.setattr(application, "PAGE_THREADS", 1)
    with web_server() as url:
        yield send
        for line in lines:
            line.close()


def status_on(line):
    with closing(HTTPResponse(line)) as response:
        response.begin()
        response.read()
    return response.status


def ends(line):
    with suppress(ConnectionError):
        while line.recv(2**20):
            pass
    return True


def test_a_body_is_read_however_it_is_sent_but_a_long_one_only_with_a_key(send, providers):
    keyed = HEAD + b"X-Api-Key: %s\r\n" % keys.create_key(Tenant.objects.get()).encode()
    chunked = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)
    as_java = b"Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
    assert [status_on(send(keyed + rest)) for rest in (chunked, as_java)] == [200, 200]
    assert status_on(send(HEAD + b"Content-Length: 1000000\r\n\r\n")) == 401
    assert status_on(send(keyed + b"Content-Length: 40000000\r\n\r\n")) == 413
    assert ends(send(HEAD + b"Cookie: " + b"x" * 10**6))


def test_the_api_reads_a_chunked_body_or_says_that_it_cannot(send, monkeypatch):
    def chunked(body):
        head = b"POST /api/v1/search HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n"
        return send(head + b"Authorization: Bearer %s\r\n\r\n%x\r\n%s\r\n" % (key, len(body), body))

    monkeypatch.setattr(django_site, "EARLY_BYTES", 100)
    key = keys.create_key(Tenant.objects.get()).encode()
    (line := chunked(b'{"query": "tides", "collection": "absent"}')).sendall(b"0\r\n\r\n")
    with closing(HTTPResponse(line)) as response:
        response.begin()
        assert b"absent" in response.read()
    assert status_on(chunked(b" " * 200)) == 411


def test_a_client_of_http_1_0_gets_no_chunks(send):
    with send(b"GET /healthz HTTP/1.0\r\n\r\n").makefile("rb") as response:
        assert response.read().endswith(b"\r\n\r\nok\n")


def test_a_burst_of_connections_is_accepted_in_a_few_turns_of_the_loop():
    async def accepted():
        server, listener = WebServer(1), listen("127.0.0.1", 0)
        serving = asyncio.create_task(server.serve([listener]))
        await asyncio.to_thread(wait_until, lambda: server.started)
        with ExitStack() as stack:
            for _ in range(100):
                stack.enter_context(socket.create_connection(listener.getsockname()))
            for _ in range(10):
                await asyncio.sleep(0)
            count, server.should_exit = len(server.server_state.connections), True
        address = listener.getsockname()
        await serving
        assert not is_listening(address[1])
        return count

    assert uvloop.run(accepted()) == 100


def test_a_slow_form_takes_no_thread_and_a_silent_client_is_dropped(send, monkeypatch):
    form = b"POST /sign-in/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\nCookie: csrftoken=%s\r\n"
    form = form % (b"a" * 32) + b"Content-Type: application/x-www-form-urlencoded\r\n\r\na="
    send(form)
    assert status_on(send(b"GET /?a=\xc3\xa9 HTTP/1.1\r\nHost: localhost\r\n\r\n")) in (302, 400)

    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0.1)
    assert all(map(ends, [send(b""), send(HEAD), send(form), send(HEAD + b"Content-Length: 9\r\n\r\n{")]))


def test_a_client_that_reads_nothing_gives_its_thread_back_and_probes_need_none(send, monkeypatch):
    def endless(self, environ, start_response):
        start_response("200 OK", [])
        while environ["PATH_INFO"] == "/export" and not enough.is_set():
            pieces.append(1)
            yield b"x" * 2**16

    pieces, enough = [], threading.Event()
    monkeypatch.setattr(django_site.Django, "__call__", endless)
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0.2)
    try:
        send(b"GET /export HTTP/1.1\r\n\r\n")
        wait_until(lambda: pieces)
        assert status_on(send(b"GET /healthz HTTP/1.1\r\n\r\n")) == 200
        assert status_on(send(b"GET / HTTP/1.1\r\n\r\n")) == 200
        assert len(pieces) < 1000
    finally:
        enough.set()
