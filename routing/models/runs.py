import uuid
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal

from django.db import connection, models
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from pydantic import TypeAdapter

from catalog.common import sql
from catalog.fields import MoneyField
from finops.identity.actors import TERMINAL_NAME_END, Actor
from finops.models import Budget, Tenant
from retrieval.index.terms import folded
from retrieval.models import Collection
from routing.router.inputs import PlanTask
from routing.router.outputs import Choice
from routing.router.overnight import Offer

PLAN_TASK = TypeAdapter(PlanTask)
CHOICE = TypeAdapter(Choice)
OFFER = TypeAdapter(Offer)


class Kind(StrEnum):
    """The kinds of task that the core names. Any other needs only a handler: see `routing.runs.handlers`."""

    PLANNING = "planning"
    PLAN = "plan"
    FAN_OUT = "fan_out"
    CHECK = "check"
    TABLE = "table"
    QUESTION = "question"


class RunQuerySet(models.QuerySet["Run"]):
    def visible_to(self, actor: Actor) -> "RunQuerySet":
        forbidden = Restriction.objects.filter(run=models.OuterRef("pk")).exclude(group_id__in=actor.groups)
        return self.filter(
            ~models.Exists(forbidden), tenant__name__in=actor.readable_tenants, is_forgotten=False
        )


# `Run.plan_tasks`, for the steps between one call and the next, where the ORM would take most of the time.
PLAN_TASKS = (
    f"SELECT {{}} FROM routing_task WHERE run_id = %s AND kind NOT IN ('{Kind.PLANNING}', '{Kind.QUESTION}')"
)
HAS_MEDIA = "SELECT 1 FROM routing_attachment WHERE run_id = %s AND measures IS NOT NULL LIMIT 1"
MARKED = "SELECT id FROM routing_task WHERE run_id = %s AND "
IS_MARKED = {
    "postgresql": "stored_spec -> '{}' = 'true'",
    "sqlite": "json_type(stored_spec, '$.{}') = 'true'",
}


