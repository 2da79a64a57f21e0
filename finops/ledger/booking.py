"""The day on which reports count an entry.

That is the entry's own day, unless its month was already closed. Such a late entry is booked on the first
day of the month whose statement takes it, so a closed month's reports stay equal to its statements.
Ceilings and reconciliation always go by the entry's own day.
"""

from datetime import date

from django.db.models import BigIntegerField, Case, DateField, F, Q, Value, When

from catalog.common import sql
from finops.ledger.days import A_DAY
from finops.ledger.months import following
from finops.models import Entry
from finops.models.statements import Closing

LATEST_TO_MISS = (
    "SELECT MAX(month) FROM finops_closing WHERE voided_at IS NULL AND month >= %s AND last_entry < %s"
)


def late_for(closing: Closing) -> Q:
    """The entries of a closing's month, or of an earlier one, that came after it."""
    return Q(day__lt=following(closing.month), id__gt=closing.last_entry)


def booked_on(entry: Entry) -> date:
    ((month,),) = sql.rows(LATEST_TO_MISS, [f"{entry.day:%Y-%m}-01", entry.pk])
    return following(date.fromisoformat(str(month))) if month else entry.day


def booked_on_in_sql() -> Case:
    """`booked_on` as an annotation."""
    moves = (When(late_for(each), then=Value(following(each.month))) for each in Closing.in_force.all())
    return Case(*moves, default=F("day"), output_field=DateField())


def last_entry_known_in_sql(newest: int) -> Case:
    """Annotate each entry with the last entry of the closing that took it, but at most `newest`."""
    taken = (
        When(day__lt=following(each.month), id__lte=each.last_entry, then=min(each.last_entry, newest))
        for each in Closing.in_force.reverse()
    )
    return Case(*taken, default=Value(newest), output_field=BigIntegerField())


def booked_between(first: date | None, last: date | None) -> Q:
    """Match the entries booked between two days, in a form that the indexes can serve."""
    condition = Q()
    if first and first > date.min:
        closing = _first_to_take(first - A_DAY)
        condition &= Q(day__gte=first) | (Q(id__gt=closing.last_entry) if closing else Q())
    if last:
        closing = _first_to_take(last)
        condition &= Q(day__lte=last) & (Q(id__lte=closing.last_entry) if closing else Q())
    return condition


def _first_to_take(day: date) -> Closing | None:
    return Closing.in_force.filter(month__gte=day.replace(day=1)).last()
