"""The rest of a rim as some of its points see it, each in its own frame."""

import math

import numpy as np

from indexer.runtime.kernel import kernel

# Lengths are in radii of the shape.
WINDOWS, WIDEST_WINDOW = 4, 1.6  # each is twice as wide as the one before
WAVES = 7  # the moments under each window
DISC_SOFTNESS = 0.1


def planes(*rows: np.ndarray) -> np.ndarray:
    """The real and the imaginary part of each row in turn, for a kernel to take many at a time."""
    return np.array(rows, np.complex64).T.copy().view(np.float32).T.copy()


def surroundings(viewers: np.ndarray, witnesses: np.ndarray) -> np.ndarray:
    """Moments of the rim's bearings and normals, under each window about each point."""
    moments = _window_sums(viewers, witnesses).view(np.complex64)
    totals = moments[..., WAVES:].real + 1
    moments *= 1 / totals
    moments[..., WAVES:] = np.log(totals / witnesses.shape[1])
    return moments.reshape(len(moments), -1)


def discs(viewers: np.ndarray, rim: np.ndarray) -> np.ndarray:
    """How tight the largest discs are that touch each point from outside and from inside, and how
    far the rim reaches either way. `rim` is the `planes` of its places."""
    return np.log(_reaches(viewers, rim) + 0.3).T


@kernel
def _window_sums(viewers: np.ndarray, witnesses: np.ndarray) -> np.ndarray:
    """For each viewer and window, the sum over the witnesses of each complex wave, and then of 1.

    Both are `planes`: of the viewers' places and frames, and the witnesses' places and normals.
    """
    count, one = witnesses.shape[1], np.float32(1)
    sums = np.empty((viewers.shape[1], WINDOWS, 2 * WAVES + 2), np.float32)
    waves, window = np.empty((2 * WAVES + 2, count), np.float32), np.empty(count, np.float32)
    for i in range(len(sums)):
        x, y, cos, sin = viewers[0, i], viewers[1, i], viewers[2, i], viewers[3, i]
        for j in range(count):
            dx, dy = witnesses[0, j] - x, witnesses[1, j] - y
            square = dx * dx + dy * dy
            near = one / np.sqrt(square + np.float32(0.01))
            bx, by = (dx * cos - dy * sin) * near, (dx * sin + dy * cos) * near  # the bearing
            nx = witnesses[2, j] * cos - witnesses[3, j] * sin  # the normal
            ny = witnesses[2, j] * sin + witnesses[3, j] * cos
            tx, ty = bx * bx - by * by, bx * by + bx * by
            waves[0, j], waves[1, j], waves[2, j], waves[3, j] = bx, by, tx, ty
            waves[4, j], waves[5, j] = tx * bx - ty * by, tx * by + ty * bx
            waves[6, j], waves[7, j] = nx, ny
            waves[8, j], waves[9, j] = nx * nx - ny * ny, nx * ny + nx * ny
            waves[10, j], waves[11, j] = nx * bx - ny * by, nx * by + ny * bx
            waves[12, j], waves[13, j] = nx * bx + ny * by, ny * bx - nx * by
            waves[14, j], waves[15, j] = one, 0
            window[j] = math.exp(square * np.float32(-0.5 / WIDEST_WINDOW**2))
        for w in range(WINDOWS - 1, -1, -1):
            for k in range(len(waves)):
                total = np.float32(0)
                for j in range(count):
                    total += window[j] * waves[k, j]
                sums[i, w, k] = total
            for j in range(count):  # a Gaussian's fourth power is half as wide
                kept = max(window[j], np.float32(1e-3))  # subnormal numbers are slow
                window[j] = (kept * kept) * (kept * kept)
    return sums


@kernel
def _reaches(viewers: np.ndarray, rim: np.ndarray) -> np.ndarray:
    most = np.zeros((4, viewers.shape[1]), np.float32)
    for j in range(rim.shape[1]):
        x, y = rim[0, j], rim[1, j]
        for i in range(viewers.shape[1]):
            dx, dy = x - viewers[0, i], y - viewers[1, i]
            out = dx * viewers[2, i] - dy * viewers[3, i]
            bend = out / (dx * dx + dy * dy + np.float32(DISC_SOFTNESS**2))
            most[0, i], most[1, i] = max(most[0, i], bend), max(most[1, i], -bend)
            most[2, i], most[3, i] = max(most[2, i], out), max(most[3, i], -out)
    return most
