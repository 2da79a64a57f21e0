"""The tools that the server offers. Each is a call of the API, with that call's scope and shapes."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from pydantic import Field

from catalog.common.errors import BadInput
from catalog.common.locks import release_connection
from finops.api.basics import Body, KeyRequest
from finops.models.keys import Scope
from retrieval import api as retrieval
from routing.api import runs
from routing.api.shapes import Approval, NewRun
from routing.models import Run

POLL_SECONDS = 0.25
INSTRUCTIONS = (
    "Turns a request into a priced plan of tasks and runs it across LLM providers, under spending ceilings. "
    "Call plan, show the price, then run; while the status is planning or running, call read_run. A run "
    "that is waiting needs a person, on its page: see waits_for. Money is a decimal string, in US dollars."
)

Json = dict[str, Any]


class Patient(Body):
    # Many clients give up on a call after a minute.
    wait_seconds: float = Field(20, ge=0, le=50, description="How long to wait for it to stop working.")


class Planning(NewRun, Patient):
    idempotency_key: str = Field("", max_length=255, description="Sent twice with one key, it makes one run.")


class RunId(Body):
    run_id: UUID


class Starting(RunId, Approval, Patient):
    pass


class Reading(RunId, Patient):
    pass


def plan(request: KeyRequest, order: Planning) -> Json:
    new_run = NewRun.model_construct(**{name: getattr(order, name) for name in NewRun.model_fields})
    placed = runs.create_run(request, new_run, order.idempotency_key).value
    return _once_at_rest(request, UUID(placed["id"]), order)


def run(request: KeyRequest, start: Starting) -> Json:
    # The API's approval also passes a sign-off, which is a person's to give.
    if not runs.visible_runs(request).filter(pk=start.run_id).exclude(approved_at=None).exists():
        runs.approve_run(request, start.run_id, start)
    return _once_at_rest(request, start.run_id, start)


def read_run(request: KeyRequest, reading: Reading) -> Json:
    return _once_at_rest(request, reading.run_id, reading)


def cancel_run(request: KeyRequest, which: RunId) -> Json:
    return runs.cancel_run(request, which.run_id)


def search(request: KeyRequest, question: retrieval.Question) -> Json:
    found = retrieval.search_documents(request, question)
    return {"passages": [retrieval.Hit.from_orm(passage).model_dump() for passage in found]}


def _once_at_rest(request: KeyRequest, run_id: UUID, patient: Patient) -> Json:
    working = runs.visible_runs(request).filter(
        pk=run_id, status__in=[Run.Status.PLANNING, Run.Status.RUNNING]
    )
    deadline = time.monotonic() + patient.wait_seconds
    while time.monotonic() < deadline and working.exists():
        release_connection()
        time.sleep(POLL_SECONDS)
    return runs.get_run(request, run_id)


@dataclass(frozen=True)
class Offer:
    call: Callable[[KeyRequest, Any], Json]
    arguments: type[Body]
    scope: Scope
    description: str
    only_reads: bool = False


OFFERS = {
    offer.call.__name__: offer
    for offer in (
        Offer(
            plan,
            Planning,
            Scope.RUNS,
            "Turn a request in plain language, or a written plan, into tasks with an estimate and a worst "
            "case. Only the planning call is paid, unless approve is true.",
        ),
        Offer(run, Starting, Scope.RUNS, "Approve a planned run. It then spends money, within its ceilings."),
        Offer(read_run, Reading, Scope.RUNS, "A run's status, cost, answers and sources.", only_reads=True),
        Offer(cancel_run, RunId, Scope.RUNS, "Stop a run. Its calls end within 10 seconds."),
        Offer(
            search,
            retrieval.Question,
            Scope.SEARCH,
            "Find passages in a collection of the team's documents, the best first. If the collection is "
            "unknown, the error lists those that there are.",
            only_reads=True,
        ),
    )
}


def offer_named(name: str) -> Offer:
    if name not in OFFERS:
        raise BadInput(_("There is no tool “%(name)s”.") % {"name": name[:80]})
    return OFFERS[name]
