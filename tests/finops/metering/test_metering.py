from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
import time_machine
from django.db import OperationalError, transaction
from django.utils import timezone

from catalog.common.heartbeat import heartbeat
from finops.ceilings.setting import set_ceiling
from finops.ledger import audit
from finops.metering import flight
from finops.metering.holds import Labels, OverCeiling, Waiting
from finops.metering.orders import Settled, Unavailable
from finops.models import Budget, Entry, Hold, MoneyRules, Tenant
from geo_site.bench.services import wait_until
from geo_site.demo.providers import Answer, Fault
from tests.support.calls import call_in_flight, ledger_total, metered_call, order, writing
from tests.support.providers import set_up


def test_an_entry_has_the_providers_own_figures(providers):
    providers.author = writing(5000)
    labels = Labels("default", "task", "ana", "run-1", "JOB-7", "find", "analysis")
    metered_call(order(labels=labels))

    entry = Entry.objects.get()
    assert entry.amount == providers.bill() == (entry.input_tokens * 2 + Decimal(50_000)) / 1_000_000
    assert (entry.basis, entry.outcome, entry.output_tokens) == ("computed", "ok", 5000)
    assert (entry.user, entry.run, entry.job_code, entry.task) == ("ana", "run-1", "JOB-7", "find")
    assert (entry.provider, entry.model, entry.price.output) == ("anthropic", "sonnet-5.5", 10)
    assert entry.response_id
    assert not Hold.objects.exists()


@pytest.mark.parametrize("alias", ["grok-4.7", "perplexity-low"])
def test_a_billed_cost_wins(providers, alias):
    metered_call(order(alias))
    assert Entry.objects.values_list("basis", "amount").get() == ("billed", providers.bill())


@pytest.mark.parametrize(
    "scope", ["run", "day", "month", "provider:anthropic", "tenant:default", "tenant:default:month"]
)
def test_every_kind_of_ceiling_turns_a_call_away(providers, scope):
    providers.author = writing(5000)
    labels = Labels("default", "task", budget_id=Budget.objects.create().pk)
    set_ceiling(scope, Decimal("0.14"))

    assert isinstance(metered_call(order(labels=labels)), Settled)
    refusal = metered_call(order(labels=labels))

    assert (refusal.scope, refusal.left) == (scope, Decimal("0.14") - providers.bill())
    assert len(providers.calls) == 1


def test_a_ceiling_binds_only_its_own_tenant_and_provider(providers):
    Tenant.objects.create(name="acme")
    set_ceiling("tenant:acme", Decimal(0))
    set_ceiling("provider:openai", Decimal(0))
    assert isinstance(metered_call(order()), Settled)
    assert metered_call(order(labels=Labels("acme", "task"))).scope == "tenant:acme"


def test_a_lowered_run_ceiling_binds_a_larger_budget(providers):
    labels = Labels("default", "task", budget_id=Budget.objects.create(amount=20).pk)
    set_ceiling("run", Decimal("0.05"))
    assert metered_call(order(labels=labels)).scope == "run"


def test_the_cap_is_lowered_to_what_is_left(providers):
    providers.author = writing(100_000)
    set_ceiling("day", Decimal("0.05"))
    assert metered_call(order(lowest_cap=3000)).result.stop == "truncated"
    assert 4900 < providers.calls[0].body["max_tokens"] < 5000
    assert Decimal("0.049") < providers.bill() <= Decimal("0.05")


def test_the_cap_is_not_lowered_past_its_floor(providers):
    set_ceiling("day", Decimal("0.02"))
    assert isinstance(metered_call(order(lowest_cap=3000)), OverCeiling)


def test_a_free_call_is_always_admitted(simulator, database):
    set_up(simulator, "local")
    set_ceiling("day", Decimal(0))
    assert metered_call(order("local")).result.stop == "end"
    assert Entry.objects.values_list("amount", "served_model").get() == (0, "simulated-local")


def test_calls_blocked_by_holds_go_oldest_first(providers):
    set_ceiling("day", Decimal("0.15"))
    with call_in_flight(providers, order()):
        assert metered_call(order(ticket="old")) == Waiting("day")
        # It would fit beside the hold, but not beside the older call's claim.
        assert metered_call(order(cap=2000, ticket="small")) == Waiting("day")
        assert metered_call(order(ticket="new")) == Waiting("day")
        assert Hold.objects.count() == 1
    assert metered_call(order(ticket="new")) == Waiting("day")
    for an_order in (order(ticket="old"), order(cap=2000, ticket="small"), order(ticket="new")):
        assert isinstance(metered_call(an_order), Settled)


def test_a_run_that_waits_on_its_own_budget_holds_up_no_other(providers):
    set_ceiling("day", Decimal("0.25"))
    labels = Labels("default", "task", budget_id=Budget.objects.create(amount=Decimal("0.15")).pk)
    with call_in_flight(providers, order(labels=labels)):
        assert metered_call(order(labels=labels)) == Waiting("run")
        assert isinstance(metered_call(order()), Settled)


def test_after_20_bills_the_allowance_is_one_and_a_half_times_the_95th_percentile(providers):
    for tokens in range(1, 21):
        providers.author = lambda _, n=tokens: Answer("Yes.", output_tokens=1, reasoning_tokens=n * 1000)
        metered_call(order("grok-4.7", cap=100))
    assert set(Entry.objects.values_list("held", flat=True)) == {Decimal("0.50")}
    nineteenth = sorted(call.billed for call in providers.calls)[18]
    metered_call(order("grok-4.7", cap=100))
    assert Entry.objects.latest("id").held == nineteenth * Decimal("1.5")


