import numba
import numpy as np
import ot
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from indexer import Shape
from indexer.runtime import short_lanes
from indexer.runtime.lanes import load, store
from indexer.shape import PLAIN
from indexer.shapes import pivots
from indexer.shapes.recipe import Recipe
from indexer.shapes.stack import Stack
from indexer.transport.sinkhorn_bound import dual_bound


def recipe_of(dimensions, turns, weighted):
    poses = np.tile(np.eye(dimensions), (turns, 1, 1))
    for pose, angle in zip(poses, np.arange(turns) * 2 * np.pi / turns, strict=True):
        pose[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    return Recipe(PLAIN, dimensions, 1 / 48, 64, None, None, None, poses, weighted=weighted)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "d", "turns"), [(1, 2, 1), (13, 2, 3), (32, 5, 1), (70, 16, 5)])
def test_pruned_search_equals_a_pot_scan(n, d, turns, weighted):
    rng = np.random.default_rng(n)
    recipe = recipe_of(d, turns, weighted)
    centres = rng.normal(0, 0.7, (4, n, d))
    shapes = [
        Shape(
            rng.permutation(centres[i % 4] + rng.normal(0, 0.1, (n, d))),
            rng.dirichlet(np.ones(n)) if weighted else None,
        )
        for i in range(40)
    ]
    stack = Stack.of(recipe, [*shapes, shapes[4]])
    stored = [stack.shape(row) for row in range(len(stack))]
    poses = recipe.posed(stored[0])
    scan = np.array([
        min(ot.emd2(q.weights, s.weights, cdist(q.points, s.points)) for q in poses)
        for s in stored
    ])  # fmt: skip
    probe, rows = stack.probe(stored[0]), np.arange(len(stack))
    for k in (1, 5, 100):
        found = stack.distances(probe, rows, k)
        np.testing.assert_allclose(np.sort(found)[:k], np.sort(scan)[:k], atol=1e-5)
        np.testing.assert_allclose(found[found < np.inf], scan[found < np.inf], atol=1e-5)
    floors = stack.floors(probe)
    assert (floors <= scan).all()
    assert floors.sum() > 0.5 * scan.sum()
    assert np.isinf(stack.distances(probe, rows, 1)).sum() > 30
    tied = stack.distances(probe, np.array([4, 40]), 1)
    assert tied[0] == tied[1] < np.inf
    cutoff = np.median(np.unique(scan)) + 1e-4
    assert np.array_equal(stack.distances(probe, rows, 100, cutoff) < np.inf, scan <= cutoff)


def families(n, d, turns, reach):
    """A stack of ten families of six, and a query from the first."""
    rng = np.random.default_rng(n)
    centres = rng.normal(0, reach, (10, n, d))
    shapes = [Shape(c + rng.normal(0, reach / 20, (n, d))) for c in [*centres] * 6]
    stack = Stack.of(recipe_of(d, turns, False), shapes)
    query = Shape(centres[0].clip(-3.5, 3.5))
    return stack, stack.probe(query), query


def scanned(stack, query):
    """(N, P) EMDs by SciPy."""
    poses = stack.recipe.posed(query)
    costs = [[cdist(q.points, stack.shape(row).points) for q in poses] for row in range(len(stack))]
    return np.array([[c[linear_sum_assignment(c)].mean() for c in each] for each in costs])


SIZES = [(1, 16, 1), (20, 2, 4), (37, 17, 3), (64, 24, 1), (48, 86, 2)]
REACHES = [0.02, 0.35, 2.5]  # rounding counts; then nothing does; then clipping and overflow do


@pytest.mark.parametrize("reach", REACHES)
@pytest.mark.parametrize(("n", "d", "turns"), SIZES)
def test_floors_never_pass_the_emd(n, d, turns, reach):
    stack, probe, query = families(n, d, turns, reach)
    for asked, prepared in ((query, probe), (stack.shape(3), stack.probes(np.array([3])))):
        floors, scan = stack.floors(prepared), scanned(stack, asked).min(1)
        assert (floors <= scan).all()
        assert reach != 0.35 or floors.sum() > 0.6 * scan.sum()
        found = stack.distances(prepared, np.arange(len(stack)), 7, jobs=2)
        np.testing.assert_allclose(np.sort(found)[:7], np.sort(scan)[:7], atol=1e-5)


