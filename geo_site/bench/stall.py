"""How long gateway calls wait, and whether leases lapse, beside the largest inputs that are allowed."""

import asyncio
import io
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any

from django.db import connection, transaction

from catalog.common.errors import Problem
from catalog.common.terminal import echo, echo_table
from finops.identity.actors import Actor
from finops.models import Entry, Tenant
from geo_site.bench import services
from geo_site.bench.cluster import cluster
from geo_site.bench.gateway import load, servers
from geo_site.bench.gateway.upstream import SLOW
from retrieval.ingestion import collections, intake, reading, removal
from routing.runs.lifecycle import retention, submission
from routing.runs.lifecycle.control import cancel
from routing.tables import control, results, uploads
from routing.tables.questions import Question

STREAMS = 4
WATCHER = "import django; django.setup(); from geo_site.bench.stall import watch; watch({}, {})"


def measure(rows: int, megabytes: int, *, on_postgresql: bool) -> None:
    with ExitStack() as stack:
        urls = {"DATABASE_URL": stack.enter_context(services.postgresql()).url()} if on_postgresql else {}
        site = stack.enter_context(cluster(urls))
        site.geo("ledger", "check")
        command = [sys.executable, "-c", WATCHER.format(rows, megabytes)]
        environment = {**site.environment, "DJANGO_SETTINGS_MODULE": "geo_site.settings"}
        if subprocess.run(command, env=environment, cwd=site.folder, check=False).returncode:
            raise Problem("The benchmark did not finish.")


def watch(rows: int, megabytes: int) -> None:
    with servers.upstream() as upstream, servers.ours(upstream.port) as server:
        servers.wait_for(server)
        waits, holds = asyncio.run(_beside_calls(server, _work(rows, megabytes)))
    echo_table(
        ["While", "Calls", "Longest call, s", "Longest transaction, s"],
        ([name, str(len(waits[name])), f"{max(waits[name]):.2f}", f"{holds[name]:.2f}"] for name in waits),
    )
    longest, lapsed = max(map(max, waits.values())), Entry.objects.filter(outcome="lost").count()
    verdict = "met" if longest <= 1 and not lapsed else "MISSED"
    echo(f"Longest call: {longest:.2f} s. Leases lapsed: {lapsed}. At most 1 s and none: {verdict}.")


def _work(rows: int, megabytes: int) -> Iterator[str]:
    """Yields each part's name once it is done."""
    actor, line = Actor.at_the_terminal(), "The parcel came on time, but nobody answered about order {}."
    time.sleep(2)
    yield "Nothing is written"
    sheet = "id,comment\n" + "".join(f'{n},"{line.format(n)}"\n' for n in range(rows))
    table = uploads.upload(actor, "sheet.csv", sheet.encode(), submission.Terms())
    control.ask(actor, table, 1, Question.checked(["praise", "complaint"], [], "").pinned(load.MODEL, None))
    control.start(actor, table)
    yield "A table is submitted"
    results.result(table)
    yield "It is exported"
    cancel(actor, table.run)
    Tenant.objects.update(retention_days=0)
    while table.run.tenant.runs.exists():
        retention.forget_expired_runs()
    yield "It is deleted"
    # A generator, since one long `join` would stop the thread that times the calls.
    text = "\n\n".join(line.format(n) for n in range(megabytes * 2**15)).encode()[: megabytes * 2**20]
    collection = collections.open_collection(actor, Tenant.DEFAULT, "Bench")
    arrival = intake.Arrival("large.txt", io.BytesIO(text), len(text))
    document = intake.accept(actor, collection, arrival, is_claimed=True)
    yield "A document is stored"
    if (document := reading.read_claimed(document)).status != "ready":
        raise Problem(f"The document was not read. {document.remark}")
    yield "It is read"
    removal.remove_collection(actor, collection)
    yield "It is removed"


async def _beside_calls(server: servers.Server, work: Iterator[str]) -> tuple[Any, Any]:
    """By part of the work: each call's time, and the longest transaction. Slow streams keep leases open."""

    async def stream() -> None:
        while True:
            await load.latencies(load.chat(server.port, server.key, SLOW, stream=True), 1)

    call, waits, holds = load.chat(server.port, server.key), {}, {}
    await load.latencies(call, 10)
    streams = [asyncio.create_task(stream()) for _ in range(STREAMS)]
    with suppress(EOFError):
        while True:
            part, seconds = asyncio.create_task(asyncio.to_thread(_timed, work)), list[float]()
            while not (part.done() and seconds):
                seconds += await load.latencies(call, 1, load.PAGE_PAUSE_SECONDS)
            name, holds[name] = part.result()
            waits[name] = seconds
    if broken := [each for each in streams if not each.cancel()]:
        broken[0].result()
    return waits, holds


def _timed(work: Iterator[str]) -> tuple[str, float]:
    """Do the next part, and time its transactions from their first statement to their commit."""
    seconds = [0.0]

    def note(execute: Callable[..., Any], *statement: Any) -> Any:
        if connection.in_atomic_block:
            started = time.monotonic()
            transaction.on_commit(lambda: seconds.append(time.monotonic() - started))
        return execute(*statement)

    with connection.execute_wrapper(note):
        if name := next(work, ""):
            return name, max(seconds)
    raise EOFError
