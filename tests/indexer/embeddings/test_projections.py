import numpy as np
import pytest

from indexer import Shape, emd
from indexer.embeddings import projections
from indexer.embeddings.product import product


@pytest.mark.parametrize("n", [8, 9, 31, 64, 100, 150, 512])
def test_a_vector_holds_the_block_sums_of_the_sorted_projections(n):
    points = np.random.default_rng(n).normal(size=(3, n, 5)).astype(np.float32)
    fitted = projections.fit(points, None)
    ordered = np.sort(points @ fitted["directions"], axis=1)
    sums = np.add.reduceat(ordered, np.arange(projections.BLOCKS) * n // projections.BLOCKS, axis=1)
    expected = sums.reshape(3, -1) / (n * projections.DIRECTIONS)
    vectors = projections.embed(points, None, fitted)
    np.testing.assert_allclose(vectors, expected, atol=1e-7)
    np.testing.assert_allclose(
        product(vectors, fitted["sketch"]), vectors @ fitted["sketch"], atol=1e-6
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_the_l1_distance_follows_the_emd_from_below(weighted):
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(40, 32, 2)) * rng.uniform(0.2, 2, (40, 1, 2))).astype(np.float32)
    weights = rng.dirichlet(np.ones(32), 40) if weighted else None
    vectors = projections.embed(points, weights, projections.fit(points, weights))
    shapes = [Shape(p, None if weights is None else weights[at]) for at, p in enumerate(points)]
    exact = np.array([emd(shapes[0], other) for other in shapes[1:]])
    embedded = np.abs(vectors[1:] - vectors[0]).sum(1)
    assert (embedded < exact).all()
    assert np.corrcoef(embedded, exact)[0, 1] > 0.9
