import html
import re
from datetime import datetime, time, timedelta
from decimal import Decimal

import pytest
import time_machine
from django.utils import timezone

from routing.models import PolicyVersion
from routing.policy.checks import checked
from routing.policy.defaults import default_policy
from routing.policy.versions import current_policy, replace_policy
from routing.upkeep.audit import audit
from tests.finops.admin.pages import save, text_of
from tests.routing.admin.rows import price_form
from tests.support.calls import metered_call, order, writing
from tests.support.providers import set_up

READ_ON = default_policy().model_by_alias["gpt-5.5"].endpoints[0].price.read_on


@pytest.fixture(autouse=True)
def clock():
    """The defaults age, as they should."""
    with time_machine.travel(datetime.combine(READ_ON, time(12), timezone.get_default_timezone())) as clock:
        yield clock


def reprice(key, **figures):
    document = current_policy().model_dump()
    for model in document["models"]:
        for endpoint in model["endpoints"]:
            if f"{model['alias']}@{endpoint['provider']}" == key:
                endpoint["price"].update(figures)
    replace_policy(checked(document), "tests", "A new price")


def flagged():
    return {each.target.key: {flag.kind for flag in each.flags} for each in audit(current_policy()).findings}


def test_a_fresh_install_audits_clean_during_a_promotion_and_after_it(geo, clock):
    result = geo("catalog", "audit", "--json")
    assert (result.status, result.json["flagged"]) == (0, []) and result.json["compared"] >= 36
    assert {"perplexity-low", "perplexity-high"} <= {each["model"] for each in result.json["unchecked"]}
    clock.shift(timedelta(days=30))
    assert flagged() == {}


def test_a_price_typed_ten_times_too_high_is_flagged_with_the_routes_that_it_affects(
    providers, operator, geo
):
    save(operator, price_form("sonnet-5.5", "anthropic"), input="20", source="Their site")
    result = geo("catalog", "audit", "--json")
    (finding,) = result.json["flagged"]
    assert (result.status, finding["model"], finding["provider"]) == (1, "sonnet-5.5", "anthropic")
    assert finding["flags"][0]["text"] == "Input: 20 in the catalog, 2 in the list (10 times as much)."
    routes = finding["routes"]
    assert {"analysis", "seo", "code_review"} <= set(routes["first_choice"]) and routes["rungs"] == ["medium"]
    # Writing's chain does not name it: the ladder leads there.
    assert {"copywriting", "writing"} <= set(routes["fallback"]) and "research" not in routes["fallback"]
    assert "First choice for: analysis" in geo("catalog", "audit").out and PolicyVersion.objects.count() == 2

    page = operator.get("/health/catalog/")
    assert "10 times as much" in text_of(page) and "First choice for: analysis" in text_of(page)
    save(operator, html.unescape(re.search(r'href="([^"]+listed)"', page.text)[1]))
    assert flagged() == {}


@pytest.mark.parametrize(
    ("key", "figures", "is_flagged"),
    [
        ("gpt-5.5@openai", {"output": Decimal("31.5")}, False),
        ("gpt-5.5@openai", {"output": Decimal("28.4")}, True),
        ("gpt-5.5@openrouter", {"cache_read": None}, True),
        ("gpt-5.5@openai", {"long_output": 450}, True),
        ("gpt-5.5@openai", dict.fromkeys(["long_from_tokens", "long_input", "long_output"]), True),
        ("opus-5.5@openrouter", {"cache_write_long": 80}, True),
        ("grok-4.7@xai", {"long_from_tokens": 20_000}, True),
        ("opus-5.5@anthropic", {"search_fee": 10}, True),
        ("text-embedding-3-small@openai", {"input": Decimal("0.2")}, True),
        ("gemini-3.8-flash@google", {"input": Decimal("0.75"), "output": Decimal("3.75")}, True),
    ],
)
def test_every_kind_of_figure_is_compared(database, key, figures, is_flagged):
    reprice(key, **figures)
    assert flagged() == ({key: {"list"}} if is_flagged else {})


def test_both_limits_are_editable(operator):
    reprice("gpt-5.5@openai", read_on=READ_ON - timedelta(days=61))
    reprice("gpt-6-luna@openai", read_on=READ_ON - timedelta(days=60))
    reprice("opus-5.5@anthropic", output=22)
    assert flagged() == {"opus-5.5@anthropic": {"list"}, "gpt-5.5@openai": {"stale"}}
    assert "greater than" in text_of(operator.post("/health/catalog/", {"gap_percent": 0, "stale_days": 90}))
    operator.post("/health/catalog/", {"gap_percent": 10, "stale_days": 90})
    assert flagged() == {}


def test_bills_agree_with_the_defaults_and_expose_a_wrong_price(providers):
    set_up(providers, "xai", "openrouter")
    providers.author = writing(1000)
    for alias, via in [("grok-4.7", 0), ("grok-4.7", 1), ("sonnet-5.5", 1), ("gemini-3.8-flash", 1)]:
        metered_call(order(alias, via=via))
        metered_call(order(alias, via=via, searches=2))
    assert flagged() == {}
    reprice("grok-4.7@xai", output=3)
    metered_call(order("grok-4.7"))
    assert flagged() == {"grok-4.7@xai": {"list", "bills"}}
    reprice("grok-4.7@xai", output=6)
    assert flagged() == {}