class Run(models.Model):
    class Status(models.TextChoices):
        PLANNING = "planning", pgettext_lazy("run", "planning")
        PLANNED = "planned", pgettext_lazy("run", "planned")
        RUNNING = "running", pgettext_lazy("run", "running")
        WAITING = "waiting", pgettext_lazy("run", "waiting")
        DONE = "done", pgettext_lazy("run", "done")
        PARTIAL = "partial", pgettext_lazy("run", "partial")
        FAILED = "failed", pgettext_lazy("run", "failed")
        CANCELLED = "cancelled", pgettext_lazy("run", "cancelled")

    ACTIVE = (Status.PLANNING, Status.RUNNING)
    UNDER_WAY = (*ACTIVE, Status.WAITING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    tenant = models.ForeignKey(Tenant, models.PROTECT, "runs")
    author = models.CharField(max_length=150, blank=True)
    # Whoever last set it going, and so spends under their own ceilings. Empty for its author.
    started_by = models.CharField(max_length=150, blank=True)
    job_code = models.CharField(max_length=60, blank=True)
    # The kind of task whose handler moves the run on.
    kind = models.CharField(max_length=20, default=Kind.PLAN.value)
    title = models.CharField(max_length=120, blank=True)
    request = models.TextField()
    # Lower-case and without accents: SQLite folds only ASCII.
    search_text = models.TextField(blank=True)
    has_revisions = models.BooleanField(default=False)
    demand = models.CharField(max_length=10, default="moderate")
    status = models.CharField(max_length=10, choices=Status)
    budget = models.OneToOneField(Budget, models.PROTECT)
    estimate = MoneyField(default=Decimal(0))
    worst_case = MoneyField(default=Decimal(0))
    fits = models.BooleanField(default=False)
    needs = MoneyField(default=Decimal(0))
    notes = models.JSONField(default=list)
    # Its calls may wait for the providers' batch prices.
    is_overnight = models.BooleanField(default=False)
    stored_offer = models.JSONField(null=True)
    # While an overnight run is under way: the latest finish that its approver was told.
    finish_by = models.DateTimeField(null=True)
    # A run of the same request, the ids of the tasks that are the same in it, and whether to keep them.
    earlier = models.ForeignKey("self", models.SET_NULL, "+", null=True)
    unchanged_tasks = models.JSONField(default=list)
    keeps_unchanged = models.BooleanField(default=False)
    # `{"url", "title"}` for each source found, and `"file"` for a passage. Its place, from 1, is its number.
    sources = models.JSONField(default=list)
    collections = models.ManyToManyField(Collection, "+", blank=True)
    # Stays true if its collections are deleted, so that the run then finds no evidence.
    reads_documents = models.BooleanField(default=False)
    # Those of whoever last set it going: by approving, retrying or revising it.
    reader_groups = models.JSONField(default=list)
    may_search_web = models.BooleanField(default=True)
    # The addresses that the planner added by itself.
    planner_urls = models.JSONField(default=list)
    policy_version = models.PositiveIntegerField(null=True)
    # A command runs its own job until this lease lapses; only then may a server adopt it.
    command_lease_until = models.DateTimeField(null=True)
    # Past its retention, and hidden while its rows are deleted.
    is_forgotten = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    approved_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "-created_at"]),
            models.Index(fields=["author"], condition=models.Q(status="waiting"), name="waiting_runs"),
        ]

    def __str__(self) -> str:
        return self.title or Truncator(" ".join(self.request[:400].split())).chars(90)

    def save(self, *args: Any, **options: Any) -> None:
        fields = options.get("update_fields")
        if fields is None or {"title", "request"} & set(fields):
            self.search_text = folded("\n".join([self.title, self.author, self.job_code, self.request]))
            options["update_fields"] = fields and [*fields, "search_text"]
        super().save(*args, **options)

    def get_absolute_url(self) -> str:
        return reverse("table" if self.kind == Kind.TABLE else "run", args=[self.pk])

    @property
    def spender(self) -> str:
        return self.started_by or self.author

    def spender_with(self, actor: Actor) -> str:
        """Who spends if this actor sets it going. The terminal has no ceiling, so it never does."""
        return self.spender if actor.name.endswith(TERMINAL_NAME_END) else actor.name

    def charge_to(self, actor: Actor) -> None:
        self.started_by = self.spender_with(actor)

    @property
    def offer(self) -> Offer | None:
        """Its plan's usual and overnight prices, as last previewed."""
        return OFFER.validate_python(self.stored_offer) if self.stored_offer else None

    @offer.setter
    def offer(self, offer: Offer) -> None:
        self.stored_offer = OFFER.dump_python(offer, mode="json")

    def promise_finish(self, offer: Offer | None) -> None:
        hours = offer.hours if offer and self.is_overnight else 0
        self.finish_by = timezone.now() + timedelta(hours=hours) if hours else None

    @property
    def plan_tasks(self) -> "models.QuerySet[Task]":
        return self.tasks.exclude(kind__in=[Kind.PLANNING, Kind.QUESTION])

    @property
    def questions(self) -> "models.QuerySet[Task]":
        """The follow-up questions, oldest first."""
        return self.tasks.filter(kind=Kind.QUESTION)

    def inputs_of(self, spec: PlanTask) -> list["Task"]:
        """The tasks whose answers it is handed. A check hands on the text that it checked."""
        if not spec.depends_on:
            return []
        wanted = f"{PLAN_TASKS} AND key IN ({sql.slots(len(spec.depends_on))})"
        by_key = {task.key: task for task in self.load_tasks(wanted, spec.depends_on)}
        keys = dict.fromkeys(by_key[key].stored_spec.get("checks") or key for key in spec.depends_on)
        return [by_key.get(key) or self.plan_tasks.get(key=key) for key in keys]

    def load_tasks(
        self, statement: str, values: Sequence[Any] = (), only: tuple[str, ...] = ()
    ) -> list["Task"]:
        """What `sql.load` gives, for a statement whose first value is this run's id."""
        tasks = sql.load(Task, statement, [self.pk.hex, *values], only)
        for task in tasks:
            task.run = self
        return tasks

    def tasks_marked(self, flag: Literal["only", "sign_off"]) -> set[int]:
        """The ids of the tasks whose spec has this set."""
        return {pk for (pk,) in sql.rows(MARKED + IS_MARKED[connection.vendor].format(flag), [self.pk.hex])}

    @property
    def has_media(self) -> bool:
        return bool(sql.rows(HAS_MEDIA, [self.pk.hex]))

    @property
    def has_an_only_task(self) -> bool:
        """Whether a task is marked `only`. Such a run goes to no judge, bake-off or hosted embedder."""
        return bool(self.tasks_marked("only"))


class Restriction(models.Model):
    """The run has read a document of this group. A plain id, so that deleting the group opens nothing."""

    run = models.ForeignKey(Run, models.CASCADE, "restrictions")
    group_id = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "group_id"], name="one_restriction_a_group")]


