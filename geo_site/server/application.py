"""The web server's application: the gateway on the event loop, and Django on threads of its own."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import takewhile
from typing import Any
from urllib.parse import quote_from_bytes
from wsgiref.util import FileWrapper

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection

from catalog.common.locks import release_connection
from catalog.common.outages import Outage
from catalog.common.resumable import Threads
from geo_site.server.health import health
from routing.gateway.admission import Admission
from routing.gateway.application import Gateway
from routing.gateway.exchange import CLIENT_LEFT, Message, Receive, Send
from routing.gateway.urls import PREFIX

# Threads start on demand. The gateway's only compute and use the database.
GATEWAY_THREADS = 8
# Once their queue has stood still this long, the database is tried before a call joins it.
STUCK_SECONDS = 5
PAGE_THREADS = 64
# A program may ask the API or the MCP server to wait for a run.
PROGRAM_THREADS = 256
PROBE_THREADS = 16
# So much of a body is awaited before a thread is taken, so that a slow form holds none.
EARLY_BYTES = 2**18
# Each piece of a file goes from a thread to the event loop.
FILE_PIECE_BYTES = 2**17
ASCII = bytes(range(128))


class Application:
    def __init__(self, most_calls: int) -> None:
        threads = self.threads = Threads(GATEWAY_THREADS, before_wait=release_connection)
        self._gateway = Gateway(threads, Admission(most_calls), OutageCheck(threads))
        django = Django()
        self._pages, self._programs = Site(django, PAGE_THREADS), Site(django, PROGRAM_THREADS)
        self._probes = Site(django, PROBE_THREADS)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if path.startswith(PREFIX):
            await self._gateway(scope, receive, send)
        elif path == "/healthz":
            await self._probes(scope, receive, send)
        elif path.startswith(("/api/", "/mcp")):
            await self._programs(scope, receive, send)
        else:
            await self._pages(scope, receive, send)


class Django(WSGIHandler):
    def __call__(self, environ: Any, start_response: Any) -> Any:
        if settings.SECURE_SSL_REDIRECT:
            # Only a proxy that says it took plain HTTP is redirected: one that says nothing would loop.
            environ.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        environ["wsgi.file_wrapper"] = lambda file, _size: FileWrapper(file, FILE_PIECE_BYTES)
        return super().__call__(environ, start_response)


class Site:
    """Django, on a pool of threads."""

    def __init__(self, django: Django, threads: int) -> None:
        def respond(environ: Any, start_response: Any) -> Iterator[bytes]:
            with closing(django(environ, start_response)) as pieces:
                yield from takewhile(lambda _: CLIENT_LEFT not in environ["asgi.scope"], pieces)

        self._django: Any = WSGIMiddleware(respond, threads)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        body, goes_on = bytearray(), True
        while goes_on and len(body) < EARLY_BYTES:
            if (message := await receive())["type"] != "http.request":
                return
            body += message.get("body", b"")
            goes_on = message.get("more_body", False)
        if b"transfer-encoding" in dict(scope["headers"]):  # Django would take the body for empty.
            if goes_on:
                await _ask_for_a_length(send)
                return
            scope["headers"].append((b"content-length", b"%d" % len(body)))
        early: list[Message] = [{"type": "http.request", "body": body, "more_body": goes_on}]

        async def read() -> Message:
            if (message := early.pop() if early else await receive())["type"] != "http.request":
                raise ConnectionResetError  # The adapter would pass half an upload off as whole.
            return message

        scope["query_string"] = quote_from_bytes(scope["query_string"], ASCII).encode()
        # WSGI cannot tell X_Forwarded_For from the header that a proxy has set.
        scope["headers"] = [each for each in scope["headers"] if b"_" not in each[0]]
        await self._django(scope, read, send)


async def _ask_for_a_length(send: Send) -> None:
    message = f"A body of over {EARLY_BYTES // 2**10} kB needs a Content-Length header."
    body = json.dumps({"error": {"code": "length_required", "message": message}}).encode()
    await send(
        {"type": "http.response.start", "status": 411, "headers": [(b"content-type", b"application/json")]}
    )
    await send({"type": "http.response.body", "body": body})


class OutageCheck:
    """Calls that wait for the database can take every thread, so new ones are refused on the event loop."""

    def __init__(self, threads: Threads) -> None:
        self._threads, self._watch = threads, None
        self._found: Outage | None = None
        if connection.vendor == "postgresql":
            from geo_site.postgresql.watch import watch

            self._watch = watch

    def __call__(self) -> Outage | None:
        if self._watch and self._watch.is_down:
            return Outage.DOWN
        threads = self._threads
        is_stuck = threads.queued and (
            self._found or time.monotonic() - threads.queue_moved_at > STUCK_SECONDS
        )
        self._found = health.outage(may_wait=False) if is_stuck else None
        return self._found
