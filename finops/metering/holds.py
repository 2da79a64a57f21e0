"""Setting money aside before a call."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from operator import attrgetter

from django.utils import timezone

from catalog.common import sql
from catalog.common.commits import at_commit
from catalog.common.locks import MONEY, locked
from catalog.common.money import ZERO
from finops.ceilings import waiters
from finops.ceilings.headroom import headroom, refusing_scope
from finops.ceilings.waiters import Place
from finops.ledger import events, journal, totals
from finops.ledger.scopes import Payer
from finops.metering.conditions import Conditions
from finops.metering.quotes import Grant, Quote
from finops.models import Hold

COLUMNS = [field.attname for field in Hold._meta.concrete_fields if field.name not in ("id", "held")]
# `held` may not be NULL, so a hold that does not fit is refused. The totals already include it.
HOLD = "INSERT INTO finops_hold ({columns}, held) VALUES ({slots}, CASE WHEN {fits} THEN %s END)"
# Each row has a scope, its total's key, and what older waiters claim of it.
UNDER_CEILINGS = """NOT EXISTS (
    SELECT 1 FROM (VALUES {scopes}) AS scopes WHERE (SELECT amount FROM finops_ceiling WHERE scope = column1)
        < (SELECT spent + held FROM finops_total WHERE "key" = column2) + column3 + {unknown_claims}
)"""
ALL_WAITERS = "(SELECT COALESCE(SUM(amount), 0) FROM finops_waiter)"
NOT_IN_LINE = "NOT EXISTS (SELECT 1 FROM finops_waiter WHERE ticket = %s)"
UNDER_BUDGET = """NOT EXISTS (
    SELECT 1 FROM finops_budget, (SELECT spent + held + %s AS used FROM finops_total WHERE "key" = %s) AS run
    WHERE id = %s AND (amount < used OR approved < used)
)"""
MOST_CROWDED = 1000

# Payers whose last call was short of room. Their next call reads the headroom first, to save a refused write.
_crowded: set[Payer] = set()
_values_of = attrgetter(*COLUMNS)


@dataclass(frozen=True)
class Labels:
    """Who pays for a call and what it is for. The hold and the entry copy these."""

    tenant: str
    purpose: str
    user: str = ""
    run: str = ""
    job_code: str = ""
    task: str = ""
    task_type: str = ""
    budget_id: int | None = None
    # Whom the calling application serves, in its own words.
    end_user: str = ""


@dataclass(frozen=True)
class Admitted:
    hold: Hold  # Not yet saved.
    cap: int
    # None where nothing was read, and the write alone will tell whether it fits.
    place: Place | None = None


@dataclass(frozen=True)
class Waiting:
    """A call that must wait for other calls' holds. It keeps its place if it asks again soon."""

    scope: str


@dataclass(frozen=True)
class OverCeiling:
    scope: str
    needs: Decimal
    left: Decimal


def ask(
    quote: Quote, labels: Labels, known: Conditions, ticket: str, lease: timedelta, *, must_look: bool = False
) -> Admitted | Waiting | OverCeiling:
    """Decide on a hold, for `write` to confirm. Most calls fit with room to spare, so it is assumed first."""
    now, target = timezone.now(), quote.target
    day, provider = known.calendar.day_at(now), target.provider.name
    payer = Payer(labels.tenant, provider, labels.budget_id, labels.user, known.person, labels.job_code)
    grant, place = Grant(quote.full_hold, quote.shape.cap), None
    if must_look or payer.budget_id or payer in _crowded:
        if not isinstance(found := _look(quote, payer, day, ticket), tuple):
            _note_room(payer, has_room=False)
            return found
        _note_room(payer, has_room=found[0] == grant and not found[1].line)
        grant, place = found

    price = target.endpoint.price
    hold = Hold(
        **vars(labels),
        day=day,
        held_at=now,
        person=known.person,
        provider=provider,
        model=target.model.alias,
        price_id=price.id if price else None,
        tier=(Hold.Tier.BATCH if target.is_batch else Hold.Tier.STANDARD).value,
        estimate=quote.estimate,
        held=grant.amount,
        is_bounded=quote.is_bounded,
        if_unconfirmed=min(quote.estimate, grant.amount),
        lease_until=now + lease,
    )
    return Admitted(hold, grant.cap, place)


def write(admitted: Admitted, ticket: str) -> None:
    """Write the hold as the open transaction commits, which raises `IntegrityError` if it does not fit."""
    hold, place = admitted.hold, admitted.place
    keys = Payer.of(hold).totals(hold.day) if hold.held else {}
    claimed = place.claimed if place else {}
    values = [*_values_of(hold), *([] if place else [ticket])]
    for scope, key in keys.items():
        values += scope, key, claimed.get(key, 0)
    if "run" in keys:
        values += claimed.get(keys["run"], ZERO), keys["run"], hold.budget_id
    if keys:
        at_commit(*totals.adding(hold, held=hold.held), MONEY)
    at_commit(_statement(len(keys), bool(place), "run" in keys), [*values, hold.held], MONEY)
    if place and ticket in place.line:
        waiters.leave([ticket])


def _look(quote: Quote, payer: Payer, day: date, ticket: str) -> tuple[Grant, Place] | Waiting | OverCeiling:
    left = headroom([payer], day)
    by_scope = {scope: left[key] for scope, key in payer.totals(day).items() if key in left}
    grant = quote.within(min(by_scope.values(), default=None))
    if grant is None:
        scope = min(by_scope, key=by_scope.__getitem__)
        events.turned_away.send(Hold, scope=scope)
        named = refusing_scope(scope, payer, day, by_scope[scope])
        return OverCeiling(named, quote.smallest_hold, max(by_scope[scope], ZERO))
    place = waiters.place_of(ticket, payer, day, grant.amount, left)
    if not (grant.amount and place.blocked_by):
        return grant, place
    if journal.has_lapsed_holds():
        with locked(MONEY):
            journal.close_lapsed_holds()
        return _look(quote, payer, day, ticket)
    waiters.join(ticket, payer, grant.amount)
    return Waiting(place.blocked_by)


def _note_room(payer: Payer, *, has_room: bool) -> None:
    if len(_crowded) >= MOST_CROWDED:
        _crowded.clear()
    (_crowded.discard if has_room else _crowded.add)(payer)


@cache
def _statement(scopes: int, has_looked: bool, has_budget: bool) -> str:
    """Without a look at the line, a hold must leave room for all who wait."""
    rows, unknown = ", ".join(["(%s, %s, %s)"] * scopes), 0 if has_looked else ALL_WAITERS
    conditions = [
        "TRUE" if has_looked else NOT_IN_LINE,
        *([UNDER_CEILINGS.format(scopes=rows, unknown_claims=unknown)] if scopes else []),
        *([UNDER_BUDGET] if has_budget else []),
    ]
    columns = ", ".join(f'"{column}"' for column in COLUMNS)
    return HOLD.format(columns=columns, slots=sql.slots(len(COLUMNS)), fits=" AND ".join(conditions))
