"""Many slow streams through one gateway: what they cost it, and what they do to a page."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice

from django.conf import settings
from django.test import Client
from django.utils import timezone

from catalog.common.errors import Problem
from catalog.common.heartbeat import INTERVAL_SECONDS
from catalog.common.leases import GRACE_BEATS
from catalog.common.terminal import echo
from finops.identity import people
from finops.models import Hold, Role, Tenant
from geo_site.bench.gateway import load
from geo_site.bench.gateway.servers import Server
from geo_site.bench.gateway.upstream import RELEASE, SLOW
from routing.policy.versions import current_policy

WARM_UP_VIEWS = 30
PAGE_VIEWS = 200
REST_SECONDS = 4
LONGEST_STEP_SECONDS = 300
# This process has the demo's settings, and the server that it starts has not.
SESSION_COOKIE = "geo_session"


@dataclass(frozen=True)
class Held:
    at_once: int
    start_seconds: float
    threads: int
    mebibytes: float
    faults: list[BaseException]
    mebibytes_after: float


@dataclass(frozen=True)
class Page:
    path: str
    idle: list[float]
    busy: list[float]


def through_ours(ours: Server, upstream: Server, count: int) -> tuple[Held, Page]:
    """Streams of all three formats, held for longer than a lease that no one renewed would last."""
    browser = Client(HTTP_HOST="127.0.0.1")
    browser.force_login(people.add_member("bench", [Role.ANALYST], [Tenant.DEFAULT]))
    path = browser.get("/", follow=True).request["PATH_INFO"]
    session = browser.cookies[settings.SESSION_COOKIE_NAME]
    view = load.page(ours.port, path, f"{SESSION_COOKIE}={session.value}")
    idle = asyncio.run(load.latencies(view, WARM_UP_VIEWS + PAGE_VIEWS, load.PAGE_PAUSE_SECONDS))
    page, leased = Page(path, idle[WARM_UP_VIEWS:], []), list[int]()
    seconds = current_policy().rules.lease_seconds + GRACE_BEATS * INTERVAL_SECONDS

    def meanwhile(runner: asyncio.Runner) -> None:
        until = time.monotonic() + seconds
        page.busy.extend(runner.run(load.latencies(view, PAGE_VIEWS, load.PAGE_PAUSE_SECONDS)))
        while not leased or time.monotonic() < until:
            leased.append(Hold.objects.filter(lease_until__gt=timezone.now()).count())
            runner.run(asyncio.sleep(1))

    formats = islice(cycle(load.FORMATS), count)
    calls = [load.chat(ours.port, ours.key, SLOW, stream=True, format=format) for format in formats]
    held = _hold(ours, upstream, calls, meanwhile)
    if held.faults:
        raise Problem(f"{len(held.faults)} of the {count} streams failed. The first: {held.faults[0]!r}")
    if min(leased) < count:
        raise Problem(f"At one time only {min(leased)} of the {count} streams had a hold under a live lease.")
    echo(f"\nEach of the {count} streams kept its lease for {seconds:g} seconds.")
    return held, page


def through_peer(peer: Server, upstream: Server, count: int) -> Held:
    """Streams in the upstream's own format, held only for long enough to be measured."""
    calls = [load.chat(peer.port, peer.key, SLOW, stream=True)] * count
    return _hold(peer, upstream, calls, lambda runner: runner.run(asyncio.sleep(REST_SECONDS)))


def _hold(
    server: Server,
    upstream: Server,
    calls: list[load.LoadRequest],
    meanwhile: Callable[[asyncio.Runner], object],
) -> Held:
    streams, started = load.Streams(), time.monotonic()
    with asyncio.Runner() as runner:
        runner.run(streams.start(calls))
        start_seconds = time.monotonic() - started
        try:
            meanwhile(runner)
            during = streams.flowing, start_seconds, server.threads(), server.mebibytes()
        finally:
            ending = streams.finish(load.chat(upstream.port, "", RELEASE))
            faults = runner.run(asyncio.wait_for(ending, LONGEST_STEP_SECONDS))
    time.sleep(REST_SECONDS)
    return Held(*during, faults, server.mebibytes())
