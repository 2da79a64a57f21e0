"""Hosted embedding models, paid for through the same door as any other call."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from django.utils.translation import gettext as _

from catalog import accounts
from catalog.common.errors import Problem
from catalog.common.money import ZERO
from catalog.common.resumable import Resumable, run
from catalog.rows import catalog_sections
from catalog.specs import Catalog, Target
from catalog.wire.vocabulary import Embeddable, EmbeddingRequest, Reply
from finops.metering.callers import EMBEDDING
from finops.metering.conditions import bars_of
from finops.metering.door import screened
from finops.metering.holds import Labels
from finops.metering.orders import Answer, Order, Settled, Unavailable
from finops.metering.quotes import BYTES_PER_TOKEN
from finops.metering.sending import Sends, cause_of, send
from finops.metering.walk import Send, Walk
from finops.models.people import PersonalData
from finops.privacy.screening import Screening, in_order, screen

# What every provider takes in one request.
BATCH_TEXTS = 100
BATCH_BYTES = 100_000


class HoldsPersonalData(Problem):
    """These texts may not be sent. Others may."""


@dataclass
class Batches:
    """How a walk through an embedding's batches ended."""

    # One for each batch, or none if no endpoint answered them all.
    replies: list[Reply] | None = None
    cost: Decimal = ZERO
    last_failed: Settled | None = None
    # Of each request that left.
    screenings: list[Screening] = field(default_factory=list)
    # By provider.
    causes: dict[str, str] = field(default_factory=dict)

    @property
    def why(self) -> str:
        return "; ".join(f"{provider}: {cause.rstrip('.')}" for provider, cause in self.causes.items())


def hosted_embedders(tenant: str = "") -> dict[str, int]:
    """The dimensions of each embedding model that is active and has an endpoint with a price and a key."""
    catalog, keyring = _embedders(), accounts.Keyring(tenant)
    return {
        model.alias: model.dimensions
        for model in catalog.models
        if model.dimensions and _callable(catalog.targets_of(model), keyring)
    }


def callable_targets(alias: str, tenant: str, catalog: Catalog | None = None) -> list[Target]:
    """An embedding model's endpoints, in the order they are tried. Raises `Problem` if it has none."""
    catalog = catalog or _embedders()
    model = catalog.model_by_alias.get(alias)
    if model is None or model.status != "active":
        raise Problem(_("%(model)s is not an active embedding model.") % {"model": alias})
    targets = _callable(catalog.targets_of(model), accounts.Keyring(tenant))
    if not targets:
        raise Problem(_why_not_callable(alias, catalog.targets_of(model)))
    return targets


def embed(
    alias: str,
    texts: Sequence[str],
    labels: Labels,
    *,
    is_query: bool = False,
    check: Callable[[Target], None] = lambda _target: None,
    at: Sequence[Target] = (),
) -> list[list[float]]:
    """A vector of length 1 for each text, all from one endpoint. `check` passes one over by raising.

    `at` stands in for the model's endpoints. It blocks, so no transaction may be open. Raises `Problem`.
    """
    targets = at or callable_targets(alias, labels.tenant)
    dimensions = targets[0].model.dimensions or 0
    requests = [EmbeddingRequest(batch, dimensions, is_query) for batch in batches_of(texts)]
    done = run(send_batches(walk := Walk(EMBEDDING, targets), requests, labels, check=check))
    if done.replies is None:
        raise (HoldsPersonalData if walk.refused_kinds else Problem)(
            _("%(model)s could not embed the text (%(causes)s).") % {"model": alias, "causes": done.why}
        )
    return [vector for reply in done.replies for vector in reply.vectors]


def send_batches(
    walk: Walk,
    requests: Sequence[EmbeddingRequest],
    labels: Labels,
    *,
    check: Callable[[Target], None] = lambda _target: None,
    on_reply: Callable[[int, Reply], None] = lambda _number, _reply: None,
    send: Callable[[Walk, Send, Order], Resumable[Answer]] = send,
) -> Resumable[Batches]:
    """Walk until one endpoint has answered every request. `on_reply` may raise to end the walk."""
    labels, result = replace(labels, purpose="embedding"), Batches()
    replies: dict[str, list[Reply]] = {}
    sends = Sends(walk)
    while move := (yield from sends.next()):
        target = move.target
        try:
            if target.key not in replies:
                check(target)
        except Problem as problem:
            walk.blocks[target.key], result.causes[target.provider.name] = "lasting", str(problem)
            continue
        if target.key not in replies and (refusal := _refusal_of_any(requests[1:], target, labels)):
            walk.turned_away[target.key], result.causes[target.provider.name] = refusal, cause_of(refusal)
            continue
        done = replies.setdefault(target.key, [])
        if requests:
            order = screened(Order(target, requests[len(done)], labels, typical_output=0, lowest_cap=0))
            answer = yield from send(walk, move, order)
            if isinstance(answer, Settled) and order.screening:
                result.screenings.append(order.screening)
            result.cost += answer.cost if isinstance(answer, Settled) else ZERO
            match answer:
                case Settled(result=Reply(stop="end") as reply):
                    on_reply(len(done), reply)
                    done.append(reply)
                case _:
                    result.causes[target.provider.name] = cause_of(answer)
                    result.last_failed = answer if isinstance(answer, Settled) else result.last_failed
        if len(done) == len(requests):
            return replace(result, replies=done)
    return result


def _refusal_of_any(
    requests: Sequence[EmbeddingRequest], target: Target, labels: Labels
) -> Unavailable | None:
    """The door sees one batch at a time, and would let the first ones be paid for in vain."""
    if not requests or (tenant := bars_of(labels.tenant)).personal_data != PersonalData.REFUSE:
        return None
    kinds = in_order(kind for each in requests for kind in screen(each, target, tenant).kinds)
    return Unavailable("personal_data", kinds) if kinds else None


def _embedders() -> Catalog:
    return Catalog.model_validate(catalog_sections(status="active", dimensions__isnull=False))


def _callable(targets: Iterable[Target], keyring: accounts.Keyring) -> list[Target]:
    return [target for target in targets if target.is_priced and keyring.connections(target.provider)]


def _why_not_callable(alias: str, targets: Sequence[Target]) -> str:
    keys = [accounts.variables(target.provider.name)[0] for target in targets if target.is_priced]
    if not keys:
        return _("%(model)s has no endpoint with a price.") % {"model": alias}
    return _("No provider of %(model)s is set up. Set %(key)s, or add a provider key.") % {
        "model": alias,
        "key": keys[0],
    }


def size_of(text: Embeddable) -> int:
    """Its bytes, or for token ids the bytes that they usually stand for."""
    return len(text.encode(errors="replace")) if isinstance(text, str) else len(text) * BYTES_PER_TOKEN


def batches_of(texts: Sequence[Embeddable]) -> Iterator[tuple[Embeddable, ...]]:
    batch: list[Embeddable] = []
    size = 0
    for text in texts:
        length = size_of(text)
        if batch and (len(batch) == BATCH_TEXTS or size + length > BATCH_BYTES):
            yield tuple(batch)
            batch, size = [], 0
        batch.append(text)
        size += length
    if batch:
        yield tuple(batch)
