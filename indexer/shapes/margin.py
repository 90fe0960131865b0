"""The margin: how toothed, wavy or smooth a shape's outer edge is, as one vector for the whole.

Teeth tell species of leaves apart, and are only noise among bottles or animals. So the vector's
length is chosen for each collection, with no labels, and may be 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from indexer.shapes.contours import Contours, sample

EDGE_POINTS = 1024
SCALES = 0.003 * 2.0 ** np.arange(7, dtype=np.float32)  # of blur, in roots of the area
TURN_RANKS = np.array([10, 30, 50, 75, 92]) * EDGE_POINTS // 100
RELIEF_RANKS = np.array([1, 5, 15, 30, 50, 70, 85, 95, 99]) * EDGE_POINTS // 100
LEAST_TURN, LEAST_RELIEF = 0.01, 0.03  # in radians and in scales: less is put down to pixels
STRAIGHT = 0.0005  # in radians: the sides of a traced polygon turn less than any scanned edge

# The weight rises from 0 to full between these two values of `agreement`.
FULL_WEIGHT = 1.75
NOT_BORNE_OUT, BORNE_OUT = 0.64, 0.72
FEWEST_JUDGED = 20


@dataclass(frozen=True, eq=False)
class Margin:
    """From m `margin_measures` to columns of a Shape. `benchmarks/margin_axes.py` fits the arrays.

    axes: (m, d), on which the leaves of one species vary alike in all directions.
    coarseness: (m, 3), how small, pixelated and polygonal the ink is, once clipped to 0 to 1.
    corrections: (3, m, d), added to the axes for each of those. They estimate the margin of a
        coarse copy's original, so that the copy is not taken for a smooth or a toothed species.
    weight: the length of the vector.
    """

    axes: np.ndarray
    coarseness: np.ndarray
    corrections: np.ndarray
    weight: float

    @property
    def columns(self) -> int:
        """How many numbers it adds to each point."""
        return self.axes.shape[1] + 1

    def vector(self, measures: np.ndarray) -> np.ndarray:
        """The numbers that every point of a Shape carries."""
        return self.weight * self._direction(measures)

    def suited_to(self, measures: Sequence[np.ndarray], forms: Sequence[np.ndarray]) -> "Margin":
        """With the weight that a sample's measures and vectors of overall form bear out."""
        if len(measures) < FEWEST_JUDGED:
            return replace(self, weight=0.0)
        found = agreement(np.array([self._direction(one) for one in measures]), np.array(forms))
        weight = np.interp(found, [NOT_BORNE_OUT, BORNE_OUT], [0, FULL_WEIGHT])
        return replace(self, weight=float(weight))

    def _direction(self, measures: np.ndarray) -> np.ndarray:
        """A central projection on a sphere, which bounds what an unusual margin can count for."""
        coarse = np.clip(measures @ self.coarseness, 0, 1)
        lifted = np.append(measures @ self.axes + coarse @ (measures @ self.corrections), 1)
        return lifted / np.linalg.norm(lifted)


def margin_measures(outline: Contours, side: int) -> np.ndarray:
    """Measures of the largest contour in any pose, then the log of the ink's `side`, and 1.

    The edge is blurred at each of SCALES, and compared with itself blurred twice as much: quantiles
    of how far it turns away and of how far it stands out.
    """
    lengths, areas = outline.measures()
    largest = areas.argmax()
    unit = np.sqrt(max(areas[largest], 1.0))
    edge = sample(outline.only(np.arange(len(areas)) == largest), EDGE_POINTS).positions
    edge = ((edge - edge[0]) / unit).astype(np.float32).view(np.complex64)[:, 0]
    waves = np.fft.fftfreq(EDGE_POINTS, lengths[largest] / unit / EDGE_POINTS).astype(np.float32)
    blurs = np.exp(-np.minimum(2 * (np.pi * SCALES[:, None] * waves) ** 2, 30))
    curves = np.fft.ifft(np.fft.fft(edge) * blurs)
    steps = np.roll(curves, -1, 1) - np.roll(curves, 1, 1)
    frames = steps[1:].conj() * (1 / (np.abs(steps[1:]) + np.float32(1e-12)))
    turns = np.angle(steps[:-1] * frames)
    relief = ((curves[1:] - curves[:-1]) * frames).imag / SCALES[:-1, None]
    sizes = np.sort(np.abs(turns))[:, TURN_RANKS]
    return np.concatenate(
        [
            np.log(sizes + LEAST_TURN).ravel(),
            np.arcsinh(np.sort(relief)[:, RELIEF_RANKS] / LEAST_RELIEF).ravel(),
            np.log(sizes[:2] + STRAIGHT).ravel(),
            [np.log(side), 1],
        ]
    )


def agreement(margins: np.ndarray, forms: np.ndarray) -> float:
    """The correlation, over all pairs of shapes, of their distances in margin and in form.

    This is Mantel's statistic. Where each kind has its own form and its own margin, the two go
    together. Where the margin is the work of pixels, wear or pose, they do not.
    """
    first, second = (apart - apart.mean() for apart in map(_distances, (margins, forms)))
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))


def _distances(vectors: np.ndarray) -> np.ndarray:
    """As SciPy's `pdist`, which is slow to import."""
    offsets = vectors - vectors[0]
    products = offsets @ offsets.T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    return np.sqrt(np.maximum(squares[np.triu_indices(len(vectors), 1)], 0))
