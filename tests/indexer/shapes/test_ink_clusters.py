import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.spatial.distance import cdist

from indexer import emd
from indexer.shapes.ink_clusters import FEWEST, MOST, cluster_ink, recipe

HOOK = [(5, 5), (40, 8), (20, 22), (26, 42), (8, 36)]
CROSS = [(24, 4), (24, 44), (24, 24), (4, 24), (44, 24)]


def drawn(stroke, scale=1):
    image = Image.new("L", (48 * scale, 48 * scale))
    ImageDraw.Draw(image).line([(x * scale, y * scale) for x, y in stroke], 255, 4 * scale)
    return np.array(image.crop(image.getbbox()))


def test_each_point_is_the_grey_weighted_mean_of_its_ink():
    ink = np.zeros((3, 30), np.uint8)
    ink[0, :2], ink[2, 29] = (200, 50), 250
    centres, weights = cluster_ink(ink, 2)
    np.testing.assert_allclose(centres[np.argsort(centres[:, 0])], [[0.2, 0], [29, 2]])
    np.testing.assert_allclose(weights, 0.5)


def test_the_points_cover_the_ink_and_are_located_on_it():
    ink = drawn(HOOK)
    places = recipe("none").locate(ink, 30)
    distances = cdist(np.argwhere(ink)[:, ::-1], places)
    assert distances.min(axis=1).max() < 4.5 and distances.min(axis=0).max() < 1


def test_a_drawing_is_near_itself_at_another_size_and_far_from_another():
    hook, large, cross = (
        recipe("none").shape_of(ink, 30) for ink in (drawn(HOOK), drawn(HOOK, 3), drawn(CROSS))
    )
    assert emd(hook, large) < emd(hook, cross) / 2


@pytest.mark.parametrize(
    ("invariance", "change"),
    [("mirror", np.fliplr), ("rotation", np.rot90), ("both", np.transpose)],
)
def test_an_invariance_ignores_its_change_of_pose(invariance, change):
    def distance(chosen):
        a, b = (chosen.shape_of(ink, 30) for ink in (drawn(HOOK), change(drawn(HOOK))))
        return min(emd(pose, b) for pose in chosen.posed(a))

    assert distance(recipe(invariance)) < distance(recipe("none")) / 2


@pytest.mark.parametrize("invariance", ["none", "both"])
@pytest.mark.parametrize(
    "ink", [[[255]], [[0]], [[255] * 48], [[255, 128], [0, 255]], [[255] * 3 + [0] * 44 + [1]]]
)
def test_any_ink_gives_the_points_asked_for(ink, invariance):
    shape = recipe(invariance).shape_of(np.array(ink, np.uint8), 25)
    assert shape.points.shape == (25, 2) and shape.weights.sum() == 1
    np.testing.assert_allclose(shape.weights @ shape.points, 0, atol=0.05)


def test_more_ink_gets_more_points_within_the_papers_range():
    choose = recipe("none").choose_points
    assert choose([np.full((4, 4), 255, np.uint8)]) == FEWEST
    assert choose([np.full((48, 48), 255, np.uint8)]) == MOST
