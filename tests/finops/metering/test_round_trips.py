"""What travels to PostgreSQL for a paid call, as a relay between the two sees it."""

import socket
import socketserver
import threading
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from catalog.common.locks import MONEY
from catalog.models import Breaker, ProviderHealth
from finops.ceilings.setting import set_ceiling
from finops.identity import keys
from finops.ledger import audit
from finops.metering.holds import OverCeiling
from finops.metering.orders import Settled
from finops.models import Entry, Tenant, Waiter
from finops.models.alerts import Alert
from geo_site.demo.providers import Fault
from geo_site.postgresql.statements import USES_BEFORE_PREPARING
from geo_site.server.supervision import disconnect
from routing import tasks
from routing.models.bakeoffs import Trial
from routing.runs.lifecycle import control
from tests.support.calls import metered_call, order
from tests.support.runs import finished, planned, task
from tests.support.scoring import judged_by_author

pytestmark = pytest.mark.postgresql


@pytest.fixture
def messages(database, monkeypatch):
    """Each stretch of what this process says to the server before the server answers."""
    said, port = [], connection.settings_dict["PORT"]

    def pass_on(source, sink, hear):
        with suppress(OSError):
            while data := source.recv(1 << 20):
                hear(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            unanswered = bytearray()

            def note_the_answer(_data):
                if unanswered:
                    said.append(unanswered.decode(errors="replace"))
                    unanswered.clear()

            with closing(socket.create_connection(("127.0.0.1", port))) as server:
                threading.Thread(target=pass_on, args=(server, self.request, note_the_answer)).start()
                pass_on(self.request, server, unanswered.extend)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        disconnect()
        with monkeypatch.context() as patch:
            patch.setitem(connection.settings_dict, "PORT", relay.server_address[1])
            yield said
            disconnect()
        relay.shutdown()


def under_the_lock(messages):
    """Those that take the money lock. Each must give it up too."""
    found = [each for each in messages if f"pg_advisory_xact_lock({MONEY.number})" in each]
    assert [each for each in found if ";COMMIT" not in each] == []
    return [each for each in found if "finops_hold" in each]


def test_a_hold_and_a_settlement_take_one_round_trip_each(providers, messages):
    an_order = order()
    metered_call(an_order)
    messages.clear()
    metered_call(an_order)
    conditions, *rest = (each for each in messages if "finops_" in each or "BEGIN" in each or len(each) < 9)
    assert ("finops_moneyrules" in conditions, rest) == (True, under_the_lock(messages))
    assert [";COMMIT;SELECT pg_logical_emit_message" in each for each in rest] == [True, True]


def test_a_gateway_calls_log_travels_with_its_entry(providers, messages):
    key = keys.create_key(Tenant.objects.get())
    body = {"model": "sonnet-5.5", "messages": [{"role": "user", "content": "Hello"}]}
    Client().post(
        "/v1/chat/completions", body, "application/json", headers={"Authorization": f"Bearer {key}"}
    )
    hold, settlement = under_the_lock(messages)
    assert ("BEGIN" in hold, "BEGIN" in settlement, "routing_loggedcall" in settlement) == (True,) * 3


def test_a_task_holds_the_money_lock_for_no_round_trip(analyst, providers, messages):
    control.approve(analyst, planned(analyst, task("a"), task("b", "writing", "a")))
    messages.clear()
    tasks.work()
    assert len(under_the_lock(messages)) == 2 * Entry.objects.count() == 4


def test_nor_does_a_rate_limit_a_mark_or_another_calls_wait(providers, messages):
    an_order = order()
    target = an_order.target
    limited = replace(target, provider=target.provider.model_copy(update={"requests_per_minute": 5}))
    Breaker.objects.create(pk=target.key, failures=3, open_until=timezone.now())
    Waiter.objects.create(ticket="other", amount=1, expires_at=timezone.now() + timedelta(minutes=1))
    metered_call(replace(an_order, target=limited))
    assert (len(under_the_lock(messages)), Entry.objects.count(), Breaker.objects.count()) == (2, 1, 0)


def test_nor_does_a_failure_or_a_refusal_unless_it_is_news_of_an_account(providers, messages):
    providers.fail("anthropic", Fault.NO_CREDIT, times=2)
    metered_call(order())
    first_at = ProviderHealth.objects.get().out_since
    messages.clear()
    metered_call(order(bypass="all"))
    providers.fail("anthropic", Fault.OVERLOADED)
    metered_call(order(bypass="all"))
    assert len(under_the_lock(messages)) == 4
    assert (ProviderHealth.objects.get().out_since > first_at, Breaker.objects.count()) == (True, 1)

    set_ceiling("day", Decimal("0.01"))
    messages.clear()
    assert isinstance(metered_call(order()), OverCeiling)
    under_the_lock(messages)
    assert sorted(Alert.objects.values_list("kind", flat=True)) == ["account", "refusal"]


def test_nor_does_a_bakeoff_which_could_deadlock_with_its_stop(analyst, providers, geo, messages):
    providers.author = judged_by_author({"": 0.9})
    finished(analyst, task("a"))
    messages.clear()
    geo("bakeoff", "analysis", "--models", "sonnet-5.5", "--budget", "1")
    assert len(under_the_lock(messages)) == 4
    entry = Entry.objects.get(purpose="bakeoff")
    assert Trial.objects.values_list("cost", "latency_ms").get() == (entry.amount, entry.latency_ms)


def test_frequent_statements_are_prepared_and_still_refuse(providers, messages, caplog):
    for _ in range(USES_BEFORE_PREPARING * 3):  # The pool may have several connections.
        assert isinstance(metered_call(order()), Settled)
    set_ceiling("day", providers.bill())
    messages.clear()
    assert isinstance(metered_call(order()), OverCeiling)
    assert any("pg_advisory_xact_lock" in each and ";EXECUTE geo_" in each for each in messages)
    assert (audit.find_faults(), "prepared" in caplog.text) == ([], False)
