"""Finds which tasks of a plan can start, and when the plan waits or is over."""

import graphlib

from django.utils import timezone

from catalog.common import sql
from routing.models import Kind, Run, Task
from routing.models.runs import PLAN_TASKS
from routing.runs.kinds import fan_out, sign_off

Status = Task.Status
UNFINISHED = {Status.PENDING, Status.RUNNING, Status.WAITING}
STOPPED = {Status.FAILED, Status.BLOCKED, Status.CANCELLED}
ALL_TASKS = "SELECT {} FROM routing_task WHERE run_id = %s"
SURVEYED = "id", "key", "kind", "status", "depends_on", "due_at", "run", "copy_of", "round"
MAKE_DUE = "UPDATE routing_task SET due_at = %s WHERE id IN ({})"


def advance(run: Run) -> tuple[int, str | None]:
    """Make due each task whose inputs are ready, and block those whose inputs never will be."""
    if run.status not in Run.UNDER_WAY:  # Late answers may have completed it.
        return 0, Run.Status.DONE if run.approved_at and _is_complete(run) else None
    while (survey := _Survey(run)).moved_a_fan_out():
        pass
    if survey.blocked:
        Task.objects.filter(pk__in=survey.blocked).update(status=Status.BLOCKED)
    if survey.ready:
        sql.change(MAKE_DUE.format(sql.slots(len(survey.ready))), [sql.moment(timezone.now()), *survey.ready])
    if survey.has_sign_offs:
        sign_off.ask_for(run, survey.unsigned)

    tasks = survey.tasks.values()
    statuses = {task.status for task in tasks}
    if survey.ready or Status.RUNNING in statuses or any(task.due_at for task in tasks):
        working = Run.Status.RUNNING if run.approved_at else Run.Status.PLANNING
        return len(survey.ready), working if run.status == Run.Status.WAITING else None
    if survey.unsigned or Status.WAITING in statuses:
        return 0, Run.Status.WAITING
    if statuses == {Status.DONE}:
        return 0, Run.Status.DONE
    return 0, Run.Status.PARTIAL if Status.DONE in statuses else Run.Status.FAILED


def _is_complete(run: Run) -> bool:
    if run.plan_tasks.exclude(status=Status.DONE).exists():
        return False
    return all(map(sign_off.is_signed, run.plan_tasks.filter(stored_spec__sign_off=True)))


class _Survey:
    """One walk over the tasks, inputs first."""

    def __init__(self, run: Run) -> None:
        own = PLAN_TASKS if run.approved_at else ALL_TASKS
        found, marked = (
            run.load_tasks(f"{own} ORDER BY position", only=SURVEYED),
            run.tasks_marked("sign_off"),
        )
        self.run, self.tasks = run, {task.key: task for task in found}
        self.fan_outs = {task.pk: task for task in found if task.kind == Kind.FAN_OUT}
        self.has_sign_offs = {task.key for task in found if task.pk in marked}
        self.ready, self.blocked, self.unsigned = list[int](), list[int](), list[Task]()
        # The tasks whose answers are yet to come, or may yet change.
        self.unsettled = set[str]()

    def moved_a_fan_out(self) -> bool:
        """Sort the tasks out. True if a fan-out made or joined its copies, which calls for a new survey."""
        order = graphlib.TopologicalSorter({key: task.depends_on for key, task in self.tasks.items()})
        for task in (self.tasks[key] for key in order.static_order()):
            is_held = not self.unsettled.isdisjoint(task.depends_on)
            if task.status == Status.PENDING and task.due_at is None and self._take_up(task):
                return True
            if task.status in UNFINISHED or (task.status == Status.DONE and is_held):
                self.unsettled.add(task.key)
            elif (
                task.status == Status.DONE and task.key in self.has_sign_offs and not sign_off.is_signed(task)
            ):
                self.unsettled.add(task.key)
                self.unsigned.append(task)
        return False

    def _take_up(self, task: Task) -> bool:
        inputs = [self.tasks[key] for key in task.depends_on if self.tasks[key].copy_of_id != task.pk]
        if any(each.status in STOPPED for each in inputs):
            task.status = Status.BLOCKED
            self.blocked.append(task.pk)
            return False
        if any(each.key in self.unsettled for each in inputs):
            return False
        whole = self.fan_outs.get(task.copy_of_id or task.pk)
        if whole and whole.status == Status.PENDING and not fan_out.has_its_copies(whole):
            fan_out.make_copies(self.run, Task.objects.get(pk=whole.pk))
            return True
        if whole is not task:
            self.ready.append(task.pk)
        elif self.unsettled.isdisjoint(task.depends_on):
            fan_out.join(self.run, Task.objects.get(pk=task.pk))
            return True
        return False
