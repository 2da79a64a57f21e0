"""Says where a plan, or what came of it, strays from what was asked."""

from collections.abc import Iterator, Sequence

from django.utils.formats import number_format
from django.utils.translation import gettext as _

from routing.markdown.store import rendered
from routing.models import Kind, Run, Task
from routing.plans import lengths, reviews
from routing.policy.versions import current_policy

MOST_OF_A_KIND = 5
# Text with longer words than this, such as Chinese, is not written with spaces.
LONGEST_MEAN_WORD = 30


def remarks_on(run: Run, rows: Sequence[Task]) -> Iterator[str]:
    tasks = [row for row in rows if row.kind != Kind.PLANNING]
    for caveat in filter(None, (row.state.get("caveat") for row in rows)):
        yield _("The planner notes: %(caveat)s") % {"caveat": caveat}
    if run.status == Run.Status.PLANNED:
        yield from list(_on_the_plan(run, tasks))[:MOST_OF_A_KIND]
    elif run.status not in Run.ACTIVE:
        yield from list(_on_lengths(tasks))[:MOST_OF_A_KIND]


def _on_the_plan(run: Run, tasks: Sequence[Task]) -> Iterator[str]:
    specs = tuple(task.spec for task in tasks)
    for review, drafts in reviews.unapplied(specs, current_policy()):
        message = _("No task applies the review “%(review)s”: none gets both it and “%(draft)s”.")
        yield message % {"review": review.id, "draft": drafts[0].id}
    asked = lengths.asked_in(run.request)
    if asked and not any(spec.words and not lengths.is_far_off(spec.words, asked) for spec in specs):
        yield _("The request asks for %(words)s words, and no task has that length.") % {
            "words": _shown(asked)
        }


def _on_lengths(tasks: Sequence[Task]) -> Iterator[str]:
    """A draft's length is of no account once a later task has been given one."""
    sized = [task for task in tasks if task.stored_spec.get("words") and task.status == Task.Status.DONE]
    sized = [task for task in sized if task.kind != Kind.FAN_OUT]  # Its length is that of each copy.
    checked = {task.key: task.stored_spec.get("checks") for task in tasks}
    superseded = {checked.get(key) or key for task in sized for key in task.depends_on}
    for task in sized:
        if task.key in superseded or task.spec.schema or task.found_nothing or not task.output:
            continue
        words, target = rendered(task.output, task).words, task.stored_spec["words"]
        if lengths.is_far_off(words, target) and len(task.output) < LONGEST_MEAN_WORD * words:
            message = _(
                "The answer of “%(task)s” has a word count of %(words)s, far from the %(target)s asked for."
            )
            yield message % {"task": task.key, "words": _shown(words), "target": _shown(target)}


def _shown(number: int) -> str:
    return number_format(number, force_grouping=True)
