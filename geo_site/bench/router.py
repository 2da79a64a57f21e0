"""How routing grows with a plan's size, and what a long replay asks of the page."""

import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from html import unescape
from typing import Any

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from catalog.common.errors import Problem
from catalog.common.locks import MONEY, locked
from catalog.common.terminal import echo, echo_table
from finops.identity import people
from finops.identity.actors import Actor
from finops.ledger import audit
from finops.ledger.days import today
from finops.models import Entry, Role, Tenant
from geo_site.demo.seeding import simulated_providers
from routing.history.situations import situation_now
from routing.models import Run
from routing.plans.checks import checked_plan
from routing.policy.versions import current_policy
from routing.router import route
from routing.router.inputs import Plan
from routing.runs.lifecycle import submission
from routing.simulator import drafts

SMALL, LARGE = 10, 200
MOST_TIME_RATIO = 30
REPEATS = 15
TIGHT_BUDGET_A_TASK = Decimal("0.015")
TALLY_FIELD = re.compile(r'name="tally" value="([^"]+)"')


@dataclass(frozen=True)
class Timing:
    seconds: float
    queries: int


def measure(runs: int) -> None:
    with simulated_providers():
        echo("Times are processor time, which a busy machine disturbs less than the clock.\n")
        _measure_routing()
        _measure_replay(runs)


def _plan(tasks: int, seed: int = 0) -> dict[str, Any]:
    """A plan that repeats ten types, so that a longer one has more of the same work."""
    chance = random.Random(seed)
    types = chance.sample(sorted(current_policy().type_by_name), SMALL)
    specs = [
        {
            "id": n,
            "type": types[n % SMALL],
            "description": "Evaluate the findings" if n % 3 == 0 else "Set out the findings",
            "depends_on": chance.sample(range(n), min(n, n % 3)),
        }
        for n in range(tasks)
    ]
    return {"request": "A benchmark", "demand": "complex", "tasks": specs}


def _timed(work: Callable[[], object], repeats: int = REPEATS) -> Timing:
    """The fastest of several timings."""
    with CaptureQueriesContext(connection) as queries:
        work()
    count, lengths = len(queries), []
    for _ in range(repeats):
        started = time.thread_time()
        work()
        lengths.append(time.thread_time() - started)
    return Timing(min(lengths), count)


def _measure_routing() -> None:
    tenant, policy = Tenant.objects.get(name=Tenant.DEFAULT), current_policy()
    situation, actor = situation_now(policy, tenant), Actor.at_the_terminal()

    def from_the_database(plan: Plan) -> object:
        return route(plan, in_force := current_policy(), situation_now(in_force, tenant))

    def timings(tasks: int) -> dict[str, Timing]:
        document = _plan(tasks)
        plan = checked_plan(document, policy)
        tight = replace(situation, headroom={"run": tasks * TIGHT_BUDGET_A_TASK})
        return {
            "the router alone": _timed(lambda: route(plan, policy, situation)),
            "the router alone, on a tight budget": _timed(lambda: route(plan, policy, tight)),
            "with policy, health and headroom read": _timed(lambda: from_the_database(plan)),
            "checked, routed and stored as a run": _timed(
                lambda: submission.submit_plan(actor, document, submission.Terms())
            ),
        }

    rows = []
    for (name, small), large in zip(timings(SMALL).items(), timings(LARGE).values(), strict=True):
        ratio = large.seconds / small.seconds
        verdict = "met" if ratio <= MOST_TIME_RATIO and small.queries == large.queries else "missed"
        queries = f"{small.queries} and {large.queries}"
        rows.append([name, _ms(small.seconds), _ms(large.seconds), f"{ratio:.1f}", queries, verdict])
    echo(f"Routing {LARGE} tasks: the target is {MOST_TIME_RATIO} times {SMALL} tasks, in as many queries.\n")
    echo_table(["", f"{SMALL} tasks", f"{LARGE} tasks", "Ratio", "Queries", "Target"], rows)


def _measure_replay(runs: int) -> None:
    operator = people.add_member("bench", [Role.OPERATOR], [Tenant.DEFAULT])
    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(operator)
    draft, _kept = drafts.swap("gpt-5.5", "gpt-6.1-sol", Actor.of(operator))
    drafts.drop(draft, ("task_types", "long_context_synthesis"))  # That chain holds both.

    def open_page() -> str:
        return client.get(draft.get_absolute_url()).content.decode()

    _add_history(range(1))
    short = _timed(open_page)
    _add_history(range(1, runs))
    long = _timed(open_page)

    text, steps = open_page(), []
    while tally := TALLY_FIELD.search(text):
        started = time.thread_time()
        reply = client.post(reverse("draft-replay", args=[draft.pk]), {"tally": unescape(tally[1])})
        steps.append(time.thread_time() - started)
        text = reply.content.decode()
    if f"replayed: {runs} run" not in text:
        raise Problem("The replay did not cover every run.")

    echo(f"\nReplaying {runs:,} runs of 3 to 7 tasks, under two policies:\n")
    rows: list[list[object]] = [
        ["the page, with 1 run", _ms(short.seconds), short.queries],
        [f"the page, with {runs:,} runs", _ms(long.seconds), long.queries],
        [f"the longest of {len(steps)} background steps", _ms(max(steps)), ""],
        ["all the steps", _ms(sum(steps)), ""],
    ]
    echo_table(["", "Time", "Queries"], rows)
    echo(f"\nWith {runs:,} runs the page opens in {long.seconds / short.seconds:.2f} times the time.")


def _add_history(seeds: range) -> None:
    """Runs that look finished to a replay: approved, with each task's tokens in the ledger."""
    actor = Actor.at_the_terminal()
    with locked(MONEY):
        made = [submission.submit_plan(actor, _plan(3 + n % 5, n), submission.Terms()) for n in seeds]
        for run in made:
            Run.objects.filter(pk=run.pk).update(status=Run.Status.DONE, approved_at=timezone.now())
            for task in run.plan_tasks:
                choice = task.choice
                call = {"run": str(run.pk), "task": str(task.position + 1), "model": choice.model}
                call["provider"] = choice.provider
                facts = {"day": today(), "tenant": Tenant.DEFAULT, "purpose": "task", "basis": "computed"}
                tokens = {"input_tokens": 2000, "output_tokens": 900}
                Entry.objects.create(**call, **facts, **tokens, outcome="ok", amount=choice.estimate)
    audit.rebuild_sums(with_alerts=False)


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"
