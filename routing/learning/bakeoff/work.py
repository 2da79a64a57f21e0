"""Running a bake-off. The rows say what is left, so any process can take over from a dead one."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial

from celery import shared_task
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from catalog.common.leases import Lease
from catalog.wire.vocabulary import Failure, Reply
from finops.metering.callers import BAKEOFF
from finops.metering.cancelling import hanging_up_if_cancelled
from finops.metering.holds import Admitted, Labels, OverCeiling, Waiting
from finops.metering.orders import Settled
from finops.metering.sending import send_in_turn
from finops.metering.settlement import outcome_of
from routing.calls.chain import reason_for
from routing.history import digest
from routing.history.situations import situation_now
from routing.learning import judge
from routing.learning.bakeoff.replays import Replay, replayable
from routing.models.bakeoffs import Bakeoff, Trial
from routing.models.scores import Score
from routing.models.upkeep import PassedProbe
from routing.policy.versions import current_policy
from routing.router.access import Access
from routing.router.outputs import Reason, reason
from routing.runs.prompting.citations import PROVIDER_CITATION

Stage = Trial.Stage


class BakeoffLease(Lease):
    """One that has to wait for headroom lets it run out. Each trial's stage fences off an earlier holder."""

    token_field = None


class _Taken(Exception):
    """Another worker has the trial, or the bake-off was stopped."""


@shared_task(name="routing.bakeoffs")
def work_on_abandoned() -> None:
    unfinished = Bakeoff.objects.filter(finished_at=None)
    for bakeoff in unfinished:
        if BakeoffLease.claim(unfinished, bakeoff):
            # Such a call may have been billed, so it is not made again.
            _end(bakeoff.trials.filter(stage__in=[Stage.ASKING, Stage.JUDGING]), reason("interrupted"))
            work(bakeoff)


def work(bakeoff: Bakeoff) -> bool:
    """Run the trials that are left. False if it has to wait for other calls, and should be called again."""
    row = Bakeoff.objects.filter(pk=bakeoff.pk)
    unstarted = bakeoff.trials.filter(stage__in=[Stage.WAITING, Stage.ANSWERED])
    with BakeoffLease(row, bakeoff):
        while trial := unstarted.select_related("task__run__tenant").first():
            with suppress(_Taken), hanging_up_if_cancelled(_stopped_among, trial.pk):
                if not _advance(bakeoff, trial):
                    return False
    digest.refresh()  # Routing reads the sums, and the next plan must see these scores.
    with transaction.atomic():
        if not bakeoff.trials.exclude(stage=Stage.ENDED).exists():
            row.filter(finished_at=None).update(finished_at=timezone.now())
    bakeoff.refresh_from_db()
    return bakeoff.finished_at is not None


def stop(bakeoff: Bakeoff) -> None:
    """Ask for no more answers. A call in flight is soon hung up on, and an answer in hand still judged."""
    with transaction.atomic():
        _end(bakeoff.trials.filter(stage=Stage.WAITING), reason("stopped"))
        bakeoff.trials.filter(stage__in=[Stage.ASKING, Stage.JUDGING]).update(why=reason("stopped"))
    digest.refresh()


def _stopped_among(trials: Collection[int]) -> Iterable[int]:
    return Trial.objects.filter(pk__in=trials, why__code="stopped").values_list("pk", flat=True)


def _advance(bakeoff: Bakeoff, trial: Trial) -> bool:
    policy, tenant = current_policy(), trial.task.run.tenant
    is_replayable = replayable(tenant, bakeoff.task_type).filter(pk=trial.task_id).exists()
    if not is_replayable or bakeoff.task_type not in policy.type_by_name:
        _end(_row(trial).filter(stage=trial.stage), reason("not_replayable"))
        return True
    replay = Replay(trial.task, Access(policy, situation_now(policy, tenant)))
    return (_ask if trial.stage == Stage.WAITING else _judge)(bakeoff, trial, replay)


