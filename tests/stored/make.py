"""Stores a used data folder of this release beside this file: `./geo test tests/stored/make.py`.

Run it once for each release, and never again for one that is out. Its people, password, key, providers
and money are all simulated.
"""

import io
import json
import lzma
import os
import sys
from datetime import time, timedelta
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

import time_machine
from django.db.models import Sum
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape

from finops.alerts import readers
from finops.alerts.triggers import review_ceilings
from finops.ceilings.setting import set_ceiling
from finops.closing import statements
from finops.identity import keys, people
from finops.identity.actors import Actor
from finops.ledger import corrections
from finops.ledger.catching_up import catch_up
from finops.models import Entry, Role, Tenant
from finops.models.alerts import Alert
from finops.models.reconciliations import Reconciliation
from finops.models.statements import Statement
from geo_site import VERSION
from geo_site.demo.providers import Fault
from geo_site.operations import backups
from retrieval import tasks
from retrieval.ingestion import intake
from retrieval.ingestion.collections import open_collection
from retrieval.models import Collection, Document
from routing.answers import revisions
from routing.history import digest
from routing.learning import ratings
from routing.learning.watchdogs.runner import run_watchdogs
from routing.models import Run, Skill
from routing.models.bakeoffs import Bakeoff
from routing.models.schedules import Schedule
from routing.plan_templates import saving
from routing.policy.versions import current_policy
from routing.runs.lifecycle import control, submission
from routing.runs.prompting.attachments import read_attachments
from routing.schedules import control as schedules
from routing.schedules import firing
from routing.simulator.drafts import new_draft
from routing.upkeep.rounds import run_round
from tests.finops.alerts.conftest import mail  # noqa: F401
from tests.routing.tables import sheets
from tests.stored import later_features as later
from tests.stored.figures import figures, row_counts
from tests.support.commands import PROJECT
from tests.support.people import PASSWORD, signed_in
from tests.support.runs import change_policy, drive, finished, planned, task
from tests.support.scoring import judge_the_sample
from tests.support.tool_server import TOKEN

NOTE = "Simulated: the people, password, key, providers, answers and money here are all made up."
DOCUMENTS = {
    "férias.md": "# Férias\n\nCada pessoa tem trinta dias de férias por ano.",
    "support.md": "# Support\n\nWe answer every refund request within two working days.",
    "discounts.md": "# Discounts\n\nA refund above the discount limit needs the board's approval.",
}
ENCRYPTION_KEY = "made-up-for-the-stored-folder-and-guarding-nothing"
# Django's own permissions, for which roles stand in. Every other table must have a row.
EMPTY = {"finops.Member_groups", "finops.Member_user_permissions"}


def test_store_this_release(geo, providers, settings, tmp_path, request, notes, site):
    def command(*arguments):
        result = geo(*arguments)
        assert result.status == 0, result.err

    os.environ["LOGNAME"], settings.GEO_TIME_ZONE = "simulated", "America/Sao_Paulo"
    settings.GEO_ENCRYPTION_KEYS = [ENCRYPTION_KEY]
    now = timezone.now()
    last_month = (now.replace(day=1) - timedelta(days=1)).replace(day=15, hour=15)
    command("doctor")
    with time_machine.travel(last_month):
        ana, group, key = set_up_the_team()
        actor = Actor.of(ana)
        add_documents(actor, group)
        pages = make_runs(actor, providers, key) | schedule_a_template(ana) | label_a_table(actor)
        pages |= later.make_adaptive_runs(actor, providers, site, notes)
        pages |= later.label_a_table_locally(actor, providers) | later.use_the_gateway(command, providers)
        pages |= operate(actor, command, providers) | later.connect_a_tenant(ana, actor, site)
        later.let_in_by_single_sign_on()
    request.getfixturevalue("mail")  # Only now, so that the watchdogs found alerts with nowhere to go.
    with time_machine.travel(now):
        pages |= keep_the_books(ana, command, last_month.date(), tmp_path)
        reader = signed_in(ana)
        assert [each for each in pages if escape(pages[each]) not in reader.get(each, follow=True).text] == []
        with later.work_in_flight(actor, providers):
            backups.back_up(tmp_path / "geo.sqlite3")
            counts, stored_figures = row_counts(), figures()

    assert {name for name, count in counts.items() if not count} == EMPTY, "Use what fills these tables."
    record = {
        "note": NOTE,
        "stored_on": now.date().isoformat(),
        "person": {"username": ana.username, "password": PASSWORD},
        "key": key,
        "encryption_key": ENCRYPTION_KEY,
        "pages": pages,
        "figures": stored_figures,
        "rows": counts,
    }
    database = (tmp_path / "geo.sqlite3").read_bytes()
    for private in (PROJECT, tmp_path, sys.prefix, TOKEN, later.PROVIDER_KEY, *providers.keys.values()):
        assert str(private).encode() not in database

    release = VERSION
    folder = Path(__file__).with_name(release)
    folder.mkdir(exist_ok=True)
    (folder / "geo.sqlite3.xz").write_bytes(lzma.compress(database))
    (folder / "record.json").write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", "utf-8")


