"""The ceilings of keys, people and jobs. Each call here holds about US$ 0.10 and costs about 0.05."""

from datetime import timedelta
from decimal import Decimal
from functools import partial

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from finops.alerts.wording import ledger_url, text_of
from finops.ceilings.spending import spending_under
from finops.identity import keys
from finops.identity.actors import Actor
from finops.ledger import audit, corrections
from finops.metering.holds import Labels, Waiting
from finops.metering.orders import Settled
from finops.models import Ceiling, Entry, Member, Tenant
from finops.models.alerts import Alert
from tests.support.calls import call_in_flight, metered_call, order, writing
from tests.support.forms import confirm, form_in
from tests.support.people import add_member, signed_in

CHAT = {"model": "sonnet-5.5", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 10_000}


@pytest.fixture
def ana(providers):
    providers.author = writing(5000)
    return add_member("Ana", "analyst", tenants=["default", "acme"])


def new_key(name="Support Bot", tenant="default", **options):
    return keys.create_key(Tenant.objects.get(name=tenant), name, **options)


def chat(key, job_code=""):
    client = Client(headers={"Authorization": f"Bearer {key}", "X-Geo-Job-Code": job_code})
    return client.post("/v1/chat/completions", CHAT, "application/json")


@pytest.mark.parametrize(
    "scope", ["key:Support Bot", "key:Support Bot:month", "user:Ana", "user:Ana:month", "job:ACME:7|A"]
)
def test_it_counts_what_was_spent_before_it_was_set_and_names_itself(ana, geo, scope):
    key = new_key(owner=ana)
    assert chat(key, "ACME:7|a").status_code == 200
    assert geo("ceiling", "set", scope.upper(), "0.06").out.startswith(f"{scope}: ")
    refusal = chat(key, "Acme:7|A")
    assert (refusal.status_code, f"({scope})" in refusal.json()["error"]["message"]) == (402, True)
    assert chat(new_key("other"), "other").status_code == 200

    finance = signed_in(fin := add_member("fin", "finance"))
    assert [(each.kind, each.percent) for each in Alert.objects.all()] == [
        ("refusal", None),
        ("threshold", 80),
    ]
    first = Entry.objects.earliest("id")
    for alert in Alert.objects.all():
        assert scope.split(":")[1] in text_of(alert).title
        assert list(finance.get(ledger_url(alert)).context["cl"].queryset) == [first]

    geo("ceiling", "set", scope, "0.14")
    assert chat(key, "acme:7|a").status_code == 402
    corrections.correct(Actor.of(fin), first, Decimal("0.01"), "Invoice", first.pk)
    assert chat(key, "acme:7|a").status_code == 200
    assert audit.find_faults() == []
    audit.rebuild_sums()
    assert chat(key, "acme:7|a").status_code == 402
    assert geo("ceiling", "remove", scope).status == 0
    assert chat(key, "acme:7|a").status_code == 200


@pytest.mark.parametrize(("scope", "later"), [("user:ana", 200), ("key:bot:month", 200), ("job:j", 402)])
def test_only_a_jobs_ceiling_outlasts_the_month(ana, geo, scope, later):
    key = new_key("bot", owner=ana)
    geo("ceiling", "set", scope, "0.14")
    assert [chat(key, "j").status_code for _ in range(2)] == [200, 402]
    with time_machine.travel(timezone.now() + timedelta(days=32)):
        assert chat(key, "j").status_code == later


@pytest.mark.parametrize("scope", ["user:ana", "job:j"])
def test_a_call_waits_for_the_holds_under_its_own_ceiling_and_holds_up_no_other(ana, providers, geo, scope):
    geo("ceiling", "set", scope, "0.18")
    hers = partial(order, labels=Labels("default", "task", "Ana", job_code="J"))
    with call_in_flight(providers, hers()):
        assert isinstance(metered_call(waiting := hers()), Waiting)
        assert isinstance(metered_call(order()), Settled)
    assert isinstance(metered_call(hers()), Waiting)
    assert isinstance(metered_call(waiting), Settled)


def test_a_keys_ceiling_passes_to_its_replacement_but_not_to_another_tenants(ana, geo):
    old = new_key("bot")
    geo("ceiling", "set", "key:bot", "0.14")
    chat(old)
    keys.revoke(old)
    assert (chat(new_key("BOT")).status_code, chat(new_key("bot", "acme")).status_code) == (402, 200)
    unclear = geo("ceiling", "set", "key:bot", "1")
    assert (unclear.status, "key:bot@acme, key:bot@default" in unclear.err) == (2, True)
    geo("ceiling", "set", "key:bot@default", "1")
    assert chat(new_key("bot")).status_code == 200

    nameless = new_key("")
    assert nameless not in geo("ceiling", "set", f"key:{nameless[:12]}", "0").out
    assert (chat(nameless).status_code, chat(new_key("")).status_code) == (402, 200)


def test_a_persons_ceiling_covers_all_their_keys_and_follows_a_new_name(ana, geo):
    first, second = (
        new_key("a", owner=ana),
        geo("key", "create", "--tenant", "acme", "--owner", "ana").out.strip(),
    )
    geo("ceiling", "set", "user:ana", "0.14")
    chat(first)
    ana.username = "lima"
    ana.save()
    assert "(user:lima)" in chat(second).text
    assert "You have US$\xa00.09 left today, of US$\xa00.14." in signed_in(ana).get("/", follow=True).text
    spend = Client(headers={"Authorization": f"Bearer {second}"}).get("/api/v1/spend").json()
    assert Decimal(spend["headroom_usd"]) == Decimal("0.14") - Entry.objects.get().amount
    assert chat(new_key(owner=add_member("Ana", "analyst"))).status_code == 200
    Member.objects.filter(pk=ana.pk).delete()
    assert not Ceiling.objects.filter(scope__startswith="user:").exists()


@pytest.mark.parametrize(
    "scope", ["key:nothing", "key:", "user:nobody", "job: ", "job:a:month", "job:" + "x" * 61]
)
def test_a_scope_that_would_bind_nothing_is_refused(database, geo, scope):
    assert geo("ceiling", "set", scope, "1").status == 2


def test_the_page_adds_and_removes_them(ana):
    finance, _ = signed_in(add_member("fin", "finance")), new_key("bot")

    def submit(**typed):
        return form_in(finance.get("/finance/ceilings/"), "scope").submit(**typed)

    for typed in ({"scope": f"user:#{ana.pk}"}, {"scope": "key:bot@default:month"}, {"job_code": "ß" * 60}):
        assert submit(amount="5", **typed).status_code == 302
    for typed in ({"scope": "job:"}, {"scope": "month", "job_code": "a"}, {"job_code": "ẞ" * 60}):
        assert "job_code" in submit(amount="7", **typed).context["form"].errors
    confirm(submit(remove=f"user:#{ana.pk}"))
    assert [each.name for each in spending_under(Ceiling.objects.filter(amount=5))] == [
        f"The ceiling for job {'ß' * 60}",
        "The monthly ceiling for key bot of default",
    ]
    finance.post("/admin/finops/ceiling/add/", {"scope": "job:", "job_code": "Q1", "amount": "3"})
    assert Ceiling.objects.get(amount=3).scope == "job:q1"
    assert "The ceiling for job Q1" in finance.get("/admin/finops/ceiling/").text
