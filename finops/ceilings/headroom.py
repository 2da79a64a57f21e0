"""Each ceiling less the money spent under it. Plain SQL: each of a run's calls comes through here."""

from collections.abc import Collection, Iterable
from datetime import date
from decimal import Decimal

from django.utils import timezone

from catalog.common import sql
from catalog.common.money import ZERO, from_ticks
from finops.identity.actors import key_prefix
from finops.ledger.days import Calendar
from finops.ledger.scopes import WORST_CASE, Payer, total_key

STANDINGS = """
    SELECT scope, amount FROM finops_ceiling WHERE scope IN ({slots})
    UNION ALL SELECT "key", spent FROM finops_total WHERE "key" IN ({slots})
"""
BUDGETS = "SELECT id, amount, approved FROM finops_budget WHERE id IN ({slots})"
DAY_AND_PERSON = """
    SELECT time_zone, earlier_zones, (SELECT {person} = %s) FROM finops_moneyrules
"""
OF_A_NAME = DAY_AND_PERSON.format(person="id FROM finops_member WHERE username")
OF_A_KEY = DAY_AND_PERSON.format(person="owner_id FROM finops_apikey WHERE prefix")


def day_and_person(user: str) -> tuple[date, int | None]:
    """Today, and the person who answers for an actor: themselves, or a key's owner. One statement."""
    prefix = key_prefix(user)
    ((zone, earlier_zones, person),) = sql.rows(OF_A_KEY if prefix else OF_A_NAME, [prefix or user])
    return Calendar.read(zone, earlier_zones).day_at(timezone.now()), person


def headroom(payers: Iterable[Payer], day: date, *, as_approved: bool = True) -> dict[str, Decimal]:
    """The money left under each ceiling and budget of these payers, by its total's key."""
    payers = set(payers)
    scopes = {key: scope for payer in payers for scope, key in payer.totals(day).items()}
    if not scopes:
        return {}
    # Only a total's key has a bar in it, so ceilings and totals can share one answer.
    found = sql.rows(STANDINGS.format(slots=sql.slots(len(scopes))), [*scopes.values(), *scopes])
    amounts = {name: from_ticks(ticks) for name, ticks in found}
    limits = {key: amounts[scope] for key, scope in scopes.items() if scope in amounts}
    budget_ids = list({payer.budget_id for payer in payers if payer.budget_id})
    budgets = sql.rows(BUDGETS.format(slots=sql.slots(len(budget_ids))), budget_ids) if budget_ids else []
    for budget_id, amount, approved in budgets:
        key = total_key("run", budget_id)
        own = [from_ticks(each) for each in (amount, approved if as_approved else None) if each is not None]
        if own:
            limits[key] = min(*own, limits.get(key, own[0]))
    return {key: limit - amounts.get(key, ZERO) for key, limit in limits.items()}


def refusing_scope(scope: str, payer: Payer, day: date, left: Decimal) -> str:
    """`scope`, unless the run has more `left` under its budget than under its approved worst case."""
    unbound = headroom([payer], day, as_approved=False).get(payer.totals(day)[scope])
    return scope if unbound == left else WORST_CASE


def headroom_by_scope(
    tenant: str, providers: Iterable[str], budget_id: int | None, user: str = "", job_code: str = ""
) -> dict[str, Decimal]:
    day, person = day_and_person(user)
    payers = [Payer(tenant, provider, budget_id, user, person, job_code) for provider in providers]
    left = headroom(payers, day, as_approved=False)
    return {scope: left[key] for payer in payers for scope, key in payer.totals(day).items() if key in left}


def spent_under(keys: Collection[str]) -> dict[str, Decimal]:
    return _of_totals("spent", keys)


def held_under(keys: Collection[str]) -> dict[str, Decimal]:
    return _of_totals("held", keys)


def _of_totals(column: str, keys: Collection[str]) -> dict[str, Decimal]:
    if not keys:
        return {}
    statement = f'SELECT "key", {column} FROM finops_total WHERE "key" IN ({sql.slots(len(keys))})'
    return {key: from_ticks(ticks) for key, ticks in sql.rows(statement, list(keys))}
