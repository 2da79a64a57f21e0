"""Telling workers that a task is due."""

import logging
from collections.abc import Iterable

from celery import current_app
from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from finops.ceilings.waiters import turn_came
from routing.models import Run, Task
from routing.runs.state.claims import count_due
from routing.runs.state.threads import call_threads

TICKET_PREFIX = "task:"

log = logging.getLogger(__name__)


def ticket(task_id: int) -> str:
    return f"{TICKET_PREFIX}{task_id}"


def is_held_by_a_command(run: Run) -> bool:
    return run.command_lease_until is not None and run.command_lease_until > timezone.now()


def wake_workers(count: int) -> None:
    """Once the transaction commits, wake threads of this process if it is a worker, or else of another."""

    def send() -> None:
        try:
            if left := count - call_threads.start(count):
                current_app.send_task("routing.work", [left], ignore_result=True)
        except Exception as error:
            log.warning("The queue is out of reach, so the sweeper will find this work: %s", error)

    if count:
        transaction.on_commit(send)


@receiver(turn_came)
def _call_waiting_tasks(tickets: Iterable[str], **_: object) -> None:
    ids = [int(each.removeprefix(TICKET_PREFIX)) for each in tickets if each.startswith(TICKET_PREFIX)]
    now = timezone.now()
    asleep = Task.objects.filter(pk__in=ids, status=Task.Status.PENDING, due_at__gt=now)
    # Whoever is changing such a row may want another of these. A task that is missed asks again by itself.
    woken = list(asleep.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
    Task.objects.filter(pk__in=woken).update(due_at=now)
    wake_workers(count_due(woken))
