import numpy as np
import pytest

from indexer.store import vectors
from indexer.store.rows import RowSet
from indexer.store.vectors import SketchIndex


@pytest.fixture(params=[False, True], ids=["flat", "partitioned"])
def filled(request, monkeypatch):
    """An index that was saved, loaded and added to, and its sketches: 30 clusters of 100."""
    if request.param:
        monkeypatch.setattr(vectors, "PARTITION_FROM", 1000)
        monkeypatch.setattr(vectors, "PROBES", 12)
    rng = np.random.default_rng(0)
    centres = np.tile(rng.normal(size=(30, 64)), (100, 1))
    sketches = (centres + rng.normal(0, 0.3, centres.shape)).astype(np.float32)
    first = SketchIndex.trained(sketches, len(sketches))
    first.add(sketches[:1777])
    grown = SketchIndex.load(first.saved())
    grown.add(sketches[1777:])
    assert (grown.lists > 1) == request.param
    return SketchIndex.load(grown.saved()), sketches


def test_a_sketch_finds_itself_and_then_its_cluster(filled):
    index, sketches = filled
    for row in (0, 1776, 1777, 2999):
        rows, distances = index.nearest(sketches[row : row + 1], 100, RowSet(np.ones(3000, bool)))
        assert rows[0] == row
        assert sorted(rows) == [*range(row % 30, 3000, 30)]
        assert (np.diff(distances) >= 0).all()


def test_a_filter_is_met_in_full_wherever_its_rows_lie(filled):
    index, sketches = filled
    allowed = RowSet(np.arange(3000) % 30 == 7)
    for k in (1, 60, 500):
        rows, _ = index.nearest(sketches[:2], k, allowed)
        assert len(set(rows)) == min(k, 100)
        assert allowed.mask[rows].all()


def test_an_index_for_a_batch_is_partitioned_and_finds_each_cluster(filled):
    _, sketches = filled
    index = SketchIndex.for_batch(sketches, np.arange(3000), 300)
    assert index.lists > 30
    rows, _ = index.nearest_each(sketches[:30], 100, RowSet(np.ones(3000, bool)))
    assert (rows % 30 == np.arange(30)[:, None]).all()


@pytest.mark.parametrize("size", [0, 1, 50])
def test_sketches_that_are_all_alike_can_be_trained_on(size):
    index = SketchIndex.trained(np.ones((size, 64), np.float32), size)
    index.add(np.ones((40, 64), np.float32))
    rows, _ = index.nearest(np.ones((1, 64), np.float32), 40, RowSet(np.ones(40, bool)))
    assert sorted(rows) == [*range(40)]
