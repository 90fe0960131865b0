"""Which labels the neighbours contradict, and how surely.

An image's distance to a class is the geometric mean of those to its few nearest members, and its
margin says how much farther its own class is than the nearest other. What a margin means differs
between collections, so some images are also tried under a decoy label, which is wrong for certain.
The real margins that look like the decoys' give the number of wrong labels, and the decoys tell
how that number spreads over the ranking.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import bdtr

from indexer.store.rows import NONE, RowSet
from retrieval.audit.graph import Graph, Searcher

WITNESSES = 3
BEYOND = 1.1  # a witness that a list lacks is taken to be this much farther than its end
DECOYS = 1000
MOST_DECOYS = 0.97  # a margin below that of so many decoys is no evidence of wrong labels
SIGNIFICANCE = 0.05
STARK, CLOSE = np.log(2.0), np.log(1.3)  # margins: that of a plain slip, and of a close call
RARE = 0.15
LIKELY = 0.5


class Doubts(NamedTuple):
    """Rows, most doubtful first, each with its margin as a ratio, the chance that its label is
    wrong, and its nearest image in the nearest other class and in its own."""

    rows: np.ndarray
    ratios: np.ndarray
    chances: np.ndarray
    lookalikes: np.ndarray
    classmates: np.ndarray


@dataclass(frozen=True, eq=False)
class _Cases:
    """Images under some labels: their nearest `mates` in that class, and the nearest rival class.

    A class's distance is a mean of logarithms, over `needed` witnesses for that of the label.
    """

    mates: Graph
    ends: np.ndarray
    needed: np.ndarray
    lookalikes: np.ndarray
    rival_distances: np.ndarray

    def margins(self, trusted: np.ndarray) -> np.ndarray:
        """Positive where the rival is nearer; minus infinity without a rival or without a mate."""
        mates = self.mates.keeping(trusted[self.mates.rows])
        alone = mates.rows[:, 0] == NONE
        mates.distances[alone] = self.mates.distances[alone]
        lost = np.isfinite(self.mates.distances).sum(1) - np.isfinite(mates.distances).sum(1)
        needed = np.clip(self.needed - lost, 1, WITNESSES)
        margins = _class_distance(mates, self.ends, needed) - self.rival_distances
        return np.where(self.mates.rows[:, 0] == NONE, -np.inf, margins)


@dataclass(frozen=True, eq=False)
class LabelJudge:
    """`graph` holds the nearest others of each of `voters`, but for copies, which share `families`.

    `codes` is the class of each row.
    """

    searcher: Searcher
    voters: RowSet
    graph: Graph
    codes: np.ndarray
    families: np.ndarray

    def doubts(self, seed: int) -> Doubts:
        """The voters that lie nearer to another class than to their own."""
        rows, keys = self.voters.rows, self.searcher.snapshot.keys
        own = self.codes[rows]
        if len(np.unique(own)) < 2:
            return Doubts(*[rows[:0]] * len(Doubts._fields))
        real = self._cases("Checking labels", np.arange(len(rows)), own)
        decoys = self._cases("Trying wrong labels", *self._decoys(seed))
        trusted = np.ones(len(self.codes), bool)
        for _ in range(2):  # wrong labels vouch for each other, until the first round finds them
            margins = real.margins(trusted)
            lines = np.lexsort((keys[rows], -margins))[: np.count_nonzero(margins > 0)]
            chances = _chances(margins[lines], decoys.margins(trusted))
            chances = np.maximum(chances, LIKELY * (margins[lines] >= _stark(margins[lines])))
            trusted[rows[lines]] = chances < LIKELY
        ratios, classmates = np.exp(margins[lines]), real.mates.rows[lines, 0]
        return Doubts(rows[lines], ratios, chances, real.lookalikes[lines], classmates)

    def _decoys(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Lines of the graph, each with another class of the collection."""
        rng, own = np.random.default_rng(seed), self.codes[self.voters.rows]
        classes = np.unique(own)
        mixed = np.argsort(self.searcher.snapshot.keys[self.voters.rows])
        lines = np.tile(mixed, 4)[:DECOYS]
        places = classes.searchsorted(own[lines]) + rng.integers(1, len(classes), len(lines))
        return lines, classes[places % len(classes)]

    def _cases(self, stage: str, lines: np.ndarray, labels: np.ndarray) -> _Cases:
        codes, graph, rows = self.codes, self.graph.take(lines), self.voters.rows[lines]
        sizes, ends = np.bincount(codes[self.voters.mask]), _ends(graph)
        needed = np.maximum(sizes[labels] - (codes[rows] == labels), 1)
        mates = graph.keeping(codes[graph.rows] == labels[:, None])
        lookalikes, rival_distances = _nearest_rivals(graph, ends, codes, labels, sizes)

        @lru_cache(maxsize=8)
        def members(label: int) -> RowSet:
            return self.voters & (codes == label)

        # A list tells only that a missing class is beyond its end. Ask how far, where that matters.
        asked = np.flatnonzero(_class_distance(mates, ends, needed) > rival_distances)
        asked = asked[np.argsort(labels[asked], kind="stable")]
        found = self.searcher.nearest(stage, rows[asked], lambda at: members(labels[asked[at]]))
        found = found.one_of_each(self.families, self.families[rows[asked]])
        (mates.rows[asked], mates.distances[asked]), ends[asked] = found, _ends(found)
        return _Cases(mates, ends, needed, lookalikes, rival_distances)


