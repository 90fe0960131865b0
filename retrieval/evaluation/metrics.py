"""Scores of one ranking. `hits` says, best first, whether each result is relevant."""

import numpy as np

from indexer.fitting.precision import average_precision_at as average_precision_at
from indexer.fitting.precision import precision_sum

RECALL_LEVELS = np.linspace(0, 1, 21)


def lenient_average_precision_at(hits: np.ndarray, k: int) -> float:
    """Over the top k, divided by the relevant results that it does hold."""
    return precision_sum(hits[:k]) / max(int(np.count_nonzero(hits[:k])), 1)


def average_precision(hits: np.ndarray, relevant: int) -> float:
    """Over the whole ranking, divided by all relevant items, as trec_eval does."""
    return precision_sum(hits) / relevant


def bullseye(hits: np.ndarray, relevant: int, *, member: bool) -> float:
    """The share of the class in the top 2 x its size. A `member` query counts, as the first."""
    size = relevant + member
    return (int(np.count_nonzero(hits[: 2 * size - member])) + member) / size


def interpolated_precision(hits: np.ndarray, relevant: int) -> np.ndarray:
    """At each of `RECALL_LEVELS`, the best precision at that recall or a higher one."""
    ranks = np.flatnonzero(hits) + 1
    precision = np.append(np.arange(1, len(ranks) + 1) / ranks, 0)
    best = np.maximum.accumulate(precision[::-1])[::-1]
    needed = np.maximum(np.ceil(RECALL_LEVELS * relevant - 1e-9).astype(int), 1)
    return best[np.minimum(needed - 1, len(ranks))]
