"""The handwriting recipe's context network, with gradients."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from indexer.fitting.model import Backward, Gradients, Model, Schedule
from indexer.runtime.threads import spans
from indexer.shapes import context, strokes
from indexer.shapes.context import (
    COMPASS,
    GRID,
    OUTPUTS,
    WIDE,
    WINDOWS,
    Weights,
    matrix_product,
    windows,
)
from indexer.shapes.handwriting import TANGENT
from indexer.shapes.recipe import Arrays

CLOSE_UNITS, MESSAGES, WIDE_UNITS = 48, 16, 96
FIRST_GAINS = 1.4, 1.0, 1.0, 0.3  # of each layer's random weights
LARGEST_CONTEXT = 2.0  # a longer context, as a root mean square, is penalised
JITTER = 0.05  # the spread of random affine maps
WAVES, WAVE_NUMBER, WAVE_HEIGHT = 3, 1.5, 0.035
POINTS_AT_ONCE = 512  # the layers' values for so many stay in the processor's cache
PLAIN = np.array([1, 1, TANGENT, TANGENT], np.float32)


class HandwritingModel(Model):
    """`context.context` for a batch.

    most_points: a glyph of more is thinned to these, which the network bears, to save time.
    """

    schedule = Schedule(steps=450, rate=0.008, batches=2, sharpness=10, friends=3, rivals=6)
    most_points = 64

    def __init__(self, arrays: Arrays, invariance: str) -> None:
        super().__init__(arrays, invariance)
        self.parameters = {name: arrays[name].astype(np.float32, "C") for name in Weights._fields}

    def example(self, ink: np.ndarray, points: int) -> np.ndarray:
        return strokes.measure(ink, points).astype(np.float32)

    def inputs(self, examples: Sequence[np.ndarray], rng: np.random.Generator | None) -> np.ndarray:
        glyphs = np.array(examples, np.float32)
        count, n, _ = glyphs.shape
        if n > self.most_points:
            phases = np.zeros((count, 1)) if rng is None else rng.random((count, 1))
            kept = ((np.arange(self.most_points) + phases) * n / self.most_points).astype(int)
            glyphs = glyphs[np.arange(count)[:, None], kept]
        if rng is not None:
            maps = np.eye(2) + rng.normal(0, JITTER, (count, 2, 2))
            glyphs = (_bent(glyphs, rng).reshape(count, -1, 2) @ maps).reshape(glyphs.shape)
        return np.array([strokes.standardised(one) for one in glyphs.astype(float)], np.float32)

    def forward(self, inputs: np.ndarray) -> tuple[np.ndarray, Backward]:
        (count, n, _), weights = inputs.shape, Weights(**self.parameters)
        parts = spans(count, POINTS_AT_ONCE // n)
        found, ways_back = zip(*(_network(inputs[part], weights) for part in parts), strict=True)
        outputs = np.concatenate(found)

        def backward(by_points: np.ndarray) -> Gradients:
            size = float(np.linalg.norm(outputs)) / (count * n) ** 0.5
            penalty = 2 * max(size - LARGEST_CONTEXT, 0) / max(size, LARGEST_CONTEXT) / (count * n)
            by_outputs = by_points[..., len(PLAIN) :] + penalty * outputs
            each = [back(by_outputs[part]) for part, back in zip(parts, ways_back, strict=True)]
            return _tied([np.sum(layer, axis=0) for layer in zip(*each, strict=True)])

        return np.concatenate([inputs * PLAIN, outputs], 2), backward

    def arrays(self) -> Arrays:
        tied = _tied(list(self.parameters.values()))
        return {name: matrix.astype(np.float16, "C") for name, matrix in tied.items()}


def _network(glyphs: np.ndarray, weights: Weights) -> tuple[np.ndarray, Callable]:
    """The (count, n, OUTPUTS) context of some glyphs, and the way back to each layer's gradient."""
    count, n, _ = glyphs.shape
    edge = WINDOWS * MESSAGES  # the wide look's inputs from its windows end here
    looks = np.concatenate([context.close_look(glyph) for glyph in glyphs])
    seen = np.maximum(looks @ weights.close, 0)
    said = matrix_product(seen, weights.message).reshape(count, n, MESSAGES)
    joined = np.empty((count * n, len(weights.wide)), np.float32)
    joined[:, edge:-1], joined[:, -1] = seen, 1
    for glyph, own, rows in zip(glyphs, said, joined.reshape(count, n, -1), strict=True):
        rows[:, :edge] = matrix_product(windows(glyph, WIDE), own).reshape(n, edge)
    found = np.maximum(joined @ weights.wide, 0)

    def backward(by_outputs: np.ndarray) -> list[np.ndarray]:
        by_outputs = by_outputs.reshape(count * n, OUTPUTS)
        by_found = by_outputs @ weights.output.T
        by_found *= found > 0
        by_joined = by_found @ weights.wide[:-1].T
        # One point lies in another's window as that one lies in its opposite window.
        opposite = by_joined[:, :edge].reshape(count, n, WINDOWS, MESSAGES)[:, :, ::-1]
        by_heard = opposite.swapaxes(1, 2).copy().reshape(count, -1, MESSAGES)
        by_said = np.concatenate(
            [
                matrix_product(windows(glyph, WIDE).reshape(n, -1), own)
                for glyph, own in zip(glyphs, by_heard, strict=True)
            ]
        )
        by_seen = (by_joined[:, edge:] + by_said @ weights.message.T) * (seen > 0)
        return [looks.T @ by_seen, seen.T @ by_said, joined.T @ by_found, found.T @ by_outputs]

    return (found @ weights.output).reshape(count, n, -1), backward


