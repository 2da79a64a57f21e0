"""What a caller asks of the metered call, and the answers that it can get."""

import uuid
from dataclasses import dataclass, field, replace
from datetime import timedelta
from decimal import Decimal
from typing import cast

from django.db import DatabaseError

from catalog import health, model_lists
from catalog.common.leases import Lease
from catalog.common.locks import RUN, Lock
from catalog.common.money import ZERO
from catalog.specs import Target
from catalog.wire.vocabulary import Connection, EmbeddingRequest, Failure, Reply, Request
from finops.metering.conditions import Conditions
from finops.metering.holds import Admitted, Labels, OverCeiling, Waiting
from finops.metering.quotes import Quote
from finops.privacy.masking import Mask
from finops.privacy.screening import Screening


@dataclass(frozen=True)
class Order:
    target: Target
    request: Request | EmbeddingRequest
    labels: Labels
    typical_output: int
    # The request's own cap, where the caller set it and it must not be lowered.
    lowest_cap: int
    # Ask again under the same ticket to keep a place in line.
    ticket: str = field(default_factory=lambda: uuid.uuid4().hex)
    bypass: health.Bypass = "none"
    lease: timedelta = Lease.length
    # Further OpenRouter targets that travel in the same request, and answer if those before them fail.
    then: tuple[Target, ...] = ()
    # The `Connection.key_id` of the only key that will do. By default the door chooses.
    key_id: str | None = None
    # Set by `screened`, after which neither the request's text nor the target may change.
    screening: Screening | None = None
    # Read by `screened`, unless the caller has just read them.
    conditions: Conditions | None = None

    def __post_init__(self) -> None:
        if self.then and not model_lists.may_travel_together(self.targets):
            raise ValueError(
                f"Only {model_lists.LONGEST_LIST} targets of one OpenRouter account travel together."
            )

    @property
    def targets(self) -> tuple[Target, ...]:
        return (self.target, *self.then)

    @property
    def mask(self) -> Mask | None:
        return self.screening.mask if self.screening else None

    @property
    def outgoing(self) -> Request | EmbeddingRequest:
        """The request as the provider gets it."""
        if self.mask is None:
            return self.request
        if isinstance(self.request, EmbeddingRequest):
            return self.mask.request
        return replace(cast(Request, self.mask.request), max_output_tokens=self.request.max_output_tokens)

    @property
    def locks(self) -> tuple[Lock, ...]:
        """The locks that its callbacks need: its run's, if it has one, since they write to that run."""
        return (RUN.of(self.labels.run),) if self.labels.run else ()


@dataclass(frozen=True)
class Held:
    """An order whose money is set aside. `settlement.settle` can enter it at any time within its lease."""

    order: Order
    admitted: Admitted
    quote: Quote
    choice: health.Choice

    @property
    def account(self) -> Connection:
        return self.choice.key


@dataclass(frozen=True)
class Settled:
    call: uuid.UUID
    result: Reply | Failure
    target: Target  # The one that answered.
    cost: Decimal = ZERO
    seconds: float = 0


@dataclass(frozen=True)
class Unavailable:
    obstacle: str  # `not_configured`, `barred`, `personal_data`, or one of `catalog.health.Obstacle`.
    kinds: tuple[str, ...] = ()  # Of the personal data.


Answer = Settled | Waiting | OverCeiling | Unavailable


class Undelivered(DatabaseError):
    """The database refused `on_settled`. The entry will be written; the result is the caller's to keep."""

    def __init__(self, settled: Settled) -> None:
        super().__init__(f"The result of call {settled.call} could not be stored.")
        self.settled = settled
