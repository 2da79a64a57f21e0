"""Which thresholds the money spent has reached."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from django.utils import timezone

from catalog.common.money import plain
from finops.ceilings.periods import days_of
from finops.ledger import days
from finops.ledger.scopes import is_lifelong, period_of
from finops.models import Ceiling, MoneyRules
from finops.models.alerts import Alert
from finops.models.ceilings import CeilingChange


def ceiling_alert(
    kind: Alert.Kind, scope: str, day: date, limit: Decimal, spent: Decimal, percent: int | None = None
) -> Alert:
    period = period_of(scope, day)
    key = f"{kind}|{scope}|{period}|{percent or ''}|{plain(limit)}"
    return Alert(key=key, kind=kind, subject=scope, period=period, percent=percent, limit=limit, spent=spent)


def reached(spending: Iterable[tuple[str, date, Decimal]]) -> list[Alert]:
    """An unsaved alert, fired or not, for each threshold reached by what a scope spent in a day's period.

    A ceiling of zero has none.
    """
    ceilings = dict(Ceiling.objects.exclude(scope="run").values_list("scope", "amount"))
    percents = sorted(
        set(MoneyRules.objects.values_list("first_alert_percent", "second_alert_percent").get())
    )
    calendar, alerts = days.calendar(), []
    for scope, day, spent in spending:
        if scope in ceilings and (limit := _in_force(scope, day, ceilings[scope], calendar)):
            alerts += [
                ceiling_alert(Alert.Kind.THRESHOLD, scope, day, limit, spent, percent)
                for percent in percents
                if is_reached(spent, limit, percent)
            ]
    return alerts


def is_reached(spent: Decimal, limit: Decimal | None, percent: int | None) -> bool:
    return bool(limit and percent and spent * 100 >= limit * percent)


def _in_force(scope: str, day: date, present: Decimal, calendar: days.Calendar) -> Decimal | None:
    """The ceiling for a day's period: the one that it ended with, or else the present one."""
    end = calendar.end_of(days_of(scope, day)[1])
    if timezone.now() < end or is_lifelong(scope):
        return present
    change = CeilingChange.objects.filter(scope=scope, changed_at__gte=end).order_by("id").first()
    return change.old if change else present
