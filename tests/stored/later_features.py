"""Uses what came after the first release, so that the stored folder has rows of it. Each gives its pages."""

import json
from contextlib import contextmanager
from decimal import Decimal
from unittest.mock import patch

from django.test import Client
from django.urls import reverse

from catalog import stored_keys
from catalog.models import ProviderKey
from finops.ceilings.naming import scope_named
from finops.ceilings.setting import set_ceiling
from finops.identity import keys, single_sign_on
from finops.metering.holds import Labels, Waiting
from finops.models import Tenant
from finops.models.groups import SignOnGroup
from geo_site.demo.providers import Answer, ToolCall
from routing.models import Run
from routing.models.webhooks import Webhook
from routing.plan_templates import saving
from routing.policy.checks import checked
from routing.policy.versions import current_policy, replace_policy
from routing.runs.execution.executor import execute
from routing.runs.lifecycle import control
from routing.runs.state.claims import claim_next
from routing.tables import control as tables
from routing.webhooks import sending
from tests.routing.runs.kinds.adaptive import CHECK, DRAFT, FIND, PROFILE, Script
from tests.routing.tables import sheets
from tests.stored.figures import CUT_OFF
from tests.support.calls import call_in_flight, metered_call, order
from tests.support.forms import form_in
from tests.support.people import signed_in
from tests.support.runs import finished, planned, task

PROVIDER_KEY = "sk-made-up-and-never-sent"


def _answering(providers, author):
    return patch.object(providers, "author", author)


def let_in_by_single_sign_on():
    group = SignOnGroup.objects.create(name="analysts", is_analyst=True)
    group.tenants.add(Tenant.objects.get(name="acme"))
    claims = single_sign_on.Claims("https://id.example.com", "17", "zoe", "zoe@example.com", ("analysts",))
    single_sign_on.admit(claims)


def connect_a_tenant(ana, actor, site):
    """Acme's, since the readers run nothing there, and so send nothing to these addresses."""
    key = ProviderKey(tenant="acme", base_url="https://openai.example.com/v1", label="Own")
    stored_keys.add(current_policy().provider_by_name["openai"], key, PROVIDER_KEY, ana.username)
    client = signed_in(ana)
    form = form_in(client.get("/admin/routing/webhook/add/"), "secret_address")
    form.submit(tenant=Tenant.objects.get(name="acme").pk, secret_address=site.serve("/hook"))
    control.cancel(actor, planned(actor, task("dropped"), request="Never mind", tenant="acme"))
    for thread in sending.make_a_round():
        thread.join()
    return {f"/admin/routing/webhook/{Webhook.objects.get().pk}/change/": "acme"}


def make_adaptive_runs(actor, providers, site, notes):
    with _answering(providers, None):
        Script(providers, items=("Alfa", "Beta"), failures=1)
        steps = (FIND, PROFILE, {**DRAFT, "sign_off": True}, CHECK, task("after", "analysis", "draft"))
        waiting = finished(actor, *steps, request="A draft to sign off")

    address = site.serve("/plans", "<title>Plans</title><p>Pro costs 49 a month.</p>")
    with _answering(providers, lambda _: Answer("Pro costs 49 a month [1]. " * 50)):
        read = finished(actor, task("audit"), request=f"Audit {address}")

    def find_then_answer(prompt):
        calls = [] if prompt.tool_results else [ToolCall("notes__find", {"text": "tides"})]
        return Answer("" if calls else "High at noon.", tool_calls=calls)

    with patch.dict("os.environ", GEO_FETCH_ALLOW=notes.url.split("/")[2]):
        notes.register("find", types=("code",))
        with _answering(providers, find_then_answer):
            tooled = finished(actor, task("tides", "code"), request="When is the tide?")

    restricted = Run.objects.get(excerpts__file="discounts.md", request__startswith="How soon")
    template = saving.save_run(actor, restricted, "Refunds", {})
    return {
        f"/runs/{waiting['id']}/": "draft v2",
        f"/runs/{read['id']}/": "Pro costs 49 a month",
        f"/runs/{tooled['id']}/": "notes/find",
        reverse("template-use", args=[template.pk]): "Refunds",
    }


def label_a_table_locally(actor, providers):
    rows = sheets.reviews(450)

    def answer(prompt):
        items = [{"row": row["row"], "label": dict(rows)[row["text"]]} for row in sheets.rows_in(prompt)]
        return Answer(json.dumps({"rows": items}))

    table = sheets.asked(actor, sheets.as_csv([["comentário"], *([text] for text, _ in rows + rows[:2])]))
    tables.set_agreement(actor, table, 0.9)
    with _answering(providers, answer):
        assert sheets.finish(actor, table) == "done"
    return {reverse("table", args=[table.pk]): rows[0][0]}


def use_the_gateway(command, providers):
    group = {"name": "house", "chain": ["sonnet-5.5"]}
    replace_policy(checked({**current_policy().model_dump(), "model_groups": [group]}), "ana", "A group")
    command("tenant", "set", "default", "--keep-calls", "30")
    key = keys.create_key(Tenant.objects.get(name="default"), "Chat", reuses_answers=True)
    program = Client(headers={"Authorization": f"Bearer {key}"})

    def post(path, **body):
        reply = program.post(f"/v1/{path}", {"model": "house", **body}, "application/json")
        assert reply.status_code == 200, reply.text
        return reply

    hello = {"messages": [{"role": "user", "content": "Say hello."}], "user": "customer-7"}
    for _ in range(2):
        reply = post("chat/completions", **hello)
    tool = {"type": "function", "name": "weather", "parameters": {"type": "object", "properties": {}}}
    with _answering(providers, lambda _: Answer(tool_calls=[ToolCall("weather", {})])):
        post("responses", input="Is it raining?", tools=[tool])
    return {f"/calls/{reply['X-Request-Id']}/": "customer-7"}


@contextmanager
def work_in_flight(actor, providers):
    """An overnight run whose batch is not yet sent, a held call, and another that waits for its money."""
    control.approve(actor, planned(actor, task("night", model="sonnet-5.5"), is_overnight=True))
    execute(claim_next())
    set_ceiling(scope_named(f"job:{CUT_OFF}"), Decimal("0.15"))
    labels = Labels("default", "task", job_code=CUT_OFF)
    with call_in_flight(providers, order(labels=labels)):
        assert isinstance(metered_call(order(labels=labels)), Waiting)
        yield
