"""A seeded ledger of made-up runs, at the catalog's prices. The demo and a benchmark both use it."""

import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone

from catalog.common.locks import MONEY, locked
from catalog.common.money import ZERO, rounded
from catalog.pricing import cost_of
from catalog.specs import Target
from catalog.wire.vocabulary import Usage
from finops.ledger import audit
from finops.ledger.days import zone
from finops.ledger.savings import savings_of, uncached
from finops.metering.settlement import LATE_BILL, TOKEN_KINDS
from finops.models import Entry, Tenant
from finops.models.savings import UnsentRows
from routing.policy.versions import current_policy


@dataclass(frozen=True)
class Team:
    share: int
    people: tuple[str, ...]
    job_codes: tuple[str, ...]
    # The commonest first.
    task_types: tuple[str, ...]
    overnight_share: float = 0.1


TEAMS = {
    "acme": Team(
        5,
        ("beatriz", "caio", "helena"),
        ("ACME-LAUNCH", "ACME-SEO", "ACME-RETAINER"),
        ("writing", "research", "seo", "copywriting", "translation", "fact_check", "social_listening"),
    ),
    "borealis": Team(
        3,
        ("joost", "sanne"),
        ("BOR-PLATFORM", "BOR-AUDIT"),
        ("code", "architecture", "code_review", "analysis", "data_processing", "critical_review"),
    ),
    "cerrado": Team(
        2,
        ("rafael", "helena"),
        ("CER-MONITOR", "CER-REPORT"),
        ("brand_monitoring", "long_context_synthesis", "summarization", "extraction", "classification"),
        overnight_share=0.7,
    ),
    Tenant.DEFAULT: Team(2, ("analyst",), ("", "PITCH"), ("analysis", "research", "writing", "review")),
}
OUTCOMES = {"ok": 940, "truncated": 22, "invalid": 12, "refused": 4, "transient": 14, "lost": 8}
UNCONFIRMED = ("transient", "lost")
WEEKEND_SHARE = 0.25
DAYS_UNTIL_SETTLED = 6
SETTLED_BY_FINANCE = "Matched to the provider's usage report."
BILLS_ITSELF = ("xai", "perplexity", "openrouter")
# By purpose, the share of answers that are used once more.
REUSED = {"gateway": 0.3, "task": 0.04}
# By cause, the rows that were not sent for each one that was.
UNSENT = {"local": Decimal("2.5"), "duplicates": Decimal("0.2")}
UNSENT_LABELS = ("day", "tenant", "user", "run", "job_code", "task_type", "provider", "model")


