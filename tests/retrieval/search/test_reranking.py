import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from retrieval.embedding.local_models import RERANKER, LocalModel, running
from retrieval.search.ranking import search
from retrieval.search.reranking import read_enough
from tests.retrieval.files import add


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
    assert read_enough(20, wanted, scores.__getitem__) == scores[:read]


def rerank_as(monkeypatch, *logits):
    scores = iter(logits)
    monkeypatch.setattr(LocalModel, "is_here", property(lambda model: model is RERANKER))
    monkeypatch.setattr(running, "run_each", lambda _, pairs: [[next(scores)] for _pair in pairs])


@pytest.mark.parametrize(("logit", "first"), [(-1.9, "a.txt"), (3, "b.txt")])
def test_keywords_settle_a_near_tie_and_leave_the_floor_alone(analyst, collection, monkeypatch, logit, first):
    add(analyst, collection, "a.txt", "Refunds of late invoices.")
    add(analyst, collection, "b.txt", "Invoices come monthly.")
    rerank_as(monkeypatch, -2, logit)
    found = search(analyst, [collection], "refunds late invoices").passages
    assert (found[0].source, [each.is_relevant for each in found]) == (first, [True, True])


@pytest.mark.parametrize(("filler", "budget"), [("", None), (" Then part {} of a longer story.", 6)])
def test_copies_and_passages_over_the_budget_crowd_out_no_other(
    analyst, collection, monkeypatch, filler, budget
):
    for number in range(10):
        add(analyst, collection, f"{number}.txt", "Refund refund refund." + filler.format(number))
    add(analyst, collection, "other.txt", "A late payment.")
    rerank_as(monkeypatch, 8, *[-6] * 10)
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


def test_keywords_do_not_push_evidence_out_for_weak_matches(analyst, collection, monkeypatch):
    add(analyst, collection, "weak.txt", "Refund, refund.")
    add(analyst, collection, "evidence.txt", "Money for an invoice comes back." + " It takes a while." * 20)
    rerank_as(monkeypatch, -2.3, -2.1)
    found = search(analyst, [collection], "refund invoice deadline abroad", k=1).passages
    assert [(each.source, each.is_relevant) for each in found] == [("evidence.txt", True)]
