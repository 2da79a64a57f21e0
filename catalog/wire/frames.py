"""Splits the body of a 200 into the provider's own events, also where its content type is wrong."""

from collections.abc import Callable
from typing import Any, Literal

from catalog.wire.clouds import bedrock
from catalog.wire.shapes import Garbled, as_object, parse

# `whole` is a plain JSON body from a server that ignored `stream`; `done` is the `[DONE]` line.
Kind = Literal["data", "error", "whole", "done"]
OnFrame = Callable[[Kind, dict[str, Any]], object]


class Lines:
    """Whole lines out of pieces. Only CR and LF end one, since a JSON string may hold other separators."""

    def __init__(self) -> None:
        self._open: list[bytes] = []
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        last = chunk[-1:]
        self._after_cr = last == b"\r"
        lines = chunk.splitlines()
        rest = lines.pop() if last not in b"\r\n" else b""
        if lines and self._open:
            lines[0] = b"".join([*self._open, lines[0]])
            self._open = []
        if rest:
            self._open.append(rest)
        return lines

    def rest(self) -> bytes:
        return b"".join(self._open)


class Frames:
    """Takes a body's pieces as they come, and calls `on_frame` with each event. It may raise `Garbled`."""

    def __init__(self, content_type: str, on_frame: OnFrame) -> None:
        self._on_frame = on_frame
        self._binary = bedrock.EventStream() if content_type == bedrock.EVENT_STREAM else None
        self._has_object_lines = content_type == "application/x-ndjson"  # Ollama's.
        self._has_opened = False
        self._whole: list[bytes] = []
        self._lines = Lines()
        self._name = b""
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> None:
        if self._binary:
            for event in self._binary.events_in(chunk):
                self._on_frame("data", event)
        elif self._whole:
            self._whole.append(chunk)
        elif self._has_opened:
            self._read(self._lines.feed(chunk))
        elif opening := chunk.removeprefix(b"\xef\xbb\xbf").lstrip():
            self._has_opened = True
            if opening.startswith(b"<"):
                raise Garbled("it is a web page")
            if opening.startswith((b"{", b"[")) and not self._has_object_lines:
                self._whole.append(opening)
            else:
                self._read(self._lines.feed(opening))

    def end(self) -> None:
        """The body is complete. A whole one is parsed only now, which may take long."""
        if self._whole:
            body = parse(b"".join(self._whole))
            # Google wraps an error in a list when the request asked for a stream.
            self._on_frame("whole", as_object(body[0] if isinstance(body, list) and body else body))
        else:
            self._read([self._lines.rest(), b""])  # The server may have left its last event open.

    def _read(self, lines: list[bytes]) -> None:
        if self._has_object_lines:
            for line in filter(bytes.strip, lines):
                self._on_frame("data", as_object(parse(line)))
            return
        for line in lines:
            if line[:5] == b"data:":
                self._data.append(line[5:])
            elif line[:6] == b"event:":
                self._name = line[6:]
            elif not line and (self._data or self._name):
                data, name = b"\n".join(self._data).decode("utf-8", "replace").strip(), self._name
                self._data, self._name = [], b""
                if data == "[DONE]":
                    self._on_frame("done", {})
                elif name in (b"error", b" error"):
                    self._on_frame("error", as_object(parse(data)) if data[:1] == "{" else {"message": data})
                elif data:
                    self._on_frame("data", as_object(parse(data)))
