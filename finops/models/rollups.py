"""Sums of the ledger, so that no dashboard scans it. Read them through `finops.ledger.catching_up`."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from catalog.fields import MoneyField
from finops.models.ledger import LONGEST_END_USER, LONGEST_JOB_CODE

# What spend can be filtered and grouped by. Each is a column of both `Entry` and `DailySum`.
DIMENSIONS = {
    "provider": _("provider"),
    "model": _("model"),
    "task_type": _("task type"),
    "tenant": _("tenant"),
    "user": _("user"),
    "purpose": _("purpose"),
}
# The same, but named by callers, so there may be any number of them. Only `TaggedSum` has these columns.
TAGS = {"job_code": _("job code"), "end_user": _("end user")}
FILTERS = DIMENSIONS | TAGS


class DaySum(models.Model):
    KEY: tuple[str, ...] = ("day", *DIMENSIONS, "ending")
    LABELS = ()
    USAGE = (
        "input_tokens",
        "cache_read_tokens",
        "cache_write_short_tokens",
        "cache_write_long_tokens",
        "output_tokens",
        "searches",
    )
    SAVINGS = ("saved", "saved_by_cache", "saved_overnight")
    SUMS = ("amount", "estimate", "calls", *USAGE, *SAVINGS)

    day = models.DateField()
    provider = models.CharField(max_length=40)
    model = models.CharField(max_length=80)
    task_type = models.CharField(max_length=80)
    tenant = models.CharField(max_length=50)
    user = models.CharField(max_length=150)
    purpose = models.CharField(max_length=12)
    ending = models.CharField(max_length=12)

    amount = MoneyField()
    estimate = MoneyField()
    calls = models.BigIntegerField()
    input_tokens = models.BigIntegerField()
    cache_read_tokens = models.BigIntegerField()
    cache_write_short_tokens = models.BigIntegerField()
    cache_write_long_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    searches = models.BigIntegerField()
    saved = MoneyField(default=0)
    saved_by_cache = MoneyField(default=0)
    saved_overnight = MoneyField(default=0)

    class Meta:
        abstract = True


class DailySum(DaySum):
    """All entries. It has as many rows for a million end users as for none."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=DaySum.KEY, name="one_daily_sum")]


class TaggedSum(DaySum):
    """The entries that have a tag, once more. Only a report that filters or splits by a tag reads it."""

    KEY = (*DaySum.KEY, *TAGS)

    job_code = models.CharField(max_length=LONGEST_JOB_CODE)
    end_user = models.CharField(max_length=LONGEST_END_USER)

    class Meta:
        constraints = [models.UniqueConstraint(fields=(*DaySum.KEY, *TAGS), name="one_tagged_sum")]
        indexes = [models.Index(fields=[tag, "day"], name=f"sums_by_{tag}") for tag in TAGS]


class RunSum(models.Model):
    """A whole run, under the labels and the day of its first entry."""

    KEY = ("run",)
    LABELS = ("day", "tenant", "user", "job_code")
    SUMS = ("amount", "calls")

    run = models.CharField(max_length=36, primary_key=True)
    day = models.DateField()
    tenant = models.CharField(max_length=50)
    user = models.CharField(max_length=150)
    job_code = models.CharField(max_length=60)

    amount = MoneyField()
    calls = models.BigIntegerField()

    class Meta:
        # Read from the top until enough runs match, without a visit to the table for those that do not.
        indexes = [models.Index(fields=["-amount", "day", "tenant", "user"], name="dearest_runs")]


class SummedTotal(models.Model):
    """A `Total` as it stood at the mark, from which an alert finds the entry that crossed its threshold."""

    KEY = ("key",)
    LABELS = ()
    SUMS = ("spent",)

    key = models.TextField(primary_key=True)
    spent = MoneyField()


class SumMark(models.Model):
    """One row: the last entry that is in the sums and was checked for alerts. Without it, none is."""

    last_entry = models.BigIntegerField()
