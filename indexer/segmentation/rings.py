"""The outlines of some ink, for drawing and for export."""

import numpy as np
from contourpy import contour_generator

EDGE = 127.5  # the level of coverage at which the ink's edge lies


def rings_of(ink: np.ndarray) -> list[np.ndarray]:
    """Closed (n, 2) outlines, the largest first, in pixels from the ink's top left corner."""
    lines = contour_generator(z=np.pad(ink, 1), line_type="Separate").lines(EDGE)
    return sorted((np.asarray(line)[:-1] - 0.5 for line in lines), key=ring_area, reverse=True)


def ring_area(ring: np.ndarray) -> float:
    """The area within (n, 2) corners."""
    x, y = ring.T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2
