"""A recipe: how a preset turns ink into a Shape, and the poses in which Shapes are compared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from indexer.segmentation.channels import coverage_of
from indexer.shape import Layout, Shape
from indexer.transport.packed import WEIGHT_UNITS

CODE_LIMIT = 127  # a stored coordinate is one signed byte

Arrays = Mapping[str, np.ndarray]
"""A recipe's fitted weights, by name."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """One preset under one invariance.

    Ink is a tightly cropped 2-D uint8 array of coverage: 255 is ink, and its edge lies at 127.5.

    step: the stored precision. Every coordinate is a multiple of it, at most 127 steps from 0.
    detail: the longest side, in pixels, of the ink that `describe` can make use of.
    describe: `(ink, n)` to a Shape of exactly n points and `dimensions` columns, not yet rounded.
    choose_points: the n that suits a sample of a collection's ink.
    choose_weights: those of its fitted arrays that depend on the collection, from the same sample.
    poses: (P, d, d) orthogonal matrices that form a group, the identity first. They act on whole
        points, about `centre`. Being a group of isometries is what makes the least EMD over the
        poses the same from either side.
    weighted: whether points differ in weight.
    coloured: whether it takes ink with colours too.
    locate: for a Shape that `describe` made from this ink, the (n, 2) places of its points in the
        ink's pixels, (0, 0) being the centre of the first pixel.
    remake: makes this recipe again in another process. `Settings` fills it in.
    """

    layout: Layout
    dimensions: int
    step: float
    detail: int
    describe: Callable[[np.ndarray, int], Shape]
    locate: Callable[[np.ndarray, int], np.ndarray]
    choose_points: Callable[[Sequence[np.ndarray]], int]
    poses: np.ndarray
    centre: float = 0.0
    weighted: bool = False
    coloured: bool = False
    choose_weights: Callable[[Sequence[np.ndarray]], Arrays] | None = None
    remake: Callable[[], "Recipe"] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return self.remake, ()

    def for_any_ink(self) -> "Recipe":
        """This recipe for the ink of any preset: colours that it cannot use are left out."""
        if self.coloured:
            return self
        return replace(
            self,
            describe=lambda ink, n: self.describe(coverage_of(ink), n),
            locate=lambda ink, n: self.locate(coverage_of(ink), n),
        )

    def shape_of(self, ink: np.ndarray, points: int) -> Shape:
        """The Shape of `ink`, at its stored precision."""
        return self.decode(*self.encode(self.describe(ink, points)))

    def encode(self, shape: Shape) -> tuple[np.ndarray, np.ndarray | None]:
        """The stored form: int8 codes (n, d) and, if weighted, uint16 weights (n,)."""
        codes = np.rint(shape.points / self.step).clip(-CODE_LIMIT, CODE_LIMIT).astype(np.int8)
        if not self.weighted:
            return codes, None
        running = np.cumsum(shape.weights)  # rounding the running sum keeps the total exact
        units = np.diff(np.rint(running * (WEIGHT_UNITS / running[-1])), prepend=0)
        return codes, units.astype(np.uint16)

    def decode(self, codes: np.ndarray, weights: np.ndarray | None = None) -> Shape:
        """The Shape that `encode` stored."""
        mass = None if weights is None else weights / WEIGHT_UNITS
        return Shape(codes * self.step, mass, layout=self.layout)

    def posed_points(self, shape: Shape) -> np.ndarray:
        """The (P, n, d) points of `shape` in every pose."""
        if len(self.poses) == 1:
            return shape.points[None]
        return (shape.points - self.centre) @ self.poses.transpose(0, 2, 1) + self.centre

    def posed(self, shape: Shape) -> list[Shape]:
        """`shape` in every pose, itself first."""
        return [Shape(p, shape.weights, layout=shape.layout) for p in self.posed_points(shape)]
