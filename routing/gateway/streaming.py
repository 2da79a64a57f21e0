"""A streamed answer. Its call never waits for the client, and so outlives one that leaves."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Mapping

from routing.gateway.calling import GatewayCall
from routing.gateway.codec import Answer, Codec, Opening, Piece
from routing.gateway.errors import Refusal
from routing.gateway.exchange import Request

# Proxies and clients hang up on a silent stream, many after 30 or 60 seconds.
KEEP_ALIVE_SECONDS: float = 15
# What a slow client has yet to read stays as pieces, which are far smaller than their events.
MOST_PIECES_A_WRITE = 256

News = Opening | Piece | Answer | Refusal


class Stream:
    """Sends nothing before the opening, so that a failure gets its own status, unless the silence is long."""

    def __init__(
        self, request: Request, call: GatewayCall, codec: Codec, facts: Callable[[Opening], Mapping[str, str]]
    ) -> None:
        self._request, self._call, self._codec, self._facts = request, call, codec, facts
        self._unsent = deque[News | None]()  # None is a keep-alive.
        self._has_head, self._sent_at = False, time.monotonic()
        self._writer: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle  # Set on the loop, before the call's first wait.
        request.loop.call_soon_threadsafe(self._keep_alive)

    @property
    def has_begun(self) -> bool:
        return self._has_head or bool(self._unsent)

    def tell(self, news: Opening | Piece | None) -> None:
        """What is told on a thread, as a call ends, goes out with the end."""
        self._unsent.append(news)
        if self._writer is None and asyncio._get_running_loop():
            self._writer = self._request.loop.create_task(self._write())

    def stop_keeping_alive(self) -> None:
        self._timer.cancel()

    async def end(self, last: Answer | Refusal) -> None:
        self._unsent.append(last)
        await (self._writer or self._write())

    def _keep_alive(self) -> None:
        if (left := self._sent_at + KEEP_ALIVE_SECONDS - time.monotonic()) <= 0:
            left = KEEP_ALIVE_SECONDS
            # Until then it waits for headroom, which has its own limit and status.
            if self._call.is_under_way and self._writer is None:
                self.tell(None)
        self._timer = self._request.loop.call_later(left, self._keep_alive)

    async def _write(self) -> None:
        request, unsent = self._request, self._unsent
        if not self._has_head:
            self._has_head, first = True, unsent[0]
            facts = self._facts(first) if isinstance(first, Opening) else {}
            await request.send(request.head(200, b"text/event-stream", facts))
        while unsent:
            events: list[bytes] = []
            while unsent and len(events) < MOST_PIECES_A_WRITE:
                events.append(_encoded(self._codec, news := unsent.popleft()))
            goes_on = not isinstance(news, (Answer, Refusal))
            if (body := b"".join(events)) or not goes_on:
                await request.send({"type": "http.response.body", "body": body, "more_body": goes_on})
                self._sent_at = time.monotonic()
        self._writer = None


def _encoded(codec: Codec, news: News | None) -> bytes:
    match news:
        case None:
            return codec.KEEP_ALIVE
        case Opening():
            return codec.start(news)
        case Answer():
            return codec.end(news)
        case Refusal():
            return codec.fail(news)
    return codec.piece(news)
