import io
import os
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageOps

from indexer import ImageError, InvalidInputError
from indexer.shapes.settings import PRESETS
from retrieval.demo.glyphs import draw_glyph
from retrieval.pictures import compare


def glyph(name, seed=0):
    return draw_glyph(name, np.random.default_rng(seed))


@pytest.mark.parametrize("align", [None, "affine"])
def test_with_an_index_the_distance_is_that_of_a_search(glyph_index, align):
    hit = glyph_index.query(glyph("b"), k=3, align=align)[-1]
    found = compare(glyph("b"), glyph_index.source / hit.path, index=glyph_index, align=align)
    assert found.distance == pytest.approx(hit.distance, rel=1e-3)
    assert found.strength == hit.strength is not None
    assert found.plan.mass @ found.plan.cost == pytest.approx(found.distance)


def test_changed_settings_give_no_percentile(glyph_index):
    found = compare(glyph("b"), glyph("d"), index=glyph_index, points=20)
    assert (len(found.match.a), found.percentile) == (20, None)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_compares_without_an_index_from_either_side(preset):
    there = compare(glyph("b"), glyph("x"), preset=preset)
    back = compare(glyph("x"), glyph("b"), preset=preset)
    assert there.distance == pytest.approx(back.distance, rel=1e-4)
    assert f"distance {there.distance:.4f}" in ElementTree.fromstring(there.svg()).itertext()


def test_a_mirror_image_is_drawn_in_the_pose_that_matched():
    pair = glyph("k"), ImageOps.mirror(glyph("k"))
    upright, mirrored = compare(*pair), compare(*pair, invariance="mirror")
    a, b, plan = mirrored.match.a, mirrored.match.b, mirrored.plan
    assert mirrored.distance < upright.distance / 3
    assert np.abs(a.positions[plan.source] - b.positions[plan.target]).mean() < 0.1


def test_a_bad_image_is_named(tmp_path):
    with pytest.raises(ImageError, match=r"gone\.png: no such file"):
        compare(glyph("b"), tmp_path / "gone.png")


def test_a_picture_may_replace_an_earlier_one_but_no_input_or_other_image(tmp_path):
    a, other, ours = (tmp_path / name for name in ("a.png", "other.png", "new/ours.png"))
    glyph("b").save(a)
    glyph("x").save(other)
    os.link(a, tmp_path / "hard.svg")
    (tmp_path / "soft.png").symlink_to(a)
    before = a.read_bytes(), other.read_bytes()
    found = compare(a, glyph("d"))
    for name in ("a.png", "hard.svg", "soft.png", "other.png", "match.jpg", "no/../a.png"):
        with pytest.raises(InvalidInputError):
            found.save(tmp_path / name)
    assert (a.read_bytes(), other.read_bytes()) == before
    found.save(found.save(ours))
    assert Image.open(io.BytesIO(ours.read_bytes())).format == "PNG"
    with pytest.raises(InvalidInputError, match="one of the inputs"):
        compare(a, ours).save(ours)
