"""Reranking, which is nearly all of a search's time. It reads only as far down the shortlist as it must."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

FEWEST_READ, READ_AT_ONCE = 8, 2
# The next three are in the reranker's logits. A whole point of the fused score is worth this many:
FUSED_WEIGHT = 4
# Reading goes on while the next passage would come first with this score,
GOOD = 2
# or while one of the last that were read has this one, since there may be more like it.
RELEVANT = 0


@dataclass(frozen=True)
class Reranked:
    logit: float
    # How far its fused score is behind the best one's.
    lag: float

    @property
    def merit(self) -> float:
        return self.logit - FUSED_WEIGHT * self.lag

    @property
    def score(self) -> float:
        """What passages are ordered by, from 0 to 1."""
        return _probability(self.merit)

    @property
    def reranker_score(self) -> float:
        return _probability(self.logit)


def rerank(fused: Sequence[float], wanted: int, read: Callable[[slice], list[float]]) -> list[Reranked]:
    """Score the first `wanted` passages or more. `fused` is best first, and `read` gives their logits."""
    lags = [fused[0] - each for each in fused]
    done: list[Reranked] = []
    count = max(wanted, FEWEST_READ)
    while len(done) < len(lags) and (not done or _is_worth_reading(done, lags[len(done)])):
        some = slice(len(done), len(done) + count)
        done += map(Reranked, read(some), lags[some])
        count = READ_AT_ONCE
    return done


def _is_worth_reading(done: list[Reranked], next_lag: float) -> bool:
    could_come_first = Reranked(GOOD, next_lag).merit > max(each.merit for each in done)
    return could_come_first or any(each.logit >= RELEVANT for each in done[-READ_AT_ONCE:])


def _probability(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))
