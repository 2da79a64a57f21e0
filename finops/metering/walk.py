"""Decides what a caller does next: call, call again, go to the next endpoint, wait or stop.

It reads no clock or database and never sleeps, so it can carry on from stored tries in any process.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from catalog.health import LONGEST_RETRY_AFTER, Bypass
from catalog.specs import Target
from catalog.stored_keys import MOST_KEYS
from catalog.wire.vocabulary import Failure, Reply
from finops.metering.callers import Caller
from finops.metering.holds import OverCeiling, Waiting
from finops.metering.orders import Answer, Settled, Unavailable
from finops.metering.settlement import outcome_of

FIRST_BACKOFF_SECONDS = 2
# How often a caller that waits out an outage looks again at breakers and rate limits.
RECHECK = timedelta(seconds=2)
PASSING_OBSTACLES = ("breaker_open", "rate_limited", "trial_under_way")
REJECTIONS = ("request", "refused", "invalid")

# Why an endpoint cannot be called. `transient` passes by itself; `account` may pass a trial call.
Block = Literal["transient", "account", "budget", "lasting"]
TurnedAway = dict[str, OverCeiling | Unavailable]


@dataclass(frozen=True)
class Try:
    """A call that was made, and how it ended."""

    model: str
    provider: str
    outcome: str
    finished_at: datetime | None
    is_blip: bool = False
    retry_after: float | None = None
    # The size of the context that the prompt was too long for.
    overflowed: int = 0
    is_repairable: bool = False
    was_free: bool = False
    never_started: bool = False
    hung_up: bool = False
    had_spare_key: bool = False
    ran_away: bool = False

    @classmethod
    def of(cls, target: Target, result: Reply | Failure, now: datetime) -> "Try":
        facts = target.model.alias, target.provider.name, outcome_of(result), now
        if isinstance(result, Reply):
            return cls(*facts)
        overflowed = target.model.context_tokens if result.prompt_too_long else 0
        return cls(
            *facts,
            result.blip,
            retry_after_of(result),
            overflowed,
            was_free=result.surely_free,
            never_started=result.never_started,
            hung_up=result.hung_up,
            had_spare_key=result.has_spare_key,
            ran_away=result.ran_away,
        )

    def was_at(self, target: Target) -> bool:
        return self.model == target.model.alias and self.provider == target.provider.name


@dataclass(frozen=True)
class Send:
    target: Target
    pause_seconds: float = 0
    bypass: Bypass = "none"
    # On an endpoint's first call: the callable ones behind it.
    behind: Sequence[Target] = ()


@dataclass(frozen=True)
class Queue:
    """Keep the place in line, and ask again when woken."""

    scope: str
    seconds_left: float


@dataclass(frozen=True)
class Wait:
    until: datetime


@dataclass(frozen=True)
class Stop:
    """The walk has its answer, or nothing left to try."""


Move = Send | Queue | Wait | Stop


@dataclass
class Walk:
    caller: Caller
    targets: Sequence[Target]
    # By endpoint: what was known beforehand, and what the door has said since.
    blocks: dict[str, Block] = field(default_factory=dict)
    turned_away: TurnedAway = field(default_factory=dict)
    tries: list[Try] = field(default_factory=list)
    ticket: str = field(default_factory=lambda: uuid.uuid4().hex)
    outage_since: datetime | None = None
    # The scope of the ceiling, or the rate limit, that it is in line for.
    queued_for: str = ""
    queued_seconds: float = 0
    # How many failures were put down to one key. They are not among the tries.
    keys_passed: int = 0

    def __post_init__(self) -> None:
        stored, self.tries = self.tries, []
        for each in stored:
            self._add(each)

    def next_move(self, now: datetime) -> Move:
        if self._has_ended():
            return Stop()
        if self.queued_for:
            left = self.caller.queue_seconds - self.queued_seconds
            return Queue(self.queued_for, left) if left > 0 else Stop()

        remaining = [(target, self.block_on(target)) for target in self.targets if not self.is_spent(target)]
        fit = [target for target, block in remaining if not block]
        bypass: Bypass = "all" if self.caller.bypass == "all" else "none"
        if again := next(filter(self._stays_on, fit), None):
            last = self.tries[-1]
            pause = (last.retry_after or 0) - (now - (last.finished_at or now)).total_seconds()
            return Send(again, max(0, pause) if last.retry_after else 0, bypass)
        for index, target in enumerate(fit):
            if not self.failures_at(target):
                return Send(target, 0, bypass, fit[index + 1 :])
        if rested := next((target for target in fit if self._rested_at(target, now) <= now), None):
            return Send(rested, 0, bypass)

        soonest = self.retry_at(now)
        if soonest and soonest <= (self.outage_since or now) + timedelta(seconds=self.caller.outage_seconds):
            return Wait(soonest)
        # An account that failed on this very walk is not worth a trial.
        failed = {each.provider for each in self.tries if each.outcome == "account"}
        for target, block in remaining:
            if block == "account" and self.caller.bypass == "trial" and target.provider.name not in failed:
                return Send(target, bypass="trial")
        return Stop()

    def retry_at(self, now: datetime) -> datetime | None:
        """When an endpoint that is down for now is next worth a call. None if there is no such endpoint."""
        blocks = ((target, self.block_on(target)) for target in self.targets if not self.is_spent(target))
        passing = ((target, block) for target, block in blocks if block in (None, "transient"))
        moments = (max(self._rested_at(t, now), now + RECHECK if block else now) for t, block in passing)
        return min(moments, default=None)

    def note(self, target: Target, answer: Answer, now: datetime) -> None:
        """Take in what the door answered to a `Send`."""
        may_queue = self.caller.queues_at_rate_limit and self.queued_seconds < self.caller.queue_seconds
        if isinstance(answer, Settled):
            if (latest := Try.of(target, answer.result, now)).outcome == "ok":  # The next call starts afresh.
                self.tries, self.queued_seconds = [each for each in self.tries if not each.was_at(target)], 0
            self._add(latest)
        elif isinstance(answer, Waiting):
            self.queued_for = answer.scope
        elif may_queue and answer == Unavailable("rate_limited"):
            self.queued_for = "rate_limit"
        else:
            self.turned_away[target.key] = answer

    def note_queued(self, seconds: float) -> None:
        self.queued_for, self.queued_seconds = "", self.queued_seconds + seconds

    @property
    def refused_kinds(self) -> tuple[str, ...]:
        """The personal data for which the door turned an endpoint away."""
        answers = (each for each in self.turned_away.values() if isinstance(each, Unavailable))
        return next((each.kinds for each in answers if each.kinds), ())

    def block_on(self, target: Target) -> Block | None:
        if self.tries and self.overflow_of(target):
            return "lasting"
        answer = self.turned_away.get(target.key)
        return block_of(answer) if answer else self.blocks.get(target.key)

    def overflow_of(self, target: Target) -> Try | None:
        """The try which showed that the prompt is too long for a context of this size."""
        return next((each for each in self.tries if each.overflowed >= target.model.context_tokens), None)

    def failures_at(self, target: Target) -> list[Try]:
        return [each for each in self.tries if each.outcome != "ok" and each.was_at(target)]

    def has_fallback_for(self, target: Target) -> bool:
        """Whether another endpoint is untried, and could be called now."""
        others = (each for each in self.targets if each is not target and not self.failures_at(each))
        return any(not (self.block_on(each) or self.is_spent(each)) for each in others)

    def is_spent(self, target: Target) -> bool:
        """Whether the tries so far say that this endpoint is not worth another."""
        if not self.tries:
            return False
        caller, outcomes = self.caller, [each.outcome for each in self.failures_at(target)]
        if len(outcomes) >= caller.calls_per_endpoint or "account" in outcomes:
            return True
        if any(each.never_started or each.ran_away for each in self.failures_at(target)):
            return True
        if outcomes and not (caller.comes_back or self._stays_on(target)):
            return True
        # Another way to the same model would give the same answer. A plan under repair is a new question.
        rejecting = (
            each.model for each in self.tries if each.outcome in REJECTIONS and not each.is_repairable
        )
        return not caller.retries_rejected_model and target.model.alias in rejecting

    def _add(self, latest: Try) -> None:
        """A key's failure does not count against its endpoint, so the next call takes the next key.

        Keys that rest only briefly could take turns for ever, hence the limit.
        """
        if latest.had_spare_key and self.keys_passed < 2 * MOST_KEYS:
            self.keys_passed += 1
            return
        self.tries.append(latest)
        if latest.outcome == "ok":
            self.keys_passed = 0

    def _has_ended(self) -> bool:
        caller, tries = self.caller, self.tries
        if tries and (tries[-1].outcome in caller.accepts or tries[-1].hung_up):
            return True
        paid = sum(not each.was_free for each in tries)
        return len(tries) >= caller.most_calls or paid >= caller.most_paid_calls

    def _stays_on(self, target: Target) -> bool:
        if not self.tries or not (last := self.tries[-1]).was_at(target):
            return False
        if last.outcome != "transient":
            return last.outcome in self.caller.continues_after
        failures = sum(each.outcome == "transient" for each in self.failures_at(target))
        return last.is_blip and failures <= self.caller.blip_retries

    def _rested_at(self, target: Target, now: datetime) -> datetime:
        failures = self.failures_at(target)
        if not failures or failures[-1].outcome != "transient":
            return now
        pause = max(failures[-1].retry_after or 0, FIRST_BACKOFF_SECONDS * len(failures))
        return (failures[-1].finished_at or now) + timedelta(seconds=pause)


def block_of(answer: OverCeiling | Unavailable) -> Block:
    if isinstance(answer, OverCeiling):
        return "budget"
    return "transient" if answer.obstacle in PASSING_OBSTACLES else "lasting"


def retry_after_of(failure: Failure) -> float | None:
    return failure.retry_after and min(failure.retry_after, LONGEST_RETRY_AFTER.total_seconds())
