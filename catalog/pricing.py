"""What a number of tokens costs at a price."""

from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter, mul

from catalog.common.money import ZERO, rounded
from catalog.specs import LONG_RATES, RATES, PriceSpec
from catalog.wire.vocabulary import Usage

MILLION = 1_000_000
_USUAL, _LONG = attrgetter(*RATES), attrgetter(*LONG_RATES)


@dataclass(frozen=True)
class Rates:
    input: Decimal
    output: Decimal
    cache_read: Decimal
    cache_write_short: Decimal
    cache_write_long: Decimal


def rates_for(price: PriceSpec, prompt_tokens: int) -> Rates | None:
    """The rates for a prompt of this size, or None where there is no token price."""
    tier = _tier(price, prompt_tokens)
    return Rates(*tier) if tier else None


def cost_of(price: PriceSpec, usage: Usage) -> Decimal | None:
    if (tier := _tier(price, usage.prompt)) is None:
        return None
    counts = usage.input, usage.output, usage.cache_read, usage.cache_write_short, usage.cache_write_long
    tokens = sum(map(mul, counts, tier), ZERO)
    return rounded(tokens / MILLION + usage.searches * (price.search_fee or 0))


def dearest_rates(
    price: PriceSpec, most_prompt_tokens: int, writes_long_cache: bool = False
) -> tuple[Decimal, Decimal] | None:
    """The highest input and output rates that a prompt of up to this size can incur.

    A provider may write its short-lived cache unasked, so that rate always counts.
    """
    dearest = None
    for size in (0, most_prompt_tokens) if price.long_from_tokens else (0,):
        if tier := _tier(price, size):
            rate, output, read, write_short, write_long = tier
            rate = max(rate, read, write_short, write_long if writes_long_cache else rate)
            dearest = (max(rate, dearest[0]), max(output, dearest[1])) if dearest else (rate, output)
    return dearest


def _tier(price: PriceSpec, prompt_tokens: int) -> tuple[Decimal, ...] | None:
    """The fields of `Rates`, in their order."""
    is_long = price.long_from_tokens is not None and prompt_tokens >= price.long_from_tokens
    rate, output, read, write_short, write_long = (_LONG if is_long else _USUAL)(price)
    if rate is None:
        return None
    return (
        rate,
        output,
        rate if read is None else read,
        rate if write_short is None else write_short,
        rate if write_long is None else write_long,
    )
