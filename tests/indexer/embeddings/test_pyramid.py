import numpy as np
import pytest

from indexer import Shape, emd
from indexer.embeddings.pyramid import embed, fit, zero_one_matrix


def by_the_paper(points, weights):
    grid = np.histogram2d(points[:, 1], points[:, 0], 64, [[0, 64]] * 2, weights=weights)[0]
    levels = [grid.ravel()]
    while len(grid) > 1:
        grid = grid[::2, ::2] + grid[1::2, ::2] + grid[::2, 1::2] + grid[1::2, 1::2]
        levels.append(grid.ravel() * 64 / len(grid))
    return np.concatenate(levels)


def pixels(count, n=150):
    return np.random.default_rng(0).integers(0, 64, (count, n, 2)).astype(np.float32)


def test_the_pyramid_sums_blocks_of_four_and_weights_levels_by_cell_size():
    points = pixels(5)
    weights = np.random.default_rng(1).dirichlet(np.ones(150), 5).astype(np.float32)
    vectors = embed(points, weights)
    assert (vectors.shape, vectors.dtype) == ((5, 5461), np.float32)
    np.testing.assert_allclose(vectors, list(map(by_the_paper, points, weights)), rtol=1e-5)
    np.testing.assert_array_equal(embed(points), embed(points, np.full((5, 150), 1 / 150)))


@pytest.mark.parametrize(("x", "distance"), [(30, 2), (32, 2 * (1 + 2 + 4 + 8 + 16 + 32))])
def test_a_step_costs_twice_the_size_of_each_cell_that_it_leaves(x, distance):
    a, b = embed(np.array([[[31, 0]], [[x, 0]]], np.float32))
    assert np.abs(a - b).sum() == distance


def test_a_position_counts_for_the_nearest_pixel_of_the_frame():
    loose = np.array([[[2.4, 6.6], [-0.7, 64.2]]], np.float32)
    np.testing.assert_array_equal(embed(loose), embed(np.array([[[2, 7], [0, 63]]], np.float32)))


def test_the_pyramid_distance_bounds_the_emd_from_above():
    points = pixels(10, n=20)
    vectors = embed(points)
    for other, vector in zip(points[1:], vectors[1:], strict=True):
        distance = emd(Shape(points[0]), Shape(other))
        assert distance <= 2**0.5 * np.abs(vectors[0] - vector).sum()


def test_every_collection_shares_the_same_fair_zero_one_vectors():
    matrix = zero_one_matrix(5461)
    assert (matrix.shape, matrix.dtype) == ((5461, 256), np.float32)
    assert np.unique(matrix).tolist() == [0, 1]
    assert np.abs(matrix.mean(0) - 0.5).max() < 0.04
    np.testing.assert_array_equal(fit(pixels(3), None)["sketch"], matrix)
