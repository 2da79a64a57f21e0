"""Gives a task its answer from the earlier run, if its inputs are the same."""

from typing import Any

from django.db.models import Sum

from catalog.common.locks import DOCUMENTS, RUN, locked
from catalog.common.money import ZERO, plain
from catalog.wire.vocabulary import Reply
from finops.metering.reuse import enter_reuse
from finops.models import Entry
from routing.models import Attempt, Task
from routing.runs.handlers import TaskHandler
from routing.runs.lifecycle import endings, keeping
from routing.runs.prompting import citations
from routing.runs.prompting.basis import Basis
from routing.runs.state import readers


def basis_of_answer(handler: TaskHandler, attempt: Attempt, reply: Reply) -> dict[str, Any] | None:
    """What to store with an answer, or None if no later run may keep it."""
    spec = handler.spec
    has_searched = reply.sources or any(usage.searches for usage in reply.bill.usages)
    # Its attempts outlive its steps, which a check's next round deletes.
    has_used_tools = (
        spec.resources.tool_steps and handler.task.attempts.filter(reason__code="called_tools").exists()
    )
    is_off_its_pin = spec.model not in (None, attempt.model)
    if not attempt.basis or has_searched or has_used_tools or is_off_its_pin:
        return None
    return {**attempt.basis, "call": str(attempt.call)}


def keep(handler: TaskHandler) -> bool:
    """Finish the task with its earlier answer, if it has one. True if its step must start again."""
    run, task = handler.run, handler.task
    if not (run.keeps_unchanged and run.earlier_id and (basis := handler.basis)) or task.versions.exists():
        return False
    with locked(DOCUMENTS, RUN.of(run.pk)):
        if not handler.claim.is_held() or endings.is_cancelled(handler.claim):
            return True
        if not (answer := _earlier_answer(handler, basis)):
            return False
        readers.inherit(run, answer.run)
        _take(handler, basis, answer)
    return True


def _earlier_answer(handler: TaskHandler, basis: Basis) -> Task | None:
    run = handler.run
    earlier = keeping.earlier_for(readers.reader_of(run), run)
    same = {"basis__setting": basis["setting"], "basis__material": basis["material"]}
    answer = earlier and keeping.keepable(earlier).filter(keeping.in_place_of(handler.task), **same).first()
    if not (answer and answer.basis):
        return None
    # After a check, it may cite what only its first round had found.
    return answer if set(answer.source_numbers) <= set(answer.basis["sources"].values()) else None


def _take(handler: TaskHandler, basis: Basis, answer: Task) -> None:
    before: Any = answer.basis
    call = before["call"]
    numbers = {old: basis["sources"][name] for name, old in before["sources"].items()}
    text = answer.output
    if not handler.spec.schema:  # A number that it made up must not pass for a source of this run.
        text = citations.renamed(citations.without(text, {*numbers.values()} - {*numbers}), numbers)
    saved = Entry.objects.filter(call=call).aggregate(sum=Sum("amount", default=ZERO))["sum"]
    enter_reuse(handler.labels(handler.purpose), answer.model, answer.provider, saved)
    endings.finish(
        handler.task,
        handler.fresh_run(),
        model=answer.model,
        provider=answer.provider,
        output=text,
        source_numbers=sorted(numbers[number] for number in answer.source_numbers),
        missed_the_web=answer.missed_the_web,
        basis={**basis, "call": call, "saved": plain(saved)},
    )
