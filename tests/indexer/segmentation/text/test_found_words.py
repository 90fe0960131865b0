import cv2
import numpy as np
import pytest

from indexer.segmentation.words import find_words


def best(page):
    return [word.box for word in find_words(page) if not word.alternative]


def assert_read_in_order(pages, page, boxes):
    found = best(page)
    assert len(found) == len(boxes)
    assert pages.overlaps(found, boxes).diagonal().min() > 0.25


@pytest.mark.parametrize("size", [14, 24, 70])
def test_words_are_found_in_reading_order_at_any_resolution(pages, size):
    levels, truth = pages.typeset(size)
    assert_read_in_order(pages, pages.of(levels), [box for _, box in truth])


@pytest.mark.parametrize("kind", ["worn", "negative", "ruled", "colour"])
def test_the_state_of_the_paper_does_not_change_the_reading(pages, kind):
    levels, truth = pages.typeset()
    ruled = levels.copy()
    for y in {top + height for word, (_, top, _, height) in truth if word == "the"}:
        ruled[y : y + 2, 10:-10] = 60
    ruled[:, 40:42] = 60
    changed = {
        "worn": pages.worn(levels),
        "negative": 255 - pages.worn(levels),
        "ruled": ruled,
        "colour": np.dstack([levels, levels, levels // 2]),
    }[kind]
    assert_read_in_order(pages, pages.of(changed), [box for _, box in truth])


def test_columns_are_read_one_after_the_other(pages):
    levels, truth = pages.typeset(columns=2)
    assert_read_in_order(pages, pages.of(levels), [box for _, box in truth])


@pytest.mark.parametrize("degrees", [-7, 3, -90])
def test_skewed_and_vertical_lines_are_followed(pages, degrees):
    levels, truth = pages.typeset(lines=11)
    turn = cv2.getRotationMatrix2D((270, 270), degrees, 1)
    turned = cv2.warpAffine(levels, turn, (560, 560), borderValue=235)
    corners = [np.add([(0, 0), (w, 0), (0, h), (w, h)], (x, y)) for _, (x, y, w, h) in truth]
    boxes = [cv2.boundingRect(np.float32(c @ turn[:, :2].T + turn[:, 2])) for c in corners]
    assert_read_in_order(pages, pages.of(turned), boxes)


def test_a_doubtful_gap_gives_both_readings(pages):
    levels, truth = pages.typeset()
    (_, first), (_, second) = truth[1:3]
    rows, end = np.s_[first[1] - 6 : first[1] + 28], first[0] + first[2]
    levels[rows, end:-7] = levels[rows, end + 7 :].copy()
    found = find_words(pages.of(levels))
    joined = (first[0], first[1], second[0] + second[2] - 7 - first[0], first[3])
    widths = [w.box[2] for w in found if abs(w.box[0] - first[0]) < 10 and w.box[1] < first[1] + 5]
    for width in first[2], joined[2]:
        assert min(abs(np.array(widths) - width)) < 16
    assert sum(word.alternative for word in found) <= 1.5 * len(truth)


def test_pages_without_writing_have_no_words(pages):
    rng = np.random.default_rng(0)
    blank = np.full((600, 500), 230, np.uint8)
    clouds = sum(cv2.resize(rng.normal(size=(n, n)), (500, 600)) / n**0.5 for n in (4, 16, 64, 200))
    drawing = cv2.line(
        cv2.circle(blank.copy(), (250, 300), 180, 20, 3), (90, 90), (400, 500), 20, 3
    )
    for levels in (
        blank,
        pages.worn(blank),
        (128 + 70 * clouds).clip(0, 255),
        drawing,
        blank[:1, :1],
    ):
        assert find_words(pages.of(levels.astype(np.uint8))) == []
