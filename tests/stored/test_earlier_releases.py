"""Each folder here is the simulated data of one release, from `make.py`. Every later one opens it whole."""

import json
import lzma
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
import time_machine
from django.db import connection
from django.test import Client
from django.utils.html import escape

from catalog.models import ProviderKey
from finops.ceilings.naming import scope_named
from finops.ceilings.setting import set_ceiling
from finops.ceilings.spending import own_spending
from finops.identity.actors import Actor
from finops.identity.people import member_named
from finops.ledger.journal import close_lapsed_holds
from finops.models import Entry, Hold
from geo_site import VERSION
from retrieval import tasks
from retrieval.models import Collection
from retrieval.search.ranking import search
from routing.models import Run, Task
from tests.routing.overnight.conftest import _no_pauses  # noqa: F401
from tests.routing.overnight.nights import work_through
from tests.routing.runs.kinds.adaptive import decided
from tests.stored.figures import CUT_OFF, figures, row_counts
from tests.stored.later_features import PROVIDER_KEY
from tests.support.runs import drive

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/record.json"))


def schema():
    def shape(constraint):
        return [constraint[part] for part in ("columns", "unique", "check", "foreign_key")]

    with connection.cursor() as cursor:
        look = connection.introspection
        return {
            table: (
                {
                    each.name: (each.type_code, each.null_ok)
                    for each in look.get_table_description(cursor, table)
                },
                sorted(map(shape, look.get_constraints(cursor, table).values()), key=str),
            )
            for table in look.django_table_names()
        }


@pytest.fixture
def new_schema(database):
    return schema()


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def record(request, database, new_schema, geo, tmp_path, settings):
    """Opens the release's data a year after it was stored, whatever today is."""
    record = json.loads((request.param / "record.json").read_bytes())
    if "encryption_key" in record:
        settings.GEO_ENCRYPTION_KEYS = [record["encryption_key"]]
    content = lzma.decompress((request.param / "geo.sqlite3.xz").read_bytes())
    with time_machine.travel(date.fromisoformat(record["stored_on"]) + timedelta(days=365)):
        if connection.vendor == "sqlite":
            connection.close()
            (database / "geo.sqlite3").write_bytes(content)
        else:
            (tmp_path / "backup").write_bytes(content)
            assert geo("restore", tmp_path / "backup").status == 0
        yield record


def test_the_release_in_hand_has_stored_its_data():
    assert VERSION in [each.name for each in RELEASES]


def test_stored_data_opens_whole_and_takes_new_work(record, new_schema, geo, providers):
    check = geo("ledger", "check")
    assert check.status == 0, check.out + check.err
    assert schema() == new_schema  # A new install makes its tables without the migrations.
    # An upgrade may add rows, such as new defaults.
    counts = row_counts()
    counts["finops.Hold"] += Entry.objects.filter(job_code=CUT_OFF).count()
    record["rows"].pop("finops.Waiter", None)  # A place in line lasts 30 seconds, and the check cleared it.
    assert {name: counts.get(name) for name, was in record["rows"].items() if counts.get(name, 0) < was} == {}
    assert figures() == record["figures"]
    kinds = {("plan", "planning"), ("plan", "plan"), ("table", "table")}
    assert set(Task.objects.values_list("run__kind", "kind")) >= kinds
    assert any(each.spec.resources.reads_documents for each in Task.objects.all())
    hers = Entry.objects.filter(user="ana").exclude(purpose="adjustment")
    last = hers.latest("day")
    with time_machine.travel(last.held_at):
        set_ceiling(scope_named("user:ana:month"), Decimal(100))
        spent = sum(each.amount for each in hers.filter(day__gte=last.day.replace(day=1)))
        assert own_spending(member_named("ana"))["month"].spent == spent > 0

    person = Client()
    assert person.post("/sign-in/", record["person"]).status_code == 302
    for address, words in record["pages"].items():
        page = person.get(address, follow=True)
        assert (page.status_code, escape(words) in page.text) == (200, True), address

    program = Client(headers={"Authorization": f"Bearer {record['key']}"})

    def post(path, **body):
        reply = program.post(f"/api/v1/{path}", body, "application/json")
        assert reply.status_code in (200, 201), reply.text
        return reply.json()

    def sources(query):
        return [hit["source"] for hit in post("search", query=query, collection="Handbook")]

    assert sources("dias de férias")[0] == "férias.md"
    for_the_board, ana = "refund above the discount limit", Actor.of(member_named("ana"))
    assert search(ana, list(Collection.objects.all()), for_the_board).passages[0].source == "discounts.md"
    assert "discounts.md" not in sources(for_the_board)
    tasks.read()
    tasks.embed()
    assert sources("bicycles")[0] == "waiting.md"

    waiting = Run.objects.get(status="planned")
    post(f"runs/{waiting.pk}/approve")
    assert drive(waiting)["status"] == "done"
    new = geo("run", "How soon do we answer a refund request?", "--collection", "Handbook", "--yes", "--json")
    assert new.json["status"] == "done"
    assert "support.md" in [each["file"] for each in new.json["references"]]
    if record["rows"].get("finops.Batch"):
        check_what_came_after_the_first_release(ana)
    assert geo("ledger", "check").status == 0


def check_what_came_after_the_first_release(ana):
    assert ProviderKey.objects.get().secret.reveal() == PROVIDER_KEY
    assert decided(ana, Run.objects.get(status="waiting"), "go_on")["status"] == "done"
    assert work_through(Run.objects.get(is_overnight=True)) == "done"
    close_lapsed_holds()
    assert Entry.objects.get(job_code=CUT_OFF).basis == "unconfirmed"
    assert not Hold.objects.exists()
