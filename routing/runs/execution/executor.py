"""Walking a claimed task down its chain until it has an answer, must wait, or has nothing left to try."""

import logging
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.db import DatabaseError
from django.utils import timezone

from catalog.common import resumable, sql
from catalog.common.leases import LeaseLostError
from catalog.common.locks import RUN, locked
from finops.ceilings import waiters
from finops.ledger import events
from finops.metering.cancelling import hanging_up_if_cancelled
from finops.metering.door import screened
from finops.metering.holds import Admitted
from finops.metering.sending import send
from finops.metering.walk import Queue, Send, Stop, TurnedAway, Wait
from finops.privacy.screening import Screening
from routing.calls.chain import ChainWalk, openrouter_followers, tries_of
from routing.models import Attempt, Run
from routing.router.outputs import Option, Reason, reason
from routing.runs.execution import outcomes, overnight
from routing.runs.handlers import HANDLERS, TaskHandler
from routing.runs.lifecycle import endings
from routing.runs.prompting.basis import Basis
from routing.runs.state import waking
from routing.runs.state.claims import Claim, claim_next
from routing.runs.transcripts import recording
from routing.runs.transcripts.fragments import Cut

# A task that waits for headroom is woken when its turn comes. It also asks again this often.
PLACE_RENEWAL = timedelta(seconds=10)

log = logging.getLogger(__name__)


class _Cancelled(Exception):
    pass


def next_job(own_run: UUID | None = None) -> Callable[[], None] | None:
    """Claim a due task, or else a due batch, and give the work to do on it."""
    if claim := claim_next(own_run):
        return partial(execute, claim)
    lease = overnight.claim_batch(own_run)
    return partial(overnight.tend, lease) if lease else None


def execute(claim: Claim) -> None:
    try:
        with claim:
            turned_away: TurnedAway = {}
            while claim.is_held():
                with hanging_up_if_cancelled(_cancelled_among, claim.task.run_id):
                    _take_a_step(HANDLERS[claim.task.kind](claim), turned_away)
    except LeaseLostError:
        pass
    except _Cancelled:
        with locked(RUN.of(claim.task.run_id)):
            endings.cancel(claim)
    except DatabaseError:
        log.exception("Task %s lost the database, and will be claimed again after its lease", claim.task.pk)
    except Exception as error:
        log.exception("Task %s broke", claim.task.pk)
        endings.fail(claim, reason("internal_error", error=type(error).__name__))


def _cancelled_among(runs: Collection[UUID]) -> Iterable[UUID]:
    return Run.objects.filter(pk__in=runs, status=Run.Status.CANCELLED).values_list("pk", flat=True)


def _take_a_step(handler: TaskHandler, turned_away: TurnedAway) -> None:
    claim = handler.claim
    if handler.run.status == Run.Status.CANCELLED:
        raise _Cancelled
    if handler.spec.type not in handler.policy.type_by_name:
        endings.fail(claim, reason("type_gone", type=handler.spec.type))
        return

    if handler.prepare():
        return

    walk = ChainWalk(
        handler.caller,
        handler.options(turned_away),
        handler.policy,
        turned_away=turned_away,
        tries=tries_of(handler.attempts, handler.policy),
        ticket=waking.ticket(claim.task.pk),
        outage_since=claim.task.outage_since,
    )
    move = walk.next_move(now := timezone.now())
    approved = f"{handler.choice.model}@{handler.choice.provider}"
    _list_as_skipped(handler, list(walk.passed_over(move, approved)))
    if isinstance(move, Send):
        option = walk.option(move.target)
        dispatch = handler.dispatch(option, openrouter_followers(move))
        dispatch = replace(dispatch, order=(order := screened(dispatch.order)))
        on_held = partial(
            _open_attempt,
            handler,
            option,
            order.screening,
            recording.prompt_of(order.outgoing),
            handler.basis,
        )
        record = partial(outcomes.record, handler, dispatch)
        if dispatch.order.target.is_batch:
            overnight.park(claim, walk, move, dispatch, on_held)
        else:
            resumable.run(
                send(walk, move, dispatch.order, on_held=on_held, on_event=claim.hear, on_settled=record)
            )
        if not walk.queued_for:
            return
        move = walk.next_move(now := timezone.now())
    with locked(RUN.of(claim.task.run_id)):
        match move:
            case Queue(scope):
                why = reason("waiting_for_headroom", scope=scope)
                endings.put_aside(claim, now + PLACE_RENEWAL, why, walk.outage_since)
            case Wait(until):
                waiters.leave([walk.ticket])
                endings.put_aside(claim, until, reason("waiting_out_an_outage"), walk.outage_since or now)
            case Stop():
                endings.fail(claim, _last_word(handler, walk), handler.cut.text if handler.cut else "")


def _open_attempt(
    handler: TaskHandler,
    option: Option,
    screening: Screening | None,
    prompt: Cut,
    basis: Basis | None,
    admitted: Admitted,
) -> None:
    """Record an attempt in the hold's transaction, so a cancelled run or doubled message pays nothing."""
    if endings.is_cancelled(handler.claim):
        raise _Cancelled
    attempt = _attempt(handler, option, call=admitted.hold.call, cap=admitted.cap, basis=basis)
    handler.claim.start_call(attempt.model, attempt.provider)
    if screening and screening.action:
        attempt.personal_data = reason(f"personal_data_{screening.action}", kinds=list(screening.kinds))
    attempt.prompt_address = prompt.save(handler.run.pk)
    sql.insert(attempt)


def _list_as_skipped(handler: TaskHandler, passed_over: list[tuple[Option, Reason]]) -> None:
    listed = {attempt.endpoint for attempt in handler.attempts}
    skipped = [
        _attempt(handler, option, outcome=Attempt.Outcome.SKIPPED, reason=reason("skipped", why=why))
        for option, why in passed_over
        if option.target.key not in listed
    ]
    if not skipped:
        return
    with locked(RUN.of(handler.run.pk)):
        Attempt.objects.bulk_create(skipped)
        for scope in {why["scope"] for _, why in passed_over if "scope" in why}:
            events.turned_away.send(Attempt, scope=scope)


def _attempt(handler: TaskHandler, option: Option, **values: object) -> Attempt:
    target, task = option.target, handler.task
    return Attempt(
        task=task, round=task.round, model=target.model.alias, provider=target.provider.name, **values
    )


def _last_word(handler: TaskHandler, walk: ChainWalk) -> Reason:
    """Why the task failed. It names the ceiling if money stopped it, since a person can change that."""
    options = walk.options
    for option in options:
        if option.unfit and option.unfit.kind == "budget":
            return reason("out_of_money", model=option.target.model.alias, why=option.unfit.reason)
    if walk.refused_kinds and not walk.tries:
        return reason("personal_data_refused", kinds=list(walk.refused_kinds))
    if options and all(option.target.provider.name in handler.situation.out_of_route for option in options):
        return reason("accounts_out")
    if handler.cut:
        return reason("cut", cap=handler.cut.cap)
    if walk.retry_at(timezone.now()):
        return reason("outage_outlasted")
    return reason("no_step_left" if options else "no_model_set_up")
