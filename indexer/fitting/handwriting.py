"""The handwriting recipe's context network, with gradients."""

from collections.abc import Sequence

import numpy as np

from indexer.fitting.model import Backward, Gradients, Model, Schedule
from indexer.shapes import context, strokes
from indexer.shapes.context import COMPASS, GRID, OUTPUTS, WIDE, WINDOWS, Weights
from indexer.shapes.handwriting import TANGENT
from indexer.shapes.recipe import Arrays

UNITS = 48, 16, 96  # of the hidden layers
LARGEST_CONTEXT = 2.0  # a longer context, as a root mean square, is penalised
JITTER = 0.05  # the spread of random affine maps
WAVES, WAVE_NUMBER, WAVE_HEIGHT = 3, 1.5, 0.035
PLAIN = np.array([1, 1, TANGENT, TANGENT], np.float32)


class HandwritingModel(Model):
    """`context.context` for a batch."""

    schedule = Schedule(steps=1000, rate=0.007)

    def __init__(self, arrays: Arrays, invariance: str) -> None:
        super().__init__(arrays, invariance)
        self.parameters = {name: arrays[name].astype(np.float32) for name in Weights._fields}
        self.mirrors = _mirrors(*UNITS)

    def example(self, ink: np.ndarray, points: int) -> np.ndarray:
        return strokes.measure(ink, points).astype(np.float32)

    def inputs(self, examples: Sequence[np.ndarray], rng: np.random.Generator | None) -> np.ndarray:
        glyphs = np.array(examples, np.float64)
        if rng is not None:
            maps = np.eye(2) + rng.normal(0, JITTER, (len(glyphs), 2, 2))
            glyphs = (_bent(glyphs, rng).reshape(len(glyphs), -1, 2) @ maps).reshape(glyphs.shape)
        return np.array([strokes.standardised(glyph) for glyph in glyphs], np.float32)

    def forward(self, inputs: np.ndarray) -> tuple[np.ndarray, Backward]:
        count, n, _ = inputs.shape
        weights, rows = Weights(**self.parameters), count * n
        looks = np.concatenate([context.close_look(glyph) for glyph in inputs])
        windows = [context.windows(glyph, WIDE) for glyph in inputs]
        seen = np.maximum(looks @ weights.close, 0)
        said = (seen @ weights.message).reshape(count, n, -1)
        heard = np.array([w @ s for w, s in zip(windows, said, strict=True)]).reshape(rows, -1)
        joined = np.concatenate([heard, seen, np.ones((rows, 1), np.float32)], 1)
        wide = np.maximum(joined @ weights.wide, 0)
        outputs = wide @ weights.output

        def backward(by_points: np.ndarray) -> Gradients:
            size = float(np.linalg.norm(outputs)) / rows**0.5
            penalty = 2 * max(size - LARGEST_CONTEXT, 0) / max(size, LARGEST_CONTEXT) / rows
            by_outputs = by_points.reshape(rows, -1)[:, len(PLAIN) :] + penalty * outputs
            by_wide = (by_outputs @ weights.output.T) * (wide > 0)
            by_heard = (by_wide @ weights.wide[: heard.shape[1]].T).reshape(count, n * WINDOWS, -1)
            by_said = np.concatenate([w.T @ h for w, h in zip(windows, by_heard, strict=True)])
            by_seen = by_wide @ weights.wide[heard.shape[1] : -1].T + by_said @ weights.message.T
            by_seen *= seen > 0
            layers = (looks, by_seen), (seen, by_said), (joined, by_wide), (wide, by_outputs)
            return self.tied([before.T @ after for before, after in layers])

        return np.concatenate([inputs * PLAIN, outputs.reshape(count, n, -1)], 2), backward

    def arrays(self) -> Arrays:
        tied = self.tied(list(self.parameters.values()))
        return {name: matrix.astype(np.float16) for name, matrix in tied.items()}

    def tied(self, matrices: list[np.ndarray]) -> dict[str, np.ndarray]:
        """The mean of each layer's matrix and its mirror image, which commutes with a mirror."""
        layers = zip(Weights._fields, matrices, self.mirrors, strict=True)
        return {name: (one + before @ one @ after) / 2 for name, one, (before, after) in layers}


def random_arrays(rng: np.random.Generator) -> Arrays:
    """Weights that have learned nothing."""
    layers = zip(Weights._fields, _mirrors(*UNITS), (1.4, 1.0, 1.0, 0.3), strict=True)
    arrays = {}
    for name, (before, after), gain in layers:
        free = rng.normal(0, gain / (2 * len(before)) ** 0.5, (len(before), len(after)))
        arrays[name] = free + before @ free @ after
    return arrays


def _mirrors(*units: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """How a mirror acts on each layer's inputs and outputs. Hidden units swap in pairs."""
    from scipy.linalg import block_diag

    close, messages, wide = (np.eye(k)[np.arange(k) ^ 1] for k in units)
    grid = np.kron(np.eye(GRID), np.eye(GRID)[::-1])
    compass = np.eye(COMPASS)[-np.arange(COMPASS)]
    layers = [
        (block_diag(np.kron(grid, compass), np.diag([-1, 1, 1, -1]), 1), close),
        (close, messages),
        (block_diag(np.kron(grid, messages), close, 1), wide),
        (wide, np.diag([1, -1] * (OUTPUTS // 2))),
    ]
    return [(before.astype(np.float32), after.astype(np.float32)) for before, after in layers]


def _bent(glyphs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each glyph under its own sum of plane waves; tangents follow by the chain rule."""
    numbers = rng.normal(0, WAVE_NUMBER, (len(glyphs), 2, WAVES))
    heights = rng.normal(0, WAVE_HEIGHT, (len(glyphs), WAVES, 2))
    phases = glyphs[..., :2] @ numbers + rng.uniform(0, 2 * np.pi, (len(glyphs), 1, WAVES))
    slopes = np.cos(phases) * (glyphs[..., 2:] @ numbers)
    return glyphs + np.concatenate([np.sin(phases) @ heights, slopes @ heights], axis=2)
