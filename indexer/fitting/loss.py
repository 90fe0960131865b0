"""The ranking loss: each Shape should be nearer to its own class than to the nearest others.

An EMD's gradient is that of the cost of its optimal matching, which is held fixed.
"""

from typing import NamedTuple

import numpy as np

from indexer.fitting.model import Model, Schedule
from indexer.runtime.kernel import kernel
from indexer.transport import assignment

POSES_TRIED = 3  # the EMD is solved in this many poses, those that the sketches favour
SOFTENING = 1e-3  # added to distances, so that two equal Shapes have a logarithm and a gradient


class Loss(NamedTuple):
    """The loss of each Shape of a batch, and the gradient of their mean by its points."""

    each: np.ndarray
    gradient: np.ndarray


class Matchings(NamedTuple):
    """For each pair: its EMD, the first Shape's best pose, and its points' (n,) partners."""

    distances: np.ndarray
    poses: np.ndarray
    partners: np.ndarray


def ranking_loss(
    model: Model,
    points: np.ndarray,
    classes: np.ndarray,
    poses: np.ndarray,
    schedule: Schedule,
    families: np.ndarray | None = None,
) -> Loss:
    """For (count, n, d) points in their classes, compared in the best of (P, d, d) poses.

    Two Shapes of one family are never rivals. By default each class is a family.
    """
    families = classes if families is None else families
    count, own = len(points), np.arange(len(points))[:, None]
    posed = in_poses(points, poses)
    rough = rough_distances(np.array([model.sketch(view) for view in posed]))
    nearest, same = rough.min(0), classes[:, None] == classes
    friends, is_friend = _nearest(nearest, same & (own != own.T), schedule.friends)
    rivals, is_rival = _nearest(nearest, families[:, None] != families, schedule.rivals)
    others, real = np.c_[friends, rivals], np.c_[is_friend, is_rival]
    keys = np.minimum(own, others) * count + np.maximum(own, others)
    solved, which = np.unique(keys[real], return_inverse=True)
    pairs = np.column_stack(divmod(solved, count))
    found = matchings(posed, pairs, rough[:, pairs[:, 0], pairs[:, 1]].T)
    distances = np.ones(others.shape)
    distances[real] = found.distances[which] + SOFTENING
    each, slopes = _loss_and_slopes(distances, is_friend, is_rival, schedule)
    pulls = np.zeros_like(posed)
    by_pair = np.bincount(which, slopes[real], len(pairs)) / count
    _pull(posed, pairs, found.poses, found.partners, by_pair, pulls)
    return Loss(each, pulls[0] if len(poses) == 1 else (pulls @ poses[:, None]).sum(0))


def in_poses(points: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """(P, count, n, d): the points in each pose."""
    return points[None] if len(poses) == 1 else points @ poses.transpose(0, 2, 1)[:, None]


def rough_distances(sketches: np.ndarray) -> np.ndarray:
    """From (P, count, m) sketches: the squared distance of each in each pose to each as it is."""
    squares = np.square(sketches).sum(2)
    return squares[:, :, None] + squares[0] - 2 * sketches @ sketches[0].T


def matchings(posed: np.ndarray, pairs: np.ndarray, rough: np.ndarray) -> Matchings:
    """Solve the EMD of (m, 2) pairs, in the poses of least (m, P) rough distance."""
    n = posed.shape[2]
    columns = np.zeros((*posed.shape[:2], posed.shape[3], assignment.padded(n)), np.float32)
    columns[..., :n] = posed.swapaxes(2, 3)
    span = 2 * float(np.sqrt(np.einsum("ijk,ijk->ij", posed[0], posed[0]).max()))
    tried = np.ascontiguousarray(rough.argsort(1)[:, :POSES_TRIED])
    count = len(pairs)
    found = Matchings(np.full(count, np.inf), tried[:, 0].copy(), np.zeros((count, n), np.int32))
    _match(columns, np.ascontiguousarray(pairs), tried, span, *found)
    return found


def _nearest(apart: np.ndarray, allowed: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest columns of those allowed, and which of them are more than padding."""
    columns = np.where(allowed, apart, np.inf).argsort(1)[:, :most]
    return columns, np.take_along_axis(allowed, columns, 1)


def _loss_and_slopes(
    distances: np.ndarray, is_friend: np.ndarray, is_rival: np.ndarray, schedule: Schedule
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's loss, and its derivative by the distances to its friends and then its rivals.

    With p the chance that a friend is picked before the rivals, the loss is (1 - p^q) / q for the
    lenience q: Zhang and Sabuncu's generalised cross entropy, in which no wrong label weighs much.
    """
    split, lenience = is_friend.shape[1], schedule.lenience
    nearness = (distances / distances.mean(1, keepdims=True)) ** -schedule.sharpness
    friends, rivals = nearness[:, :split], nearness[:, split:] * is_rival
    totals = friends + rivals.sum(1, keepdims=True)
    shares = is_friend / np.maximum(is_friend.sum(1, keepdims=True), 1)
    kept = (friends / totals) ** lenience
    care = shares * kept
    slopes = np.c_[care * (1 - friends / totals), -(care / totals).sum(1, keepdims=True) * rivals]
    return (shares * (1 - kept)).sum(1) / lenience, slopes * schedule.sharpness / distances


@kernel
def _match(
    columns: np.ndarray,
    pairs: np.ndarray,
    tried: np.ndarray,
    span: float,
    distances: np.ndarray,
    poses: np.ndarray,
    partners: np.ndarray,
) -> None:
    n = partners.shape[1]
    costs, work = assignment.workspace(n)
    unit = assignment.cost_unit(n, span)
    for at in range(len(pairs)):
        for pose in tried[at]:
            first, second = columns[pose, pairs[at, 0]], columns[0, pairs[at, 1]]
            assignment.fill_costs(first, second, n, unit, costs)
            distance = assignment.solve(costs, n, unit, distances[at], work)
            if distance < distances[at]:
                distances[at], poses[at] = distance, pose
                for i in range(n):
                    partners[at, i] = work[assignment.COLUMN_OF, i]


@kernel
def _pull(
    posed: np.ndarray,
    pairs: np.ndarray,
    poses: np.ndarray,
    partners: np.ndarray,
    slopes: np.ndarray,
    pulls: np.ndarray,
) -> None:
    """Add to `pulls` the gradient of the sum of slopes times EMDs by the posed points."""
    n, dimensions = posed.shape[2:]
    for at in range(len(pairs)):
        pose, a, b = poses[at], pairs[at, 0], pairs[at, 1]
        for i in range(n):
            j, square = partners[at, i], np.float32(SOFTENING**2)
            here, there = posed[pose, a, i], posed[0, b, j]
            on_here, on_there = pulls[pose, a, i], pulls[0, b, j]
            for k in range(dimensions):
                square += (here[k] - there[k]) * (here[k] - there[k])
            force = np.float32(slopes[at] / n) / np.sqrt(square)
            for k in range(dimensions):
                on_here[k] += force * (here[k] - there[k])
            for k in range(dimensions):
                on_there[k] -= force * (here[k] - there[k])
