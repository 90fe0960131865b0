import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from indexer.errors import InvalidInputError
from retrieval.demo.glyphs import GLYPHS, draw_glyph, write_collection


def drawings(name, count=20, size=64):
    rng = np.random.default_rng(0)
    return [np.asarray(draw_glyph(name, rng, size=size)) for _ in range(count)]


@pytest.mark.parametrize("name", GLYPHS)
def test_a_glyph_is_smooth_dark_ink_clear_of_the_border_and_never_the_same(name):
    images = drawings(name, size=48)
    for pixels in images:
        assert pixels.shape == (48, 48)
        assert pixels.min() == 0
        assert len(np.unique(pixels)) > 8
        assert (pixels[[0, -1]] == 255).all() and (pixels[:, [0, -1]] == 255).all()
    assert len({pixels.tobytes() for pixels in images}) == len(images)


@pytest.mark.parametrize(("name", "parts", "holes"), [("j", 2, 0), ("8", 1, 2), ("o", 1, 1)])
def test_dots_and_holes_survive_the_warp(name, parts, holes):
    for pixels in drawings(name):
        assert ndimage.label(pixels < 128)[1] == parts
        assert ndimage.label(pixels >= 128)[1] == holes + 1


def test_names_are_distinct_folders_on_any_file_system():
    assert all(name.isalnum() and name == name.lower() for name in GLYPHS)


def test_an_image_depends_only_on_seed_glyph_and_number(tmp_path):
    small = write_collection(tmp_path / "small", per_class=2, names=["q"])
    large = write_collection(tmp_path / "large", per_class=3)
    other = write_collection(tmp_path / "other", per_class=2, names=["q"], seed=1)
    assert small == [tmp_path / "small/q/00.png", tmp_path / "small/q/01.png"]
    assert len(large) == 3 * len(GLYPHS)
    assert small[1].read_bytes() == (tmp_path / "large/q/01.png").read_bytes()
    assert small[1].read_bytes() != other[1].read_bytes()
    with Image.open(small[0]) as image:
        assert (image.mode, image.size) == ("L", (64, 64))


def test_an_unknown_glyph_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InvalidInputError):
        write_collection(tmp_path, names=["b", "?"])
    assert not list(tmp_path.iterdir())
