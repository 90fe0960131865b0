import numpy as np
import pytest
from PIL import ImageOps
from scipy import ndimage

from indexer import emd
from indexer.shapes.pixel_contour import recipe
from indexer.shapes.poses import INVARIANCES
from retrieval.demo.glyphs import draw_glyph


def ink_of(name, size=80):
    image = ImageOps.invert(draw_glyph(name, np.random.default_rng(0), size=size))
    return np.asarray(image.crop(image.getbbox()))


def as_set(points):
    return set(map(tuple, points.tolist()))


def test_points_are_150_distinct_contour_pixels_from_all_over_the_contour():
    ink = np.full((64, 64), 255, np.uint8)
    ink[20:40, 10:50] = 0
    contour = np.argwhere((ink > 0) & ~ndimage.binary_erosion(ink))[:, ::-1]
    upright = recipe("none")
    points = upright.shape_of(ink, upright.choose_points([ink])).points
    assert len(as_set(points)) == 150
    assert as_set(points) <= as_set(contour)
    assert np.abs(points.mean(0) - contour.mean(0)).max() < 4
    assert as_set(upright.shape_of(ink, len(contour)).points) == as_set(contour)


def test_a_short_contour_is_drawn_with_replacement():
    ink = np.zeros((64, 64), np.uint8)
    ink[0, 0] = ink[63, 63] = 255
    points = recipe("none").shape_of(ink, 150).points
    assert len(points) == 150
    assert as_set(points) == {(0, 0), (63, 63)}


def test_the_draw_depends_on_the_binarised_ink_alone():
    ink = ink_of("8")
    fainter = np.where(ink > 127, 200, 20).astype(np.uint8)
    assert recipe("none").shape_of(ink, 150) == recipe("none").shape_of(fainter, 150)


def test_ink_is_stretched_to_the_frame_unless_it_may_be_turned():
    bar = np.full((10, 40), 255, np.uint8)
    assert np.ptp(recipe("mirror").shape_of(bar, 150).points, axis=0).tolist() == [63, 63]
    short, long = sorted(np.ptp(recipe("rotation").shape_of(bar, 150).points, axis=0))
    assert long / short == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("side", [65, 97, 128])
def test_hairlines_survive_shrinking(side):
    for row in range(20, 30):
        ink = np.zeros((side, side), np.uint8)
        ink[:5] = ink[row] = ink[-5:] = 255
        x, y = recipe("none").shape_of(ink, 512).points.T
        assert len(set(x[np.abs(y - row * 64 / side) < 2])) > 40


@pytest.mark.parametrize("invariance", INVARIANCES)
def test_any_ink_gives_a_shape_whose_every_pose_is_in_the_frame(invariance):
    rng = np.random.default_rng(0)
    speck = np.full((128, 128), 60, np.uint8)
    speck[5, 7] = 130
    inks = [np.full(size, 255, np.uint8) for size in [(1, 1), (1, 300), (300, 1), (2, 2), (9, 9)]]
    inks += [speck, speck // 2, rng.integers(0, 256, (50, 90), np.uint8), ink_of("k")]
    for ink in inks:
        posed = recipe(invariance).posed_points(recipe(invariance).shape_of(ink, 150))
        assert posed.shape[1:] == (150, 2)
        assert posed.min() >= 0 and posed.max() <= 63


@pytest.mark.parametrize(
    ("invariance", "move"),
    [
        ("mirror", np.fliplr),
        ("rotation", lambda ink: ndimage.rotate(ink, 70, order=1)),
        ("both", lambda ink: ndimage.rotate(ink.T, 25, order=1)),
    ],
)
def test_a_moved_copy_is_near_only_under_the_invariance(invariance, move):
    def distance(invariance):
        a, b = (recipe(invariance).shape_of(ink, 150) for ink in (original, moved))
        return min(emd(pose, b) for pose in recipe(invariance).posed(a))

    original = ink_of("b")
    moved = move(original)
    moved = moved[ndimage.find_objects((moved > 127).astype(int))[0]]
    assert distance(invariance) < 0.5 * distance("none")


@pytest.mark.parametrize("invariance", ["none", "both"])
def test_located_points_lie_on_the_edge_of_the_ink_in_the_order_of_the_shape(invariance):
    ink = ink_of("6")
    places = recipe(invariance).locate(ink, 150)
    edge = np.argwhere((ink > 127) & ~ndimage.binary_erosion(ink > 127))[:, ::-1]
    assert np.linalg.norm(places[:, None] - edge, axis=2).min(1).max() < 1.5
    affine = np.column_stack([places, np.ones(150)])
    points = recipe(invariance).shape_of(ink, 150).points
    assert np.abs(affine @ np.linalg.lstsq(affine, points)[0] - points).max() < 1
