"""How a bake-off came out."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import groupby
from math import hypot
from statistics import fmean
from typing import Any

from django.db.models import Sum
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from catalog.common.money import ZERO
from finops.identity.actors import Actor
from finops.models import Entry
from routing.learning.quality.standings import Z_95, Quality
from routing.markdown.store import rendered
from routing.models import Attempt, Run, Task
from routing.models.bakeoffs import Bakeoff, Trial
from routing.wording import say

ENDINGS = {
    "stopped": _("the bake-off was stopped"),
    "interrupted": _("its worker died during the call, which is not paid for again"),
    "not_replayable": _("the task can no longer be replayed"),
}
# A call that ended so is the model's own failure, and counts as a score of 0.
UNUSABLE = (Attempt.Outcome.REFUSED, Attempt.Outcome.INVALID, Attempt.Outcome.TRUNCATED)


@dataclass(frozen=True)
class Entrant:
    model: str
    quality: Quality | None
    judges: list[str]
    cost: Decimal | None
    seconds: float | None
    # Why trials have no score, and how many.
    unscored: list[tuple[str, int]]
    # The judge scored it on at least half of the tasks. No other model can win or be adopted.
    is_ranked: bool


@dataclass(frozen=True)
class Comparison:
    task: Task
    # Each with its answer as HTML, and why it has no score.
    answers: list[tuple[Trial, SafeString, str]]


class Results:
    def __init__(self, bakeoff: Bakeoff) -> None:
        self.bakeoff, self.trials = bakeoff, list(bakeoff.trials.defer("answer"))
        self.ended = sum(trial.stage == Trial.Stage.ENDED for trial in self.trials)

    @cached_property
    def spent(self) -> Decimal:
        return Entry.objects.filter(budget=self.bakeoff.budget_id).aggregate(sum=Sum("amount"))["sum"] or ZERO

    @cached_property
    def entrants(self) -> list[Entrant]:
        """The models, best first and then cheapest, compared on the tasks that all of them share."""
        marked = [trial for trial in self.trials if _mark(trial) is not None]
        tasks = {trial.task_id for trial in marked}
        own = ({t.task_id for t in marked if t.model == alias} for alias in self.bakeoff.aliases)
        # A model that was mostly out of reach must not shrink the comparison of the others.
        least = len(tasks) / 2
        common = tasks.intersection(*(each for each in own if len(each) >= least))
        found = [self._entrant(alias, common, least) for alias in self.bakeoff.aliases]
        return sorted(
            found,
            key=lambda e: (not e.is_ranked, -round(e.quality.mean, 2) if e.quality else 1, e.cost or ZERO),
        )

    @property
    def winner(self) -> Entrant | None:
        scored = [each for each in self.entrants if each.quality]
        return scored[0] if len(scored) > 1 and scored[0].is_ranked and self.bakeoff.finished_at else None

    @property
    def is_clear(self) -> bool:
        first, second = (each.quality for each in self.entrants[:2])
        return bool(first and second and first.mean - second.mean > Z_95 * hypot(first.error, second.error))

    def comparisons(self, actor: Actor) -> list[Comparison]:
        readable = self.bakeoff.trials.filter(task__run__in=Run.objects.visible_to(actor))
        return [
            Comparison(
                task, [(each, rendered(each.answer, each).html({}, ()), _why(each)) for each in trials]
            )
            for task, trials in groupby(readable.select_related("task"), key=lambda trial: trial.task)
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "id": str(self.bakeoff.pk),
            "type": self.bakeoff.task_type,
            "tenant": self.bakeoff.tenant.name,
            "estimate_usd": str(self.bakeoff.estimate),
            "cost_usd": str(self.spent),
            "winner": self.winner and self.winner.model,
            "models": [
                {
                    "model": each.model,
                    "score": each.quality and each.quality.mean,
                    "scores": each.quality.count if each.quality else 0,
                    "ranked": each.is_ranked,
                    "judges": each.judges,
                    "cost_usd": None if each.cost is None else str(each.cost),
                    "seconds": each.seconds,
                    "unscored": dict(each.unscored),
                }
                for each in self.entrants
            ],
        }

    def _entrant(self, alias: str, common: set[int], least: float) -> Entrant:
        own = [trial for trial in self.trials if trial.model == alias]
        counted = [trial for trial in own if trial.task_id in common and trial.score is not None]
        scores = [mark for trial in own if trial.task_id in common and (mark := _mark(trial)) is not None]
        costs = [trial.cost for trial in counted or own if trial.cost is not None]
        latencies = [trial.latency_ms for trial in counted or own if trial.latency_ms is not None]
        return Entrant(
            alias,
            Quality.of(scores) if scores else None,
            sorted({trial.judge for trial in counted}),
            round(sum(costs, ZERO) / len(costs), 8) if costs else None,
            fmean(latencies) / 1000 if latencies else None,
            Counter(_why(trial) for trial in own if trial.why).most_common(),
            bool(scores) and sum(trial.score is not None for trial in own) >= least,
        )


def _mark(trial: Trial) -> float | None:
    return 0.0 if trial.why and trial.why.get("outcome") in UNUSABLE else trial.score


def _why(trial: Trial) -> str:
    if trial.why and trial.why["code"] == "unanswered":
        return str(dict(Attempt.Outcome.choices).get(trial.why["outcome"], trial.why["outcome"]))
    return str(ENDINGS.get(trial.why["code"]) or say(trial.why)) if trial.why else ""
