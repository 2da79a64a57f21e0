"""Every URL, as each role, as another tenant and as nobody. A URL with no rule here fails."""

import io
import re
from datetime import time

import pytest
from django.test import Client
from django.urls import get_resolver

from catalog.models import ProviderKey
from finops.identity import keys
from finops.identity.actors import Actor
from finops.models import Budget, Entry, Tenant
from finops.permissions import GRANTS
from retrieval import tasks
from retrieval.ingestion import intake
from retrieval.ingestion.collections import open_collection
from routing.models import Run, Skill
from routing.models.bakeoffs import Bakeoff
from routing.models.schedules import Schedule
from routing.plan_templates import saving
from routing.runs.lifecycle.submission import Terms
from routing.tables import uploads
from tests.support.people import add_member, signed_in
from tests.support.runs import finished, task

SECRET = "zeppelin"
ANYONE, SIGNED_IN, KEY, ADMIN = "anyone", "analyst operator finance", "key", "admin"
# Who is let in, and the names of the URLs.
RULES = {
    ANYONE: """
        sign-in join demo-sign-in language sign-out metrics openapi-json openapi-view api-root api/v1/
        admin/login/ sso sso-callback
    """,
    SIGNED_IN: """
        admin/r/<path:rest> home change-password plotly-script demo-tour
    """,
    "analyst": """
        new-run run-approve run-budget run-cancel run-retry run-rename run-task run-task-drop run-unpin
        run-overnight run-again run-unchanged
        run-template rate-answer templates template-use template-edit template-delete starter schedules
        schedule schedule-new schedule-edit schedule-pause schedule-resume schedule-run schedule-delete
        new-table table-header run-keep run-decide run-ask call-replay
    """,
    "analyst operator": """
        runs run run-progress run-passage answer answer-download skills new-skill skill delete-skill
        documents new-collection collection upload-documents change-embedder delete-collection document
        restrict-document remove-document table table-progress table-download embed-collection
        restrict-collection connect run-file
        run-page add-page run-attempt run-questions calls call
    """,
    "operator": """
        health health-check upkeep upkeep-run upkeep-add upkeep-activate quality watchdogs rated-examples
        bakeoffs bakeoff simulator simulator-result simulator-editor drafts draft draft-replay draft-apply
        draft-drop draft-discard swap-model policy-files policy-export routing-records routing-record
        provider-keys new-provider-key provider-key test-provider-key remove-provider-key
    """,
    "operator finance": """
        dashboard ledger-export alerts test-alert retry-delivery stop-delivery ceilings savings unsent-rows
    """,
    "finance": """
        unconfirmed correct reconciliation bill statements statement
        remove-bill void-closing client-statement statement-download
    """,
    KEY: """
        create_run list_runs get_run approve_run cancel_run
        retry_run list_templates run_template create_table read_table change_question try_table
        approve_table cancel_table download_table list_collections list_documents add_document get_document
        remove_document search_documents spend entries catalog
        add_page decide list_calls get_call get_savings run_again keep_unchanged
        list_schedules add_schedule get_schedule change_schedule pause_schedule resume_schedule run_schedule
        delete_schedule restrict_collection get_attempt ask_question get_question mcp
    """,
}
RULE_OF = {name: rule for rule, names in RULES.items() for name in names.split()}
# What these paths name belongs to a tenant. An operator's routing records and bake-offs hold no content.
OF_A_TENANT = re.compile(
    r"(api/v1/)?(runs|tables|schedules|templates(/schedules)?|skills|documents(/file)?)/<"
)


def routes(patterns=None, prefix="", is_admin=False):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(each.pattern)
        if hasattr(each, "url_patterns"):
            yield from routes(each.url_patterns, route, is_admin or each.namespace == "admin")
        else:
            yield route, ADMIN if is_admin else RULE_OF.get(each.name or route)


def test_every_url_has_a_rule():
    assert [route for route, rule in routes() if rule is None] == []
    granted = {name.replace(".", "/") for grants in GRANTS.values() for name in grants}
    in_admin = {match[1] for route, _ in routes() if (match := re.match(r"admin/(\w+/\w+)/add/", route))}
    assert in_admin <= granted


