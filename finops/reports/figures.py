"""A sum that knows which ledger rows it stands for."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, TypeVar

from django.db.models import Q, QuerySet, Sum

from catalog.common.money import ZERO
from finops.ledger.catching_up import current
from finops.models.rollups import TAGS, DailySum, TaggedSum
from finops.reports.selection import Selection, matching

Row = dict[str, Any]
Sums = dict[tuple[Any, ...], Sequence[Any]]
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Figure:
    selection: Selection
    amount: Decimal
    calls: int
    label: str = ""

    @classmethod
    def of(cls, selection: Selection, rows: list[Row], label: str = "") -> "Figure":
        return cls(selection, ZERO + total(rows, "amount"), total(rows, "calls"), label)

    @property
    def url(self) -> str:
        return self.selection.ledger_url


def summed(selection: Selection, by: Iterable[str], also: Iterable[str] = ()) -> list[Row]:
    """The daily sums, grouped. Each row has `amount`, `calls` and the other columns asked for."""
    keys, columns = list(by), ["amount", "calls", *also]
    plain = replace(selection, filters={k: v for k, v in selection.filters.items() if k not in TAGS})
    tags = Q(*(matching(k, v) for k, v in selection.filters.items() if k in TAGS))
    tagged = current(TaggedSum).filter(plain.condition)
    if not all(selection.takes(tag, "") for tag in TAGS):
        return _without_zeros(_sums(tagged.filter(tags), keys, columns), keys, columns)
    # Entries with no tag have no sums of their own, so the unwanted are taken from the whole.
    unwanted = _sums(tagged.exclude(tags), keys, columns) if tags else {}
    sums = _sums(DailySum.objects.filter(plain.condition), keys, columns)
    for key in unwanted.keys() & sums.keys():
        sums[key] = [whole - part for whole, part in zip(sums[key], unwanted[key], strict=True)]
    return _without_zeros(sums, keys, columns)


def dearest(selection: Selection, tag: str, count: int) -> list[Row]:
    """A tag's values that cost most, each with its `amount` and `calls`. The blank is not among them."""
    sums = current(TaggedSum).filter(selection.condition).exclude(**{tag: ""}).values_list(tag)
    rows = sums.annotate(usd=Sum("amount"), count=Sum("calls")).order_by("-usd", tag)[:count]
    return [{tag: value, "amount": amount, "calls": calls} for value, amount, calls in rows]


def _sums(rows: QuerySet[Any], keys: list[str], columns: list[str]) -> Sums:
    grouped = rows.values_list(*keys).annotate(*(Sum(column) for column in columns))
    return {row[: len(keys)]: row[len(keys) :] for row in grouped}


def _without_zeros(sums: Sums, keys: list[str], columns: list[str]) -> list[Row]:
    """A correction leaves zeros where its call was."""
    names = [*keys, *columns]
    return [dict(zip(names, [*key, *values], strict=True)) for key, values in sums.items() if any(values)]


def total(rows: Iterable[Row], *columns: str) -> Any:
    return sum(row[column] for row in rows for column in columns)


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def percent(part: Decimal | int, whole: Decimal | int) -> Decimal | None:
    return 100 * Decimal(part) / whole if whole > 0 else None
