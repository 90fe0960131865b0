import numpy as np
import pytest
from PIL import Image, ImageDraw

from retrieval.audit.ink import Ink, mismatch


def tick():
    """A thin, long, slanted mark, whose moments change much under a mirror or a turn."""
    image = Image.new("L", (64, 64))
    ImageDraw.Draw(image).line([(4, 44), (14, 58), (58, 6)], 255, 3)
    return image


def ink(image):
    return Ink.of(np.asarray(image))


def test_a_half_size_copy_of_a_thin_mark_matches_and_a_squashed_one_does_not():
    assert mismatch(ink(tick()), ink(tick().resize((32, 32))), "none") < 1
    assert mismatch(ink(tick()), ink(tick().resize((64, 28))), "both") > 1


@pytest.mark.parametrize(
    ("change", "matching"),
    [
        (Image.Transpose.FLIP_LEFT_RIGHT, {"mirror", "both"}),
        (Image.Transpose.ROTATE_90, {"rotation", "both"}),
    ],
)
def test_a_posed_copy_matches_only_where_that_pose_is_ignored(change, matching):
    a, b = ink(tick()), ink(tick().transpose(change))
    invariances = ("none", "mirror", "rotation", "both")
    assert {name for name in invariances if mismatch(a, b, name) < 1} == matching


def test_an_accent_beyond_the_other_ink_is_seen():
    accented = Image.new("L", (64, 84))
    accented.paste(tick(), (0, 20))
    assert mismatch(ink(tick()), ink(accented)) < 1
    ImageDraw.Draw(accented).circle((30, 2), 1.2, 255)
    assert mismatch(ink(tick()), ink(accented)) > 1
