"""Django behind the event loop: it runs as WSGI on a pool of threads."""

import json
from collections.abc import Iterator
from contextlib import closing
from itertools import takewhile
from typing import Any
from urllib.parse import quote_from_bytes
from wsgiref.util import FileWrapper

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler

from routing.gateway.exchange import CLIENT_LEFT, Message, Receive, Send

# This much of a body is awaited before a thread is taken, so that a slow form holds none.
EARLY_BYTES = 2**18
# Each piece of a file goes from a thread to the event loop.
FILE_PIECE_BYTES = 2**17
ASCII = bytes(range(128))


class Django(WSGIHandler):
    """Django's handler, which trusts a silent proxy to have taken HTTPS and sends files in large pieces."""

    def __call__(self, environ: Any, start_response: Any) -> Any:
        if settings.SECURE_SSL_REDIRECT:
            # Only a proxy that says it took plain HTTP is redirected: one that says nothing would loop.
            environ.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        environ["wsgi.file_wrapper"] = lambda file, _size: FileWrapper(file, FILE_PIECE_BYTES)
        return super().__call__(environ, start_response)


class Site:
    """An ASGI application that runs Django on a pool of its own."""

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
