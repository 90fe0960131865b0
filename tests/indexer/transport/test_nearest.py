import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist

from indexer import Shape
from indexer.shape import PLAIN
from indexer.shapes.projection_bound import ProjectionBound, principal_axes, projected_codes
from indexer.shapes.recipe import Recipe
from indexer.shapes.stack import Stack
from indexer.transport.bounds import dual_bound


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


@pytest.mark.parametrize("reach", [0.01, 0.5, 2.5])  # rounding counts, and then clipping
@pytest.mark.parametrize(("n", "d", "turns"), [(1, 16, 1), (20, 17, 3), (64, 24, 1)])
def test_the_screen_passes_every_row_within_the_cutoff_and_few_others(n, d, turns, reach):
    rng = np.random.default_rng(n)
    recipe, span = recipe_of(d, turns, False), np.linalg.qr(rng.normal(size=(d, 6)))[0].T
    centres = rng.normal(0, reach, (10, n, 6)) @ span
    stack = Stack.of(recipe, [Shape(c + rng.normal(0, 0.01, (n, d))) for c in [*centres] * 6])
    axes, rows = principal_axes(stack), np.arange(len(stack))
    screen, probe = (
        ProjectionBound(stack, axes, projected_codes(stack, axes)),
        stack.probe(Shape(centres[0])),
    )
    distances = stack.distances(probe, rows, len(rows))
    for cutoff in distances:
        assert set(rows[distances <= cutoff]) <= set(screen.passing(probe, rows, cutoff, 2))
    if reach == 0.5:
        assert screen.passing(probe, rows, np.sort(distances)[5]).tolist() == [*range(0, 60, 10)]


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
