import csv
import io
import os
from datetime import date
from decimal import Decimal

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from catalog import accounts, health, stored_keys
from catalog.models import ProviderKey
from finops.alerts.wording import text_of
from finops.closing import statements
from finops.closing.client_copy import ClientCopy
from finops.identity import keys
from finops.metering.holds import Labels
from finops.metering.orders import Unavailable
from finops.models import Entry, Tenant
from finops.models.alerts import Alert
from finops.models.statements import Statement
from geo_site.demo.providers import Fault, SimulatedProviders
from routing.models import Run
from routing.models.upkeep import FailedCall
from routing.policy.versions import current_policy
from routing.runs.reporting.report import RunReport
from routing.upkeep import provider_health
from tests.support.books import FINANCE, correct, reconcile, spend
from tests.support.calls import metered_call, order
from tests.support.providers import set_up
from tests.support.runs import finished, outcomes, task

MODEL = "gpt-5.5"


def ask(tenant="default"):
    key = keys.create_key(Tenant.objects.get_or_create(name=tenant)[0])
    body = {"model": MODEL, "messages": [{"role": "user", "content": "Hello"}]}
    headers = {"Authorization": f"Bearer {key}"}
    return Client().post("/v1/chat/completions", body, "application/json", headers=headers).status_code


def paid_with():
    return list(Entry.objects.order_by("id").values_list("provider_key", flat=True))


def state():
    return next(each.state for each in provider_health.reports(current_policy()) if each.name == "openai")


@pytest.mark.parametrize("fault", [Fault.NO_CREDIT, Fault.BRIEF_RATE_LIMIT])
def test_a_keys_failure_costs_one_trip_and_the_call_takes_the_next_key(store, simulator, fault):
    set_up(simulator, "openai")
    store()
    simulator.fail("openai", fault)
    assert [ask(), ask()] == [200, 200]
    assert ([call.fault for call in simulator.calls], paid_with()) == ([fault, None, None], ["", ""])


def test_a_task_passes_any_number_of_dead_keys_and_stays_on_its_model(store, simulator, analyst):
    good = store()
    for number in range(5):
        store(f"sk-dead-{number}-0123456789")
    run = finished(analyst, task("a", model=MODEL), task("b", "analysis", "a", model=MODEL))
    assert outcomes(run["tasks"][0]) == [*[(MODEL, "account")] * 5, (MODEL, "ok")]
    assert (outcomes(run["tasks"][1]), paid_with()) == ([(MODEL, "ok")], [good.pk] * 2)
    assert {each.subject for each in Alert.objects.all()} == {f"openai (key-{n})" for n in range(2, 7)}
    assert state() == "keys_failing"


def test_a_provider_is_out_only_once_each_key_is_and_a_new_key_is_tried_at_once(store, simulator):
    dead = [store(f"sk-dead-{number}-0123456789") for number in range(2)]
    assert ([ask(), ask()], len(simulator.calls), state()) == ([502, 503], 2, "out_of_route")
    stored_keys.save(order(MODEL).target.provider, dead[0], simulator.keys["openai"], "olga")
    assert (ask(), paid_with()) == (200, [dead[0].pk])


def test_an_outage_is_not_put_down_to_a_key_unless_another_has_its_own_address(store, simulator):
    set_up(simulator, "openai")
    store()
    simulator.fail("openai", Fault.SERVER_ERROR, None)
    assert not metered_call(order(MODEL)).result.has_spare_key
    with SimulatedProviders() as elsewhere:
        set_up(elsewhere, "openai")
        assert (ask(), len(simulator.calls), len(elsewhere.calls)) == (200, 2, 1)


def test_keys_that_keep_failing_and_resting_end_the_call(store, simulator, monkeypatch):
    set_up(simulator, "openai")
    store()
    monkeypatch.setattr(health, "LONGEST_RETRY_AFTER", health.timedelta(0))
    monkeypatch.setattr("finops.metering.walk.MOST_KEYS", 2)
    simulator.fail("openai", Fault.RATE_LIMIT, None)
    assert (ask(), len(simulator.calls)) == (429, 5)


def test_each_key_has_its_own_rate_limit(store, simulator):
    with SimulatedProviders() as elsewhere:
        older, newer = store(requests_per_minute=2), store(at=elsewhere, requests_per_minute=1)
        answers = [metered_call(order(MODEL)) for _ in range(4)]
    assert (paid_with(), answers[-1]) == ([newer.pk, older.pk, older.pk], Unavailable("rate_limited"))
    assert state() == "rate_limited"


