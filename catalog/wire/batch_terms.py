"""What each provider's batch API takes. `docs/runs/overnight.md` gives the sources."""

from dataclasses import dataclass

from catalog.wire.vocabulary import Dialect


@dataclass(frozen=True)
class BatchTerms:
    dialect: Dialect
    # After this long, what is not done expires.
    hours: int
    # Ours, below the provider's: a batch is built in memory, and Google's results come as one document.
    most_items: int
    most_bytes: int
    mixes_models: bool = False
    takes_search: bool = False


# By the provider's name: another server that speaks one of these dialects rarely has its batch API too.
BATCH_TERMS = {
    "anthropic": BatchTerms("anthropic", 24, 10_000, 50_000_000, mixes_models=True, takes_search=True),
    "openai": BatchTerms("openai", 24, 10_000, 50_000_000),
    "google": BatchTerms("gemini", 48, 1_000, 12_000_000),
}
