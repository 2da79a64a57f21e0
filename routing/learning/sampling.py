"""Picking answers for a judge, and judging them once their run is over."""

from collections.abc import Iterator
from datetime import timedelta
from uuid import UUID

from django.db.models import Model, Q, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from catalog.common import sql
from catalog.common.commits import at_commit
from catalog.common.leases import Lease
from catalog.common.locks import MONEY
from finops.metering.holds import Labels
from finops.models import Entry
from routing.learning.answers import can_be_judged, facts_of
from routing.learning.judge import Judged, score_answer
from routing.learning.past_prompts import as_material, prompt_behind
from routing.models import Run, Task
from routing.models.scores import Sample, Score
from routing.policy.versions import current_policy
from routing.runs.state.events import task_done

RETRY_AFTER = timedelta(minutes=10)
MOST_CLAIMS = 3
# All runs share a sampler's row, so it is written only as the answer commits.
OWE = """
    INSERT INTO routing_sampler (task_type, model, owed) VALUES (%s, %s, CAST(%s AS decimal))
    ON CONFLICT (task_type, model) DO UPDATE SET owed = ROUND(routing_sampler.owed + excluded.owed, 4)
"""
_IS_DUE = "task_type = %s AND model = %s AND owed >= 1"
PICK = f"""
    INSERT INTO routing_sample (task_id, due_at, claim) SELECT %s, %s, 0 FROM routing_sampler WHERE {_IS_DUE}
    ON CONFLICT (task_id) DO NOTHING
"""
REPAY = f"UPDATE routing_sampler SET owed = ROUND(owed - 1, 4) WHERE {_IS_DUE}"


@receiver(task_done)
def _pick(task_id: int, run: Run, **_: object) -> None:
    share = current_policy().rules.judged_share
    if not share:
        return
    (task,) = sql.find(Task, id=task_id)
    task.run = run
    if _may_go_to_a_judge(task):
        pair = task.spec.type, task.model
        at_commit(OWE, [*pair, str(share)], MONEY)
        at_commit(PICK, [task_id, timezone.now(), *pair], MONEY)
        at_commit(REPAY, pair, MONEY)


def _may_go_to_a_judge(task: Task) -> bool:
    return can_be_judged(task) and not task.run.has_an_only_task


def due_samples(own_run: UUID | None = None) -> QuerySet[Sample]:
    """The samples whose runs have ended, so that judging takes no headroom or time from a run."""
    due = Sample.objects.filter(SampleLease.free(Sample)).exclude(task__run__status__in=Run.UNDER_WAY)
    return due.filter(task__run=own_run) if own_run else due


def claims(own_run: UUID | None = None) -> Iterator["SampleLease"]:
    """Lazy: each is claimed only when the caller is ready for it."""
    while sample := due_samples(own_run).select_related("task__run__tenant").order_by("due_at").first():
        if lease := SampleLease.claim(Sample.objects.all(), sample):
            yield lease


class SampleLease(Lease):
    """The right to judge a sample."""

    until_field, token_field, length = "due_at", "claim", timedelta(seconds=60)

    @classmethod
    def free(cls, model: type[Model]) -> Q:
        return Q(claim=0, due_at__lte=timezone.now()) | cls.lapsed(model)

    def judge(self) -> None:
        task = self.subject.task
        kind = current_policy().type_by_name.get(task.spec.type)
        may_pass = False
        if kind and _may_go_to_a_judge(task) and self.subject.claim <= MOST_CLAIMS:
            tenant = task.run.tenant
            labels = Labels(tenant.name, Entry.Purpose.JUDGE, task_type=kind.name)
            with self:
                material = as_material(prompt_behind(task, kind))
                outcome = score_answer(
                    tenant, kind.name, material, task.output, task.model, labels, self._keep
                )
            may_pass = not isinstance(outcome, Judged) and outcome.may_pass
        if may_pass:
            self.release(RETRY_AFTER)
        else:
            self.row().delete()

    def _keep(self, judged: Judged) -> None:
        """The first score counts, even from a worker that has lost its lease."""
        if Sample.objects.filter(pk=self.subject.pk).delete()[0]:
            task = self.subject.task
            Score.objects.create(
                task=task, value=judged.value, source=Score.Source.JUDGE, judge=judged.judge, **facts_of(task)
            )