@pytest.mark.parametrize("reach", REACHES)
@pytest.mark.parametrize(("n", "d", "turns"), SIZES)
def test_pivots_pass_every_pose_within_the_cutoff_and_few_others(n, d, turns, reach, monkeypatch):
    monkeypatch.setattr(pivots, "PIVOT_WORK", 0)
    stack, probe, query = families(n, d, turns, reach)
    sketches = np.eye(10, dtype=np.float32)[np.arange(60) % 10]
    fitted = pivots.Pivots.fit(stack.take(slice(30)), sketches[:30], 6400)
    bound = pivots.PivotBound(stack, fitted, fitted.encode(stack, sketches).ravel())
    scan, rows = scanned(stack, query), np.arange(len(stack))
    for cutoff in scan.min(1):
        passed, poses = bound.passing(probe, rows, cutoff, 2)
        within = np.zeros(scan.shape, bool)
        within[passed] = poses
        assert within[scan <= cutoff].all()
    if reach == 0.35 and d > 2:
        passed, _ = bound.passing(probe, rows, np.sort(scan.min(1))[5])
        assert passed.tolist() == [*range(0, 60, 10)]


@pytest.mark.parametrize(("n", "d"), [(8, 40), (17, 128), (511, 24), (512, 2)])
def test_bounds_hold_far_from_pivots_that_were_fitted_on_copies(n, d, monkeypatch):
    monkeypatch.setattr(pivots, "PIVOT_WORK", 0)
    rng, recipe = np.random.default_rng(n), recipe_of(d, 1, False)
    corner, wild = Shape(np.full((n, d), -9.0)), rng.choice([-9.0, 9.0], (n, d))
    stack = Stack.of(recipe, [corner, corner, Shape(-corner.points), Shape(wild), Shape(wild / 9)])
    sketches, rows = np.zeros((len(stack), 4), np.float32), np.arange(len(stack))
    fitted = pivots.Pivots.fit(stack.take(slice(2)), sketches[:2], 6400)
    bound = pivots.PivotBound(stack, fitted, fitted.encode(stack, sketches).ravel())
    for query in (stack.shape(2), Shape(wild * 0.3)):
        probe, scan = stack.probe(query), scanned(stack, query)[:, 0]
        assert (stack.floors(probe) <= scan).all()
        np.testing.assert_allclose(stack.distances(probe, rows, len(rows)), scan, atol=1e-4)
        assert all(row in bound.passing(probe, rows, scan[row])[0] for row in rows)


@pytest.mark.parametrize("native", [True, False])
def test_byte_products_are_right_on_any_processor(native, monkeypatch):
    if not native:
        monkeypatch.setattr(short_lanes, "_has_avx2", lambda context: False)

    @numba.njit
    def products(a, b, result):
        store(result, 0, short_lanes.byte_products(load(a, 0), load(b, 0)))

    rng, result = np.random.default_rng(0), np.empty(32, np.int16)
    a, b = rng.integers(0, 181, 64, np.uint8), rng.integers(-90, 91, 64, np.int8)
    products(a, b, result)
    assert result.tolist() == (a.astype(int) * b).reshape(-1, 2).sum(1).tolist()


def test_weighted_bound_is_true_and_tight():
    rng = np.random.default_rng(0)
    shares = []
    for _ in range(50):
        supply, demand = rng.dirichlet(np.ones(30), 2)
        supply[0], supply[1] = 0, supply[0] + supply[1]
        costs = cdist(*rng.normal(size=(2, 30, 2)))
        shares.append(dual_bound(costs, supply, demand, np.inf) / ot.emd2(supply, demand, costs))
    assert max(shares) <= 1 + 1e-9
    assert np.mean(shares) > 0.9
