from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageDraw, ImageOps

from indexer import InvalidInputError, SourceError
from indexer.shapes.settings import PRESETS
from retrieval.pictures import inspect
from retrieval.pictures.inspection import SET_ASIDE
from retrieval.pictures.overlay import POINT
from retrieval.pictures.raster import to_image
from retrieval.reports import inspection_report


def disc_on_page(size=(900, 600), centre=(700, 150), radius=80):
    page = Image.new("L", size, 255)
    ImageDraw.Draw(page).circle(centre, radius, 0)
    return page


@pytest.mark.parametrize("preset", [name for name in PRESETS if name != "words"])  # a disc is none
@pytest.mark.parametrize("page", [disc_on_page(), disc_on_page((60, 40), (40, 20), 16)])
def test_the_points_are_drawn_on_the_ink(preset, page):
    (finding,) = inspect(page, preset=preset, points=24).findings
    pixels = np.asarray(to_image(finding.tile.marks[0].drawing), int)
    points = np.argwhere((pixels == ImageColor.getrgb(POINT)).all(2))
    ink = np.argwhere(pixels[..., 2] - pixels[..., 0] > 60)
    radius = np.ptp(ink[:, 0]) / 2
    assert radius > 90, "small ink is enlarged"
    assert 0.8 < np.hypot(*(points - ink.mean(0)).T).max() / radius < 1.15


def test_an_index_gives_the_shape_that_it_stores(glyph_index):
    member = glyph_index.members()[0]
    (finding,) = inspect(glyph_index.source / member.path, index=glyph_index).findings
    assert finding.shape == glyph_index.stored_shape(member.id)


def test_options_change_what_is_found(glyph_index):
    def found(**options):
        return inspect(disc_on_page(), index=glyph_index, **options).findings[0]

    assert found().box == pytest.approx((620, 70, 161, 161), abs=3)
    assert found(crop=(600, 50, 200, 200)).box == pytest.approx((20, 20, 161, 161), abs=3)
    assert found(polarity="light").box == (0, 0, 900, 600)
    assert "--max-pixels" in found(max_pixels=1000).cause
    assert len(found(points=12).shape) == 12


def test_bad_files_are_shown_with_their_causes_and_names(tmp_path):
    disc_on_page().save(tmp_path / "<g>&.png")
    Image.new("L", (50, 50), 255).save(tmp_path / "blank.png")
    (tmp_path / "junk.png").write_text("junk")
    inspection = inspect(tmp_path)
    assert [f.cause for f in inspection.findings] == [None, "no shape found", "not an image"]
    text = "\n".join(ElementTree.fromstring(inspection.svg()).itertext())
    assert all(part in text for part in ("<g>&.png", "no shape found", "2 without a shape"))


def test_a_large_folder_is_sampled_evenly_and_says_so(glyph_folder):
    inspection = inspect(glyph_folder, limit=4)
    assert [finding.name[-8] for finding in inspection.findings] == list("69bd")
    assert inspection.extent == "4 of 48 images"


def test_a_hundred_images_are_all_shown_and_the_doubtful_ones_first(tmp_path):
    for number in range(100):
        image = disc_on_page((40, 40), (20, 20), 3 if number == 70 else 12)
        (ImageOps.invert(image) if number == 30 else image).save(tmp_path / f"{number}.png")
    (tmp_path / "90.png").write_text("junk")
    inspection = inspect(tmp_path, preset="pixel-contour", points=8)
    shown = [int(Path(finding.name).stem) for finding in inspection.doubtful_first]
    assert shown == [90, 30, 70, *(n for n in range(100) if n not in (30, 70, 90))]
    assert inspection.extent == "100 images, 1 without a shape, 2 to check"
    for text in (inspection.svg(), inspection_report(inspection).html):
        marks = ("not an image", "its ink is light", "far less ink", "/0.png", "/99.png")
        places = [text.index(mark) for mark in marks]
        assert places == sorted(places)


def test_nothing_to_inspect_is_an_error(tmp_path):
    with pytest.raises(SourceError, match="no images"):
        inspect(tmp_path)
    with pytest.raises(InvalidInputError, match="no images"):
        inspect([])


def test_what_was_set_aside_is_drawn_and_listed_with_its_reason():
    page = disc_on_page()
    ImageDraw.Draw(page).line((100, 0, 100, 600), 0)
    inspection = inspect(page)
    (finding,) = inspection.findings
    assert finding.as_dict()["clutter"] == [
        {"box": (100, 0, 1, 600), "reason": "a line across the page"}
    ]
    assert "Set aside: a line" in "".join(ElementTree.fromstring(inspection.svg()).itertext())
    assert (np.asarray(to_image(finding.tile)) == ImageColor.getrgb(SET_ASIDE)).all(2).any()
