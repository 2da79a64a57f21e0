"""The quality of search on a test set, through the product's own ingestion and search."""

import math
import random
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from statistics import mean

from django.db.models import Avg
from django.db.models.functions import Length

from catalog.common.errors import BadInput
from catalog.common.leases import Lease
from catalog.common.terminal import echo, echo_table
from finops.identity.actors import Actor
from finops.models import Tenant
from geo_site.bench.search.question_sets import Question, Text, read_set
from retrieval.embedding import indexing
from retrieval.embedding.embedders import DEFAULT_EMBEDDER
from retrieval.embedding.local_models import EMBEDDERS, RERANKER
from retrieval.extraction import extract
from retrieval.extraction.chunking import tokens_in
from retrieval.ingestion import reading
from retrieval.ingestion.collections import open_collection
from retrieval.ingestion.intake import Arrival, accept
from retrieval.models import Chunk, Collection
from retrieval.search.ranking import ranked, shortlist_for

STAGES = ("BM25", "Vectors", "Fused", "Reranked (default)")
CUT, TOP_K = 10, 5
# Reranking takes nearly all the time, so the two kinds of chunk are compared on a sample.
COMPARED = 150


def measure(folder: Path, sample: int | None) -> None:
    texts, questions = read_set(folder)
    questions = random.Random(0).sample(questions, len(questions))[:sample]
    echo("Getting the models, and ingesting.", aside=True)
    fetch_models()
    semantic = ingested("semantic", texts)
    chunks = Chunk.objects.filter(document__collection=semantic)
    size = round(chunks.aggregate(size=Avg(Length("text"), default=1))["size"])
    whole = sum(tokens_in(text.text) for text in texts)
    scores, tokens = _scores(semantic, texts, questions)
    echo(f"{len(texts)} documents, {chunks.count()} chunks, {len(questions)} queries. nDCG@{CUT}:\n")
    echo_table(STAGES, [[f"{mean(scores[stage]):.3f}" for stage in STAGES]])
    echo(
        f"\nThe top {TOP_K} passages take {tokens:,.0f} prompt tokens, and all the documents {whole:,}:"
        f" {1 - tokens / max(whole, 1):.1%} saved."
    )
    fixed, _ = _scores(ingested("fixed", texts, size), texts, questions[:COMPARED])
    echo(f"\nnDCG@{CUT} against fixed chunks of {size} characters, on {len(fixed['BM25'])} queries:\n")
    echo_table(
        ["Chunks", *STAGES],
        (
            [name, *(f"{mean(each[stage][:COMPARED]):.3f}" for stage in STAGES)]
            for name, each in {"semantic": scores, "fixed size": fixed}.items()
        ),
    )


def fetch_models() -> None:
    for model in (EMBEDDERS[DEFAULT_EMBEDDER], RERANKER):
        model.fetch()


def ndcg(ranking: Iterable[str], grades: dict[str, float]) -> float:
    """The nDCG of a ranking, in which a document ranks where its best chunk does."""

    def gain(in_order: list[float]) -> float:
        return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(in_order[:CUT], 1))

    found = [grades.get(name, 0) for name in dict.fromkeys(ranking)]
    return gain(found) / gain(sorted(grades.values(), reverse=True))


def as_file(position: int, text: Text) -> tuple[str, bytes]:
    """A text's path and content."""
    # The title is the file's name and its heading, which are indexed once. An id would be a clue.
    title = " ".join(re.split(r"[\s/_]+", text.title)).strip()
    return f"{position}/{title[:100] or '-'}.md", f"# {title}\n\n{text.text}".encode()


def ingested(name: str, texts: list[Text], fixed_size: int = 0) -> Collection:
    actor = Actor.at_the_terminal()
    collection = open_collection(actor, Tenant.DEFAULT, name)
    for position, text in enumerate(texts):
        path, content = as_file(position, text)
        arrival = Arrival(path, BytesIO(content), len(content))
        document = accept(actor, collection, arrival, is_claimed=True)
        if not fixed_size:
            reading.read_claimed(document)
        elif content.strip(b"# \n\t\r"):
            pieces = [
                replace(section, text=section.text[start : start + fixed_size])
                for section in extract(BytesIO(content), document.name)
                for start in range(0, len(section.text), fixed_size)
            ]
            reading.write(Lease(reading.waiting_documents(), document), pieces)
    if not collection.documents.ready().exists():
        raise BadInput("corpus.jsonl holds no text.")
    indexing.fill(collection.indexes.get())
    return collection


def texts_by_chunk(collection: Collection, texts: list[Text]) -> dict[int, str]:
    paths = Chunk.objects.filter(document__collection=collection).values_list("pk", "document__path")
    return {pk: texts[int(path.partition("/")[0])].id for pk, path in paths}


def _scores(
    collection: Collection, texts: list[Text], questions: list[Question]
) -> tuple[dict[str, list[float]], float]:
    """Each stage's nDCG for each question, and the mean tokens of the top passages."""
    actor, scores, tokens = Actor.at_the_terminal(), defaultdict(list), []
    text_of = texts_by_chunk(collection, texts)
    for number, question in enumerate(questions, 1):
        listed = shortlist_for(actor, [collection], question.text)
        passages = ranked(actor, listed, CUT)
        rankings = (listed.by_keywords, listed.by_vectors, listed.fused, [each.chunk_id for each in passages])
        for stage, chunk_ids in zip(STAGES, rankings, strict=True):
            scores[stage].append(ndcg((text_of[pk] for pk in chunk_ids), question.grades))
        tokens.append(sum(tokens_in(passage.text) for passage in passages[:TOP_K]))
        if number % 100 == 0:
            echo(f"{number} of {len(questions)} queries", aside=True)
    return scores, mean(tokens)
