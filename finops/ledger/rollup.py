"""Keeping the sums that dashboards read, and working them out afresh from the entries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

from django.db import connection
from django.db.models import Count, Min, Q, QuerySet, Sum

from catalog.common import sql
from catalog.common.locks import MONEY, SUMS, locked, require
from catalog.common.money import ZERO
from finops.ledger.booking import booked_on_in_sql
from finops.ledger.endings import with_endings
from finops.ledger.scopes import Payer
from finops.models import Entry
from finops.models.rollups import TAGS, DailySum, RunSum, SumMark, SummedTotal, TaggedSum

Row = dict[str, Any]
Table = type[DailySum] | type[TaggedSum] | type[RunSum] | type[SummedTotal]

BY_DAY = (DailySum, TaggedSum)
TABLES: tuple[Table, ...] = (*BY_DAY, RunSum, SummedTotal)
BATCH = 500
# A correction repeats its call's estimate, and is no second call.
IS_A_CALL = ~Q(basis="correction")
AGGREGATES = {
    "amount": Sum("amount"),
    "estimate": Sum("estimate", filter=IS_A_CALL, default=ZERO),
    "calls": Count("id", filter=IS_A_CALL),
    **{name: Sum(name) for name in DailySum.USAGE},
    **{name: Sum(name, default=ZERO) for name in DailySum.SAVINGS},
}
# What tells entries apart in any table. `day` is the entry's own here.
GROUPS = tuple(dict.fromkeys((*TaggedSum.KEY, "booked_on", "run", *Payer._fields)))


@dataclass
class Rise:
    """How a batch of entries moved one running total."""

    scope: str
    day: date  # Any in the total's period.
    before: Decimal = ZERO
    gross: Decimal = ZERO  # Without the corrections that lower it.


def add_entries(done: int, last: int) -> dict[str, Rise]:
    """Add the entries after `done` and up to `last`, and move the mark. Returns each total's rise."""
    require(SUMS)
    entries = Entry.objects.filter(id__range=(done + 1, last))
    more = {"first": Min("id"), "gross": Sum("amount", filter=Q(amount__gt=0), default=ZERO)}
    groups = sorted(_grouped(entries, last, **more), key=lambda group: group["first"])
    by_day = list(groups)
    if any(group["calls"] < group["rows"] for group in groups):
        # A correction can change how its call ended, which moves the sums of that call's earlier entries.
        earlier = Entry.objects.filter(call__in=entries.exclude(IS_A_CALL).values("call"), id__lte=done)
        by_day += [*map(_negated, _grouped(earlier, done)), *_grouped(earlier, last)]
    _add_by_day(by_day)
    _add(RunSum, _merged(RunSum, (group for group in groups if group["run"])))
    _mark(last)
    return _add_to_totals(groups)


def from_entries(table: Table, last_entry: int) -> Iterator[Row]:
    """The rows that a table should hold, given the entries up to this one."""
    entries = Entry.objects.filter(id__lte=last_entry)
    if table is SummedTotal:
        return ({"key": key, "spent": spent} for key, spent in totals_from_entries(last_entry).items())
    return _run_sums(entries) if table is RunSum else _daily_sums(table, with_endings(entries, last_entry))


def totals_from_entries(last_entry: int) -> dict[str, Decimal]:
    sums: defaultdict[str, Decimal] = defaultdict(Decimal)
    groups = Entry.objects.filter(id__lte=last_entry).values_list(*Payer._fields, "day")
    for *payer, day, amount in groups.annotate(sum=Sum("amount")).iterator():
        for key in Payer(*payer).totals(day).values():
            sums[key] += amount
    return sums


def rebuild(last_entry: int) -> None:
    with locked(SUMS):
        for table in TABLES:
            table.objects.all().delete()
            _add(table, from_entries(table, last_entry))
        _mark(last_entry)


@contextmanager
def rebooking(entries: QuerySet[Entry]) -> Iterator[None]:
    """Move the sums of these entries' calls to where they belong afterwards. All must be summed."""
    require(MONEY)
    calls = Entry.objects.filter(call__in=entries.values("call"))
    with locked(SUMS):
        last = SumMark.objects.values_list("last_entry", flat=True).first() or 0
        before = [_negated(group) for group in _grouped(calls, last)]
        yield
        _add_by_day([*before, *_grouped(calls, last)])


