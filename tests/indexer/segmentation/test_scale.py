import numpy as np
import pytest

from indexer.segmentation.scale import pool


@pytest.mark.parametrize("cell", [2, 3, 8, 40])
def test_blocks_hold_their_least_mean_and_greatest_level_up_to_a_ragged_edge(cell):
    plane = np.random.default_rng(0).integers(256, size=(37, 70), dtype=np.uint8)
    blocks = [
        [plane[y : y + cell, x : x + cell] for x in range(0, 70, cell)] for y in range(0, 37, cell)
    ]
    expected = [[list(map(of, row)) for row in blocks] for of in (np.min, np.mean, np.max)]
    assert np.abs(pool(plane, cell) - np.array(expected)).max() <= 0.5
