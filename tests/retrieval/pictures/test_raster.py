import numpy as np
import pytest

from indexer.drawing.marks import Area, Drawing, Inset, Strokes, Text
from retrieval.pictures import fonts
from retrieval.pictures.raster import to_image

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def cover(drawing, scale=1):
    return 1 - np.asarray(to_image(drawing, scale).convert("L")) / 255


def test_a_dot_is_anti_aliased_and_has_its_true_area_and_place():
    dot = Drawing(30, 30, [Strokes.dots(np.array([[15.0, 15.0]]), 20, "#000000")])
    ink = cover(Drawing(60, 40, [Inset(25, 5, dot)]), 2)
    assert ink.sum() / 4 == pytest.approx(np.pi * 100, rel=0.03)
    assert (ink.sum(0) @ (np.arange(120) + 0.5)) / ink.sum() / 2 == pytest.approx(40, abs=0.2)
    assert ((ink > 0.2) & (ink < 0.8)).sum() > 40


def test_a_loop_within_a_loop_is_a_hole():
    ink = cover(Drawing(40, 40, [Area([SQUARE * 30 + 5, SQUARE * 10 + 15], "#000000", 0.5)]))
    assert (ink[2, 2], ink[10, 10], ink[20, 20]) == pytest.approx((0, 0.5, 0), abs=0.01)


def test_a_long_line_stays_within_its_room():
    ink = cover(Drawing(300, 20, [Text(10, 15, "W" * 5000, 100)]))
    assert 80 < np.flatnonzero(ink.any(0)).max() <= 111


@pytest.mark.parametrize(
    "label", ["a/الف.png", "a/漢字.png", "a/देव.png", "a/ไทย.png", "\U0010fffd"]
)
def test_no_letter_is_drawn_as_the_box_of_a_missing_glyph(label):
    for piece, font in fonts.runs(label, 16):
        box = bytes(font.getmask(fonts.UNASSIGNED))
        assert all(bytes(font.getmask(letter)) != box for letter in piece)


def test_the_parts_of_a_path_are_laid_out_one_by_one():
    assert [piece for piece, _ in fonts.runs("a/سلام/01_2.png", 16)][-2:] == ["/", "01_2.png"]


def test_without_system_fonts_other_scripts_are_spelled_as_code_points(monkeypatch):
    monkeypatch.setattr(fonts, "GENERAL", ())
    assert [piece for piece, _ in fonts.runs("a 漢", 16)] == ["a [U+6F22]"]


def test_without_shaping_a_right_to_left_word_is_not_drawn_backwards(monkeypatch):
    monkeypatch.setattr(fonts.features, "check", lambda feature: False)
    assert "".join(piece for piece, _ in fonts.runs("אב", 16)) == "[U+05D0][U+05D1]"
