import numpy as np
import pytest
from scipy.special import ndtr

from indexer.shapes.resampling import on_grid


@pytest.mark.parametrize(
    ("shape", "side", "blur"),
    [((20, 13), 48, 0.65), ((200, 384), 256, 0.6), ((1, 300), 256, 4.0), ((500, 2), 20, 1.0)],
)
def test_each_cell_holds_the_ink_under_its_gaussian(shape, side, blur):
    ink = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    field, xs, ys = on_grid(ink, side, blur)
    sigma = blur * max(shape) / side
    down, across = (
        np.diff(ndtr((np.arange(pixels + 1) - 0.5 - centres[:, None]) / sigma))
        for pixels, centres in zip(shape, (ys, xs), strict=True)
    )
    assert field == pytest.approx(np.pad((down @ ink @ across.T)[1:-1, 1:-1], 1), abs=1e-3)
