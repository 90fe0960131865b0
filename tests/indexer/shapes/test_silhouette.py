from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageDraw

from indexer import emd
from indexer.shapes.poses import INVARIANCES, MIRROR
from indexer.shapes.recipe import CODE_LIMIT
from indexer.shapes.settings import shipped_recipe

POINTS = 64
ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)
CIRCLE = np.exp(1j * ANGLES)
RECIPES = [shipped_recipe("silhouette", "both"), shipped_recipe("handwriting", "both")]
each_recipe = pytest.mark.parametrize("recipe", RECIPES, ids=["silhouette", "lettering"])


def draw(*parts, holes=(), side=240, degrees=0.0, mirror=False):
    """The ink of complex polygons that lie within 2 of the origin."""
    image = Image.new("L", (2 * side, 2 * side))
    for polygons, fill in ((parts, 255), (holes, 0)):
        for polygon in polygons:
            moved = (-polygon.conj() if mirror else polygon) * np.exp(1j * np.radians(degrees))
            corners = (moved + 2 + 2j) * side / 2
            ImageDraw.Draw(image).polygon(corners.view(float).tolist(), fill)
    image = image.reduce(2)
    return np.array(image.crop(image.getbbox()))


def blob(seed, roughness=0.25):
    orders = np.arange(2, 8)[:, None]
    sizes, phases = np.random.default_rng(seed).normal(size=(2, len(orders), 1))
    return CIRCLE * np.exp(
        roughness * (sizes / orders * np.cos(orders * ANGLES + 3 * phases)).sum(0)
    )


def box(left, top, right, bottom):
    return np.array([left, right, right, left]) + 1j * np.array([top, top, bottom, bottom])


def letter_b(**pose):
    return draw(
        box(-0.6, -1.6, -0.3, 0.9), 0.6 * CIRCLE + 0.3j, holes=[0.3 * CIRCLE + 0.3j], **pose
    )


def distance(recipe, a, b):
    a, b = recipe.shape_of(a, POINTS), recipe.shape_of(b, POINTS)
    return min(emd(posed, b) for posed in recipe.posed(a))


def assert_copies_rank_first(recipe, originals, copies):
    shapes = [recipe.shape_of(ink, POINTS) for ink in originals]
    for number, ink in enumerate(copies):
        poses = recipe.posed(recipe.shape_of(ink, POINTS))
        found = [min(emd(posed, shape) for posed in poses) for shape in shapes]
        assert np.argmin(found) == number


@each_recipe
@pytest.mark.parametrize("roughness", [0.25, 0.05], ids=["lumpy", "near-round"])
def test_a_turned_and_mirrored_copy_ranks_first(recipe, roughness):
    blobs = [blob(seed, roughness) for seed in range(8)]
    copies = [draw(one, degrees=17 + 41 * i, mirror=i % 2) for i, one in enumerate(blobs)]
    assert_copies_rank_first(recipe, map(draw, blobs), copies)


def test_a_turned_rosette_ranks_first_whatever_its_symmetry():
    rosettes = [CIRCLE * (1 + 0.15 * np.cos(lobes * ANGLES)) for lobes in range(3, 11)]
    copies = [draw(one, degrees=23) for one in rosettes]
    assert_copies_rank_first(shipped_recipe("silhouette", "rotation"), map(draw, rosettes), copies)


@pytest.mark.parametrize("side", [90, 700])
def test_a_copy_at_another_resolution_ranks_first(side):
    blobs = [blob(seed) for seed in range(8)]
    copies = [draw(one, side=side) for one in blobs]
    assert_copies_rank_first(shipped_recipe("silhouette"), map(draw, blobs), copies)


@pytest.mark.parametrize(
    ("recipe", "same"),
    [
        (shipped_recipe("silhouette", "none"), ""),
        (shipped_recipe("silhouette", "mirror"), "d"),
        (shipped_recipe("silhouette", "rotation"), "q"),
        (shipped_recipe("silhouette", "both"), "dpq"),
        (shipped_recipe("handwriting", "rotation"), "q"),
        (shipped_recipe("handwriting", "both"), "dpq"),
    ],
)
def test_b_d_p_and_q_meet_only_under_their_invariance(recipe, same):
    others = {
        "d": letter_b(mirror=True),
        "p": letter_b(mirror=True, degrees=180),
        "q": letter_b(degrees=180),
    }
    for name, ink in others.items():
        found = distance(recipe, letter_b(), ink)
        assert found < 0.25 if name in same else found > 0.7


def test_ellipses_rank_by_their_proportions():
    ellipses = [draw(CIRCLE.real + 1j * CIRCLE.imag / r, degrees=30) for r in (1, 1.2, 1.5, 2, 3)]
    found = np.array(
        [distance(shipped_recipe("silhouette"), draw(CIRCLE), ink) for ink in ellipses]
    )
    assert (found[1:] > 1.25 * found[:-1]).all()