def _bent(glyphs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each glyph under its own sum of plane waves; tangents follow by the chain rule."""
    numbers = WAVE_NUMBER * rng.standard_normal((len(glyphs), 2, WAVES), np.float32)
    heights = WAVE_HEIGHT * rng.standard_normal((len(glyphs), WAVES, 2), np.float32)
    phases = glyphs[..., :2] @ numbers + 2 * np.pi * rng.random((len(glyphs), 1, WAVES), np.float32)
    slopes = np.cos(phases) * (glyphs[..., 2:] @ numbers)
    return glyphs + np.concatenate([np.sin(phases) @ heights, slopes @ heights], axis=2)


def random_arrays(rng: np.random.Generator) -> Arrays:
    """Weights that have learned nothing."""
    sizes = (mirror.signs.shape for mirror in _mirrors())
    layers = zip(sizes, FIRST_GAINS, strict=True)
    return _tied([rng.normal(0, gain * (2 / size[0]) ** 0.5, size) for size, gain in layers])


class Mirror(NamedTuple):
    """A layer's mirror image: from which flat place each weight comes, and with what sign."""

    places: np.ndarray
    signs: np.ndarray


def _tied(matrices: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """The mean of each layer's matrix and its mirror image, which commutes with a mirror."""
    layers = zip(Weights._fields, matrices, _mirrors(), strict=True)
    return {name: (one + one.take(places) * signs) / 2 for name, one, (places, signs) in layers}


@cache
def _mirrors() -> list[Mirror]:
    """A mirror acts on a layer's inputs and outputs by signed permutations; units swap in pairs."""
    from scipy.linalg import block_diag

    units = CLOSE_UNITS, MESSAGES, WIDE_UNITS
    close, messages, wide = (np.eye(k)[np.arange(k) ^ 1] for k in units)
    grid = np.kron(np.eye(GRID), np.eye(GRID)[::-1])
    compass, outputs = np.eye(COMPASS)[-np.arange(COMPASS)], np.diag([1, -1] * (OUTPUTS // 2))
    layers = [
        (block_diag(np.kron(grid, compass), np.diag([-1, 1, 1, -1]), 1), close),
        (close, messages),
        (block_diag(np.kron(grid, messages), close, 1), wide),
        (wide, outputs),
    ]
    return [
        Mirror(
            np.abs(before).argmax(1)[:, None] * len(after) + np.abs(after).argmax(1),
            np.outer(before.sum(1), after.sum(1)).astype(np.float32),
        )
        for before, after in layers
    ]