class Task(models.Model):
    """Work that a worker claims and takes down a chain of models. Its kind's handler says what it asks."""

    class Status(models.TextChoices):
        PENDING = "pending", pgettext_lazy("task", "pending")
        RUNNING = "running", pgettext_lazy("task", "running")
        WAITING = "waiting", pgettext_lazy("task", "waiting")
        DONE = "done", pgettext_lazy("task", "done")
        FAILED = "failed", pgettext_lazy("task", "failed")
        BLOCKED = "blocked", pgettext_lazy("task", "blocked")
        CANCELLED = "cancelled", pgettext_lazy("task", "cancelled")

    run = models.ForeignKey(Run, models.CASCADE, "tasks")
    kind = models.CharField(max_length=20, default=Kind.PLAN.value)
    position = models.PositiveIntegerField(default=0)
    key = models.CharField(max_length=80)
    # What it waits for: those of its spec, and its copies once a task with `for_each` has made them.
    depends_on = models.JSONField(default=list)
    copy_of = models.ForeignKey("self", models.CASCADE, "copies", null=True)
    # What its kind keeps between steps, such as a check's verdicts.
    state = models.JSONField(default=dict)
    stored_spec = models.JSONField()
    stored_choice = models.JSONField(null=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    # When a worker may claim it: empty until its inputs are ready, and the lease's end while it runs.
    due_at = models.DateTimeField(null=True)
    # Counts claims, so that a worker can tell that it has lost its own.
    claim = models.PositiveIntegerField(default=0)
    # Counts retries of the run: each starts the chain afresh.
    round = models.PositiveIntegerField(default=0)
    outage_since = models.DateTimeField(null=True)
    # Why it waits, or why it failed.
    status_reason = models.JSONField(null=True)
    # The model that is answering, or that answered.
    model = models.CharField(max_length=80, blank=True)
    provider = models.CharField(max_length=40, blank=True)
    # The text so far while it runs, then the answer, or the cut text of a task that failed.
    output = models.TextField(blank=True)
    is_cut = models.BooleanField(default=False)
    missed_the_web = models.BooleanField(default=False)
    # A researcher that ended with no evidence.
    found_nothing = models.BooleanField(default=False)
    # Where a later run may keep its answer: the attempt's `basis` and `call`. If it was kept, also `saved`.
    basis = models.JSONField(null=True)
    skill_tokens_saved = models.PositiveIntegerField(default=0)
    source_numbers = models.JSONField(default=list)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["run", "kind", "key"], name="one_task_a_key")]
        indexes = [
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="due_tasks")
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def number(self) -> int:
        """Its place among the copies of a task, from 1, or 0 if it is no copy."""
        return int(self.key.rpartition(".")[2]) if self.copy_of_id else 0

    @property
    def is_to_be_kept(self) -> bool:
        return self.run.keeps_unchanged and self.key in self.run.unchanged_tasks

    @property
    def saved(self) -> Decimal | None:
        """If its answer was kept from an earlier run: what it cost there."""
        saved = self.status == self.Status.DONE and (self.basis or {}).get("saved")
        return Decimal(saved) if saved else None

    @property
    def spec(self) -> PlanTask:
        return PLAN_TASK.validate_python(self.stored_spec)

    @spec.setter
    def spec(self, spec: PlanTask) -> None:
        self.key, self.depends_on = spec.id, list(spec.depends_on)
        self.stored_spec = PLAN_TASK.dump_python(spec, mode="json")

    @property
    def choice(self) -> Choice:
        return CHOICE.validate_python(self.stored_choice)

    @choice.setter
    def choice(self, choice: Choice) -> None:
        self.stored_choice = CHOICE.dump_python(choice, mode="json")


class Attempt(models.Model):
    """One call that a task made, or one step that it passed over."""

    class Outcome(models.TextChoices):
        CALLING = "", _("in flight")
        OK = "ok", _("answered")
        TRANSIENT = "transient", _("passing failure")
        ACCOUNT = "account", _("account failure")
        REQUEST = "request", _("request rejected")
        TRUNCATED = "truncated", _("cut at the output cap")
        REFUSED = "refused", _("refused")
        INVALID = "invalid", _("invalid answer")
        SKIPPED = "skipped", _("skipped")

    task = models.ForeignKey(Task, models.CASCADE, "attempts")
    round = models.PositiveIntegerField()
    model = models.CharField(_("model"), max_length=80)
    provider = models.CharField(_("provider"), max_length=40)
    outcome = models.CharField(_("outcome"), max_length=10, choices=Outcome, blank=True)
    reason = models.JSONField(null=True)
    # The ledger's id for the call.
    call = models.UUIDField(null=True, unique=True)
    cap = models.PositiveIntegerField(null=True)
    is_blip = models.BooleanField(default=False)
    had_spare_key = models.BooleanField(default=False)
    retry_after = models.FloatField(null=True)
    prompt_was_too_long = models.BooleanField(default=False)
    # A cut answer, or a plan sent back for repair.
    text = models.TextField(blank=True)
    # What was sent and what came back, as addresses in the run's fragments: see `routing.runs.transcripts`.
    prompt_address = models.CharField(max_length=40, blank=True)
    reply_address = models.CharField(max_length=40, blank=True)
    # A reason that names the kinds found in the prompt, and whether they were masked.
    personal_data = models.JSONField(null=True)
    # What its prompt was made of: see `routing.runs.prompting.basis`.
    basis = models.JSONField(null=True)
    started_at = models.DateTimeField(_("started"), default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        verbose_name = _("attempt")
        verbose_name_plural = _("attempts")

    def __str__(self) -> str:
        return self.endpoint

    @property
    def endpoint(self) -> str:
        return f"{self.model}@{self.provider}"
