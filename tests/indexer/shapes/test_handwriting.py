from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from indexer import emd
from indexer.errors import InvalidInputError
from indexer.shapes import context, handwriting, strokes
from indexer.shapes.contours import trace
from indexer.shapes.normalise import Strengths, normalise
from indexer.shapes.recipe import CODE_LIMIT
from indexer.shapes.settings import shipped_recipe

WEIGHTS = context.network_weights(dict(np.load(Path(context.__file__).with_suffix(".npz"))))
RECIPE = shipped_recipe("handwriting", "none")
BOWL = [(0, 4), (1, 7), (5, 8), (9, 7), (10, 4)]
LETTERS = {
    "F": [[(7, 0), (0, 0), (0, 10)], [(0, 5), (5, 5)]],
    "E": [[(7, 0), (0, 0), (0, 10), (7, 10)], [(0, 5), (5, 5)]],
    "P": [[(0, 10), (0, 0), (5, 0), (7, 2.5), (5, 5), (0, 5)]],
    "4": [[(6, 10), (6, 0), (0, 7), (8, 7)]],
    "7": [[(0, 0), (7, 0), (2, 10)]],
    "bowl": [BOWL],
    "bowl, dot above": [BOWL, [(5, 1)]],
    "bowl, two dots above": [BOWL, [(3, 1)], [(7, 1)]],
    "bowl, dot below": [BOWL, [(5, 11)]],
}


def write(lines, *, size=48, pen=1.0, slant=0.0):
    """Tightly cropped ink whose long side is `size`; the pen is in tenths of the height."""
    canvas = Image.new("L", (800, 640))
    draw = ImageDraw.Draw(canvas)
    for line in lines:
        points = [(200 + 40 * (x + slant * (5 - y)), 80 + 40 * y) for x, y in line]
        draw.line(points, 255, round(40 * pen))
        for point in points:
            draw.circle(point, 20 * (pen if len(points) > 1 else max(1.4 * pen, 0.4)), 255)
    canvas = canvas.crop(canvas.getbbox())
    canvas.thumbnail((size, size), Image.Resampling.BOX)
    return np.array(canvas)


def shape_of(name, **options):
    return RECIPE.shape_of(write(LETTERS[name], **options), 64)


@pytest.fixture(scope="module")
def alphabet():
    return {name: shape_of(name, size=24, pen=1.3) for name in LETTERS}


@pytest.mark.parametrize("name", LETTERS)
@pytest.mark.parametrize("hand", [{"size": 128, "pen": 0.15}, {"slant": 0.35}, {"slant": -0.25}])
def test_a_thin_or_slanted_hand_finds_its_letter_among_thick_upright_ones(alphabet, name, hand):
    query = shape_of(name, **hand)
    assert min(alphabet, key=lambda other: emd(query, alphabet[other])) == name


@pytest.mark.parametrize("name", LETTERS)
def test_another_resolution_gives_nearly_the_same_shape(name):
    large = shape_of(name, size=128)
    nearest_other = min(emd(large, shape_of(other)) for other in LETTERS if other != name)
    assert emd(large, shape_of(name, size=40)) < 0.4 * nearest_other


SPECKS = np.zeros((120, 120), np.uint8)
SPECKS[::6, ::6] = 255
ODD_INK = {
    "one pixel": np.full((1, 1), 255, np.uint8),
    "solid": np.full((30, 30), 255, np.uint8),
    "row": np.full((1, 128), 255, np.uint8),
    "tall": np.full((512, 3), 255, np.uint8),
    "hairline": 255 * np.eye(300, dtype=np.uint8),
    "faint": np.eye(100, dtype=np.uint8),
    "specks": SPECKS,
    "noise": np.random.default_rng(0).integers(0, 256, (90, 70), dtype=np.uint8),
}


@pytest.mark.parametrize("name", ODD_INK)
@pytest.mark.parametrize("n", [1, 9, 64, 257])
def test_any_ink_gives_n_equal_points_and_the_same_ones_again(name, n):
    shape = RECIPE.shape_of(ODD_INK[name], n)
    assert shape.points.shape == (n, RECIPE.dimensions)
    assert shape.equal_weights
    assert shape == RECIPE.shape_of(ODD_INK[name].copy(), n)


