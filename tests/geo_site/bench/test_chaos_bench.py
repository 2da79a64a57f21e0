import os
from dataclasses import replace
from decimal import Decimal

import httpx
import pytest

from geo_site.bench.chaos import verdict
from geo_site.bench.chaos.runs import Runs
from geo_site.bench.chaos.verdict import Call
from geo_site.bench.chaos.work import Charge, Kind, Run, Stream, text_for
from tests.support.commands import spawn

CENT = Decimal("0.01")
OWNERS = [("run-0", str(place)) for place in range(1, 11)]
CHARGES = [Charge(owner, "openai", f"reply-{owner[1]}", CENT) for owner in OWNERS]
CALLS = [Call(each.owner, "openai", each.reply_id, CENT, "ok", True) for each in CHARGES]
TASKS = [{"status": "done", "output": text_for(owner)} for owner in OWNERS]
AGAIN = replace(CHARGES[0], reply_id="again")
LOST = replace(CALLS[0], reply_id="", outcome="lost", is_confirmed=False)


def found(calls=CALLS, charges=CHARGES, tasks=TASKS, streams=(), spent="0.1", **options):
    run = Run("run-0", Kind.PLAIN, report={"tasks": tasks, "spent_usd": spent, "worst_case_usd": "1"})
    faults = verdict.faults([run], streams, calls, charges, verdict.total(charges), **options)
    return [name for name, cases in faults.items() if cases]


def test_a_call_that_was_lost_and_entered_as_unconfirmed_is_no_fault():
    assert found() == found([*CALLS, LOST], [*CHARGES, AGAIN]) == []


@pytest.mark.parametrize(
    "planted, fault",
    [
        ({"tasks": TASKS[1:]}, "Tasks lost"),
        ({"tasks": [TASKS[1], *TASKS[1:]]}, "Tasks lost"),
        ({"calls": CALLS[1:]}, "Billed calls with no entry"),
        ({"calls": [replace(LOST, provider="xai"), *CALLS[1:]]}, "Billed calls with no entry"),
        ({"calls": [*CALLS, replace(CALLS[0], outcome="invalid")]}, "Confirmed entries with no bill"),
        ({"calls": [replace(CALLS[0], amount=2 * CENT), *CALLS[1:]]}, "Entries that differ from their bill"),
        ({"calls": [replace(CALLS[0], amount=2 * CENT), *CALLS[1:]]}, "Sums that differ"),
        (
            {"calls": [*CALLS, replace(CALLS[0], reply_id="again")], "charges": [*CHARGES, AGAIN]},
            "Paid again after an answer",
        ),
        ({"calls": [*CALLS, LOST], "charges": [*CHARGES, AGAIN], "is_calm": True}, "Billed twice"),
        (
            {"streams": [Stream("stream-0", "messages", False, "The", True)]},
            "Whole streams with the wrong text",
        ),
        ({"spent": "2"}, "Runs past their worst case"),
    ],
)
def test_the_verdict_finds_a_planted_fault(planted, fault):
    assert fault in found(**planted)


def test_a_late_bill_confirms_its_call():
    row = {"purpose": "task", "job_code": "run-0", "task": "1", "provider": "openai", "amount_usd": "0.03"}
    lost = row | {"entry": "7", "corrects": "", "basis": "unconfirmed", "outcome": "lost", "response_id": ""}
    late = {"entry": "9", "corrects": "7", "basis": "correction", "outcome": "ok", "response_id": "reply-1"}
    assert verdict.calls_in([lost, row | late | {"amount_usd": "-0.02"}]) == CALLS[:1]


def test_the_client_notes_an_error_and_approves_a_run_that_was_only_planned():
    ended = {"status": "done", "spent_usd": "0.1", "worst_case_usd": "1", "tasks": TASKS}
    replies = [
        httpx.Response(500, text="A fault"),
        httpx.Response(503),
        *(
            httpx.Response(200, json=each)
            for each in ({"id": "7"}, {"status": "planned", "fingerprint": "f"})
        ),
        *(httpx.Response(200, json=each) for each in ({}, ended)),
    ]

    def answer(request):
        return httpx.Response(200, json={"items": []}) if request.url.query else replies.pop(0)

    http = httpx.Client(transport=httpx.MockTransport(answer))
    runs = Runs(http, lambda: "http://geo.test", iter([Run("run-0", Kind.PLAIN)]))
    while runs.open:
        runs.tend(())
    assert [run.report for run in runs.ended] == [ended]
    assert runs.errors == ["POST /api/v1/runs: 500 A fault"]


@pytest.mark.service
@pytest.mark.parametrize(
    "options",
    [pytest.param(["--embedded"], marks=pytest.mark.long), []],
    ids=["embedded", "PostgreSQL and Redis"],
)
def test_a_short_storm_loses_nothing(tmp_path, options):
    os.environ["GEO_HOME"] = str(tmp_path)
    result = spawn(tmp_path, "bench", "chaos", "--tasks", 30, *options)
    assert result.status == 0, result.out + result.err
    assert "Tasks: done 30." in result.out
    assert all(blow in result.out for blow in ("worker killed", "web server killed", "queue emptied"))
    assert bool(options) != ("database crashed" in result.out)
