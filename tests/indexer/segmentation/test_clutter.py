import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from benchmarks.clutter import KINDS, letter, plain, same_ink
from indexer.errors import InvalidInputError, NoShapeError
from indexer.reading.decode import decode
from indexer.segmentation.assumptions import choose_frames
from indexer.segmentation.foreground import find_foreground

R = letter("R", 70)


def found(image, **options):
    return find_foreground(decode(image), detail=256, **options)


def drawn(*draws, side=160, paper="white"):
    image = Image.new("RGB", (side, side), paper)
    for draw in draws:
        draw(ImageDraw.Draw(image))
    return image


def text(character="R", size=70, at=(80, 80), ink="black"):
    return lambda pen: pen.text(at, character, ink, ImageFont.load_default(size), "mm")


def box(inset, width, side=160):
    return lambda pen: pen.rectangle((inset, inset, *[side - 1 - inset] * 2), None, "black", width)


def bars(*boxes, ink="black"):
    return lambda pen: [pen.rectangle(each, ink) for each in boxes]


def rules(ink, start=0, end=160):
    return bars(*[(start, y, end, y) for y in range(12, 160, 27)], ink=ink)


KING = bars((45, 42, 115, 50), (50, 76, 110, 84), (42, 110, 118, 118), (76, 42, 84, 118))
SHAPES_WITH_FRAMES = {
    "国": drawn(box(20, 9), KING),
    "回": drawn(box(20, 9), box(55, 9)),
    "三": drawn(bars((30, 30, 130, 35), (40, 78, 120, 83), (20, 125, 140, 130))),
    "田": drawn(box(20, 9), bars((20, 76, 139, 84), (76, 20, 84, 139))),
    "兰": drawn(
        bars((55, 20, 61, 38), (99, 20, 105, 38)),
        bars((30, 46, 130, 51), (40, 88, 120, 93), (20, 130, 140, 135)),
    ),
}
BOXED_ICON = drawn(box(20, 7), text())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_a_letter_gives_its_ink_through_each_kind_of_clutter(kind, seed):
    shape = letter("Rg4"[seed], 60 + 20 * seed, 0.01 * seed)
    pixels, cover = KINDS[kind](shape, np.random.default_rng(seed))
    assert same_ink(found(pixels, frames="drop"), found(plain(cover)))


@pytest.mark.parametrize(
    ("clutter", "reason", "where"),
    [
        (box(10, 2), "a box round the ink", (10, 10, 140, 140)),
        (box(0, 1), "a border round the page", (0, 0, 160, 160)),
        (bars((30, 0, 30, 160)), "a line across the page", (30, 0, 1, 160)),
        (rules("black"), "ruled lines", (0, 12, 160, 136)),
        (rules("skyblue", 10, 150), "ruled lines", (0, 12, 160, 136)),
    ],
)
def test_clear_clutter_goes_even_where_frames_are_kept_and_is_named(clutter, reason, where):
    result = found(drawn(clutter, text(size=90)), frames="keep")
    assert same_ink(result, found(drawn(text(size=90))))
    assert [(each.reason, each.box) for each in result.clutter] == [(reason, where)]


def path(*corners, width=2):
    return lambda pen: pen.line(corners, "black", width)


def dashes(length, step):
    along = [(t, min(t + length - 1, 149)) for t in range(10, 150, step)]
    across = [(start, at, end, at + 1) for start, end in along for at in (10, 148)]
    return bars(*across, *[(top, left, bottom, right) for left, top, right, bottom in across])


CELL = path(10, 10, 10, 149, 149, 149, 149, 10)
OPEN_BOXES = {
    "a gap": [box(10, 2), bars((60, 5, 62, 15), ink="white")],
    "a lost corner": [box(10, 2), bars((5, 5, 18, 18), ink="white")],
    "a gap and a speck": [box(10, 2), bars((60, 5, 62, 15), ink="white"), bars((2, 2, 4, 4))],
    "dashes": [dashes(8, 12)],
    "dots": [dashes(2, 6)],
    "a comb's cell": [CELL],
    "a comb's short teeth": [
        path(20, 85, 20, 130),
        path(140, 85, 140, 130),
        path(0, 130, 160, 130),
    ],
    "a box that runs off": [path(160, 10, 10, 10, 10, 149, 160, 149)],
}


