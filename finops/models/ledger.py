import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from catalog.fields import MoneyField
from catalog.models import Price
from catalog.wire.vocabulary import Usage
from finops.models.ceilings import Budget

LONGEST_JOB_CODE = 60
LONGEST_END_USER = 256


class CallFacts(models.Model):
    """What a hold and its entries share. Labels are plain columns, so they outlive what they name."""

    class Purpose(models.TextChoices):
        PLANNER = "planner", _("planner")
        TASK = "task", _("task")
        JUDGE = "judge", _("judge")
        BAKEOFF = "bakeoff", _("bake-off")
        PROBE = "probe", _("probe")
        EMBEDDING = "embedding", _("embedding")
        GATEWAY = "gateway", _("gateway")
        ADJUSTMENT = "adjustment", _("adjustment")

    class Tier(models.TextChoices):
        STANDARD = "standard", _("usual price")
        BATCH = "batch", _("overnight")
        REUSED = "reused", _("reused answer")

    call = models.UUIDField(_("call"), default=uuid.uuid4, db_index=True)
    day = models.DateField(_("day"))
    held_at = models.DateTimeField(_("started"), default=timezone.now)
    tenant = models.CharField(_("tenant"), max_length=50)
    user = models.CharField(_("user"), max_length=150, blank=True)
    # The id of the person whose ceiling it counts against: the user, or the owner of that key.
    person = models.BigIntegerField(_("person"), null=True)
    run = models.CharField(_("run"), max_length=36, blank=True)
    job_code = models.CharField(_("job code"), max_length=LONGEST_JOB_CODE, blank=True)
    end_user = models.CharField(_("end user"), max_length=LONGEST_END_USER, blank=True)
    task = models.CharField(_("task"), max_length=80, blank=True)
    task_type = models.CharField(_("task type"), max_length=80, blank=True)
    purpose = models.CharField(_("purpose"), max_length=12, choices=Purpose)
    provider = models.CharField(_("provider"), max_length=40)
    # The id of the stored key that made the call. Empty for the environment's.
    provider_key = models.CharField(_("provider key"), max_length=16, blank=True)
    # The provider bills the tenant, so the call is on neither our bill nor the tenant's statement.
    own_key = models.BooleanField(_("on the tenant's own key"), default=False)
    model = models.CharField(_("model"), max_length=80)
    budget = models.ForeignKey(Budget, models.PROTECT, "+", null=True, verbose_name=_("budget"))
    price = models.ForeignKey(Price, models.PROTECT, "+", null=True, verbose_name=_("price"))
    # `price` is always the list price. In a batch, the call paid `PriceSpec.in_a_batch` of it.
    tier = models.CharField(_("price tier"), max_length=10, choices=Tier, default=Tier.STANDARD.value)
    estimate = MoneyField(_("estimate"), default=0)
    held = MoneyField(_("held"), default=0)
    is_bounded = models.BooleanField(_("bounded"), default=True)

    class Meta:
        abstract = True

    def call_facts(self) -> dict[str, object]:
        names = (field.attname for field in CallFacts._meta.local_fields)
        return {name: getattr(self, name) for name in names}


class Hold(CallFacts):
    """Money set aside for a call in flight. Settling deletes the row."""

    lease_until = models.DateTimeField()
    # What goes into the ledger if the worker is never heard from again.
    if_unconfirmed = MoneyField()

    def __str__(self) -> str:
        return f"hold {self.call}"


class Entry(CallFacts):
    """One row of the ledger. The database refuses to change or delete it."""

    class Basis(models.TextChoices):
        BILLED = "billed", _("billed")
        COMPUTED = "computed", _("computed")
        UNCONFIRMED = "unconfirmed", _("unconfirmed")
        CORRECTION = "correction", _("correction")

    amount = MoneyField(_("amount"))
    basis = models.CharField(_("basis"), max_length=12, choices=Basis)
    outcome = models.CharField(_("outcome"), max_length=12, blank=True)
    entered_at = models.DateTimeField(_("entered"), default=timezone.now)
    latency_ms = models.PositiveIntegerField(_("latency, ms"), null=True)
    response_id = models.TextField(_("response id"), blank=True)
    served_model = models.TextField(_("the provider's name for the model"), blank=True)
    input_tokens = models.PositiveBigIntegerField(_("input tokens"), default=0)
    cache_read_tokens = models.PositiveBigIntegerField(_("cache read tokens"), default=0)
    cache_write_short_tokens = models.PositiveBigIntegerField(_("short cache write tokens"), default=0)
    cache_write_long_tokens = models.PositiveBigIntegerField(_("long cache write tokens"), default=0)
    output_tokens = models.PositiveBigIntegerField(_("output tokens"), default=0)
    reasoning_tokens = models.PositiveBigIntegerField(_("reasoning tokens, of the output"), default=0)
    searches = models.PositiveBigIntegerField(_("searches"), default=0)
    # Only for a reused answer: the amount of the call that it repeats.
    saved = MoneyField(_("saved"), null=True)
    # Against the list price of its tokens: see `finops.ledger.savings`. A write to the cache is a loss.
    saved_by_cache = MoneyField(_("saved by the prompt cache"), default=0)
    saved_overnight = MoneyField(_("saved overnight"), default=0)
    corrects = models.ForeignKey("self", models.PROTECT, "corrections", null=True, verbose_name=_("corrects"))
    reason = models.TextField(_("reason"), blank=True)

    class Meta:
        verbose_name = _("ledger entry")
        verbose_name_plural = _("ledger entries")
        indexes = [
            models.Index(fields=["day"]),
            models.Index(fields=["run"]),
            models.Index(fields=["id"], condition=models.Q(basis="unconfirmed"), name="unconfirmed_entries"),
            models.Index(
                fields=["model", "provider", "-id"],
                condition=models.Q(is_bounded=False),
                name="unbounded_bills",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["call"], condition=models.Q(corrects=None), name="one_entry_a_call"
            ),
            models.CheckConstraint(
                condition=models.Q(basis="correction") | models.Q(corrects=None, amount__gte=0),
                name="only_corrections_subtract",
            ),
            models.CheckConstraint(
                condition=~models.Q(basis="correction", reason=""), name="corrections_give_a_reason"
            ),
        ]

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def usage(self) -> Usage:
        kinds = (kind for kind in Usage.__dataclass_fields__ if kind != "searches")
        return Usage(**{kind: getattr(self, f"{kind}_tokens") for kind in kinds}, searches=self.searches)


class Total(models.Model):
    """The sums of the entries and of the open holds under one ceiling in one period, kept as they change."""

    key = models.TextField(primary_key=True)
    spent = MoneyField()
    held = MoneyField(default=0)


class Waiter(models.Model):
    """A place in the line of calls that only other calls' holds keep back. Ids give the order."""

    ticket = models.CharField(max_length=80, unique=True)
    amount = MoneyField()
    tenant = models.CharField(max_length=50)
    provider = models.CharField(max_length=40)
    budget = models.ForeignKey(Budget, models.CASCADE, "+", null=True)
    user = models.CharField(max_length=150, blank=True)
    person = models.BigIntegerField(null=True)
    job_code = models.CharField(max_length=LONGEST_JOB_CODE, blank=True)
    expires_at = models.DateTimeField()