def _ask(bakeoff: Bakeoff, trial: Trial, replay: Replay) -> bool:
    def begin(_: Admitted) -> None:
        if not _row(trial).filter(stage=Stage.WAITING).update(stage=Stage.ASKING):
            raise _Taken

    orders = replay.orders(trial.model, _labels(bakeoff, "bakeoff"))
    if not isinstance(orders, list):
        _end(_row(trial).filter(stage=Stage.WAITING), orders)
        return True
    _, last = send_in_turn(BAKEOFF, orders, on_held=begin, on_settled=partial(_keep_answer, trial))[-1]
    if isinstance(last, Settled | Waiting):
        return isinstance(last, Settled)
    is_out_of_money = isinstance(last, OverCeiling) and not last.scope.startswith("provider:")
    _end((bakeoff.trials if is_out_of_money else _row(trial)).filter(stage=Stage.WAITING), reason_for(last))
    return True


def _keep_answer(trial: Trial, settled: Settled) -> None:
    result, target = settled.result, settled.target
    if not result.surely_free:
        _row(trial).update(cost=settled.cost, latency_ms=round(settled.seconds * 1000))
    if isinstance(result, Reply) and result.stop == "end":
        _row(trial).update(stage=Stage.ANSWERED, answer=_with_sources(result), why=None)
        # A real call has succeeded, which is all that a candidate's activation asks.
        PassedProbe.objects.get_or_create(provider=target.provider.name, api_id=target.endpoint.api_id)
    elif isinstance(result, Failure) and result.hung_up:
        _end(_row(trial), reason("stopped"))
    else:
        _end(_row(trial), reason("unanswered", outcome=outcome_of(result)))


def _with_sources(reply: Reply) -> str:
    listed = (f"- [W{number}] {each.title} {each.url}" for number, each in enumerate(reply.sources, 1))
    return "\n".join([PROVIDER_CITATION.sub(r"[W\1]", reply.turn.text), "", *listed]).rstrip()


def _judge(bakeoff: Bakeoff, trial: Trial, replay: Replay) -> bool:
    def keep(judged: judge.Judged) -> None:
        _row(trial).update(stage=Stage.ENDED, score=judged.value, judge=judged.judge, why=None)
        Score.objects.create(
            task_type=bakeoff.task_type,
            model=trial.model,
            tenant=bakeoff.tenant,
            value=judged.value,
            source=Score.Source.JUDGE,
            judge=judged.judge,
            task=trial.task,
            cost=trial.cost,
            latency_ms=trial.latency_ms,
            from_bakeoff=True,
        )

    with transaction.atomic():
        if not _row(trial).filter(stage=Stage.ANSWERED).update(stage=Stage.JUDGING):
            raise _Taken
    tenant, labels = trial.task.run.tenant, _labels(bakeoff, "judge")
    outcome = judge.score_answer(
        tenant, bakeoff.task_type, replay.material, trial.answer, trial.model, labels, keep
    )
    if isinstance(outcome, judge.Unscored):
        if outcome.may_pass and outcome.why["code"] == "waiting_for_headroom":
            with transaction.atomic():
                _row(trial).update(stage=Stage.ANSWERED)
            return False
        _end(_row(trial), outcome.why)
        if outcome.why["code"] == "over_ceiling":  # Further answers could not be judged either.
            _end(bakeoff.trials.filter(stage=Stage.WAITING), outcome.why)
    return True


def _labels(bakeoff: Bakeoff, purpose: str) -> Labels:
    return Labels(
        bakeoff.tenant.name, purpose, bakeoff.author, task_type=bakeoff.task_type, budget_id=bakeoff.budget_id
    )


def _row(trial: Trial) -> QuerySet[Trial]:
    return Trial.objects.filter(pk=trial.pk)


def _end(trials: QuerySet[Trial], why: Reason | None) -> None:
    with transaction.atomic():
        trials.update(stage=Stage.ENDED, why=why)
