"""What a call will likely cost and what it must hold. Pure: the router and the door share it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal

from catalog.common.lazy import cached_property
from catalog.common.money import ZERO, from_ticks
from catalog.pricing import MILLION, cost_of, dearest_rates, rates_for
from catalog.specs import PriceSpec, Target
from catalog.wire.json_schemas.answer_format import most_schema_bytes
from catalog.wire.vocabulary import LEAST_CAP, EmbeddingRequest, Media, Request, Tool, Turn, Usage
from finops.metering.media_tokens import BYTES_PER_TOKEN as BYTES_PER_TOKEN
from finops.metering.media_tokens import Tokens, media_tokens

# What providers add around our text: role markers, and a hidden preamble for tools or a schema.
FRAMING_TOKENS = 200
PREAMBLE_TOKENS = 1000
MOVED_BYTES = 50
TYPICAL_SEARCHES = 2
# The input tokens that a search adds in recorded replies. Google does not count its results as input.
TYPICAL_TOKENS_PER_SEARCH = 12_000
TYPICAL_TOKENS_PER_SEARCH_BY_VENDOR = {"google": 100, "xai": 2000}
MOST_TOKENS_PER_SEARCH = 20_000
# Each step reads the earlier results again: ten searches in one call have taken 401,000 tokens.
TOKENS_PER_REREADING = 7400

TICK = from_ticks(1)
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=vars)

# For input and for output, in US$ per million tokens.
RatePair = tuple[Decimal, Decimal]


def _highest(pairs: Iterable[RatePair | None]) -> RatePair | None:
    """None if any is unknown."""
    inputs, outputs = [], []
    for pair in pairs:
        if pair is None:
            return None
        inputs.append(pair[0])
        outputs.append(pair[1])
    return max(inputs), max(outputs)


def _scaled(dearest: Decimal, listed: Decimal, limit: Decimal) -> Decimal:
    """An upstream may list the model at the limit, and add the model's surcharges on top."""
    return max(dearest, dearest * limit / listed if listed else limit)


def _size(parts: object) -> int:
    return len(_ENCODER.encode(parts).encode(errors="replace"))


def _without_media(block: Turn | Tool) -> dict[str, object]:
    fields = dict(vars(block))
    if parts := fields.pop("parts", ()):
        # Where they are moved out of a tool result, a line names the call again.
        naming = [MOVED_BYTES * " ", fields.get("name"), fields.get("call_id")]
        fields["parts"] = [*naming, *(part for part in parts if isinstance(part, str))]
    return fields


def prompt_bytes(request: Request) -> int:
    """The size of all its text. Pictures and PDFs are counted apart."""
    scope = request.search.scope if request.search else None
    place = scope.city + scope.region + scope.timezone if scope else ""
    said = request.instructions + request.prefill + place
    strict = [tool for tool in request.tools if tool.strict]  # Rewritten, one may be twice as long.
    blocks: list[Turn | Tool] = [*request.turns, *request.tools, *strict]
    size = len(said.encode(errors="replace")) + _size(list(map(_without_media, blocks)))
    return size + (most_schema_bytes(request.schema) if request.schema else 0)


@dataclass(frozen=True)
class Shape:
    """What is known of a call before it is made."""

    prompt_bytes: int
    typical_output: int
    cap: int
    # The door may lower `cap` this far. Equal to `cap` where the caller set it.
    lowest_cap: int
    searches: int = 0  # The most that it is allowed.
    has_schema: bool = False
    has_tools: bool = False
    has_long_breakpoint: bool = False
    # Not in `prompt_bytes`, since each vendor counts them in its own way. Their bytes are not read.
    media: tuple[Media, ...] = ()
    # Of `prompt_bytes`, the room for text not read yet that will likely stay empty.
    spare_bytes: int = 0

    @classmethod
    def of(cls, request: Request | EmbeddingRequest, *, typical_output: int, lowest_cap: int) -> "Shape":
        if isinstance(request, EmbeddingRequest):
            return cls(_size(request.texts), typical_output=0, cap=0, lowest_cap=0)
        return cls(
            prompt_bytes=prompt_bytes(request),
            typical_output=typical_output,
            cap=request.max_output_tokens,
            lowest_cap=min(lowest_cap, request.max_output_tokens),
            searches=request.search.max_steps if request.search else 0,
            has_schema=request.schema is not None,
            has_tools=bool(request.tools),
            has_long_breakpoint="long" in request.lifetimes,
            media=request.media,
        )

    @property
    def likely_input(self) -> int:
        return max(self.prompt_bytes - self.spare_bytes, 0) // BYTES_PER_TOKEN

    @property
    def most_input(self) -> int:
        """No tokenizer makes more than one token of a byte."""
        preamble = PREAMBLE_TOKENS if self.has_schema or self.has_tools else 0
        return self.prompt_bytes + FRAMING_TOKENS + preamble


@dataclass(frozen=True)
class BillHistory:
    """What an endpoint's recent unbounded calls were billed, once there are enough of them."""

    allowance: Decimal
    mean: Decimal


@dataclass(frozen=True)
class Grant:
    amount: Decimal
    cap: int


