"""A Shape as a figure that a reader can recognise, from its points alone."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from indexer.drawing.marks import INK, Area, Drawing, Mark, Strokes

MARGIN = 0.09  # of the side
FILL, BOLD_FILL = "#c3cfdf", "#47648f"
CURVE_STEPS = 3  # straight pieces from one point of an outline to the next
MOST_JOINED = 1024  # points; more show their outline by themselves
DISC_WIDTH = 0.68  # in sides, of one disc that held all the weight


class Drawable(Protocol):
    """What a figure needs of a Shape, which imports this module to show itself in a notebook."""

    points: np.ndarray
    weights: np.ndarray
    layout: Any

    @property
    def positions(self) -> np.ndarray: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True, eq=False)
class View:
    """The map from positions to a square drawing: `position @ matrix + offset`."""

    matrix: np.ndarray
    offset: np.ndarray
    side: int

    @classmethod
    def of(cls, *shapes: Drawable, side: int, turn: float = 0.0) -> "View":
        """The view that holds all `shapes`, turned clockwise by `turn` radians."""
        rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        places = np.vstack([_plane(shape) for shape in shapes]) @ rotation
        low, high = places.min(axis=0), places.max(axis=0)
        scale = side * (1 - 2 * MARGIN) / ((high - low).max() or 1)
        return cls(rotation * scale, side / 2 - (low + high) / 2 * scale, side)

    def places(self, shape: Drawable) -> np.ndarray:
        """The (n, 2) places of a Shape's points."""
        return _plane(shape) @ self.matrix + self.offset

    def body(self, shape: Drawable, colour: str, opacity: float = 1.0) -> list[Mark]:
        """The ink that the points bound, if they have directions to tell; else a disc at each."""
        places = self.places(shape)
        if shape.layout.direction and 3 <= len(shape) <= MOST_JOINED:
            return [Area(outlines(places, shape.points[:, 2:4] @ self.matrix), colour, opacity)]
        widths = np.minimum(DISC_WIDTH * np.sqrt(shape.weights / shape.weights.sum()), 2 * MARGIN)
        return [Strokes.dots(places, widths * self.side, colour)]

    def dot_widths(self, shape: Drawable) -> np.ndarray:
        """A diameter for each point, so that its area follows its weight."""
        relative = shape.weights / shape.weights.mean()
        return np.sqrt(relative * self.side) * min(2.4 / np.sqrt(len(shape)), 0.42)


def shape_drawing(
    shape: Drawable, side: int = 160, title: str = "", *, bold: bool = False
) -> Drawing:
    """Contour points over the ink that they bound; weighted points as discs of their weight.

    `bold` darkens the ink, for a figure so small that its points matter less than its form.
    """
    view = View.of(shape, side=side)
    marks = [
        *view.body(shape, BOLD_FILL if bold else FILL),
        Strokes.dots(view.places(shape), view.dot_widths(shape), INK),
    ]
    return Drawing(side, side, marks, title or f"A Shape of {len(shape)} points")


def outlines(places: np.ndarray, tangents: np.ndarray) -> list[np.ndarray]:
    """Closed curves through (n, 2) points that come in no order, as those of a prototype do.

    Each point stands for a short piece of outline along its tangent. Joining every piece's head
    to another's tail at the least cost is an assignment, and its cycles are the curves.
    """
    from scipy.optimize import linear_sum_assignment

    z, heading = places @ [1, 1j], np.exp(1j * np.arctan2(tangents[:, 1], tangents[:, 0]))
    chords = z - z[:, None]
    lengths = np.abs(chords)
    # A chord that runs against either tangent leads back, or across a thin stroke.
    along = (chords * (heading + heading[:, None]).conj()).real / 2
    costs = (3 * lengths - 2 * along) ** 2
    np.fill_diagonal(costs, np.inf)
    np.fill_diagonal(costs, 16 * np.median(costs.min(axis=1)))  # a stray point stays alone
    following = linear_sum_assignment(costs)[1]

    t = np.arange(CURVE_STEPS) / CURVE_STEPS
    chord = (z[following] - z)[:, None]
    leaving, arriving = (np.abs(chord) * h[:, None] - chord for h in (heading, heading[following]))
    curves = z[:, None] + t * chord + t * (1 - t) * ((1 - t) * leaving - t * arriving)
    loops = [curves[cycle].ravel() for cycle in _cycles(following.tolist()) if len(cycle) > 1]
    return [np.column_stack([loop.real, loop.imag]) for loop in loops]


def _cycles(following: list[int]) -> list[list[int]]:
    left, cycles = dict(enumerate(following)), []
    while left:
        cycle = [next(iter(left))]
        while (point := left.pop(cycle[-1])) in left:
            cycle.append(point)
        cycles.append(cycle)
    return cycles


def _plane(shape: Drawable) -> np.ndarray:
    """Positions; points of one dimension lie on the x axis."""
    return np.pad(shape.positions, ((0, 0), (0, 2 - shape.positions.shape[1])))
