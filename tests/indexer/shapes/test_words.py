import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from indexer.errors import InvalidInputError, SettingsError
from indexer.shapes import words
from indexer.shapes.settings import shipped_recipe
from indexer.shapes.stack import Stack

RECIPE = shipped_recipe("words")
TEXTS = ["form", "from", "farm", "firm", "forms", "for", "harm", "formal"]


def written(text, size=30, slant=0.0, stretch=1.0):
    image = Image.new("L", (12 * size, 2 * size))
    ImageDraw.Draw(image).text((2 * size, 0), text, 255, ImageFont.load_default(size))
    ink = cv2.warpAffine(np.array(image), np.array([[stretch, -slant, 0], [0, 1, 0]]), image.size)
    x, y, width, height = cv2.boundingRect(ink)
    return ink[y : y + height, x : x + width]


@pytest.mark.parametrize("view", [np.asarray, np.fliplr, np.transpose])
def test_a_word_is_nearest_to_itself_in_another_hand_in_any_direction(view):
    stack = Stack.of(RECIPE, [RECIPE.shape_of(view(written(t)), words.POINTS) for t in TEXTS])
    for row, text in enumerate(TEXTS):
        query = RECIPE.shape_of(view(written(text, 55, 0.15, 1.15)), words.POINTS)
        assert stack.distances(stack.probe(query), np.arange(len(TEXTS)), 1).argmin() == row


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 1), (40, 40)])
@pytest.mark.parametrize("n", [8, 33, 64])
def test_any_ink_gives_n_points_that_can_be_stored(shape, n):
    described = RECIPE.describe(np.full(shape, 255, np.uint8), n)
    assert described.points.shape == (n, RECIPE.dimensions)
    assert np.abs(described.points).max() < 127 * RECIPE.step


def test_points_are_located_along_the_word():
    ink = written("harmonium", slant=0.3)
    x, y = RECIPE.locate(ink, 64).T
    assert 0 <= x.min() < 0.1 * ink.shape[1] and 0.9 * ink.shape[1] < x.max() < ink.shape[1]
    assert y.min() >= 0 and y.max() < ink.shape[0]


def test_other_weights_and_invariances_are_refused():
    with pytest.raises(SettingsError):
        words.recipe("none", {"mean": np.zeros(3)})
    with pytest.raises(InvalidInputError):
        shipped_recipe("words", "rotation")
