"""A task or a follow-up question as people and programs read it, with its attempts and sources."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

from catalog.common.money import ZERO, plain
from routing.markdown import rendering, store
from routing.models import Attempt, Run, Task, Version
from routing.router.outputs import reason
from routing.runs.handlers import HANDLERS
from routing.runs.prompting import citations, pages
from routing.runs.reporting import server_calls
from routing.runs.reporting.steps import StepReport
from routing.runs.reporting.stops import Stop, stop_of
from routing.wording import say


@dataclass(frozen=True)
class Reference:
    number: int
    url: str
    title: str
    # For a passage of a document. Its `url` is then a page of this site.
    file: str | None = None
    # `sites` or `dates`, if it breaks that limit of the search that found it.
    outside: str | None = None

    @property
    def flag(self) -> str:
        words = {"sites": _("outside the sites asked for"), "dates": _("outside the dates asked for")}
        return words.get(self.outside or "", "")

    @property
    def host(self) -> str:
        """The source's host. Empty unless it is a web address, the only kind that a page may link to."""
        try:
            address = urlsplit(self.url)
        except ValueError:
            return ""
        return (address.hostname or "") if address.scheme in ("http", "https") else ""


@dataclass(frozen=True)
class AttemptReport:
    row: Attempt
    spent: Decimal
    is_unconfirmed: bool
    # Among the run's calls, from 1. A step that was passed over has none.
    number: int | None

    @property
    def reason(self) -> str:
        return say(self.row.reason)

    def as_json(self) -> dict[str, Any]:
        row = self.row
        named = {"number": self.number, "model": row.model, "provider": row.provider, "outcome": row.outcome}
        return {**named, "reason": self.reason, "spent_usd": plain(self.spent)}


