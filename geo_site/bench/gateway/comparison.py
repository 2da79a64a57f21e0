"""The gateway beside LiteLLM's proxy, in alternating rounds against one upstream; then in each format."""

import asyncio
import math
import os
import resource
from collections.abc import Coroutine
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, quantiles
from typing import Any, TypeVar

from catalog.common.errors import Problem
from catalog.common.terminal import echo, echo_table
from finops.ledger import audit
from finops.models import Entry, Hold
from geo_site.bench.gateway import load, servers
from geo_site.bench.gateway import streams as gateway_streams

WARM_UP_CALLS = 30
ROUNDS = 3
CALLS_A_ROUND = 70
CLIENTS = 32
FLOOD_SECONDS = 3
LONGEST_STEP_SECONDS = 90

Result = TypeVar("Result")
# Its title, a figure for each gateway, and the least and the most that their ratio should be.
Row = tuple[str, list[float], float, float]


@dataclass
class Figures:
    server: servers.Server
    format: load.Format = load.CHAT
    stream: bool = False
    latencies: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    flood_calls: int = 0
    flood_cpu_seconds: float = 0

    @property
    def call(self) -> load.LoadRequest:
        return load.chat(self.server.port, self.server.key, stream=self.stream, format=self.format)

    def flood(self) -> None:
        before = self.server.cpu_seconds()
        calls, seconds = _run(load.flood(self.call, CLIENTS, FLOOD_SECONDS))
        self.rates.append(calls / seconds)
        self.flood_calls += calls
        self.flood_cpu_seconds += self.server.cpu_seconds() - before


def measure(litellm: Path | None, streams: int) -> None:
    _allow_open_files(4 * streams + 1000)
    with ExitStack() as stack:
        direct = Figures(stack.enter_context(servers.upstream()))
        gateways = [Figures(stack.enter_context(servers.ours(direct.server.port)))]
        if litellm:
            gateways.append(Figures(stack.enter_context(servers.litellm(litellm, direct.server.port))))
        for each in (direct, *gateways):
            servers.wait_for(each.server)
        _take_rounds([direct, *gateways], gateways)
        _compare(gateways, median(direct.latencies))
        ours = [gateways[0], *_compare_formats(gateways[0].server, median(direct.latencies))]
        _compare_streams(gateways, direct.server, streams)
    _check_ledger(sum(WARM_UP_CALLS + len(each.latencies) + each.flood_calls for each in ours) + streams)
    echo(f"Processors: {os.cpu_count()}. Load average: {os.getloadavg()[0]:.1f}.")


def _take_rounds(timed: list[Figures], flooded: list[Figures]) -> None:
    for each in timed:
        _run(load.latencies(each.call, WARM_UP_CALLS))
    for _ in range(ROUNDS):
        for each in timed:
            each.latencies += _run(load.latencies(each.call, CALLS_A_ROUND))
    for _ in range(ROUNDS):
        for each in flooded:
            each.flood()


def _compare_formats(ours: servers.Server, direct: float) -> list[Figures]:
    ways = [Figures(ours, format, stream) for format in load.FORMATS for stream in (False, True)]
    _take_rounds(ways, ways)
    echo("")
    echo_table(
        ["Format", "Added latency, median ms", "Requests a second", "CPU ms a call"],
        (
            [
                f"{each.format.name}, {'streamed' if each.stream else 'whole'}",
                f"{(median(each.latencies) - direct) * 1000:.1f}",
                f"{median(each.rates):.1f}",
                f"{each.flood_cpu_seconds / each.flood_calls * 1000:.1f}",
            ]
            for each in ways
        ),
    )
    return ways


def _compare(gateways: list[Figures], direct: float) -> None:
    rows: list[Row] = [
        ("Added latency, median ms", [(median(each.latencies) - direct) * 1000 for each in gateways], 0, 0.2),
        (f"Requests a second, {CLIENTS} clients", [median(each.rates) for each in gateways], 4, 0),
        ("CPU ms a call", [each.flood_cpu_seconds / each.flood_calls * 1000 for each in gateways], 0, 0),
        ("Memory after load, MiB", [each.server.mebibytes() for each in gateways], 0, 1),
    ]
    _echo_rows(gateways, rows)
    if len(gateways) == 1:
        echo("To compare, install litellm[proxy] elsewhere and give its executable as --litellm.")


def _echo_rows(gateways: list[Figures], rows: list[Row]) -> None:
    has_peer = len(gateways) > 1
    echo_table(
        ["", *(each.server.name for each in gateways), *(["Ratio", "Target"] if has_peer else [])],
        (
            [
                title,
                *(f"{v:.1f}" if isinstance(v, float) else str(v) for v in values),
                *(_judged(values[0] / (values[1] or math.nan), *bounds) if has_peer else []),
            ]
            for title, values, *bounds in rows
        ),
    )


def _judged(ratio: float, least: float, most: float) -> list[str]:
    if not (least or most):
        return [f"{ratio:.2f}", ""]
    target, is_met = (f"at least {least}", ratio >= least) if least else (f"at most {most}", ratio <= most)
    return [f"{ratio:.2f}", f"{target}: {'met' if is_met else 'MISSED'}"]


def _compare_streams(gateways: list[Figures], upstream: servers.Server, count: int) -> None:
    ours, page = gateway_streams.through_ours(gateways[0].server, upstream, count)
    held = [ours, *(gateway_streams.through_peer(each.server, upstream, count) for each in gateways[1:])]
    rows: list[Row] = [
        (f"Of {count} slow streams, open at once", [each.at_once for each in held], 0, 0),
        ("Served whole", [count - len(each.faults) for each in held], 0, 0),
        ("Seconds until all had begun", [each.start_seconds for each in held], 0, 0),
        ("Threads", [each.threads for each in held], 0, 0),
        ("Memory while they flow, MiB", [each.mebibytes for each in held], 0, 1),
        ("Memory afterwards, MiB", [each.mebibytes_after for each in held], 0, 0),
    ]
    echo("")
    _echo_rows(gateways, rows)
    before, during = (quantiles(seconds, n=20)[-1] * 1000 for seconds in (page.idle, page.busy))
    ratio, verdict = _judged(during / before, 0, 3)
    echo(f"\nThe page {page.path}, p95: {before:.1f} ms idle, {during:.1f} ms beside the streams.")
    echo(f"Ratio {ratio}, {verdict}.")


def _check_ledger(calls: int) -> None:
    entries, holds = Entry.objects.filter(basis="computed", amount__gt=0).count(), Hold.objects.count()
    if (faults := audit.find_faults()) or entries != calls or holds:
        lapsed = Entry.objects.filter(basis="unconfirmed").count()
        counts = f"{calls} calls left {entries} computed entries, {lapsed} unconfirmed and {holds} holds."
        raise Problem("\n".join([counts, *faults]))
    echo(f"Each of the {calls} calls has its entry, and the ledger is sound.")


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY and hard < count:
        raise Problem(f"This needs {count} open files, and the system allows {hard}. Lower --streams.")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


def _run(step: Coroutine[Any, Any, Result]) -> Result:
    try:
        return asyncio.run(asyncio.wait_for(step, LONGEST_STEP_SECONDS))
    except (OSError, asyncio.IncompleteReadError) as error:
        raise Problem(f"A server stopped answering: {error!r}") from None