@pytest.mark.parametrize("character", "RUCi")
@pytest.mark.parametrize("name", OPEN_BOXES)
def test_a_box_goes_though_it_is_not_closed(name, character):
    result = found(drawn(*OPEN_BOXES[name], text(character, 90)), frames="keep")
    assert same_ink(result, found(drawn(text(character, 90))))


@pytest.mark.parametrize("width", [2, 4, 9])
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(
    "within",
    [[], [(45, 40, 115, 115), (115, 40, 45, 115)], [(80, 20, 80, 140)], [(55, 6, 105, 6)]],
    ids=["凵 匚 П", "凶 区 冈", "山 E", "Ū"],
)
def test_a_characters_own_three_sides_stay(within, turns, width):
    strokes = [(20, 20, 20, 140, 140, 140, 140, 20), *within]
    image = drawn(*[path(*each, width=width) for each in strokes]).rotate(90 * turns)
    result = found(image, frames="drop")
    assert np.array_equal(result.ink, found(image, threshold=0.5).ink)
    assert not result.clutter


def test_the_outermost_lines_of_squared_paper_are_no_box():
    places = range(5, 160, 37)
    grid = bars(*[(0, at, 160, at) for at in places], *[(at, 0, at, 160) for at in places])
    assert [each.reason for each in found(drawn(grid, text())).clutter] == ["squared paper"]


def test_a_cell_as_fine_as_the_pen_is_read_both_ways():
    cross = path(60, 60, 100, 100), path(100, 60, 60, 100)
    kept = found(drawn(CELL, *cross), frames="keep")
    assert kept.box == found(drawn(CELL)).box
    assert kept.other.box == found(drawn(*cross)).box


@pytest.mark.parametrize("expand", [False, True])
@pytest.mark.parametrize("angle", [3, 8, -20, 45])
@pytest.mark.parametrize("paper", ["white", "wheat"])
def test_a_turned_sheet_between_transparent_wedges_is_paper(paper, angle, expand):
    page = drawn(text(), paper=paper).convert("RGBA").rotate(angle, expand=expand)
    assert same_ink(found(page), found(drawn(text()).rotate(angle, 0, expand, fillcolor="white")))


def test_a_turned_sheet_is_paper_though_the_ink_reaches_its_edge():
    page = Image.fromarray(plain(letter("A", 90))).convert("RGBA").rotate(10, expand=True)
    flat = Image.alpha_composite(Image.new("RGBA", page.size, "white"), page)
    assert same_ink(found(page), found(flat, threshold=0.5, polarity="dark"))


@pytest.mark.parametrize("side", [32, 160])
def test_a_light_disc_that_fills_its_picture_is_no_sheet(side):
    icon = Image.new("RGBA", (160, 160))
    ImageDraw.Draw(icon).ellipse((0, 0, 159, 159), "white")
    text()(ImageDraw.Draw(icon))
    assert found(icon.resize((side, side))).box == (0, 0, side, side)


def test_a_slanting_yellow_ruler_is_no_sheet():
    icon = Image.new("RGBA", (160, 160))
    for draw in bars((10, 60, 150, 100), ink="gold"), bars((40, 70, 44, 90), (90, 70, 94, 90)):
        draw(ImageDraw.Draw(icon))
    turned = icon.rotate(45)
    assert np.allclose(found(turned).box[:2], turned.getchannel("A").getbbox()[:2], atol=1)


def test_a_stroke_that_leaves_its_box_stays_whole():
    descending = text("g", 110, (80, 96))
    assert same_ink(found(drawn(box(22, 2), descending)), found(drawn(descending)))


def test_clutter_within_clutter_goes():
    page = drawn(rules("steelblue"), text(), paper="wheat")
    turned = [image.rotate(4, Image.Resampling.BICUBIC) for image in (page, drawn(text()))]
    result, expected = found(turned[0]), found(turned[1])
    assert same_ink(result, expected)
    assert {each.reason for each in result.clutter} == {"ruled lines", "a border round the page"}


def test_a_small_letter_on_a_large_ruled_page_is_read_at_full_size():
    small = text(size=150, at=(900, 1000))
    lines = bars(*[(0, y, 2000, y + 1) for y in range(40, 2000, 80)], ink="gray")
    result, expected = (found(drawn(*d, side=2000).convert("L")) for d in ((lines, small), [small]))
    assert same_ink(result, expected)
    assert np.allclose(result.ink.shape, expected.ink.shape, atol=3)


