import os
import signal
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import httpx
import pytest
from django.db import connection
from django.db.models import F
from django.utils import timezone

from catalog.common import leases
from finops.identity import keys
from finops.ledger.days import today
from finops.models import Entry, Tenant
from finops.models.keys import ApiKey
from finops.reconciliation.utc_days import entries_of
from finops.reports.savings import Savings, entries_saving
from finops.reports.selection import Selection
from geo_site.demo.providers import Answer, Fault, ToolCall
from geo_site.tasks import forget_expired_runs
from routing.gateway import answer_store
from routing.gateway.reusing import ReusingCall
from routing.models.calls import LoggedCall, StoredAnswer
from routing.models.gateway import KeptTurn
from tests.finops.admin.pages import new
from tests.routing.gateway.formats import FORMATS, events_in
from tests.routing.gateway.test_call_log import MARK, post, row_of
from tests.support.commands import serving
from tests.support.forms import form_in
from tests.support.people import add_member, signed_in
from tests.support.runs import change_policy


@pytest.fixture
def key(geo):
    return geo("key", "create", "--cache").out.strip()


def key_of(tenant, **terms):
    payer = Tenant.objects.get_or_create(name=tenant)[0]
    return {"Authorization": f"Bearer {keys.create_key(payer, **{'reuses_answers': True, **terms})}"}


def verdict(http, *args, **options):
    return post(http, *args, **options).headers.get("X-Geo-Cache")


def at_once(count, send):
    def one(number):
        try:
            return send(number)
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(one, range(count)))


@pytest.mark.on_both
@pytest.mark.parametrize("path", ["chat/completions", "embeddings"])
def test_a_hit_is_entered_at_zero_with_what_it_saved_and_is_on_no_providers_bill(http, providers, geo, path):
    miss, hit = post(http, path, user="a"), post(http, path, user="b")
    paid, reused = Entry.objects.order_by("id")
    assert (miss.headers["X-Geo-Cache"], hit.headers["X-Geo-Cache"], len(providers.calls)) == (
        "miss",
        "hit",
        1,
    )
    content = "data" if path == "embeddings" else "choices"
    assert (hit.json()[content], hit.json()["usage"]) == (miss.json()[content], miss.json()["usage"])
    assert Decimal(hit.headers["X-Geo-Cost-Usd"]) == reused.amount == 0
    assert Decimal(hit.headers["X-Geo-Saved-Usd"]) == reused.saved == paid.amount > 0
    assert (reused.tier, reused.end_user, reused.purpose, reused.model) == (
        "reused",
        "b",
        paid.purpose,
        paid.model,
    )
    assert (reused.usage.prompt, reused.output_tokens, reused.latency_ms) == (0, 0, None)
    assert list(entries_of("openai", today() - timedelta(1), today() + timedelta(1))) == [paid]
    assert row_of(hit).outcome == "reused"
    ways = Savings.of(Selection()).by_way
    assert (ways["reused"].amount, ways["kept"].amount) == (reused.saved, 0)
    assert list(Entry.objects.filter(entries_saving("reused"))) == [reused]
    assert geo("ledger", "check").status == 0
    geo("ceiling", "set", "day", "0.0000001")
    assert verdict(http, path) == "hit"


@pytest.mark.parametrize("format", FORMATS.values())
def test_a_reused_tool_call_has_ids_of_its_own_and_carries_on_with_its_reasoning(key, providers, format):
    def author(prompt):
        call = ToolCall("weather", {"city": "Recife"})
        return Answer("Warm.") if prompt.tool_results else Answer(tool_calls=[call], reasoning="Hm.")

    providers.author, heard = author, []
    for number, streamed in enumerate([False, True, False]):
        talk = format(format.connect(key), "gemini-3.1-pro", streamed=streamed, **format.TOOLS)
        ((call_id, arguments),) = talk.say("Weather?").calls
        heard.append(call_id)
        assert (arguments, talk.give({call_id: f"{number} degrees"}).text) == ({"city": "Recife"}, "Warm.")
    assert (len(set(heard)), len(providers.calls)) == (3, 4)
    first, *again = (call.body["input"][:-1] for call in providers.calls[1:])
    assert again == [first, first]


