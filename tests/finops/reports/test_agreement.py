"""The dashboard, the exports and the ledger tell one story, to the last digit."""

import random
import uuid
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from catalog.common.locks import MONEY, locked
from catalog.common.money import from_ticks
from catalog.wire.vocabulary import AssistantTurn, Bill, Failure, Reply, Usage
from finops.ledger import audit, journal
from finops.metering import conditions, holds
from finops.metering.quotes import Quote, Shape
from finops.metering.settlement import settle
from finops.models import Entry, MoneyRules
from finops.models.rollups import FILTERS
from finops.reports.dashboard import Dashboard
from finops.reports.selection import Selection
from routing.policy.versions import current_policy
from tests.finops.reports.books import adjust, column_sum, correct, downloaded, listed_at, sum_at

LEASE = timedelta(minutes=1)
# A zone, a local day, and its length in hours. Calls gather around the midnights at both ends.
DAYS = [
    ("America/Sao_Paulo", date(2027, 1, 31), 24),
    ("Europe/Amsterdam", date(2027, 3, 28), 23),
    ("Europe/Amsterdam", date(2027, 10, 31), 25),
]
ENDINGS = {"end": "ok", "truncated": "cut", "refused": "failed", "invalid": "failed"}


class Story:
    """Makes calls through the door, and keeps its own account of each."""

    def __init__(self, seed, zone):
        self.chance, self.zone, self.calls = random.Random(seed), ZoneInfo(zone), []
        self.runs = [str(uuid.UUID(int=number)) for number in range(4)]

    def call_at(self, moment):
        pick = self.chance.choice
        alias = pick(["sonnet-5.5", "gpt-6.1-sol", "gemini-3.1-pro", "grok-4.7"])
        target = pick(current_policy().targets_by_alias[alias])
        labels = holds.Labels(
            tenant=pick(["default", "acme"]),
            purpose=pick(["task", "task", "planner", "embedding"]),
            user=pick(["", "ana", "joão & <b>"]),
            run=pick(["", *self.runs]),
            task_type=pick(["", "code", "writing"]),
            job_code=pick(["", "J1"]),
            end_user=pick(["", "", "auth0|7", "(none)", "not:me"]),
        )
        with time_machine.travel(moment, tick=False), locked(MONEY):
            known = conditions.read(labels.tenant, labels.user)
            admitted = holds.ask(Quote(target, Shape(9000, 1500, 4000, 4000)), labels, known, "ticket", LEASE)
            holds.write(admitted, "ticket")
        hold = admitted.hold
        # Long enough to end on the other side of midnight.
        with time_machine.travel(moment + 3 * LEASE, tick=False):
            ending = self._end(hold, target)
        self.calls.append((hold, moment.astimezone(self.zone).date(), ending))

    def _end(self, hold, target):
        fate = self.chance.choice(["answers"] * 4 + ["late", "vanishes", "breaks", "breaks, then settled"])
        stop, count = self.chance.choice(["end", *ENDINGS]), self.chance.randrange
        usage = Usage(input=count(9999), cache_read=count(999), cache_write_long=count(99), output=count(999))
        billed = self._amount() if self.chance.random() < 0.4 else None
        with locked(MONEY):
            if fate in ("late", "vanishes"):
                journal.close_lapsed_holds()
            if fate in ("late", "answers"):
                settle(hold, target, Reply(AssistantTurn("Done."), stop, Bill((usage,), billed)), 5)
            elif fate != "vanishes":
                settle(hold, target, Failure("transient", "The stream broke."), 5)
        if fate in ("vanishes", "breaks"):
            return "unconfirmed"
        for _ in range(self.chance.choice([0, 0, 1, 2]) + (fate == "breaks, then settled")):
            correct(Entry.objects.get(call=hold.call, corrects=None), self._amount())
        return ENDINGS[stop] if fate in ("late", "answers") else "failed"

    def _amount(self):
        return from_ticks(self.chance.randrange(10**9))


@pytest.mark.parametrize(("zone", "day", "hours"), DAYS)
def test_totals_agree_across_midnight_and_clock_changes(finance, zone, day, hours):
    MoneyRules.objects.update(time_zone=zone)
    story, start = Story(day.toordinal(), zone), datetime(*day.timetuple()[:3], tzinfo=ZoneInfo(zone))
    midnights = [start.astimezone(UTC) + timedelta(hours=count) for count in (0, hours)]
    for midnight in midnights:
        for seconds in (-1, 0, *(story.chance.randint(-7200, 7200) for _ in range(16))):
            story.call_at(midnight + timedelta(seconds=seconds))
    adjustment = adjust("-0.0123456789", day=day)
    assert audit.find_faults() == []

    calls = [(hold, ending) for hold, its_day, ending in story.calls if its_day == day]
    entries = list(Entry.objects.filter(call__in=[hold.call for hold, _ in calls]))
    spent = sum(entry.amount for entry in entries) + adjustment.amount
    by = story.chance.choice(list(FILTERS))
    report = Dashboard(Selection(day, day), day, by)

    assert (report.total.amount, report.total.calls) == (spent, len(calls))
    assert sum(part.amount for part in report.parts.values()) == spent
    endings = Counter(ending for _, ending in calls)
    assert {name: loss.calls for name, loss in report.losses.items()} == {
        name: endings[name] for name in ("failed", "cut", "unconfirmed")
    }
    assert report.against_estimate.estimate == sum(h.estimate for h, end in calls if end != "unconfirmed")
    assert report.cache["read"].tokens == sum(entry.cache_read_tokens for entry in entries)

    others = [report.total, report.lost, report.against_estimate.actual, report.saving.actual]
    for figure in [*others, *report.parts.values(), *report.losses.values(), report.forecast.so_far]:
        listed = listed_at(finance, figure.url)
        assert sum(entry.amount for entry in listed) == figure.amount, figure.url
        assert sum(entry.basis != "correction" for entry in listed) == figure.calls, figure.url
    runs = Dashboard(Selection(), day).dearest_runs
    assert [run.amount for run, _ in runs] == sorted((sum_at(finance, url) for _, url in runs), reverse=True)
    assert len(runs) == len(story.runs)

    query = report.selection.query
    for format in ("csv", "xlsx"):
        rows = downloaded(finance, format, query)
        assert column_sum(rows, "amount_usd") == spent
        assert column_sum(rows, "estimate_usd") == sum(hold.estimate for hold, _ in calls)
        assert (
            column_sum([r for r in rows if r["ending"] == "cut"], "amount_usd") == report.losses["cut"].amount
        )
    charges = downloaded(finance, "focus", query)
    assert column_sum(charges, "BilledCost") == spent
    assert {(row["ChargePeriodStart"], row["ChargePeriodEnd"]) for row in charges} == {
        tuple(f"{midnight:%Y-%m-%dT%H:%M:%SZ}" for midnight in midnights)
    }
    [(value, part), *_] = report.parts.items()
    assert column_sum(downloaded(finance, "csv", part.selection.query), "amount_usd") == part.amount, value
