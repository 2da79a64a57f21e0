"""The catalog as frozen values. Field names match the rows and the YAML."""

from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainSerializer, model_validator

from catalog.common.money import plain
from catalog.wire.batch_terms import BATCH_TERMS, BatchTerms
from catalog.wire.clouds import CLOUDS
from catalog.wire.vocabulary import CloudName, Dialect, Engine

HIGHEST_RATE = 1000
RATES = ("input", "output", "cache_read", "cache_write_short", "cache_write_long")
LONG_RATES = tuple(f"long_{name}" for name in RATES)
REGIONAL_MARKUP = Decimal("1.1")
# Whose models Perplexity may run behind an effort level. It changes them without notice.
BEHIND_PERPLEXITY = ("anthropic", "google", "openai", "xai")

Tier = Literal["economy", "standard", "frontier"]
Status = Literal["active", "candidate", "retired"]
LowestEffort = Literal["none", "minimal", "low"]
HighestEffort = Literal["high", "xhigh", "max"]


def _bounded(unit: str) -> AfterValidator:
    def check(amount: Decimal) -> Decimal:
        if not 0 <= amount <= HIGHEST_RATE:
            raise ValueError(f"must be from 0 to {HIGHEST_RATE:,} US$ {unit}, not {plain(amount)}")
        return amount

    return AfterValidator(check)


Exact = Annotated[Decimal, Field(decimal_places=10), PlainSerializer(plain, when_used="json")]
Rate = Annotated[Exact, _bounded("per million tokens")]
Fee = Annotated[Exact, _bounded("per call")]
Count = Annotated[int, Field(gt=0, le=100_000_000)]
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]*$", max_length=80)]
# A provider's name becomes the prefix of two environment variables.
ProviderName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=40)]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", from_attributes=True)


class PriceSpec(Spec):
    """List prices in US$ per million tokens. A missing cache rate is the input rate."""

    id: int | None = None
    input: Rate | None = None
    output: Rate | None = None
    cache_read: Rate | None = None
    cache_write_short: Rate | None = None
    cache_write_long: Rate | None = None
    # From this many prompt tokens, the whole request takes the `long_` rates.
    long_from_tokens: Count | None = None
    long_input: Rate | None = None
    long_output: Rate | None = None
    long_cache_read: Rate | None = None
    long_cache_write_short: Rate | None = None
    long_cache_write_long: Rate | None = None
    search_fee: Fee | None = None
    # For an endpoint with no token price.
    assumed_per_call: Fee | None = None
    # The share of each rate that is paid in a batch, where the provider has a batch API. Fees stay whole.
    batch_percent: Annotated[int, Field(ge=1, le=100)] | None = 50
    # Where a cache read in a batch costs other than that share.
    batch_cache_read: Rate | None = None
    source: Annotated[str, Field(min_length=1, max_length=200)]
    read_on: date

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        rates = (self.input, self.output)
        if rates.count(None) == 1 or (None in rates and not self.assumed_per_call):
            raise ValueError("give both an input and an output rate, or an assumed cost per call")
        if (self.long_from_tokens, self.long_input, self.long_output).count(None) not in (0, 3):
            raise ValueError("a long-context tier needs its threshold, its input rate and its output rate")
        return self

    def in_a_batch(self) -> Self:
        """The rates that a call in a batch pays, under the same id."""
        share = Decimal(self.batch_percent or 100) / 100
        listed = {name: getattr(self, name) for name in (*RATES, *LONG_RATES)}
        rates = {name: rate * share for name, rate in listed.items() if rate is not None}
        if self.batch_cache_read is not None:
            rates["cache_read"] = self.batch_cache_read
            if self.cache_read and self.long_cache_read:
                rates["long_cache_read"] = self.long_cache_read * self.batch_cache_read / self.cache_read
        return self.model_copy(update=rates)


