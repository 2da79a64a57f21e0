"""One storm, from the first process to the verdict."""

import csv
import io
import secrets
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial

import httpx

from catalog.common.errors import Problem
from catalog.common.terminal import echo, echo_table
from geo_site.bench import services
from geo_site.bench.chaos import report, verdict, work
from geo_site.bench.chaos.runs import Runs
from geo_site.bench.chaos.storm import WEB_SERVERS, WORKERS, Storm
from geo_site.bench.chaos.streams import Streams
from geo_site.bench.cluster import cluster
from geo_site.demo.providers import ReceivedCall
from geo_site.demo.seeding import simulated_providers

TICK_SECONDS, PROGRESS_SECONDS = 0.25, 15
# Giving up: when no run has ended for this long, and when a hold outlives all work by this long.
STALL_SECONDS, LAST_HOLD_SECONDS = 300, 120
CASES_SHOWN = 3


class Bill:
    """Every charge. The simulator's own log keeps only the latest calls."""

    def __init__(self) -> None:
        self.charges: list[work.Charge] = []
        self.codes: set[str] = set()
        self.task_calls = 0

    def add(self, call: ReceivedCall) -> None:
        self.charges.append(charge := work.Charge.of(call))
        self.codes.add(charge.owner[0])
        self.task_calls += bool(charge.owner[1])


def measure(tasks: int, *, is_embedded: bool, freeze: int = 0) -> None:
    bill, token = Bill(), secrets.token_urlsafe()
    with ExitStack() as stack:
        providers = stack.enter_context(simulated_providers())
        providers.author = partial(work.answer, 1 + freeze * 1.2)
        providers.on_charge(bill.add)
        providers.seconds_per_reply = work.TASK_SECONDS  # A batch takes that long too.
        database = None if is_embedded else stack.enter_context(services.postgresql())
        queue = None if is_embedded else stack.enter_context(services.redis())
        urls = {"DATABASE_URL": database.url(), "CELERY_BROKER_URL": queue} if database and queue else {}
        site = stack.enter_context(cluster({**urls, "GEO_METRICS_TOKEN": token}))
        headers = {"Authorization": f"Bearer {site.geo('key', 'create', '--tenant', 'default').strip()}"}
        storm = Storm(site, providers, database, queue, tasks, freeze)
        with httpx.Client(headers=headers, timeout=60 + freeze, trust_env=False) as http:
            runs, streams = Runs(http, storm.address, work.runs_for(tasks)), Streams(http, storm.address)
            with streams.flowing():
                seconds = _see_through(runs, streams, storm, bill)
            _await_the_last_hold(http, storm, token)
        site.stop()  # So that no judge makes a call between the two readings.
        has_no_hold = "Open holds: 0." in site.geo("ledger", "check")
        calls = verdict.calls_in(csv.DictReader(io.StringIO(site.geo("ledger", "export"))))
        log = site.log.read_bytes()

    kept = [run for run in runs.ended if run.kind is not work.Kind.CANCELLED]
    statuses = Counter(task["status"] for run in kept for task in run.report["tasks"])
    base = "SQLite" if is_embedded else "PostgreSQL and Redis"
    echo(
        f"{statuses.total()} tasks in {seconds:.0f} s: {WORKERS} workers, {WEB_SERVERS} web servers, {base}."
    )
    echo(f"Blows: {report.listed(storm.dealt)}.")
    echo(f"Tasks: {report.listed(statuses)}. Retries of failed runs: {sum(run.retries for run in kept)}.\n")
    kinds = report.happened(runs.ended, streams.sent, bill.charges)
    report.echo_work(kinds, calls)
    report.echo_money(calls, bill.charges)
    faults = verdict.faults(
        runs.ended, streams.sent, calls, bill.charges, providers.bill(), is_calm=bool(freeze)
    )
    faults["Errors from the API"] = runs.errors
    faults["Kinds of work that never happened"] = [name for name, jobs in kinds.items() if not jobs]
    echo()
    echo_table(["Fault", "Count"], ([name, len(cases)] for name, cases in faults.items()))
    found = [f"{name}, such as {cases[:CASES_SHOWN]}." for name, cases in faults.items() if cases]
    if found or not has_no_hold:
        raise _failure(log, *found, *([] if has_no_hold else ["A hold is left."]))
    echo("\nPassed. No hold is left, and `geo ledger check` finds the ledger sound.")


def _failure(log: bytes, *findings: str) -> Problem:
    """Keep the log, which would otherwise go with the cluster's folder."""
    with tempfile.NamedTemporaryFile(prefix="geo-chaos-", suffix=".log", delete=False) as file:
        file.write(log)
    return Problem("\n".join(["FAILED.", *findings, f"The servers' log is in {file.name}."]))


def _see_through(runs: Runs, streams: Streams, storm: Storm, bill: Bill) -> float:
    """Deal blows until every run has ended, and return the seconds that it took."""
    started = shown_at = moved_at = time.monotonic()
    while runs.open:
        ended = len(runs.ended)
        storm.find_web_servers()
        runs.tend(bill.codes)
        if storm.is_due(bill.task_calls):
            under_way = [*(run for run in runs.open if run.id), *streams.open.copy().values()]
            for job in under_way if storm.strike() else ():
                job.was_under_a_blow = True
        time.sleep(TICK_SECONDS)
        now = time.monotonic()
        moved_at = now if len(runs.ended) > ended else moved_at
        if now - moved_at > STALL_SECONDS:
            stalled = f"These runs never ended: {', '.join(run.code for run in runs.open)}."
            raise _failure(storm.site.log.read_bytes(), stalled, *runs.errors[-CASES_SHOWN:])
        if now - shown_at > PROGRESS_SECONDS:
            shown_at, counts = now, f"{len(runs.ended)} runs ended, {bill.task_calls} calls of tasks"
            line = (
                f"{now - started:4.0f} s: {counts}, {len(streams.sent)} streams, {storm.dealt.total()} blows"
            )
            echo(line, aside=True)
    return time.monotonic() - started


def _await_the_last_hold(http: httpx.Client, storm: Storm, token: str) -> None:
    """Those of killed processes stand until their leases lapse."""
    deadline = time.monotonic() + LAST_HOLD_SECONDS
    while time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            metrics = http.get(f"{storm.address()}/metrics", headers={"Authorization": f"Bearer {token}"})
            if "\ngeo_calls_in_flight 0.0\n" in metrics.text:
                return
        time.sleep(TICK_SECONDS)
