import json
import re
import unicodedata
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageDraw

from indexer import InvalidInputError
from retrieval import Index
from retrieval.pictures import export_prototypes, overview
from retrieval.pictures.prototypes import file_stems
from retrieval.pictures.written import as_written

UNSAFE = ["../up", "a/b", "a_b", "A", "a", "", ".", "-rf", "<i>&", "é", "e\u0301", "\udcff", "الف"]
UNSAFE += ["漢" * 200, "漢" * 201]


def test_file_names_are_safe_and_distinct_on_any_system():
    stems = file_stems([*UNSAFE, "plain"])
    folded = {unicodedata.normalize("NFC", stem).casefold() for stem in stems.values()}
    assert len(folded) == len(stems)
    assert all(re.fullmatch(r"\w[\w~\u0301-]*", s) and len(s.encode()) < 200 for s in folded)
    assert (stems["plain"], stems["الف"]) == ("plain", "الف")


def test_an_export_holds_every_prototype_under_its_true_label(glyph_index, tmp_path):
    first = glyph_index.prototypes()[0]
    sheet = export_prototypes([replace(first, label=label) for label in UNSAFE], tmp_path / "out")
    records = json.loads((tmp_path / "out/prototypes.json").read_text())
    assert [record["label"] for record in records] == UNSAFE
    assert np.allclose(records[0]["points"], first.shape.points)
    assert np.allclose(records[0]["weights"], first.shape.weights)
    drawn = {path.name: ElementTree.parse(path).getroot() for path in tmp_path.rglob("*.svg")}
    assert len(drawn) == len(UNSAFE) == len(list(sheet.parent.glob("*.svg")))
    assert drawn[records[UNSAFE.index("<i>&")]["svg"]][0].text == "<i>&, prototype 1"
    with Image.open(sheet) as image:
        assert (np.asarray(image.convert("L")) < 128).mean() > 0.01


def test_exporting_again_removes_only_its_own_stale_files(glyph_index, tmp_path):
    first, *_, last = glyph_index.prototypes()
    (tmp_path / "mine.svg").write_text("<svg/>")
    export_prototypes([first, last], tmp_path)
    export_prototypes([first], tmp_path)
    assert {path.name for path in tmp_path.glob("*.svg")} == {"mine.svg", f"{first.label}-1.svg"}


def test_an_export_stops_before_it_would_replace_an_image(glyph_index, tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "overview.png")
    with pytest.raises(InvalidInputError, match="did not draw"):
        export_prototypes(glyph_index.prototypes(), tmp_path)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_notebook_shows_a_prototype_and_the_overview(glyph_index):
    prototypes = glyph_index.prototypes()
    assert "6, prototype 1" in prototypes[0]._repr_svg_()
    sheet = ElementTree.fromstring(overview(prototypes)._repr_svg_())
    assert set("69bd") <= set(sheet.itertext())
    with pytest.raises(InvalidInputError, match="no prototypes"):
        overview([])


@pytest.mark.parametrize("preset", ["handwriting", "silhouette", "pixel-contour"])
def test_a_prototype_is_shown_with_the_slant_of_its_images(tmp_path, preset):
    (tmp_path / "slash").mkdir()
    for width in (7, 8, 9):
        image = Image.new("L", (100, 64), 255)
        ImageDraw.Draw(image).line((10, 52, 90, 12), 0, width)
        image.save(tmp_path / f"slash/{width}.png")
    index = Index.build(tmp_path, tmp_path / "index", preset=preset, per_class=1)
    x, y = as_written(index, index.prototypes()[0]).shape.positions.T
    assert np.polyfit(x, y, 1)[0] == pytest.approx(-0.5, abs=0.08)


def test_a_file_of_the_manifests_name_is_not_replaced(glyph_index, tmp_path):
    (tmp_path / "prototypes.json").write_text('{"mine": 1}')
    with pytest.raises(InvalidInputError, match="not from an export"):
        export_prototypes(glyph_index.prototypes(), tmp_path)
    assert (tmp_path / "prototypes.json").read_text() == '{"mine": 1}'
