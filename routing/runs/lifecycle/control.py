"""What a person can do to a run: approve, cancel, retry, change its budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from catalog.common.amounts import show_usd
from catalog.common.errors import Problem
from catalog.common.locks import RUN, locked
from finops.ceilings import waiters
from finops.ceilings.setting import check_budget
from finops.identity.actors import Actor
from finops.ledger import events
from finops.models import Budget
from routing.history.situations import local_sight
from routing.models import Kind, Pause, Run, Step, Task
from routing.policy.versions import current_policy
from routing.router.outputs import reason
from routing.runs.lifecycle import keeping, limits, preview, progress
from routing.runs.lifecycle.submission import checked_title
from routing.runs.state import readers, waking, withdrawal
from routing.runs.state.events import run_cancelled
from routing.wording import say


class NotAsShown(Problem):
    """What would run is no longer what its approver saw."""


def reprice(run: Run) -> None:
    if run.has_media:  # Under the lock, the local server would not be asked again.
        local_sight(current_policy())
    with locked(RUN.of(run.pk)):
        run.refresh_from_db()
        if run.status == Run.Status.PLANNED:
            preview.refresh(run)


def approve(actor: Actor, run: Run, seen_estimate: Decimal | None = None, seen: str | None = None) -> None:
    """Start a planned run, unless it is dearer than `seen_estimate` or its fingerprint is not `seen`."""
    with changing(actor, run):
        if run.approved_at:
            if _differs_from(run, seen):
                raise Problem(_("This run was already approved, after its plan had changed."))
            return
        if run.status != Run.Status.PLANNED:
            raise Problem(_("Only a planned run can be approved."))
        run.charge_to(actor)
        shown = run.worst_case
        preview.refresh(run)
        keeping.check_may_keep(actor, run)
        is_dearer = seen_estimate is not None and run.estimate > seen_estimate
        has_changed = _differs_from(run, seen)
        if run.fits and not is_dearer and not has_changed:
            readers.lend_groups(actor, run)
            run.status, run.approved_at = Run.Status.RUNNING, timezone.now()
            run.promise_finish(run.offer)
            run.save(update_fields=["status", "approved_at", "started_by", "finish_by"])
            # A fallback's price can raise the worst case and leave the estimate as it was.
            limits.hold_to(run, min(shown, run.worst_case) if seen else run.worst_case)
            progress.advance(run)
            return
        for scope in {note["scope"] for note in run.notes if note["code"] == "does_not_fit"}:
            events.turned_away.send(Run, scope=scope)
    # Raised outside the transaction, so that the fresh preview is kept.
    if not run.fits:
        raise Problem(" ".join([_("This plan cannot be approved."), *map(say, run.notes)]))
    if has_changed:
        raise NotAsShown(_("A task or its model has changed since you saw it. Look at the plan again."))
    message = _("The estimate has risen to %(estimate)s since you saw it. Look at the plan again.")
    raise NotAsShown(message % {"estimate": show_usd(run.estimate)})


def set_budget(actor: Actor, run: Run, budget: Decimal | None) -> None:
    with changing(actor, run):
        if run.status != Run.Status.PLANNED:
            raise Problem(_("The budget can be changed only before approval, or with a retry."))
        store_budget(run, budget)
        preview.refresh(run)


def set_overnight(actor: Actor, run: Run, is_overnight: bool) -> None:
    """Choose between the two prices: before a plan is approved, or whenever a table is at rest."""
    with changing(actor, run):
        if run.is_overnight == is_overnight:
            return
        is_table = run.kind == Kind.TABLE
        if run.status in Run.ACTIVE if is_table else run.status != Run.Status.PLANNED:
            raise Problem(_("It has already started, so it is too late to choose between now and overnight."))
        run.is_overnight = is_overnight
        run.save(update_fields=["is_overnight"])
        if not is_table:
            preview.refresh(run)


def set_keeping(actor: Actor, run: Run, keeps: bool) -> None:
    """Choose whether the tasks that are the same as in an earlier run keep their answers."""
    with changing(actor, run):
        if run.keeps_unchanged == keeps:
            return
        if run.status != Run.Status.PLANNED or run.approved_at:
            raise Problem(_("Whether to keep answers can be chosen only before approval."))
        run.keeps_unchanged = keeps
        run.save(update_fields=["keeps_unchanged"])
        preview.refresh(run)


def rename(actor: Actor, run: Run, title: str) -> None:
    with changing(actor, run):
        run.title = checked_title(title)
        run.save(update_fields=["title"])


def cancel(actor: Actor, run: Run) -> None:
    """Cancel a run. Its calls in flight get a few seconds to end, and their workers then hang up."""
    with changing(actor, run):
        if run.status not in (*Run.UNDER_WAY, Run.Status.PLANNED):
            return
        run.status, run.finished_at = Run.Status.CANCELLED, timezone.now()
        run.save(update_fields=["status", "finished_at"])
        Pause.objects.open().filter(task__run=run).delete()
        pending = run.tasks.filter(status__in=[Task.Status.PENDING, Task.Status.WAITING])
        tickets = [waking.ticket(pk) for pk in pending.values_list("pk", flat=True)]
        pending.update(status=Task.Status.CANCELLED, due_at=None, status_reason=None)
        run_cancelled.send(Run, run=run)
        waiters.leave(tickets)


def retry(
    actor: Actor, run: Run, budget: Decimal | None = None, command_lease_until: datetime | None = None
) -> None:
    """Redo what is unfinished. A run that was never approved goes back to its preview."""
    with changing(actor, run):
        if run.status == Run.Status.DONE:
            return
        if budget is not None:
            store_budget(run, budget)
        readers.lend_groups(actor, run)
        run.charge_to(actor)
        has_plan, wanted = run.plan_tasks.exists(), limits.turned_away(run)
        withdrawal.undo_outdated_inputs(run)
        _search_again_where_nothing_was_found(run)
        stopped = [Task.Status.FAILED, Task.Status.BLOCKED, Task.Status.CANCELLED]
        # A fan-out joins its copies anew.
        reopen(
            run.tasks.filter(
                status=Task.Status.DONE, pk__in=run.tasks.filter(status__in=stopped).values("copy_of")
            )
        )
        reopen((run.plan_tasks if has_plan else run.tasks).filter(status__in=stopped))
        unapproved = Run.Status.PLANNED if has_plan else Run.Status.PLANNING
        if run.status != Run.Status.WAITING:
            run.status = Run.Status.RUNNING if run.approved_at else unapproved
        run.finished_at, run.command_lease_until = None, command_lease_until
        run.save(update_fields=["status", "finished_at", "command_lease_until", "started_by"])
        if run.status == Run.Status.PLANNED:
            preview.refresh(run)
            return
        if run.approved_at and run.kind == Kind.PLAN:
            limits.allow_the_rest(run, wanted)
        progress.advance(run)


@contextmanager
def changing(actor: Actor, run: Run) -> Iterator[None]:
    with locked(RUN.of(run.pk)):
        run.refresh_from_db(from_queryset=Run.objects.filter(is_forgotten=False))
        actor.tenant_to_spend_for(run.tenant.name)
        yield


def reopen(tasks: QuerySet[Task]) -> None:
    """Reset tasks for a new round, which starts their chains afresh."""
    tasks.update(
        status=Task.Status.PENDING,
        round=F("round") + 1,
        model="",
        provider="",
        outage_since=None,
        status_reason=None,
        finished_at=None,
    )


def _differs_from(run: Run, seen: str | None) -> bool:
    return seen is not None and seen != preview.fingerprint(list(run.plan_tasks))


def _search_again_where_nothing_was_found(run: Run) -> None:
    """Forget searches that found nothing, since documents may have been added."""
    tasks = list(run.plan_tasks.defer("output"))
    started = (task for task in tasks if task.status in (Task.Status.DONE, Task.Status.RUNNING))
    used = {key for task in started for key in task.depends_on}
    again = [
        task.pk
        for task in tasks
        if task.key not in used and (task.found_nothing or task.status_reason == reason("no_evidence"))
    ]
    Step.objects.filter(task__in=again).delete()
    Task.objects.filter(pk__in=again).update(status=Task.Status.FAILED, found_nothing=False, output="")


def store_budget(run: Run, budget: Decimal | None) -> None:
    check_budget(budget)
    Budget.objects.filter(pk=run.budget_id).update(amount=budget)
    run.refresh_from_db(fields=["budget"])
