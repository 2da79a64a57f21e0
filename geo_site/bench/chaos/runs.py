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
        elif report["status"] == "waiting":
            self._ask("POST", f"/{run.id}/approve", json={"fingerprint": report["fingerprint"]})
        elif report["status"] in ("failed", "partial") and run.retries < MOST_RETRIES:
            self._ask("POST", f"/{run.id}/retry")
            run.retries += 1
        elif report["status"] != "running":
            tasks = [{name: task[name] for name in ("status", "output")} for task in report["tasks"]]
            run.report = {name: report[name] for name in ("status", "spent_usd", "worst_case_usd")}
            run.report["tasks"] = tasks
            self.open.remove(run)
            self.ended.append(run)

    def _ask(self, method: str, path: str, **options: Any) -> Json:
        try:
            reply = self.http.request(method, f"{self.address()}/api/v1/runs{path}", **options)
        except httpx.ConnectError:  # That server is starting, and another may be up.
            reply = self.http.request(method, f"{self.address()}/api/v1/runs{path}", **options)
        if reply.status_code == 503:
            raise Unavailable
        # A step may come too late, as a cancel for a run that has just ended.
        return {} if reply.status_code == 409 and path else dict(reply.raise_for_status().json())


class Unavailable(Exception):
    pass
