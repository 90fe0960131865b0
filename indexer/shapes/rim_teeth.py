"""How much a rim wobbles at each scale, how its teeth lean, and how they point."""

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.runtime.lanes import WIDTH
from indexer.shapes.rim import Rim

# Lengths along the rim, as shares of it. A scale lies between two neighbouring reaches.
REACHES = np.array([0.0005, 0.001, 0.002, 0.004, 0.008, 0.016])
SCALES = len(REACHES) - 1
AVERAGED_OVER = 0.016
SMOOTH_MARGIN = 0.02  # in radians: wobble below this is put down to pixels


def teeth(plain: Rim, weighed: Rim, at: np.ndarray, reach: float) -> np.ndarray:
    """Complex measures of the teeth within `reach` of some points, then of the whole rim's.

    They are taken on the rim as it was traced, and averaged by the mass of the `weighed` one.
    """
    waves = _waves(plain.curves(REACHES)[1], plain.ahead, plain.behind, REACHES * len(plain.mass))
    sizes, skews = (plain.smooth(table, AVERAGED_OVER) for table in waves)
    sizes += np.float32(SMOOTH_MARGIN / 2)
    skews /= 2 * sizes * sizes
    averages = np.empty((2, len(at), 2, WIDTH), np.float32)
    mass = weighed.mass.astype(np.float32)
    for average, table in zip(averages, (np.log(sizes), np.tanh(skews)), strict=True):
        average[:, 0], average[:, 1] = weighed.smooth(table, reach)[at], mass @ table
    (size, lean), (sharpness, point) = averages[..., :SCALES], averages[..., SCALES : 2 * SCALES]
    return np.concatenate([size + 1j * lean, sharpness, point], 2).reshape(len(at), -1)


@kernel
def _waves(
    tangents: np.ndarray, ahead: np.ndarray, behind: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """(2, size, WIDTH): the size, and the signed square, of each scale's wobble, then of its bend.

    Wobble is how far one curve turns from the next. Bend is its change over that scale's length.
    """
    wobble = np.empty((len(tangents), SCALES), np.float32)
    for i in range(len(tangents)):
        for k in range(SCALES):
            fine, coarse = tangents[i, k], tangents[i, k + 1]
            wobble[i, k] = fine.imag * coarse.real - fine.real * coarse.imag
    waves = np.zeros((2, len(tangents), WIDTH), np.float32)
    for i in range(len(tangents)):
        for k in range(SCALES):
            turn, bend = wobble[i, k], (wobble[ahead[i], k] - wobble[behind[i], k]) * lengths[k] / 2
            waves[0, i, k], waves[0, i, SCALES + k] = abs(turn), abs(bend)
            waves[1, i, k], waves[1, i, SCALES + k] = turn * abs(turn), bend * abs(bend)
    return waves
