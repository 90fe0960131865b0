import numpy as np
import ot
import pytest
from scipy.optimize import minimize

from indexer import InvalidInputError, Shape, align, emd
from indexer.shape import Layout
from indexer.transport.alignment import FAMILIES, STILL, Bounds, align_all
from indexer.transport.matching import Batch, Matching


def turn(degrees):
    x = np.radians(degrees)
    return np.array([[np.cos(x), -np.sin(x)], [np.sin(x), np.cos(x)]])


def cloud(rng, n=30, weighted=False, dimensions=2):
    weights = rng.dirichlet(np.full(n, 4.0)) if weighted else None
    return Shape(rng.random((n, dimensions)), weights)


def six():
    """A spiral with its tangents, and a context that depends on its pose."""
    along = np.linspace(0, 1, 48)
    z = (0.3 + 0.9 * along**3) * np.exp(8j * along)
    tangents = np.gradient(z) / np.abs(np.gradient(z)) * 0.5
    points = np.column_stack([z.real, z.imag, tangents.real, tangents.imag, z.real])
    layout = Layout(0.5, lambda moved, _: moved[:, 2:3] * moved[:, 3:4])
    return Shape(points, layout=layout).transformed(np.eye(2))


MATRICES = {
    "translation": np.eye(2),
    "rigid": turn(35),
    "similarity": 4 * turn(-40),
    "affine": turn(25) @ [[0.4, 0.1], [0, 0.25]],
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("family", MATRICES)
def test_each_family_undoes_its_own_transformation(family, weighted):
    a = cloud(np.random.default_rng(0), weighted=weighted)
    found = align(a, a.transformed(MATRICES[family], (5, -3)), family)
    assert found.distance < 1e-6
    np.testing.assert_allclose(found.matrix @ MATRICES[family], np.eye(2), atol=1e-5)
    np.testing.assert_allclose(found.shape.points, a.points, atol=1e-5)


def test_a_family_uses_no_freedom_of_a_wider_one():
    a = cloud(np.random.default_rng(1))
    b = a.transformed(MATRICES["affine"], (1, 1))
    none, translation, rigid, similarity, _ = (align(a, b, family) for family in FAMILIES)
    assert none.shape == b
    np.testing.assert_allclose(translation.matrix, np.eye(2))
    np.testing.assert_allclose(np.linalg.svd(rigid.matrix)[1], 1)
    assert np.linalg.cond(similarity.matrix) == pytest.approx(1)
    assert none.distance > translation.distance > rigid.distance > similarity.distance > 0.01


@pytest.mark.parametrize("family", FAMILIES)
def test_the_distance_is_the_emd_of_the_moved_shape_and_never_rises(family):
    rng = np.random.default_rng(2)
    for trial in range(12):
        a = cloud(rng, 20, trial % 2, 3)
        b = cloud(rng, 20 if trial < 6 else 13, trial % 4 == 1, 3)
        b = Shape(b.points, b.weights * (1, 0.5, 3)[trial % 3])  # some matches are partial
        found = [align(a, b, family, steps=steps) for steps in (1, 2, 30)]
        assert found[-1].shape == b.transformed(found[-1].matrix, found[-1].offset)
        assert found[-1].distance == pytest.approx(emd(a, found[-1].shape), abs=1e-6)
        assert (np.diff([emd(a, b), *(f.distance for f in found)]) < 1e-6).all()


def test_an_outlier_does_not_drag_the_fit_as_it_would_least_squares():
    a = cloud(np.random.default_rng(3))
    b = Shape(np.vstack([a.points[:-1], [9, 9]]) + 2)
    best = minimize(lambda t: emd(a, b.transformed(np.eye(2), t)), (-2, -2), method="Powell").fun
    found = align(a, b, "translation")
    assert found.distance == pytest.approx(best, rel=0.01)
    np.testing.assert_allclose(found.offset, -2, atol=0.02)


def test_directions_and_context_move_with_the_points():
    a = six()
    found = align(a, a.transformed(turn(20) @ [[1.2, 0.2], [0, 0.9]], (1, 0)))
    np.testing.assert_allclose(found.shape.points, a.points, atol=0.02)
    assert found.distance == emd(a, found.shape)


def test_six_becomes_nine_only_on_request():
    a = six()
    assert align(a, a.transformed(turn(180))).distance > 0.2
    assert align(a, a.transformed(turn(180)), starts=4).distance < 0.01


def test_a_mirror_image_is_matched_only_on_request():
    a = six()
    b = a.transformed(np.diag([-1, 1]))
    assert np.linalg.det(align(a, b).matrix) > 0
    assert align(a, b, mirror=True).distance < 0.01


def test_a_shape_is_not_flattened_onto_a_line_beyond_its_bounds():
    rng = np.random.default_rng(4)
    line, blob = Shape(rng.random((30, 2)) * (1, 0)), cloud(rng)
    assert np.linalg.cond(align(line, blob).matrix) == pytest.approx(Bounds().stretch, rel=0.01)
    assert np.linalg.cond(align(line, blob, bounds=Bounds(stretch=1.2)).matrix) < 1.2001


@pytest.mark.parametrize("points", [[[1, 2]], [[0, 0], [0, 0]], [[0, 0], [1, 1], [2, 2]]])
def test_points_and_lines_align_without_collapse(points):
    thin, blob = Shape(points), cloud(np.random.default_rng(5))
    for a, b in ((thin, blob), (blob, thin), (thin, thin)):
        found = align(a, b)
        assert found.distance <= emd(a, b) + 1e-9
        assert np.linalg.det(found.matrix) > 1e-3


def test_a_part_is_found_in_the_whole():
    whole = cloud(np.random.default_rng(6), 20)
    part = Shape(whole.points[:10] + 0.03, whole.weights[:10])
    assert align(whole, part, "translation").distance < 1e-6
    assert align(part, whole, "translation").distance < 1e-6


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_distance_is_in_proportion_at_any_scale(scale):
    rng = np.random.default_rng(7)
    a, b = cloud(rng, weighted=True), cloud(rng)
    scaled = (shape.transformed(scale * np.eye(2), (100 * scale, 0)) for shape in (a, b))
    assert align(*scaled).distance == pytest.approx(scale * align(a, b).distance, rel=1e-4)


def test_aligning_many_gives_what_aligning_each_does():
    rng = np.random.default_rng(8)
    a = cloud(rng)
    shapes = [cloud(rng), cloud(rng, 9, True), Shape(a.points, a.weights / 2), cloud(rng)]
    together = [found.distance for found in align_all(a, shapes)]
    assert together == pytest.approx([align(a, b).distance for b in shapes])
    assert align_all(a, []) == []


@pytest.mark.parametrize("grid", [False, True])
def test_fresh_and_resumed_plans_are_as_cheap_as_pots(grid):
    """Points on a grid with whole weights, some zero, are full of the ties that stall a simplex."""
    rng = np.random.default_rng(9)

    def draw(n):
        if not grid:
            return cloud(rng, n, weighted=True)
        weights = rng.integers(0, 3, n) + np.eye(n)[0]
        return Shape(rng.integers(0, 4, (n, 2)), weights / weights.sum())

    for m in (1, 2, 12, 40):
        shapes, first = [draw(n) for n in (1, 2, 12, 12, 40, 90)], draw(m)
        fresh = Matching.start(Batch.of(shapes, STILL), first.points, first.weights, None)
        for matching in (fresh, fresh.towards(draw(m).points.copy())):
            costs = (np.linalg.norm(matching.fixed[:, None] - s.points, axis=2) for s in shapes)
            optima = [
                ot.emd2(first.weights, s.weights, c) for s, c in zip(shapes, costs, strict=True)
            ]
            np.testing.assert_allclose(matching.distances, optima, atol=1e-9)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: align(a, a, "projective"),
        lambda a: align(a, a.points),
        lambda a: align(a, Shape(np.ones((3, 5)))),
        lambda a: align(Shape([[1]]), Shape([[2]])),
        lambda a: align(a, Shape(a.points * 1e200)),
        lambda a: align(a, a, starts=0),
        lambda a: align(a, a, "translation", mirror=True),
        lambda a: align(a, a, bounds=2),
        lambda a: Bounds(scale=0.5),
        lambda a: Bounds(turn=np.nan),
    ],
)
def test_wrong_arguments_are_refused(call):
    with pytest.raises(InvalidInputError):
        call(cloud(np.random.default_rng(0)))