@pytest.mark.parametrize("keeps_reasoning", [True, False])
def test_a_conversation_with_tools_that_is_held_again_is_all_hits(key, providers, keeps_reasoning):
    call, chat = ToolCall("weather", {"city": "Recife"}), FORMATS["chat"]
    providers.author = lambda prompt: Answer("Warm.") if prompt.tool_results else Answer(tool_calls=[call])
    for _time in range(2):
        talk = chat(chat.connect(key), "gpt-5.5", **chat.TOOLS)
        ((call_id, _arguments),) = talk.say("Weather?").calls
        if not keeps_reasoning:
            KeptTurn.objects.all().delete()
        assert (talk.give({call_id: "30 degrees"}).text, len(providers.calls)) == ("Warm.", 2)


def test_whatever_can_change_the_answer_makes_another_call(http, providers):
    schema, tools = FORMATS["chat"].SCHEMA, FORMATS["chat"].TOOLS
    system = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": MARK}]
    changes = [
        {},
        {"model": "sonnet-5.5"},
        {"messages": system},
        schema,
        tools,
        {**tools, "tool_choice": "none"},
    ]
    changes += [
        {"temperature": 0.5},
        {"seed": 1},
        {"max_tokens": 900},
        {"stop": "§"},
        {"reasoning_effort": "low"},
    ]
    assert {verdict(http, **each) for each in changes} == {"miss"}
    assert {verdict(http, **each, stream=True) for each in changes} == {"hit"}
    change_policy("rules", blip_retries=0)
    assert verdict(http) == "miss"


def test_the_store_is_a_tenants_own_and_its_limits_bind_a_hit(http, providers):
    post(http)
    assert verdict(http, headers=key_of("default")) == "hit"
    assert verdict(http, headers=key_of("default", reuses_answers=False)) is None
    assert verdict(http, headers=key_of("rival")) == "miss"
    assert post(http, headers=key_of("default", models=["sonnet-5.5"])).status_code == 403

    personal = {"messages": [{"role": "user", "content": "Write to ana@example.com"}]}
    assert [verdict(http, **personal), verdict(http, model="writing")] == ["miss", "miss"]
    Tenant.objects.update(personal_data="refuse")
    assert post(http, **personal).status_code == 400
    Tenant.objects.update(personal_data="warn")
    replies = [post(http, **personal).headers for _ in range(2)]
    assert [(each["X-Geo-Cache"], each["X-Geo-Personal-Data"]) for each in replies][1] == (
        "hit",
        "warn: email",
    )
    Tenant.objects.update(personal_data="off", barred_vendors=["openai"])
    assert post(http).status_code == 403
    assert post(http, model="writing").json()["provider"] != "openai"


def test_a_key_made_in_the_admin_reuses_answers_only_if_ticked(database):
    operator = signed_in(add_member("olga", "operator"))
    for ticked in (False, "on"):
        form_in(operator.get(new(ApiKey)), "reuses_answers").submit(reuses_answers=ticked)
    assert [each.reuses_answers for each in ApiKey.objects.order_by("pk")] == [False, True]


def test_no_failed_cut_refused_or_searched_answer_is_kept(http, providers):
    providers.author = lambda _prompt: Answer("Many words. " * 100)
    for fault in (Fault.BAD_REQUEST, Fault.TRUNCATED, Fault.REFUSED, Fault.EMPTY, Fault.BROKEN_STREAM):
        providers.fail("openai", fault)
        post(http, stream=True)
    assert verdict(http, web_search_options={}) == verdict(http, model="research") == "bypass"
    assert (len(providers.calls), StoredAnswer.objects.count()) == (7, 0)


