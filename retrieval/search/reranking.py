"""Reranking, which is nearly all of a search's time. It reads only as far down the shortlist as it must."""

import math
from collections.abc import Callable

FEWEST_READ, READ_AT_ONCE = 8, 2
# These are in the reranker's logits. Reading goes on until a passage is a clear answer,
CLEAR_ANSWER = 2
# and while one of the last that were read is relevant, since there may be more like it.
RELEVANT = 0
# What a passage with none of the query's words loses against the best by keywords. It settles near ties.
KEYWORD_WEIGHT = 2


def read_enough(listed: int, wanted: int, read: Callable[[slice], list[float]]) -> list[float]:
    """The logits of the first `wanted` of the `listed` passages, and of more while more may come."""
    logits = read(slice(max(wanted, FEWEST_READ)))
    while len(logits) < listed and (max(logits) < CLEAR_ANSWER or max(logits[-READ_AT_ONCE:]) >= RELEVANT):
        logits += read(slice(len(logits), len(logits) + READ_AT_ONCE))
    return logits


def score_of(logit: float, share_of_best_bm25: float = 1) -> float:
    """A score from 0 to 1."""
    return 1 / (1 + math.exp(KEYWORD_WEIGHT * (1 - share_of_best_bm25) - logit))
