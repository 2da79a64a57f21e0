"""The web server: one event loop, which holds every connection."""

import asyncio
import ctypes
import gc
import signal
import socket
import time

import uvicorn

from geo_site.server.affinity import Affinity
from geo_site.server.application import Application
from geo_site.server.connections import Connection

# Longer than a load balancer keeps an idle connection, so that it never sends into one that we are closing.
KEEP_ALIVE_SECONDS = 620
BACKLOG = 4096
TICK_SECONDS = 0.1  # Between Uvicorn's calls of `on_tick`.
# In one turn, libuv accepts one connection from each copy of the listener. With only one, a probe or
# another tenant's call would wait for a busy loop to work through a whole burst.
LISTENER_COPIES = 32
# A stop lets calls in flight finish, and a provider may be silent for 900 seconds.
LONGEST_STOP_SECONDS = 930
# Memory is tidied once the requests under way have fallen by this many, and to a quarter.
BURST = 100
# The second time, the burst's idle connections to providers have closed too.
TIDYING_SECONDS = 1, 65
# A call makes a few thousand objects, nearly all of which are freed without the collector.
OBJECTS_BETWEEN_COLLECTIONS = 5000


class WebServer(uvicorn.Server):
    def __init__(self, most_calls: int) -> None:
        application = Application(most_calls)
        config = uvicorn.Config(
            application,
            interface="asgi3",
            loop="uvloop",
            http=Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=LONGEST_STOP_SECONDS,
        )
        super().__init__(config)
        self._threads, self._affinity, self._peak = application.threads, Affinity(), 0

    def run_until_stopped(self, listener: socket.socket) -> None:
        # Uvicorn raises the signal again once it has stopped, which would cut the last writes short.
        signal.signal(signal.SIGTERM, self.handle_exit)
        gc.freeze()
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        self.run([listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([each.dup() for each in sockets or () for _ in range(LISTENER_COPIES)])

    async def on_tick(self, counter: int) -> bool:
        self._affinity.tick(is_busy=time.monotonic() - self._threads.queue_moved_at < TICK_SECONDS)
        requests = len(self.server_state.tasks)
        self._peak = max(self._peak, requests)
        if counter % 20 == 0 and self._peak >= max(requests + BURST, requests * 4):
            self._peak = requests
            for seconds in TIDYING_SECONDS:
                asyncio.get_running_loop().call_later(seconds, _give_memory_back)
        return await super().on_tick(counter)


def _give_memory_back() -> None:
    """Python keeps each arena in which any object lives on, and uses it for the next burst."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # The GNU C library keeps what is freed.
        trim(0)
