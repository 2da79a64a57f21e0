"""A client of the API that sends the runs and sees them to their end. Like any client, it retries."""

from collections.abc import Callable, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any

import httpx

from geo_site.bench.chaos.work import Json, Kind, Run

AT_ONCE, CONNECTIONS = 40, 4
# A run that says it has failed is tried again, as its author would.
MOST_RETRIES = 2


class Runs:
    def __init__(self, http: httpx.Client, address: Callable[[], str], unsent: Iterator[Run]) -> None:
        self.http, self.address, self._unsent = http, address, unsent
        self.open = list(islice(unsent, AT_ONCE))
        self.ended: list[Run] = []
        # Replies that no outage explains. The storm goes on, so that its verdict is whole.
        self.errors: list[str] = []

    def tend(self, billed: Container[str]) -> None:
        """Take each open run a step on. One to be cancelled is cancelled once its code is in `billed`."""
        with suppress(httpx.TransportError, Unavailable), ThreadPoolExecutor(CONNECTIONS) as pool:
            running = {each["id"] for each in self._ask("GET", f"?status=running&limit={AT_ONCE}")["items"]}
            # A few at a time, so that blows fall between them.
            new = [run for run in self.open if not run.id][:CONNECTIONS]
            stopped = [run for run in self.open if run.id and run.id not in running]
            doomed = [run for run in self.open if run.kind is Kind.CANCELLED and run.code in billed]
            steps = [pool.submit(self._cancel, run) for run in doomed if run.id in running]
            for step in [*steps, *(pool.submit(self._step, run) for run in (*stopped, *new))]:
                step.result()
        self.ended += [run for run in self.open if run.report]
        self.open = [run for run in self.open if not run.report]
        self.open += islice(self._unsent, AT_ONCE - len(self.open))

    def _cancel(self, run: Run) -> None:
        self._ask("POST", f"/{run.id}/cancel")

    def _step(self, run: Run) -> None:
        if not run.id:
            run.id = self._ask("POST", "", json=run.order(), headers={"Idempotency-Key": run.code})["id"]
            return
        report = self._ask("GET", f"/{run.id}")
        if report["status"] == "waiting" and run.kind is Kind.CANCELLED:
            self._cancel(run)
        elif report["status"] in ("waiting", "planned"):
            self._ask("POST", f"/{run.id}/approve", json={"fingerprint": report["fingerprint"]})
        elif report["status"] in ("failed", "partial") and run.retries < MOST_RETRIES:
            self._ask("POST", f"/{run.id}/retry")
            run.retries += 1
        elif report["status"] != "running":
            tasks = [{name: task[name] for name in ("status", "output")} for task in report["tasks"]]
            run.report = {name: report[name] for name in ("status", "spent_usd", "worst_case_usd")}
            run.report["tasks"] = tasks

    def _ask(self, method: str, path: str, **options: Any) -> Json:
        reply = self.http.request(method, f"{self.address()}/api/v1/runs{path}", **options)
        if reply.is_success:
            return dict(reply.json())
        if reply.status_code == 409 and path:  # Too late, as a cancel for a run that has just ended.
            return {}
        if reply.status_code != 503:
            self.errors.append(f"{method} {reply.url.path}: {reply.status_code} {reply.text[:200]}")
        raise Unavailable


class Unavailable(Exception):
    pass
