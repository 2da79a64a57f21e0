"""`POST /v1/embeddings` in OpenAI's format: what it takes, which model answers, and the reply."""

import asyncio
from array import array
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated, Any, Literal

from django.utils.translation import gettext as _
from pydantic import Field

from catalog.common.resumable import Resumable, awaiting
from catalog.wire.vocabulary import Embeddable
from retrieval.embedding.local_models import EMBEDDERS
from routing.gateway import embedders, names
from routing.gateway.answer_store import AnswerStore
from routing.gateway.embedders import Vectors
from routing.gateway.errors import bad_field
from routing.gateway.fields import Fields
from routing.gateway.recording import Record
from routing.router.policy import Policy

MOST_INPUTS = 2048
TOKEN_IDS = range(2**31)

# A local model may compute, or download, for minutes. It must not take the threads of every other call.
_local_threads = ThreadPoolExecutor(4, "embedder")


class Embeddings(Fields):
    model: Annotated[str, Field(max_length=names.LONGEST_NAME)]
    input: Any
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: Annotated[int, Field(ge=1)] | None = None
    user: str = ""
    metadata: dict[str, Any] | None = None


def vectors_for(
    asked: Embeddings, record: Record, policy: Policy, store: AnswerStore | None
) -> Resumable[Vectors]:
    inputs = _inputs(asked.input)
    if asked.model in EMBEDDERS:
        vectors = yield from awaiting(_from_this_machine(asked.model, inputs, asked.dimensions))
        record.close_soon(vectors.model)
        return vectors
    targets = names.embedder_named(asked.model, policy, record.labels.tenant)
    with (
        (yield from store.turn([asked.model, inputs, asked.dimensions])) if store else nullcontext() as stored
    ):
        if store and stored:
            with store.entering(stored, replace(record.labels, purpose="embedding")):
                return Vectors(**stored.content)
        vectors = yield from embedders.from_a_provider(
            targets, inputs, asked.dimensions, record, policy.rules
        )
        record.close()
        if store:
            store.keep({name: value for name, value in vars(vectors).items() if name != "cost"})
    return vectors


def reply(asked: Embeddings, vectors: Vectors) -> dict[str, Any]:
    is_packed = asked.encoding_format == "base64"
    rows = (b64encode(array("f", row)).decode() if is_packed else list(row) for row in vectors.rows)
    return {
        "object": "list",
        "data": [{"object": "embedding", "index": index, "embedding": row} for index, row in enumerate(rows)],
        "model": vectors.model,
        "usage": {"prompt_tokens": vectors.tokens, "total_tokens": vectors.tokens},
    }


async def _from_this_machine(*asked: Any) -> Vectors:
    return await asyncio.wrap_future(_local_threads.submit(embedders.from_this_machine, *asked))


def _inputs(given: Any) -> list[Embeddable]:
    """Each of the four forms of `input` as a list."""
    items = given if isinstance(given, list) and not _is_tokens(given) else [given]
    if len(items) > MOST_INPUTS:
        raise bad_field("input", _("A request may have at most %(limit)d inputs.") % {"limit": MOST_INPUTS})
    if not (all(isinstance(item, str) for item in items) or all(map(_is_tokens, items))):
        raise bad_field("input", _("Send a text or a list of token ids, or a list of either kind."))
    for place, item in enumerate(items):
        if not item:
            raise bad_field(f"input[{place}]" if items is given else "input", _("It is empty."))
    return [item if isinstance(item, str) else tuple(item) for item in items]


def _is_tokens(given: Any) -> bool:
    return isinstance(given, list) and all(type(each) is int and each in TOKEN_IDS for each in given)
