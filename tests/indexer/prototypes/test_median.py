from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist

from indexer import InvalidInputError, Shape, align, emd, median_point_set
from indexer.prototypes import descent
from indexer.prototypes.descent import Descent, Effort
from indexer.prototypes.locations import k_medians
from indexer.prototypes.weights import best_weights, kept_arcs
from indexer.shape import Layout
from indexer.transport.alignment import FAMILIES, STILL
from indexer.transport.matching import Batch, Matching


def truth(rng, n=14):
    """Points that are well apart, so that they can be told under noise."""
    cells = np.column_stack(np.divmod(rng.permutation(25)[:n], 5))
    return Shape((cells + rng.uniform(-0.2, 0.2, (n, 2))) / 4, rng.dirichlet(np.full(n, 20.0)))


def noisy(shape, rng, sigma=0.03, pieces=1):
    parents = np.arange(len(shape)).repeat(rng.integers(1, pieces + 1, len(shape)))
    weights = (shape.weights / np.bincount(parents))[parents]
    return Shape(rng.normal(shape.points[parents], sigma), weights)


def warped(shape, rng, turn=0.5):
    x = rng.uniform(-turn, turn)
    matrix = [[np.cos(x), -np.sin(x)], [np.sin(x), np.cos(x)]] @ (
        np.eye(2) + rng.uniform(-0.2, 0.2, (2, 2))
    )
    return shape.transformed(matrix, 0.5 - matrix.sum(axis=1) / 2 + rng.normal(0, 0.05, 2))


def plans(shapes, fixed, weights):
    return Matching.start(Batch.of(shapes, STILL), np.array(fixed, float), np.array(weights), None)


def test_the_median_of_single_points_is_their_fermat_point():
    points = np.random.default_rng(0).exponential(size=(15, 2))
    best = minimize(lambda x: np.linalg.norm(points - x, axis=1).sum(), points.mean(axis=0))
    found = median_point_set([Shape([p]) for p in points], 1, "none", effort=Effort(tolerance=0))
    np.testing.assert_allclose(found.shape.points[0], best.x, atol=1e-3)
    assert found.objective == pytest.approx(best.fun)


def test_affine_copies_of_differing_sizes_give_back_their_truth_where_it_was():
    rng = np.random.default_rng(1)
    original = truth(rng)
    copies = [warped(noisy(original, rng, pieces=3), rng) for _ in range(40)]
    found = median_point_set(copies, len(original)).shape
    unaligned = median_point_set(copies, len(original), "none").shape
    error = align(original, found).distance
    assert error < min(align(original, copy).distance for copy in copies) / 3
    assert error < align(original, unaligned).distance / 3
    assert emd(original, found) < 0.04


@pytest.mark.parametrize("group", [None, 4])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_objective_never_rises_and_is_the_sum_of_aligned_distances(family, group):
    rng = np.random.default_rng(2)
    original = truth(rng)
    copies = [warped(noisy(original, rng, pieces=2), rng, 0.2) for _ in range(12)]
    found = median_point_set(copies, 9, family, effort=Effort(group=group))
    assert len(found.shape) == 9 and found.shape.weights.sum() == pytest.approx(1)
    assert len(found.history) > 1 and (np.diff(found.history) < 0).all()
    total = sum(align(found.shape, copy, family).distance for copy in copies)
    assert found.objective == found.history[-1]
    assert found.objective == pytest.approx(total, rel=1e-6 if family == "none" else 0.03)


def test_inputs_of_any_size_count_alike_and_the_result_has_the_typical_one():
    rng = np.random.default_rng(3)
    original = truth(rng)
    copies = [
        noisy(original, rng, 0.01).transformed(scale * np.eye(2), (700, -90))
        for scale in (0.01, 1, 20, 20, 20, 500, 9000)
    ]
    found = median_point_set(copies, len(original)).shape
    assert emd(original.transformed(20 * np.eye(2), (700, -90)), found) < 20 * 0.02


def test_unrelated_sets_do_not_shrink_or_flatten_together():
    rng = np.random.default_rng(4)
    shapes = [Shape(rng.normal(size=(16, 2))) for _ in range(30)]
    found = median_point_set(shapes, 16, effort=Effort(tolerance=0, steps=60)).shape
    assert np.linalg.svd(found.points - found.points.mean(axis=0))[1].min() / 4 > 0.7


def test_k_medians_is_not_drawn_to_an_outlier():
    points = np.array([[0, 0], [0, 0.1], [0.1, 0], [0, 3], [50, 0], [50, 0.1], [50.1, 0]])
    centres, weights = k_medians(points, np.full(7, 1 / 7), 2, np.random.default_rng(0))
    order = np.argsort(centres[:, 0])
    np.testing.assert_allclose(centres[order], [[0, 0], [50, 0]], atol=0.11)
    np.testing.assert_allclose(weights[order], [4 / 7, 3 / 7])


def test_the_weight_program_finds_the_median_weights_not_the_mean():
    places = [[0, 0], [1, 0]]
    shapes = [Shape(places, [share, 1 - share]) for share in (0.1, 0.15, 0.2, 0.9, 0.95)]
    np.testing.assert_allclose(
        best_weights(plans(shapes, places, [0.5, 0.5]), prune=False), [0.2, 0.8], atol=1e-7
    )
    with_it, without = (
        Descent(plans(shapes, places, [0.9, 0.1]), Effort(weight_rounds=rounds), 0j)
        .run(free_weights=True)
        .best.total
        for rounds in (1, 0)
    )
    assert with_it == pytest.approx(1.6) and without > 1.7


