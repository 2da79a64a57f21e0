"""The gateway's request and response classes, which take far less CPU than Django's."""

import json
from asyncio import AbstractEventLoop
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from typing import Any

from django.utils.translation import gettext as _

from catalog.wire.vocabulary import Json
from routing.gateway.errors import Refusal
from routing.models.calls import new_request_id

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

# The server sets it in the scope of a request.
CLIENT_LEFT = "geo.client_left"
# As at Anthropic. The largest PDF takes 27 MB in base64.
MOST_BODY_MB = 32
# The last keeps nginx from holding a stream back.
HEADERS = (
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-accel-buffering", b"no"),
)


class Headers(dict[str, str]):
    """By their names in lower case. `get` takes any case."""

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.lower(), default)


class Request:
    """Made on the server's event loop, from ASGI's three arguments."""

    def __init__(self, scope: Message, receive: Receive, send: Send, loop: AbstractEventLoop) -> None:
        self.id, self.method, self.loop = new_request_id(), scope["method"], loop
        self.headers = Headers([(name.decode(), text.decode("latin-1")) for name, text in scope["headers"]])
        # None for a chunked body.
        self.length = (
            None if "transfer-encoding" in self.headers else int(self.headers.get("content-length", 0))
        )
        self.body: bytes | None = None
        self.scope, self._receive, self.send = scope, receive, send

    async def read(self) -> None:
        """Wait for the body."""
        pieces, size, most = [], 0, MOST_BODY_MB * 2**20
        while max(size, self.length or 0) <= most:
            message = await self._receive()
            if message["type"] != "http.request":
                raise Refusal(400, "incomplete_request", _("The request ended before its body did."))
            pieces.append(piece := message.get("body", b""))
            size += len(piece)
            if size <= most and not message.get("more_body"):
                self.body = b"".join(pieces)
                return
        text = _("A request may take at most %(size)d MB.") % {"size": MOST_BODY_MB}
        raise Refusal(413, "request_too_large", text)

    def head(self, status: int, content_type: bytes, headers: Mapping[str, str]) -> Message:
        """The message that starts the response."""
        name = self.id.encode()
        # OpenAI's clients read the first, and Anthropic's the second.
        lines = [(b"x-request-id", name), (b"request-id", name), (b"content-type", content_type), *HEADERS]
        lines += [(key.encode(), value.encode("latin-1", "replace")) for key, value in headers.items()]
        return {"type": "http.response.start", "status": status, "headers": lines}


class Response:
    """A whole response in JSON."""

    def __init__(self, data: Json, headers: Mapping[str, str] | None = None, status: int = 200) -> None:
        self.content, self.status = json.dumps(data).encode(), status
        self.headers = {**(headers or {}), "Content-Length": str(len(self.content))}

    async def send_to(self, request: Request) -> None:
        await request.send(request.head(self.status, b"application/json", self.headers))
        await request.send({"type": "http.response.body", "body": self.content})
