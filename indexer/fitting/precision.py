"""Average precision, by which fits and evaluations are both judged.

`hits` says, best first, whether each result is relevant.
"""

import numpy as np


def precision_sum(hits: np.ndarray) -> float:
    """The sum of the precision at each relevant result."""
    ranks = np.flatnonzero(hits) + 1
    return float(np.sum(np.arange(1, len(ranks) + 1) / ranks))


def average_precision_at(hits: np.ndarray, relevant: int, k: int) -> float:
    """Over the top k, divided by the most relevant results that it could hold."""
    return precision_sum(hits[:k]) / min(relevant, k)
