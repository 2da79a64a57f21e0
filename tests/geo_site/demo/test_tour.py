import json
import re
from urllib.parse import urlsplit

import pytest

from finops.identity.actors import Actor
from finops.models import Ceiling, Member
from finops.models.keys import ApiKey
from geo_site.demo import faults, sample_runs
from geo_site.demo.views import PAGES, RUNS, SWITCHES
from routing.models import Run
from routing.models.calls import LoggedCall
from routing.runs.lifecycle import control
from routing.tables import control as tables
from routing.tables.report import TableReport
from tests.support.people import add_member, signed_in
from tests.support.runs import drive
from tests.support.web_server import web_server

TOUR = "/demo/tour/"


@pytest.fixture
def visitor(database):
    return signed_in(add_member("analyst", "analyst"))


def test_a_real_install_has_no_tour(visitor):
    ceilings = Ceiling.objects.count()
    assert TOUR not in visitor.get("/runs/").text
    for name in ("call-gateway", *RUNS, *PAGES, *SWITCHES):
        assert visitor.post(TOUR, {"control": name}).status_code == 404
        assert (faults.is_provider_down(), Ceiling.objects.count()) == (False, ceilings)
    assert not Run.objects.exists()


def test_each_switch_may_be_pressed_twice(visitor, settings):
    settings.GEO_IS_DEMO, states = True, []
    for name in SWITCHES:
        for _ in range(2):
            assert visitor.post(TOUR, {"control": name, "next": "/runs/"}).url == "/runs/"
        states.append((faults.is_provider_down(), faults.is_ceiling_lowered()))
    assert states == [(True, False), (False, False), (False, True), (False, False)]


@pytest.mark.parametrize("page", ["", "runs", "https://example.com/", "//example.com/"])
def test_a_control_leads_back_only_to_this_site(visitor, settings, page):
    settings.GEO_IS_DEMO = True
    assert visitor.post(TOUR, {"control": "outage", "next": page}).url == "/"


def test_the_step_and_the_language_follow_a_change_of_role(visitor, settings):
    settings.GEO_IS_DEMO = True
    Member.objects.update(language="pt-br")
    add_member("finance", "finance")
    visitor.post(TOUR, {"control": "ceiling"})
    page = visitor.post(TOUR, {"control": "see-alert"}, follow=True)
    assert (page.request["PATH_INFO"], page["Content-Language"]) == ("/finance/alerts/", "pt-br")
    assert 'value="ceiling" aria-current="step"' in page.text


def analyst():
    return Actor.of(Member.objects.get(username="analyst"))


def test_the_comparison_lifts_a_lowered_ceiling_and_counts_copies_in_their_parents_place(
    visitor, settings, providers
):
    settings.GEO_IS_DEMO = True
    for step in ("lower-ceiling", "adapt", "run-comparison"):
        visitor.post(TOUR, {"control": step})
    drive(run := Run.objects.get())
    control.approve(analyst(), run)
    drive(run)
    assert Run.objects.get().status == "waiting"
    assert '"figure">8 of 9<' in visitor.get(run.get_absolute_url()).text


def test_the_gateway_step_masks_and_reuses_each_time(visitor, settings, providers):
    settings.GEO_IS_DEMO = True
    add_member("operator", "operator")
    Member.objects.update(language="pt-br")
    with web_server() as url:
        port = str(urlsplit(url).port)
        for _ in range(2):
            page = visitor.post(TOUR, {"control": "call-gateway"}, SERVER_PORT=port, follow=True).text
            assert re.search(r"mascarad.*: CPF, .*e-mail", page) and "tour (chave geo_" in page
            assert "A fatura do CPF 529.982.247-25" in page and "começa com “[CPF_" in page
    assert [call.outcome for call in LoggedCall.objects.order_by("pk")] == ["ok", "reused"] * 2
    assert len(providers.calls) == 2 and "529.982" not in json.dumps([call.body for call in providers.calls])
    assert not ApiKey.objects.filter(revoked_at=None).exists()


def test_most_of_the_sample_sheet_needs_no_model(visitor, providers, monkeypatch):
    monkeypatch.setattr(sample_runs, "ROWS", 800)
    table = sample_runs.price_table(analyst(), "pt")
    control.set_overnight(analyst(), table.run, False)
    tables.start(analyst(), table)
    drive(table.run)
    table.refresh_from_db()
    assert TableReport(table).local.rows > 400
    assert all(row.answer[0] in row.text for row in table.rows.filter(batch__isnull=False))
