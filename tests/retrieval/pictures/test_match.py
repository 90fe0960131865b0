import shutil
from functools import partial

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from indexer import InvalidInputError
from indexer.drawing.marks import Bitmap
from indexer.reading.decode import decode
from indexer.shapes.settings import PRESETS
from indexer.transport.distance import emd
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph
from retrieval.pictures import compare, hit_svg, match_svg
from retrieval.pictures.match_drawing import match_drawing
from retrieval.pictures.placing import find_ink
from retrieval.reports import query_report


def glyph(name, seed=0):
    return draw_glyph(name, np.random.default_rng(seed), size=128)


def panels(match):
    """The pixels of the two images as they are drawn."""
    marks = match_drawing(match).marks
    return [np.asarray(mark.image, int) for mark in marks if isinstance(mark, Bitmap)]


def overlap(match):
    """The intersection over union of the two images' ink."""
    a, b = (pixels.min(axis=2) < 160 for pixels in panels(match))
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize("preset", ["silhouette", "handwriting", "pixel-contour", "ink-clusters"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_turned_copy_is_drawn_as_it_matched_and_says_so(preset, mirrored):
    copy = glyph("k").rotate(70, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    copy = ImageOps.mirror(copy) if mirrored else copy
    found = compare(glyph("k"), copy, preset=preset, invariance="both")
    assert (found.match.mirrored, found.match.turn) == (mirrored, pytest.approx(70, abs=6))
    assert "mirrored, " * mirrored + f"turned {found.match.turn:.0f}° clockwise" in found.svg()
    assert overlap(found.match) > 0.6


def test_alignment_is_drawn():
    image = ImageOps.expand(glyph("k"), 40, 255)
    sheared = image.transform(
        image.size, Image.Transform.AFFINE, (1, 0.4, -40, 0, 1, 0), fillcolor=255
    )
    plain, aligned = (compare(image, sheared, align=one).match for one in (None, "affine"))
    assert overlap(aligned) > 0.6 > overlap(plain)
    assert (plain.pose_in_words, "affine alignment" in aligned.pose_in_words) == ("", True)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_points_lie_by_the_ink_of_the_image(preset):
    page = Image.new("L", (500, 300), 255)
    page.paste(glyph("b"), (310, 120))
    for shown in compare(page, page, preset=preset, crop_b=(280, 100, 200, 180)).match.depictions:
        ink = np.argwhere(np.asarray(shown.image.convert("L")) < 128)[:, ::-1]
        gaps = np.linalg.norm(shown.places[:, None] - ink, axis=2).min(axis=1)
        assert not shown.note and gaps.mean() < 0.06 * shown.box[2:].max()


def test_the_part_that_differs_has_the_high_cost():
    def heat(pixels):
        return (pixels[..., 0] - pixels[..., 2] > 60).nonzero()[1] / pixels.shape[1]

    ring = Image.new("L", (140, 120), 255)
    ImageDraw.Draw(ring).circle((60, 60), 45, outline=0, width=4)
    tailed = ring.copy()
    ImageDraw.Draw(tailed).line((80, 60, 125, 60), 0, 4)
    same, other = (compare(ring, one, preset="handwriting").match for one in (ring, tailed))
    assert not len(heat(panels(same)[1]))
    assert np.median(heat(panels(other)[1])) > 0.65


def test_ink_is_found_in_a_loose_box_and_not_where_it_is_absent():
    image = glyph("k")
    left, top, right, bottom = ImageOps.invert(image).getbbox()
    ink = np.asarray(ImageOps.invert(image).crop((left, top, right, bottom)).reduce(2))
    page = Image.new("L", (600, 300), 255)
    page.paste(image, (100, 50))
    expected = (100 + left, 50 + top, right - left, bottom - top)
    assert find_ink(decode(page), ink, (80, 40, 190, 150)) == pytest.approx(expected, abs=4)
    assert find_ink(decode(page), ink, (380, 40, 190, 150)) is None


def test_without_its_original_an_item_is_drawn_on_its_stored_ink(own_glyphs, tmp_path):
    index = Index.build(own_glyphs / "b", tmp_path / "index", prototypes=False)
    first, second, third = index.members()[:3]
    assert "stored ink" not in hit_svg(index, first, second)
    assert hit_svg(index, index.stored_shape(first.id), second) == hit_svg(index, first, second)
    shutil.rmtree(own_glyphs)
    index.remove(third.path)
    assert "hit (stored ink)" in hit_svg(index, glyph("b"), second)
    with pytest.raises(InvalidInputError, match="no longer in the index"):
        hit_svg(index, first, third)


def test_a_prototype_is_drawn_from_its_points(glyph_index):
    shape, recipe = glyph_index.prototypes()[0].shape, glyph_index.snapshot.settings.recipe
    assert "query (points only)" in hit_svg(glyph_index, shape, glyph_index.member(1))
    assert "hit (points only)" in match_svg(recipe, shape, shape)


def test_a_report_and_a_notebook_align_as_the_search_did(glyph_index):
    hits = glyph_index.query(glyph("b"), k=1, align="rigid")
    assert all("rigid alignment" in page for page in (query_report(hits).html, hits._repr_html_()))


def test_each_hit_is_drawn_with_the_reading_that_found_it(tmp_path):
    def written(name, seed, boxed):
        page = Image.new("L", (128, 128), 255)
        page.paste(draw_glyph(name, np.random.default_rng(seed)), (32, 32))
        if boxed:
            ImageDraw.Draw(page).rectangle((22, 22, 105, 105), outline=0, width=4)
        return page

    written("b", 1, False).save(tmp_path / "bare.png")
    written("9", 1, True).save(tmp_path / "boxed.png")
    index = Index.build(tmp_path, tmp_path / "index", preset="handwriting", frames="keep")
    query = written("b", 0, True)
    hits = index.query(query, k=2)
    page, drawn_with = query_report(hits).html, []
    for hit in hits:
        reading = min(hits.readings, key=partial(emd, index.stored_shape(hit.id)))
        drawn_with.append(reading)
        expected = hit_svg(index, query, hit, shape=reading)
        assert expected == hit_svg(index, query, hit) and expected in page
    assert drawn_with[0] != drawn_with[1]