@dataclass(frozen=True)
class Quote:
    target: Target
    shape: Shape
    history: BillHistory | None = None
    # The models that OpenRouter may use in its place. The hold covers them all.
    then: tuple["Quote", ...] = ()

    @cached_property
    def is_bounded(self) -> bool:
        shape, provider = self.shape, self.target.provider
        # xAI's cap limits visible text, not function calls.
        capped = self.target.endpoint.cap_bounds_cost and not (shape.has_tools and provider.dialect == "xai")
        for each in self.then:
            capped = capped and each.target.endpoint.cap_bounds_cost
        return provider.is_local or (capped and not shape.searches and self.rates is not None)

    @property
    def is_assumed(self) -> bool:
        """The estimate is a flat guess, for want of a token price and of past bills."""
        return self.rates is None and self.history is None

    @property
    def likely_input(self) -> int:
        """In tokens, with pictures and PDFs."""
        return self.shape.likely_input + (self._media.likely if self.shape.media else 0)

    @cached_property
    def most_input(self) -> int:
        return self.shape.most_input + (self._media.most if self.shape.media else 0)

    @cached_property
    def rates(self) -> RatePair | None:
        """The rates that the hold uses."""
        if self.target.provider.is_local:
            return ZERO, ZERO
        own = self._dearest_rates(limit := self.price_limit)
        return _highest([own, *(each._dearest_rates(limit) for each in self.then)]) if self.then else own

    @property
    def price_limit(self) -> RatePair | None:
        """OpenRouter's `max_price`. It is compared with list rates, so it must leave out cache surcharges."""
        if self.target.provider.dialect != "openrouter":
            return None
        listed = [rates_for(each._price, each.likely_input) for each in self._all]
        return _highest([(rates.input, rates.output) if rates else None for rates in listed])

    @cached_property
    def estimate(self) -> Decimal:
        return self.likely_cost(min(self.shape.typical_output, self.shape.cap))

    @cached_property
    def full_hold(self) -> Decimal:
        worst = self._token_worst_case(self.shape.cap)
        if self.is_bounded:
            return worst
        return max(worst, *[max(each._allowance, each.estimate) for each in self._all])

    @cached_property
    def smallest_hold(self) -> Decimal:
        if self.is_bounded:
            lowest = self.shape.lowest_cap
            return self.full_hold if lowest == self.shape.cap else self._token_worst_case(lowest)
        least = self.target.provider.least_hold_factor * max([each.estimate for each in self._all])
        return min(least.quantize(TICK, ROUND_CEILING), self.full_hold)

    def likely_cost(self, output_tokens: int) -> Decimal:
        price = self.target.endpoint.price
        if price is None or self.target.provider.is_local:
            return ZERO
        searches = min(TYPICAL_SEARCHES, self.shape.searches)
        each = TYPICAL_TOKENS_PER_SEARCH_BY_VENDOR.get(self.target.model.vendor, TYPICAL_TOKENS_PER_SEARCH)
        input_tokens = self.likely_input + searches * each
        cost = cost_of(price, Usage(input=input_tokens, output=output_tokens, searches=searches))
        if cost is not None:
            return cost
        return self.history.mean if self.history else price.assumed_per_call or ZERO

    def within(self, headroom: Decimal | None) -> Grant | None:
        """The hold and the output cap that this much headroom allows, if any."""
        if headroom is None or not self.full_hold or self.full_hold <= headroom:
            return Grant(self.full_hold, self.shape.cap)
        if headroom < self.smallest_hold:
            return None
        cap = self._largest_cap(headroom)
        return Grant(self._token_worst_case(cap) if self.is_bounded else headroom, cap)

    @property
    def _all(self) -> tuple["Quote", ...]:
        return (self, *self.then)

    @cached_property
    def _media(self) -> Tokens:
        return media_tokens(self.target, self.shape.media)

    @property
    def _allowance(self) -> Decimal:
        if self.history:
            return self.history.allowance
        return max(self.target.endpoint.starting_allowance, self._largest_search_bill)

    @property
    def _largest_search_bill(self) -> Decimal:
        """If it takes all its searches, and they are as large as any on record."""
        shape, price = self.shape, self.target.endpoint.price
        if not shape.searches or price is None:
            return ZERO
        readings = shape.searches * (shape.searches + 1) // 2
        results = max(shape.searches * MOST_TOKENS_PER_SEARCH, readings * TOKENS_PER_REREADING)
        if self.target.model.vendor == "google":
            results = 0
        usage = Usage(input=self.most_input + results, output=shape.cap, searches=shape.searches)
        return cost_of(price, usage) or ZERO

    @property
    def _price(self) -> PriceSpec:
        if self.target.endpoint.price is None:
            raise ValueError(f"{self.target.key} has no price, and an unknown cost is never zero")
        return self.target.endpoint.price

    def _dearest_rates(self, limit: RatePair | None) -> RatePair | None:
        writes_long = self.shape.has_long_breakpoint and self.target.endpoint.cache_min_tokens is not None
        dearest = dearest_rates(self._price, self.most_input, writes_long)
        if dearest is None or limit is None or (listed := rates_for(self._price, 0)) is None:
            return dearest
        return (
            _scaled(dearest[0], listed.input, limit[0]),
            _scaled(dearest[1], listed.output, limit[1]),
        )

    def _token_worst_case(self, cap: int) -> Decimal:
        if self.rates is None:
            return ZERO
        most_input, fee = 0, ZERO
        for each in (self, *self.then):
            price = each.target.endpoint.price
            most_input, fee = max(most_input, each.most_input), max(fee, (price and price.search_fee) or ZERO)
        cap = cap and max(cap, LEAST_CAP.get(self.target.provider.dialect, 0))  # A smaller one is raised.
        cost = (most_input * self.rates[0] + cap * self.rates[1]) / MILLION + self.shape.searches * fee
        return cost.quantize(TICK, ROUND_CEILING)

    def _largest_cap(self, headroom: Decimal) -> int:
        if self.rates is None or not self.rates[1]:
            return self.shape.cap
        affordable = int((headroom - self._token_worst_case(0)) * MILLION / self.rates[1])
        return max(self.shape.lowest_cap, min(self.shape.cap, affordable))
