import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from retrieval.embedding.local_models import RERANKER, LocalModel, running
from retrieval.search.ranking import search
from retrieval.search.reranking import rerank
from tests.retrieval.files import add

FUSED = [1 - place / 50 for place in range(20)]


@pytest.mark.parametrize(
    ("logits", "wanted", "read"),
    [
        ({0: 8}, 5, 8),
        ({0: 8}, 11, 11),
        ({}, 5, 20),
        ({0: -1, 14: 8}, 5, 18),
        (dict.fromkeys(range(12), 8), 5, 14),
    ],
    ids=["a clear answer", "many are wanted", "no answer", "a late answer", "many answers"],
)
def test_the_reranker_reads_on_only_while_more_may_come(logits, wanted, read):
    scores = [logits.get(place, -6) for place in range(20)]
    assert [each.logit for each in rerank(FUSED, wanted, scores.__getitem__)] == scores[:read]


def test_the_fused_score_settles_a_near_tie_and_leaves_the_floors_score_alone():
    first, close, clear = rerank([1, 0.5, 0.5], 5, [0.0, 0.5, 5.0].__getitem__)
    assert clear.score > first.score > close.score
    assert close.reranker_score > first.reranker_score == 0.5


@pytest.mark.parametrize(("filler", "budget"), [("", None), (" Then part {} of a longer story.", 6)])
def test_copies_and_passages_over_the_budget_crowd_out_no_other(
    analyst, collection, monkeypatch, filler, budget
):
    for number in range(10):
        add(analyst, collection, f"{number}.txt", "Refund refund refund." + filler.format(number))
    add(analyst, collection, "other.txt", "A late payment.")
    monkeypatch.setattr(LocalModel, "is_here", property(lambda model: model is RERANKER))
    logits = iter([8, *[-6] * 10])
    monkeypatch.setattr(running, "run_each", lambda _, pairs: [[next(logits)] for _pair in pairs])
    found = search(analyst, [collection], "refund longer story payment", k=2, token_budget=budget)
    assert "other.txt" in [each.source for each in found.passages]


def test_searches_at_once_run_no_more_models_than_there_are_cores(monkeypatch):
    def run(_model, text):
        time.sleep(0.001)
        return text, threading.get_ident()

    monkeypatch.setattr(running, "_run", run)
    with ThreadPoolExecutor(12) as callers:
        results = list(callers.map(lambda _: running.run_each(RERANKER, "abcd"), range(12)))
    assert all([text for text, _ in each] == list("abcd") for each in results)
    assert len({thread for each in results for _, thread in each}) <= os.cpu_count()
