"""The median point-set of Ding and Xu: the m weighted points with the least EMD to many sets.

Section numbers are those of "Finding Median Point-Set Using Earth Mover's Distance".
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from indexer.errors import InvalidInputError, check_choice, check_count
from indexer.prototypes.descent import ALIGNMENT_STEPS, Descent, Effort, aligned, recentred
from indexer.prototypes.locations import k_medians, relocated
from indexer.runtime.threads import spans
from indexer.shape import Shape
from indexer.transport.alignment import align_all, starting_poses
from indexer.transport.distance import check_comparable
from indexer.transport.matching import Batch, Matching
from indexer.transport.motion import DEFAULT_BOUNDS, Bounds, Freedom

__all__ = ["Bounds", "Effort", "Median", "median_point_set"]

WEIGHTS = ("auto", "equal", "free")
FEW = 40  # sets for which the weight program is quick
JURY = 12  # the inputs by which candidates for the first estimate are compared
FRAME_BATCH = 256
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
    effort: Effort | None = None,
    bounds: Bounds = DEFAULT_BOUNDS,
    starts: int = 1,
    mirror: bool = False,
) -> Median:
    """The prototype of `shapes`, each of which may move by a transformation of `family`.

    It has `m` points, or as many as the inputs have together if that is fewer. Its weights sum to
    1, as each input's are made to, and it has the inputs' typical position, pose and size.

    weights: `free` are optimised, and some may come out 0. `equal` stay equal. `auto` is `equal` if
        every input has m points of equal weight, which keeps the result on the fast solver.
    effort: by default `Effort()`. For many sets and no alignment the weight program is left out,
        since there it would be nearly all of the time; the weights are then only estimated.
    bounds, starts, mirror: as for `align`.
    """
    if not isinstance(shapes, Iterable):
        raise InvalidInputError(f"shapes must be a list of Shapes, not {type(shapes).__name__}")
    shapes = list(shapes)
    check_comparable(shapes)
    if not shapes:
        raise InvalidInputError("a median needs at least one Shape")
    if effort is None:
        effort = Effort(weight_rounds=int(family != "none" or len(shapes) <= FEW))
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


@dataclass(frozen=True, eq=False)
class Review:
    """An estimate's objective over all inputs, each group's moves, and a better estimate to try."""

    estimate: Shape
    objective: float
    moves: list[np.ndarray]
    proposal: Shape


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

        first = self._review(shapes, estimate)
        merged = self._review(shapes, self._merge(shapes, estimate))
        polished = self._review(shapes, merged.proposal, merged.moves)
        best, history = first, [first.objective]
        for review in (merged, polished):
            if review.objective < best.objective:
                best = review
                history.append(review.objective)
        return Median(best.estimate, best.objective, tuple(history))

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

        A group starts from the median of the one before, which is nearly its own. So the weight
        program, the slowest step by far, and the jumps are for each level's first group only.
        """
        medians: list[Shape] = []
        later = replace(
            self,
            effort=replace(
                self.effort, searches=min(self.effort.searches, 1), weight_rounds=0, jump=False
            ),
        )
        for group in self._groups(shapes):
            estimate = (later if medians else self)._descend(group, estimate).shape
            medians.append(estimate)
        return estimate if len(medians) == 1 else self._merge(medians, estimate)

    def _review(
        self, shapes: Sequence[Shape], estimate: Shape, known: Sequence[np.ndarray] = ()
    ) -> Review:
        """Score an estimate a group at a time, from the `known` moves of an earlier review if any.

        The proposal is the mean of the locations that each group would take next.
        """
        objective, moves, points = 0.0, [], np.zeros_like(estimate.points)
        for index, group in enumerate(self._groups(shapes)):
            matching = self._start(self._batch(group), estimate)
            if known and self.freedom.shifts:
                matching = matching.moved(known[index]).with_context()
            matching = aligned(matching, self.effort.tolerance, search=not known)
            objective += matching.total
            moves.append(matching.moves)
            points += relocated(recentred(matching, self.centre)).fixed * len(group)
        proposal = Shape(points / len(shapes), estimate.weights, layout=estimate.layout)
        return Review(estimate, objective, moves, proposal)

    def _groups(self, shapes: Sequence[Shape]) -> list[Sequence[Shape]]:
        """As few groups as the effort allows, of even size so that their medians count alike."""
        count = -(-len(shapes) // (self.effort.group or len(shapes)))
        return [shapes[first::count] for first in range(count)]

    def _batch(self, shapes: Sequence[Shape]) -> Batch:
        batch = Batch.of(shapes, self.freedom)
        if not self.freedom.scales:
            return batch
        return batch.resized(_diameters(batch), self.diameter)

    def _start(self, batch: Batch, estimate: Shape) -> Matching:
        demand = None if self.equal else estimate.weights
        return Matching.start(batch, estimate.points, demand, self.centre).with_context()


def _posed(shape: Shape, matrix: np.ndarray) -> Shape:
    """Turn or mirror a Shape about its centre as `matrix` does, keeping its size and slant."""
    left, _, right = np.linalg.svd(matrix)
    centre = np.average(shape.positions, axis=0, weights=shape.weights)
    return shape.transformed(left @ right, centre - left @ right @ centre)


def _typical_frame(shapes: Sequence[Shape], freedom: Freedom) -> tuple[complex, float]:
    """The inputs' median centre and median diameter, if the family can change them."""
    if not freedom.shifts:
        return 0j, 0.0
    batches = (Batch.of(shapes[span], freedom) for span in spans(len(shapes), FRAME_BATCH))
    frames = np.hstack([[b.centres.real, b.centres.imag, _diameters(b)] for b in batches])
    x, y, diameter = np.median(frames, axis=1)
    return complex(x, y), float(diameter)


def _diameters(batch: Batch) -> np.ndarray:
    positions = batch.rest[:, 0] * (batch.weights > 0)  # weightless points go to the centre
    along, firsts = np.outer(CALIPERS, positions).real, batch.starts[:-1]
    return (np.maximum.reduceat(along, firsts, 1) - np.minimum.reduceat(along, firsts, 1)).max(0)
