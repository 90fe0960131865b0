import numpy as np
import pytest

from indexer.segmentation.text.rules import erase_rules


@pytest.mark.parametrize("view", [np.asarray, np.transpose])
@pytest.mark.parametrize(("length", "erased"), [(100, False), (101, True), (150, True)])
def test_a_line_is_erased_wherever_it_lies_if_it_is_long_enough(view, length, erased):
    for start in (0, 1, 57, 100, 101, 400 - length):
        darkness = np.zeros((40, 400), np.uint8)
        darkness[20:22, start : start + length] = 200
        darkness = view(darkness).copy()
        erase_rules(darkness, 50, 0.0, 101, 3)
        assert np.count_nonzero(darkness) == (0 if erased else 2 * length)
