import numpy as np
import pytest
from scipy.spatial.distance import cdist

from retrieval.search.diffusion import NEIGHBOURS, REACH, Diffusion


def nearest(queries, points, *, members=False):
    apart = np.c_[cdist(queries, points), np.full((len(queries), NEIGHBOURS), np.inf)]
    if members:
        np.fill_diagonal(apart, np.inf)
    rows = np.argsort(apart, 1, kind="stable")[:, :NEIGHBOURS]
    distances = np.take_along_axis(apart, rows, 1).astype(np.float32)
    return np.where(distances < np.inf, rows, -1).astype(np.int32), distances


def rank(points, query):
    rows, distances = nearest(np.array([query]), points)
    return Diffusion(*nearest(points, points, members=True)).rank(rows[0], distances[0])


def two_chains():
    """Rows 0 to 29 and 30 to 59 run side by side, closer than either is long."""
    jitter = np.random.default_rng(0).normal(0, 0.1, (60, 2))
    return np.c_[np.tile(np.arange(30), 2), np.repeat([0, 14], 30)] + jitter


def test_a_query_from_outside_follows_its_chain_past_nearer_strangers():
    points, query = two_chains(), [2.5, 0.3]
    assert (np.argsort(cdist([query], points)[0])[:30] >= 30).any()
    assert set(rank(points, query)[0][:30]) == set(range(30))


def test_a_member_follows_its_chain_and_is_not_returned():
    neighbours, distances = nearest(two_chains(), two_chains(), members=True)
    rows, scores = Diffusion(neighbours, distances).rank(neighbours[32], distances[32], exclude=32)
    assert sorted(rows[:29]) == [30, 31, *range(33, 60)]
    assert 32 not in rows
    assert (np.diff(scores) <= 0).all()


def test_an_outlier_that_is_no_ones_neighbour_is_still_reached():
    points = np.r_[np.random.default_rng(0).normal(size=(40, 2)), [[30, 0]]]
    assert 40 not in nearest(points, points, members=True)[0]
    assert rank(points, [0, 0])[0][-1] == 40


@pytest.mark.parametrize("offset", [0, 1e-3])
def test_a_duplicate_stays_first(offset):
    points = np.random.default_rng(1).normal(size=(200, 6))
    for row in range(0, 200, 10):
        assert rank(points, points[row] + offset)[0][0] == row


def test_the_unit_of_distance_does_not_matter():
    points = np.random.default_rng(2).normal(size=(100, 3))
    assert np.array_equal(rank(points, [0, 0, 0])[0], rank(points * 1024, [0, 0, 0])[0])


def test_a_walk_reaches_hundreds_of_rows_but_not_all():
    rows, _ = rank(np.random.default_rng(3).normal(size=(2500, 10)), np.zeros(10))
    assert 300 < len(set(rows)) == len(rows) <= REACH + NEIGHBOURS


@pytest.mark.parametrize("size", [0, 1, 2, 5])
def test_a_tiny_collection_is_returned_whole(size):
    rows, scores = rank(np.arange(size)[:, None] ** 2.0, [-1.0])
    assert sorted(rows) == list(range(size))
    assert np.isfinite(scores).all()


def test_the_only_member_has_no_results():
    neighbours, distances = nearest(np.ones((1, 2)), np.ones((1, 2)), members=True)
    rows, _ = Diffusion(neighbours, distances).rank(neighbours[0], distances[0], exclude=0)
    assert not len(rows)


@pytest.mark.parametrize("query", [[0, 0], [5, 5]])
def test_a_collection_of_identical_images_has_scores(query):
    rows, scores = rank(np.zeros((50, 2)), query)
    assert len(rows) >= NEIGHBOURS
    assert not np.isnan(scores).any()
