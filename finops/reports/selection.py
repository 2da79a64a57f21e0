"""A part of the ledger. The dashboard, the exports and the admin's list all narrow it the same way."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from urllib.parse import quote, unquote, urlencode

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from catalog.common.text import storable
from catalog.models import LanguageModel, Provider
from finops.ledger.booking import booked_between
from finops.ledger.catching_up import values_of
from finops.ledger.days import today
from finops.ledger.endings import Ending
from finops.models import Entry, Member, Tenant
from finops.models.people import tenant_label
from finops.models.rollups import DailySum

# An empty parameter means no filter, so an empty column needs a name.
NONE = "(none)"
NOT, OR = "not:", "|"
# Goes before a value that could be mistaken for one of the above, which is then percent-encoded.
IS = "is:"
RECENT = timedelta(days=30)
LABELS = {"purpose": dict(Entry.Purpose.choices), "ending": dict(Ending.choices)}


@dataclass(frozen=True)
class Selection:
    first_day: date | None = None
    last_day: date | None = None
    # By column: the result of `exactly` or of `all_but`.
    filters: Mapping[str, str] = field(default_factory=dict)

    @property
    def condition(self) -> Q:
        """The selection as a condition on the tables of sums, whose days are booking days."""
        bounds = {"day__gte": self.first_day, "day__lte": self.last_day}
        columns = (matching(column, wanted) for column, wanted in self.filters.items())
        return Q(*columns, **{lookup: day for lookup, day in bounds.items() if day})

    @property
    def query(self) -> dict[str, object]:
        days = {"day_from": self.first_day, "day_to": self.last_day}
        return {**{name: day for name, day in days.items() if day}, **self.filters}

    @property
    def ledger_url(self) -> str:
        return f"{reverse('admin:finops_entry_changelist')}?{urlencode(self.query)}"

    def entries(self) -> QuerySet[Entry]:
        whenever = replace(self, first_day=None, last_day=None)
        return Entry.objects.filter(whenever.condition, booked_between(self.first_day, self.last_day))

    def takes(self, column: str, value: str) -> bool:
        """Whether entries with this value in the column may be part of it."""
        wanted = self.filters.get(column, NOT)
        return (value in _listed(wanted)) != wanted.startswith(NOT)

    def where(self, **filters: str) -> "Selection":
        return replace(self, filters={**self.filters, **{k: exactly(v) for k, v in filters.items()}})

    def without(self, column: str, values: Iterable[str]) -> "Selection":
        """Leave values out of a column, unless it is already held to one value."""
        wanted = self.filters.get(column, NOT)
        if wanted.startswith(NOT):
            return replace(self, filters={**self.filters, column: all_but(*_listed(wanted), *values)})
        return self

    def during(self, first_day: date, last_day: date) -> "Selection":
        return replace(self, first_day=first_day, last_day=last_day)


def exactly(value: str) -> str:
    return IS + quote(value) if value == NONE or value.startswith((NOT, IS)) else value or NONE


def all_but(*values: str) -> str:
    return NOT + OR.join(IS + quote(value) if OR in value else exactly(value) for value in values)


def matching(column: str, wanted: str) -> Q:
    condition = Q(**{f"{column}__in": [storable(value) for value in _listed(wanted)]})
    return ~condition if wanted.startswith(NOT) else condition


def label_of(column: str, wanted: str) -> str:
    known = {**LABELS.get(column, {}), "": _("(none)")}
    if column == "tenant":
        known[Tenant.HOUSE] = tenant_label(Tenant.HOUSE)
    names = ", ".join(str(known.get(value, value)) for value in _listed(wanted))
    return _("all but %(names)s") % {"names": names} if wanted.startswith(NOT) else names


def choices_for(column: str, chosen: str | None = None) -> list[tuple[str, str]]:
    """A filter's choices. They are not read from the ledger, which would take a scan."""
    values = dict.fromkeys([*_known(column), *([chosen] if chosen else [])])
    return [(value, label_of(column, value)) for value in values]


def _listed(wanted: str) -> list[str]:
    words = filter(None, wanted.removeprefix(NOT).split(OR)) if wanted.startswith(NOT) else [wanted]
    return [_value_of(word) for word in words]


def _value_of(word: str) -> str:
    if word.startswith(IS):
        return unquote(word.removeprefix(IS))
    return "" if word == NONE else word


def _known(column: str) -> Iterable[str]:
    match column:
        case "tenant":
            return [*Tenant.objects.values_list("name", flat=True), Tenant.HOUSE]
        case "provider":
            return Provider.objects.values_list("name", flat=True)
        case "model":
            return LanguageModel.objects.values_list("alias", flat=True)
        case "user":
            return Member.objects.values_list("username", flat=True)
        case "task_type":
            return sorted(values_of("task_type", DailySum.objects.filter(day__gte=today() - RECENT)))
    return LABELS[column]
