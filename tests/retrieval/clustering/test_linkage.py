import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from retrieval.clustering import linkage as sparse_linkage
from retrieval.clustering.linkage import average_linkage, cut


@pytest.mark.parametrize("seed", range(3))
def test_without_its_bias_for_size_it_is_scipys_average_linkage(seed, monkeypatch):
    monkeypatch.setattr(sparse_linkage, "SIZE_POWER", 1)
    rng = np.random.default_rng(seed)
    pairs = rng.random(780) * (rng.random(780) < 0.3)
    joins = average_linkage(csr_array(squareform(pairs)))
    assert joins.affinity == pytest.approx(1 - linkage(1 - pairs, "average")[:, 2])


def test_each_cut_of_a_ring_of_equal_links_has_one_cluster_fewer():
    ring = np.roll(np.eye(30), 1, axis=1)
    joins = average_linkage(csr_array(ring + ring.T))
    assert [cut(joins, 30, made).max() + 1 for made in range(30)] == list(range(30, 0, -1))
