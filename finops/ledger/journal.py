"""Writing entries."""

import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.db.models import Max, QuerySet, Sum
from django.utils import timezone

from catalog.common import sql
from catalog.common.commits import Deferred, at_commit
from catalog.common.leases import Lease
from catalog.common.locks import MONEY, require
from catalog.common.money import ZERO
from finops.ledger import events, totals
from finops.models import Entry, Hold

ANY_OVERDUE = "SELECT 1 FROM finops_hold WHERE lease_until < %s LIMIT 1"
COLUMNS = [field.attname for field in Entry._meta.concrete_fields if not field.primary_key]
ENTER = "INSERT INTO finops_entry ({}) SELECT {}".format(
    ", ".join(f'"{column}"' for column in COLUMNS), sql.slots(len(COLUMNS))
)
IS_HELD = 'EXISTS (SELECT 1 FROM finops_hold WHERE "call" = %s)'
ENTER_IF_HELD = f"{ENTER} WHERE {IS_HELD}"
CLOSE = 'DELETE FROM finops_hold WHERE "call" = %s RETURNING EXISTS (SELECT 1 FROM finops_waiter)'
# The tables that closing a hold writes.
TABLES = re.compile(r"finops_(entry|total|hold)\b")

_values_of = itemgetter(*COLUMNS)
_DEFAULTS = {field.attname: field.get_default() for field in Entry._meta.concrete_fields}


def append(entry: Entry, *, released: Decimal = ZERO) -> Entry:
    """`released` is the amount of a hold that it replaces."""
    require(MONEY)
    sql.insert(entry)
    sql.change(*totals.adding(entry, spent=entry.amount, held=-released))
    return entry


def append_at_commit(entry: Entry) -> None:
    """For an entry that depends on no other, and that nothing in its transaction reads."""
    at_commit(ENTER, _values_of(vars(entry)), MONEY)
    at_commit(*totals.adding(entry, spent=entry.amount), MONEY)


def close_at_commit(hold: Hold, entry: Mapping[str, Any] | None) -> Deferred:
    """Replace a hold, if it is still open, by an entry with these values beside its own, or by nothing.

    If it was open, the result has one row, which says whether any call is waiting for money.
    """
    spent = entry["amount"] if entry else ZERO
    statement, values = totals.adding(hold, spent=spent, held=-hold.held, condition=IS_HELD)
    at_commit(statement, [*values, hold.call], MONEY)
    if entry:
        whole = {**_DEFAULTS, **vars(hold), "entered_at": timezone.now(), **entry}
        at_commit(ENTER_IF_HELD, [*_values_of(whole), hold.call], MONEY)
    return at_commit(CLOSE, [hold.call], MONEY)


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


def has_lapsed_holds() -> bool:
    return bool(sql.rows(ANY_OVERDUE, [sql.moment(timezone.now())])) and lapsed_holds().exists()


def close_lapsed_holds(also: Collection[UUID | None] = ()) -> None:
    """Enter each lapsed hold as unconfirmed. `also` adds calls whose worker is known to be lost."""
    if not also and not has_lapsed_holds():
        return
    lapsed = list(lapsed_holds() | Hold.objects.filter(call__in=[call for call in also if call]))
    for hold in lapsed:
        lost = Entry(**hold.call_facts(), amount=hold.if_unconfirmed, basis="unconfirmed", outcome="lost")
        append(lost, released=hold.held)
        hold.delete()
    if lapsed:
        events.money_freed.send(Hold)


def newest_entry() -> int:
    return Entry.objects.aggregate(last=Max("id"))["last"] or 0
