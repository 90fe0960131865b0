"""Which images are far from all the others, by the collection's own standard."""

import numpy as np

from indexer.store.rows import NONE
from retrieval.audit.graph import Graph

NEAREST = 3  # so that two strays of one kind do not hide each other
FEWEST = 8  # images, to tell what is usual
UNUSUAL = 3.0
QUARTILE = 0.6745  # of the normal distribution, in standard deviations
LEAST_SPREAD = 0.05  # in the logarithm: in a uniform collection, 1% farther is not unusual


def outlier_scores(graph: Graph) -> np.ndarray:
    """By how many standard deviations each line's nearest images are farther than is usual.

    The median and upper quartile of the log distance set the scale, so outliers do not move it.
    A few images tell it only roughly, so it is widened for them.
    There are no scores if the collection is too small to tell.
    """
    if len(graph.rows) < FEWEST or (graph.rows[:, NEAREST - 1] == NONE).any():
        return np.empty(0)
    logs = np.log(graph.distances[:, :NEAREST].mean(1, float) + np.finfo(np.float32).tiny)
    median, upper = np.quantile(logs, [0.5, 0.75])
    spread = (upper - median) / QUARTILE * (1 + 1 / np.sqrt(len(logs)))
    return (logs - median) / max(spread, LEAST_SPREAD)
