import cv2
import numpy as np
import pytest

from indexer.errors import ImageError, InvalidInputError, NoShapeError
from indexer.segmentation.foreground import find_foreground, pack_ink
from indexer.segmentation.page import whole_word
from indexer.shapes import words
from indexer.shapes.settings import shipped_recipe
from indexer.shapes.stack import Stack

RECIPE = shipped_recipe("words")


def grown(box, by):
    return box[0] - by, box[1] - by, box[2] + 2 * by, box[3] + 2 * by


def ink_of(picture):
    return find_foreground(picture, detail=256)


def test_a_loose_box_leaves_out_the_lines_above_and_below(pages):
    levels, truth = pages.typeset(30, leading=1.1)
    page = pages.of(levels)
    for _, box in truth[8:24]:
        tight, loose = page.word(grown(box, 2)), page.word(grown(box, 12))
        assert loose.box == tight.box
        assert np.array_equal(loose.ink, tight.ink)
        assert len(pack_ink(loose.ink)) < 1500


def test_a_polygon_is_obeyed(pages):
    levels, truth = pages.typeset()
    (_, first), (_, (x, y, width, _)) = truth[:2]
    both = (first[0], y - 5, x + width - first[0], 40)
    polygon = ((x - 4, y - 5), (x + width + 2, y - 5), (x + width + 2, y + 30), (x - 4, y + 30))
    assert pages.overlaps([pages.of(levels).word(both, polygon).box], [truth[1][1]]) > 0.75


def test_punctuation_is_no_part_of_a_word(pages):
    levels, truth = pages.typeset(30, text="harbour harbour, harbour. harbour; harbour/")
    page = pages.of(levels)
    assert np.ptp([page.word(grown(box, 3)).ink.shape for _, box in truth[:5]], axis=0).max() <= 2


@pytest.mark.parametrize(("zoom", "margin"), [(0.6, 4), (3, 0), (2, 8)])
def test_a_cut_out_word_finds_itself_on_its_page(pages, zoom, margin):
    levels, truth = pages.typeset(36, lines=4)
    page = pages.of(pages.worn(levels))
    shapes = [RECIPE.shape_of(page.word(grown(box, 4)).ink, words.POINTS) for _, box in truth]
    stack, texts = Stack.of(RECIPE, shapes), np.array([text for text, _ in truth])
    for text, box in truth[:10]:
        x, y, width, height = grown(box, margin)
        cut = cv2.resize(255 - levels[y : y + height, x : x + width], None, fx=zoom, fy=zoom)
        query = RECIPE.shape_of(whole_word(pages.of(cut).picture).ink, words.POINTS)
        distances = stack.distances(stack.probe(query), np.arange(len(stack)), len(stack))
        assert distances[texts == text].max() < 0.8 * distances[texts != text].min()


def test_bad_regions_are_refused(pages):
    page = pages.of(pages.typeset()[0])
    with pytest.raises(NoShapeError):
        page.word((2, 2, 30, 30))
    with pytest.raises(NoShapeError):
        whole_word(page.picture.crop((2, 2, 30, 30)))
    for take in page.word, page.isolated:
        with pytest.raises(ImageError, match="outside"):
            take((5000, 0, 10, 10))
        with pytest.raises(InvalidInputError, match="polygon"):
            take((40, 40, 60, 30), ((40, 40), (60, 60)))


@pytest.mark.parametrize(
    ("ground", "colour"),
    [
        ((250,), (20,)),
        ((20,), (240,)),
        ((200, 190, 170), (60, 130, 40)),
        ((0,) * 4, (0, 0, 0, 255)),
    ],
)
def test_a_shape_is_isolated_from_its_neighbours(pages, ground, colour):
    levels = np.full((300, 400, len(ground)), ground, np.uint8)
    levels[100:160, 100:180] = colour
    cv2.circle(levels, (250, 130), 60, colour, -1)
    page = pages.of(levels)
    for box in (100, 100, 80, 60), (85, 80, 125, 100):
        found = ink_of(page.isolated(box))
        assert found.box[2:] == (80, 60)
        assert found.ink.min() > 127


def test_the_rules_of_a_form_are_painted_out(pages):
    levels = np.full((400, 400), 240, np.uint8)
    levels[::80] = levels[1::80] = levels[:, ::80] = levels[:, 1::80] = 30
    cv2.ellipse(levels, (200, 215), (15, 25), 0, 0, 360, 30, 3)  # it touches the rule below
    width, height = ink_of(pages.of(levels).isolated((155, 155, 92, 92))).box[2:]
    assert abs(width - 34) <= 3 and abs(height - 54) <= 4


def test_a_box_may_cut_a_letter_out_of_joined_up_writing(pages):
    levels = np.full((200, 600), 240, np.uint8)
    turn = np.linspace(0, 20 * np.pi, 600)
    loops = np.column_stack([50 + 8 * turn + 20 * np.sin(turn), 100 + 25 * np.cos(turn)])
    cv2.polylines(levels, [loops.astype(np.int32)], False, 30, 3)
    cv2.circle(levels, (278, 62), 3, 30, -1)
    width, height = ink_of(pages.of(levels).isolated((252, 55, 50, 80))).box[2:]
    assert width == 50 and height > 65


def test_all_outside_a_polygon_is_painted_out(pages):
    levels = np.full((200, 200), 240, np.uint8)
    levels[50:150, 50:150] = 30
    picture = pages.of(levels).isolated((50, 50, 100, 100), ((50, 50), (150, 50), (50, 150)))
    assert (ink_of(picture).ink > 127).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("room", "kept"), [(1, True), (9, False)])
def test_only_a_tight_box_keeps_letters_that_lie_nearer_to_the_next_word(pages, room, kept):
    levels, truth = pages.typeset(30)
    (_, (x, y, width, height)), (_, (start, _, length, _)) = truth[1:3]
    stray = start + length // 5
    box = (x, y - room, stray - x, height + 2 * room)
    found = pages.of(levels).word(box).box
    assert (found[2] > width + 5) == kept
