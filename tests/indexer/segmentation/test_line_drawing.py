import cv2
import numpy as np
import pytest

from indexer.segmentation.line_drawing import filled

ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)
LOBED = np.exp(1j * ANGLES) * (100 + 35 * np.cos(3 * ANGLES)) + 150 + 150j
CORNERS = np.int32(np.c_[LOBED.real, LOBED.imag])


def blank():
    return np.zeros((300, 300), np.uint8)


SOLID = cv2.fillPoly(blank(), [CORNERS], 255)
OUTLINE = cv2.polylines(blank(), [CORNERS], True, 255)
BROKEN = cv2.polylines(blank(), list(CORNERS.reshape(6, -1, 2)[:, 6:].copy()), False, 255, 2)
HATCHING = SOLID * (np.indices(SOLID.shape).sum(0) % 7 < 2)
DOTS = cv2.dilate(SOLID * (np.random.default_rng(0).random(SOLID.shape) < 0.04), np.ones((2, 2)))


@pytest.mark.parametrize(
    "drawing",
    [OUTLINE, BROKEN, OUTLINE | HATCHING, BROKEN | HATCHING, BROKEN | DOTS, HATCHING],
    ids=["outline", "broken", "hatched", "broken and hatched", "stippled", "hatching alone"],
)
def test_a_drawing_becomes_the_shape_that_it_outlines(drawing):
    assert ((filled(drawing) > 127) != (SOLID > 127)).sum() < 0.03 * np.count_nonzero(SOLID)


def test_a_slit_in_a_closed_outline_stays_open():
    slit = cv2.line(SOLID.copy(), (150, 150), (299, 150), 0, 6)
    outline = slit - cv2.erode(slit, np.ones((3, 3)))
    assert not filled(outline)[150, 160:].any()
    assert filled(outline)[120, 150] == 255


@pytest.mark.parametrize(
    "ink",
    [
        SOLID,
        cv2.circle(SOLID.copy(), (150, 150), 40, 0, -1),
        cv2.circle(blank(), (150, 150), 120, 255, 22),
        cv2.polylines(blank(), [CORNERS[:600]], False, 255, 2),
        cv2.circle(cv2.line(blank(), (0, 290), (270, 30), 255, 2), (280, 20), 14, 255, 2),
        blank(),
    ],
    ids=["solid", "holed", "ring", "open stroke", "stroke with a loop", "blank"],
)
def test_other_ink_is_left_as_it_is(ink):
    assert filled(ink) is ink
