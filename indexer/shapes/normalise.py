"""Take the writer's habits out of an outline: size, slant, proportions and uneven spacing."""

import math
from dataclasses import dataclass

import numpy as np

from indexer.runtime.kernel import kernel, routine
from indexer.shapes.contours import Contours, sample

GUIDES = 64  # the points that stand for the outline in its moments and its line density
SLANT_DAMPING = 0.6  # of the variance in x: a wide shape that rises is tilted, not slanted
LEAST_VARIANCE = 1e-3  # of the total, on each axis: a hairline is not blown up into a box
LINE_SOFTNESS = 0.5  # in radii: how gradually a line passes from one side of a vertex to the other
STRIP_WIDTH = 0.6  # in radii: how far to its sides a line still counts
CROSSING_SHARE = 0.8  # of a line's density that depends on its running across the axis
EVEN_EXTENT = 2.1  # in standard deviations: where the outermost line lands


@dataclass(frozen=True)
class Strengths:
    """How much of each habit is taken out, from 0 to 1."""

    slant: float = 0.9
    aspect: float = 0.6
    spacing: float = 0.6


def normalise(outline: Contours, strengths: Strengths) -> Contours:
    """The outline, vertex for vertex, about the origin with a radius near 1."""
    guides = sample(outline, GUIDES)
    frame = _frame(guides.positions, strengths.slant, strengths.aspect)
    moved = _respace(outline.vertices, guides.positions, guides.tangents, frame, strengths.spacing)
    return Contours(moved, outline.starts)


@kernel
def _frame(guides: np.ndarray, slant: float, aspect: float) -> np.ndarray:
    """For each new axis: its factors of x and y, its offset and its standard deviation."""
    mean_x = mean_y = xx = xy = yy = 0.0
    for i in range(len(guides)):
        mean_x += guides[i, 0] / len(guides)
        mean_y += guides[i, 1] / len(guides)
    for i in range(len(guides)):
        x, y = guides[i, 0] - mean_x, guides[i, 1] - mean_y
        xx, xy, yy = xx + x * x / len(guides), xy + x * y / len(guides), yy + y * y / len(guides)
    xx, yy = xx + LEAST_VARIANCE * (xx + yy), yy + LEAST_VARIANCE * (xx + yy)
    shear = slant * xy / (yy + SLANT_DAMPING * xx)
    width, height = math.sqrt(xx - 2 * shear * xy + shear * shear * yy), math.sqrt(yy)
    new_width, new_height = width ** (1 - aspect), height ** (1 - aspect)
    radius = math.hypot(new_width, new_height)
    across, down = new_width / radius / width, new_height / radius / height
    frame = np.empty((2, 4))
    frame[0, 0], frame[0, 1], frame[0, 2] = (
        across,
        -across * shear,
        across * (shear * mean_y - mean_x),
    )
    frame[1, 0], frame[1, 1], frame[1, 2] = 0, down, -down * mean_y
    frame[0, 3], frame[1, 3] = new_width / radius, new_height / radius
    return frame


@routine
def _place(frame: np.ndarray, axis: int, points: np.ndarray, i: int) -> float:
    return frame[axis, 0] * points[i, 0] + frame[axis, 1] * points[i, 1] + frame[axis, 2]


@kernel
def _respace(
    vertices: np.ndarray, guides: np.ndarray, tangents: np.ndarray, frame: np.ndarray, share: float
) -> np.ndarray:
    """Put vertices in the frame, `share` of the way to where lines would be evenly spaced.

    That place is the balance of the lines before and after a vertex, within its own strip of the
    shape: pseudo two-dimensional line-density normalisation, without a grid.
    """
    one = np.float32(1)  # float32 throughout the inner loop doubles its lanes
    moved, lines = np.empty((len(vertices), 2)), np.empty((3, len(guides)), np.float32)
    for axis in range(2):
        for j in range(len(guides)):
            lines[0, j] = _place(frame, axis, guides, j) / LINE_SOFTNESS
            lines[1, j] = _place(frame, 1 - axis, guides, j) / STRIP_WIDTH
            lines[2, j] = 1 - CROSSING_SHARE * (1 - abs(tangents[j, 1 - axis]))
        for v in range(len(vertices)):
            place = _place(frame, axis, vertices, v)
            along = np.float32(place / LINE_SOFTNESS)
            aside = np.float32(_place(frame, 1 - axis, vertices, v) / STRIP_WIDTH)
            balance = total = np.float32(0)
            for j in range(len(guides)):
                ahead, off = along - lines[0, j], aside - lines[1, j]
                weight = lines[2, j] / (one + off * off)
                balance += weight * ahead / np.sqrt(one + ahead * ahead)
                total += weight
            even = EVEN_EXTENT * frame[axis, 3] * balance / total
            moved[v, axis] = place + share * (even - place)
    return moved
