import math

import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from indexer import InvalidInputError, Shape, SolverError, emd, emd_matrix, transport_plan
from indexer.transport import simplex
from indexer.transport.distance import match


def pot(a, b):
    return ot.emd2(ot.unif(len(a)), ot.unif(len(b)), cdist(a, b), numItermax=10**8)


def cloud(rng, n, d, kind):
    points = rng.normal(size=(n, d)) / math.sqrt(d)
    if kind == "ties":
        return np.rint(points * 2) / 2
    if kind == "repeats":
        return points[rng.integers(0, max(n // 4, 1), n)]
    return points


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    seed=st.integers(0, 2**32),
    n=st.one_of(st.integers(1, 70), st.sampled_from([127, 128, 129, 256, 257, 500])),
    d=st.sampled_from([1, 2, 3, 4, 17]),
    kind=st.sampled_from(["plain", "ties", "repeats"]),
    scale=st.sampled_from([1e-200, 1e-12, 1.0, 3e7, 1e200]),
    shift=st.sampled_from([0.0, 1e5]),
)
def test_integer_solver_agrees_with_pot_at_any_scale(seed, n, d, kind, scale, shift):
    rng = np.random.default_rng(seed)
    a, b = cloud(rng, n, d, kind), cloud(rng, n, d, kind)
    far_a, far_b = Shape((a + shift) * scale), Shape((b + shift) * scale)
    distance, partner, _ = match(far_a.points, far_b.points, math.inf)
    assert distance / scale == pytest.approx(pot(a, b), abs=1e-5)
    assert sorted(partner) == list(range(n))
    assert emd(far_a, far_b) == distance


def test_emd_is_a_metric():
    rng = np.random.default_rng(1)
    shapes = [Shape(cloud(rng, 40, 4, "plain")) for _ in range(12)]
    d = emd_matrix(shapes, shapes)
    assert not d.diagonal().any()
    np.testing.assert_allclose(d, d.T, atol=1e-6)
    assert (d[:, None] <= d[:, :, None] + d[None] + 1e-6).all()
    np.testing.assert_allclose(emd_matrix(shapes, jobs=1), d, atol=1e-6)


def test_a_shared_far_outlier_costs_no_precision():
    rng = np.random.default_rng(2)
    a, b = cloud(rng, 30, 2, "plain"), cloud(rng, 30, 2, "plain")
    outlier = [[1e7, 0]]
    expected = pot(a, b) * 30 / 31
    assert emd(Shape([*a, *outlier]), Shape([*b, *outlier])) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("heavier", [0.3, 1.0, 2.5])
@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
def test_unequal_mass_moves_all_of_the_lighter_shape(heavier, unit):
    rng = np.random.default_rng(3)
    a, b = cloud(rng, 7, 2, "plain"), cloud(rng, 9, 2, "plain")
    supply, demand = rng.dirichlet(np.ones(7)), heavier * rng.dirichlet(np.ones(9))
    limits = np.vstack([np.kron(np.eye(7), np.ones(9)), np.kron(np.ones(7), np.eye(9))])
    moved = min(1, heavier)
    program = linprog(cdist(a, b).ravel(), limits, [*supply, *demand], np.ones((1, 63)), [moved])
    found = emd(Shape(a, supply * unit), Shape(b, demand * unit))
    assert found == pytest.approx(program.fun / moved, abs=1e-7)


def test_equal_weights_of_different_totals_are_partial_transport():
    assert emd(Shape([[0], [10]], [1, 1]), Shape([[0], [1]], [2, 2])) == pytest.approx(4.5)


@pytest.mark.parametrize("sizes", [(20, 20), (20, 13)])
def test_plan_attains_the_distance_and_cutoff_gives_up_only_beyond_it(sizes):
    rng = np.random.default_rng(4)
    a, b = (Shape(cloud(rng, n, 3, "plain")) for n in sizes)
    plan = transport_plan(a, b)
    lengths = np.linalg.norm(a.points[plan.source] - b.points[plan.target], axis=1)
    assert plan.mass @ lengths == pytest.approx(pot(a.points, b.points), abs=1e-6)
    np.testing.assert_allclose(np.bincount(plan.target, plan.mass), b.weights)
    assert emd(a, b, cutoff=plan.distance) == plan.distance
    assert emd(a, b, cutoff=plan.distance * 0.999) == math.inf


@pytest.mark.filterwarnings("ignore:numItermax")
def test_an_unfinished_solve_raises(monkeypatch):
    monkeypatch.setattr(simplex, "MAX_PIVOTS", 2)
    rng = np.random.default_rng(5)
    with pytest.raises(SolverError):
        emd(Shape(cloud(rng, 200, 2, "plain")), Shape(cloud(rng, 201, 2, "plain")))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    seed=st.integers(0, 2**32),
    sizes=st.tuples(*[st.one_of(st.integers(1, 40), st.sampled_from([128, 129]))] * 2),
    kind=st.sampled_from(["plain", "ties", "repeats"]),
    evenness=st.sampled_from([0.05, 1, 1e6]),
)
def test_a_weighted_plan_is_pots_and_moves_every_weight(seed, sizes, kind, evenness):
    rng = np.random.default_rng(seed)
    a, b = (Shape(cloud(rng, n, 2, kind), rng.dirichlet(np.full(n, evenness))) for n in sizes)
    plan = transport_plan(a, b)
    expected = ot.emd2(a.weights, b.weights, cdist(a.points, b.points))
    assert plan.distance == pytest.approx(expected, abs=1e-7)
    np.testing.assert_allclose(np.bincount(plan.source, plan.mass, len(a)), a.weights, atol=1e-8)
    np.testing.assert_allclose(np.bincount(plan.target, plan.mass, len(b)), b.weights, atol=1e-8)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Shape([[0, math.nan]]),
        lambda: Shape(np.zeros((0, 2))),
        lambda: Shape([1, 2]),
        lambda: Shape([["a", "b"]]),
        lambda: Shape([[0, 0], [1, 1]], [1, -1]),
        lambda: Shape([[0, 0], [1, 1]], [0, 0]),
        lambda: Shape([[0, 0], [1, 1]], [1]),
        lambda: emd(Shape([[0, 0]]), Shape([[0, 0, 0]])),
        lambda: emd(Shape([[0, 0]]), np.zeros((1, 2))),
        lambda: emd(Shape([[0, 0]]), Shape([[0, 0]]), cutoff=math.nan),
        lambda: emd_matrix([Shape([[0, 0]])], jobs=0),
    ],
)
def test_wrong_arguments_raise_a_named_error(call):
    with pytest.raises(InvalidInputError):
        call()


@pytest.mark.parametrize("n", [1, 2, 4])
def test_a_distance_is_within_a_cutoff_of_itself(n):
    for a, b in np.random.default_rng(n).normal(size=(100, 2, n, 3)):
        distance = emd(Shape(a), Shape(b))
        assert emd(Shape(a), Shape(b), cutoff=distance) == distance
