import random
import re
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from catalog.common.locks import MONEY, locked
from finops.alerts import outbox, triggers
from finops.alerts.wording import message_of
from finops.ceilings.setting import set_ceiling
from finops.ledger import audit, events, journal
from finops.ledger.catching_up import catch_up
from finops.ledger.days import today, zone
from finops.metering.holds import OverCeiling
from finops.models import Entry, MoneyRules, Tenant
from finops.models.alerts import Alert
from geo_site.demo.providers import Fault
from tests.finops.alerts.entries import spend
from tests.support.calls import call_in_flight, metered_call, order

SCOPES = ["day", "month", "provider:openai", "tenant:default", "tenant:default:month"]


def fired():
    catch_up()
    return [(alert.subject, alert.percent or alert.kind) for alert in Alert.objects.reverse()]


def correct(entry, amount):
    with locked(MONEY):
        journal.correct(entry, Decimal(amount), "The invoice")
    catch_up()


@pytest.mark.parametrize("scope", SCOPES)
def test_each_threshold_fires_once_at_its_exact_amount(database, scope):
    set_ceiling(scope, Decimal(10))
    spend("7.9999999999")
    assert fired() == []
    crossing = spend("0.0000000001")
    spend("1")
    assert fired() == [(scope, 80)]
    assert Alert.objects.get().entry == crossing
    spend("0.5")
    spend("5")
    assert fired() == [(scope, 80), (scope, 95)]


def test_one_entry_fires_both_and_each_text_names_only_its_own(database):
    set_ceiling("day", Decimal(10))
    spend("9.7")
    texts = [message_of(alert) for alert in Alert.objects.reverse()]
    assert [set(re.findall(r"\d*%", text.title + text.body)) for text in texts] == [{"80%"}, {"95%"}]


def test_a_tenant_named_month_has_a_day_and_a_month_of_its_own(database):
    Tenant.objects.create(name="month")
    set_ceiling("tenant:month", Decimal(10))
    set_ceiling("tenant:month:month", Decimal(100))
    spend("8", tenant="month")
    assert fired() == [("tenant:month", 80)]


def test_seeded_spending_fires_what_the_running_sums_call_for(database):
    chance, expected, sums = random.Random(4), set(), {}
    limits = {"provider:openai": 5, "provider:xai": 9, "day": 12}
    for step in range(60):
        if step % 20 == 0:
            limits = {scope: limit * 2 for scope, limit in limits.items()}
            for scope, limit in limits.items():
                set_ceiling(scope, Decimal(limit))
        provider, amount = chance.choice(["openai", "xai"]), Decimal(chance.randrange(300)) / 100
        spend(amount, provider=provider)
        for scope in ("day", f"provider:{provider}"):
            sums[scope] = sums.get(scope, 0) + amount
        expected |= {(s, p, limits[s]) for s in sums for p in (80, 95) if sums[s] * 100 >= limits[s] * p}
    assert len(expected) > 6
    assert sorted(Alert.objects.values_list("subject", "percent", "limit")) == sorted(expected)


def test_holds_do_not_count(providers):
    set_ceiling("day", Decimal("0.105"))
    with call_in_flight(providers, order()):
        triggers.review_ceilings()
        assert fired() == []


def test_a_lowered_ceiling_fires_at_once_and_each_amount_only_once(database):
    spend("9")
    for amount in (10, 300, 10, 5):
        set_ceiling("day", Decimal(amount))
    assert list(Alert.objects.reverse().values_list("percent", "limit")) == [(80, 10), (80, 5), (95, 5)]


def test_edited_thresholds_are_followed(database):
    spend("36")
    MoneyRules.objects.update(first_alert_percent=50)
    triggers.review_ceilings()
    assert fired() == [("provider:openai", 50)]


def test_a_zero_ceiling_alerts_only_when_it_first_turns_a_call_away(providers):
    spend("1")
    set_ceiling("day", Decimal(0))
    spend("1")
    assert fired() == []
    assert all(isinstance(metered_call(order()), OverCeiling) for _ in range(2))
    assert fired() == [("day", "refusal")]
    assert "%" not in message_of(Alert.objects.get()).body
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        metered_call(order())
    assert fired() == [("day", "refusal")] * 2


def test_a_runs_own_budget_is_no_alert(database):
    with locked(MONEY):
        events.turned_away.send(None, scope="run")
    assert fired() == []


def test_a_correction_answers_to_the_ceiling_that_its_day_ended_with(database):
    with time_machine.travel("2031-03-10 12:00Z"):
        set_ceiling("day", Decimal(10))
        day, entry = today(), spend("1")
    with time_machine.travel("2031-03-14 12:00Z"):
        set_ceiling("day", Decimal(2))
        set_ceiling("month", Decimal(9))
        set_ceiling("tenant:default", Decimal(1))
        correct(entry, "7")
        assert fired() == []
        for amount in ("8", "1", "8.1"):
            correct(entry, amount)
    assert set(Alert.objects.values_list("subject", "period", "percent", "limit")) == {
        ("day", str(day), 80, 10),
        ("month", "2031-03", 80, 9),
    }


def test_a_bill_above_its_hold_alerts_once_an_endpoint_and_day(database):
    spend("1", held=1)
    spend("2", held=0, purpose="adjustment", basis="correction", reason="Reconciled")
    late = spend("2", held=1, basis="unconfirmed", model="gpt-6-luna")
    assert fired() == []
    spend("2", held=1)
    spend("3", held=1)
    spend("2", held=1, day=today() - timedelta(days=1))
    correct(late, "1.5")
    assert fired() == [("gpt-5.5@openai", "overrun")] * 2 + [("gpt-6-luna@openai", "overrun")]


def test_an_account_failure_alerts_once_and_again_after_a_recovery(providers):
    def call(minutes, *, fails):
        with time_machine.travel(start + timedelta(minutes=minutes)):
            if fails:
                providers.fail("anthropic", Fault.NO_CREDIT, times=1)
            metered_call(order(bypass="all"))
        return len(fired())

    start = datetime(2031, 3, 10, 8, tzinfo=zone())
    assert [call(0, fails=True), call(1, fails=True), call(45, fails=True)] == [1, 1, 1]
    assert [call(50, fails=False), call(55, fails=True)] == [1, 2]
    assert fired() == [("anthropic", "account")] * 2


def test_an_alert_is_undone_with_its_entry(database):
    with pytest.raises(ZeroDivisionError), locked(MONEY):
        spend("70")
        assert len(fired()) == 2
        raise ZeroDivisionError
    assert fired() == []


def test_a_fault_in_an_alert_loses_neither_the_entry_nor_the_alert(database, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(outbox, "destinations", lambda: connection.cursor().execute("SELECT * FROM nowhere"))
        spend("60")
    assert (Entry.objects.count(), fired(), audit.find_faults()) == (1, [], [])
    assert "could not be stored" in caplog.text
    triggers.review_ceilings()
    assert fired() == [("provider:openai", 80)]
