"""The gateway's rate with PostgreSQL a millisecond away each way, against its rate with it next door."""

import asyncio
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from statistics import median

import psycopg

from catalog.common.terminal import echo, echo_table
from geo_site.bench import services
from geo_site.bench.cluster import cluster
from geo_site.bench.database.children import check_ledger, child
from geo_site.bench.database.rates import SECONDS, judged
from geo_site.bench.gateway import load, servers
from geo_site.bench.relay import relay

CALLERS = 32
DELAY_SECONDS = 0.001
WARM_UP_SECONDS = 2
ROUND_TRIPS = 200


@dataclass
class Route:
    """A gateway, with a PostgreSQL of its own."""

    url: str
    call: load.LoadRequest
    calls: int = 0
    rates: list[float] = field(default_factory=list)

    def flood(self, seconds: float) -> float:
        calls, took = asyncio.run(load.flood(self.call, CALLERS, seconds))
        self.calls += calls
        return calls / took


def measure(rounds: int) -> None:
    with servers.upstream() as upstream:
        servers.wait_for(upstream)
        with _route(upstream.port, 0) as near, _route(upstream.port, DELAY_SECONDS) as far:
            routes = {"Direct": near, "Through the relay": far}
            trips = {name: _round_trip_ms(route.url) for name, route in routes.items()}
            for route in routes.values():
                route.flood(WARM_UP_SECONDS)
            for _ in range(rounds):
                for route in routes.values():
                    route.rates.append(route.flood(SECONDS))
    echo_table(
        [f"{CALLERS} callers of the gateway", "Round trip to PostgreSQL, ms", "Calls a second"],
        ([name, f"{trips[name]:.2f}", f"{median(route.rates):.0f}"] for name, route in routes.items()),
    )
    echo(f"Through the relay against direct: {judged(median(far.rates) / median(near.rates), 0.6)}")
    echo(f"Each of the {near.calls + far.calls} calls has its entry, and both ledgers are sound.")


def serve() -> None:
    """Read the upstream's port, start a gateway, answer with its port and key, and wait."""
    with servers.ours(int(sys.stdin.readline())) as server:
        servers.wait_for(server)
        echo(f"{server.port} {server.key}")
        sys.stdin.read()


@contextmanager
def _route(upstream_port: int, delay: float) -> Iterator[Route]:
    with ExitStack() as stack:
        database = stack.enter_context(services.postgresql())
        if delay:
            database = replace(database, port=stack.enter_context(relay(database.port, delay)))
        site = stack.enter_context(cluster({"DATABASE_URL": database.url()}))
        site.geo("ledger", "check")
        with child(site, serve) as gateway:
            gateway.tell(upstream_port)
            port, key = gateway.answer()
            route = Route(database.url(), load.chat(int(port), key))
            yield route
        check_ledger(site, route.calls)


def _round_trip_ms(url: str) -> float:
    seconds = []
    with psycopg.connect(url, autocommit=True) as connection:
        for _ in range(ROUND_TRIPS):
            started = time.perf_counter()
            connection.execute("SELECT 1")
            seconds.append(time.perf_counter() - started)
    return median(seconds) * 1000
