"""Turning a hold into its entry."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from django.db import transaction

from catalog.common.locks import MONEY, locked
from catalog.common.money import ZERO, rounded
from catalog.models import Price
from catalog.pricing import cost_of
from catalog.specs import PriceSpec, Target
from catalog.wire.vocabulary import Bill, Failure, Reply
from finops.ceilings import waiters
from finops.ledger import events, journal
from finops.ledger.savings import savings_of
from finops.models import Entry, Hold

TOKEN_KINDS = ("input", "cache_read", "cache_write_short", "cache_write_long", "output", "reasoning")
COUNTS = {"searches": "searches", **{f"{kind}_tokens": kind for kind in TOKEN_KINDS}}
LATE_BILL = "The worker reported the real cost after its lease had lapsed."


def outcome_of(result: Reply | Failure) -> str:
    if isinstance(result, Failure):
        return "cancelled" if result.hung_up else result.kind
    return "ok" if result.stop in ("end", "tools") else result.stop


def settle(
    hold: Hold,
    target: Target,
    result: Reply | Failure,
    latency_ms: int | None,
    on_entered: Callable[[], None] = lambda: None,
) -> None:
    """Replace a hold with its ledger entry, as the open transaction commits. `target` is what answered.

    Safe to repeat, since a commit can succeed and still report an error. If the hold has lapsed, its entry
    is corrected just after the commit. `on_entered` is called once nothing is left to write.
    """
    amount, basis = cost_to_enter(hold, target, result)
    details = {"outcome": outcome_of(result), "latency_ms": latency_ms, **_reported(result.bill)}
    entry = None
    if not result.surely_free:
        details |= _savings(target, result.bill) if basis != "unconfirmed" else {}
        price = target.endpoint.price
        answerer = {"model": target.model.alias, "price_id": price.id if price else None}
        entry = {**details, **answerer, "amount": amount, "basis": basis}
    closing = journal.close_at_commit(hold, entry)
    if isinstance(result, Failure) and result.kind == "account":
        facts = {"provider": hold.provider, "key_id": hold.provider_key, "cause": result.message}
        events.account_failed.send(Hold, **facts)

    def follow_up() -> None:
        if not closing.rows and basis != "unconfirmed":
            _enter_late_bill(hold, amount, details)
        on_entered()
        if not closing.rows or closing.rows[0][0]:
            waiters.call_next()

    transaction.on_commit(follow_up, robust=True)


def cost_to_enter(hold: Hold, target: Target, result: Reply | Failure) -> tuple[Decimal, str]:
    """The amount to enter for a call, and its basis: billed, computed or unconfirmed."""
    amount, basis = (ZERO, "computed") if result.surely_free else _cost(target, result.bill)
    return max(amount, hold.if_unconfirmed) if basis == "unconfirmed" else amount, basis


def _enter_late_bill(hold: Hold, amount: Decimal, details: dict[str, Any]) -> None:
    lapsed = Entry.objects.filter(call=hold.call, basis="unconfirmed").exclude(corrections__reason=LATE_BILL)
    with locked(MONEY):
        for entry in lapsed:
            journal.correct(entry, amount, LATE_BILL, **details)


def _cost(target: Target, bill: Bill) -> tuple[Decimal, str]:
    """A bill's cost and its basis. An unconfirmed cost is only the part that is known."""
    price = target.endpoint.price
    if target.provider.is_local:
        return ZERO, "computed"
    if bill.billed_usd is not None:
        return rounded(bill.billed_usd), "unconfirmed" if bill.partial else "billed"
    costs = [cost_of(price, usage) for usage in bill.usages] if price else []
    known = [cost for cost in costs if cost is not None]
    return sum(known, ZERO), "computed" if known and not bill.partial else "unconfirmed"


def _savings(target: Target, bill: Bill) -> dict[str, Decimal]:
    price = target.endpoint.price
    if price is None or target.provider.is_local:
        return {}
    listed = PriceSpec.model_validate(Price.objects.get(pk=price.id or 0)) if target.is_batch else price
    return savings_of(listed, bill.usages, is_batch=target.is_batch)


def _reported(bill: Bill) -> dict[str, object]:
    counts = dict.fromkeys(COUNTS, 0)
    for usage in bill.usages:
        for column, kind in COUNTS.items():
            counts[column] += getattr(usage, kind)
    return {"response_id": bill.response_id, "served_model": bill.served_model, **counts}
