import cv2
import numpy as np
import pytest

from indexer.shapes.blur import REACH, blurred


@pytest.mark.parametrize("shape", [(1, 16, 1), (9, 37, 1), (3, 2, 8), (20, 15, 8)])
def test_the_blur_is_opencvs_with_nothing_round_the_image(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    across, down = 2.1, 0.55
    taps = (cv2.getGaussianKernel(2 * int(np.ceil(REACH * s)) + 1, s) for s in (across, down))
    expected = cv2.sepFilter2D(image, -1, *taps, borderType=cv2.BORDER_CONSTANT)
    found = blurred(image.reshape(shape[0], -1), across, down, shape[2])
    np.testing.assert_allclose(found.ravel(), expected.ravel(), atol=1e-5)
