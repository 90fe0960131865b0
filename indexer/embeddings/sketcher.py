"""A preset's embedding with its fitted parameters: from Shapes to vectors and sketches."""

from dataclasses import dataclass

import numpy as np

from indexer.embeddings.product import product
from indexer.embeddings.protocol import Fitted, embedding_of
from indexer.errors import SettingsError
from indexer.runtime.threads import map_threads, spans
from indexer.shape import Shape
from indexer.shapes.settings import Settings
from indexer.shapes.stack import Stack
from indexer.transport.packed import WEIGHT_UNITS

FIT_SAMPLE = 2000
BATCH = 128


@dataclass(frozen=True, eq=False)
class Sketcher:
    settings: Settings
    fitted: Fitted

    def __post_init__(self) -> None:
        if self.fitted["version"] != embedding_of(self.settings).VERSION:
            raise SettingsError(
                "the index's sketch is of another release: run `shapemover check` to fit it again"
            )

    @classmethod
    def fit(cls, settings: Settings, sample: Stack) -> "Sketcher":
        fitted = embedding_of(settings).fit(*_arrays(sample, slice(None)))
        return cls(settings, fitted | {"version": np.array(embedding_of(settings).VERSION)})

    @property
    def size(self) -> int:
        """The length of a sketch."""
        return self.fitted["sketch"].shape[1]

    def embed(self, shape: Shape) -> np.ndarray:
        """The (P, D) vectors of a Shape in every pose."""
        recipe = self.settings.recipe
        points = np.ascontiguousarray(recipe.posed_points(shape), np.float32)
        weights = np.tile(shape.weights, (len(points), 1)) if recipe.weighted else None
        return embedding_of(self.settings).embed(points, weights, self.fitted)

    def embed_rows(self, stack: Stack, rows: np.ndarray | slice) -> np.ndarray:
        """The vectors of stored Shapes."""
        return embedding_of(self.settings).embed(*_arrays(stack, rows), self.fitted)

    def sketch(self, vectors: np.ndarray) -> np.ndarray:
        """The sketches of some vectors."""
        return product(vectors, self.fitted["sketch"])

    def sketch_poses(self, stack: Stack, rows: np.ndarray) -> np.ndarray:
        """The (N, P, size) sketches of stored Shapes in every pose."""
        posed, weights = stack.posed(rows)
        count, poses, *each = posed.shape
        points = np.ascontiguousarray(posed.reshape(-1, *each) * stack.recipe.step, np.float32)
        weights = None if weights is None else weights.repeat(poses, 0)
        vectors = embedding_of(self.settings).embed(points, weights, self.fitted)
        return self.sketch(vectors).reshape(count, poses, -1)

    def sketch_stack(self, stack: Stack, jobs: int | None = 1) -> np.ndarray:
        """The sketches of all stored Shapes of a stack."""

        def work(span: slice) -> np.ndarray:
            return self.sketch(self.embed_rows(stack, span))

        none = np.empty((0, self.size), np.float32)
        return np.concatenate([none, *map_threads(work, spans(len(stack), BATCH), jobs)])


def _arrays(stack: Stack, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray | None]:
    codes, weights = stack.codes(rows)
    points = np.ascontiguousarray(codes * np.float32(stack.recipe.step))
    return points, None if weights is None else weights / WEIGHT_UNITS
