import io
import os
from datetime import date

import pytest
from django.urls import reverse

from catalog import accounts
from catalog.models import Endpoint, Provider, ProviderKey
from catalog.wire.clouds import CLOUDS
from finops.identity.actors import Actor
from finops.metering.orders import Unavailable
from finops.models import Ceiling, Entry, Tenant
from routing.litellm.merging import merged
from routing.policy import clouds as shipped
from routing.policy.changes import with_values
from routing.policy.checks import checked
from routing.policy.versions import current_policy, current_version, editing, replace_policy
from routing.provider_keys.reports import reports
from routing.upkeep.audit import audit
from tests.catalog.wire import clouds
from tests.catalog.wire.loopback import Loopback, plain
from tests.finops.admin.pages import text_of
from tests.support.calls import metered_call, order
from tests.support.forms import form_in
from tests.support.people import add_member, signed_in
from tests.support.providers import set_up
from tests.support.runs import finished, task

NO_DEPLOYMENT = plain({"error": {"code": "DeploymentNotFound", "message": "No such deployment."}}, 404)


@pytest.fixture
def server(database):
    with Loopback() as running:
        yield running
        running.shutdown()


@pytest.fixture
def enter(server):
    def add(cloud, **fields):
        key = ProviderKey(
            base_url=clouds.address(server), **{"region": clouds.REGIONS.get(cloud, "")} | fields
        )
        provider = shipped.providers_on_offer(current_policy())[cloud]
        return shipped.add_key(provider, key, clouds.key_at(cloud, server), "olga")

    return add


def providers_of(alias):
    return [target.provider.name for target in current_policy().targets_by_alias[alias]]


def test_a_cloud_joins_the_catalog_with_its_first_key_and_is_tested_on_the_page(server):
    olga = signed_in(add_member("olga", "analyst", "operator"))
    assert providers_of("sonnet-5.5") == ["anthropic", "openrouter"]
    server.play(clouds.answer("vertex", "anthropic", "Paris"))
    form = form_in(olga.get(reverse("new-provider-key")), "test")
    pasted = clouds.key_at("vertex", server).replace("\n", "")
    page = form.submit(provider="vertex", secret=pasted, base_url=clouds.address(server), follow=True)
    assert "The key vertex (key-1) works." in text_of(page)
    assert "/locations/global/publishers/anthropic/models/claude-haiku-5-5:" in server.received[0].path
    assert providers_of("sonnet-5.5") == ["anthropic", "vertex", "openrouter"]
    assert Ceiling.objects.get(scope="provider:vertex").amount == 100

    server.play(clouds.answer("vertex", "gemini", "Paris"))
    assert metered_call(order("gemini-3.1-pro", via=1)).result.turn.text == "Paris"
    assert set(Entry.objects.values_list("provider", flat=True)) == {"vertex"}