def set_up_the_team():
    people.add_tenant("acme")
    ana = people.add_member("ana", list(Role), ["default", "acme"])
    ana.set_password(PASSWORD)
    ana.email = "ana@example.com"
    ana.save()
    people.add_member("joão", [Role.ANALYST], ["acme"])
    tenant = Tenant.objects.get(name="default")
    group = tenant.reader_groups.create(name="Board")
    group.members.add(ana)
    keys.revoke(keys.create_key(tenant, "Retired", groups=[group]))
    Skill.objects.create(tenant=tenant, name="house-style", summary="For any brief", text="Short sentences.")
    set_ceiling("tenant:acme:month", Decimal("12.50"), "ana")
    change_policy("rules", judged_share=Decimal(1))
    change_policy("rules", passages_per_search=3)
    return ana, group, keys.create_key(tenant, "Simulated")


def add_documents(actor, group):
    collection = open_collection(actor, "default", "Handbook", "text-embedding-3-small")

    def add(name, text, readers=None):
        intake.accept(actor, collection, intake.Arrival(name, io.BytesIO(text.encode()), len(text)), readers)

    add("support.md", "# Support\n\nAn earlier version.")
    tasks.read()
    for name, text in DOCUMENTS.items():
        add(name, text, group if name == "discounts.md" else None)
    tasks.read()
    tasks.embed()
    with patch("retrieval.models.pieces.PIECE_BYTES", 20):  # Stored as a large file is.
        add("waiting.md", "# Parking\n\nBicycles go in the basement.")


def make_runs(actor, providers, key):
    """Gives pages, each with words that it must show."""
    steps = (
        task("find", "research", description="A refund above the discount limit"),
        task("brief", "writing", "find", skills=["house-style"], model="sonnet-5.5"),
        task("summary", "writing", "brief", skills=["house-style"], model="sonnet-5.5"),
    )
    attached = read_attachments([("notes.md", io.BytesIO(b"Refunds doubled in March. " * 400))])
    request = "How soon do we answer a refund request?"
    done = run_of(finished(actor, *steps, request=request, collections=("Handbook",), attachments=attached))
    revisions.revise(actor, done.tasks.get(key="brief"), 1, "Make it shorter")
    drive(done)
    revisions.edit_by_hand(actor, done.tasks.get(key="brief"), 2, "Within two working days [1].")
    ratings.rate(actor, done.tasks.get(key="find"), ratings.GOOD)

    asked = submission.submit_request(actor, "Compare three newsletter prices", submission.Terms("acme"))
    drive(asked)
    control.approve(actor, asked)
    drive(asked)

    for provider in providers.keys:
        providers.fail(provider, Fault.REFUSED, None, lambda prompt: "Do refused" in prompt.text)
    providers.fail("anthropic", Fault.BROKEN_STREAM, 1, lambda prompt: "Do cut" in prompt.text)
    partial = run_of(
        finished(
            actor, task("cut", model="sonnet-5.5"), task("refused"), request="Half a job", job_code="J-17"
        )
    )
    assert partial.status == "partial"

    order = {"plan": {"request": "A plan that waits", "tasks": [task("later")]}}
    headers = {"Authorization": f"Bearer {key}", "Idempotency-Key": "order-17"}
    waiting = run_of(Client().post("/api/v1/runs", order, "application/json", headers=headers).json())
    passage = done.excerpts.get(file="support.md")
    return {
        reverse("runs"): request,
        **{run.get_absolute_url(): run.request for run in (done, asked, partial, waiting)},
        reverse("answer", args=[done.pk, 2]): "Make it shorter",
        passage.get_absolute_url(): "two working days",
        reverse("collection", args=[Collection.objects.get().pk]): "férias.md",
        reverse("document", args=[Document.objects.get(path="férias.md").pk]): "trinta dias",
        reverse("skill", args=[Skill.objects.get().pk]): "Short sentences.",
        reverse("routing-record", args=[partial.pk]): partial.tasks.get(key="cut").model,
    }