@pytest.fixture
def addresses(providers):
    """Each route, filled in with things of the default tenant that hold the secret."""
    owner = add_member("ana", "analyst")
    actor, tenant = Actor.of(owner), Tenant.objects.get()
    collection = open_collection(actor, "default", SECRET)
    text = f"The {SECRET} leaves on Friday.".encode()
    document = intake.accept(actor, collection, intake.Arrival(f"{SECRET}.md", io.BytesIO(text), len(text)))
    tasks.read()
    run = Run.objects.get(
        pk=finished(actor, task("a", "research"), request=SECRET, collections=(SECRET,))["id"]
    )
    scan = {"measures": {"name": SECRET, "pages": 1, "text_bytes": 0}, "own_content": text}
    run.attachments.create(pk=1, name=SECRET, own_sections=[], text_bytes=0, enters_whole=True, **scan)
    copy = {"stored_facts": [], "stored_text": [], "text_bytes": 0}
    run.pages.create(number=1, address=SECRET, title=SECRET, **copy)
    template = saving.save_run(actor, run, SECRET, {})
    ids = {
        "templates/schedules": Schedule.objects.create(
            template=template,
            name=SECRET,
            owner=owner,
            frequency="daily",
            time=time(9),
            time_zone="UTC",
            budget=1,
        ).pk,
        "templates": template.pk,
        "documents/file": document.pk,
        "documents": collection.pk,
        "skills": Skill.objects.create(tenant=tenant, name=SECRET, summary=SECRET, text=SECRET).pk,
        "tables": uploads.upload(actor, f"{SECRET}.csv", b"id,text\n1," + text, Terms()).pk,
        "runs": run.pk,
        "simulator/records": run.pk,
        "quality/bakeoffs": Bakeoff.objects.create(
            tenant=tenant, aliases=[], estimate=0, budget=Budget.objects.create()
        ).pk,
        "finance/entries": Entry.objects.first().pk,
        "simulator/drafts": run.pk,
        "providers/keys": ProviderKey.objects.create(provider="xai", label="spare").pk,
    }
    ids["schedules"] = ids["templates/schedules"]

    def filled(route):
        subject = next((pk for start, pk in ids.items() if re.match(f"(api/v1/)?{start}/<", route)), 1)
        route = route.replace("<int:position>", "0")
        route = re.sub(r"<(\w+:)?(pk|\w+_id)>", str(subject), route.replace("<slug:kind>", "md"))
        return "/" + re.sub(r"<[^>]+>", "1", route.replace("<slug:format>", "csv"))

    return {route: (filled(route), rule) for route, rule in routes() if "(?P" not in route}


def body_of(response):
    return b"".join(response) if response.streaming else response.content


def is_turned_away(response):
    return response.status_code in (401, 403, 405) or "sign-in" in response.get("Location", "")


@pytest.mark.parametrize("role", ["nobody", "analyst", "operator", "finance"])
@pytest.mark.slow
@pytest.mark.on_both
def test_each_role_gets_in_only_where_its_rule_says(addresses, role):
    client = Client() if role == "nobody" else signed_in(add_member("caller", role))
    for address, rule in addresses.values():
        reply = client.get(address, follow=rule == ADMIN)
        assert reply.status_code < 500, address
        if role in ("nobody", "finance") or rule == ADMIN:
            assert SECRET.encode() not in body_of(reply), address
        if role in rule.split():
            assert reply.status_code == 405 or not is_turned_away(reply), address
        elif rule == ADMIN and role in ("nobody", "analyst"):
            assert reply.status_code in (403, 404) or not reply.request["PATH_INFO"].startswith("/admin/"), (
                address
            )
        elif rule not in (ANYONE, ADMIN):
            refusals = [reply, client.post(address), client.put(address), client.delete(address)]
            assert all(map(is_turned_away, refusals)), address
            assert any(each.status_code != 405 for each in refusals), address


@pytest.mark.slow
def test_another_tenant_finds_nothing_with_every_role_or_with_a_key(addresses):
    person = signed_in(add_member("rival", "analyst", "operator", "finance", tenants=["rival"]))
    program = Client(headers={"Authorization": f"Bearer {keys.create_key(Tenant.objects.get(name='rival'))}"})
    owner = signed_in(add_member("colleague", "analyst"))
    for route, (address, rule) in addresses.items():
        client = program if rule == KEY else person
        reply = client.get(address)
        assert (reply.status_code < 500, SECRET.encode() in body_of(reply)) == (True, False), address
        if OF_A_TENANT.match(route):
            tries = [reply, client.post(address, {}, "application/json"), client.delete(address)]
            assert {each.status_code for each in tries} <= {404, 405, 422}, address
            if rule != KEY and "download" not in route:  # So the 404 is the tenant's doing.
                assert owner.get(address).status_code != 404, address
