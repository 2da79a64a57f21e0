from datetime import timedelta
from decimal import Decimal

import pytest
import time_machine
from django.utils import timezone

from catalog import accounts, health
from catalog.common.amounts import show_usd
from catalog.common.locks import MONEY, locked
from catalog.models import Breaker
from catalog.wire.vocabulary import AssistantTurn, Bill, Failure, Reply
from finops.ceilings.setting import set_ceiling
from finops.models import Entry
from geo_site.demo.providers import Fault
from routing.models.upkeep import FailedCall
from routing.policy.versions import current_policy
from routing.upkeep import provider_health
from tests.finops.admin.pages import text_of
from tests.support.calls import ledger_total, metered_call, order
from tests.support.people import add_member, signed_in
from tests.support.runs import change_policy

SECRET = "Project Nightjar"


def report(provider):
    return next(each for each in provider_health.reports(current_policy()) if each.name == provider)


def check(operator, provider):
    return text_of(operator.post(f"/health/check/{provider}/", follow=True))


def test_a_healthy_provider_shows_its_latency_headroom_and_the_price_of_a_check(providers, operator):
    metered_call(order())
    page, anthropic = operator.get("/health/"), report("anthropic")
    assert (anthropic.state, report("openrouter").state) == ("healthy", "not_set_up")
    assert anthropic.latency().median == Entry.objects.get().latency_ms / 1000
    assert anthropic.spending()["headroom"] == 100 - ledger_total() < 100
    assert (
        f"about {show_usd(anthropic.price_of_a_check())}" in page.text and "OPENROUTER_API_KEY" in page.text
    )
    assert len(providers.calls) == 1 and providers.keys["anthropic"] not in page.text


def test_breakers_open_then_the_provider_is_down_and_a_check_closes_them(providers, operator):
    providers.fail("perplexity", Fault.SERVER_ERROR, times=None)
    states = []
    for alias in ("perplexity-low", "perplexity-high"):
        for _ in range(3):
            metered_call(order(alias))
            states.append(report("perplexity").state)
    assert states == [*["failing"] * 2, *["breakers_open"] * 3, "down"]
    assert provider_health.reports(current_policy())[0].failures()["count"] == 6
    assert "The check of perplexity-low@perplexity failed" in check(operator, "perplexity")

    providers.heal("perplexity")
    assert check(operator, "perplexity").count("@perplexity answered") == 2
    assert report("perplexity").state == "healthy"


def test_an_account_failure_shows_its_cause_until_a_check_clears_it(providers, operator):
    providers.fail("anthropic", Fault.NO_CREDIT)
    cause = metered_call(order()).result.message
    assert report("anthropic").state == "out_of_route" and cause in text_of(operator.get("/health/"))
    operator.get("/health/check/anthropic/")
    assert report("anthropic").state == "out_of_route"
    check(operator, "anthropic")
    assert report("anthropic").state == "healthy" and Entry.objects.get().user == "olga"


def test_a_model_that_answers_404_is_failing_until_it_answers(providers, operator):
    metered_call(order("haiku-5.5"))
    providers.fail("anthropic", Fault.UNKNOWN_MODEL)
    metered_call(order("sonnet-5.5"))
    metered_call(order("haiku-5.5"))
    assert report("anthropic").state == "failing"
    assert "sonnet-5.5@anthropic: Its calls are rejected (HTTP 404)." in text_of(
        operator.get("/health/")
    ).replace(" :", ":")
    assert "sonnet-5.5@anthropic answered" in check(operator, "anthropic")
    assert report("anthropic").state == "healthy"


def test_one_rejected_prompt_is_no_failure_of_the_provider_but_three_in_a_row_are(providers):
    metered_call(order())
    providers.fail("anthropic", Fault.BAD_REQUEST, times=3)
    states = [(metered_call(order()), report("anthropic").state)[1] for _ in range(3)]
    assert states == ["healthy", "healthy", "failing"]


def test_only_an_answer_makes_a_provider_healthy_and_no_timer_does(providers):
    assert report("anthropic").state == "not_checked"
    metered_call(order())
    providers.fail("anthropic", Fault.NO_CREDIT)
    providers.fail("perplexity", Fault.UNKNOWN_MODEL, times=None)
    for alias in ("sonnet-5.5", *("perplexity-low", "perplexity-high") * 3):
        metered_call(order(alias))
    assert report("perplexity").state == "down"
    with time_machine.travel(timezone.now() + timedelta(minutes=31)):
        assert report("anthropic").state == "account_failed"
    with time_machine.travel(timezone.now() + timedelta(days=2)):
        assert report("perplexity").state == "not_checked"
        metered_call(order())
        assert report("anthropic").state == "healthy"


def test_a_rate_limit_is_named_and_a_check_obeys_the_ceilings(providers, operator):
    change_policy("providers", "anthropic", requests_per_minute=1)
    metered_call(order())
    assert report("anthropic").state == "rate_limited"
    set_ceiling("provider:openai", Decimal(0))
    assert "daily ceiling for provider openai" in check(operator, "openai") and len(providers.calls) == 1


def test_no_message_that_could_quote_a_prompt_is_kept(providers, operator):
    results = [Reply(AssistantTurn(SECRET), stop, Bill(), detail=SECRET) for stop in ("refused", "invalid")]
    crash = Failure("transient", f"HTTP 500: Failed to parse: {SECRET}", 500)
    with locked(MONEY):
        for result in (*results, Failure("request", SECRET, 400), crash):
            health.record(
                order().target,
                health.Choice(accounts.connection_for(order().target.provider)),
                result,
                timezone.now(),
            )
    page = text_of(operator.get("/health/"))
    assert all(words in page for words in ("refused", "invalid answer", "HTTP 400", "Failed to parse"))
    assert SECRET not in page + str([*FailedCall.objects.values(), *Breaker.objects.values()])


@pytest.mark.parametrize("role", ["analyst", "finance"])
def test_only_operators_reach_these_pages(providers, role):
    client = signed_in(add_member("pat", role))
    pages = ["", "check/openai/", "catalog/", "catalog/run/", "catalog/add/", "catalog/activate/"]
    assert {ask(f"/health/{page}").status_code for page in pages for ask in (client.get, client.post)} == {
        403
    }
