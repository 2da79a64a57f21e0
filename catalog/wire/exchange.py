"""One HTTP request on the event loop, and what each way of breaking means for the bill."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import aiohttp
from aiohttp.http import HttpProcessingError
from aiohttp.http_exceptions import ContentEncodingError

from catalog.wire.http_messages import HttpRequest, HttpResponse
from catalog.wire.network import Route, session_of
from catalog.wire.shapes import Garbled, unreadable
from catalog.wire.vocabulary import Connection, Failure

MOST_REPLY_BYTES = 64 * 2**20
# Keep-alive lines defeat the silence timeout, so a reply also has a deadline.
LONGEST_REPLY_SECONDS = 2 * 60 * 60
MOST_ERROR_BYTES = 64 * 2**10
WRITE_BYTES = 2**17
# A connection that ends sooner was turned away, or had gone stale in the pool. Later, the call was taken.
AT_ONCE_SECONDS = 1.0
# After a reply's last event, its connection has this long to become reusable.
DRAINING_SECONDS = 1.0

_FAULTS = (aiohttp.ClientError, HttpProcessingError, OSError)
_CONNECT_FAULTS = {
    ConnectionRefusedError: "nothing is listening at its address",
    socket.gaierror: "its host name is unknown",
    ssl.SSLCertVerificationError: "its certificate is not trusted",
    ssl.SSLError: "no secure connection could be made",
}


class Exchange:
    """After `carry`, it has a `response` if the status came, and a `failure` if the reply is not whole."""

    response: HttpResponse | None = None
    failure: Failure | None = None
    is_over = False
    # These may be set before `carry`. The first takes the place of the silence limit until it is cleared.
    first_event_seconds: float | None = None
    is_limited = True  # In size and in time.

    _open: aiohttp.ClientResponse | None = None
    _scope: asyncio.Timeout | None = None
    _timer: asyncio.TimerHandle | None = None
    _begun_at: float | None = None  # When the first byte went out.
    _sent_at: float | None = None  # When the last did. Until then the provider cannot start.
    _ends_by: float | None = None
    _size = 0

    def __init__(self, connection: Connection, request: HttpRequest, route: Route) -> None:
        self._connection, self._request, self._route = connection, request, route

    async def carry(self, take: Callable[[bytes], object]) -> None:
        """Send the request, and hand each piece of a success's body to `take`, which may raise `Garbled`.

        If `take` returns true, reading pauses. Then call this again, or `close`.
        """
        self._loop = asyncio.get_running_loop()
        self._heard_at = self._loop.time()
        hang_up, self.is_over = self._connection.hang_up, True
        try:
            async with asyncio.timeout(None) as self._scope:
                if hang_up:
                    hang_up.listeners.add(self._hear_hang_up)
                if hang_up and hang_up.is_set:
                    self.failure = _hung_up(surely_free=self._sent_at is None)
                    return
                if self._open or not self._request.content:
                    self._sent_at = self._sent_at or self._heard_at
                    self._watch()
                if self._open or await self._send():
                    await self._read(take)
        except TimeoutError:
            if not self.failure:
                raise
        except Garbled as error:
            self.failure = unreadable(error)
        finally:
            self._scope = None
            if hang_up:
                hang_up.listeners.discard(self._hear_hang_up)
            if self._timer:
                self._timer.cancel()
                self._timer = None
            if self._open and self.is_over:
                self._open.close()  # One that was read to its end has already given its connection back.
                self._open = None

    def close(self) -> None:
        """Drop a paused reply, from any thread."""
        if self._open:
            self._loop.call_soon_threadsafe(self._open.close)

    def note_event(self) -> None:
        self.first_event_seconds = None
        self._watch()

    def note_last_event(self) -> None:
        if self._ends_by is None and self._open and not self._open.content.is_eof():
            self._ends_by = self._heard_at + DRAINING_SECONDS
            self._watch()

    def stop(self, failure: Failure) -> None:
        """End it with this failure. Call it on the loop."""
        if self._scope and not self.failure:
            self.failure = failure
            self._scope.reschedule(0)

    async def write(self, writer: Any) -> None:
        """Send the body in slices, to tell a slow provider from one that has stopped reading."""
        content = self._request.content or b""
        self._begun_at = self._loop.time()
        try:
            for start in range(0, len(content), WRITE_BYTES):
                if self.failure:  # It may have been called free.
                    raise asyncio.CancelledError
                self._heard_at = self._loop.time()
                if start + WRITE_BYTES >= len(content):
                    self._sent_at = self._heard_at
                self._watch()
                await writer.write(content[start : start + WRITE_BYTES])
        except asyncio.CancelledError:
            if writer.transport:
                writer.transport.abort()  # Closing would wait until the provider had read the rest.
            raise

    async def _send(self) -> bool:
        request, route = self._request, self._route
        try:
            # aiohttp repeats a GET or a DELETE that met a stale connection, and never a POST.
            opened = self._open = await session_of(self._loop).request(
                request.method,
                route.url,
                data=_Body(self, len(request.content)) if request.content else None,
                headers=request.headers,
                allow_redirects=False,  # A redirect could carry the key to another host.
                proxy=route.proxy,
                ssl=route.trust,
                timeout=_connecting(self._connection.connect_seconds),
            )
        except _FAULTS as error:
            self.failure = self.failure or self._unanswered(error)
            return False
        self._heard_at = self._loop.time()
        self._sent_at = self._sent_at or self._heard_at
        self.response = HttpResponse(
            opened.status, opened.reason or "", opened.headers, request.content or b""
        )
        return True

    async def _read(self, take: Callable[[bytes], object]) -> None:
        assert self._open and self.response
        content, response, is_success = self._open.content, self.response, self.response.is_success
        while not self.failure:
            try:
                chunk = await content.readany()
            except _FAULTS as error:
                self.failure = self.failure or _broken(error)
                return
            if not chunk:
                return
            self._heard_at = self._loop.time()
            self._size += len(chunk)
            if self.is_limited:
                if self._size > MOST_REPLY_BYTES:
                    raise Garbled(f"it passed the limit of {MOST_REPLY_BYTES / 2**20:g} MiB")
                if self._heard_at - (self._sent_at or 0) > LONGEST_REPLY_SECONDS:
                    raise Garbled(f"it passed the limit of {LONGEST_REPLY_SECONDS / 60:g} minutes")
            if not is_success:
                response.error_body += chunk
                if self._size > MOST_ERROR_BYTES:
                    return
            elif take(chunk):
                self.is_over = False
                return

    def _hear_hang_up(self) -> None:
        self._loop.call_soon_threadsafe(lambda: self.stop(_hung_up(surely_free=self._sent_at is None)))

    def _deadline(self) -> float:
        if self._ends_by is not None:
            return self._ends_by
        if self._sent_at is not None and self.first_event_seconds is not None:
            return self._sent_at + self.first_event_seconds
        return self._heard_at + self._connection.silence_seconds

    def _watch(self) -> None:
        """Have a timer at the deadline or before it. A piece that arrives then needs no new one."""
        deadline = self._deadline()
        if self._timer:
            if self._timer.when() <= deadline:
                return
            self._timer.cancel()
        if self._scope:
            # On a loop that has fallen behind, what has arrived meanwhile is read first.
            self._timer = self._loop.call_at(deadline, self._loop.call_soon, self._check)

    def _check(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._loop.time() < self._deadline():
            self._watch()
        elif self._sent_at is None:
            self.stop(_unreached("it stopped reading the request"))
        elif (seconds := self.first_event_seconds) is not None:
            message = f"The provider took the call, and sent no event in {seconds:g} seconds."
            self.stop(Failure("transient", message, never_started=True))
        else:
            seconds = self._connection.silence_seconds
            self.stop(Failure("transient", f"The provider was silent for {seconds:g} seconds."))

    def _unanswered(self, error: Exception) -> Failure:
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            message = f"No connection within {self._connection.connect_seconds:g} seconds."
            return Failure("transient", message, surely_free=True)
        if isinstance(error, aiohttp.InvalidURL):
            return Failure("account", "The base URL is not a valid http(s) address.", surely_free=True)
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return _unreached("the proxy turned the connection down")
        if isinstance(error, aiohttp.ClientConnectorError):
            if not isinstance(cause := error.__cause__, ConnectionResetError):
                known = (words for kind, words in _CONNECT_FAULTS.items() if isinstance(cause, kind))
                return _unreached(next(known, "the network has no way to it"))
        elif self._sent_at is not None:
            if not isinstance(error, aiohttp.ClientConnectionError):
                return _broken(error)
            if self._loop.time() - (self._begun_at or self._sent_at) > AT_ONCE_SECONDS:
                return Failure("transient", "The provider took the call, and closed it with no reply.")
        return Failure("transient", "The connection was reset before any reply.", surely_free=True, blip=True)


class _Body(aiohttp.Payload):
    _autoclose = True

    def __init__(self, exchange: Exchange, size: int) -> None:
        super().__init__(exchange, content_type="application/json")
        self._size = size

    async def write(self, writer: Any) -> None:
        await self._value.write(writer)

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        raise TypeError("It is only written.")


@lru_cache(maxsize=16)
def _connecting(seconds: float) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(connect=seconds)


def _hung_up(*, surely_free: bool) -> Failure:
    return Failure("request", "The caller hung up.", surely_free=surely_free, hung_up=True)


def _unreached(why: str) -> Failure:
    return Failure("transient", f"The provider could not be reached: {why}.", surely_free=True)


def _broken(error: Exception) -> Failure:
    """The provider had the request, so it may have charged for it."""
    if isinstance(error.__cause__, ContentEncodingError):
        return unreadable(Garbled("its compression is damaged"))
    return Failure("transient", "The connection broke before the reply was complete.")