class ProviderSpec(Spec):
    name: ProviderName
    dialect: Dialect = "chat"
    cloud: CloudName | None = None
    connect_seconds: Count = 10
    silence_seconds: Count = 120
    requests_per_minute: Count | None = None
    breaker_failures: Count = 3
    # How long an open breaker, or an account that is out of the route, waits between trial calls.
    trial_seconds: Count = 30
    out_of_route_minutes: Count = 30
    blip_seconds: Annotated[int, Field(ge=0, le=30)] = 2
    # A call with no bound may run on less than its allowance, down to this many times its estimate.
    least_hold_factor: Annotated[Exact, Field(ge=1, le=10)] = Decimal(2)

    @model_validator(mode="after")
    def _speaks_its_dialect(self) -> Self:
        if self.cloud and self.dialect not in CLOUDS[self.cloud].dialects:
            raise ValueError(f"at {self.cloud}, the dialect is {CLOUDS[self.cloud].dialects[0]}")
        return self

    def serving(self, vendor: str) -> Self:
        """The provider as it is called for one vendor's models. Vertex speaks each maker's own dialect."""
        if self.cloud != "vertex":
            return self
        return self.model_copy(update={"dialect": "anthropic" if vendor == "anthropic" else "gemini"})

    def markup(self, vendor: str, region: str) -> Decimal:
        """What a vendor's models cost in a region, as a multiple of their global rates."""
        is_regional_claude = self.cloud == "vertex" and vendor == "anthropic" and region != "global"
        return REGIONAL_MARKUP if is_regional_claude else Decimal(1)

    @property
    def is_local(self) -> bool:
        return self.name == "local"

    @property
    def has_regions(self) -> bool:
        return self.cloud is not None and CLOUDS[self.cloud].has_regions

    @property
    def batch_terms(self) -> BatchTerms | None:
        terms = BATCH_TERMS.get(self.name)
        return terms if terms and terms.dialect == self.dialect and not self.cloud else None


class EndpointSpec(Spec):
    provider: ProviderName
    api_id: Annotated[str, Field(max_length=200)] = ""
    takes_effort: bool = False
    # The ends of its range of efforts, which always holds low, medium and high.
    lowest_effort: LowestEffort = "low"
    highest_effort: HighestEffort = "high"
    takes_schema: bool = True
    takes_tools: bool = True
    takes_forced_tool: bool = False
    sees_pictures: bool = False
    reads_pdfs: bool = False
    takes_system_turns: bool = False
    takes_prefill: bool = False
    takes_verbosity: bool = False
    takes_cache_options: bool = False
    # The smallest prefix that it caches at a breakpoint. None where it takes no breakpoints.
    cache_min_tokens: Count | None = None
    cache_short_seconds: Count = 300
    cache_long_seconds: Count = 3600
    can_search: bool = False
    # False where the output cap does not limit the bill.
    cap_bounds_cost: bool = True
    starting_allowance: Fee = Decimal("0.50")
    price: PriceSpec | None = None


class ModelSpec(Spec):
    alias: Name
    vendor: Name
    tier: Tier
    status: Status = "active"
    context_tokens: Count
    max_output_tokens: Count
    # The length of its vectors. Set only on an embedding model, which takes no task.
    dimensions: Count | None = None
    endpoints: tuple[EndpointSpec, ...] = ()

    @property
    def takes_tasks(self) -> bool:
        return self.status == "active" and self.dimensions is None


