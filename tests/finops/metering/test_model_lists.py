"""Several OpenRouter targets in one request."""

from dataclasses import replace
from decimal import Decimal

import pytest

from catalog.model_lists import answerer
from catalog.models import Breaker
from catalog.wire.vocabulary import OpenRouterOptions, UserTurn
from finops.metering.orders import Unavailable
from finops.models import Entry, Tenant
from geo_site.demo.providers import Fault
from tests.support.calls import metered_call, order, writing
from tests.support.providers import set_up


@pytest.fixture
def openrouter(simulator, database):
    set_up(simulator, "openrouter")
    return simulator


def listing(first, *aliases, **options):
    return order(first, via=1, then=tuple(order(alias, via=1).target for alias in aliases), **options)


def test_the_one_that_answered_is_named_everywhere(openrouter):
    openrouter.author = writing(10_000)
    openrouter.fail("openrouter", Fault.OVERLOADED)
    for alias in ("haiku-5.5", "gpt-5.5"):
        Breaker.objects.create(endpoint=f"{alias}@openrouter", failures=1)

    settled = metered_call(listing("haiku-5.5", "gpt-5.5", "sonnet-5.5"))

    (call,), entry = openrouter.calls, Entry.objects.get()
    ids = ["anthropic/claude-haiku-5.5", "openai/gpt-5.5", "anthropic/claude-sonnet-5.5"]
    assert call.body["models"] == ids
    assert call.body["provider"]["max_price"] == {"prompt": "5", "completion": "30"}
    assert (
        settled.target.key == str(entry.price.endpoint) == f"{entry.model}@openrouter" == "gpt-5.5@openrouter"
    )
    assert Decimal("0.30") < entry.amount == call.billed <= entry.held
    assert Breaker.objects.get().endpoint == "haiku-5.5@openrouter"


def test_when_all_fail_the_first_is_named(openrouter):
    openrouter.fail("openrouter", Fault.OVERLOADED, times=None)
    assert metered_call(listing("haiku-5.5", "gpt-5.5")).target.key == Breaker.objects.get().endpoint
    assert Breaker.objects.get().endpoint == "haiku-5.5@openrouter"


def test_a_dated_or_longer_id_is_told_apart(database):
    plain = order("gpt-5.5", via=1).target
    mini = replace(plain, endpoint=plain.endpoint.model_copy(update={"api_id": "openai/gpt-5.5-mini:floor"}))
    assert answerer([mini, plain], "openai/gpt-5.5-20261001") is plain
    assert answerer([plain, mini], "openai/gpt-5.5-mini") is mini


def test_a_bar_on_any_of_them_binds(openrouter):
    Tenant.objects.update(barred_vendors=["openai"])
    assert metered_call(listing("haiku-5.5", "gpt-5.5")) == Unavailable("barred")
    assert not openrouter.calls


def test_the_request_is_one_that_all_accept(openrouter):
    listed = listing("gpt-6.1-sol", "gemini-3.8-flash", "grok-4.20-non-reasoning", cap=100_000, lowest_cap=10)
    metered_call(replace(listed, request=replace(listed.request, cache_instructions="long")))
    body = openrouter.calls[0].body
    assert body["max_tokens"] == 65_536
    assert not body.keys() & {"reasoning", "prompt_cache_options"}
    assert "cache" not in str(body["messages"])
    assert not Entry.objects.get().is_bounded  # Grok's cap may not limit its bill.


def test_only_three_openrouter_targets_travel_together(database):
    with pytest.raises(ValueError, match="travel together"):
        listing("haiku-5.5", "gpt-5.5", "sonnet-5.5", "opus-5.5")
    with pytest.raises(ValueError, match="travel together"):
        order(via=1, then=(order("gpt-5.5").target,))


@pytest.mark.parametrize(("then", "input_rate"), [((), "4"), (("opus-5.5",), "5")])
def test_nitro_gets_a_priority_endpoint_only_where_the_hold_covers_it(openrouter, then, input_rate):
    listed = listing("sonnet-5.5", *then, cap=100)
    turns = (UserTurn("word" * 5000, "long"),)
    fast = replace(listed.request, instructions="", turns=turns, openrouter=OpenRouterOptions(nitro=True))
    metered_call(replace(listed, request=fast))
    assert openrouter.calls[0].input_cost == 5000 * Decimal(input_rate) / 1_000_000
    assert openrouter.bill() <= Entry.objects.get().held
