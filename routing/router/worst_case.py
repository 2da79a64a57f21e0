"""The most that a task may cost. The door holds an approved run to it, so it must cover what is normal."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from catalog.common.money import ZERO
from finops.metering.quotes import BYTES_PER_TOKEN, Quote
from routing.router.assignment import Assignment
from routing.router.inputs import ITEM, LONGEST_ITEM, PlanTask
from routing.router.outputs import Choice
from routing.router.overnight import at_the_usual_price
from routing.router.repeats import Repeats, items_of
from routing.router.sizes import longest_prompt_bytes


class WorstCase(NamedTuple):
    # Of doing the task once, with its turns of tools.
    once: Decimal = ZERO
    reserve: Decimal = ZERO


def in_all(choices: Iterable[Choice]) -> Decimal:
    """Every call at its limit, and the dearest of their reserves."""
    choices = list(choices)
    reserve = max((choice.reserve for choice in choices), default=ZERO)
    return sum((choice.worst_case for choice in choices), reserve)


def worst_case(assignment: Assignment, assignments: Mapping[str, Assignment], repeats: Repeats) -> WorstCase:
    task, quote = assignment.fitness.task, assignment.option.quote
    cap, steps = quote.shape.cap, task.resources.tool_steps
    results = task.resources.most_result_bytes
    extra = sum(_tokens_beyond_the_likely(task, assignments, repeats))
    own = _hold(assignment, quote, extra, cap)
    if steps:  # The turns that call tools write one more cap between them, which the later ones carry.
        extra += cap
        own += steps * _hold(assignment, quote, extra + results, cap // steps)

    # Every call must be able to fall back, and one of them to do so with its full cap.
    fallbacks = list(_fallbacks(assignment))
    once = max(own, (1 + steps) * max((each.smallest_hold for each in fallbacks), default=ZERO))
    mishaps = [each.full_hold for each in fallbacks]
    if extra:  # A hold takes each byte of a prompt for a token.
        mishaps.append(_hold(assignment, quote, extra * BYTES_PER_TOKEN + results, cap) - once)
    if not task.max_output_tokens:
        usual = at_the_usual_price(assignment.option)
        mishaps.append(sum((_hold(assignment, usual, 0, each) for each in _caps_if_cut(assignment)), ZERO))
    return WorstCase(once, max([ZERO, *mishaps]))


def _hold(assignment: Assignment, quote: Quote, extra: int, cap: int) -> Decimal:
    """With `extra` more tokens in the prompt."""
    if not extra and cap == quote.shape.cap:
        return quote.full_hold
    fitness = assignment.fitness
    prompt_bytes = min(fitness.prompt_bytes + extra, longest_prompt_bytes(quote.target.model, fitness.output))
    shape = replace(quote.shape, prompt_bytes=prompt_bytes, cap=cap)
    return Quote(quote.target, shape, quote.history).full_hold


def _fallbacks(assignment: Assignment) -> Iterator[Quote]:
    fitness = assignment.fitness
    for target in fitness.targets(assignment.chain.aliases):
        option = fitness.before_money(target)
        if not (option.unfit and option.unfit.kind == "lasting"):
            yield at_the_usual_price(option) if option.quote.target.is_batch else option.quote


def _caps_if_cut(assignment: Assignment) -> set[int]:
    rules, option = assignment.fitness.access.policy.rules, assignment.option
    caps = (option.quote.shape.cap * rules.retry_cap_factor**each for each in range(1, rules.cut_retries + 1))
    return {min(cap, option.target.model.max_output_tokens) for cap in caps}


def _tokens_beyond_the_likely(
    task: PlanTask, assignments: Mapping[str, Assignment], repeats: Repeats
) -> Iterator[int]:
    def cap_of(other: PlanTask) -> int:
        return assignments[other.id].option.quote.shape.cap if other.id in assignments else 0

    for each in (each for each in repeats.inputs(task) if each.id in assignments):
        items, likely = items_of(each), assignments[each.id].fitness.output.likely
        yield max(0, cap_of(each) * items.most - likely * items.likely)
        if each.for_each:  # Each answer comes with its item.
            yield min(cap_of(repeats.text_behind(each.for_each)), items.most * LONGEST_ITEM)
    if task.for_each:
        yield max(1, task.description.count(ITEM)) * LONGEST_ITEM
    if check := repeats.check_of.get(task.id):  # Its last answer, and the problems with it.
        yield cap_of(task) + cap_of(check)