@dataclass(frozen=True)
class Target:
    """One way to reach one model: everything a call needs to know but the key."""

    model: ModelSpec
    endpoint: EndpointSpec
    provider: ProviderSpec
    # Reached through the provider's batch API. The endpoint's price is then the batch's.
    is_batch: bool = False

    @cached_property
    def key(self) -> str:
        return f"{self.model.alias}@{self.provider.name}"

    def in_a_batch(self, *, searches: bool = False) -> "Target":
        """The same endpoint at its batch price. Where it has none for such a call, itself."""
        terms = self.provider.batch_terms
        return self._batched if terms and (terms.takes_search or not searches) else self

    @cached_property
    def _batched(self) -> "Target":
        price = self.endpoint.price
        if self.is_batch or not (price and price.batch_percent and price.input is not None):
            return self
        endpoint = self.endpoint.model_copy(update={"price": price.in_a_batch()})
        return replace(self, endpoint=endpoint, is_batch=True)

    @property
    def is_priced(self) -> bool:
        return self.provider.is_local or self.endpoint.price is not None

    @property
    def may_search_unasked(self) -> bool:
        """Whether the model may search on its own, as Perplexity's do whatever is asked."""
        return "perplexity" in (self.provider.dialect, self.model.vendor)

    @property
    def thinks_in_silence(self) -> bool:
        """Whether its stream may send no event until the model has thought. Two APIs open theirs at once."""
        if self.provider.dialect in ("anthropic", "openai"):
            return False
        return self.endpoint.takes_effort or self.provider.dialect in ("xai", "perplexity")

    @property
    def vendors_reached(self) -> tuple[str, ...]:
        """Whose models may read the text."""
        if self.provider.dialect != "perplexity" or self.model.dimensions:
            return (self.model.vendor,)
        vendor, slash, _ = self.endpoint.api_id.partition("/")
        return (self.model.vendor, *((vendor,) if slash else BEHIND_PERPLEXITY))

    @property
    def providers_reached(self) -> tuple[str, ...]:
        """Who gets the text: OpenRouter and Perplexity hand it on to the vendor, and Vertex is Google."""
        if self.provider.cloud == "vertex":
            return (self.provider.name, "google")
        onward = self.vendors_reached if self.provider.dialect in ("openrouter", "perplexity") else ()
        return (self.provider.name, *onward)

    @cached_property
    def engine(self) -> Engine:
        endpoint = self.endpoint
        return Engine(
            endpoint.api_id,
            endpoint.takes_effort,
            endpoint.takes_schema,
            endpoint.takes_cache_options,
            takes_breakpoints=endpoint.cache_min_tokens is not None,
            takes_forced_tool=endpoint.takes_forced_tool,
            wants_signed_calls=self.model.vendor == "google",
            vendor=self.model.vendor,
            takes_tools=endpoint.takes_tools,
            can_search=endpoint.can_search,
            sees_pictures=endpoint.sees_pictures,
            reads_pdfs=endpoint.reads_pdfs,
            takes_system_turns=endpoint.takes_system_turns,
            takes_prefill=endpoint.takes_prefill,
            takes_verbosity=endpoint.takes_verbosity,
            cloud=self.provider.cloud,
        )


class Catalog(Spec):
    """Every provider and model. Lookups are cached: copy it by `model_validate`, not `model_copy`."""

    providers: tuple[ProviderSpec, ...]
    models: tuple[ModelSpec, ...]

    @cached_property
    def provider_by_name(self) -> dict[str, ProviderSpec]:
        return {provider.name: provider for provider in self.providers}

    @cached_property
    def model_by_alias(self) -> dict[str, ModelSpec]:
        return {model.alias: model for model in self.models}

    @cached_property
    def targets_by_alias(self) -> dict[str, tuple[Target, ...]]:
        """Where each model can be asked for text, which for an embedding model is nowhere."""
        return {model.alias: () if model.dimensions else self.targets_of(model) for model in self.models}

    def targets_of(self, model: ModelSpec) -> tuple[Target, ...]:
        """Its endpoints in the order they are tried: the clouds after the others, and OpenRouter last."""
        targets = (
            Target(model, each, self.provider_by_name[each.provider].serving(model.vendor))
            for each in model.endpoints
        )
        return tuple(
            sorted(targets, key=lambda t: (t.provider.dialect == "openrouter", bool(t.provider.cloud)))
        )
