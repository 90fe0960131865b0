"""The poses in which shapes are compared, and the orientation that lets a few of them suffice."""

from itertools import pairwise

import numpy as np

from indexer.choices import INVARIANCES
from indexer.errors import check_choice

TURNS = 8  # steps of 45 degrees: no two orientations are more than 22.5 degrees from a pose
MIRROR = np.diag([-1.0, 1.0])

# The angular harmonics that may orient a shape. The second is the principal axis, on which
# similar shapes agree best, so another takes over only where it is several times as strong.
HARMONICS = np.arange(1, 13)
PREFERENCE = np.where(HARMONICS == 2, 1.0, 0.6 / np.maximum(HARMONICS, 3))
NOISE = 0.02  # a harmonic weaker than this may be the work of pixels, and is discounted
TIE = 1e-9  # so small a difference is rounding, which varies with the number of BLAS threads


def plane_poses(invariance: str, turns: int) -> np.ndarray:
    """The (P, 2, 2) group of an invariance: `turns` equal turns, then each after a mirror.

    The identity is first, and the mirror swaps left and right.
    """
    check_choice("invariance", invariance, INVARIANCES)
    count = turns if invariance in ("rotation", "both") else 1
    # Rounding makes quarter turns exact, so that they keep stored values on their grid.
    poses = np.array([_rotation(2 * np.pi * turn / count) for turn in range(count)]).round(15)
    return np.concatenate([poses, poses @ MIRROR]) if invariance in ("mirror", "both") else poses


def canonical_turn(points: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The rotation R for which `points @ R.T` (n, 2) lies in a standard orientation.

    Turned or mirrored copies then differ by a pose of `plane_poses("both", TURNS)`, about their
    centroid. Where two harmonics tie, copies may disagree, by half a step of those turns at most.
    """
    mass = np.ones(len(points)) if weights is None else weights
    offsets = points @ np.array([1, 1j])
    offsets = offsets - mass @ offsets / mass.sum()
    radii = np.abs(offsets)
    inertia = mass * radii**2
    moments = harmonics(offsets * (1 / np.where(radii, radii, 1))) @ inertia / (inertia.sum() or 1)
    sizes = np.abs(moments)
    strongest = np.argmax(PREFERENCE * sizes**3 / (sizes + NOISE) ** 2)
    order = HARMONICS[strongest]
    angles = (np.angle(moments[strongest]) + 2 * np.pi * np.arange(order)) / order
    # Harmonic m leaves m angles open. Take the one about which the shape is most nearly mirror
    # symmetric: there, every moment is real. Of those that tie, take the first.
    symmetry = ((moments * np.exp(-1j * np.outer(angles, HARMONICS))).real ** 2).sum(1)
    return _rotation(-angles[np.argmax(symmetry > symmetry.max() - TIE)])


def harmonics(directions: np.ndarray) -> np.ndarray:
    """The (HARMONICS, n) powers of some complex numbers."""
    waves = np.empty((len(HARMONICS), len(directions)), complex)
    waves[0] = directions
    for before, wave in pairwise(waves):
        np.multiply(before, directions, out=wave)
    return waves


def _rotation(angle: float) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])
