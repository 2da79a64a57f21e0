"""The running totals of what is spent and held under each ceiling."""

from collections import defaultdict
from decimal import Decimal
from functools import cache
from typing import Any

from django.db.models import Sum

from catalog.common.money import ZERO, to_ticks
from finops.ledger.scopes import Payer
from finops.models import Hold

ADD = """
    INSERT INTO finops_total ("key", spent, held) SELECT column1, %s, %s FROM (VALUES {keys}) AS changed
    WHERE {condition} ON CONFLICT ("key")
    DO UPDATE SET spent = finops_total.spent + excluded.spent, held = finops_total.held + excluded.held
"""


def adding(
    row: Any, *, spent: Decimal = ZERO, held: Decimal = ZERO, condition: str = "TRUE"
) -> tuple[str, list[Any]]:
    """The statement that adds to all the totals of a hold or an entry, and its values."""
    keys = Payer.of(row).totals(row.day).values()
    return _statement(len(keys), condition), [to_ticks(spent), to_ticks(held), *keys]


def held_by_open_holds() -> dict[str, Decimal]:
    """What each total's `held` should be."""
    sums: defaultdict[str, Decimal] = defaultdict(Decimal)
    for *payer, day, amount in Hold.objects.values_list(*Payer._fields, "day").annotate(sum=Sum("held")):
        for key in Payer(*payer).totals(day).values():
            sums[key] += amount
    return sums


@cache
def _statement(count: int, condition: str) -> str:
    return ADD.format(keys=", ".join(["(%s)"] * count), condition=condition)
