import cv2
import numpy as np
import pytest

from indexer.segmentation.glyphs import find_glyphs


def test_printed_letters_keep_their_dots(pages):
    levels, truth = pages.typeset(40, lines=4, text="minimal jinx will bring skiing home to us")
    glyphs = find_glyphs(pages.of(pages.worn(levels)))
    letters = "".join(word for word, _ in truth)
    assert len(glyphs) == len(letters)
    parts = [cv2.connectedComponents((g.ink > 127).view(np.uint8))[0] - 1 for g in glyphs]
    assert {
        (letter, n) for letter, n in zip(letters, parts, strict=True) if n > 1 or letter in "ij"
    } == {("i", 2), ("j", 2)}


@pytest.mark.parametrize(("rows", "columns", "ruled"), [(8, 9, False), (8, 9, True), (3, 4, True)])
def test_each_cell_of_a_grid_is_one_glyph(pages, rows, columns, ruled):
    rng, boxes = np.random.default_rng(0), []
    levels = np.full((rows * 80 + 42, columns * 80 + 42), 240, np.uint8)
    for y, x in np.ndindex(rows, columns):
        cell = np.zeros((80, 80), np.uint8)
        for left in 12, 46:  # two strokes, well apart
            stroke = np.column_stack([rng.integers(left, left + 22, 3), (15, 40, 65)])
            cv2.polylines(cell, [stroke.astype(np.int32)], False, 210, 2)
        levels[20 + 80 * y :, 20 + 80 * x :][:80, :80] -= cell
        boxes.append(np.add(cv2.boundingRect(cell), (20 + 80 * x, 20 + 80 * y, 0, 0)))
    if ruled:
        levels[20:-20:80, 20:-20] = levels[20:-20, 20:-20:80] = 40
    found = [glyph.box for glyph in find_glyphs(pages.of(levels))]
    assert len(found) == len(boxes)
    assert pages.overlaps(found, boxes).diagonal().min() > 0.85


def test_a_blank_page_has_no_glyphs(pages):
    assert find_glyphs(pages.of(pages.worn(np.full((300, 300), 230, np.uint8)))) == []
