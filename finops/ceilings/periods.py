"""The days and the entries that a ceiling counts."""

from datetime import date

from django.db.models import Q
from django.urls import reverse

from finops.ledger import months
from finops.ledger.catching_up import values_of
from finops.ledger.scopes import NARROW, is_lifelong, is_monthly, job_scope, key_scope, person_scope
from finops.models import Member
from finops.models.keys import ApiKey
from finops.models.rollups import TaggedSum


def days_of(scope: str, day: date) -> tuple[date, date]:
    """The first and the last day of the period that a daily or monthly ceiling counts."""
    month = day.replace(day=1)
    return (month, months.last_day(month)) if is_monthly(scope) else (day, day)


def entries_url(scope: str, day: date) -> str:
    """The address of the ledger rows that count against a ceiling in that day's period."""
    (first, last), (kind, *names) = days_of(scope, day), scope.split(":")
    query: dict[str, object] = {} if is_lifelong(scope) else {"day__gte": first, "day__lte": last}
    if scope.startswith(NARROW):
        query["ceiling"] = f"{kind}:{names[0]}"
    elif names:
        query[kind] = names[0]
    return reverse("admin:finops_entry_changelist", query=query)


def entries_under(scope: str) -> Q:
    """Match the entries of a key's, a person's or a job's scope, on any day."""
    if is_lifelong(scope):
        codes = values_of("job_code", TaggedSum.objects.all())
        return Q(job_code__in=[code for code in codes if job_scope(code) == scope])
    people = Member.objects.values_list("pk", flat=True)
    condition = Q(person__in=[pk for pk in people if person_scope(pk) == scope])
    for name, prefix, tenant in ApiKey.objects.values_list("name", "prefix", "tenant__name"):
        if key_scope(name, prefix, tenant) == scope:
            condition |= Q(user__endswith=f"(key {prefix})")
    return condition
