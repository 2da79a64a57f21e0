"""The entry of an answer that was given again, with no call."""

from decimal import Decimal

from catalog.common.money import ZERO
from finops.ceilings.headroom import day_and_person
from finops.ledger import journal
from finops.metering.holds import Labels
from finops.models import Entry


def enter_reuse(labels: Labels, model: str, provider: str, saved: Decimal) -> None:
    """It has no tokens, price or latency, since a provider's bill and health know nothing of it."""
    (day, person), reused = day_and_person(labels.user), Entry.Tier.REUSED.value
    facts = {**vars(labels), "day": day, "person": person, "model": model, "provider": provider}
    journal.append_at_commit(
        Entry(**facts, tier=reused, outcome=reused, amount=ZERO, basis="computed", saved=saved)
    )
