"""Queries in the forms that the search kernels read."""

from typing import NamedTuple

import numpy as np

from indexer.transport.packed import packed_shape

# Bounds clip both sides to this many steps from 0, which brings no two points farther apart.
# Two products of a clipped coordinate and one that is shifted to be positive then fit a short.
CLIP = 90
TWICE = 0x10001  # a short times this fills both halves of an int32


class Probe(NamedTuple):
    """Q queries of n points, each in P poses, in stored steps. Padding repeats the last point.

    columns: float32 (Q, P, d, padded n), the points.
    mass: float32 (Q, padded n), which is 0 in the padding.
    whole: int32 (Q, P, padded n, d / 2 + 1): -2 times each rounded point, as pairs of int16, and
        then its squared length.
    clipped: likewise, -1 times each rounded and clipped point as pairs of int8, and then its own
        share of half a squared distance. Each fills both halves of its int32.
    moved: (Q, P), how far the rounding moved the mass, which is as much as it can change an EMD.
    radius: (Q,), the greatest length of a point.
    """

    columns: np.ndarray
    mass: np.ndarray
    whole: np.ndarray
    clipped: np.ndarray
    moved: np.ndarray
    radius: np.ndarray


def probe_of(points: np.ndarray, weights: np.ndarray) -> Probe:
    """Prepare (Q, P, n, d) points, in stored steps, whose (Q, n) `weights` each sum to 1."""
    count, poses, n, dimensions = points.shape
    pairs, width, _ = packed_shape(n, dimensions)
    padded = np.zeros((count, poses, width, 2 * pairs), np.float32)
    padded[:, :, :n, :dimensions] = points
    padded[:, :, n:] = padded[:, :, n - 1 : n]
    mass = np.zeros((count, width), np.float32)
    mass[:, :n] = weights
    rounded = np.rint(padded)
    errors, whole = np.sqrt(_squares(padded - rounded), dtype=float), rounded.astype(np.int32)
    squares = _squares(whole)
    return Probe(
        columns=padded.swapaxes(2, 3).copy(),
        mass=mass,
        whole=np.concatenate([(-2 * whole).astype(np.int16).view(np.int32), squares[..., None]], 3),
        clipped=_clipped(whole),
        moved=(errors * mass[:, None]).sum(2),
        radius=(np.sqrt(squares) + errors).max((1, 2)),
    )


def _squares(points: np.ndarray) -> np.ndarray:
    return np.einsum("...d,...d->...", points, points)


def _clipped(whole: np.ndarray) -> np.ndarray:
    """The share makes up for the CLIP that is added to each stored coordinate."""
    points = np.minimum(np.maximum(whole, -CLIP), CLIP)
    shares = np.einsum("...d,...d->...", points, points + 2 * CLIP)[..., None] >> 1
    shorts = np.concatenate([(-points).astype(np.int8).view(np.int16), shares.astype(np.int16)], 3)
    return (shorts.view(np.uint16) * np.uint32(TWICE)).view(np.int32)