def test_the_pruned_program_is_as_good_as_the_full_one_with_a_third_of_its_arcs():
    rng = np.random.default_rng(5)
    original = truth(rng, 24)
    start = plans([noisy(original, rng) for _ in range(12)], original.points, np.full(24, 1 / 24))
    pruned, full = (
        start.towards(start.fixed, best_weights(start, prune=prune)).total
        for prune in (True, False)
    )
    assert full - 1e-9 <= pruned < full * 1.005 < start.total * 0.9
    assert kept_arcs(start, cdist(start.points, start.fixed)).mean() < 1 / 3


def test_the_pruned_program_stays_feasible_when_mass_must_travel_far():
    rng = np.random.default_rng(6)
    left, right = rng.random((20, 2)), rng.random((20, 2)) + 100
    start = plans([Shape(left), Shape(right)], np.vstack([left, right]), np.full(40, 1 / 40))
    assert start.towards(start.fixed, best_weights(start, prune=True)).total < start.total + 1e-6


@pytest.mark.parametrize("rounds", [0, 1])
def test_a_greedy_jump_escapes_the_trap_of_figure_2b(rounds):
    rng = np.random.default_rng(7)
    clusters = np.array([[0, 0], [10, 1], [10, -1]])
    shapes = [Shape(rng.normal(clusters, 0.05)) for _ in range(10)]
    trap = plans(shapes, [[-0.03, 0], [0.03, 0], [10, 0]], [1 / 6, 1 / 6, 2 / 3])
    free, stuck = (
        Descent(trap, Effort(jump=jump, weight_rounds=rounds), 0j).run(free_weights=True).best
        for jump in (True, False)
    )
    assert cdist(clusters, free.fixed).min(axis=1).max() < 0.1
    np.testing.assert_allclose(free.demand, 1 / 3, atol=1e-6)
    assert stuck.total > 5 * free.total


def test_divide_and_merge_works_on_small_groups_and_matches_the_undivided_result(monkeypatch):
    rng = np.random.default_rng(8)
    original = truth(rng, 8)
    copies = [warped(noisy(original, rng), rng) for _ in range(80)]
    whole = median_point_set(copies, 8, effort=Effort(group=None))
    sizes = []

    def counting(matching, *, prune):
        sizes.append(len(matching.batch))
        return best_weights(matching, prune=prune)

    monkeypatch.setattr(descent, "best_weights", counting)
    merged = median_point_set(copies, 8, effort=Effort(group=5))
    assert sizes == [5, 4, 4]  # 80 sets, then 16 medians, then 4
    assert merged.objective == pytest.approx(whole.objective, rel=0.02)


def test_equal_weights_stay_equal_unless_freed():
    rng = np.random.default_rng(9)
    shapes = [Shape(rng.random((10, 2))) for _ in range(9)]
    assert median_point_set(shapes, 10).shape.equal_weights
    assert median_point_set(shapes, 4, weights="equal").shape.equal_weights
    assert not median_point_set(shapes, 4).shape.equal_weights


def test_copies_in_any_pose_are_merged_on_request():
    rng = np.random.default_rng(10)
    original = truth(rng)
    copies = [
        warped(noisy(original, rng, 0.01), rng, np.pi).transformed(np.diag([(-1) ** i, 1]))
        for i in range(12)
    ]
    found = median_point_set(copies, len(original), starts=4, mirror=True)
    assert found.objective < median_point_set(copies, len(original)).objective / 3


def test_directions_and_context_are_those_of_the_aligned_inputs():
    rng = np.random.default_rng(11)
    layout = Layout(1.0, lambda points, _: points[:, 2:3] ** 2)
    angles = rng.uniform(0, 7, 14)
    columns = np.column_stack([truth(rng).points, np.cos(angles), np.sin(angles), angles])
    original = Shape(columns, layout=layout).transformed(np.eye(2))
    found = median_point_set([warped(original, rng) for _ in range(15)], 14).shape
    assert found.layout == layout
    assert align(original, found).distance < 0.02


@pytest.mark.parametrize("family", FAMILIES)
def test_degenerate_inputs_have_a_median(family):
    dot, line = Shape([[3, 4]]), Shape([[0, 0], [1, 1], [2, 2], [2, 2]], [5, 0, 1, 1])
    for shapes in ([dot], [dot] * 3, [line], [line] * 3):
        found = median_point_set(shapes, 6, family)
        assert found.objective == pytest.approx(0, abs=1e-6)
        assert pdist(found.shape.points).max(initial=0) < 3
    assert np.isfinite(median_point_set([dot, line, dot], 2, family).objective)


def test_the_seed_fixes_the_result():
    rng = np.random.default_rng(12)
    shapes = [Shape(rng.random((9, 2))) for _ in range(8)]
    first, again, other = (median_point_set(shapes, 5, seed=seed).shape for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    "call",
    [
        lambda a: median_point_set([], 3),
        lambda a: median_point_set(a, 3),
        lambda a: median_point_set([a.points], 3),
        lambda a: median_point_set([a, Shape(np.ones((2, 3)))], 3),
        lambda a: median_point_set([a], 0),
        lambda a: median_point_set([a], 2.5),
        lambda a: median_point_set([a], 3, "elastic"),
        lambda a: median_point_set([a], 3, seed=-1),
        lambda a: median_point_set([a], 3, weights="heavy"),
        lambda a: median_point_set([a], 3, effort=3),
        lambda a: median_point_set([Shape([[1]])], 1),
        lambda a: replace(Effort(), group=1),
        lambda a: Effort(tolerance=np.nan),
    ],
)
def test_wrong_arguments_are_refused(call):
    with pytest.raises(InvalidInputError):
        call(truth(np.random.default_rng(0)))
