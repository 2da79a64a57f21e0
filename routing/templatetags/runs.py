"""How a run's answers, states and times are shown."""

import json
import re
from datetime import timedelta

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from catalog.common.text import storable
from routing.markdown import store
from routing.markdown.rendering import Rendered
from routing.models import Run, Task
from routing.models.policy import Complexity
from routing.runs.reporting.tasks import TaskReport

register = template.Library()

TAIL_CHARACTERS = 240
MARKDOWN_MARKS = re.compile(r"[#*`|]+|:?-{3,}:?")
# Every status of a run or a task, and every outcome of an attempt. The rest are neutral.
TONES = {
    **dict.fromkeys(["planning", "running", ""], "busy"),
    **dict.fromkeys(["done", "ok", "reused"], "good"),
    **dict.fromkeys(
        ["waiting", "partial", "blocked", "transient", "truncated", "refused", "invalid"], "warning"
    ),
    **dict.fromkeys(["failed", "account", "request"], "bad"),
    **dict.fromkeys(["ceiling", "rate_limited", "bad_request", "no_model", "denied"], "warning"),
    "planned": "info",
}


@register.filter
def headline(run: Run) -> str:
    """The start of the request, ending on a whole word."""
    title = str(run)
    return title.rsplit(" ", 1)[0].rstrip(",;:.…") + "…" if title.endswith("…") else title


@register.filter
def tone(status: str) -> str:
    return TONES.get(status, "neutral")


@register.filter
def answer(task: TaskReport) -> SafeString:
    return _as_code(task.text) if task.spec.schema else _as_html(task.rendered, task.source_numbers, task.run)


@register.filter
def stored_answer(task: Task, run: Run) -> SafeString:
    if task.spec.schema:
        return _as_code(task.output)
    return _as_html(store.rendered(task.output, task), task.source_numbers, run)


def _as_code(text: str) -> SafeString:
    return format_html('<pre tabindex="0"><code>{}</code></pre>', _indented(text))


def _as_html(rendered: Rendered, source_numbers: list[int], run: Run) -> SafeString:
    urls = [source["url"] for source in run.sources]
    return rendered.html({number: urls[number - 1] for number in source_numbers if number <= len(urls)}, urls)


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@register.filter
def tail(text: str) -> str:
    """A glimpse of the latest words."""
    end = text if len(text) <= TAIL_CHARACTERS else "…" + text[-TAIL_CHARACTERS:].split(" ", 1)[-1]
    return MARKDOWN_MARKS.sub("", end)


@register.filter
def level(complexity: str) -> str:
    return str(Complexity(complexity).label)


@register.filter
def duration(span: timedelta | None) -> str:
    if span is None:
        return "—"
    minutes, seconds = divmod(round(span.total_seconds()), 60)
    hours, minutes = divmod(minutes, 60)
    values = {"hours": hours, "minutes": minutes, "seconds": seconds}
    if hours:
        return _("%(hours)d h %(minutes)d min") % values
    return (_("%(minutes)d min %(seconds)d s") if minutes else _("%(seconds)d s")) % values


def _indented(text: str) -> str:
    """Indent JSON. What is cut, or still being written, is shown as it stands."""
    try:
        indented = json.dumps(json.loads(text), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return text
    return storable(indented)
