"""Ranking by a random walk from the query over the collection's neighbour graph.

An image scores highly if many short chains of close neighbours lead to it, even where its own EMD
from the query is large. The walk follows only mass that matters, so it stays local.
"""

import math

import numpy as np

from indexer.runtime.kernel import kernel, routine

NEIGHBOURS = 12
INBOUND = 12  # room in each row for links from images that are not among its own neighbours
RANK_OFFSET = 3.0  # a link's strength falls as 1 / (this + its rank, from 0)
SHARPNESS = 1.0  # and as exp(-this * the squared distance, in units of the local spacing)
LEAST_CLOSENESS = 1e-6  # the floor of that factor, so that no image is cut off
ONE_WAY = 1.0  # the worth of each end of a link, beside the geometric mean of both
SURVIVAL = 0.95  # the share of the walk that takes another step
STEPS = 25
LEAST_MASS = 1e-6  # less than this share of the walk goes no further
REACH = 1024  # the most rows that a walk visits
NEARNESS = 2.0  # a score is multiplied by (spacing / EMD) to this power, where that exceeds 1
TINY = 1e-12


class Diffusion:
    """`neighbours` int32 (N, K) and their `distances`: nearest first, padded with -1 and inf."""

    def __init__(self, neighbours: np.ndarray, distances: np.ndarray) -> None:
        self._distances = np.array(distances, np.float32, order="C")
        self._spacing = _spacing(self._distances)
        self._links, self._weights = _link(
            np.array(neighbours, np.int32, order="C"), self._distances, self._spacing
        )
        self._degrees = self._weights.sum(1) + np.float32(TINY)

    def rank(
        self, rows: np.ndarray, distances: np.ndarray, *, exclude: int = -1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows that a query reaches and their scores, highest first.

        `rows` are the query's nearest, nearest first, with their EMDs. All of them are returned,
        and any at distance 0 come first. `exclude` is the query's own row, if it has one.
        """
        rows, distances = np.asarray(rows, np.int64), np.asarray(distances, np.float64)
        usable = (rows >= 0) & (rows != exclude) & np.isfinite(distances)
        rows, distances = rows[usable], distances[usable]
        if not len(rows):
            return rows, distances
        spacing = distances[:NEIGHBOURS].mean() + TINY
        seeds = _seeds(self._distances, self._spacing, rows, distances, spacing)
        reached, visits = _walk(
            self._links, self._weights, self._degrees, rows, seeds / seeds.sum()
        )
        scores = visits / np.sqrt(self._degrees[reached])  # or well-linked images would always win
        scores[: len(rows)] *= np.maximum(spacing / (distances + TINY), 1) ** NEARNESS
        scores[: len(rows)][distances == 0] = np.inf
        order = np.argsort(-scores, kind="stable")
        order = order[reached[order] != exclude]
        return reached[order], scores[order]


def _spacing(distances: np.ndarray) -> np.ndarray:
    """Each row's mean distance to its neighbours."""
    known = np.isfinite(distances)
    return distances.sum(1, where=known) / np.maximum(known.sum(1), 1) + TINY


@routine
def _strength(rank: int, returned: int, apart: float) -> float:
    """A link's weight, from its rank at each end (-1 if not returned) and its squared length."""
    out = 1 / (RANK_OFFSET + rank)
    back = 1 / (RANK_OFFSET + returned) if returned >= 0 else 0.0
    closeness = max(math.exp(-SHARPNESS * apart), LEAST_CLOSENESS)
    return closeness * (math.sqrt(out * back) + ONE_WAY * (out + back))


@kernel
def _seeds(
    known: np.ndarray, spacing: np.ndarray, rows: np.ndarray, distances: np.ndarray, own: float
) -> np.ndarray:
    """The query's first step, along the links that it would have as a member."""
    seeds = np.empty(len(rows))
    for rank in range(len(rows)):
        returned = -1
        for place in range(known.shape[1] - 1, -1, -1):
            if np.float32(distances[rank]) <= known[rows[rank], place]:
                returned = place
        seeds[rank] = _strength(rank, returned, distances[rank] ** 2 / (own * spacing[rows[rank]]))
    return seeds


@kernel
def _link(
    neighbours: np.ndarray, distances: np.ndarray, spacing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The undirected graph as (N, K + INBOUND) rows and weights; a weight of 0 is no link."""
    size, k = neighbours.shape
    links = np.zeros((size, k + INBOUND), np.int32)
    weights, inbound = np.zeros((size, k + INBOUND), np.float32), np.zeros(size, np.int32)
    for rank in range(k):  # the nearest first, since room for inbound links may run out
        for row in range(size):
            other = neighbours[row, rank]
            if other < 0:
                continue
            returned = -1
            for place in range(k):
                if neighbours[other, place] == row:
                    returned = place
            apart = distances[row, rank] ** 2 / (spacing[row] * spacing[other])
            weight = _strength(rank, returned, apart)
            links[row, rank], weights[row, rank] = other, weight
            if returned < 0 and inbound[other] < INBOUND:
                links[other, k + inbound[other]], weights[other, k + inbound[other]] = row, weight
                inbound[other] += 1
    return links, weights


@kernel
def _walk(
    links: np.ndarray, weights: np.ndarray, degrees: np.ndarray, rows: np.ndarray, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows reached, `rows` first, and the mass that visits each over all the steps."""
    slots = np.zeros(len(links), np.int32)  # a row's place in `reached`, plus 1
    reached, visits = np.empty(REACH + len(rows), np.int64), np.zeros(REACH + len(rows))
    mass, arriving = np.zeros(len(reached)), np.zeros(len(reached))
    count = len(rows)
    for at in range(count):
        reached[at], arriving[at], slots[rows[at]] = rows[at], seeds[at], at + 1
    for step in range(STEPS):
        for at in range(count):
            mass[at], arriving[at] = arriving[at], 0.0
            visits[at] += mass[at] * SURVIVAL**step
        for at in range(count):
            if mass[at] < LEAST_MASS:
                continue
            row = reached[at]
            share = mass[at] / degrees[row]
            for place in range(links.shape[1]):
                other, weight = links[row, place], weights[row, place]
                if weight > 0 and slots[other] == 0 and count < len(reached):
                    reached[count], slots[other] = other, count + 1
                    count += 1
                if slots[other]:
                    arriving[slots[other] - 1] += share * weight
    return reached[:count], visits[:count]
