"""The median point-set of Ding and Xu: the m weighted points with the least EMD to many sets.

Section numbers are those of "Finding Median Point-Set Using Earth Mover's Distance".
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from indexer.errors import InvalidInputError, check_choice, check_count
from indexer.prototypes.descent import ALIGNMENT_STEPS, Descent, Effort, aligned, recentred
from indexer.prototypes.locations import k_medians, relocated
from indexer.shape import Shape
from indexer.transport.alignment import align_all, starting_poses
from indexer.transport.distance import check_comparable
from indexer.transport.matching import Batch, Matching, check_range
from indexer.transport.motion import DEFAULT_BOUNDS, Bounds, Freedom

__all__ = ["Bounds", "Effort", "Median", "median_point_set"]

WEIGHTS = ("auto", "equal", "free")
DEFAULT_EFFORT = Effort()
JURY = 12  # the inputs by which candidates for the first estimate are compared
POLISHES = 2  # location steps over all inputs after a merge
CALIPERS = np.exp(1j * np.pi * np.arange(32) / 32)  # the greatest width is the diameter, to 0.2%


@dataclass(frozen=True, eq=False)
class Median:
    """A prototype. `objective` is the sum over the inputs of their EMD to it, once transformed.

    `history` is the objective of the first estimate and after every step that was kept.
    """

    shape: Shape
    objective: float
    history: tuple[float, ...]


def median_point_set(
    shapes: Iterable[Shape],
    m: int,
    family: str = "affine",
    seed: int = 0,
    *,
    weights: str = "auto",
    effort: Effort = DEFAULT_EFFORT,
    bounds: Bounds = DEFAULT_BOUNDS,
    starts: int = 1,
    mirror: bool = False,
) -> Median:
    """The prototype of `shapes`, each of which may move by a transformation of `family`.

    It has `m` points, or as many as the inputs have together if that is fewer. Its weights sum to
    1, as each input's are made to, and it has the inputs' typical position, pose and size.

    weights: `free` are optimised, and some may come out 0. `equal` stay equal. `auto` is `equal` if
        every input has m points of equal weight, which keeps the result on the fast solver.
    bounds, starts, mirror: as for `align`.
    """
    if not isinstance(shapes, Iterable):
        raise InvalidInputError(f"shapes must be a list of Shapes, not {type(shapes).__name__}")
    shapes = list(shapes)
    check_comparable(shapes)
    if not shapes:
        raise InvalidInputError("a median needs at least one Shape")
    if not isinstance(effort, Effort):
        raise InvalidInputError(f"effort must be an Effort, not {type(effort).__name__}")
    m = min(check_count("m", m), sum(map(len, shapes)))
    rng = np.random.default_rng(check_count("seed", seed, least=0))
    freedom = Freedom.of(family, bounds)
    equal = check_choice("weights", weights, WEIGHTS) == "equal" or (
        weights == "auto" and all(shape.equal_weights and len(shape) == m for shape in shapes)
    )
    if len(starting_poses(freedom, starts, mirror)) > 1:
        units = [Shape(s.points, s.weights / s.weights.sum(), layout=s.layout) for s in shapes]
        posed = align_all(units[0], units, family, bounds=bounds, starts=starts, mirror=mirror)
        shapes = [_posed(shape, found.matrix) for shape, found in zip(shapes, posed, strict=True)]
    problem = Problem(m, freedom, equal, effort, *_typical_frame(shapes, freedom))
    return problem.solve([shapes[i] for i in rng.permutation(len(shapes))], rng)


@dataclass(frozen=True)
class Problem:
    """What is asked, and the `centre` and `diameter` to which the family brings every input."""

    m: int
    freedom: Freedom
    equal: bool
    effort: Effort
    centre: complex
    diameter: float

    def solve(self, shapes: Sequence[Shape], rng: np.random.Generator) -> Median:
        """The median of Shapes that are in random order."""
        estimate = self._first_estimate(shapes, rng)
        if len(self._groups(shapes)) == 1:
            return self._descend(shapes, estimate)

        objective, _ = self._review(shapes, estimate)
        history, trial = [objective], self._merge(shapes, estimate)
        for _ in range(1 + POLISHES):
            objective, polished = self._review(shapes, trial)
            if objective >= history[-1]:
                break
            history.append(objective)
            estimate, trial = trial, polished
        return Median(estimate, history[-1], tuple(history))

    def _first_estimate(self, shapes: Sequence[Shape], rng: np.random.Generator) -> Shape:
        """The best of a few inputs, cut to m points by k-medians (section 4.2).

        Each is within three times the optimum with probability one half.
        """
        candidates = []
        for shape in shapes[: self.effort.candidates]:
            batch = self._batch([shape])
            points = batch.points.copy()
            if self.freedom.shifts:
                points[:, :2] = (batch.rest[:, 0] + self.centre).view(float).reshape(-1, 2)
            points, shares = k_medians(points, batch.weights, self.m, rng)
            candidates.append(Shape(points, None if self.equal else shares, layout=shape.layout))
        if len(candidates) == 1:
            return candidates[0]
        jury = self._batch(shapes[-JURY:])
        return min(
            candidates,
            key=lambda candidate: (
                aligned(self._start(jury, candidate), self.effort.tolerance, ALIGNMENT_STEPS).total
            ),
        )

    def _descend(self, shapes: Sequence[Shape], estimate: Shape) -> Median:
        start = self._start(self._batch(shapes), estimate)
        descent = Descent(start, self.effort, self.centre).run(free_weights=not self.equal)
        best = descent.best
        shape = Shape(best.fixed, best.demand, layout=estimate.layout)
        return Median(shape, best.total, tuple(descent.history))

    def _merge(self, shapes: Sequence[Shape], estimate: Shape) -> Shape:
        """The median of the medians of groups, on as many levels as it takes (section 5.3).

        A group starts from the median of the one before, which is nearly its own.
        """
        medians = []
        for group in self._groups(shapes):
            estimate = self._descend(group, estimate).shape
            medians.append(estimate)
        return estimate if len(medians) == 1 else self._merge(medians, estimate)

    def _review(self, shapes: Sequence[Shape], estimate: Shape) -> tuple[float, Shape]:
        """The objective over all inputs, and the mean of every group's next locations."""
        objective, points = 0.0, np.zeros_like(estimate.points)
        for group in self._groups(shapes):
            matching = aligned(self._start(self._batch(group), estimate), self.effort.tolerance)
            objective += matching.total
            points += relocated(recentred(matching, self.centre)).fixed * len(group)
        return objective, Shape(points / len(shapes), estimate.weights, layout=estimate.layout)

    def _groups(self, shapes: Sequence[Shape]) -> list[Sequence[Shape]]:
        """As few groups as the effort allows, of even size so that their medians count alike."""
        count = -(-len(shapes) // (self.effort.group or len(shapes)))
        return [shapes[first::count] for first in range(count)]

    def _batch(self, shapes: Sequence[Shape]) -> Batch:
        batch = Batch.of(shapes, self.freedom)
        if not self.freedom.scales:
            return batch
        return batch.resized(np.array([_diameter(shape) for shape in shapes]), self.diameter)

    def _start(self, batch: Batch, estimate: Shape) -> Matching:
        demand = None if self.equal else estimate.weights
        return Matching.start(batch, estimate.points, demand, self.centre).with_context()


def _posed(shape: Shape, matrix: np.ndarray) -> Shape:
    """Turn or mirror a Shape about its centre as `matrix` does, keeping its size and slant."""
    left, _, right = np.linalg.svd(matrix)
    return shape.transformed(left @ right, _centre(shape) - left @ right @ _centre(shape))


def _centre(shape: Shape) -> np.ndarray:
    return shape.weights @ shape.positions / shape.weights.sum()


def _typical_frame(shapes: Sequence[Shape], freedom: Freedom) -> tuple[complex, float]:
    """The inputs' median centre and median diameter, as far as the family can change them."""
    if not freedom.shifts:
        return 0j, 0.0
    for shape in shapes:
        check_range(shape.points, freedom)
    centres = [_centre(shape) for shape in shapes]
    diameter = np.median([_diameter(shape) for shape in shapes]) if freedom.scales else 0
    return complex(*np.median(centres, axis=0)), float(diameter)


def _diameter(shape: Shape) -> float:
    along = shape.positions[shape.weights > 0] @ np.array([CALIPERS.real, CALIPERS.imag])
    return float((along.max(axis=0) - along.min(axis=0)).max())
