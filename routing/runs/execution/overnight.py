"""Parks a task while its call waits in a provider's batch, and takes it up again when the call is back."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import cast
from uuid import UUID

from django.db import DatabaseError, transaction
from django.db.models import Q, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from catalog.common import sql
from catalog.common.leases import clock
from catalog.wire.vocabulary import Failure, Request
from finops.metering.batches import gathering, tending
from finops.metering.batches.settling import Returned
from finops.metering.batches.tending import BatchLease
from finops.metering.holds import Admitted
from finops.metering.orders import Held
from finops.metering.walk import Send, Walk
from finops.models import Batch
from routing.calls.chain import FAILED_IN_A_BATCH
from routing.models import Attempt, Run, Task
from routing.policy.versions import current_policy
from routing.router.outputs import reason
from routing.runs.execution import outcomes
from routing.runs.handlers import HANDLERS, Dispatch
from routing.runs.lifecycle import endings, progress
from routing.runs.prompting.prompts import Prompt
from routing.runs.state import events, waking
from routing.runs.state.claims import PARKED, Claim, count_due

# A batch that no call has joined for this long goes, though other tasks of its run are still due.
LONGEST_GATHERING = timedelta(minutes=1)

log = logging.getLogger(__name__)

ANY_DUE = "SELECT 1 FROM finops_batch WHERE due_at <= %s LIMIT 1"


def park(
    claim: Claim, walk: Walk, move: Send, dispatch: Dispatch, on_held: Callable[[Admitted], None]
) -> None:
    """Put the call in a batch and give up the claim. If the door turns it away, the walk is told."""

    def leave(admitted: Admitted) -> None:
        on_held(admitted)
        claim.park(reason("waiting_in_a_batch", provider=move.target.provider.name))
        progress.advance(Run.objects.get(pk=claim.task.run_id))

    order = replace(dispatch.order, ticket=walk.ticket, bypass=move.bypass)
    answer = gathering.add(order, dispatch.prompt.digest, leave)
    if not isinstance(answer, Held):
        walk.note(move.target, answer, timezone.now())


def due_batches(own_run: UUID | None = None) -> QuerySet[Batch]:
    """For a server, those of every run that no command holds; for a command, its own."""
    if not sql.rows(ANY_DUE, [sql.moment(timezone.now())]):  # Most of the time there is none.
        return Batch.objects.none()
    if own_run:
        return tending.due_batches().filter(run=str(own_run))
    held = Run.objects.filter(command_lease_until__gt=clock.cutoff(Run))
    return tending.due_batches().exclude(run__in=[str(pk) for pk in held.values_list("pk", flat=True)])


def claim_batch(own_run: UUID | None = None) -> BatchLease | None:
    due = due_batches(own_run)
    return tending.claim_next(due, timedelta(seconds=current_policy().rules.lease_seconds)) if due else None


def tend(lease: BatchLease) -> None:
    tending.tend(lease, _is_complete, _take_back)


@receiver(events.run_cancelled)
def _cancel_batches(run: Run, **_: object) -> None:
    if Batch.objects.filter(run=str(run.pk)).exists():
        gathering.cancel(run.pk)


@receiver([events.run_cancelled, events.run_ended])
def _forget_the_latest_finish(run: Run, **_: object) -> None:
    if run.finish_by:
        run.finish_by = None
        run.save(update_fields=["finish_by"])


def _is_complete(batch: Batch) -> bool:
    """Whether no task of its run is on its way to a call, or about to be as another batch comes back."""
    now = timezone.now()
    if batch.joined_at < now - LONGEST_GATHERING:
        return True
    is_due = Q(status=Task.Status.PENDING, due_at__lte=now)
    is_preparing = Q(status=Task.Status.RUNNING, due_at__lt=PARKED, model="")
    coming_back = Batch.objects.filter(run=batch.run, stage=Batch.Stage.SENT, lease_until__gt=now)
    return not (
        coming_back.exists() or Task.objects.filter(is_due | is_preparing, run=UUID(batch.run)).exists()
    )


def _take_back(returned: Returned) -> None:
    task = Task.objects.filter(attempts__call=returned.settled.call, due_at=PARKED).first()
    if task is None:
        return
    claim = Claim(Task.objects.filter(due_at=PARKED), task)
    try:
        with transaction.atomic():
            _record(claim, returned)
    except DatabaseError:
        raise
    except Exception as error:  # Its entry must be written all the same.
        log.exception("Task %s broke", task.pk)
        endings.fail(claim, reason("internal_error", error=type(error).__name__))
    if claim.row().update(model="", provider=""):
        endings.put_aside(claim, timezone.now(), None, None)
        waking.wake_workers(count_due([task.pk]))


def _record(claim: Claim, returned: Returned) -> None:
    request, result = cast(Request, returned.order.request), returned.settled.result
    tools = request.tools, request.may_call_tools
    prompt = Prompt(request.instructions, request.turns, request.schema, *tools, digest=returned.note)
    outcomes.record(HANDLERS[claim.task.kind](claim), Dispatch(returned.order, prompt, ()), returned.settled)
    attempt = Attempt.objects.filter(call=returned.settled.call)
    if returned.was_cancelled:  # It counts for nothing, so a retry goes in a batch again.
        attempt.update(outcome=Attempt.Outcome.SKIPPED, reason=reason("batch_cancelled"))
    elif isinstance(result, Failure):
        attempt.update(reason=reason(FAILED_IN_A_BATCH, message=result.message))
