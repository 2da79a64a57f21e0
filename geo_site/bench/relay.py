"""A TCP relay between two loopback ports that delays what it carries, as a network would."""

import select
import socket
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import Popen


@contextmanager
def relay(port: int, seconds: float) -> Iterator[int]:
    """Relay to `port` from a process of its own, adding `seconds` each way. Gives the port to call."""
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        command = [sys.executable, "-P", __file__, str(listener.fileno()), str(port), str(seconds)]
        with Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield listener.getsockname()[1]
            finally:
                process.kill()


class Relay:
    """It waits in `select`, because `epoll` rounds a timeout up to whole milliseconds."""

    def __init__(self, listener: socket.socket, port: int, seconds: float) -> None:
        self.listener, self.port, self.seconds = listener, port, seconds
        self.peers: dict[socket.socket, socket.socket] = {}
        # Oldest first: when it is due, where it goes, and the bytes. Empty ones end the connection.
        self.on_the_way = deque[tuple[float, socket.socket, bytes]]()

    def run(self) -> None:
        while True:
            wait = max(self.on_the_way[0][0] - time.monotonic(), 0) if self.on_the_way else None
            for ready in select.select([self.listener, *self.peers], [], [], wait)[0]:
                self._accept() if ready is self.listener else self._read(ready)
            while self.on_the_way and self.on_the_way[0][0] <= time.monotonic():
                _due, to, data = self.on_the_way.popleft()
                with suppress(OSError):
                    to.sendall(data) if data else to.close()

    def _accept(self) -> None:
        near = self.listener.accept()[0]
        try:
            far = socket.create_connection(("127.0.0.1", self.port))
        except OSError:
            near.close()
            return
        for each in (near, far):
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.peers |= {near: far, far: near}

    def _read(self, source: socket.socket) -> None:
        if not (to := self.peers.get(source)):  # Its peer has just ended.
            return
        try:
            data = source.recv(2**16)
        except OSError:
            data = b""
        self.on_the_way.append((time.monotonic() + self.seconds, to, data))
        if not data:
            del self.peers[source], self.peers[to]
            source.close()


if __name__ == "__main__":
    Relay(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), float(sys.argv[3])).run()
