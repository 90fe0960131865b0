"""A Shape: weighted points whose columns are position, direction and context."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from indexer.errors import InvalidInputError


@dataclass(frozen=True)
class Layout:
    """What a Shape's columns mean. Columns 0 and 1 are always position: x right, y down.

    `direction` is the length of the contour's tangent in columns 2 and 3, or 0 if there is none.
    A tangent keeps the ink on one fixed side, so a mirror image reverses it.

    Any further columns are context. `context(points, mirrored)` returns all of them for `points`
    (n, d) whose positions and directions have just been moved and whose context is still the old
    one. Without that function, context is taken not to depend on pose.
    """

    direction: float = 0.0
    context: Callable[[np.ndarray, bool], np.ndarray] | None = None


PLAIN = Layout()


class Shape:
    """`points` (n, d) with `weights` (n,): equal and summing to 1 if none are given.

    Both are read-only float64 copies of what was passed.
    """

    __slots__ = ("equal_weights", "layout", "points", "weights")

    def __init__(
        self, points: ArrayLike, weights: ArrayLike | None = None, *, layout: Layout = PLAIN
    ) -> None:
        self.points = _finite("points", points)
        if self.points.ndim != 2 or not self.points.size:
            raise InvalidInputError(
                f"points must be a non-empty (n, d) array, not one of shape {self.points.shape}"
            )
        if layout.direction and self.points.shape[1] < 4:
            raise InvalidInputError("points with a direction need at least four columns")
        self.layout = layout
        size = len(self.points)
        if weights is None:
            self.weights, self.equal_weights = _equal_weights(size), True
            return
        self.weights = _finite("weights", weights)
        if self.weights.shape != (size,):
            raise InvalidInputError(f"{size} points need {size} weights, not {self.weights.shape}")
        least, most = self.weights.min(), self.weights.max()
        if least < 0 or most == 0:
            raise InvalidInputError("weights must not be negative, nor all zero")
        self.equal_weights = bool(least == most)

    @property
    def positions(self) -> np.ndarray:
        """The (n, 2) position columns."""
        return self.points[:, :2]

    def transformed(self, matrix: ArrayLike, offset: ArrayLike = (0.0, 0.0)) -> "Shape":
        """Move each position p to `matrix @ p + offset`; direction and context follow."""
        matrix, offset = _finite("matrix", matrix), _finite("offset", offset)
        if matrix.shape != (2, 2) or offset.shape != (2,) or self.points.shape[1] < 2:
            raise InvalidInputError("a transformation is a 2x2 matrix and an offset in the plane")
        mirrored = bool(matrix[0, 0] * matrix[1, 1] < matrix[0, 1] * matrix[1, 0])
        points = self.points.copy()
        points[:, :2] = self.positions @ matrix.T + offset
        if self.layout.direction:
            old = self.points[:, 2:4]
            new = old @ (-matrix.T if mirrored else matrix.T)
            stretch = np.hypot(*old.T) / np.maximum(np.hypot(*new.T), np.finfo(float).tiny)
            points[:, 2:4] = new * stretch[:, None]
        if self.layout.context:
            context = self.layout.context(points, mirrored)
            points[:, points.shape[1] - context.shape[1] :] = context
        return Shape(points, self.weights, layout=self.layout)

    def __len__(self) -> int:
        return len(self.points)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Shape)
            and np.array_equal(self.points, other.points)
            and np.array_equal(self.weights, other.weights)
        )

    def __repr__(self) -> str:
        return f"Shape({len(self)} points, {self.points.shape[1]} dimensions)"

    def _repr_svg_(self) -> str:
        """The picture that a notebook shows."""
        from indexer.drawing.figure import shape_drawing
        from indexer.drawing.svg import to_svg

        return to_svg(shape_drawing(self))


@lru_cache(maxsize=64)
def _equal_weights(size: int) -> np.ndarray:
    """Being read-only, they can be shared."""
    return _finite("weights", np.full(size, 1 / size))


def _finite(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"{name} must be an array of numbers: {error}") from error
    if np.count_nonzero(np.isfinite(array)) < array.size:  # quicker than `all` for few values
        raise InvalidInputError(f"{name} must not hold NaN or infinity")
    array.flags.writeable = False
    return array