def test_with_little_headroom_an_unbounded_call_holds_it_all_and_runs_alone(providers):
    set_ceiling("day", Decimal("0.20"))
    with call_in_flight(providers, order(searches=3)):
        assert Hold.objects.get().held == Decimal("0.20")
        assert metered_call(order(cap=10)) == Waiting("day")
    set_ceiling("day", providers.bill() + Decimal("0.05"))
    assert isinstance(metered_call(order(searches=3)), OverCeiling)


def test_a_bill_above_its_hold_is_recorded_in_full(providers):
    providers.author = lambda _: Answer("Yes.", output_tokens=1, reasoning_tokens=200_000)
    metered_call(order("grok-4.7", cap=100))
    assert ledger_total() == providers.bill() > 1


def test_openrouter_is_told_the_list_rates_that_the_hold_rests_on(simulator, database):
    set_up(simulator, "openrouter")
    metered_call(order(via=1))
    limits = simulator.calls[0].body["provider"]["max_price"]
    assert (Decimal(limits["prompt"]), Decimal(limits["completion"])) == (2, 10)


@pytest.mark.parametrize("bar", [{"barred_providers": ["anthropic"]}, {"barred_vendors": ["anthropic"]}])
@pytest.mark.parametrize("via", [0, 1])
def test_a_bar_binds_at_the_door_and_through_openrouter(simulator, database, bar, via):
    set_up(simulator, "anthropic", "openrouter")
    Tenant.objects.update(**bar)
    assert metered_call(order(via=via)) == Unavailable("barred")
    assert not simulator.calls


@pytest.mark.parametrize("fault", [Fault.RESET, Fault.OVERLOADED, Fault.NO_CREDIT, Fault.BAD_REQUEST])
def test_a_call_that_surely_cost_nothing_releases_its_hold(providers, fault):
    providers.fail("anthropic", fault)
    metered_call(order())
    assert not Entry.objects.exists()
    assert not Hold.objects.exists()


@pytest.mark.parametrize("fault", [Fault.BROKEN_STREAM, Fault.GARBLED_STREAM, Fault.NO_USAGE])
def test_an_unknown_outcome_is_entered_at_its_estimate(providers, fault):
    providers.fail("anthropic", fault)
    metered_call(order())
    entry = Entry.objects.get()
    assert (entry.basis, entry.amount) == ("unconfirmed", entry.estimate)
    assert entry.estimate > Decimal("0.015")


def test_or_at_what_it_had_streamed(providers):
    providers.author = lambda _: Answer("word " * 6400)
    providers.fail("anthropic", Fault.BROKEN_STREAM)
    metered_call(order())
    assert Decimal("0.035") < Entry.objects.get().amount < Decimal("0.045")


def test_a_late_bill_corrects_the_entry_of_a_lapsed_hold(providers):
    with call_in_flight(providers, order()):
        Hold.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
        assert audit.find_faults() == []
        unconfirmed = Entry.objects.get()
        assert (unconfirmed.basis, unconfirmed.amount) == ("unconfirmed", unconfirmed.estimate)
    correction = unconfirmed.corrections.get()
    assert correction.basis == "correction"
    assert ledger_total() == providers.bill()
    assert audit.find_faults() == []


def test_a_lease_is_renewed_during_the_call(providers):
    with call_in_flight(providers, order(lease=timedelta(seconds=3))):
        first = Hold.objects.get().lease_until
        wait_until(lambda: Hold.objects.get().lease_until > first)


def test_no_call_is_made_if_the_hold_cannot_be_written(providers):
    def fail(_):
        raise OperationalError("disk full")

    with pytest.raises(OperationalError):
        metered_call(order(), on_held=fail)
    assert not providers.calls
    assert not Hold.objects.exists()


def test_no_call_is_made_inside_a_transaction(providers):
    with pytest.raises(RuntimeError), transaction.atomic():
        metered_call(order())
    assert not providers.calls


def test_if_settling_fails_the_answer_is_delivered_and_the_hold_stands(providers, monkeypatch):
    def fail(*_):
        raise OperationalError("disk full")

    delivered = []
    with monkeypatch.context() as patch:
        patch.setattr(flight, "settle", fail)
        metered_call(order(), on_settled=delivered.append)
        assert delivered[0].result.turn.text
        assert Hold.objects.count() == 1
    assert heartbeat.drain(30)
    assert ledger_total() == providers.bill()
    assert not Hold.objects.exists()


def test_a_call_belongs_to_the_local_day_of_its_hold(providers):
    MoneyRules.objects.update(time_zone="America/Sao_Paulo")
    providers.author = writing(5000)
    set_ceiling("day", Decimal("0.14"))
    with time_machine.travel(datetime(2027, 3, 2, 2, 59, 58, tzinfo=UTC), tick=False) as clock:
        with call_in_flight(providers, order()):
            clock.shift(timedelta(seconds=4))
        assert isinstance(metered_call(order()), Settled)
        assert isinstance(metered_call(order()), OverCeiling)
    assert [entry.day for entry in Entry.objects.order_by("id")] == [date(2027, 3, 1), date(2027, 3, 2)]


def test_the_hold_of_an_interrupted_call_is_left_to_lapse(providers):
    def press_ctrl_c(_event):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        metered_call(order(), on_event=press_ctrl_c)
    assert heartbeat.drain(5), "It is still being renewed, and keeps the command from ending."
    assert Hold.objects.count() == 1
