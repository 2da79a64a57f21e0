from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from finops.ceilings.setting import set_ceiling
from finops.identity import keys
from finops.metering import conditions
from finops.models import Entry, Tenant
from routing.gateway import snapshots
from routing.gateway.chat.codec import ChatCodec
from routing.gateway.choosing import route_for
from routing.gateway.conversation import Conversation
from tests.support.calls import metered_call, order
from tests.support.runs import change_policy

BODY = {"model": "analysis", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1000}


def answerer(http):
    return http.post("/v1/chat/completions", json=BODY).json()["provider"]


@pytest.mark.parametrize("model", ["analysis", "sonnet-5.5"])
def test_a_call_is_admitted_and_routed_with_one_read(key, providers, model):
    def route():
        actor, snapshot = snapshots.authenticate(f"Bearer {key}")
        return route_for(Conversation(ChatCodec(BODY | {"model": model}), *actor.tenants), snapshot)

    route()  # It parses the policy, and takes some calls of the key's rate in hand.
    with CaptureQueriesContext(connection) as statements:
        assert route().options[0].target.key == "sonnet-5.5@anthropic"
    assert len(statements) == 1


def test_every_change_binds_on_the_next_call(key, http, providers, monkeypatch):
    assert answerer(http) == "anthropic"
    Tenant.objects.update(barred_vendors=["anthropic"])
    assert answerer(http) == "google"
    change_policy("task_types", "analysis", chain=["gpt-6.1-sol", "gemini-3.1-pro", "sonnet-5.5"])
    assert answerer(http) == "openai"
    monkeypatch.delenv("OPENAI_API_KEY")
    assert answerer(http) != "openai"
    keys.revoke(key)
    assert http.post("/v1/chat/completions", json=BODY).status_code == 401


def test_a_provider_near_its_ceiling_is_tried_last(http, providers):
    body = {"model": "analysis", "messages": BODY["messages"]}
    assert http.post("/v1/chat/completions", json=body).json()["provider"] == "anthropic"
    # Enough for a lowered cap, so the door alone would let the call through.
    set_ceiling("provider:anthropic", Entry.objects.get().amount + Decimal("0.1"))
    assert http.post("/v1/chat/completions", json=body).json()["provider"] != "anthropic"


def test_a_call_that_was_kept_waiting_reads_its_bars_again(database, providers):
    old = conditions.read("default")._replace(read_at=-conditions.FRESH_SECONDS)
    Tenant.objects.update(barred_vendors=["anthropic"])
    waiting = order(conditions=old)
    assert metered_call(waiting).obstacle == "barred"


def test_callers_at_once_get_no_more_than_the_keys_rate(database):
    header = f"Bearer {keys.create_key(Tenant.objects.get(), calls_a_minute=5)}"

    def is_admitted(_):
        try:
            return bool(snapshots.authenticate(header))
        except keys.RateLimited:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as callers:
        assert sum(callers.map(is_admitted, range(16))) == 5
