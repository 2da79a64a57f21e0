"""Writing entries."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Max, QuerySet, Sum
from django.utils import timezone

from catalog.common import sql
from catalog.common.leases import Lease
from catalog.common.locks import MONEY, require
from catalog.common.money import to_ticks
from finops.ledger import events
from finops.ledger.scopes import Payer
from finops.models import Entry, Hold

ANY_OVERDUE = "SELECT 1 FROM finops_hold WHERE lease_until < %s LIMIT 1"


def append(entry: Entry) -> Entry:
    require(MONEY)
    sql.insert(entry)
    keys = Payer.of(entry).totals(entry.day).values()
    sql.change(
        f'INSERT INTO finops_total ("key", spent) VALUES {", ".join(["(%s, %s)"] * len(keys))} '
        'ON CONFLICT ("key") DO UPDATE SET spent = finops_total.spent + excluded.spent',
        [value for key in keys for value in (key, to_ticks(entry.amount))],
    )
    return entry


def cost_of_call(entry: Entry) -> Decimal:
    """The sum of a call's entry and all its corrections."""
    return Entry.objects.filter(call=entry.call).aggregate(sum=Sum("amount"))["sum"]


def correct(entry: Entry, true_amount: Decimal, reason: str, **details: Any) -> Entry:
    """Add the row that brings a call's entries to their true sum. It belongs to the call's day."""
    facts = {**entry.call_facts(), **details}
    difference, original = true_amount - cost_of_call(entry), entry.corrects or entry
    added = append(Entry(**facts, amount=difference, basis="correction", corrects=original, reason=reason))
    events.entry_corrected.send(Entry, entry=added)
    return added


def lapsed_holds() -> QuerySet[Hold]:
    return Hold.objects.filter(Lease.lapsed(Hold))


def close_lapsed_holds(also: Collection[UUID | None] = ()) -> None:
    """Enter each lapsed hold as unconfirmed. `also` adds calls whose worker is known to be lost."""
    if not also and not sql.rows(ANY_OVERDUE, [sql.moment(timezone.now())]):
        return
    lapsed = list(lapsed_holds() | Hold.objects.filter(call__in=[call for call in also if call]))
    for hold in lapsed:
        append(Entry(**hold.call_facts(), amount=hold.if_unconfirmed, basis="unconfirmed", outcome="lost"))
        hold.delete()
    if lapsed:
        events.money_freed.send(Hold)


def newest_entry() -> int:
    return Entry.objects.aggregate(last=Max("id"))["last"] or 0
