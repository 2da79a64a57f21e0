"""A run's page as parts, each with a fingerprint, so that a poll sends only what has changed."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from decimal import ROUND_UP, Decimal
from functools import cached_property
from typing import Any
from zlib import crc32

from django.utils import timezone

from catalog.common.errors import Problem
from catalog.common.money import plain
from finops.ceilings.setting import run_ceiling
from finops.identity.actors import Actor
from finops.ledger.scopes import describe
from routing.answers import questions
from routing.answers.forms import QuestionForm
from routing.models import Attachment, Run
from routing.runs.lifecycle.forms import BudgetForm, TitleForm
from routing.runs.reporting.report import RunReport
from routing.runs.reporting.stops import Stop
from routing.runs.reporting.tasks import TaskReport
from routing.views import graph_picture

CENT = Decimal("0.01")
# The fingerprints travel in a poll's address, whose length servers limit.
MOST_GROUPS = 250


@dataclass(frozen=True)
class TaskPart:
    task: TaskReport
    # A task's own id may be any text, so the page goes by its position.
    anchor: str
    is_final: bool
    node: graph_picture.Node | None

    @property
    def facts(self) -> tuple[object, ...]:
        task, row = self.task, self.task.row
        attempts = [(each.row.outcome, each.spent, each.is_unconfirmed) for each in task.attempts]
        return (
            row.status,
            row.status_reason,
            row.output,
            row.state,
            task.model,
            task.provider,
            attempts,
            task.steps,
            task.server_calls,
        )


@dataclass(frozen=True)
class Changes:
    parts: set[str]
    tasks: list[TaskPart]


class RunPage:
    def __init__(self, run: Run, actor: Actor) -> None:
        self.run, self.actor, self.report = run, actor, RunReport(run)
        self.may_act = run.tenant.name in actor.spendable_tenants
        # The template that shows the run: the two stages before approval have one each.
        self.stage = run.status if run.status in (Run.Status.PLANNING, Run.Status.PLANNED) else "work"
        if run.status == Run.Status.WAITING and not run.approved_at:
            self.stage = Run.Status.PLANNING

    def context(self) -> dict[str, Any]:
        forms = {"budget_form": BudgetForm(self.run), "title_form": TitleForm(self.run)}
        return {
            "page": self,
            "run": self.run,
            "report": self.report,
            "question_form": QuestionForm(),
            **forms,
        }

    @cached_property
    def picture(self) -> graph_picture.Picture:
        return graph_picture.draw(graph_picture.with_copies([task.row for task in self.report.tasks]))

    @cached_property
    def tasks(self) -> list[TaskPart]:
        """The planning call, then the plan's tasks."""
        planner, finals = self.report.planner, set(self.report.finals)
        parts = [TaskPart(planner, "planner", False, None)] if planner else []
        if self.stage == Run.Status.PLANNING:
            return parts
        return parts + [
            TaskPart(task, str(task.row.position + 1), task in finals, self.picture.nodes.get(task.row.key))
            for task in self.report.tasks
        ]

    @property
    def plan_tasks(self) -> list[TaskPart]:
        return [part for part in self.tasks if part.node]

    @property
    def counts(self) -> Counter[str]:
        """The tasks by status, as they are drawn: a task's copies count in its place."""
        return Counter(part.task.row.status for part in self.plan_tasks)

    @property
    def pictures(self) -> list[Attachment]:
        return [file for file in self.report.files if file.is_picture]

    @property
    def finals(self) -> list[TaskPart]:
        return [part for part in self.tasks if part.is_final]

    @cached_property
    def unsigned(self) -> set[str]:
        """The tasks whose texts are shown beside a decision, and are not yet answers."""
        return {each.task.spec.checks or each.task.key for each in self.report.waits_for}

    @property
    def stops(self) -> list[tuple[Stop, list[TaskPart]]]:
        stops = self.report.stops.items()
        return [(stop, [part for part in self.tasks if part.task in tasks]) for stop, tasks in stops]

    @property
    def needs_a_higher_budget(self) -> bool:
        return any("budget" in stop.remedies for stop in self.report.stops)

    @property
    def has_stopped_revision(self) -> bool:
        return any(task.earlier for task in self.report.tasks)

    @property
    def can_retry(self) -> bool:
        return self.may_act and not self.report.is_live and self.run.status != Run.Status.DONE

    @property
    def takes_questions(self) -> bool:
        return self.may_act and self.run.status in questions.FINISHED

    @property
    def is_answering(self) -> bool:
        return any(asked.row.status in questions.UNFINISHED for asked in self.report.questions)

    @cached_property
    def question_price(self) -> questions.Price | dict[str, str]:
        """Or only its `obstacle`, where no question can be priced."""
        try:
            return questions.price(self.actor, self.run)
        except Problem as problem:
            return {"obstacle": str(problem)}

    @property
    def elapsed(self) -> timedelta | None:
        start = self.run.approved_at
        return (self.run.finished_at or timezone.now()) - start if start else None

    @property
    def exact_estimate(self) -> str:
        return plain(self.run.estimate)

    @property
    def headroom(self) -> dict[str, Any] | None:
        tightest = self.report.tightest_ceiling
        return {"scope": describe(tightest[0]), "amount": tightest[1]} if tightest else None

    @property
    def budget_that_fits(self) -> Decimal | None:
        """A budget that would do where the run's is too small, covering the planning already paid for."""
        budget, ceiling = self.run.budget.amount, run_ceiling()
        needs = self.run.needs + self.report.spent
        enough = needs.quantize(CENT, ROUND_UP)
        is_short = not self.run.fits and budget is not None and budget < needs
        return enough if is_short and (ceiling is None or enough <= ceiling) else None

    @property
    def seen(self) -> str:
        return ".".join(self._fingerprints.values())

    def changes_since(self, seen: str) -> Changes | None:
        """The parts that changed, or None where the page has another layout and must be loaded again."""
        now, theirs = self._fingerprints, seen.split(".")
        if theirs[0] != now["layout"]:
            return None
        if theirs[1:2] != [now["shape"]] or len(theirs) != len(now):
            return Changes(set(now), self.tasks)
        changed = {name for name, before in zip(now, theirs, strict=True) if before != now[name]}
        return Changes(
            changed, [part for name, parts in self._groups.items() if name in changed for part in parts]
        )

    @cached_property
    def _groups(self) -> dict[str, list[TaskPart]]:
        """The tasks that share a fingerprint. Each has its own, unless the run has very many."""
        return {part.anchor: self.tasks[at::MOST_GROUPS] for at, part in enumerate(self.tasks[:MOST_GROUPS])}

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        run, report = self.run, self.report
        facts = {
            "layout": (self.stage, run.approved_at, self.stage != "work" and run.status),
            "shape": [part.task.row.pk for part in self.tasks],
            "pauses": [each.pause.pk for each in report.waits_for],
            "state": (run.status, report.is_live),
            "notes": report.remarks,
            "references": report.references,
            **{name: [part.facts for part in parts] for name, parts in self._groups.items()},
        }
        return {name: f"{crc32(ascii(value).encode()):x}" for name, value in facts.items()}
