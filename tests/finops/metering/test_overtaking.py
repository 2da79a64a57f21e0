"""A hold is decided with no lock, so what it rests on may change before it is written."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import transaction
from django.db.transaction import TransactionManagementError
from django.utils import timezone

from catalog.common import commits
from catalog.common.leases import clock
from catalog.common.locks import locked
from catalog.models import Breaker, ProviderHealth
from finops.ceilings.setting import set_ceiling
from finops.ledger import audit
from finops.metering import admission, conditions, door, holds
from finops.metering.flight import Flight
from finops.metering.holds import Labels, Waiting
from finops.metering.orders import Held, Unavailable
from finops.models import Budget, Hold, Tenant, Total, Waiter
from tests.support.calls import metered_call, order

pytestmark = pytest.mark.usefixtures("providers")


@pytest.fixture
def overtaken(monkeypatch):
    """Hold an order while a twin is held between its decision and its write."""

    def hold(an_order, on_held=lambda _: None):
        ask = holds.ask

        def ask_and_be_overtaken(*arguments, **options):
            monkeypatch.setattr(holds, "ask", ask)
            answer = ask(*arguments, **options)
            assert isinstance(door.hold(replace(an_order, ticket="twin")), Held)
            return answer

        monkeypatch.setattr(holds, "ask", ask_and_be_overtaken)
        return door.hold(an_order, on_held)

    return hold


@pytest.mark.parametrize("most_tries", [1, 4])
@pytest.mark.parametrize("limit", ["day", "amount", "approved"])
def test_it_waits_and_its_callback_is_undone(overtaken, monkeypatch, limit, most_tries):
    monkeypatch.setattr(admission, "MOST_TRIES", most_tries)
    room = Decimal("0.15")
    budget_id = None if limit == "day" else Budget.objects.create(**{limit: room}).pk
    set_ceiling("day", room if limit == "day" else Decimal(10))
    an_order = order(labels=Labels("default", "task", budget_id=budget_id))
    answer = overtaken(an_order, lambda _: Tenant.objects.create(name="undone"))
    assert answer == Waiting("day" if limit == "day" else "run")
    assert (Hold.objects.count(), Tenant.objects.count(), audit.find_faults()) == (1, 1, [])


def test_it_does_not_pass_a_rate_limit(overtaken):
    target = order().target
    limited = replace(target, provider=target.provider.model_copy(update={"requests_per_minute": 2}))
    assert isinstance(door.hold(replace(order(), target=limited)), Held)
    assert overtaken(replace(order(), target=limited)) == Unavailable("rate_limited")
    assert len(ProviderHealth.objects.get().recent_calls) == Hold.objects.count() == 2


def test_it_is_not_a_breakers_second_trial(overtaken):
    Breaker.objects.create(pk=order().target.key, failures=3, open_until=timezone.now())
    assert overtaken(order()) == Unavailable("breaker_open")


def test_nor_an_accounts(overtaken):
    now = timezone.now()
    ProviderHealth.objects.create(pk="anthropic", out_since=now, out_until=now + timedelta(hours=1))
    assert overtaken(order(bypass="trial")) == Unavailable("trial_under_way")


def test_a_bar_that_is_set_while_a_screened_order_pauses_binds(monkeypatch):
    screened = door.screened(order())
    Tenant.objects.update(barred_providers=["anthropic"])
    monkeypatch.setattr(conditions, "FRESH_SECONDS", 0)
    assert door.hold(screened) == Unavailable("barred")


def test_no_call_is_made_if_its_callback_has_quietly_undone_the_hold(providers):
    def swallow_an_error(_admitted):
        with suppress(ZeroDivisionError), locked():
            raise ZeroDivisionError

    with pytest.raises(TransactionManagementError):
        metered_call(order(), on_held=swallow_an_error)
    assert not providers.calls


def test_a_dead_waiter_is_dropped_though_no_call_has_to_wait(monkeypatch):
    monkeypatch.setattr(clock, "cutoff", lambda _table: timezone.now())
    for ticket, minutes in (("dead", -1), ("living", 1)):
        Waiter.objects.create(ticket=ticket, amount=1, expires_at=timezone.now() + timedelta(minutes=minutes))
    monkeypatch.setattr(holds, "_crowded", set())  # Or it would look at the line first.
    metered_call(order())
    assert Waiter.objects.get().ticket == "living"


def test_a_wrong_sum_of_holds_is_found_and_rebuilt():
    door.hold(order())
    Total.objects.filter(key__startswith="day|").update(held=0)
    assert "its open holds sum to" in audit.find_faults()[0]
    audit.rebuild_sums()
    assert audit.find_faults() == []


def test_many_holds_are_renewed_by_one_statement():
    flights = [Flight(door.hold(order(cap=10)), id) for _ in range(5)]
    until = timezone.now() + timedelta(hours=1)
    with transaction.atomic():
        for flight in flights:
            flight.renew(until)
        assert len(commits.pending(transaction.get_connection())) == 1
    assert Hold.objects.filter(lease_until=until).count() == 5
