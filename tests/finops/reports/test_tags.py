"""Job codes and end users, from the ledger to the dashboard, the exports and the API."""

import json
import random
from datetime import date
from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client

from finops.identity import keys
from finops.ledger import audit, days
from finops.ledger.catching_up import catch_up
from finops.models import Entry, Tenant
from finops.models.rollups import DailySum, TaggedSum
from finops.models.statements import Closing
from finops.reports import dashboard
from finops.reports.dashboard import Dashboard
from finops.reports.selection import Selection, all_but, exactly
from tests.finops.reports.books import correct, downloaded, enter, links_in, sum_at

PEOPLE = ["", "auth0|7", "(none)", "not:me", "is:%7C", "joão <b>", "=1+1"]


def test_any_filter_and_split_adds_up_to_the_entries(database, monkeypatch):
    monkeypatch.setattr(dashboard, "TAGS_LISTED", 3)
    chance, today, values = random.Random(1), days.today(), {"end_user": PEOPLE, "job_code": ["", "a", "b"]}
    entries = [enter(n, **{tag: chance.choice(each) for tag, each in values.items()}) for n in range(1, 40)]
    entries.append(correct(entries[5], 100))
    assert audit.find_faults() == [] and DailySum.objects.count() == 1

    for _ in range(25):
        filters, kept = {}, entries
        for tag in chance.sample(list(values), chance.randrange(3)):
            some = chance.sample(values[tag], 2)
            filters[tag], wanted = chance.choice(
                [(exactly(some[0]), some[:1]), (all_but(*some), set(values[tag]) - set(some))]
            )
            kept = [entry for entry in kept if getattr(entry, tag) in wanted]
        by = chance.choice([*values, "model"])
        report = Dashboard(Selection(today, today, filters), today, by)
        assert report.total.amount == sum(entry.amount for entry in kept) and len(report.parts) <= 5
        for value, part in report.parts.items():
            its = [each for each in kept if getattr(each, by) == value]
            its = its if value is not None else [e for e in kept if getattr(e, by) not in report.parts]
            assert set(part.selection.entries()) == set(its) and part.amount == sum(e.amount for e in its)


def test_many_end_users_make_a_short_page_whose_amounts_lead_to_their_rows(finance):
    for number in range(30):
        enter(number + 1, end_user=f"<i>|{number}".ljust(250, "x"))
    page = finance.get("/finance/", {"by": "end_user"})
    parts = page.context["report"].parts
    assert len(parts) < 10 and "<i>" not in page.text and parts[None].label == "The rest"
    assert sum(part.amount for part in parts.values()) == 465
    for part in (parts[None], next(iter(parts.values()))):
        assert sum_at(finance, part.url) == part.amount and len(part.url) < 2200
    assert any("end_user=not" in url for url, _amount in links_in(page))


@pytest.mark.parametrize(("format", "cell"), [("csv", "'=1+1"), ("xlsx", "=1+1")])
def test_an_export_gives_the_end_user_as_text(finance, format, cell):
    correct(enter(2, end_user="=1+1", job_code="J"), 3)
    enter(5, job_code="J")
    query = {"end_user": "=1+1", "job_code": "J"}
    assert [row["end_user"] for row in downloaded(finance, format, query)] == [cell] * 2
    assert {json.loads(row["Tags"])["end_user"] for row in downloaded(finance, "focus", query)} == {"=1+1"}


def test_the_api_groups_and_filters_by_tag_within_its_tenant(database):
    for amount, end_user in enumerate(["", "ana", "not:bo", "ana"], 1):
        enter(amount, end_user=end_user)
    enter(50, end_user="ana", tenant="acme")
    api = Client(headers={"Authorization": f"Bearer {keys.create_key(Tenant.objects.get())}"})
    spend = api.get("/api/v1/spend", {"by": "end_user"}).json()
    assert [(group["key"], float(group["amount_usd"])) for group in spend["groups"]] == [
        ("ana", 6),
        ("not:bo", 3),
    ]
    assert (float(spend["total_usd"]), float(spend["rest_usd"])) == (10, 1)
    assert float(api.get("/api/v1/spend", {"end_user": "ana"}).json()["total_usd"]) == 6
    (entry,) = api.get("/api/v1/spend/entries", {"end_user": "not:bo"}).json()["items"]
    assert entry["end_user"] == "not:bo"


def test_the_upgrade_sums_earlier_job_codes_as_new_ones_are(database):
    first = enter(10, day=date(2025, 10, 2), basis="unconfirmed", job_code="J", input_tokens=5)
    Closing.objects.create(month=date(2025, 10, 1), last_entry=Entry.objects.latest("id").pk)
    correct(first, 7)
    correct(enter(4, basis="unconfirmed", job_code="K"), 1)
    catch_up()
    TaggedSum.objects.all().delete()
    assert audit.find_faults()
    import_module("finops.migrations.0003_late_entries_adjustments_and_job_codes").sum_job_codes(apps, None)
    assert audit.find_faults() == []