def test_a_tenants_key_serves_it_alone_and_first(store, simulator):
    own = store(tenant="acme")
    assert ([ask("default"), ask("acme")], len(simulator.calls)) == ([404, 200], 1)
    assert metered_call(order(MODEL, key_id=own.pk)) == Unavailable("not_configured")
    shared = store()
    assert [ask("default"), ask("acme")] == [200, 200]
    marks = Entry.objects.order_by("id").values_list("tenant", "provider_key", "own_key")
    assert list(marks) == [("acme", own.pk, True), ("default", shared.pk, False), ("acme", own.pk, True)]


def test_a_tenants_dead_key_harms_no_one_elses_health(store, simulator):
    set_up(simulator, "openai")
    store("sk-dead-0123456789", tenant="acme")
    assert ask("acme") == 200
    assert (Entry.objects.get().own_key, state(), FailedCall.objects.count()) == (False, "healthy", 0)


def test_a_tenant_and_finance_are_told_when_its_dead_key_leads_to_a_charge(store, simulator, analyst):
    set_up(simulator, "openai")
    before = finished(analyst, task("a", model=MODEL))
    store("sk-dead-0123456789", tenant="default")
    after = finished(analyst, task("a", model=MODEL))
    notes = [" ".join(RunReport(Run.objects.get(pk=each["id"])).notes) for each in (before, after)]
    assert ["own key at openai could not take every call" in each for each in notes] == [False, True]
    text = text_of(Alert.objects.get())
    assert text.title == "A tenant's own key failed: default · openai (default-1)"
    assert "take the shared keys, and are charged" in text.body


def test_a_key_goes_only_to_the_address_that_it_came_with(store, simulator):
    stored, provider = store(), order(MODEL).target.provider
    os.environ.update(OPENAI_BASE_URL="http://127.0.0.1:1/v1", OPENAI_API_KEY="sk-environment")
    pairs = [(each.api_key, each.base_url) for each in accounts.Keyring().connections(provider)]
    assert pairs == [(simulator.keys["openai"], stored.base_url), ("sk-environment", "http://127.0.0.1:1/v1")]
    stored.base_url = "http://127.0.0.1:2/v1"
    stored_keys.save(provider, stored, "", "olga")
    assert (ProviderKey.objects.get().secret, accounts.connection_by_id(provider, stored.pk)) == (None, None)


def test_a_key_is_found_again_by_its_id(store):
    own, provider = store(tenant="acme"), order(MODEL).target.provider
    key_id = accounts.connection_for(provider, "acme").key_id
    store("sk-newer-0123456789", tenant="acme")
    assert accounts.connection_by_id(provider, key_id).api_key == own.secret.reveal()


def test_stored_keys_cost_a_call_no_trip_to_the_database(store, simulator):
    def statements_of_a_call():
        with CaptureQueriesContext(connection) as queries:
            health.snapshot(current_policy().providers, "default")
            metered_call(order(MODEL, labels=Labels("default", "gateway")))
        return [each["sql"] for each in queries]

    store()
    about_keys = [each for each in statements_of_a_call() if "catalog_providerkey" in each]
    assert len(about_keys) == 2
    assert all("catalog_breaker" in each for each in about_keys)


def test_spend_on_an_own_key_is_marked_and_not_billed_again(geo):
    spend("2025-11-02", "3")
    correct(spend("2025-11-02", "4", own_key=True), "5")

    def exported(*options):
        return list(csv.DictReader(io.StringIO(geo("ledger", "export", *options).out)))

    assert [row["own_key"] for row in exported()] == ["False", "True", "True"]
    charges = [
        (Decimal(row["BilledCost"]), Decimal(row["ListCost"])) for row in exported("--format", "focus")
    ]
    assert charges == [(3, 3), (0, 4), (0, 1)]
    assert [day.ledger for day in reconcile("day,cost\n2025-11-02,3").days] == [3]

    terms = statements.Terms(markups={"acme": Decimal(10)})
    statements.close(FINANCE, statements.preview(date(2025, 11, 1), terms, despite_open_items=True))
    statement = Statement.objects.get()
    assert statement.total == Decimal("3.30")
    assert [line.paid_directly for line in statement.lines.all()] == [None, 5]
    assert ClientCopy(statement).rows[1] == ["No job code (on your own key, not charged)", "1", "0.00"]
    assert geo("ledger", "check").status == 0
