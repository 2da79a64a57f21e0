"""A real HTTP server on loopback that plays scripted answers and records what it was sent."""

import json
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from catalog.common.resumable import run
from catalog.wire.client import call
from catalog.wire.events import TextDelta
from catalog.wire.vocabulary import Connection, Engine, Request, UserTurn

KEY = "sk-test-Zq81hT0vLm44XcPa97Rw"
DIALECTS = ("anthropic", "openai", "xai", "perplexity", "gemini", "openrouter", "chat")
BASE_PATHS = {"openai": "/v1", "xai": "/v1", "chat": "/v1", "openrouter": "/api/v1"}

# Steps that a script may hold beside bytes.
RESET, STALL, HANG_UP = "reset", "stall", "hang up"


@dataclass
class Answer:
    steps: object
    status: int | None = 200  # None sends no status line.
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: object
    body: object
    client_port: int
    content: bytes


def stream(events, *then):
    return Answer([*map(sse, events), *then], headers={"Content-Type": "text/event-stream"})


def sse(event):
    if isinstance(event, bytes):
        return event
    name = event.get("type") or event.get("event_type")
    return (f"event: {name}\n" * isinstance(name, str) + f"data: {json.dumps(event)}\n\n").encode(
        errors="replace"
    )


def plain(body, status=200, headers=None):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Answer([content], status, {"Content-Type": "application/json", **(headers or {})})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/token":  # An OAuth token server, whose token follows from what was signed.
            self.server.token_requests.append(content)
            token = {"access_token": f"ya29.{sha256(content).hexdigest()}", "expires_in": 3600}
            self._play(self.server.token_answer or plain(token))
            return
        body = json.loads(content) if content else None
        self.server.received.append(Received(self.path, self.headers, body, self.client_address[1], content))
        self._play(self.server.answers.pop(0))

    do_POST = do_GET

    def handle(self):
        with suppress(OSError):  # The client hangs up on purpose in several tests.
            super().handle()

    def log_message(self, *args):
        pass

    def _play(self, answer):
        if answer.status:
            self.send_response(answer.status)
            for name, value in {**answer.headers, "Transfer-Encoding": "chunked"}.items():
                self.send_header(name, value)
            self.end_headers()
        for step in answer.steps:
            if isinstance(step, bytes):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(step), step) if step else b"")
            elif callable(step):
                step()
            else:
                self._break(step)
                return
        self.wfile.write(b"0\r\n\r\n")

    def _break(self, how):
        self.close_connection = True
        if how == STALL:
            self.rfile.read(1)  # Returns when the client gives up.
        if how == RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()


class Loopback(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.token_requests, self.token_answer = [], None
        self.play()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *answers):
        self.answers, self.received, self.events = list(answers), [], []

    def connection(self, dialect, key=KEY, silence=10):
        url = f"http://127.0.0.1:{self.server_port}{BASE_PATHS.get(dialect, '')}"
        return Connection(dialect, url, key, silence_seconds=silence)

    def ask(self, dialect, *answers, engine=None, key=KEY, silence=10, **fields):
        self.play(*answers)
        engine = engine or Engine({"perplexity": "low", "gemini": "gemini-3.8-flash"}.get(dialect, "model-1"))
        return run(
            call(self.connection(dialect, key, silence), engine, question(**fields), self.events.append)
        )

    @property
    def deltas(self):
        return [event.text for event in self.events if isinstance(event, TextDelta)]

    @property
    def sent(self):
        return self.received[-1].body


def question(**fields):
    return Request(
        **{"instructions": "Be brief.", "turns": (UserTurn("Olá?"),), "max_output_tokens": 500} | fields
    )
