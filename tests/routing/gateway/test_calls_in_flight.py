"""Calls through the real server: what waiting ones cost, and the limit on them."""

import gc
import random
import threading
from base64 import b64encode
from contextlib import ExitStack
from json import load
from select import select

import httpx

from catalog import media
from catalog.common.locks import MONEY, locked
from catalog.common.pdf_pages import Page
from finops.identity import keys
from finops.models import Entry, Hold, Tenant
from geo_site.bench.services import wait_until
from geo_site.demo.providers import default_author
from geo_site.server import application, health
from routing.gateway.admission import Admission
from routing.gateway.endpoints import Incoming
from routing.gateway.feed import Feed
from tests.support.calls import Gate, ledger_total
from tests.support.web_server import start_stream, web_server


def status_of(url, key):
    with start_stream(url, key, "Hello") as line:
        (response := line.getresponse()).read()
        return response.status


def test_a_full_server_refuses_its_busiest_tenant_serves_another_and_settles_all(key, providers, monkeypatch):
    monkeypatch.setattr(application, "GATEWAY_THREADS", 2)
    providers.author = gate = Gate(default_author, lambda prompt: "Slowly" in prompt.text)
    second_key = keys.create_key(Tenant.objects.get())
    quiet = keys.create_key(Tenant.objects.create(name="quiet"))
    threads_before = set(threading.enumerate())
    with web_server(most_calls=8) as url, ExitStack() as stack:
        stack.callback(gate.opened.set)
        lines = [stack.enter_context(start_stream(url, each, "Slowly")) for each in [key] * 7 + [second_key]]
        wait_until(lambda: len(gate.waiting) == 8)
        assert sum(each.name == "resumer" for each in set(threading.enumerate()) - threads_before) <= 2

        for each, path, kind in (key, "/v1/responses", None), (second_key, "/v1/messages", "error"):
            refusal = stack.enter_context(start_stream(url, each, "Hello", path)).getresponse()
            assert (refusal.status, refusal.getheader("Retry-After")) == (429, "1")
            body = load(refusal)
            assert (body.get("type"), body["error"]["type"]) == (kind, "rate_limit_error")
        assert b"[DONE]" in stack.enter_context(start_stream(url, quiet, "Hello")).getresponse().read()
        assert httpx.get(f"{url}/healthz", verify=False).status_code == 200

        lines.pop().close()
        gate.opened.set()
        assert all(b"[DONE]" in line.getresponse().read() for line in lines)
        assert stack.enter_context(start_stream(url, key, "Hello")).getresponse().status == 200
    assert (Entry.objects.filter(basis="computed").count(), Hold.objects.count()) == (10, 0)
    assert ledger_total() == providers.bill()


def test_new_keys_do_not_take_a_busy_tenant_into_the_reserve(key, providers):
    providers.author = gate = Gate(default_author, lambda prompt: "Slowly" in prompt.text)
    new_key, quiet = (
        keys.create_key(each) for each in (Tenant.objects.get(), Tenant.objects.create(name="q"))
    )
    with web_server(most_calls=2) as url, ExitStack() as stack:
        stack.callback(gate.opened.set)
        for _ in range(2):
            stack.enter_context(start_stream(url, key, "Slowly"))
        wait_until(lambda: len(gate.waiting) == 2)
        assert [status_of(url, each) for each in (new_key, "geo-bogus", quiet)] == [429, 401, 200]


def test_slow_pdfs_hold_up_no_other_call(key, providers, monkeypatch):
    def slow_pages(*_, **__):
        reading.append(1)
        assert may_end.wait(60)
        yield Page(1, "Tides", False, 0, 0)

    monkeypatch.setattr(application, "GATEWAY_THREADS", 1)
    monkeypatch.setattr(media, "isolated", slow_pages)
    reading, may_end = [], threading.Event()
    file = {"type": "file", "file": {"filename": "a.pdf", "file_data": b64encode(b"%PDF-1.4").decode()}}
    with web_server() as url, ExitStack() as stack:
        stack.callback(may_end.set)
        slow = stack.enter_context(start_stream(url, key, [file]))
        wait_until(lambda: reading)
        assert status_of(url, key) == 200
        may_end.set()
        assert slow.getresponse().status == 200


def test_a_locked_database_is_named_at_once_and_no_one_pays_for_a_caller_who_gave_up(
    key, providers, monkeypatch
):
    def is_refused():
        line = stack.enter_context(start_stream(url, key, "Given up"))
        if select([line.sock], [], [], 0.1)[0]:
            return (refusal := line.getresponse()).status == 503 and b"kept locked" in refusal.read()
        line.close()
        return False

    monkeypatch.setattr(application, "GATEWAY_THREADS", 1)
    monkeypatch.setattr(application, "STUCK_SECONDS", 0)
    monkeypatch.setattr(application, "health", health.Health())
    monkeypatch.setattr(health, "ANSWER_SECONDS", 0.05)
    monkeypatch.setattr(health, "STILL_SECONDS", 0)
    with web_server() as url, ExitStack() as stack:
        assert status_of(url, key) == 200  # Now its calls queue in the order that they come.
        with locked(MONEY):
            first = stack.enter_context(start_stream(url, key, "Hello"))
            wait_until(is_refused, 10)
        assert b"[DONE]" in first.getresponse().read()
        wait_until(lambda: status_of(url, key) == 200)
    assert len(providers.calls) == 3


def test_a_call_that_has_ended_is_freed_without_the_collector(http, providers):
    gc.collect()
    gc.disable()
    try:
        for model, stream in ("haiku-5.5", False), ("haiku-5.5", True), ("no-such-model", True):
            body = {"model": model, "stream": stream, "messages": [{"role": "user", "content": "Hello"}]}
            http.post("/v1/chat/completions", json=body)
        wait_until(lambda: not any(type(each) in (Incoming, Feed) for each in gc.get_objects()), 5)
    finally:
        gc.enable()
    assert len(providers.calls) == 2


def test_no_tenant_is_refused_while_a_busier_one_would_get_in():
    chance, admission, places = random.Random(1), Admission(20), []
    for _ in range(3000):
        if places and chance.random() < 0.3:
            admission.leave(places.pop(chance.randrange(len(places))))
            continue
        key = chance.choices(range(4), [20, 5, 2, 1])[0]
        if place := admission.enter(key):
            admission.assign(place, f"tenant {key}")
            places.append(place)
        else:
            calls = [sum(each.key == other for each in places) for other in range(4)]
            assert len(places) >= 20 and (calls[key] or len(places) == 25)
            assert not any(admission.enter(other) for other in range(4) if calls[other] >= calls[key])
        assert admission.total == len(places) <= 25
