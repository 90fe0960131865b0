"""The poses in which shapes are compared, and the orientation that lets a few of them suffice."""

import math

import numpy as np

from indexer.choices import INVARIANCES
from indexer.errors import check_choice
from indexer.runtime.kernel import kernel, routine

TURNS = 8  # steps of 45 degrees: no two orientations are more than 22.5 degrees from a pose
MIRROR = np.diag([-1.0, 1.0])

# The angular harmonics that may orient a shape. The second is the principal axis, on which
# similar shapes agree best, so another takes over only where it is several times as strong.
HARMONICS = np.arange(1, 13)
PREFERENCE = np.where(HARMONICS == 2, 1.0, 0.6 / np.maximum(HARMONICS, 3))
NOISE = 0.02  # a harmonic weaker than this may be the work of pixels, and is discounted
TIE = 1e-9  # so small a difference is rounding, which varies with the number of BLAS threads
SHORTEST = 1e-12  # a shorter vector has no direction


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
    mass = np.ones(len(points)) if weights is None else np.array(weights, float)
    places = np.array(points, float, order="C").view(complex)[:, 0]
    offsets = places - mass @ places / mass.sum()
    inertia = mass * (offsets.real**2 + offsets.imag**2)
    return _rotation(-_main_angle(harmonics(offsets, inertia) / (inertia.sum() or 1), PREFERENCE))


@kernel
def harmonics(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each of HARMONICS, the weighted sum of that power of some complex numbers' directions."""
    size = len(vectors)
    x, y, real, imag = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for i in range(size):  # separate parts, so that the next loop vectorises
        direction = unit(vectors[i])
        x[i], y[i], real[i], imag[i] = direction.real, direction.imag, weights[i], 0
    sums = np.empty(len(HARMONICS), np.complex128)
    for k in range(len(sums)):
        real_sum = imag_sum = 0.0
        for i in range(size):
            real[i], imag[i] = real[i] * x[i] - imag[i] * y[i], real[i] * y[i] + imag[i] * x[i]
            real_sum, imag_sum = real_sum + real[i], imag_sum + imag[i]
        sums[k] = complex(real_sum, imag_sum)
    return sums


@routine
def modulus(z: complex) -> float:
    """`abs(z)`, without its slow care against overflow."""
    return math.sqrt(z.real * z.real + z.imag * z.imag)


@routine
def unit(z: complex) -> complex:
    """The direction of z; 0 if it has none."""
    scale = 1 / (modulus(z) + SHORTEST)
    return complex(z.real * scale, z.imag * scale)


@kernel
def _main_angle(moments: np.ndarray, preference: np.ndarray) -> float:
    """The angle that the strongest of a shape's `harmonics` points to."""
    order, strength = 1, -1.0
    for k in range(len(moments)):
        size = modulus(moments[k])
        claim = preference[k] * size * size * size / ((size + NOISE) * (size + NOISE))
        if claim > strength:
            order, strength = k + 1, claim
    # Harmonic m leaves m angles open. Take the one about which the shape is most nearly mirror
    # symmetric: there, every moment is real. Of those that tie, take the first.
    phase, best, most = math.atan2(moments[order - 1].imag, moments[order - 1].real), 0.0, -1.0
    for turn in range(order):
        angle, symmetry = (phase + 2 * math.pi * turn) / order, 0.0
        for k in range(len(moments)):
            cos, sin = math.cos((k + 1) * angle), math.sin((k + 1) * angle)
            real = moments[k].real * cos + moments[k].imag * sin
            symmetry += real * real
        if symmetry > most + TIE:
            best, most = angle, symmetry
    return best


def _rotation(angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])
