"""Taking a due task under a lease, and keeping that lease while it runs."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from catalog.common import sql
from catalog.common.commits import skip_flush
from catalog.common.leases import Lease, LeaseLostError, clock
from catalog.common.locks import CLAIMS, MONEY, RUN, locked
from catalog.wire.events import Event, TextDelta
from finops.ledger.journal import close_lapsed_holds
from routing.models import Attempt, Run, Task
from routing.policy.versions import current_policy
from routing.router.outputs import Reason, reason
from routing.runs.state.live_text import LiveText

RUNNING = Task.Status.RUNNING
# The end of the lease of a task whose call waits in a batch. It is running, but on no thread.
PARKED = datetime(9000, 1, 1, tzinfo=UTC)
# The search starts from the few tasks that are due, and not from all the tasks of a long run.
DUE = """
    FROM routing_task JOIN routing_run run ON run.id = routing_task.run_id {joins}
    WHERE routing_task.id IN (SELECT id FROM routing_task WHERE due_at <= %s)
    AND routing_task.due_at <= %s AND (routing_task.status <> 'running' OR routing_task.due_at <= %s)
    AND {whose}
"""
OF_A_COMMAND = "run.id = %s"
OF_THE_SERVER = "(run.command_lease_until IS NULL OR run.command_lease_until <= %s)"
# The longest-due task of the tenant with the fewest running, from a run that has room for another.
BEST = """
    WITH leased AS (
        SELECT run_id, tenant_id FROM routing_task JOIN routing_run ON routing_run.id = run_id
        WHERE due_at > %s AND due_at < %s AND routing_task.status = 'running'
    )
    SELECT {{}} {due} AND COALESCE(of_run.running, 0) < %s
    ORDER BY COALESCE(of_tenant.running, 0), routing_task.due_at, routing_task.position LIMIT 1 {lock}
"""
COUNTS = """
    LEFT JOIN (SELECT run_id, COUNT(*) running FROM leased GROUP BY run_id) of_run ON of_run.run_id = run.id
    LEFT JOIN (SELECT tenant_id, COUNT(*) running FROM leased GROUP BY tenant_id) of_tenant
    ON of_tenant.tenant_id = run.tenant_id
"""


def count_due(among: Sequence[int] | None = None) -> int:
    """How many tasks a server could claim now: of all, or of those with these ids."""
    due, values = _due(None)
    some = "" if among is None else f"AND routing_task.id IN ({sql.slots(len(among)) or 'NULL'})"
    return sql.rows(f"SELECT COUNT(*) {due} {some}", [*values, *(among or ())])[0][0]


def claim_next(own_run: UUID | None = None) -> "Claim | None":
    due, values = _due(own_run)
    if not sql.rows(f"SELECT 1 {due} LIMIT 1", values):  # Most wake-ups end here, without taking the lock.
        return None
    rules = current_policy().rules
    with locked(CLAIMS):
        task = _best(own_run, rules.tasks_in_flight)
        if task is None:
            return None
        is_taken_over = task.status == RUNNING
        claim = _take(task, timedelta(seconds=rules.lease_seconds))
    if is_taken_over:
        with locked(RUN.of(task.run_id), MONEY):
            if claim.is_held():
                _write_off_lost_calls(task)
    return claim


def _due(own_run: UUID | None, joins: str = "") -> tuple[str, list[object]]:
    """For a server, in every run that no command holds; for a command, in its own."""
    now, lapsed = sql.moment(timezone.now()), sql.moment(clock.cutoff(Task))
    whose = [own_run.hex] if own_run else [sql.moment(clock.cutoff(Run))]
    return DUE.format(joins=joins, whose=OF_A_COMMAND if own_run else OF_THE_SERVER), [
        now,
        now,
        lapsed,
        *whose,
    ]


def _best(own_run: UUID | None, tasks_in_flight: int) -> Task | None:
    due, values = _due(own_run, COUNTS)
    lock = (
        "FOR NO KEY UPDATE OF routing_task SKIP LOCKED" if connection.features.has_select_for_update else ""
    )
    values = [sql.moment(clock.cutoff(Task)), sql.moment(PARKED), *values, tasks_in_flight]
    return next(iter(sql.load(Task, BEST.format(due=due, lock=lock), values)), None)


def _take(task: Task, length: timedelta) -> "Claim":
    """For a task that `_best` has found, whose row no one else can change meanwhile."""
    now = timezone.now()
    changes = {"claim": task.claim + 1, "due_at": now + length, "started_at": task.started_at or now}
    sql.update(Task, {"id": task.pk}, status=RUNNING, **changes)
    vars(task).update(status=RUNNING, **changes)
    if connection.vendor == "sqlite":  # The power cut that would lose this claim also ends its holder.
        skip_flush()
    return Claim(Task.objects.all(), task, length)


def _write_off_lost_calls(task: Task) -> None:
    lost = task.attempts.filter(outcome=Attempt.Outcome.CALLING)
    close_lapsed_holds(also=list(lost.values_list("call", flat=True)))
    lost.update(
        outcome=Attempt.Outcome.TRANSIENT,
        reason=reason("worker_lost"),
        is_blip=True,
        finished_at=timezone.now(),
    )


class Claim(Lease):
    """The right to work on a task. Renewals also save the text so far."""

    until_field, token_field = "due_at", "claim"

    def __init__(self, wanted: QuerySet[Task], task: Task, length: timedelta | None = None) -> None:
        super().__init__(wanted.filter(status=RUNNING), task, length)
        self.task, self._held = task, {"id": task.pk, "status": RUNNING, **self._token}
        self.forget_text()

    def is_held(self) -> bool:
        return sql.exists(Task, **self._held)

    def update(self, **changes: Any) -> None:
        if not sql.update(Task, self._held, **self._token, **changes):
            raise LeaseLostError

    def start_call(self, model: str, provider: str) -> None:
        self.update(model=model, provider=provider, output="", is_cut=False, status_reason=None)
        self.forget_text()

    def park(self, why: Reason) -> None:
        """End this claim, and leave the task to whoever settles its call."""
        if not self.row().update(due_at=PARKED, claim=F("claim") + 1, status_reason=why, outage_since=None):
            raise LeaseLostError

    def hear(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            self._text.add(event.text)

    def forget_text(self) -> None:
        self._text = LiveText()

    def is_due(self) -> bool:
        return self._text.is_due() or super().is_due()

    def renew(self, until: datetime) -> None:
        if not (live := self._text).is_due():
            self.row().update(due_at=until)
            return
        self.row().update(due_at=until, output=(text := live.whole()))
        transaction.on_commit(partial(live.note_saved, text))
