"""The words recipe: points along a word, each described by the strokes round it."""

import numpy as np

from indexer.errors import check_choice
from indexer.shape import PLAIN, Shape
from indexer.shapes.recipe import Arrays, Recipe
from indexer.shapes.word_features import LONGEST, WordPoints, word_points
from indexer.shapes.word_network import WordWeights

POINTS, DIMENSIONS = 64, 40
STEP = 1 / 160  # a description has length 1, so no coordinate comes near 127 steps
COLUMN = 2.0  # ink that is so many times as high as it is wide is vertical writing


def recipe(invariance: str, weights: Arrays) -> Recipe:
    """The recipe for words, which are always compared upright: `invariance` must be "none"."""
    check_choice("invariance", invariance, ("none",))
    network = WordWeights.of(weights)
    return Recipe(
        layout=PLAIN,
        dimensions=network.dimensions,
        step=STEP,
        detail=LONGEST,
        describe=lambda ink, n: Shape(network.points_of(sampled(ink, n).features)),
        locate=lambda ink, n: sampled(ink, n).places,
        choose_points=lambda inks: POINTS,
        poses=np.eye(network.dimensions)[None],
    )


def is_column(ink: np.ndarray) -> bool:
    """Whether it is vertical writing."""
    return ink.shape[0] > COLUMN * ink.shape[1]


def sampled(ink: np.ndarray, n: int) -> WordPoints:
    """The places and raw features of a word's points. Vertical writing is laid on its side."""
    if not is_column(ink):
        return word_points(ink, n)
    places, features = word_points(ink.T, n)
    return WordPoints(places[:, ::-1], features)
