"""What the training loop asks of a recipe's network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from indexer.shapes.recipe import Arrays

DIRECTIONS, QUANTILES = 32, 8  # of a sketch

Gradients = dict[str, np.ndarray]
Backward = Callable[[np.ndarray], Gradients]
"""From the loss's gradient by the points to its gradient by each parameter."""


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long and how fast a model learns, and from what batches.

    steps: the most that are taken. A small sample takes fewer, at most `passes` over its items.
    rate: five times the root mean square of a parameter's change in one step, at its highest.
    decay: the share of a matrix that is lost in a step, over the rate.
    batches: how many make a step. Each has a thread, if there are as many.
    batch, examples: the items in a batch, and the most of one class that are drawn together.
    friends, rivals: with how many of its own class, and of others, an item's EMD is solved.
    sharpness: the loss compares distances raised to this power.
    lenience: from 0 to 1, how far the loss gives up on a pair that seems wrongly labelled.
    """

    steps: int
    rate: float
    passes: float = 100.0
    decay: float = 0.05
    batches: int = 1
    batch: int = 48
    examples: int = 4
    friends: int = 2
    rivals: int = 3
    sharpness: float = 16.0
    lenience: float = 0.2


class Model(ABC):
    """A recipe's network for a batch, with its gradients. It is made from arrays and an invariance.

    parameters: float32 arrays, which the loop changes in place. A matrix descends by Muon, and
        anything else by Adam.
    speeds: factors of the rate, for those parameters that need one.
    schedule: for going on from fitted weights, on a user's items.
    """

    parameters: dict[str, np.ndarray]
    speeds: dict[str, float]
    schedule: Schedule

    def __init__(self, arrays: Arrays, invariance: str) -> None:
        self.speeds = {}

    @property
    def unlabelled_schedule(self) -> Schedule:
        """For classes that were guessed. A long or quick fit would learn the wrong guesses."""
        usual = self.schedule
        shorter = replace(usual, steps=usual.steps // 2, passes=usual.passes / 2)
        return replace(shorter, rate=usual.rate / 2, lenience=max(usual.lenience, 0.3))

    @abstractmethod
    def example(self, ink: np.ndarray, points: int) -> Any:
        """What is measured once for each item."""

    def with_labels(self, examples: Sequence[Any], labels: Sequence[str]) -> Sequence[Any]:
        """The examples to learn from. A model that must first see them all does so here."""
        return examples

    @abstractmethod
    def inputs(self, examples: Sequence[Any], rng: np.random.Generator | None) -> Any:
        """A batch for `forward`: varied at random, or as it is if there is no `rng`.

        An example may come twice, and should then be varied in two ways.
        """

    @abstractmethod
    def forward(self, inputs: Any) -> tuple[np.ndarray, Backward]:
        """The float32 (count, n, d) points of the batch's Shapes, and the way back.

        The way back adds the gradient of any penalty of the model's own. Neither changes the model,
        as threads share it.
        """

    @abstractmethod
    def arrays(self) -> Arrays:
        """All the recipe's weights as they now stand, in their stored form."""

    def sketch(self, points: np.ndarray) -> np.ndarray:
        """A vector for each of (count, n, d) point sets, to tell which pairs are worth solving."""
        count, n, dimensions = points.shape
        along = np.sort(_directions(dimensions) @ points.transpose(0, 2, 1))
        return along[..., (2 * np.arange(QUANTILES) + 1) * n // (2 * QUANTILES)].reshape(count, -1)


@cache
def _directions(dimensions: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(DIRECTIONS, dimensions)).astype(np.float32)
