"""Outlines, fonts and true sizes, from the folder to the hits."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from indexer import ImageError, InvalidInputError, Outline
from retrieval import Index, pictures
from retrieval.reports import query_report


def star(arms, radius=1.0):
    angles = np.linspace(0, 2 * np.pi, 240, endpoint=False)
    return (
        radius * (1 + 0.4 * np.cos(arms * angles))[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    )


def photograph(path, xy, dpi):
    """`xy` are millimetres."""
    image = Image.new("L", (400, 400), 255)
    ImageDraw.Draw(image).polygon((xy * dpi / 25.4 + 200).ravel().tolist(), 0)
    image.save(path, dpi=(dpi, dpi))
    return path


@pytest.fixture
def index(tmp_path):
    (source := tmp_path / "scans" / "stars").mkdir(parents=True)
    photograph(source / "small.png", star(4, 5), 600)
    photograph(source / "large.png", star(4, 10), 300)
    photograph(source / "three.png", star(3, 10), 300)
    np.savetxt(source / "six.csv", star(6, 7), delimiter=",")
    (source / "notes.csv").write_text("name,length\nsmall,14\nlarge,28\n")
    return Index.build(source.parent, tmp_path / "index", preset="silhouette")


def test_outlines_share_an_index_with_images_and_other_tables_are_passed_over(index):
    assert (len(index), index.report.skipped) == (4, [])
    hits = index.query(Outline(star(3)[::-1]), 1)
    assert (hits[0].path, "<img" in query_report(hits).html) == ("stars/three.png", True)
    (traced,) = index.query(Outline(star(6)), 1)
    assert (traced.label, traced.size, traced.size_mm) == ("stars", pytest.approx(19.6, 0.02), None)
    assert index.add([Outline(star(5))], ["five"])
    assert pictures.inspect(Outline(star(5)), index=index).findings[0].shape


def test_the_same_size_is_judged_in_millimetres_at_any_resolution(index, tmp_path):
    query = photograph(tmp_path / "query.png", star(4, 10.5), 150)
    for asked in ([query], index.read_files([query])):
        (hits,) = index.query_many(asked, same_size=1.2)
        assert [hit.path for hit in hits] == ["stars/large.png", "stars/three.png"]
    assert hits[0].size_mm == pytest.approx(28, abs=0.3)
    with pytest.raises(InvalidInputError, match="no size"):
        index.query(hits.shape, same_size=2)
    with pytest.raises(InvalidInputError, match="ratio"):
        index.query(query, same_size=0.5)


def test_a_glyph_is_labelled_with_its_character_and_not_its_folder(tmp_path):
    font = ImageFont.load_default(90)
    (tmp_path / "fonts/sans").mkdir(parents=True)
    (tmp_path / "fonts/sans/font.ttf").write_bytes(font.font_bytes)
    drawing = Image.new("L", (120, 120), 255)
    ImageDraw.Draw(drawing).text((20, 0), "R", 0, font)
    for _ in range(2):
        index = Index.build(tmp_path / "fonts", tmp_path / "index", prototypes=False)
        (hit,) = index.query(drawing, 1)
        assert (hit.label, "U+0052" in hit.meta.values()) == ("R", True)
    assert (index.report.added, index.report.relabelled) == (0, 0)


def test_touching_specimens_keep_their_own_outlines_and_an_outline_file_is_not_split(tmp_path):
    (source := tmp_path / "scans").mkdir()
    sheet = Image.new("L", (700, 420), 240)
    for number, (x, y) in enumerate([(110, 110), (330, 110), (560, 110), (250, 300), (385, 300)]):
        ImageDraw.Draw(sheet).ellipse(
            (x - 70, y - 40 - 5 * number, x + 70, y + 40 + 5 * number), 60
        )
    sheet.save(source / "sheet.png")
    np.savetxt(source / "six.csv", star(6), delimiter=",")
    index = Index.build(source, tmp_path / "index", split="objects")
    *found, traced = index.members()
    assert (len(found), traced.box) == (5, None)
    for member in found:
        (hit,) = index.query(source / "sheet.png", 1, crop=member.box, same_size=1.01)
        assert (hit.id, hit.distance) == (member.id, 0)
    with pytest.raises(ImageError, match="holds 5 objects"):
        index.query(source / "sheet.png")


@pytest.mark.parametrize(("spread", "invariance"), [(0.1, "none"), (np.pi, "both")])
def test_outlines_that_all_stand_one_way_up_are_compared_so(tmp_path, spread, invariance):
    rng = np.random.default_rng(0)
    for number in range(24):
        turned = (
            star(3)
            * (1, rng.uniform(1.2, 1.6))
            @ [1, 1j]
            * np.exp(1j * spread * rng.uniform(-1, 1))
        )
        np.savetxt(tmp_path / f"{number}.txt", np.c_[turned.real, turned.imag])
    assert Index.build(tmp_path, tmp_path / "index").info().invariance == invariance
