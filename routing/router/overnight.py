"""What a plan costs at the providers' batch prices, and how long that can take."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from catalog.common.money import ZERO
from finops.metering.quotes import Quote
from routing.router.headroom import provider_scope, shared_scopes
from routing.router.inputs import Plan
from routing.router.outputs import Option, Routing
from routing.router.repeats import items_of


@dataclass(frozen=True)
class Offer:
    """Both prices of the same tasks on the same models."""

    usual: Decimal = ZERO
    overnight: Decimal = ZERO
    # Had every batch taken all the time that its provider allows. Zero where no call can go in one.
    hours: int = 0
    # Where the money left cannot hold together the calls that are ready together: the amount that could.
    wants_headroom: Decimal | None = None


def in_a_batch(quote: Quote) -> Quote:
    return replace(quote, target=quote.target.in_a_batch(searches=quote.shape.searches > 0))


def at_the_usual_price(option: Option) -> Quote:
    quote = option.quote
    return quote if quote.target is option.target else Quote(option.target, quote.shape, quote.history)


def offer_for(plan: Plan, routing: Routing, headroom: Mapping[str, Decimal]) -> Offer:
    """Waves follow one another, and each of a task's tool steps and rounds of checks is a batch too."""
    usual = overnight = ZERO
    together: defaultdict[int, list[Quote]] = defaultdict(list)
    longest: defaultdict[int, int] = defaultdict(int)
    for task, choice in zip(plan.tasks, routing.choices, strict=True):
        if (option := routing.options.get(task.id)) is None:
            continue
        quote, items = in_a_batch(option.quote), items_of(task).most
        usual += at_the_usual_price(option).estimate * choice.likely_calls
        overnight += quote.estimate * choice.likely_calls
        if quote.target.is_batch:
            in_a_row = (1 + task.resources.tool_steps) * choice.most_calls // items
            longest[choice.wave] = max(longest[choice.wave], _hours_at(quote) * in_a_row)
            together[choice.wave] += [quote] * items
    waves = [(longest[wave], together[wave]) for wave in sorted(together)]
    return _timed(Offer(usual, overnight), waves, headroom)


def offer_for_many(usual: Quote, batched: Quote, count: int, headroom: Mapping[str, Decimal]) -> Offer:
    """For like calls that are all ready at once."""
    waves = [(_hours_at(batched), [batched] * count)] if batched.target.is_batch else []
    return _timed(Offer(usual.estimate * count, batched.estimate * count), waves, headroom)


def money_for(quotes: Iterable[Quote], headroom: Mapping[str, Decimal]) -> Decimal | None:
    """The least that is left under a ceiling that these calls count against."""
    scopes = {*shared_scopes(headroom), *map(provider_scope, quotes)}
    return min((headroom[scope] for scope in scopes if scope in headroom), default=None)


def _timed(offer: Offer, waves: Sequence[tuple[int, list[Quote]]], headroom: Mapping[str, Decimal]) -> Offer:
    hours, spent, needed, is_short = 0, ZERO, ZERO, False
    for wave_hours, quotes in waves:
        money = money_for(quotes, headroom)
        turns = 1 if money is None else _turns(quotes, money - spent)
        hours, is_short = hours + wave_hours * turns, is_short or turns > 1
        needed = max(needed, spent + sum(quote.full_hold for quote in quotes))
        spent += sum(quote.estimate for quote in quotes)
    return replace(offer, hours=hours, wants_headroom=needed if is_short else None)


def _turns(quotes: Iterable[Quote], left: Decimal) -> int:
    """How many batches in a row these calls take, since one that cannot be held waits for the others."""
    turns, held, spending = 1, ZERO, ZERO
    for quote in quotes:
        if held and held + quote.full_hold > left:
            left, held, spending = left - spending, ZERO, ZERO
            if left < quote.smallest_hold:
                break
            turns += 1
        held, spending = held + quote.full_hold, spending + quote.estimate
    return turns


def _hours_at(quote: Quote) -> int:
    terms = quote.target.provider.batch_terms
    return terms.hours if terms else 0