@pytest.mark.parametrize("name", LETTERS)
def test_the_mirror_pose_is_the_shape_of_the_mirror_image(name):
    ink, recipe = write(LETTERS[name], slant=0.1), shipped_recipe("handwriting", "mirror")
    shape, flipped = recipe.describe(ink, 64), recipe.describe(ink[:, ::-1], 64)
    posed = recipe.posed(shape)[1]
    assert emd(posed, flipped) < 1e-3
    assert shape.transformed([[-1, 0], [0, 1]]).points == pytest.approx(posed.points, abs=1e-4)


def test_context_follows_a_turn_and_ignores_place_size_and_order():
    shape = RECIPE.describe(write(LETTERS["F"]), 64)
    moved = shape.transformed(3 * np.eye(2), (5, -2))
    assert moved.points[:, 2:] == pytest.approx(shape.points[:, 2:], abs=1e-4)
    backwards = context.context(shape.points[::-1], WEIGHTS)
    assert backwards[::-1] == pytest.approx(shape.points[:, 4:], abs=1e-4)
    turned = shape.transformed(-np.eye(2))
    upside_down = RECIPE.describe(write(LETTERS["F"])[::-1, ::-1], 64)
    assert emd(turned, upside_down) < 1e-3 * emd(shape, upside_down)


@pytest.mark.parametrize("n", [5, 64])
def test_the_network_computes_what_plain_numpy_does(n):
    points, weights = strokes.measure(write(LETTERS["P"]), n), WEIGHTS

    def look(values, spacing):
        offsets = (points[None, :, :2] - points[:, None, :2]) / spacing
        bells = np.maximum(1 - (offsets[..., None] - [-1, 0, 1]) ** 2 / 2, 0) ** 2
        sums = np.einsum("ijy,ijx,jc->iyxc", bells[:, :, 1], bells[:, :, 0], values)
        return sums.reshape(n, -1) * context.GAIN / (n * spacing)

    angles = np.arctan2(points[:, 3], points[:, 2])[:, None] - np.arange(8) * np.pi / 4
    masses = look(np.maximum(2 * np.cos(angles) - 1, 0), context.CLOSE)
    seen = np.c_[np.sqrt(masses) - context.TYPICAL_ROOT, points, np.ones(n)]
    close = np.maximum(seen @ weights.close, 0)
    seen = np.c_[look(close @ weights.message, context.WIDE), close, np.ones(n)]
    expected = np.maximum(seen @ weights.wide, 0) @ weights.output
    assert context.context(points, weights) == pytest.approx(expected[:, :20], abs=2e-3)


def test_ordinary_writing_fits_the_stored_range():
    for lines in LETTERS.values():
        assert np.abs(RECIPE.describe(write(lines), 64).points).max() < CODE_LIMIT * RECIPE.step


def test_located_points_lie_on_the_edge_of_the_ink_in_the_shapes_order():
    ink = write(LETTERS["E"], size=100, pen=1.5)
    places = RECIPE.locate(ink, 64)
    padded = np.pad(ink, 4)
    for x, y in np.rint(places).astype(int) + 4:
        assert np.ptp(padded[y - 2 : y + 3, x - 2 : x + 3]) > 200
    for axis, positions in enumerate(RECIPE.describe(ink, 64).positions.T):
        assert np.corrcoef(places[:, axis], positions)[0, 1] > 0.95


def test_crowded_lines_are_spread_out():
    ink = write([[(x, 0), (x, 10)] for x in (0, 1.5, 10)], size=100, pen=0.5)

    def narrow_share(spacing):
        outline = normalise(trace(ink, side=96, blur=0.7), Strengths(spacing=spacing))
        bars = np.split(outline.vertices[:, 0], outline.starts[1:-1])
        left, middle, right = sorted(bar.mean() for bar in bars)
        return (middle - left) / (right - left)

    assert narrow_share(0) == pytest.approx(0.15, abs=0.01)
    assert narrow_share(1) > 0.2


def test_more_intricate_writing_is_given_more_points():
    def hatch(count):
        bars = [[(x, 0), (x, 10)] for x in np.linspace(0, 10, count)]
        return write(bars, size=128, pen=0.4)

    simple = [write(lines, pen=1.3) for lines in LETTERS.values()]
    assert RECIPE.choose_points(simple) == RECIPE.choose_points([*simple, SPECKS]) == 64
    assert RECIPE.choose_points([]) == 64
    assert 64 < RECIPE.choose_points([hatch(2)]) < RECIPE.choose_points([hatch(8)]) == 256


def test_rotation_is_refused():
    with pytest.raises(InvalidInputError, match="invariance"):
        handwriting.recipe("rotation", {})
