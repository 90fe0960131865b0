"""The words recipe's network, with gradients."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from indexer.fitting.model import Backward, Gradients, Model, Schedule
from indexer.fitting.rewriting import rewritten
from indexer.fitting.spelling import UNSPELLED, spelling_slopes, spellings
from indexer.shapes.recipe import Arrays
from indexer.shapes.word_features import FEATURES, ROWS, word_points
from indexer.shapes.word_network import WordWeights
from indexer.shapes.words import POINTS, is_column

STRIPS = POINTS // ROWS
DROPOUT = 0.1
CERTAINTY = 8.0  # the scale of the letters' scores
LETTERS = "letters"  # the parameter that scores them, which is no part of the recipe


class Word(NamedTuple):
    """Ink that runs across, and the numbers of its letters if they are known."""

    ink: np.ndarray
    letters: np.ndarray = UNSPELLED


class Words(NamedTuple):
    """A batch: (count, n, FEATURES) features, spellings, and a factor for each component."""

    features: np.ndarray
    spelled: list[np.ndarray]
    kept: np.ndarray | np.float32


class WordModel(Model):
    """`WordWeights.points_of` for a batch. It describes points singly, so any number suits it."""

    schedule = Schedule(steps=480, rate=0.012, passes=30, batches=2, batch=36, examples=3)
    unvaried = 0.1  # the share of a batch that is left as it was written
    row_step = 2  # a strip's rows see much the same strokes, so a batch takes every second one
    evenness = 0.02  # a penalty, without which too few dimensions are kept for words not yet seen
    spelling = 3.0  # the weight of the letters' loss

    def __init__(self, arrays: Arrays, invariance: str) -> None:
        super().__init__(arrays, invariance)
        self.parameters = WordWeights.of(arrays)._asdict()
        self.mean, self.position = self.parameters.pop("mean"), self.parameters.pop("position")
        self.speeds = {"whitening": 0.3, LETTERS: 5.0}

    def example(self, ink: np.ndarray, points: int) -> Word:
        return Word(np.ascontiguousarray(ink.T if is_column(ink) else ink))

    def with_labels(self, examples: Sequence[Word], labels: Sequence[str]) -> list[Word]:
        spelled = spellings(labels, np.array([word.ink.shape[1] for word in examples]))
        if alphabet := max(letters.max(initial=-1) for letters in spelled) + 1:
            size = self.parameters["projection"].shape[1], alphabet
            self.parameters[LETTERS] = np.zeros(size, np.float32)
        return [Word(word.ink, letters) for word, letters in zip(examples, spelled, strict=True)]

    def inputs(self, examples: Sequence[Word], rng: np.random.Generator | None) -> Words:
        inks, spelled = map(list, zip(*examples, strict=True))
        if rng is None:
            return Words(_features(inks), spelled, np.float32(1))
        inks = [ink if rng.random() < self.unvaried else rewritten(ink, rng) for ink in inks]
        features = _features(inks)[:, rng.integers(self.row_step) :: self.row_step]
        size = len(inks) * features.shape[1], len(self.parameters["first"])
        kept = rng.integers(0, 256, size, np.uint8) >= 256 * DROPOUT
        return Words(features, spelled, kept / np.float32(1 - DROPOUT))

    def forward(self, inputs: Words) -> tuple[np.ndarray, Backward]:
        features, spelled, kept = inputs
        weights, count = self.parameters, len(features)
        direct, deep = np.split(weights["projection"], [len(weights["first"])])
        centred = features.reshape(-1, FEATURES) - self.mean
        components = centred @ weights["whitening"]
        components *= kept
        first = _rectified(components @ weights["first"], weights["first_bias"])
        second = _rectified(first @ weights["second"], weights["second_bias"])
        values = components @ direct + second @ deep
        lengths = np.sqrt(np.vecdot(values, values) + 1e-12)[:, None]
        values /= lengths

        def backward(by_points: np.ndarray) -> Gradients:
            rows, width = values.shape
            gradients = {}
            by_values = values @ (values.T @ values * (4 * self.evenness * width / rows**2))
            by_values += by_points.reshape(rows, -1)[:, 2:]
            if LETTERS in weights:
                per_strip = rows // (count * STRIPS)
                strips = CERTAINTY * values.reshape(-1, per_strip, width).mean(1)
                scores = (strips @ weights[LETTERS]).reshape(count, STRIPS, -1)
                by_scores = spelling_slopes(scores, spelled).reshape(len(strips), -1)
                by_scores *= self.spelling / len(strips)
                gradients[LETTERS] = strips.T @ by_scores
                by_strips = by_scores @ weights[LETTERS].T
                by_values += (CERTAINTY / per_strip * by_strips).repeat(per_strip, 0)
            by_values -= values * np.vecdot(values, by_values)[:, None]
            by_values /= lengths
            by_second = by_values @ deep.T
            by_second *= second > 0
            by_first = by_second @ weights["second"].T
            by_first *= first > 0
            by_components = by_first @ weights["first"].T + by_values @ direct.T
            by_components *= kept
            return gradients | {
                "whitening": centred.T @ by_components,
                "first": components.T @ by_first,
                "first_bias": by_first.sum(0),
                "second": first.T @ by_second,
                "second_bias": by_second.sum(0),
                "projection": np.concatenate([components.T @ by_values, second.T @ by_values]),
            }

        places = features[..., :2] * self.position
        return np.concatenate([places, values.reshape(*places.shape[:2], -1)], 2), backward

    def arrays(self) -> Arrays:
        every = self.parameters | {"mean": self.mean, "position": self.position}
        return {name: every[name].astype(np.float16) for name in WordWeights._fields}

    def sketch(self, points: np.ndarray) -> np.ndarray:
        """Points come in reading order, so overlapping runs of them stand for a word."""
        strips = points.reshape(len(points), STRIPS, -1, points.shape[2]).sum(2)
        return (strips[:, :-1] + strips[:, 1:]).reshape(len(points), -1)


def _features(inks: list[np.ndarray]) -> np.ndarray:
    return np.array([word_points(ink, POINTS).features for ink in inks])


def _rectified(sums: np.ndarray, bias: np.ndarray) -> np.ndarray:
    sums += bias
    return np.maximum(sums, 0, out=sums)