@pytest.mark.on_both
def test_an_answer_is_unreadable_in_the_store_lasts_a_day_and_can_be_bypassed(http, providers):
    def text(cache_control=""):
        return post(http, headers={"Cache-Control": cache_control}).json()["choices"][0]["message"]["content"]

    providers.author = lambda _prompt: Answer(f"Answer {len(providers.calls)}")
    first, fresh = text(), text("No-Cache")
    assert first != fresh == text() != text("no-store") != text() == fresh
    with pytest.raises(zlib.error):
        zlib.decompress(content := StoredAnswer.objects.get().content)
    assert b"Answer" not in bytes(content)
    StoredAnswer.objects.update(created_at=F("created_at") - timedelta(hours=1))
    assert text("max-age=7200") == fresh != (newer := text("max-age=60"))
    StoredAnswer.objects.update(created_at=F("created_at") - answer_store.LIFE)
    assert text() != newer
    StoredAnswer.objects.update(created_at=F("created_at") - answer_store.LIFE)
    forget_expired_runs()
    assert not StoredAnswer.objects.exists()


def hold_until_all_wait(providers, monkeypatch, count):
    """The first call is answered only once this many others are waiting for it."""
    calls, all_wait = set(), threading.Event()

    def note(call, _admitted=None):
        calls.add(call)
        if len(calls) > count:
            all_wait.set()

    monkeypatch.setattr(ReusingCall, "_note_under_way", note)
    providers.author = lambda _prompt: Answer("Hello." if all_wait.wait(30) else "Nobody waited.")


@pytest.mark.on_both
def test_fifty_identical_calls_at_once_reach_the_provider_once(http, providers, monkeypatch):
    hold_until_all_wait(providers, monkeypatch, 49)
    replies = at_once(50, lambda number: post(http, stream=number < 3))
    for stream in replies[:3]:
        assert (
            "".join(e["choices"][0]["delta"].get("content") or "" for e in events_in(stream.text)) == "Hello."
        )
    assert all("Hello." in each.text for each in replies[3:])
    assert sorted(each.headers["X-Geo-Cache"] for each in replies) == ["hit"] * 49 + ["miss"]
    assert (len(providers.calls), Entry.objects.filter(tier="reused").count()) == (1, 49)
    assert (verdict(http, headers=key_of("rival")), len(providers.calls)) == ("miss", 2)


@pytest.mark.parametrize(("failures", "outcomes"), [(1, "ok reused reused reused"), (None, "failed " * 4)])
def test_those_who_waited_carry_on_when_the_first_call_fails(
    http, providers, monkeypatch, failures, outcomes
):
    hold_until_all_wait(providers, monkeypatch, 4)
    providers.fail("openai", Fault.EMPTY, failures)
    at_once(5, lambda _number: post(http))
    assert sorted(LoggedCall.objects.values_list("outcome", flat=True)) == ["failed", *outcomes.split()]


@pytest.mark.on_both
def test_a_call_takes_over_from_a_process_that_died(http, providers, monkeypatch):
    post(http)
    StoredAnswer.objects.update(content=None, lease_until=timezone.now() + timedelta(seconds=0.1))
    monkeypatch.setattr(leases.clock, "cutoff", lambda _model: timezone.now())
    assert [verdict(http), verdict(http)] == ["miss", "hit"]


@pytest.mark.slow
@pytest.mark.long
def test_two_servers_share_one_call_and_one_outlives_the_other(key, providers, tmp_path):
    providers.author = lambda _prompt: Answer("Hello.", seconds=3)
    with serving(tmp_path, "web") as one, serving(tmp_path, "web") as other:
        headers = {"Authorization": f"Bearer {key}"}
        clients = [httpx.Client(base_url=each.url, headers=headers, timeout=90) for each in (one, other)]
        replies = at_once(50, lambda number: post(clients[number % 2], stream=number % 3 == 0))
        assert ({each.status_code for each in replies}, len(providers.calls)) == ({200}, 1)

        def die(_prompt):
            providers.author = lambda _prompt: Answer("Hello again.")
            os.killpg(one.process.pid, signal.SIGKILL)
            return Answer("Never heard.")

        providers.author = die
        with pytest.raises(httpx.TransportError):
            post(clients[0], seed=1)
        assert "Hello again." in post(clients[1], seed=1).text
