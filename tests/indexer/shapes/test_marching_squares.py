import numpy as np
import pytest
from contourpy import contour_generator

from indexer.shapes.marching_squares import level_lines


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (9, 1), (25, 40)])
@pytest.mark.parametrize("level", [0.2, 0.5, 0.8])
def test_the_lines_are_contourpys_even_in_noise_that_is_full_of_saddles(shape, level):
    rng = np.random.default_rng(0)
    field = np.pad(rng.random(shape, np.float32), 1)
    field[1, 1] = 1
    ys, xs = (rng.random(size).cumsum() for size in field.shape)
    expected = contour_generator(xs, ys, field, line_type="Separate").lines(level)
    vertices, starts = level_lines(field, xs, ys, level)
    assert np.diff(starts).tolist() == list(map(len, expected))
    assert vertices == pytest.approx(np.concatenate(expected))


def test_a_checkerboard_whose_saddles_lie_on_the_level_has_room_for_all_its_lines():
    field = np.pad(np.indices((20, 20)).sum(0) % 2, 1).astype(np.float32)
    _, starts = level_lines(field, np.arange(22.0), np.arange(22.0), 0.5)
    assert np.diff(starts).tolist() == [5] * 200
