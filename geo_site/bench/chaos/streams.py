"""Clients of the gateway: one for each format, which streams one call after another."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count

import httpx

from geo_site.bench.chaos.work import Json, Stream

MODELS = ("sonnet-5.5", "gpt-6.1-sol", "gemini-3.1-pro", "auto")
FORMATS = ("chat/completions", "responses", "messages")
# One client in this many leaves after the first words.
LEAVING = 3
PAUSE_SECONDS = 0.2


class Streams:
    def __init__(self, http: httpx.Client, address: Callable[[], str]) -> None:
        self.http, self.address = http, address
        self.sent: list[Stream] = []
        self.open: dict[str, Stream] = {}
        self._numbers, self._stop = count(), threading.Event()

    @contextmanager
    def flowing(self) -> Iterator[None]:
        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(self._keep_calling, format) for format in FORMATS]
            try:
                yield
            finally:
                self._stop.set()
        for client in clients:
            client.result()

    def _keep_calling(self, format: str) -> None:
        for turn in count():
            if self._stop.wait(PAUSE_SECONDS):
                return
            stream = Stream(f"stream-{next(self._numbers)}", format, leaves=turn % LEAVING == 1)
            self.sent.append(stream)
            self.open[format] = stream
            with suppress(httpx.HTTPError):
                self._read(stream, MODELS[turn % len(MODELS)])
            del self.open[format]

    def _read(self, stream: Stream, model: str) -> None:
        messages = [{"role": "user", "content": f"Job {stream.code}.\nAnswer it."}]
        body: Json = {"messages": messages, "max_tokens": 2000}
        if stream.format == "responses":
            body = {"input": messages, "max_output_tokens": 2000}
        body |= {"model": model, "stream": True}
        url, headers = f"{self.address()}/v1/{stream.format}", {"X-Geo-Job-Code": stream.code}
        with self.http.stream("POST", url, json=body, headers=headers) as reply:
            for line in reply.raise_for_status().iter_lines():
                if line.startswith("data: {"):
                    _hear(stream, json.loads(line.removeprefix("data: ")))
                if stream.leaves and stream.text:
                    return


def _hear(stream: Stream, event: Json) -> None:
    match event:
        case {"choices": [{"finish_reason": "stop"}]} | {"type": "response.completed" | "message_stop"}:
            stream.is_whole = True
        case (
            {"choices": [{"delta": {"content": str(text)}}]}
            | {"type": "response.output_text.delta", "delta": str(text)}
            | {"type": "content_block_delta", "delta": {"text": str(text)}}
        ):
            stream.text += text
