"""The words recipe: points along a word, each described by the strokes round it."""

import numpy as np

from indexer.errors import SettingsError, check_choice
from indexer.shape import PLAIN, Shape
from indexer.shapes.recipe import Arrays, Recipe
from indexer.shapes.word_features import FEATURES, LONGEST, WordPoints, word_points

POINTS, DIMENSIONS = 64, 48
STEP = 1 / 160  # a description has length 1, so no coordinate comes near 127 steps
COLUMN = 2.0  # ink that is so many times as high as it is wide is vertical writing


def recipe(invariance: str, weights: Arrays) -> Recipe:
    """The recipe for words, which are always compared upright: `invariance` must be "none"."""
    check_choice("invariance", invariance, ("none",))
    network = {name: np.asarray(array, np.float32) for name, array in weights.items()}
    try:
        dimensions = points_of(np.ones((1, FEATURES), np.float32), network).shape[1]
    except (KeyError, ValueError) as error:
        raise SettingsError("these weights are not for the words preset") from error
    return Recipe(
        layout=PLAIN,
        dimensions=dimensions,
        step=STEP,
        detail=LONGEST,
        describe=lambda ink, n: Shape(points_of(sampled(ink, n).features, network)),
        locate=lambda ink, n: sampled(ink, n).places,
        choose_points=lambda inks: POINTS,
        poses=np.eye(dimensions)[None],
    )


def sampled(ink: np.ndarray, n: int) -> WordPoints:
    """The places and raw features of a word's points. Vertical writing is laid on its side."""
    if ink.shape[0] <= COLUMN * ink.shape[1]:
        return word_points(ink, n)
    places, features = word_points(ink.T, n)
    return WordPoints(places[:, ::-1], features)


def points_of(features: np.ndarray, weights: Arrays) -> np.ndarray:
    """A Shape's points from `sampled` features: position, then a description of length 1."""
    description = activations(features, weights) @ weights["projection"]
    description /= np.sqrt((description**2).sum(1, keepdims=True) + 1e-12)
    return np.concatenate([features[:, :2] * weights["position"], description], axis=1)


def activations(features: np.ndarray, weights: Arrays) -> np.ndarray:
    """What `weights["projection"]` is applied to, and so what a linear fit of it starts from.

    These are each point's whitened features, and what two layers of a network make of them.
    """
    components = (features - weights["mean"]) @ weights["whitening"]
    hidden = np.maximum(components @ weights["first"] + weights["first_bias"], 0)
    hidden = np.maximum(hidden @ weights["second"] + weights["second_bias"], 0)
    return np.concatenate([components, hidden], axis=1)