def test_the_command_takes_a_region_and_a_refused_key_changes_nothing(geo, monkeypatch):
    def store(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        return geo("provider", "key", *arguments)

    version, pair = current_version()[0], ":".join(clouds.ACCESS_KEY[:2])
    refusals = {
        "Give the region's code": (pair, "bedrock"),
        "such as us-east-1": (pair, "bedrock", "--region", "evil.example/"),
        "ACCESS_KEY_ID:SECRET_ACCESS_KEY": (clouds.ACCESS_KEY[0], "bedrock", "--region", "us-east-1"),
        "must not hold the key": (pair, "bedrock", "--region", "us-east-1", "--label", clouds.ACCESS_KEY[1]),
        "whole JSON key file": ('{"type": "external_account"}', "vertex"),
        "has no usual address": (clouds.AZURE_KEY, "azure"),
        "takes no region": (clouds.AZURE_KEY, "openai", "--region", "us-east-1"),
    }
    assert [words for words, typed in refusals.items() if words not in store(*typed).err] == []
    assert (current_version()[0], ProviderKey.objects.count()) == (version, 0)
    assert (
        "https://bedrock-runtime.sa-east-1.amazonaws.com"
        in store(pair, "bedrock", "--region", "sa-east-1").out
    )


def test_variables_bring_a_cloud_in_once_and_the_makers_own_do_not(server):
    os.environ.update(AWS_ACCESS_KEY_ID="AKIA" + "A" * 16, AWS_SECRET_ACCESS_KEY="s", AWS_REGION="us-east-1")
    os.environ.update(AZURE_API_KEY=clouds.AZURE_KEY, AZURE_OPENAI_ENDPOINT=clouds.address(server))
    shipped.follow_the_environment()
    assert current_policy().provider_by_name.keys().isdisjoint(CLOUDS)

    os.environ.update(BEDROCK_API_KEY=clouds.key_at("bedrock", server), BEDROCK_REGION="sa-east-1")
    os.environ["BEDROCK_BASE_URL"] = clouds.address(server)
    shipped.follow_the_environment()
    server.play(clouds.answer("bedrock", "anthropic", "Paris"))
    assert metered_call(order(via=1)).result.turn.text == "Paris"
    assert "/sa-east-1/bedrock/aws4_request" in server.received[0].headers["Authorization"]

    with editing("olga", "No Bedrock"):
        Endpoint.objects.filter(provider__name="bedrock").delete()
        Provider.objects.filter(name="bedrock").delete()
    shipped.follow_the_environment()
    assert "bedrock" not in current_policy().provider_by_name


def test_an_operators_own_provider_of_a_clouds_name_stays_as_it_is(enter):
    with editing("olga", "Our Azure"):
        Provider.objects.create(name="azure", dialect="openai")
    before = current_policy()
    enter("azure")
    assert (current_policy(), accounts.connection_for(before.provider_by_name["azure"]).cloud) == (
        before,
        None,
    )


def test_a_test_goes_on_to_a_model_that_is_deployed_and_pays_for_that_alone(enter, server):
    enter("azure")
    (report,) = reports(current_policy())
    server.play(NO_DEPLOYMENT, clouds.answer("azure", "openai", "Paris"))
    assert report.test("olga").works
    assert [each.model for each in Entry.objects.all() if each.amount] == ["gpt-6.1-sol"]
    server.play(*[NO_DEPLOYMENT] * 4)
    assert report.test("olga").detail == "gpt-6-luna@azure: HTTP 404: No such deployment."


def test_a_task_whose_model_is_not_deployed_takes_that_models_next_endpoint(enter, server, simulator):
    set_up(simulator, "openrouter")
    enter("azure")
    server.play(NO_DEPLOYMENT)
    run = finished(Actor.at_the_terminal(), task("a", model="gpt-5.5"))
    tried = [(each["model"], each["provider"]) for each in run["tasks"][0]["attempts"]]
    assert tried == [("gpt-5.5", "azure"), ("gpt-5.5", "openrouter")]


def test_a_litellm_file_finds_a_clouds_endpoint_once_the_account_is_there(enter):
    deployment = {"model": "vertex_ai/claude-sonnet-5-5"}
    config = {"model_list": [{"model_name": "writer", "litellm_params": deployment}]}
    assert merged(current_policy(), config, date(2026, 12, 31), None)[0].model_groups == ()
    enter("vertex")
    (group,) = merged(current_policy(), config, date(2026, 12, 31), None)[0].model_groups
    assert (group.name, group.chain) == ("writer", ("sonnet-5.5",))


def test_claude_on_vertex_is_priced_for_the_dearest_region_unless_an_operator_set_the_price(enter):
    def outputs():
        by_alias = current_policy().targets_by_alias
        return [by_alias[alias][1].endpoint.price.output for alias in ("sonnet-5.5", "opus-5.5")]

    enter("vertex", region="global")
    assert outputs() == [10, 20]
    opus = ("models", "opus-5.5", "endpoints", "vertex", "price", "output")
    replace_policy(checked(with_values(current_policy(), {opus: 18})), "olga", "Our discount")
    enter("vertex", region="europe-west1", tenant="default")
    assert outputs() == [11, 18]


def test_a_policy_that_takes_the_cloud_away_does_not_send_the_signing_secret(enter, server):
    enter("bedrock")
    plain_provider = with_values(current_policy(), {("providers", "bedrock", "cloud"): None})
    replace_policy(checked(plain_provider), "olga", "Imported")
    assert (metered_call(order(via=1)), server.received) == (Unavailable("not_configured"), [])
    assert "cloud has changed" in reports(current_policy())[0].cause


def test_bars_cover_cloud_endpoints(enter):
    for cloud in ("bedrock", "vertex"):
        enter(cloud)
    Tenant.objects.update(barred_vendors=["anthropic"])
    assert [metered_call(order(via=place)) for place in (1, 2)] == [Unavailable("barred")] * 2
    targets = current_policy().targets_by_alias["sonnet-5.5"]
    for barred, reached in (("anthropic", ["anthropic", "openrouter"]), ("google", ["vertex"])):
        tenant = Tenant(barred_providers=[barred])
        assert [each.provider.name for each in targets if tenant.is_barred_from(each)] == reached


def test_cloud_prices_agree_with_the_list_and_credentials_are_in_no_file_or_log(enter, server, database):
    for cloud in CLOUDS:
        enter(cloud)
    policy = current_policy()
    at_clouds = [t for model in policy.models for t in policy.targets_of(model) if t.provider.cloud]
    assert (len(at_clouds), any(each.in_a_batch().is_batch for each in at_clouds)) == (17, False)
    in_europe = {t.model.alias: t.endpoint.price.output for t in at_clouds if t.provider.name == "vertex"}
    assert (in_europe["sonnet-5.5"], in_europe["gemini-3.1-pro"]) == (11, 12)
    found = audit(policy)
    doubted = [each.target for each in found.findings if each.flags[0].kind != "stale"]
    assert [each.key for each in (*doubted, *(t for t, _ in found.unchecked)) if each.provider.cloud] == []

    parts = [
        clouds.AZURE_KEY,
        *clouds.ACCESS_KEY,
        clouds.service_account(server)["private_key"].split("\n")[3],
    ]
    stored = b"".join(path.read_bytes() for path in database.rglob("*") if path.is_file())
    assert [part for part in parts if part.encode() in stored or accounts.without_keys(part) == part] == []
