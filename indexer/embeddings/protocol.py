"""What a module provides to be a preset's embedding."""

from importlib import import_module
from typing import Protocol

import numpy as np

from indexer.shapes.settings import PRESETS, Settings

Fitted = dict[str, np.ndarray]


class Embedding(Protocol):
    """`points` are float32 (N, n, d); `weights` are (N, n) summing to 1, or None if equal."""

    VERSION: int
    """Raised whenever parameters fitted before would no longer suit `embed`."""

    def shortlist(self, points: int, dimensions: int) -> int:
        """How many candidates its sketch must pass on for the exact top 10 to be among them."""

    def fit(self, points: np.ndarray, weights: np.ndarray | None) -> Fitted:
        """Parameters for a collection, from a sample; `sketch` (D, k) maps vectors to sketches."""

    def embed(self, points: np.ndarray, weights: np.ndarray | None, fitted: Fitted) -> np.ndarray:
        """float32 (N, D) vectors, whose L1 distance follows the EMD."""


def embedding_of(settings: Settings) -> Embedding:
    """The module that the preset names."""
    return import_module(f"indexer.embeddings.{PRESETS[settings.preset].embedding}")