def _ends(graph: Graph) -> np.ndarray:
    """The distance at which to count a witness that a list lacks."""
    return BEYOND * graph.distances.max(1, where=graph.rows != NONE, initial=0)


def _class_distance(members: Graph, ends: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """The mean log distance to the first `needed` of each line, or to all the witnesses."""
    distances = np.minimum(members.distances[:, :WITNESSES], ends[:, None])
    logs = np.log(np.maximum(distances, np.finfo(np.float32).tiny), dtype=float)
    return logs.mean(1, where=np.arange(WITNESSES) < needed[:, None])


def _nearest_rivals(
    graph: Graph, ends: np.ndarray, codes: np.ndarray, labels: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In each list, the first row of the nearest class but `labels`, and that class's distance."""
    best, least = np.full(len(labels), NONE), np.full(len(labels), np.inf)
    for rows in graph.one_of_each(codes, labels).rows.T:
        lines = np.flatnonzero(rows != NONE)
        rivals, lists = codes[rows[lines]], graph.take(lines)
        members = lists.keeping(codes[lists.rows] == rivals[:, None])
        distances = _class_distance(members, ends[lines], sizes[rivals])
        nearer = distances < least[lines]
        best[lines[nearer]], least[lines[nearer]] = rows[lines[nearer]], distances[nearer]
    return best, least


def _stark(margins: np.ndarray) -> float:
    """The positive margin that counts by itself: slips between like classes miss the decoys.

    Where classes lie so far apart that close calls are rare among these, it is any beyond them.
    """
    return CLOSE if len(margins) and np.mean(margins < CLOSE) < RARE else STARK


def _chances(margins: np.ndarray, decoys: np.ndarray) -> np.ndarray:
    """For positive margins in falling order, the chance that each comes from a wrong label."""
    decoys = np.sort(decoys[np.isfinite(decoys)])
    if not (len(margins) and len(decoys)):
        return np.zeros(len(margins))
    shares = 1 - decoys.searchsorted(margins) / len(decoys)  # of the decoys, down to each rank
    ranks, high = np.arange(1, len(margins) + 1), np.count_nonzero(shares <= 0.5)
    # Wrong labels alone would put about this share of a list above the decoys' median. The longest
    # list that does not fall clearly short of that is taken to hold little else.
    usual = 0.5 / np.maximum(shares, 0.5)
    pure = (bdtr(np.minimum(high, ranks), ranks, usual) >= SIGNIFICANCE) & (shares <= MOST_DECOYS)
    if not pure.any():
        return np.zeros(len(margins))
    last = np.flatnonzero(pure)[-1]
    expected = shares * (ranks[last] / max(shares[last], 0.5))  # wrong labels down to each rank
    chances = isotonic_regression(np.diff(expected, prepend=0), increasing=False).x
    # A few margins give a rough slope: it neither drops one of them nor makes one certain.
    return chances.clip(LIKELY * (ranks <= ranks[last]), (ranks[last] + 1) / (ranks[last] + 2))
