"""A streamed answer. The call runs on a thread of its own, and so outlives a client that leaves."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue

from django.db import close_old_connections, connection

from catalog.common import resumable
from catalog.common.locks import release_connection
from routing.gateway.calling import GatewayCall
from routing.gateway.codec import Answer, Codec, Opening, Piece
from routing.gateway.errors import Refusal

MOST_STREAMS = 4096
# After this, even a connection to SQLite is closed: hundreds of them would use up the open files.
LONG_STREAM_SECONDS = 2
# Proxies and clients hang up on a silent stream, many after 30 or 60 seconds.
KEEP_ALIVE_SECONDS: float = 15

News = Opening | Piece | Answer | Refusal

# Its threads start on demand, and a process that is stopping waits for them.
_callers = ThreadPoolExecutor(MOST_STREAMS, "gateway")


class Stream:
    def __init__(self, call: GatewayCall, codec: Codec) -> None:
        """Waits for the opening, so that a failure gets its own status, but not through a long silence."""
        self.call, self.codec, self.news, self.started = call, codec, SimpleQueue[News](), time.monotonic()
        release_connection()
        _callers.submit(self._make_call)
        self.sent_at = self.started
        while (first := self._next_news()) is None and not call.is_under_way:
            self.sent_at = time.monotonic()  # It waits for headroom, which has its own limit and status.
        if isinstance(first, Refusal):
            raise first
        self.opening = first if isinstance(first, Opening) else None

    def __iter__(self) -> Iterator[bytes]:
        news: News | None = self.opening
        while True:
            if encoded := _encoded(self.codec, news):
                yield encoded
                self.sent_at = time.monotonic()
            if isinstance(news, Answer | Refusal):
                return
            news = self._next_news()

    def _next_news(self) -> News | None:
        """The next piece to send, or None once the client has had nothing for too long."""
        self._close_database_if_long()
        try:
            return self.news.get(timeout=max(0, self.sent_at + KEEP_ALIVE_SECONDS - time.monotonic()))
        except Empty:
            return None

    def _make_call(self) -> None:
        try:
            self.news.put(resumable.run(self.call.answer(self._pass_on)))
        except Exception as error:
            refusal = Refusal.of(error)
            try:
                self.call.record.fail(refusal)
            finally:
                self.news.put(refusal)
        finally:
            close_old_connections()
            self._close_database_if_long()

    def _pass_on(self, news: Opening | Piece) -> None:
        self.news.put(news)

    def _close_database_if_long(self) -> None:
        if time.monotonic() - self.started > LONG_STREAM_SECONDS:
            connection.close()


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