def test_teeth_count_for_more_than_pose():
    leaf = 1.6 * CIRCLE.real + 0.8j * CIRCLE.imag
    toothed = leaf * (1 + 0.02 * np.sin(50 * ANGLES))
    recipe, query = shipped_recipe("silhouette"), draw(toothed, side=400)
    turned = distance(recipe, query, draw(toothed, side=400, degrees=50))
    assert distance(recipe, query, draw(leaf, side=400)) > 3 * turned


def test_logos_cut_out_of_the_same_disc_are_told_apart():
    cuts = [[], [0.5 * CIRCLE[::240]], [0.5 * CIRCLE[::180]], [box(-0.6, -0.1, 0.6, 0.1)]]
    cuts += [[0.2 * CIRCLE - 0.4, 0.2 * CIRCLE + 0.4], [0.5 * blob(1)]]
    originals = [draw(CIRCLE, holes=cut) for cut in cuts]
    copies = [draw(CIRCLE, holes=cut, degrees=70, side=160) for cut in cuts]
    assert_copies_rank_first(shipped_recipe("silhouette"), originals, copies)


@each_recipe
def test_separate_parts_count(recipe):
    dots = [0.15 * CIRCLE + place - 0.7j for place in (0, 0.5, -0.5)]
    words = [[box(-1.2, -0.12, 1.2, 0.12), *dots[:count]] for count in range(4)]
    copies = [draw(*word, degrees=130) for word in words]
    assert_copies_rank_first(recipe, [draw(*word) for word in words], copies)


@pytest.mark.parametrize("invariance", INVARIANCES)
def test_poses_are_a_group_that_moves_shapes_as_transformed_does(invariance):
    recipe = shipped_recipe("silhouette", invariance)
    poses, shape = recipe.poses, recipe.shape_of(letter_b(), POINTS)
    assert np.array_equal(poses[0], np.eye(recipe.dimensions))
    for a, b in combinations(poses, 2):
        assert np.abs(poses - a @ b.T).max((1, 2)).min() < 1e-12
    for pose, posed in zip(poses, recipe.posed(shape), strict=True):
        assert np.allclose(shape.transformed(pose[:2, :2]).points, posed.points)


@pytest.mark.parametrize(
    ("matrix", "share"),
    [(MIRROR, 0.15), ([[0.6, -0.8], [0.8, 0.6]], 0.15), ([[1, 0.1], [0, 1]], 0.3)],
    ids=["mirror", "turn", "shear"],
)
def test_a_transformed_shape_is_near_the_shape_of_the_transformed_ink(matrix, share):
    recipe, outline = shipped_recipe("silhouette", "none"), blob(3)
    moved = np.c_[outline.real, outline.imag] @ np.transpose(matrix) @ [1, 1j]
    shape, target, other = (recipe.shape_of(draw(z), POINTS) for z in (outline, moved, blob(4)))
    assert emd(shape.transformed(matrix), target) < share * emd(other, target)


@each_recipe
@pytest.mark.parametrize("points", [8, 50, 512])
@pytest.mark.parametrize(
    "ink",
    [
        np.full((1, 1), 255),
        np.zeros((3, 3)),
        np.full((40, 40), 255),
        np.full((1, 384), 255),
        np.eye(384) * 255,
        np.random.default_rng(0).random((200, 300)) // 0.99 * 255,
        np.indices((60, 60)).sum(0) % 2 * 255,
        np.bincount([0, 384 * 384 - 1]).reshape(384, 384) * 255,
    ],
    ids=["pixel", "blank", "full", "line", "hairline", "specks", "chequers", "far-apart"],
)
def test_any_ink_gives_the_same_full_shape_each_time(recipe, points, ink):
    ink = ink.astype(np.uint8)
    shape = recipe.shape_of(ink, points)
    assert shape.points.shape == (points, recipe.dimensions)
    assert shape.equal_weights
    assert shape == recipe.shape_of(ink, points)


@each_recipe
def test_ordinary_shapes_fit_the_stored_range(recipe):
    for ink in (letter_b(), draw(CIRCLE), draw(box(-1.9, -0.05, 1.9, 0.05)), draw(blob(0, 0.5))):
        assert np.abs(recipe.describe(ink, POINTS).points).max() < CODE_LIMIT * recipe.step


@each_recipe
def test_points_are_located_on_the_edge_of_the_ink(recipe):
    ink = draw(CIRCLE)
    radii = np.linalg.norm(recipe.locate(ink, POINTS) - (np.array(ink.shape[::-1]) - 1) / 2, axis=1)
    assert radii == pytest.approx(np.full(POINTS, 60.3), abs=1)
