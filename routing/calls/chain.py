"""Walks the router's options, and gives the reasons for what the walk passes over."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from catalog.model_lists import LONGEST_LIST
from catalog.specs import Target
from finops.metering.callers import Caller
from finops.metering.holds import OverCeiling, Waiting
from finops.metering.orders import Unavailable
from finops.metering.walk import Move, Send, Try, TurnedAway, Walk, block_of
from routing.models import Attempt
from routing.router.outputs import Option, Reason, Unfit, reason
from routing.router.policy import Policy

FAILED_IN_A_BATCH = "failed_in_a_batch"
RAN_AWAY = "ran_away"


class ChainWalk(Walk):
    def __init__(self, caller: Caller, options: Sequence[Option], policy: Policy, **state: Any) -> None:
        self.by_key = {each.target.key: each for each in options}
        blocks = {key: each.unfit.kind for key, each in self.by_key.items() if each.unfit}
        super().__init__(caller.under(policy.rules), [each.target for each in options], blocks, **state)

    def option(self, target: Target) -> Option:
        return as_the_door_found(self.by_key[target.key], self.turned_away)

    @property
    def options(self) -> list[Option]:
        return [self.option(target) for target in self.targets]

    def passed_over(self, move: Move, approved_endpoint: str) -> Iterator[tuple[Option, Reason]]:
        """The untried options that come before the move's, each with why it is not called."""
        chosen = move.target if isinstance(move, Send) else None
        remaining = [each for each in self.options if not self.is_spent(each.target)]
        for option in takewhile(lambda each: each.target is not chosen, remaining):
            if self.failures_at(option.target):
                continue
            if overflow := self.overflow_of(option.target):
                yield option, reason("no_larger_than", model=overflow.model)
            elif option.unfit:
                yield option, option.unfit.reason
        if chosen and not self.option(chosen).is_put_last:
            put_last = (o for o in remaining if o.is_put_last and o.target.key == approved_endpoint)
            yield from ((o, reason("near_ceiling", provider=o.target.provider.name)) for o in put_last)


def as_the_door_found(option: Option, turned_away: TurnedAway) -> Option:
    """What the door said of an endpoint is fresher than the router's snapshot."""
    answer = turned_away.get(option.target.key)
    if answer is None:
        return option
    block = block_of(answer)
    # For a trial that is not yet due, the router's words say more.
    why = option.unfit.reason if option.unfit and block == "lasting" else reason_for(answer)
    return replace(option, unfit=Unfit(why, block))


def tries_of(attempts: Iterable[Attempt], policy: Policy) -> list[Try]:
    def try_of(row: Attempt) -> Try:
        too_small = policy.model_by_alias.get(row.model) if row.prompt_was_too_long else None
        facts = row.model, row.provider, row.outcome, row.finished_at, row.is_blip, row.retry_after
        overflowed = too_small.context_tokens if too_small else 0
        ran_away = (row.reason or {}).get("code") == RAN_AWAY
        return Try(
            *facts,
            overflowed,
            is_repairable=bool(row.text),
            had_spare_key=row.had_spare_key,
            ran_away=ran_away,
        )

    # That a batch failed says nothing of a direct call to the same endpoint.
    direct = (each for each in attempts if (each.reason or {}).get("code") != FAILED_IN_A_BATCH)
    return [try_of(each) for each in direct if each.outcome != Attempt.Outcome.SKIPPED]


def reason_for(answer: Waiting | OverCeiling | Unavailable) -> Reason:
    if isinstance(answer, Waiting):
        return reason("waiting_for_headroom", scope=answer.scope)
    if isinstance(answer, OverCeiling):
        return reason("over_ceiling", scope=answer.scope, needs=answer.needs, left=answer.left)
    return reason(f"door_{answer.obstacle}", **({"kinds": list(answer.kinds)} if answer.kinds else {}))


def openrouter_followers(move: Send) -> tuple[Target, ...]:
    """The steps right after the move's that also go through OpenRouter, and could travel in its request."""
    in_a_row = list(
        takewhile(lambda each: each.provider.dialect == "openrouter", [move.target, *move.behind])
    )
    return tuple(each for each in in_a_row[1:LONGEST_LIST] if each.provider == move.target.provider)
