"""How a call ended, as far as is known now, or was known when the entry's month was closed.

Its corrections share its ending; an adjustment has none.
"""

import sys
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, TextChoices, Value, When
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from finops.ledger.booking import last_entry_known_in_sql
from finops.models import Entry


class Ending(TextChoices):
    OK = "ok", _("completed")
    FAILED = "failed", _("failed")
    CUT = "cut", _("cut short")
    UNCONFIRMED = "unconfirmed", _("still unconfirmed")


# Any other outcome is a failure.
BY_OUTCOME = {"ok": Ending.OK.value, "reused": Ending.OK.value, "truncated": Ending.CUT.value, "": ""}
CONFIRMED = ("billed", "computed")
# The outcome of a call whose worker vanished. It stands only until a late bill tells the real one.
LOST = "lost"


def with_endings(entries: QuerySet[Entry], last_entry: int = sys.maxsize) -> QuerySet[Any]:
    """Add `ending` to each. With `last_entry`, as things stood when that one was written."""
    known = Entry.objects.filter(id__lte=OuterRef("known"))
    by_outcome = Case(
        *(When(outcome=outcome, then=Value(ending)) for outcome, ending in BY_OUTCOME.items()),
        default=Value(Ending.FAILED.value),
    )
    with_outcome = known.filter(call=OuterRef("call")).exclude(outcome="")
    best_first = with_outcome.order_by(Case(When(outcome=LOST, then=1), default=0), "id")
    is_unsettled = Q(basis="unconfirmed") & ~Exists(known.filter(corrects=OuterRef("pk")))
    ending = Case(
        When(basis__in=CONFIRMED, then=by_outcome),
        When(is_unsettled, then=Value(Ending.UNCONFIRMED.value)),
        default=Coalesce(Subquery(best_first.values(its_ending=by_outcome)[:1]), Value("")),
    )
    return entries.alias(known=last_entry_known_in_sql(last_entry)).annotate(ending=ending)
