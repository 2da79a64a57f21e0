"""How many calls a second one database can hold and settle, with no provider and no web server."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from catalog.common.errors import Problem
from catalog.common.terminal import echo, echo_table
from geo_site.bench import services
from geo_site.bench.cluster import cluster
from geo_site.bench.database import writer
from geo_site.bench.database.children import Child, check_ledger, child
from geo_site.bench.earlier import EarlierRelease

PROCESSES = (1, 2, 4, 8)
SECONDS = 5
# A row of the table that this command prints, in this release and in earlier ones.
ROW = re.compile(r"^\s*(\d+) +(\d+)\s*$", re.MULTILINE)

Rates = defaultdict[int, list[float]]


def measure(*, on_postgresql: bool, rounds: int, against: Path | None) -> None:
    earlier = EarlierRelease(against) if against else None
    ours, theirs = Rates(list), Rates(list)
    with ExitStack() as stack:
        urls = {"DATABASE_URL": stack.enter_context(services.postgresql()).url()} if on_postgresql else {}
        site = stack.enter_context(cluster({**urls, **writer.ACCOUNT}))
        site.geo("ledger", "check")
        writers = [stack.enter_context(child(site, writer.write)) for _ in range(max(PROCESSES))]
        calls = _calls_of(writers)
        for _ in range(rounds):
            for count in PROCESSES:
                made, seconds = _timed(writers[:count])
                calls += made
                ours[count].append(made / seconds)
            for count, rate in _rates_of(earlier, on_postgresql) if earlier else ():
                theirs[count].append(rate)
        verdict = check_ledger(site, calls)

    rates = {count: median(each) for count, each in ours.items()}
    echo_table(
        [f"Processes of {writer.THREADS} threads", "Calls a second"],
        ([count, f"{rate:.0f}"] for count, rate in rates.items()),
    )
    best, most = max(rates.values()), max(PROCESSES)
    echo(f"{most} processes against the best count: {judged(rates[most] / best, 0.9)}")
    if earlier:
        before = {count: median(each) for count, each in theirs.items()}
        echo(f"Release {earlier.version}: {', '.join(f'{r:.0f} with {n}' for n, r in before.items())}.")
        echo(f"The best against its best: {judged(best / max(before.values()), 2)}")
    echo(verdict)
    echo(f"Processors: {os.cpu_count()}. Load average: {os.getloadavg()[0]:.1f}.")


def judged(ratio: float, least: float) -> str:
    return f"{ratio:.2f}. At least {least}: {'met' if ratio >= least else 'MISSED'}."


def _timed(writers: Sequence[Child]) -> tuple[int, float]:
    """How many calls they made, and in how long. That includes the sums, which the first one keeps."""
    started = time.monotonic()
    for each in writers:
        each.tell(SECONDS, each is writers[0])
    return _calls_of(writers), time.monotonic() - started


def _calls_of(writers: Sequence[Child]) -> int:
    return sum(int(each.answer()[0]) for each in writers)


def _rates_of(earlier: EarlierRelease, on_postgresql: bool) -> list[tuple[int, float]]:
    printed = earlier.geo("bench", "database", *(["--postgresql"] if on_postgresql else []))
    if not (rows := ROW.findall(printed)):
        raise Problem(f"Release {earlier.version} printed no rates:\n{printed}")
    return [(int(count), float(rate)) for count, rate in rows]