def schedule_a_template(ana):
    actor = Actor.of(ana)
    run = planned(actor, task("news"), request="News of Acme", collections=("Handbook",))
    template = saving.save_run(actor, run, "Brand news", {"brand": "Acme"})
    control.cancel(actor, run)
    schedule = Schedule(
        template=template,
        name="Daily news",
        frequency="daily",
        time=time(8),
        time_zone="America/Sao_Paulo",
        budget=Decimal(2),
        values={"brand": "Borealis"},
        recipients=["boss@example.com"],
    )
    schedules.save(actor, schedule)
    drive(firing.run_now(actor, schedule).run)
    return {
        reverse("template-use", args=[template.pk]): "Brand news",
        reverse("schedule", args=[schedule.pk]): "Daily news",
    }


def label_a_table(actor):
    table = sheets.asked(actor, sheets.as_csv(sheets.comments(3)))
    assert sheets.finish(actor, table) == "done"
    return {reverse("table", args=[table.pk]): sheets.COMMENTS[0]}


def operate(actor, command, providers):
    judge_the_sample()
    command("bakeoff", "analysis", "--models", "sonnet-5.5,gpt-6.1-sol", "--samples", "1", "--budget", "1")
    command("catalog", "probe", "sonnet-5.5")
    digest.refresh()
    run_round()
    policy = current_policy()
    wider = policy.model_copy(update={"rules": policy.rules.model_copy(update={"passages_per_search": 9})})
    draft = new_draft(policy, wider, actor.name, "More passages")
    # This leaves answers for the judge, a provider out of the route and an endpoint with failures.
    providers.fail("google", Fault.SERVER_ERROR, None)
    providers.fail("xai", Fault.NO_CREDIT)
    gemini = next(each.alias for each in policy.models if each.alias.startswith("gemini"))
    finished(actor, task("a", model="grok-4.7"), task("b", model=gemini), request="Not judged yet")
    spent = Entry.objects.filter(tenant="acme").aggregate(usd=Sum("amount"))["usd"]
    command("ceiling", "set", "tenant:acme", f"{spent:.4f}")
    review_ceilings()
    run_watchdogs()
    return {
        reverse("bakeoff", args=[Bakeoff.objects.get().pk]): "gpt-6.1-sol",
        draft.get_absolute_url(): "More passages",
    }


def keep_the_books(ana, command, day, folder):
    actor, cut = Actor.of(ana), corrections.unsettled().first()
    corrections.correct(actor, cut, Decimal("0.0123"), "The provider's log says so.", cut.pk)

    billed = Entry.objects.filter(provider="anthropic").values_list("model").annotate(Sum("amount"))
    lines = [f"{day},{model},{amount + 1:.4f}" for model, amount in billed]
    (folder / "bill.csv").write_text("\n".join(["date,model,amount_usd", *lines]))
    command(
        "ledger", "reconcile", folder / "bill.csv", "--provider", "anthropic", "--post", "tenants", "--vouch"
    )

    terms = statements.Terms({"acme": Decimal(15)}, "BRL", Decimal("5.4321"))
    statements.close(actor, statements.preview(day.replace(day=1), terms, despite_open_items=True))
    command("alerts", "test")
    catch_up()
    readers.mark_seen(ana, Alert.objects.first())
    statement = Statement.objects.get(tenant="acme")
    return {
        reverse("statement", args=[statement.number]): str(statement.cost.quantize(Decimal("0.01"))),
        reverse("bill", args=[Reconciliation.objects.get().pk]): "bill.csv",
        reverse("correct", args=[cut.pk]): "0.0123",
        reverse("alerts"): "finance@example.com",
        f"{reverse('dashboard')}?day_from={day}&day_to={day}": "acme",
    }


def run_of(report):
    return Run.objects.get(pk=report["id"])
