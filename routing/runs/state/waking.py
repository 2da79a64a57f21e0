"""Telling workers that a task is due."""

import logging
from collections.abc import Iterable

from celery import current_app
from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from catalog.common.leases import clock
from finops.ceilings.waiters import turn_came
from routing.models import Run, Task
from routing.runs.state.threads import call_threads

TICKET_PREFIX = "task:"

log = logging.getLogger(__name__)


def ticket(task_id: int) -> str:
    return f"{TICKET_PREFIX}{task_id}"


def is_held_by_a_command(run: Run) -> bool:
    return run.command_lease_until is not None and run.command_lease_until > timezone.now()


def left_to_the_server() -> Q:
    return Q(run__command_lease_until=None) | Q(run__command_lease_until__lte=clock.cutoff(Run))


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
    # Whoever is changing such a row may be waiting for the money lock, which is held here.
    asleep = asleep.filter(pk__in=asleep.select_for_update(skip_locked=True, no_key=True).values("pk"))
    wake_workers(asleep.filter(left_to_the_server()).count())
    asleep.update(due_at=now)
