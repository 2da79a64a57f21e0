"""Getting a caller's vectors, from a provider or from a local model. No input is ever cut to fit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from itertools import chain, groupby

from django.utils import timezone
from django.utils.translation import gettext as _

from catalog.common.errors import Problem
from catalog.common.money import ZERO
from catalog.common.resumable import Resumable
from catalog.specs import Target
from catalog.wire.vocabulary import Embeddable, EmbeddingRequest, Reply
from finops.ceilings.headroom import headroom_by_scope
from finops.ledger import events
from finops.ledger.scopes import shown
from finops.metering import embeddings as hosted
from finops.metering.callers import GATEWAY_EMBEDDING
from finops.metering.holds import Labels, OverCeiling
from finops.metering.quotes import BYTES_PER_TOKEN, Quote, Shape
from finops.metering.sending import cause_of
from finops.metering.walk import Walk
from finops.models import Hold
from finops.privacy.screening import summary
from retrieval.embedding import local_models
from routing.gateway.errors import Refusal, bad_field
from routing.gateway.recording import Record
from routing.gateway.verdicts import failure_of, headroom_held, personal_data_refused

# A provider adds a few tokens of its own to a text, and may leave them out of its count.
SPECIAL_TOKENS = 4
# Spares the local tokenizer a text that cannot fit.
MOST_BYTES_A_TOKEN = 64


@dataclass(frozen=True)
class Vectors:
    rows: Sequence[Sequence[float]]
    model: str
    tokens: int
    # Of every attempt, since one that failed may have been billed too.
    cost: Decimal = ZERO
    personal_data: str = ""  # As in `Opening`.


def from_this_machine(name: str, inputs: Sequence[Embeddable], dimensions: int | None) -> Vectors:
    """Unit vectors, as search makes them. The first call may have to download the model."""
    import numpy as np

    from retrieval.embedding.local_models.running import count_tokens, run

    model, texts = local_models.EMBEDDERS[name], _texts(name, inputs)
    if dimensions not in (None, model.dimensions):
        why = _("%(model)s gives %(count)d dimensions, and no other number.")
        raise bad_field("dimensions", why % {"model": name, "count": model.dimensions})
    try:
        if not (model.is_here or local_models.may_download()):
            raise Problem(local_models.absence())
        model.fetch()
    except Problem as problem:
        raise Refusal(503, "no_model_available", str(problem)) from None
    most, tokens = model.most_tokens, 0
    for place, text in enumerate(texts):
        if hosted.size_of(text) > most * MOST_BYTES_A_TOKEN or (count := count_tokens(model, text)) > most:
            raise _too_long(place, name, most)
        tokens += count
    return Vectors(
        [(row / np.linalg.norm(row)).tolist() for row in map(partial(run, model), texts)], name, tokens
    )


def from_a_provider(
    targets: Sequence[Target],
    inputs: Sequence[Embeddable],
    dimensions: int | None,
    record: Record,
    rules: object,
) -> Resumable[Vectors]:
    """Vectors as one of a model's endpoints gives them."""
    model = targets[0].model
    own_size, most = model.dimensions or 0, model.context_tokens
    if dimensions and dimensions > own_size:
        why = _("%(model)s gives at most %(count)d dimensions.") % {"model": model.alias, "count": own_size}
        raise bad_field("dimensions", why)
    # OpenAI's models take their own token ids, and refuse a long input. Others may cut one and say nothing.
    may_cut = model.vendor != "openai"
    for place, each in enumerate(_texts(model.alias, inputs) if may_cut else inputs):
        if not isinstance(each, str) and len(each) > most:
            raise _too_long(place, model.alias, most)

    whole = EmbeddingRequest(
        tuple(inputs), dimensions or own_size, is_direct=True, is_shortened=dimensions not in (None, own_size)
    )
    at_risk = [may_cut and hosted.size_of(each) > most - SPECIAL_TOKENS for each in inputs]
    # The longest go first, so that one that is too long is found before the rest are paid for.
    batches = sorted(_batches(inputs, at_risk), key=lambda each: -max(map(hosted.size_of, each[1])))
    requests = [replace(whole, texts=texts) for _start, texts in batches]

    def refuse_if_cut(number: int, reply: Reply) -> None:
        start = batches[number][0]
        if at_risk[start] and _tokens(requests[number], reply) >= most - SPECIAL_TOKENS:
            raise _too_long(start, model.alias, most)

    walk = Walk(GATEWAY_EMBEDDING.under(rules), targets)
    if len(requests) > 1:
        _turn_away_what_cannot_finish(walk, whole, record.labels)
    done = yield from hosted.send_batches(
        walk, requests, record.labels, on_reply=refuse_if_cut, send=record.send
    )
    if done.replies is None:
        raise _no_vectors(walk, done)
    by_start = {start: reply.vectors for (start, _texts), reply in zip(batches, done.replies, strict=True)}
    rows = list(chain.from_iterable(by_start[start] for start in sorted(by_start)))
    tokens = sum(map(_tokens, requests, done.replies))
    return Vectors(rows, model.alias, tokens, done.cost, summary(done.screenings))


