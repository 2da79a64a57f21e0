"""Proof that the running totals, the dashboards' sums and the open holds agree with the entries."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from catalog.common.locks import MONEY, locked
from catalog.common.money import ZERO, plain
from finops.ledger import append_only, rollup
from finops.ledger.booking import booked_on_in_sql
from finops.ledger.catching_up import catch_up, caught_up, unsummed
from finops.ledger.journal import close_lapsed_holds, newest_entry
from finops.ledger.scopes import Payer
from finops.ledger.totals import held_by_open_holds
from finops.models import Entry, Hold, Total
from finops.models.rollups import RunSum, SummedTotal

Sums = dict[tuple[Any, ...], tuple[Any, ...]]

FAULTS_NAMED = 20


def find_faults() -> list[str]:
    # Paid calls wait for the lock, so only the sums that change during this long read are read under it.
    catch_up()
    since = unsummed()
    kept = {table: _by_key(table, table.objects.values().iterator()) for table in rollup.TABLES}
    # Entries never change, so the long scans can follow the lock and stop at the same row.
    with caught_up():
        close_lapsed_holds()
        catch_up()
        last_entry = newest_entry()
        totals = dict(Total.objects.values_list("key", "spent"))
        held = dict(Total.objects.exclude(held=0).values_list("key", "held"))
        open_holds = held_by_open_holds()
        # A correction can move the sums of its whole call.
        days = Entry.objects.filter(call__in=since.values("call")).values(booked_on=booked_on_in_sql())
        for daily in rollup.BY_DAY:
            kept[daily] |= _by_key(daily, daily.objects.filter(day__in=days).values())
        kept[RunSum] |= _by_key(RunSum, RunSum.objects.filter(run__in=since.values("run")).values())
        keys = {key for entry in since for key in Payer.of(entry).totals(entry.day).values()}
        kept[SummedTotal] |= _by_key(SummedTotal, SummedTotal.objects.filter(key__in=keys).values())
        settled = Hold.objects.filter(call__in=Entry.objects.values("call"))
        faults = [_("Call %(call)s is both held and entered.") % {"call": hold.call} for hold in settled]

    mismatch = _("The total for %(key)s is US$ %(total)s, but its entries sum to US$ %(sum)s.")
    wrong = list(_wrong_totals(mismatch, totals, rollup.totals_from_entries(last_entry)))
    mismatch = _("The total for %(key)s holds US$ %(total)s, but its open holds sum to US$ %(sum)s.")
    wrong += _wrong_totals(mismatch, held, open_holds)
    for table, sums in kept.items():
        wrong += _wrong_sums(table, sums, _by_key(table, rollup.from_entries(table, last_entry)))
    if wrong:
        remedy = _("Wrong sums: %(count)s. `geo ledger rebuild` works them out again from the entries.")
        faults += [*wrong[:FAULTS_NAMED], remedy % {"count": len(wrong)}]

    unguarded = _("The trigger %(name)s is missing, so entries can be changed. Run `manage.py migrate`.")
    return faults + [unguarded % {"name": name} for name in sorted(append_only.missing_triggers())]


def rebuild_sums(*, with_alerts: bool = True) -> None:
    """Recompute the running totals and the dashboards' sums. Paid calls wait meanwhile."""
    with caught_up() if with_alerts else locked(MONEY):
        rollup.rebuild(newest_entry())
        Total.objects.all().delete()
        spent, held = dict(SummedTotal.objects.values_list("key", "spent")), held_by_open_holds()
        totals = (Total(key, spent.get(key, ZERO), held.get(key, ZERO)) for key in spent.keys() | held.keys())
        Total.objects.bulk_create(totals, batch_size=rollup.BATCH)


def _wrong_totals(mismatch: str, totals: dict[str, Decimal], sums: dict[str, Decimal]) -> Iterator[str]:
    for key in sorted(totals.keys() | sums.keys()):
        total, true_sum = totals.get(key, ZERO), sums.get(key, ZERO)
        if total != true_sum:
            yield mismatch % {"key": key, "total": plain(total), "sum": plain(true_sum)}


def _by_key(table: rollup.Table, rows: Iterable[Mapping[str, Any]]) -> Sums:
    columns = (*table.SUMS, *table.LABELS)
    return {tuple(row[name] for name in table.KEY): tuple(row[name] for name in columns) for row in rows}


def _wrong_sums(table: rollup.Table, kept: Sums, true: Sums) -> Iterator[str]:
    mismatch = _("The dashboard's %(column)s for %(key)s is %(kept)s, but the entries give %(true)s.")
    columns = (*table.SUMS, *table.LABELS)
    # No row equals a row of zeros, which is what a correction leaves where a call was.
    zeros = (0,) * len(columns)
    for key in sorted(kept.keys() | true.keys()):
        for column, ours, theirs in zip(columns, kept.get(key, zeros), true.get(key, zeros), strict=True):
            if ours != theirs:
                name = ", ".join(str(part) for part in key if part)
                yield mismatch % {"column": column, "key": name, "kept": _shown(ours), "true": _shown(theirs)}
                break


def _shown(value: object) -> str:
    return f"US$ {plain(value)}" if isinstance(value, Decimal) else str(value)
