"""Keeping long answers rendered. One is found only by its whole text, so only who has read that gets it."""

import hashlib
import threading
import zlib
from contextlib import closing, suppress
from datetime import timedelta
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q
from django.utils import timezone

from catalog.common.steps import delete_in_steps
from routing.markdown import parsing, rendering
from routing.markdown.rendering import Rendered
from routing.models import Task
from routing.models.bakeoffs import Trial
from routing.models.renderings import Rendering

# A shorter text is rendered about as fast as it is looked up.
FEWEST_CHARACTERS = 1000
MOST_BYTES = 4_000_000
KEPT_FOR = timedelta(days=30)
ROWS_PER_STEP = 100
LIBRARIES = ("markdown-it-py", "linkify-it-py", "mdurl", "nh3")
# A reader waits no longer than this for a rendering to be stored.
WAIT_SECONDS = 0.25

_overdue: set[threading.Thread] = set()


def rendered(text: str, owner: Task | Trial) -> Rendered:
    """Render a finished answer, or find it rendered. What is kept is deleted with its owner."""
    if len(text) < FEWEST_CHARACTERS:
        return rendering.render(text)
    task_id, trial_id = (owner.task_id, owner.pk) if isinstance(owner, Trial) else (owner.pk, None)
    key = {"task_id": task_id, "digest": hashlib.sha256(_renderer() + text.encode()).hexdigest()}
    for compressed, words in Rendering.objects.filter(**key).values_list("compressed_markup", "words"):
        return Rendered(zlib.decompress(compressed).decode(), words)
    made = rendering.render(text)
    if len(compressed := zlib.compress(made.markup.encode())) <= MOST_BYTES:
        row = Rendering(**key, trial_id=trial_id, compressed_markup=compressed, words=made.words)
        transaction.on_commit(partial(_keep, row))
    return made


def forget_expired() -> None:
    """Delete the old ones, and those whose task has since dropped its text or written another."""
    is_dropped = Q(task__output="", task__versions=None) | Q(task__finished_at__gt=F("made_at"))
    is_old = Q(made_at__lt=timezone.now() - KEPT_FOR)
    delete_in_steps(Rendering.objects.filter(is_old | (is_dropped & Q(trial=None))), ROWS_PER_STEP)


def _keep(row: Rendering) -> None:
    """The reader needs none of this, so a locked database must not hold it up, nor a full disk fail it."""
    _overdue.difference_update([each for each in _overdue.copy() if not each.is_alive()])
    if not _overdue:
        (writer := threading.Thread(target=_write, args=[row], name="rendering", daemon=True)).start()
        writer.join(WAIT_SECONDS)
        if writer.is_alive():
            _overdue.add(writer)


def _write(row: Rendering) -> None:
    with suppress(DatabaseError, OSError), closing(connection):
        Rendering.objects.bulk_create([row], ignore_conflicts=True)


@cache
def _renderer() -> bytes:
    """A digest that changes with our code for rendering, and with the libraries under it."""
    code = [Path(str(module.__file__)).read_bytes() for module in (parsing, rendering)]
    return hashlib.sha256(repr([*code, *map(version, LIBRARIES)]).encode()).digest()