def _texts(model: str, inputs: Sequence[Embeddable]) -> list[str]:
    if texts := [each for each in inputs if isinstance(each, str)]:
        return texts
    why = _(
        "%(model)s takes text, since token ids are those of OpenAI's models. "
        "In LangChain, set check_embedding_ctx_length=False."
    )
    raise bad_field("input", why % {"model": model})


def _batches(
    inputs: Sequence[Embeddable], alone: Sequence[bool]
) -> Iterator[tuple[int, tuple[Embeddable, ...]]]:
    """Each with its first input's place. An input goes alone so that the bill tells its length."""
    start = 0
    for is_alone, places in groupby(range(len(inputs)), alone.__getitem__):
        stretch = [inputs[place] for place in places]
        for batch in zip(stretch, strict=True) if is_alone else hosted.batches_of(stretch):
            yield start, batch
            start += len(batch)


def _tokens(request: EmbeddingRequest, reply: Reply) -> int:
    """The provider's count, or an estimate where it gives none."""
    reported = sum(usage.input for usage in reply.bill.usages)
    return reported or math.ceil(sum(map(hosted.size_of, request.texts)) / BYTES_PER_TOKEN)


def _turn_away_what_cannot_finish(walk: Walk, whole: EmbeddingRequest, labels: Labels) -> None:
    """The door holds one batch at a time, and would let the first ones be paid for in vain."""
    shape = Shape.of(whole, typical_output=0, lowest_cap=0)
    for target in walk.targets:
        needs, left = (
            Quote(target, shape).smallest_hold,
            headroom_by_scope(labels.tenant, [target.provider.name], None, labels.user, labels.job_code),
        )
        scope = min(left, key=left.__getitem__, default=None)
        if scope and needs > (room := max(left[scope], ZERO)):
            walk.turned_away[target.key] = OverCeiling(scope, needs, room)
            events.turned_away.send(Hold, scope=scope)


def _too_long(place: int, model: str, most: int) -> Refusal:
    why = _("%(model)s takes at most %(limit)d tokens in one input.") % {"model": model, "limit": most}
    return bad_field(f"input[{place}]", why, "context_length_exceeded")


def _no_vectors(walk: Walk, done: hosted.Batches) -> Refusal:
    if walk.queued_for:
        return headroom_held(walk.queued_for)
    if walk.refused_kinds and not done.last_failed:
        return personal_data_refused(walk.refused_kinds)
    for endpoint, answer in walk.turned_away.items():
        if isinstance(answer, OverCeiling):
            message = _("%(model)s was not called: %(why)s (%(scope)s).")
            words = {"model": endpoint, "why": cause_of(answer), "scope": shown(answer.scope)}
            return Refusal(402, "ceiling_reached", message % words)
    now = timezone.now()
    retry_at = walk.retry_at(now)
    retry_after = max(1, math.ceil((retry_at - now).total_seconds())) if retry_at else None
    if done.last_failed:
        refusal = failure_of(done.last_failed, retry_after)
        refusal.param = refusal.param and "input"
        return refusal
    message = _("No model can take this call: %(why)s.") % {"why": done.why}
    return Refusal(503, "no_model_available", message, retry_after=retry_after)
