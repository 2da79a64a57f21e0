from datetime import date
from zoneinfo import ZoneInfo

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from finops.models.ceilings import MoneyRules
from finops.models.groups import ReaderGroup
from finops.models.people import Member, Tenant

CALLS_A_MINUTE = 6_000
MOST_CALLS_A_MINUTE = 1_000_000


class Scope(models.TextChoices):
    RUNS = "runs", _("runs")
    DOCUMENTS = "documents", _("documents")
    SEARCH = "search", _("search")
    SPEND = "spend", _("spend")
    CATALOG = "catalog", _("catalog")
    GATEWAY = "gateway", _("gateway")


def every_scope() -> list[str]:
    return Scope.values


def has_passed(last_day: date | None, zone: str = "") -> bool:
    """Whether a key's last day is over, in the time zone of the ceilings."""
    if last_day is None:
        return False
    return last_day < timezone.localdate(timezone=ZoneInfo(zone or MoneyRules.objects.get().time_zone))


class ApiKey(models.Model):
    """What a program signs in with. Only its hash is kept."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, "keys", verbose_name=_("tenant"))
    name = models.CharField(
        _("name"), max_length=50, blank=True, help_text=_("The program that uses it. The ledger shows it.")
    )
    prefix = models.CharField(_("starts with"), max_length=12, unique=True, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = models.JSONField(_("scopes"), default=every_scope)
    reader_groups = models.ManyToManyField(ReaderGroup, "keys", blank=True, verbose_name=_("reader groups"))
    calls_a_minute = models.PositiveIntegerField(
        _("calls a minute"),
        default=CALLS_A_MINUTE,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_CALLS_A_MINUTE)],
    )
    # The moment, in nanoseconds since 1970, at which the calls taken so far no longer count against its rate.
    rate_clear_at = models.BigIntegerField(default=0, editable=False)
    # Models, model groups and task types. Empty allows them all.
    allowed_models = models.JSONField(_("models and task types"), default=list, blank=True)
    expires_on = models.DateField(
        _("last day"), null=True, blank=True, help_text=_("It works through this day. Empty for no end.")
    )
    reuses_answers = models.BooleanField(
        _("reuse answers"),
        default=False,
        help_text=_("For a day, a gateway call identical to an earlier one gets its answer, at no cost."),
    )
    created_by = models.CharField(_("created by"), max_length=150, blank=True, editable=False)
    # Who answers for it: its spend counts against this person's ceiling.
    owner = models.ForeignKey(
        Member, models.SET_NULL, "keys", null=True, editable=False, verbose_name=_("owner")
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    # Single sign-on has taken its tenant from its owner. It works again if they get it back.
    is_suspended = models.BooleanField(default=False, editable=False)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    class Meta:
        ordering = ["-created_at"]
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")

    def __str__(self) -> str:
        return f"{self.name} {self.prefix}…".strip()


class AnsweredForm(models.Model):
    """A posted form that has had its key or its one-time link, and gets no second one."""

    digest = models.CharField(max_length=64, primary_key=True)
    # The key or the person.
    row_id = models.BigIntegerField()
