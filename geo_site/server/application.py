"""The web server's application: the gateway on the event loop, and Django on threads of its own."""

import time

from django.db import connection

from catalog.common.locks import release_connection
from catalog.common.outages import Outage
from catalog.common.thread_pool import Threads
from geo_site.server.django_site import Django, Site
from geo_site.server.health import health
from routing.gateway.admission import Admission
from routing.gateway.application import Gateway
from routing.gateway.exchange import Message, Receive, Send
from routing.gateway.urls import PREFIX

# Threads start on demand. The gateway needs few, since a call takes none while it waits for a provider.
GATEWAY_THREADS = 8
# Once their queue has stood still this long, the database is tried before a call joins it.
STUCK_SECONDS = 5
PAGE_THREADS = 64
# A program may ask the API or the MCP server to wait for a run.
PROGRAM_THREADS = 256
PROBE_THREADS = 16


class Application:
    def __init__(self, most_calls: int) -> None:
        threads = self.threads = Threads(GATEWAY_THREADS, before_wait=release_connection)
        self._gateway = Gateway(threads, Admission(most_calls), OutageCheck(threads))
        django = Django()
        self._pages, self._programs = Site(django, PAGE_THREADS), Site(django, PROGRAM_THREADS)
        self._probes = Site(django, PROBE_THREADS)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if path.startswith(PREFIX):
            await self._gateway(scope, receive, send)
        elif path == "/healthz":
            await self._probes(scope, receive, send)
        elif path.startswith(("/api/", "/mcp")):
            await self._programs(scope, receive, send)
        else:
            await self._pages(scope, receive, send)


class OutageCheck:
    """Calls that wait for the database can take every thread, so new ones are refused on the event loop."""

    def __init__(self, threads: Threads) -> None:
        self._threads, self._watch = threads, None
        self._found: Outage | None = None
        if connection.vendor == "postgresql":
            from geo_site.postgresql.watch import watch

            self._watch = watch

    def __call__(self) -> Outage | None:
        if self._watch and self._watch.is_down:
            return Outage.DOWN
        threads = self._threads
        is_stuck = threads.queued and (
            self._found or time.monotonic() - threads.queue_moved_at > STUCK_SECONDS
        )
        self._found = health.outage(may_wait=False) if is_stuck else None
        return self._found
