"""How well the floor for "no evidence" tells answerable questions from unrelated ones."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path

from catalog.common.errors import BadInput
from catalog.common.terminal import echo, echo_table
from finops.identity.actors import Actor
from geo_site.bench.search.question_sets import Question, Text, read_set
from geo_site.bench.search.ranking import TOP_K, fetch_models, ingested, texts_by_chunk
from retrieval.index.bm25 import Overlap
from retrieval.search.floor import Floor
from retrieval.search.ranking import ranked, shortlist_for

HALVES = ("Tuning", "Held out")
FLOORS = (Floor(0.03, 0.75), *(Floor(score) for score in (0.03, 0.05, 0.1, 0.2, 0.3)))


@dataclass(frozen=True)
class Half:
    texts: list[Text]
    answerable: list[Question]
    unrelated: list[Question]


@dataclass(frozen=True)
class Search:
    """The top passages that count: for an answerable question those of its answer, and otherwise all."""

    is_answerable: bool
    reranked: list[tuple[Overlap, float | None]]
    by_keywords: list[tuple[Overlap, float | None]]


def measure(folder: Path, count: int) -> None:
    halves = list(halves_of(*read_set(folder), count))
    fetch_models()
    searches = [list(_searches(name, half)) for name, half in zip(HALVES, halves, strict=True)]
    rows = [
        [
            f"score {floor.reranker_score}, or {floor.share:.0%} of the words"
            + (" (default)" if floor == Floor() else ""),
            *(cell for half in searches for cell in _errors(floor, half, has_reranker=True)),
        ]
        for floor in FLOORS
    ]
    keywords = (cell for half in searches for cell in _errors(Floor(), half, has_reranker=False))
    columns = (f"{half}: {error}" for half in HALVES for error in ("let through", "lost"))
    echo_table(["Floor", *columns], [*rows, ["keywords only", *keywords]])


def halves_of(texts: list[Text], questions: list[Question], count: int) -> Iterator[Half]:
    """Deal a set's subjects into two halves, and leave a third of each half's out of its collection."""
    subjects = sorted({text.title or text.id for text in texts})
    random.Random(0).shuffle(subjects)
    questions = random.Random(0).sample(questions, len(questions))
    for own in (subjects[::2], subjects[1::2]):
        absent, present = set(own[::3]), set(own) - set(own[::3])
        kept = [text for text in texts if (text.title or text.id) in present]
        kept_ids = {text.id for text in kept}
        absent_ids = {text.id for text in texts if (text.title or text.id) in absent}
        answerable = [each for each in questions if kept_ids & each.grades.keys()]
        unrelated = [each for each in questions if absent_ids >= each.grades.keys()]
        if not (answerable and unrelated):
            raise BadInput("The set has too few subjects with queries to be halved.")
        yield Half(kept, answerable[:count], unrelated[:count])


def _searches(name: str, half: Half) -> Iterator[Search]:
    echo(f"{name}: {len(half.answerable) + len(half.unrelated)} queries", aside=True)
    actor, collection = Actor.at_the_terminal(), ingested(name, half.texts)
    text_of = texts_by_chunk(collection, half.texts)
    for question in (*half.answerable, *half.unrelated):
        listed = shortlist_for(actor, [collection], question.text)
        answers = {pk for pk, text in text_of.items() if text in question.grades}
        counted = answers or text_of.keys()
        top = [each for each in ranked(actor, listed, TOP_K)[:TOP_K] if each.chunk_id in counted]
        overlap_of = listed.matches.overlap_of
        yield Search(
            question in half.answerable,
            [(overlap_of(each.chunk_id), each.reranker_score) for each in top],
            [(overlap_of(pk), None) for pk in list(listed.by_keywords)[:TOP_K] if pk in counted],
        )


def _errors(floor: Floor, searches: list[Search], *, has_reranker: bool) -> Iterator[str]:
    """How many unrelated questions got evidence, and then how many answerable ones did not get theirs."""
    for is_answerable in (False, True):
        own = [each for each in searches if each.is_answerable == is_answerable]
        tops = (each.reranked if has_reranker else each.by_keywords for each in own)
        yield f"{sum(any(starmap(floor.admits, top)) != is_answerable for top in tops)} of {len(own)}"
