"""Load for servers on loopback. A bare client, since a full one would use up the processor first."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from catalog.common.errors import Problem
from geo_site.bench.gateway.upstream import ANSWER

MODEL = "bench"
PAGE_PAUSE_SECONDS = 0.02
LONGEST_LULL_SECONDS = 20


@dataclass(frozen=True)
class LoadRequest:
    port: int
    message: bytes
    # What a good reply holds.
    proof: bytes


@dataclass(frozen=True)
class Format:
    name: str
    path: str
    # Its names for the conversation and the cap, and what a stream's last event holds.
    turns: str
    cap: str
    ending: bytes


CHAT = Format("Chat Completions", "/v1/chat/completions", "messages", "max_tokens", b"[DONE]")
FORMATS = (
    CHAT,
    Format("Responses", "/v1/responses", "input", "max_output_tokens", b"response.completed"),
    Format("Messages", "/v1/messages", "messages", "max_tokens", b"message_stop"),
)


def chat(
    port: int, key: str, prompt: str = "Hello", *, stream: bool = False, format: Format = CHAT
) -> LoadRequest:
    fields = {"model": MODEL, format.turns: [{"role": "user", "content": prompt}], format.cap: 100}
    body = json.dumps({**fields, "stream": stream})
    head = f"Authorization: Bearer {key}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    message = f"POST {format.path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{head}\r\n\r\n{body}"
    return LoadRequest(port, message.encode(), format.ending if stream else ANSWER.encode())


def page(port: int, path: str, cookie: str) -> LoadRequest:
    message = f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nCookie: {cookie}\r\n\r\n"
    return LoadRequest(port, message.encode(), b"</html>")


@dataclass(frozen=True)
class Line:
    """One kept-alive connection."""

    call: LoadRequest
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def start(self) -> bytes:
        self.writer.write(self.call.message)
        return (await self.reader.readuntil(b"\r\n\r\n")).lower()

    async def finish(self, head: bytes) -> None:
        if length := head.partition(b"content-length:")[2]:
            body = await self.reader.readexactly(int(length.split()[0]))
        else:
            body = b""
            while size := int(await self.reader.readline(), 16):
                body += await self.reader.readexactly(size + 2)
            await self.reader.readline()
        if head.split()[1] != b"200" or self.call.proof not in body:
            raise Problem(f"A request failed with status {head.split()[1].decode()}: {body[-300:]!r}")

    async def timed(self) -> float:
        started = time.perf_counter()
        await self.finish(await self.start())
        return time.perf_counter() - started


@asynccontextmanager
async def connected(call: LoadRequest) -> AsyncIterator[Line]:
    reader, writer = await asyncio.open_connection("127.0.0.1", call.port)
    try:
        yield Line(call, reader, writer)
    finally:
        writer.close()


async def latencies(call: LoadRequest, count: int, pause: float = 0) -> list[float]:
    seconds = []
    async with connected(call) as line:
        for _ in range(count):
            seconds.append(await line.timed())
            await asyncio.sleep(pause)
    return seconds


async def flood(call: LoadRequest, clients: int, seconds: float) -> tuple[int, float]:
    """How many calls were answered, and in how long."""

    async def client() -> int:
        count = 0
        async with connected(call) as line:
            while time.perf_counter() < started + seconds:
                await line.timed()
                count += 1
        return count

    started = time.perf_counter()
    counts = await asyncio.gather(*(client() for _ in range(clients)))
    return sum(counts), time.perf_counter() - started


class Streams:
    """Slow streams, all asked for at once, which are read for as long as their event loop runs."""

    def __init__(self) -> None:
        self._listeners: list[asyncio.Task[None]] = []
        self._begun = self._ended = 0

    @property
    def flowing(self) -> int:
        return self._begun - self._ended

    async def start(self, calls: list[LoadRequest]) -> None:
        """Returns once all have begun, or none has for a long while."""
        self._listeners = [asyncio.create_task(self._listen(call)) for call in calls]
        begun, at = 0, time.monotonic()
        while self._begun < len(calls) and time.monotonic() - at < LONGEST_LULL_SECONDS:
            await asyncio.sleep(0.1)
            if self._begun > begun:
                begun, at = self._begun, time.monotonic()

    async def finish(self, release: LoadRequest) -> list[BaseException]:
        """Have the upstream end them, and give the fault of each that was not served whole."""
        while not all(listener.done() for listener in self._listeners):
            await latencies(release, 1)
            await asyncio.wait(self._listeners, timeout=2)
        return [fault for listener in self._listeners if (fault := listener.exception())]

    async def _listen(self, call: LoadRequest) -> None:
        async with connected(call) as line:
            head = await line.start()
            self._begun += 1
            try:
                await line.finish(head)
            finally:
                self._ended += 1
