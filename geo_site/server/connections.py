"""Uvicorn's HTTP/1.1, with the limits on slow and endless clients that it leaves to a proxy."""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from routing.gateway.exchange import CLIENT_LEFT

# For the whole of a request's head, between two pieces of its body, and for a client that reads nothing.
PATIENCE_SECONDS: float = 60
MOST_HEAD_BYTES = 2**17
MOST_PIPELINED = 32


class Connection(HttpToolsProtocol):
    _head_bytes = 0  # Also those of a chunked body's trailers.
    _stall: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_more()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._unset_keepalive_if_required()
        if self.cycle:
            self.cycle.scope[CLIENT_LEFT] = True  # type: ignore[literal-required]
        if self._stall:
            self._stall.cancel()

    def data_received(self, data: bytes) -> None:
        is_first = not self._head_bytes
        self._head_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            self.send_400_response("This is not HTTP.")
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        else:
            self._check(is_first)

    def _check(self, is_first: bool) -> None:
        cycle = self.cycle
        is_in_head = cycle is None or cycle.scope is not self.scope
        if not (is_in_head or cycle.more_body):
            self._head_bytes = 0
            if not cycle.response_complete:
                self._unset_keepalive_if_required()
        elif is_first if is_in_head else not cycle.response_complete:
            self._await_more()
        if self._head_bytes > MOST_HEAD_BYTES or len(self.pipeline) > MOST_PIPELINED:
            self.send_400_response("The headers are too long, or too many requests came at once.")

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        if cycle.scope["http_version"] == "1.0":
            _send_no_chunks(cycle)
        super()._start_asgi_task(cycle, app)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._await_reading(float("inf"))

    def _should_upgrade(self) -> bool:
        return True  # So that the request is not started before `_decline_upgrade` has had it read again.

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client offers HTTP/2 with every POST, and the parser would drop that request's body."""
        lines = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        if len(lines) == len(self.headers):
            self.send_400_response("This server is no proxy.")
            return
        first = b"%s %s HTTP/1.1" % (self.parser.get_method(), self.url)
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([first, *lines, b"", rest]))

    def _await_more(self) -> None:
        self._unset_keepalive_if_required()
        self.timeout_keep_alive_task = self.loop.call_later(PATIENCE_SECONDS, self._close_if_silent)

    def _close_if_silent(self) -> None:
        if self.flow.read_paused or (self.cycle and self.cycle.waiting_for_100_continue):
            self._await_more()  # It is the client that waits.
        else:
            self.transport.close()

    def _await_reading(self, unread_before: float) -> None:
        if self._stall:
            self._stall.cancel()
        if (unread := self.transport.get_write_buffer_size()) == unread_before:
            self.transport.abort()
        elif unread:
            self._stall = self.loop.call_later(PATIENCE_SECONDS, self._await_reading, unread)


def _send_no_chunks(cycle: RequestResponseCycle) -> None:
    """HTTP/1.0 has none, and a body ends with its connection. Uvicorn would send them all the same."""
    send, cycle.chunked_encoding = cycle.send, False

    async def send_plainly(message: Any) -> None:
        cycle.expected_content_length = len(message.get("body", b""))
        await send(message)

    cycle.send = send_plainly  # type: ignore[method-assign]