class TaskReport:
    def __init__(self, row: Task, run: Run, attempts: list[AttemptReport], steps: list[StepReport]) -> None:
        self.row, self.run, self.attempts, self.steps = row, run, attempts, steps
        self.spec, self.choice, handler = row.spec, row.choice, HANDLERS[row.kind]
        self.title, self.summary = handler.title or row.key, handler.summary(row)
        self.tools = [label for label, _digest in self.spec.resources.server_tools]
        self.server_calls: list[server_calls.CallReport] = []
        self.gives_answer = handler.gives_answer
        self.spent = sum((attempt.spent for attempt in attempts), ZERO)
        is_answering = row.model and row.status in (Task.Status.RUNNING, Task.Status.DONE)
        self.model = row.model if is_answering else self.choice.model
        self.provider = row.provider if is_answering else self.choice.provider
        self.fallbacks = [alias for alias in self.choice.fallbacks if alias != self.model]
        # Until a revision is done, the answer is still the version before it.
        self.earlier: Version | None = None
        if run.has_revisions and row.status != Task.Status.DONE:
            self.earlier = row.versions.filter(is_pending=False).last()
        self.answer = self.earlier.text if self.earlier else row.output
        self.source_numbers = (self.earlier or row).source_numbers
        self.is_cut = row.is_cut and not self.earlier
        self.has_answer = row.status == Task.Status.DONE or bool(self.earlier)
        self.is_being_written = row.status == Task.Status.RUNNING and bool(row.output or not self.earlier)

    @property
    def text(self) -> str:
        """The answer so far. A provider's own citation marks get their numbers only once it is whole."""
        if self.row.found_nothing:
            return _("No evidence was found.")
        return citations.PROVIDER_CITATION.sub("", self.row.output if self.is_being_written else self.answer)

    @property
    def signals(self) -> list[str]:
        return [say(signal) for signal in self.choice.signals]

    @property
    def reason(self) -> str:
        return " ".join(filter(None, [self.change, *map(say, self.choice.reasons), self._given]))

    @property
    def _given(self) -> str:
        resources = self.spec.resources
        given = [_("It searches the documents.")] if resources.reads_documents else []
        if resources.skills:
            given.append(_("Its skills: %(names)s.") % {"names": ", ".join(resources.skills)})
        if self.tools:
            given.append(_("Its tools: %(names)s.") % {"names": ", ".join(self.tools)})
        return " ".join(given)

    @property
    def change(self) -> str:
        """Why another endpoint than the approved one has the task."""
        planned = (self.choice.model, self.choice.provider)
        if (self.model, self.provider) == planned or self.choice.model is None or self.row.saved is not None:
            return ""
        own = [each for each in self.attempts if (each.row.model, each.row.provider) == planned]
        cause = (
            (own[-1].reason or own[-1].row.get_outcome_display()) if own else say(reason("left_the_route"))
        )
        names = {"planned": "{} ({})".format(*planned), "actual": f"{self.model} ({self.provider})"}
        return say(reason("changed", **names, cause=cause))

    @property
    def status_reason(self) -> str:
        if self.row.status == Task.Status.BLOCKED:
            return _("It needs the result of a task that failed.")
        if self.row.status == Task.Status.FAILED and self.spec.only:
            alone = _("No other model may stand in for %(model)s.") % {"model": self.spec.model}
            return f"{say(self.row.status_reason)} {alone}"
        return say(self.row.status_reason)

    @property
    def stop(self) -> Stop | None:
        if self.row.status != Task.Status.FAILED or not self.row.status_reason:
            return None
        attempts = [each.row for each in self.attempts if each.row.round == self.row.round]
        return replace(stop_of(self.run, self.row.status_reason, attempts), cause=self.status_reason)

    @property
    def sources(self) -> list[Reference]:
        """Every source that reached this task."""
        return references_of(self.run, self.source_numbers)

    @property
    def references(self) -> list[Reference]:
        """What its answer cites; or, where it cites nothing, all that it drew on."""
        return references_of(self.run, self.cited or self.source_numbers)

    @property
    def cited(self) -> set[int]:
        return set() if self.spec.schema else citations.cited(self.answer, self.source_numbers)

    @cached_property
    def rendered(self) -> rendering.Rendered:
        return rendering.render(self.text) if self.is_being_written else store.rendered(self.text, self.row)

    @property
    def words(self) -> int:
        return self.rendered.words

    @property
    def version_count(self) -> int:
        return self.row.versions.filter(is_pending=False).count() if self.run.has_revisions else 0

    @property
    def unverified_urls(self) -> list[str]:
        if self.spec.schema or "://" not in self.answer:
            return []
        answer = self.rendered if self.answer == self.text else store.rendered(self.answer, self.row)
        return answer.unverified_urls({source["url"] for source in self.run.sources})

    def as_json(self) -> dict[str, Any]:
        row, choice = self.row, self.choice
        return {
            "id": row.key,
            "type": self.spec.type,
            "description": self.spec.description,
            "depends_on": row.depends_on,
            "complexity": choice.complexity,
            "signals": self.signals,
            "effort": choice.effort,
            "wave": choice.wave,
            "model": self.model,
            "provider": self.provider,
            "planned_model": choice.model,
            "only": bool(self.spec.only),
            "overnight": choice.is_batch,
            "fallbacks": self.fallbacks,
            "reason": self.reason,
            "estimate_usd": plain(choice.estimate),
            "worst_case_usd": plain(choice.worst_case),
            "spent_usd": plain(self.spent),
            "kept": row.saved is not None,
            "saved_usd": None if row.saved is None else plain(row.saved),
            "for_each": self.spec.for_each,
            "at_most": self.spec.for_each and self.spec.most_items,
            "item": row.state.get("item"),
            "left_out": row.state.get("left_out", []),
            "checks": self.spec.checks,
            "rounds": self.spec.checks and self.spec.most_rounds,
            "problems": row.state.get("problems", []),
            "sign_off": self.spec.sign_off,
            "status": row.status,
            "status_reason": self.status_reason,
            "output": self.answer if self.has_answer or self.is_cut else None,
            "cut": self.is_cut,
            "earlier_version": self.earlier and self.earlier.number,
            "sources": [vars(source) for source in self.sources],
            "unverified_urls": self.unverified_urls if self.has_answer else [],
            "urls": pages.addresses_of(self.spec),
            "skills": list(self.spec.resources.skills),
            "skill_tokens_saved": row.skill_tokens_saved,
            "tools": self.tools,
            "tool_calls": [call.as_json() for call in self.server_calls],
            "steps": [step.as_json() for step in self.steps],
            "attempts": [attempt.as_json() for attempt in self.attempts if attempt.row.outcome],
        }


class QuestionReport(TaskReport):
    @property
    def number(self) -> int:
        return self.row.position + 1

    @property
    def last_call(self) -> int | None:
        return max((each.number for each in self.attempts if each.number), default=None)

    @property
    def personal_data(self) -> str:
        return " ".join(dict.fromkeys(filter(None, (say(each.row.personal_data) for each in self.attempts))))

    @property
    def failure(self) -> str:
        return " ".join([stop.cause, *stop.details]) if (stop := self.stop) else self.status_reason

    def as_json(self) -> dict[str, Any]:
        task = super().as_json()
        same = ("status", "unverified_urls", "model", "provider", "estimate_usd", "spent_usd", "attempts")
        return {
            "number": self.number,
            "question": self.spec.description,
            "answer": task["output"],
            "sources": [vars(source) for source in references_of(self.run, self.cited)],
            "status_reason": self.failure,
            **{name: task[name] for name in same},
        }


def references_of(run: Run, numbers: Iterable[int]) -> list[Reference]:
    return [Reference(number, **run.sources[number - 1]) for number in sorted(numbers)]
