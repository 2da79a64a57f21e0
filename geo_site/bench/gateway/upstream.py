"""A Chat Completions server that answers at once, so that all the delay measured is the gateway's."""

import asyncio
import json
import sys
from contextlib import suppress
from typing import Any

# A prompt with this word gets a piece of text a second, until a request brings the other word.
SLOW, RELEASE = "SLOWLY", "RELEASE"
LONGEST_STREAM_SECONDS = 600
ANSWER = "The upstream has answered."
HEADING = {"id": "chatcmpl-bench", "created": 1, "model": "bench"}
USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}


def _chunked(body: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(body), body)


def _event(delta: dict[str, str], finish_reason: str | None = None, **more: Any) -> bytes:
    choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    event = {**HEADING, "object": "chat.completion.chunk", "choices": choices, **more}
    return _chunked(f"data: {json.dumps(event)}\n\n".encode())


def _head(kind: str) -> bytes:
    return f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nTransfer-Encoding: chunked\r\n\r\n".encode()


CHOICE = {"index": 0, "message": {"role": "assistant", "content": ANSWER}, "finish_reason": "stop"}
COMPLETION = {**HEADING, "object": "chat.completion", "choices": [CHOICE], "usage": USAGE}
WHOLE = _head("application/json") + _chunked(json.dumps(COMPLETION).encode()) + _chunked(b"")
LISTING = {"object": "list", "data": [{"id": "bench", "object": "model"}]}
MODELS = _head("application/json") + _chunked(json.dumps(LISTING).encode()) + _chunked(b"")
OPENING = _head("text/event-stream") + _event({"role": "assistant", "content": ANSWER})
PIECE = _event({"content": " more"})
ENDING = _event({}, "stop", usage=USAGE) + _chunked(b"data: [DONE]\n\n") + _chunked(b"")


async def serve(port: int) -> None:
    releases = 0

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal releases
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                if head.startswith(b"get "):
                    writer.write(MODELS)
                    continue
                body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                releases = before = releases + (RELEASE.encode() in body)
                if not json.loads(body).get("stream"):
                    writer.write(WHOLE)
                elif SLOW.encode() not in body:
                    writer.write(OPENING + ENDING)
                else:
                    writer.write(OPENING)
                    for _ in range(LONGEST_STREAM_SECONDS):
                        await asyncio.sleep(1)
                        if releases > before:
                            break
                        writer.write(PIECE)
                    writer.write(ENDING)
        writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", port, backlog=2048)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
