"""The same work without and with each saving. The bills are the simulated providers' own."""

import csv
import io
import json
import random
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

import httpx2

from catalog.common import resumable
from catalog.common.amounts import show_usd
from catalog.common.errors import Problem
from catalog.common.locks import release_connection
from catalog.common.terminal import echo, echo_table
from catalog.common.thread_pool import Threads
from catalog.models import Endpoint
from finops.identity import keys
from finops.identity.actors import Actor
from finops.models import Tenant
from finops.reports.savings import WAYS, Savings
from finops.reports.selection import Selection
from geo_site.bench.labels import Rows, labelled_rows
from geo_site.demo.providers import Answer, Prompt, SimulatedProviders
from geo_site.demo.seeding import simulated_providers
from routing.gateway.admission import Admission
from routing.gateway.application import Gateway
from routing.models import Run, Skill
from routing.policy.versions import editing
from routing.runs.execution.foreground import Foreground
from routing.runs.lifecycle import control, submission
from routing.tables import control as tables
from routing.tables import uploads
from routing.tables.questions import Question

MODEL, TABLE_MODEL = "sonnet-5.5", "haiku-5.5"
TASKS, CHANGED_TASK = 10, 7
CALLS, QUESTIONS = 200, 200
ROWS, DISTINCT_ROWS = 2000, 1500

Work = Callable[[], object]


def measure(sheet: Path | None) -> None:
    real = labelled_rows(sheet) if sheet else None
    Skill.objects.create(name="voice", summary="Our voice", text="Write plainly, and be brief. " * 1100)
    with simulated_providers() as providers:
        providers.seconds_per_reply = 0
        compare, label = partial(_compared, providers), partial(_label, providers)
        providers.author = lambda prompt: Answer(f"{crc32(prompt.text.encode()):08x} " + "text" * 500)
        lines = [compare("cache", partial(_plan, "A"), partial(_plan, "B"), between=_no_breakpoints)]
        _plan("C")
        changed = partial(_plan, "C", changed=CHANGED_TASK)
        lines.append(compare("kept", partial(changed, keeps_unchanged=True), changed))
        lines.append(compare("reused", partial(_ask, reuses=True), partial(_ask, reuses=False)))
        distinct, repeating = _comments(ROWS), _comments(DISTINCT_ROWS)
        lines.append(
            compare("overnight", partial(label, distinct, is_overnight=True), partial(label, distinct))
        )
        lines.append(compare("duplicates", partial(label, repeating), partial(label, distinct)))
        if real:
            lines.append(compare("local", partial(label, real, agreement=0.95), partial(label, real)))
    echo("The simulated providers' bill for the same work:\n")
    echo_table(["", "Without", "With", "Saved", "Share", "The page says"], lines)


def _compared(
    providers: SimulatedProviders, way: str, thrifty: Work, plain: Work, between: Work = lambda: None
) -> list[object]:
    def billed(work: Work) -> Decimal:
        before = providers.bill()
        work()
        return providers.bill() - before

    def on_the_page() -> Decimal:
        return Savings.of(Selection()).by_way[way].amount

    before, paid = on_the_page(), billed(thrifty)
    said = on_the_page() - before
    between()
    usual = billed(plain)
    amounts = map(show_usd, (usual, paid, usual - paid))
    return [WAYS[way].title, *amounts, f"{1 - paid / usual:.1%}", show_usd(said)]


def _no_breakpoints() -> None:
    with editing("benchmark", "No breakpoints"):
        Endpoint.objects.update(cache_min_tokens=None)


def _plan(client: str, changed: int | None = None, keeps_unchanged: bool = False) -> None:
    """Tasks in a row that share one long skill."""
    tasks = [
        {
            "id": number,
            "type": "copywriting",
            "description": f"Adapt part {number}" + " for a younger reader" * (number == changed),
            "depends_on": [number - 1] if number else [],
            "model": MODEL,
            "skills": ["voice"],
        }
        for number in range(TASKS)
    ]
    actor, terms = Actor.at_the_terminal(), submission.Terms(keeps_unchanged=keeps_unchanged)
    run = submission.submit_plan(actor, {"request": f"Announce {client}", "tasks": tasks}, terms)
    _see_through(run, partial(control.approve, actor, run))


def _ask(*, reuses: bool) -> None:
    """Questions as a help desk gets them: the second commonest half as often as the first, and so on."""
    key = keys.create_key(Tenant.objects.get(name=Tenant.DEFAULT), reuses_answers=reuses)
    gateway: Any = Gateway(Threads(1, release_connection), Admission(1))
    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(gateway), headers={"X-Api-Key": key})
    weights = [1 / rank for rank in range(1, QUESTIONS + 1)]
    for number in random.Random(1).choices(range(QUESTIONS), weights, k=CALLS):
        body = {"model": MODEL, "messages": [{"role": "user", "content": f"Question {number:03}"}]}
        call = client.post("http://localhost/v1/chat/completions", json=body)
        if (status := resumable.run(resumable.awaiting(call)).status_code) != 200:
            raise Problem(f"The gateway answered with status {status}.")


def _comments(distinct: int) -> Rows:
    text = "The parcel came on time, but nobody answered my question about order"
    return [(f"{text} {n % distinct:04}", ("praise", "complaint")[n % 2]) for n in range(ROWS)]


def _label(
    providers: SimulatedProviders, rows: Rows, agreement: float = 1, is_overnight: bool = False
) -> None:
    def answer(prompt: Prompt) -> Answer:
        numbers = [json.loads(line)["row"] for line in prompt.text.split("\n")]
        return Answer(json.dumps({"rows": [{"row": row, "label": rows[row - 1][1]} for row in numbers]}))

    providers.author, actor, content = answer, Actor.at_the_terminal(), io.StringIO()
    csv.writer(content).writerows([("id", "text"), *enumerate(text for text, _label in rows)])
    terms = submission.Terms(is_overnight=is_overnight)
    table = uploads.upload(actor, "rows.csv", content.getvalue().encode(), terms)
    question = Question.checked(sorted({label for _text, label in rows}), ()).pinned(TABLE_MODEL, True)
    tables.ask(actor, table, 1, question)
    tables.set_agreement(actor, table, agreement)
    _see_through(table.run, partial(tables.start, actor, table))


def _see_through(run: Run, start: Work) -> None:
    with Foreground(run) as foreground:
        start()
        foreground.drive()
    if run.status != Run.Status.DONE:
        raise Problem(f"A benchmark run ended as {run.status}.")
