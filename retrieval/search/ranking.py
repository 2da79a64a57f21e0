"""Search: the shortlist, reranked, and cut to the best few passages that fit a budget of tokens."""

import datetime
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from catalog.common.errors import BadInput, Problem
from catalog.common.locks import release_connection
from catalog.common.text import storable
from finops.identity.actors import Actor
from finops.metering.holds import Labels
from retrieval.embedding import local_models
from retrieval.embedding.embedders import embed
from retrieval.embedding.local_models import RERANKER
from retrieval.extraction.chunking import tokens_in
from retrieval.models import Chunk, Collection, VectorIndex
from retrieval.search import instructions
from retrieval.search.floor import Floor
from retrieval.search.reranking import read_enough, score_of

# NumPy loads at the first search, so that commands start fast.
if TYPE_CHECKING:
    import numpy as np

    from retrieval.search.shortlist import Shortlist

MOST_PASSAGES = 100
RERANKED = 20
# In characters. The rest of a longer query is not read.
LONGEST_QUERY = 1000


@dataclass(frozen=True)
class Passage:
    chunk_id: int
    document_id: int
    source: str
    place: str
    text: str
    group_id: int | None
    # From 0 to 1: the reranker's, lowered a little for a lack of the query's words. Or else the fused one.
    score: float
    is_relevant: bool
    date: datetime.date
    url: str = ""
    # Each is None where that stage did not run, or did not list the passage.
    bm25_score: float | None = None
    vector_score: float | None = None
    fused_score: float | None = None
    reranker_score: float | None = None


@dataclass(frozen=True)
class Found:
    passages: tuple[Passage, ...]
    # Says how this search fell short of the full one. Empty if it did not.
    notice: str = ""


def search(
    actor: Actor,
    collections: Iterable[Collection],
    query: str,
    *,
    k: int = 5,
    token_budget: int | None = None,
    labels: Labels | None = None,
    stays_local: bool = False,
) -> Found:
    """Find the best `k` passages. It may pay an embedder, so call it outside any transaction."""
    if not 1 <= k <= MOST_PASSAGES:
        raise BadInput(_("A search returns 1 to 100 passages."))
    listed = shortlist_for(actor, collections, query, labels, stays_local=stays_local)
    chosen: dict[str, Passage] = {}
    room = math.inf if token_budget is None else token_budget
    for passage in ranked(actor, listed, k, room):
        # A copy of a file would only repeat the evidence.
        if len(chosen) < k and passage.text not in chosen and tokens_in(passage.text) <= room:
            chosen[passage.text] = passage
            room -= tokens_in(passage.text)
    return Found(tuple(chosen.values()), _notice(listed))


def shortlist_for(
    actor: Actor,
    collections: Iterable[Collection],
    query: str,
    labels: Labels | None = None,
    *,
    stays_local: bool = False,
) -> "Shortlist":
    from retrieval.search.shortlist import Readable, shortlist

    def embed_query(index: VectorIndex, text: str) -> "np.ndarray":
        if stays_local and index.embedder not in local_models.EMBEDDERS:
            message = _("The query was not sent to %(model)s, since a task of this run is marked “only”.")
            raise Problem(message % {"model": index.embedder})
        payer = labels or Labels(index.collection.tenant.name, "embedding", user=actor.name)
        return embed(index, [text], payer, is_query=True)[0]

    if not (query := " ".join(storable(query).split())[:LONGEST_QUERY]):
        raise BadInput(_("The query is empty."))
    return shortlist(Readable(actor, collections), query, embed_query)


def candidates(actor: Actor, listed: "Shortlist", count: int) -> list[Chunk]:
    ids = list(listed.fused)[:count]
    chunks = Chunk.objects.visible_to(actor).select_related("document").in_bulk(ids)
    return [chunks[pk] for pk in ids if pk in chunks]


def ranked(actor: Actor, listed: "Shortlist", k: int, most_tokens: float = math.inf) -> list[Passage]:
    """The best passages first: enough to choose `k` different ones, each of `most_tokens` at most."""
    chunks = candidates(actor, listed, max(k, RERANKED))
    chunks = [chunk for chunk in chunks if tokens_in(chunk.text) <= most_tokens]
    release_connection()
    if not RERANKER.is_here:
        return [_passage(chunk, listed, None) for chunk in chunks]
    copies = len(chunks) - len({chunk.text for chunk in chunks})
    logits = read_enough(len(chunks), k + copies, lambda some: _logits(listed, chunks[some]))
    passages = (_passage(chunk, listed, logit) for chunk, logit in zip(chunks, logits, strict=False))
    # Keywords reorder the best `k`, but cost no passage over the reranker's floor its place among them.
    floor = Floor().reranker_score
    kept = sorted(passages, key=lambda each: ((each.reranker_score or 0) < floor, -each.score))
    return sorted(kept[:k], key=lambda each: -each.score) + kept[k:]


def _logits(listed: "Shortlist", chunks: list[Chunk]) -> list[float]:
    """The reranker's logit for each chunk, by the query or by what an instruction is about."""
    from retrieval.embedding.local_models.running import run_each

    queries = (listed.query, *listed.subjects)
    results = iter(
        run_each(RERANKER, [(each, chunk.text_in_context) for chunk in chunks for each in queries])
    )
    return [max(float(next(results)[0]) for _query in queries) for _chunk in chunks]


def _is_evidence(chunk: Chunk, listed: "Shortlist", reranked: float | None) -> bool:
    """Whether it passes the floor, for the query or for what an instruction is about."""
    overlaps = (each.overlap_of(chunk.pk) for each in (listed.matches, *listed.subjects.values()))
    return any(Floor().admits(each, reranked) for each in overlaps) or any(
        instructions.names(subject, chunk.heading, chunk.text_in_context) for subject in listed.subjects
    )


def _passage(chunk: Chunk, listed: "Shortlist", logit: float | None) -> Passage:
    score, reranked = listed.fused[chunk.pk], None
    if logit is not None:
        best = max(listed.by_keywords.values(), default=0)
        share = listed.by_keywords.get(chunk.pk, 0) / best if best else 1
        score, reranked = score_of(logit, share), score_of(logit)
    return Passage(
        chunk_id=chunk.pk,
        document_id=chunk.document_id,
        source=chunk.document.name,
        place=chunk.place,
        text=chunk.text,
        group_id=chunk.document.group_id,
        score=score,
        is_relevant=_is_evidence(chunk, listed, reranked),
        date=chunk.document.date,
        url=chunk.get_absolute_url(),
        bm25_score=listed.by_keywords.get(chunk.pk),
        vector_score=listed.by_vectors.get(chunk.pk),
        fused_score=listed.fused[chunk.pk],
        reranker_score=reranked,
    )


def _notice(listed: "Shortlist") -> str:
    sentences = list(listed.failures)
    if not listed.by_vectors and (sentences or listed.lacks_vectors):
        sentences.insert(0, _("This search used keywords only."))
    elif sentences:
        sentences.insert(0, _("Some collections were searched by keywords only."))
    if listed.lacks_vectors and (listed.by_vectors or RERANKER.is_here):
        sentences.append(_("Some documents have no vectors yet, and are found only by their words."))
    if not RERANKER.is_here and (sentences or listed.fused):
        sentences += [_("The passages are in a rougher order than usual.")] if listed.by_vectors else []
        sentences.append(local_models.absence())
    return " ".join(dict.fromkeys(sentences))