class SampleLedger:
    def __init__(self, seed: int, last_day: date, days: int) -> None:
        self.chance, self.policy = random.Random(seed), current_policy()
        self.days = [last_day - timedelta(days=ago) for ago in reversed(range(days))]
        # Apart, so that what is saved changes nothing else of a seed's history.
        self.thrift = random.Random(f"savings {seed}")
        self.zone, self.now = zone(), timezone.now()

    def write(self, runs_a_weekday: float) -> None:
        """Insert the entries directly, so that no old day raises an alert, and then work out the sums."""
        for age, day in enumerate(self.days):
            growth = 0.7 + 0.6 * age / len(self.days)
            pace = (1 if day.weekday() < 5 else WEEKEND_SHARE) * growth * self.chance.uniform(0.8, 1.2)
            # Today is half over, and has something to show on a Sunday too.
            runs = runs_a_weekday * (0.5 if day == self.days[-1] else pace)
            entries = [entry for _ in range(round(runs)) for entry in self._run(day)]
            with locked(MONEY):
                Entry.objects.bulk_create([*entries, *self._reused(entries), *self._house_calls(day)])
                UnsentRows.objects.bulk_create(self._unsent_rows(entries))
                if day <= self.days[-1] - timedelta(days=DAYS_UNTIL_SETTLED):
                    Entry.objects.bulk_create(
                        self._correction(e) for e in entries if e.basis == "unconfirmed"
                    )
        audit.rebuild_sums(with_alerts=False)

    def _run(self, day: date) -> Iterator[Entry]:
        chance = self.chance
        [tenant] = chance.choices(list(TEAMS), [team.share for team in TEAMS.values()])
        team, size = TEAMS[tenant], min(chance.lognormvariate(0.5, 0.7), 8)
        labels = {**self._moment(day), "tenant": tenant, "user": self._often_first(team.people)}
        if chance.random() < 0.12:
            for _ in range(chance.randint(4, 16)):
                yield self._call("analysis", size / 2, **labels, purpose="gateway")
            return
        labels |= {"run": str(self._uuid()), "job_code": self._often_first(team.job_codes)}
        yield self._call("decomposition", 0.5, **labels, purpose="planner", task_type="decomposition")
        tier = "batch" if self.thrift.random() < team.overnight_share else "standard"
        for number in range(1, chance.randint(4, 11)):
            kind = self._often_first(team.task_types)
            while True:
                entry = self._call(
                    kind, size, tier, **labels, purpose="task", task=f"t{number}", task_type=kind
                )
                yield entry
                if entry.outcome == "ok":
                    break
        if chance.random() < 0.3:
            yield self._call("review", size / 2, **labels, purpose="judge")

    def _house_calls(self, day: date) -> Iterator[Entry]:
        labels = {**self._moment(day), "tenant": Tenant.HOUSE, "user": "operator"}
        if day.weekday() == 0:
            for kind in ("writing", "code", "research", "classification"):
                yield self._call(kind, 0.02, **labels, purpose="probe")
        if day.day == 15:
            for _ in range(40):
                yield self._call("writing", 2, **labels, purpose="bakeoff", task_type="writing")

    def _reused(self, entries: list[Entry]) -> Iterator[Entry]:
        for first in entries:
            if (
                first.outcome == "ok"
                and not first.searches
                and self.thrift.random() < REUSED.get(first.purpose, 0)
            ):
                facts = first.call_facts() | {
                    "price_id": None,
                    "estimate": ZERO,
                    "held": ZERO,
                    "tier": "reused",
                }
                facts["call"] = uuid.uuid5(first.call, "reused")
                yield Entry(**facts, amount=ZERO, basis="computed", outcome="reused", saved=first.amount)

    def _unsent_rows(self, entries: list[Entry]) -> Iterator[UnsentRows]:
        for call in (each for each in entries if each.task_type == "classification" and each.outcome == "ok"):
            labels = {name: getattr(call, name) for name in UNSENT_LABELS}
            for cause, share in UNSENT.items():
                yield UnsentRows(
                    **labels, cause=cause, rows=int(share * 400), saved=rounded(share * call.amount)
                )

    def _call(self, kind: str, size: float, tier: str = "standard", **labels: Any) -> Entry:
        chance, task_type = self.chance, self.policy.type_by_name[kind]
        target = self._target(task_type.chain)
        [outcome] = chance.choices(list(OUTCOMES), list(OUTCOMES.values()))
        searches = chance.randint(1, 4) if task_type.web and target.endpoint.can_search else 0
        listed = target.endpoint.price
        if tier == "batch":
            target = target.in_a_batch(searches=searches > 0)
        prompt = int(9000 * size * chance.uniform(0.5, 1.5))
        output = int(task_type.typical_output_tokens * size)
        expected = Usage(input=prompt, output=output, searches=searches)
        estimate = self._cost(target, expected)
        # Each model is wordier or terser than its estimate, in its own steady way.
        habit = 0.75 + len(target.model.alias) % 5 * 0.15
        length = 3 if outcome == "truncated" else habit * chance.lognormvariate(0, 0.35)
        usage = self._with_cache(replace(expected, output=int(output * length)))
        usage = uncached(usage) if target.is_batch else usage
        amount, basis = self._cost(target, usage), "computed"
        if outcome in UNCONFIRMED:
            usage, amount, basis = Usage(), estimate, "unconfirmed"
        elif target.provider.dialect in BILLS_ITSELF:
            basis = "billed"
        latency = 800 + usage.output * 14
        return Entry(
            **labels,
            **{f"{name}_tokens": getattr(usage, name) for name in TOKEN_KINDS},
            **(savings_of(listed, [usage], is_batch=target.is_batch) if listed else {}),
            tier="batch" if target.is_batch else "standard",
            call=self._uuid(),
            entered_at=labels["held_at"] + timedelta(milliseconds=latency),
            provider=target.provider.name,
            model=target.model.alias,
            price_id=target.endpoint.price.id if target.endpoint.price else None,
            estimate=estimate,
            held=max(amount, 4 * estimate),
            amount=amount,
            basis=basis,
            outcome=outcome,
            latency_ms=latency,
            searches=usage.searches,
        )

    def _target(self, chain: tuple[str, ...]) -> Target:
        [alias] = self.chance.choices(chain, [6**-step for step in range(len(chain))])
        targets = self.policy.targets_by_alias[alias]
        return targets[-1] if self.chance.random() < 0.08 else targets[0]

    def _with_cache(self, usage: Usage) -> Usage:
        shared, draw = int(usage.input * 0.7), self.chance.random()
        if draw < 0.45:
            return replace(usage, input=usage.input - shared, cache_read=shared)
        return replace(usage, input=usage.input - shared, cache_write_short=shared) if draw < 0.6 else usage

    def _cost(self, target: Target, usage: Usage) -> Decimal:
        price = target.endpoint.price
        if price is None:
            return ZERO
        return cost_of(price, usage) or rounded((price.assumed_per_call or ZERO) * self._factor(0.7, 1.6))

    def _correction(self, entry: Entry) -> Entry:
        is_late_bill = entry.outcome == "lost"
        factor = self._factor(0.6, 1.5) if is_late_bill else self._factor(0, 1.1)
        return Entry(
            **entry.call_facts(),
            amount=rounded(entry.amount * factor) - entry.amount,
            basis="correction",
            corrects=entry,
            outcome="ok" if is_late_bill else "",
            reason=LATE_BILL if is_late_bill else SETTLED_BY_FINANCE,
            entered_at=entry.entered_at + (timedelta(minutes=2) if is_late_bill else timedelta(days=3)),
        )

    def _moment(self, day: date) -> dict[str, Any]:
        midnight = datetime.combine(day, time(), self.zone)
        in_office_hours = midnight + timedelta(hours=self.chance.uniform(8, 19))
        earlier_today = midnight + (self.now - midnight) * self.chance.random()
        return {"day": day, "held_at": in_office_hours if in_office_hours < self.now else earlier_today}

    def _often_first(self, options: tuple[str, ...]) -> str:
        return self.chance.choices(options, [1 / rank for rank in range(1, len(options) + 1)])[0]

    def _factor(self, least: float, most: float) -> Decimal:
        return Decimal(f"{self.chance.uniform(least, most):.3f}")

    def _uuid(self) -> uuid.UUID:
        return uuid.UUID(int=self.chance.getrandbits(128), version=4)
