"""A provider that drips, says nothing or never ends."""

from decimal import Decimal
from types import SimpleNamespace

import pytest

from catalog.wire import runaway
from finops.metering import cancelling
from finops.models import Entry, Hold
from geo_site.bench.services import wait_until
from geo_site.demo.providers import Answer, default_author
from routing.models import Attempt, Run
from routing.runs.lifecycle import control
from routing.runs.state import live_text
from routing.tables import control as tables
from tests.routing.tables import sheets
from tests.support.calls import in_the_background
from tests.support.runs import drive, finished, planned, task


@pytest.fixture(autouse=True)
def _no_grace(monkeypatch):
    monkeypatch.setattr(cancelling, "GRACE_SECONDS", 0)
    monkeypatch.setattr(cancelling, "LOOK_SECONDS", 0.02)


@pytest.mark.parametrize(
    "answer", [Answer("word " * 400, seconds=60), Answer("Hi", silent_seconds=60)], ids=["drips", "silent"]
)
def test_cancel_hangs_up_and_a_retry_finishes_the_run(analyst, providers, answer):
    providers.author = lambda _: answer
    run = planned(analyst, task("a"))
    control.approve(analyst, run)
    with in_the_background(drive, Run.objects.get()) as result:
        wait_until(lambda: providers.calls)
        control.cancel(analyst, run)

    assert [each["status"] for each in result.result()["tasks"]] == ["cancelled"]
    assert Attempt.objects.get().reason == {"code": "hung_up"}
    assert Entry.objects.values_list("basis", "outcome").get() == ("unconfirmed", "cancelled")
    assert not Hold.objects.exists()
    providers.author = default_author
    control.retry(analyst, run)
    assert drive(run)["status"] == "done"


def test_a_task_moves_on_from_each_endpoint_that_runs_away_and_never_goes_back(
    analyst, providers, monkeypatch
):
    monkeypatch.setattr(runaway, "CHARACTERS_PER_TOKEN", 0)  # The simulator keeps to the cap.
    providers.author = lambda _: Answer("word " * 1000)
    run = finished(analyst, task("a"), budget=Decimal(5))

    calls = Attempt.objects.exclude(call=None)
    assert (run["status"], {each.reason["code"] for each in calls}) == ("failed", {"ran_away"})
    assert len({each.endpoint for each in calls}) == len(calls) == Entry.objects.count() > 1
    assert {each.basis for each in Entry.objects.filter(amount__gt=0)} == {"unconfirmed"}


@pytest.mark.parametrize("piece", [100, 5000])
def test_saves_grow_no_faster_than_the_text_and_a_short_one_is_saved_at_every_beat(monkeypatch, piece):
    clock, live, saves = SimpleNamespace(monotonic=lambda: 1000 + beat / 2), live_text.LiveText(), []
    monkeypatch.setattr(live_text, "time", clock)
    for beat in range(1, 601):
        live.add("x" * piece)
        if live.is_due():
            live.note_saved(live.whole())
            saves.append(beat * piece)
    assert sum(saves) <= 3 * 600 * piece + 300 * live_text.CHARACTERS_PER_SECOND
    assert set(range(piece, 16_001, piece)) <= set(saves)
    assert saves[-1] > 400 * piece


def test_a_cancelled_table_hangs_up_and_loses_no_row(analyst, providers):
    providers.author = lambda _: Answer("[]", silent_seconds=60)
    table = sheets.asked(analyst, sheets.as_csv(sheets.comments(5)))
    tables.start(analyst, table)
    with in_the_background(sheets.work_on, table) as result:
        wait_until(lambda: providers.calls)
        control.cancel(analyst, Run.objects.get())

    assert (result.result(), Entry.objects.get().basis) == ("cancelled", "unconfirmed")
    providers.author = sheets.model()
    assert sheets.finish(analyst, table) == "done"