@pytest.mark.parametrize("margin", [0, 2, 20])
@pytest.mark.parametrize("name", SHAPES_WITH_FRAMES)
def test_a_characters_own_frame_or_rule_stays_however_it_is_cropped(name, margin):
    cover = np.asarray(SHAPES_WITH_FRAMES[name].convert("L")) < 128
    ys, xs = np.nonzero(cover)
    cover = cover[ys.min() : ys.max() + 1, xs.min() : xs.max() + 1]
    result = found(plain(np.pad(cover, margin) * 1.0), polarity="dark", frames="drop")
    assert np.array_equal(result.ink > 127, cover)
    assert (result.clutter, result.other) == ((), None)


def test_a_doubtful_frame_is_read_both_ways():
    kept, dropped = found(BOXED_ICON, frames="keep"), found(BOXED_ICON, frames="drop")
    assert kept.box == dropped.other.box == (20, 20, 120, 120)
    assert dropped.box == kept.other.box == found(drawn(text())).box
    assert not kept.clutter
    assert kept.other.other is None


def test_the_collection_says_whether_its_frames_belong_to_its_shapes():
    def of(*images):
        return choose_frames((decode(image), found(image, frames="keep")) for image in images)

    def chosen(size, *framed):
        others = [drawn(text(character, size)) for character in "ABGKMS"]
        return of(*others, *framed)

    assert chosen(70, BOXED_ICON) == "drop", "the letter is as large as the others"
    assert chosen(165, BOXED_ICON) == "keep", "the box is as large as the others"
    assert chosen(70) == "drop"
    assert of(plain(R)) == "keep", "tight crops have no room for a frame"
    assert of(*[BOXED_ICON] * 3) == "drop", "every picture has the frame"


def test_a_threshold_or_transparency_says_outright_what_is_ink():
    form = drawn(box(10, 2), text())
    cutout = np.dstack([np.zeros((160, 160), np.uint8), 255 - np.asarray(form.convert("L"))])
    assert found(form, threshold=0.5).box == found(cutout).box == (10, 10, 140, 140)


def test_hatching_is_no_scale_bar():
    marks = bars((50, 80, 110, 82), *[(x, 68, x + 2, 76) for x in (60, 68, 76, 84)])
    drawing = drawn(lambda pen: pen.ellipse((15, 15, 145, 145), None, "black", 3), marks)
    assert not found(drawing).clutter


def test_any_arrangement_of_bars_gives_ink_in_the_picture_or_no_shape():
    rng, shapes = np.random.default_rng(0), 0
    for _ in range(120):
        height, width = rng.choice([1, 5, 40, 41, 90], 2)
        pixels = np.full((height, width, 3), 255, np.uint8)
        for _ in range(rng.integers(1, 7)):
            y, x = rng.integers(height) * rng.integers(2), rng.integers(width) * rng.integers(2)
            down, across = rng.choice([1, 2, 12, 99], 2)
            pixels[y : y + down, x : x + across] = rng.choice([0, 128, 255], 3)
        noise = rng.normal(0, rng.choice([0, 3]), pixels.shape)
        try:
            result = found((pixels + noise).clip(0, 255).astype(np.uint8), frames="drop")
        except NoShapeError:
            continue
        shapes += 1
        for x, y, across, down in (result.box, *(each.box for each in result.clutter)):
            assert 0 <= x < x + across <= width
            assert 0 <= y < y + down <= height
    assert shapes > 60


@pytest.mark.parametrize("wedges", [False, True])
def test_a_clean_glyph_loads_neither_opencv_nor_scipy_images(tmp_path, wedges):
    image = Image.fromarray(plain(np.pad(R, 20)))
    (image.convert("RGBA").rotate(10) if wedges else image).save(tmp_path / "r.png")
    script = (
        "import sys; from indexer.reading.decode import decode;"
        "from indexer.segmentation.foreground import find_foreground;"
        "find_foreground(decode(sys.argv[1]), detail=128);"
        "sys.exit('cv2' in sys.modules or 'scipy.ndimage' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "r.png"]).returncode == 0


def test_an_unknown_way_with_frames_is_refused():
    with pytest.raises(InvalidInputError, match="frames"):
        found(plain(R), frames="auto")
