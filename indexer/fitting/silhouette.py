"""The projections of the silhouette and lettering recipes, and the margin, with gradients."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from indexer.fitting.model import Backward, Gradients, Model, Schedule
from indexer.shapes.margin import margin_measures
from indexer.shapes.recipe import CODE_LIMIT, Arrays
from indexer.shapes.rim_features import rim_features
from indexer.shapes.silhouette import GEOMETRY, LETTERING, SILHOUETTE, STEP, geometry

COPIES = 1  # measuring is slow, so an item is varied in advance
JITTER = 0.04  # the spread of a copy's affine map
DROPOUT = 0.3  # the share of the measures that a batch goes without
MOST_SAMPLED = 500  # items from which the measures' spreads are taken
FAINT_MARGIN = 0.3  # a margin starts from at least this weight, and is dropped if it falls below


class Rims(NamedTuple):
    """The measures of some inks: (count, n, ...) for each point, and (count, m) of the margin."""

    geometry: np.ndarray
    even: np.ndarray
    odd: np.ndarray
    margin: np.ndarray


RimInputs = tuple[Rims, dict[str, np.ndarray]]
"""Standardised measures, and the factor of each."""


class LetteringModel(Model):
    """`silhouette.Projection` for a batch.

    Measures differ in size a thousandfold, so the parameters act on them once standardised.
    """

    kind, smallest = LETTERING, 0.7  # and the least scale of a copy
    schedule = Schedule(steps=600, rate=0.003, passes=30, lenience=0.3)

    def __init__(self, arrays: Arrays, invariance: str) -> None:
        super().__init__(arrays, invariance)
        self.start, self.turned = dict(arrays), invariance in ("rotation", "both")
        self.speeds = {"direction": 2.0}

    def example(self, ink: np.ndarray, points: int) -> Rims:
        rng = np.random.default_rng(zlib.crc32(ink.tobytes()))
        inks = [ink, *(self._copy(ink, rng) for _ in range(COPIES))]
        found = [rim_features(one, points, self.kind.style) for one in inks]
        sides = (max(one.shape) for one in inks)
        margins = map(margin_measures, (one.outline for one in found), sides)
        return Rims(
            np.array([geometry(one, turned=self.turned) for one in found], np.float32),
            np.array([one.even for one in found], np.float16),
            np.array([one.odd for one in found], np.float16),
            np.array(list(margins) if self.kind is SILHOUETTE else [()] * len(inks), np.float32),
        )

    def with_labels(self, examples: Sequence[Rims], labels: Sequence[str]) -> Sequence[Rims]:
        self.standardise(examples)
        return examples

    def standardise(self, examples: Sequence[Rims]) -> None:
        """Make the parameters. Odd measures have a mean of 0, once mirror images are counted."""
        sample = self._drawn(examples[:: len(examples) // MOST_SAMPLED + 1], None)
        self.centre = sample.even.mean((0, 1), np.float64).astype(np.float32)
        self.spreads = {"even": _spread(sample.even - self.centre), "odd": _spread(sample.odd)}
        self.parameters = {
            name: (self.start[name] * spread[:, None]).astype(np.float32)
            for name, spread in self.spreads.items()
        }
        self.parameters["direction"] = np.array([self.start["direction"]], np.float32)

    def inputs(self, examples: Sequence[Rims], rng: np.random.Generator | None) -> RimInputs:
        rims, factors = self._drawn(examples, rng), {}
        rims.even[:] -= self.centre
        for name, spread in self.spreads.items():
            kept = 1 if rng is None else (rng.random(len(spread)) > DROPOUT) / (1 - DROPOUT)
            factors[name] = (kept / spread).astype(np.float32)[:, None]
        return rims, factors

    def forward(self, inputs: RimInputs) -> tuple[np.ndarray, Backward]:
        (rims, factors), weights = inputs, self.parameters
        measures = {"even": rims.even, "odd": rims.odd}
        even, odd = (one @ (weights[name] * factors[name]) for name, one in measures.items())

        def backward(by_points: np.ndarray) -> Gradients:
            slopes = np.split(by_points[..., GEOMETRY:], [even.shape[2]], 2)
            gradients = {
                name: factors[name] * np.tensordot(one, slope, ((0, 1), (0, 1)))
                for (name, one), slope in zip(measures.items(), slopes, strict=True)
            }
            by_direction = (by_points[..., 2:GEOMETRY] * rims.geometry[..., 2:]).sum()
            return gradients | {"direction": by_direction[None]}

        positions, tangents = np.split(rims.geometry, 2, 2)
        return np.concatenate([positions, tangents * weights["direction"], even, odd], 2), backward

    def arrays(self) -> Arrays:
        even, odd = (self.parameters[name] / by[:, None] for name, by in self.spreads.items())
        # A tangent of no length would say that the Shape has none.
        direction = np.float64(max(abs(self.parameters["direction"][0]), 0.1))
        fitted = {"even": even, "offset": -self.centre @ even, "odd": odd, "direction": direction}
        return self.start | {name: np.asarray(one) for name, one in fitted.items()}

    def _drawn(self, examples: Sequence[Rims], rng: np.random.Generator | None) -> Rims:
        """One version of each example. Neighbours in a batch may be one item, and take turns."""
        turns = np.zeros(len(examples), int)
        if rng is not None:
            turns = rng.integers(COPIES + 1, size=len(examples))
            for at in range(1, len(examples)):
                if examples[at] is examples[at - 1]:
                    turns[at] = (turns[at - 1] + 1) % (COPIES + 1)
        drawn = ([part[turn] for part in one] for one, turn in zip(examples, turns, strict=True))
        return Rims(*(np.array(parts, np.float32) for parts in zip(*drawn, strict=True)))

    def _copy(self, ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A little distorted, at a lower resolution and, if that is ignored, turned."""
        angle, (height, width) = rng.uniform(0, 2 * np.pi) * self.turned, ink.shape
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = turn @ (np.eye(2) + rng.normal(0, JITTER, (2, 2)))
        size = np.abs(matrix) @ (width, height) + 4
        shift = (size - matrix @ (width, height)) / 2
        moved = cv2.warpAffine(ink, np.c_[matrix, shift], size.astype(int).tolist())
        scale = min(rng.uniform(self.smallest, 1), self.kind.detail / max(ink.shape))
        copy = cv2.resize(moved, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        x, y, width, height = cv2.boundingRect(copy)
        return copy[y : y + height, x : x + width].copy() if copy.max() > 127 else ink


class SilhouetteModel(LetteringModel):
    """Labels also say how far the margin counts, and move its axes."""

    kind, smallest = SILHOUETTE, 0.5

    def with_labels(self, examples: Sequence[Rims], labels: Sequence[str]) -> Sequence[Rims]:
        self.standardise(examples)
        margins = np.concatenate([one.margin for one in examples])
        # From measures to standard ones. The last is constant, and takes the others' means.
        self.standard = np.diag(1 / _spread(margins - margins.mean(0))).astype(np.float32)
        self.standard[-1] = -margins.mean(0) * self.standard.diagonal()
        self.standard[-1, -1] = 1
        weight = max(float(self.start["margin_weight"]), 2 * FAINT_MARGIN)
        self.parameters["margin_weight"] = np.array([weight], np.float32)
        self.parameters["margin_axes"] = np.zeros(self.start["margin_axes"].shape, np.float32)
        self.speeds |= {"margin_weight": 3.0, "margin_axes": 2.0}
        return examples

    def forward(self, inputs: RimInputs) -> tuple[np.ndarray, Backward]:
        points, plain_backward = super().forward(inputs)
        if "margin_weight" not in self.parameters:
            return points, plain_backward
        measures, weight = inputs[0].margin, self.parameters["margin_weight"]
        coarse = np.clip(measures @ self.start["margin_coarseness"], 0, 1)
        corrected = np.einsum("ik,kij->ij", coarse, measures @ self.start["margin_corrections"])
        lifted = np.c_[measures @ self._axes() + corrected, np.ones(len(measures))]
        lengths = np.linalg.norm(lifted, axis=1, keepdims=True)
        unit = (lifted / lengths).astype(np.float32)
        first = GEOMETRY + self.parameters["even"].shape[1]
        columns = slice(first, first + unit.shape[1])

        def backward(by_points: np.ndarray) -> Gradients:
            by_vector = by_points[..., columns].sum(1)
            along = np.vecdot(by_vector, unit)[:, None]
            by_lifted = (by_vector - along * unit) * weight / lengths.astype(np.float32)
            return plain_backward(np.delete(by_points, columns, 2)) | {
                "margin_weight": along.sum(0),
                "margin_axes": (measures @ self.standard).T @ by_lifted[:, :-1],
            }

        vectors = (weight * unit)[:, None].repeat(points.shape[1], 1)
        return np.concatenate([points[..., :first], vectors, points[..., first:]], 2), backward

    def arrays(self) -> Arrays:
        if "margin_weight" not in self.parameters:
            return super().arrays()
        weight = min(abs(float(self.parameters["margin_weight"][0])), CODE_LIMIT * STEP)
        weight *= weight >= FAINT_MARGIN
        return {**super().arrays(), "margin_axes": self._axes(), "margin_weight": np.array(weight)}

    def _axes(self) -> np.ndarray:
        return self.start["margin_axes"] + self.standard @ self.parameters["margin_axes"]


def _spread(measures: np.ndarray) -> np.ndarray:
    """Each measure's root mean square. One that hardly varies in a sample is not blown up."""
    sizes = np.sqrt(np.square(measures).reshape(-1, measures.shape[-1]).mean(0, np.float64))
    return np.maximum(sizes, 0.05 * np.median(sizes) + 1e-4).astype(np.float32)
