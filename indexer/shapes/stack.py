"""Many Shapes of one recipe in their stored form, and the distances from a query to them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indexer.shape import Shape
from indexer.shapes.recipe import Recipe
from indexer.transport.nearest import Stored, distances, floors
from indexer.transport.packed import WEIGHT_UNITS, pack, unpack
from indexer.transport.probe import Probe, probe_of


@dataclass(frozen=True, eq=False)
class Stack:
    """Shapes of one recipe and size: `packed` codes and, if weighted, uint16 (N, n) `weights`."""

    recipe: Recipe
    points: int
    packed: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, recipe: Recipe, shapes: list[Shape]) -> "Stack":
        """Stack Shapes, rounding them to the stored precision."""
        codes, weights = zip(*map(recipe.encode, shapes), strict=True)
        mass = np.array(weights) if recipe.weighted else None
        return cls(recipe, len(shapes[0]), pack(np.array(codes)), mass)

    def __len__(self) -> int:
        return len(self.packed)

    def take(self, rows: np.ndarray | slice) -> "Stack":
        """A stack of some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return Stack(self.recipe, self.points, self.packed[rows], weights)

    def with_rows(self, rows: list[int], other: "Stack") -> "Stack":
        """A copy in which those rows are the Shapes of `other`."""
        copy = self.take(np.arange(len(self)))
        copy.packed[rows] = other.packed
        if copy.weights is not None:
            copy.weights[rows] = other.weights
        return copy

    def codes(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray | None]:
        """The int8 (N, n, d) codes of some rows, and their weights."""
        weights = None if self.weights is None else self.weights[rows]
        return unpack(self.packed[rows], self.points, self.recipe.dimensions), weights

    def shape(self, row: int) -> Shape:
        """The Shape in `row`."""
        codes, weights = self.codes(slice(row, row + 1))
        return self.recipe.decode(codes[0], None if weights is None else weights[0])

    def probe(self, query: Shape) -> Probe:
        """Prepare a Shape of this recipe and size for `distances`."""
        posed = self.recipe.posed_points(query) / self.recipe.step
        return probe_of(posed[None], query.weights[None])

    def posed(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Some rows' (N, P, n, d) points in every pose, in stored steps, and their weights."""
        (codes, weights), poses = self.codes(rows), self.recipe.poses
        points = codes[:, None]
        if len(poses) > 1:
            centre = self.recipe.centre / self.recipe.step
            points = (points - centre) @ poses.transpose(0, 2, 1) + centre
        return points, None if weights is None else weights / WEIGHT_UNITS

    def probes(self, rows: np.ndarray) -> Probe:
        """The Shapes in `rows`, as a batch of queries."""
        points, weights = self.posed(rows)
        return probe_of(points, np.array(1 / self.points) if weights is None else weights)

    @cached_property
    def stored(self) -> Stored:
        """The Shapes as `transport.nearest` takes them."""
        return Stored.of(self.points, self.packed, self.weights)

    def distances(
        self,
        probe: Probe,
        rows: np.ndarray,
        k: int,
        cutoff: float = math.inf,
        jobs: int | None = 1,
        poses: np.ndarray | None = None,
    ) -> np.ndarray:
        """The least EMD to each of `rows`, or infinity, over all poses or those in `poses` (C, P).

        Infinity means that a row is beyond `cutoff`, or that k of these rows are strictly nearer.
        """
        step = self.recipe.step
        found = distances(probe, self.stored, rows, k, cutoff / step, jobs, poses)
        found *= step
        found[found > cutoff] = math.inf
        return found

    def floors(self, probe: Probe, jobs: int | None = 1) -> np.ndarray:
        """A lower bound on the distance to every row."""
        rows = np.arange(len(self))
        steps = floors(probe, self.stored, rows, math.inf, jobs)
        return steps * self.recipe.step
