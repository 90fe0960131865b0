import numpy as np
import pytest

from indexer.shapes.contours import Contours, sample, trace


def ring(outer, inner=0):
    y, x = np.mgrid[-outer : outer + 1, -outer : outer + 1]
    radius = np.hypot(x, y)
    inside = np.clip(outer - radius + 0.5, 0, 1) * np.clip(radius - inner + 0.5 + (not inner), 0, 1)
    return (255 * inside).round().astype(np.uint8)


def squares(*sides):
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], float)
    vertices = np.vstack([corners * side + 100 * k for k, side in enumerate(sides)])
    return Contours(vertices, 5 * np.arange(len(sides) + 1))


@pytest.mark.parametrize("side", [40, 64, 200])
def test_a_ring_is_traced_in_ink_pixels_with_a_negative_hole(side):
    outline = trace(ring(40, 20), side=side, blur=0.7)
    lengths, areas = outline.measures()
    assert sorted(lengths) == pytest.approx([2 * np.pi * 20, 2 * np.pi * 40], rel=0.02)
    assert sorted(areas) == pytest.approx([-np.pi * 20**2, np.pi * 40**2], rel=0.03)
    outer = outline.only(areas > 0)
    assert np.hypot(*(outer.vertices - 40).T) == pytest.approx(40, abs=0.3)


def test_the_ink_lies_on_one_side_of_every_tangent():
    ink = ring(40, 20)
    found = sample(trace(ink, side=64, blur=1), 60)
    inward = 3 * found.tangents[:, ::-1] * [-1, 1]
    x, y = np.rint(found.positions + inward).astype(int).T
    assert (ink[y, x] == 255).all()
    assert np.hypot(*found.tangents.T) == pytest.approx(1)


@pytest.mark.parametrize("ink", [np.full((9, 9), 255), 255 * np.eye(400), np.zeros((2, 3))])
def test_contours_exist_and_close_for_full_faint_and_blank_ink(ink):
    outline = trace(ink.astype(np.uint8), side=48, blur=1)
    assert len(outline.starts) == 2
    assert np.array_equal(outline.vertices[0], outline.vertices[-1])


def test_points_are_evenly_spaced_and_know_their_place():
    outline = trace(ring(40), side=64, blur=1)
    found = sample(outline, 50)
    gaps = np.hypot(*(found.positions - np.roll(found.positions, 1, axis=0)).T)
    assert gaps == pytest.approx(gaps.mean(), rel=0.005)
    x = np.interp(found.places, np.arange(len(outline.vertices)), outline.vertices[:, 0])
    assert x == pytest.approx(found.positions[:, 0])


def test_contours_share_points_by_length_and_a_bonus_favours_dots_but_not_specks():
    outline = squares(9, 1, 0.01)
    assert np.bincount(sample(outline, 40).contours, minlength=3).tolist() == [36, 4, 0]
    assert np.bincount(sample(outline, 52, bonus=6).contours, minlength=3).tolist() == [42, 10, 0]


def test_points_do_not_depend_on_where_a_polygon_starts():
    corners = np.array([[0, 0], [5, 1], [6, 7], [2, 3], [-1, 4]], float)
    found = [
        sample(
            Contours(np.roll(corners, k, axis=0)[[*range(5), 0]], np.array([0, 6])), 16
        ).positions
        for k in (0, 2)
    ]
    assert found[0] == pytest.approx(found[1])
