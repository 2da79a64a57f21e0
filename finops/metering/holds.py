"""Setting money aside before a call."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from catalog.common.locks import MONEY, require
from finops.ceilings import waiters
from finops.ceilings.headroom import day_and_person, headroom, refusing_scope
from finops.ledger import events
from finops.ledger.journal import close_lapsed_holds
from finops.ledger.scopes import Payer
from finops.metering.quotes import Quote
from finops.models import Hold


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


@dataclass(frozen=True)
class Waiting:
    """A call that must wait for other calls' holds. It keeps its place if it asks again soon."""

    scope: str


@dataclass(frozen=True)
class OverCeiling:
    scope: str
    needs: Decimal
    left: Decimal


def ask(quote: Quote, labels: Labels, ticket: str, lease: timedelta) -> Admitted | Waiting | OverCeiling:
    require(MONEY)
    close_lapsed_holds()
    (day, person), target = day_and_person(labels.user), quote.target
    payer = Payer(labels.tenant, target.provider.name, labels.budget_id, labels.user, person, labels.job_code)
    left = headroom([payer], day)
    by_scope = {scope: left[key] for scope, key in payer.totals(day).items() if key in left}

    grant = quote.within(min(by_scope.values(), default=None))
    if grant is None:
        scope = min(by_scope, key=by_scope.__getitem__)
        events.turned_away.send(Hold, scope=scope)
        named = refusing_scope(scope, payer, day, by_scope[scope])
        return OverCeiling(named, quote.smallest_hold, max(by_scope[scope], Decimal(0)))
    if grant.amount and (scope := waiters.scope_to_wait_for(ticket, payer, day, grant.amount, left)):
        waiters.join(ticket, payer, grant.amount)
        return Waiting(scope)

    price = target.endpoint.price
    hold = Hold(
        **vars(labels),
        day=day,
        person=person,
        provider=payer.provider,
        model=target.model.alias,
        price_id=price.id if price else None,
        tier=(Hold.Tier.BATCH if target.is_batch else Hold.Tier.STANDARD).value,
        estimate=quote.estimate,
        held=grant.amount,
        is_bounded=quote.is_bounded,
        if_unconfirmed=min(quote.estimate, grant.amount),
        lease_until=timezone.now() + lease,
    )
    return Admitted(hold, grant.cap)
