import io

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection

from indexer.errors import ImageError
from indexer.pipeline.tasks import file_tasks
from indexer.reading import font as reader
from indexer.reading.decode import decode
from indexer.reading.document import open_document
from indexer.reading.formats import FORMATS
from indexer.region import Region

# Left, bottom, right and top, in an em of 1,024: eight units make a pixel.
BOXES = {
    ".notdef": (0, 0, 80, 80),
    "blank": None,
    "A": (80, 0, 560, 720),
    "acute": (-400, 800, -80, 880),
    "rocket": (0, -240, 2000, 400),
}
CHARACTERS = {0xE001: "rocket", 0x41: "A", 0x20: "blank", 0x42: "blank", 0x301: "acute", 10: "A"}


def build(characters=CHARACTERS, *, cff=False):
    builder = FontBuilder(1024, isTTF=not cff)
    builder.setupGlyphOrder(list(BOXES))
    builder.setupCharacterMap(characters)
    pens = {name: T2CharStringPen(600, None) if cff else TTGlyphPen(None) for name in BOXES}
    for name, box in BOXES.items():
        if box:
            pens[name].moveTo(box[:2])
            for corner in ((box[0], box[3]), box[2:], (box[2], box[1])):
                pens[name].lineTo(corner)
            pens[name].closePath()
    if cff:
        builder.setupCFF("Test", {}, {name: pen.getCharString() for name, pen in pens.items()}, {})
    else:
        builder.setupGlyf({name: pen.glyph() for name, pen in pens.items()})
    builder.setupHorizontalMetrics({n: (600, box[0] if box else 0) for n, box in BOXES.items()})
    builder.setupHorizontalHeader(ascent=800, descent=-224)
    builder.setupNameTable({"familyName": "Test", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    return builder


def saved(font, flavor=None):
    file = io.BytesIO()
    font.flavor = flavor
    font.save(file)
    return file.getvalue()


def collection():
    fonts = TTCollection()
    fonts.fonts = [build().font, build({0x5A: "A"}).font]
    return fonts


def pages(content):
    with open_document(content) as document:
        return [document.picture(page + 1) for page in range(document.pages)]


@pytest.mark.parametrize(
    "content",
    [
        *(saved(build().font, flavor) for flavor in (None, "woff", "woff2")),
        saved(build(cff=True).font),
        saved(collection()),
    ],
    ids=["ttf", "woff", "woff2", "otf", "ttc"],
)
def test_each_visible_character_is_a_page_in_the_order_of_code_points(content):
    glyphs = pages(content)
    assert [glyph.label for glyph in glyphs] == ["A", "\u0301", "\ue001"]
    assert glyphs[0].meta == {"code_point": "U+0041", "name": "LATIN CAPITAL LETTER A"}
    assert glyphs[2].meta == {"code_point": "U+E001", "name": "rocket"}
    for glyph, size in zip(glyphs, [(90, 60), (10, 40), (80, 250)], strict=True):
        assert glyph.kind == "glyph"
        assert np.ptp(np.argwhere(glyph.pixels < 128), axis=0) + 1 == pytest.approx(size, abs=1)
        assert glyph.pixels[[0, -1]].min() == glyph.pixels[:, [0, -1]].min() == 255


def test_a_symbol_font_is_read():
    font = build({0xF041: "A"}).font
    font["cmap"].tables = [table for table in font["cmap"].tables if table.platformID == 3]
    font["cmap"].tables[0].platEncID = 0
    (glyph,) = pages(saved(font))
    assert (glyph.label, (glyph.pixels < 128).sum()) == ("\uf041", pytest.approx(5400, rel=0.04))


def test_a_colour_glyph_keeps_its_colour_and_opacity():
    builder = build({0x1F680: "A"})
    builder.setupCOLR({"A": [("A", 0)]})
    builder.setupCPAL([[(1, 0, 0, 0.5)]])
    pixels = np.asarray(decode(saved(builder.font)).pixels)
    assert pixels[0, 0, 3] == 0
    assert pixels[60, 60].tolist() == pytest.approx([255, 0, 0, 128], abs=2)


def test_a_font_is_listed_once_however_many_tasks_open_it(monkeypatch, tmp_path):
    content = saved(build(dict.fromkeys(range(0x4E00, 0x4E00 + 30_000), "A")).font)
    assert decode(content, page=30_000).label == chr(0x4E00 + 29_999)
    monkeypatch.delattr(reader, "_list_glyphs")
    assert decode(content, page=2).label == "\u4e01"
    regions = [Region(page + 1) for page in range(1000)]
    assert len(file_tasks(tmp_path, "a.TTF", 20_000_000, regions)) == 4


def test_a_font_past_its_limits_is_refused(monkeypatch):
    content = bytearray(saved(build().font, "woff"))
    content[16:20] = (1 << 30).to_bytes(4)
    with pytest.raises(ImageError, match=r"too large.*200 MB"):
        decode(bytes(content))
    monkeypatch.setitem(FORMATS, "font", FORMATS["font"]._replace(max_pages=2))
    with pytest.raises(ImageError, match="too many pages"):
        decode(saved(build(dict.fromkeys(range(0x61, 0x64), "A")).font))


@pytest.mark.parametrize("flavor", [None, "woff", "woff2"])
def test_a_font_that_is_cut_off_is_refused(flavor, capfd):
    content = saved(build().font, flavor)
    for length in (10, 60, len(content) - 30):
        with pytest.raises(ImageError, match=r"cut off|damaged"):
            decode(content[:length])
    assert capfd.readouterr() == ("", "")


def test_a_font_of_blanks_is_refused():
    with pytest.raises(ImageError, match="no glyph that can be drawn"):
        decode(saved(build({0x41: "blank"}).font))
