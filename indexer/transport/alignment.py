"""The EMD under a transformation, by alternating flow and transformation steps.

The method is section 3 of Ding and Xu, "Finding Median Point-Set Using Earth Mover's Distance".
It finds a local optimum, and never one worse than leaving the Shape where it is.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from indexer.choices import FAMILIES
from indexer.errors import InvalidInputError, check_count
from indexer.runtime.threads import spans
from indexer.shape import Shape
from indexer.transport.distance import assignable, check_comparable, emd
from indexer.transport.matching import Batch, Matching, check_range
from indexer.transport.motion import DEFAULT_BOUNDS, Bounds, Freedom
from indexer.transport.partial import balanced, dummy_points

__all__ = ["FAMILIES", "Alignment", "Bounds", "align", "align_all", "starting_poses"]

STEPS = 30
TOLERANCE = 2e-3  # the descent ends with a step that gains less than this share
BATCH = 256
STILL = Freedom.of("none")


@dataclass(frozen=True, eq=False)
class Alignment:
    """`shape` is `b.transformed(matrix, offset)`, and `distance` is its EMD to `a`."""

    distance: float
    matrix: np.ndarray
    offset: np.ndarray
    shape: Shape


def align(
    a: Shape,
    b: Shape,
    family: str = "affine",
    *,
    bounds: Bounds = DEFAULT_BOUNDS,
    starts: int = 1,
    mirror: bool = False,
    steps: int = STEPS,
) -> Alignment:
    """Move `b` onto `a` by a transformation of `family`, one of `FAMILIES`.

    bounds: limits on distortion. By default a 6 cannot turn into a 9, nor any Shape collapse.
    starts: how many evenly turned poses to start from. With 4, every turn is within reach.
    mirror: also start from the mirror image of each.
    steps: the most flow and transformation steps from one start.
    """
    return align_all(a, [b], family, bounds=bounds, starts=starts, mirror=mirror, steps=steps)[0]


def align_all(
    a: Shape,
    shapes: Iterable[Shape],
    family: str = "affine",
    *,
    bounds: Bounds = DEFAULT_BOUNDS,
    starts: int = 1,
    mirror: bool = False,
    steps: int = STEPS,
) -> list[Alignment]:
    """`align(a, b)` for each b of `shapes`, in much less time than one by one."""
    shapes = list(shapes)
    check_comparable([a, *shapes])
    freedom = Freedom.of(family, bounds)
    poses, steps = starting_poses(freedom, starts, mirror), check_count("steps", steps)
    check_range(a.points, freedom)
    kinds = defaultdict(list)  # Shapes that one Batch can hold without changing their results
    for row, b in enumerate(shapes):
        kinds[(b.layout, assignable(a, b)) if _balanced(a, b) else row].append(row)
    found: dict[int, Alignment] = {}
    for rows in kinds.values():
        for span in spans(len(rows), BATCH):
            alike = [shapes[row] for row in rows[span]]
            found.update(zip(rows[span], _align(a, alike, freedom, poses, steps), strict=True))
    return [found[row] for row in range(len(shapes))]


def _align(
    a: Shape, shapes: list[Shape], freedom: Freedom, poses: list[np.ndarray], steps: int
) -> list[Alignment]:
    still = zip(_distances(a, shapes), shapes, strict=True)
    best = [Alignment(distance, np.eye(2), np.zeros(2), b) for distance, b in still]
    descend = _descend if _balanced(a, shapes[0]) else _descend_partly
    for index, pose in enumerate(poses if freedom.shifts else ()):
        posed = [b.transformed(pose) for b in shapes] if index else shapes
        matching = descend(a, Batch.of(posed, freedom), steps)
        transforms = [(m @ pose, t) for m, t in map(matching.transform, range(len(shapes)))]
        moved = [b.transformed(*transform) for b, transform in zip(shapes, transforms, strict=True)]
        # The descent's own costs are the true ones unless it held a context still, or had a dummy.
        exact = descend is _descend and not matching.batch.has_context
        for k, distance in enumerate(
            matching.distances.tolist() if exact else _distances(a, moved)
        ):
            if distance < best[k].distance:
                best[k] = Alignment(distance, *transforms[k], moved[k])
    return best


def starting_poses(freedom: Freedom, starts: int, mirror: bool) -> list[np.ndarray]:
    """The 2x2 matrices of `starts` even turns, and of their mirror images. The first is still."""
    starts = check_count("starts", starts)
    if (starts > 1 or mirror) and not freedom.turns:
        raise InvalidInputError("starts and mirror need a family that turns: rigid or wider")
    angles = [math.tau * turn / starts for turn in range(starts)]
    turns = [np.array([[math.cos(x), -math.sin(x)], [math.sin(x), math.cos(x)]]) for x in angles]
    return turns + [turn * (-1, 1) for turn in turns if mirror]


def _balanced(a: Shape, b: Shape) -> bool:
    return assignable(a, b) or math.isclose(a.weights.sum(), b.weights.sum(), rel_tol=1e-9)


def _demand(a: Shape) -> np.ndarray | None:
    return None if a.equal_weights else a.weights / a.weights.sum()


def _distances(a: Shape, shapes: list[Shape]) -> list[float]:
    if assignable(a, shapes[0]) or not _balanced(a, shapes[0]):
        return [emd(a, b) for b in shapes]
    return Matching.start(Batch.of(shapes, STILL), a.points, _demand(a), None).distances.tolist()


def _descend(a: Shape, batch: Batch, steps: int) -> Matching:
    """Descend from where the two have one centre and one size."""
    shares, z = a.weights / a.weights.sum(), a.points[:, 0] + 1j * a.points[:, 1]
    centre = shares @ z
    radius = math.sqrt(shares @ np.abs(z - centre) ** 2)
    batch = batch.resized(np.sqrt(batch.means(np.abs(batch.rest[:, 0]) ** 2)), radius)
    start = Matching.start(batch, a.points, _demand(a), centre)
    found = start.descended(steps, TOLERANCE)
    if batch.freedom.turns:
        found = found.or_better(start.searched().descended(steps, TOLERANCE))
    return found


def _descend_partly(a: Shape, batch: Batch, steps: int) -> Matching:
    """Descend with a dummy on the lighter side, from where the Shape lies and from the centre.

    A part's size says nothing of the whole's, so here scale is bounded about the Shape's own.
    """
    own, other = batch.shapes[0].weights.sum(), a.weights.sum()
    heavier = max(own, other)
    supply, demand = balanced(batch.weights * (own / heavier), a.weights / heavier)
    fixed = dummy_points(a.points, demand)
    if len(supply) > len(batch.weights):
        batch = replace(
            batch,
            points=dummy_points(batch.points, supply),
            weights=supply,
            starts=batch.starts + np.arange(2),
            rest=np.vstack([batch.rest, [np.nan, 0]]),
        )
    middle = complex(*(a.weights @ a.positions / other))
    here, centred = (
        Matching.start(batch, fixed, demand, centre).descended(steps, TOLERANCE)
        for centre in (None, middle)
    )
    return here.or_better(centred)