def _grouped(entries: QuerySet[Entry], last_entry: int, **more: Any) -> Iterator[Row]:
    labelled = with_endings(entries, last_entry).annotate(booked_on=booked_on_in_sql())
    return _summed(labelled, DailySum, GROUPS, rows=Count("id"), **more)


def _negated(group: Row) -> Row:
    return {**group, **{name: -group[name] for name in DailySum.SUMS}}


def _add_by_day(groups: Iterable[Row]) -> None:
    booked = [{**group, "day": group["booked_on"]} for group in groups]
    _add(DailySum, _merged(DailySum, booked))
    _add(TaggedSum, _merged(TaggedSum, (row for row in booked if any(row[tag] for tag in TAGS))))


def _add_to_totals(groups: Iterable[Row]) -> dict[str, Rise]:
    rises: dict[str, Rise] = {}
    added: defaultdict[str, Decimal] = defaultdict(Decimal)
    for group in groups:
        for scope, key in Payer(*(group[name] for name in Payer._fields)).totals(group["day"]).items():
            rises.setdefault(key, Rise(scope, group["day"])).gross += group["gross"]
            added[key] += group["amount"]
    for key, spent in SummedTotal.objects.filter(key__in=rises).values_list("key", "spent"):
        rises[key].before = spent
    _add(SummedTotal, ({"key": key, "spent": spent} for key, spent in added.items()))
    return rises


def _merged(table: Table, rows: Iterable[Row]) -> Iterable[Row]:
    """One row for each of the table's keys, with the labels of the first."""
    merged: dict[tuple[Any, ...], Row] = {}
    for row in rows:
        if kept := merged.get(key := tuple(row[name] for name in table.KEY)):
            kept.update({name: kept[name] + row[name] for name in table.SUMS})
        else:
            merged[key] = dict(row)
    return merged.values()


def _mark(last_entry: int) -> None:
    if not sql.update(SumMark, {"id": 1}, last_entry=last_entry):
        SumMark.objects.create(id=1, last_entry=last_entry)


def _run_sums(entries: QuerySet[Entry]) -> Iterator[Row]:
    runs = _summed(entries.exclude(run=""), RunSum, RunSum.KEY, first=Min("id"))
    while batch := list(islice(runs, BATCH)):
        firsts = Entry.objects.filter(id__in=[row["first"] for row in batch]).values("run", *RunSum.LABELS)
        labels = {first["run"]: first for first in firsts}
        yield from ({**row, **labels[row["run"]]} for row in batch)


def _daily_sums(table: Table, entries: QuerySet[Entry]) -> Iterator[Row]:
    if table is TaggedSum:
        entries = entries.exclude(**dict.fromkeys(TAGS, ""))
    labelled = entries.annotate(booked_on=booked_on_in_sql())
    for row in _summed(labelled, table, ["booked_on", *(name for name in table.KEY if name != "day")]):
        yield {**row, "day": row["booked_on"]}


def _summed(entries: QuerySet[Entry], table: Table, key: Sequence[str], **more: Any) -> Iterator[Row]:
    # Django refuses an annotation that is named like a column.
    sums = {f"sum_{name}": AGGREGATES[name] for name in table.SUMS}
    for row in entries.values(*key).annotate(**sums, **more).iterator():
        yield {name.removeprefix("sum_"): value for name, value in row.items()}


def _add(table: Table, rows: Iterable[Row]) -> None:
    """Add rows, each with a key of its own, to the sums. Django's upsert can only replace a value."""
    rest = iter(rows)
    while batch := list(islice(rest, BATCH)):
        statement, fields = _upsert(table, len(batch))
        sql.change(statement, [value for row in batch for value in sql.prepared(fields, row)])


@lru_cache(maxsize=16)
def _upsert(table: Table, count: int) -> tuple[str, list[Any]]:
    name, columns = table._meta.db_table, (*table.KEY, *table.LABELS, *table.SUMS)
    slots = f"({sql.slots(len(columns))})"
    additions = ", ".join(f"{column} = {name}.{column} + excluded.{column}" for column in table.SUMS)
    statement = (
        f"INSERT INTO {name} ({_quoted(columns)}) VALUES {', '.join([slots] * count)} "
        f"ON CONFLICT ({_quoted(table.KEY)}) DO UPDATE SET {additions}"
    )
    return statement, [table._meta.get_field(column) for column in columns]


def _quoted(columns: Sequence[str]) -> str:
    return ", ".join(map(connection.ops.quote_name, columns))
