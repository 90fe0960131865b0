import cv2
import numpy as np
import pytest

from indexer.reading.decode import decode
from indexer.region import overlap
from indexer.segmentation.objects import find_objects
from indexer.segmentation.page import Page

SIZE = (400, 600)
ANGLES = np.linspace(0, 2 * np.pi, 1440, endpoint=False)
CIRCLE = np.exp(1j * ANGLES)
LEAF = 55 * CIRCLE.real + 30j * CIRCLE.imag * (1 + 0.4 * CIRCLE.real)
PLACES = [110 + 90j, 300 + 80j, 480 + 100j, 130 + 230j, 330 + 220j]
LEAVES = [place + LEAF * np.exp(1j * number) for number, place in enumerate(PLACES)]
PAPER, GREEN, BLACK = (245, 245, 240), (60, 120, 50), (20, 20, 20)


def corners(polygon):
    return np.rint(np.c_[polygon.real, polygon.imag]).astype(np.int32)


def mask_of(polygons, size=SIZE):
    mask = np.zeros(size, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [corners(polygon)], 1)
    return mask


def photograph(polygons, *, ground=PAPER, colour=GREEN, grain=2, size=SIZE):
    """Objects with soft shadows, on a grainy ground under uneven light."""
    mask = mask_of(polygons, size)
    shadow = cv2.GaussianBlur(np.roll(np.float32(mask), (7, 7), (0, 1)), (0, 0), 6)
    bare = ground + np.random.default_rng(0).normal(0, grain, (*size, 1))
    picture = np.where(mask[..., None], colour, bare * (1 - 0.4 * shadow[..., None]))
    y, x = np.ogrid[-1 : 1 : size[0] * 1j, -0.5 : 1 : size[1] * 1j]
    return np.uint8((picture * (1 - 0.15 * (x * x + y * y))[..., None]).clip(0, 255))


def found_in(picture):
    return find_objects(Page.of(decode(picture)))


def assert_finds(picture, polygons, least=0.88):
    boxes = [one.box for one in found_in(picture)]
    assert len(boxes) == len(polygons)
    for polygon in polygons:
        assert max(overlap(box, cv2.boundingRect(corners(polygon))) for box in boxes) > least


@pytest.mark.parametrize(
    ("ground", "colour", "grain"),
    [
        (PAPER, GREEN, 2),
        ((220, 220, 220), (70, 70, 70), 2),
        ((15, 15, 20), (210, 200, 180), 5),
        ((60, 100, 170), (150, 110, 60), 14),
    ],
    ids=["paper", "grey on grey", "velvet", "cloth"],
)
def test_objects_are_found_in_reading_order_without_their_shadows(ground, colour, grain):
    found = found_in(photograph(LEAVES, ground=ground, colour=colour, grain=grain))
    for one, leaf in zip(found, LEAVES, strict=True):
        assert overlap(one.box, cv2.boundingRect(corners(leaf))) > 0.9
        assert (one.ink > 127).sum() == pytest.approx(mask_of([leaf]).sum(), rel=0.06)


def test_a_highlight_is_filled_and_a_washer_keeps_its_hole():
    ring = np.r_[480 + 280j + 50 * CIRCLE, 480 + 280j + 28 * CIRCLE[::-1]]
    picture = photograph([LEAVES[0], ring], ground=(255, 255, 255), grain=0)
    picture[mask_of([ring]) == 0] = 255
    picture[mask_of([LEAVES[0]]) > 0] = GREEN
    picture[mask_of([PLACES[0] + 9 * CIRCLE]) > 0] = 255
    leaf, washer = (one.ink[len(one.ink) // 2, one.ink.shape[1] // 2] for one in found_in(picture))
    assert (leaf, washer) == (255, 0)


def test_touching_objects_are_parted():
    cluster = [150 + 150j, 209 + 150j, 180 + 201j, 180 + 260j]
    beans = [place + 30 * CIRCLE for place in (*cluster, 400 + 100j, 480 + 250j)]
    assert_finds(photograph(beans), beans, least=0.8)
    pair = [200 + 200j + LEAF, 309 + 200j + LEAF]
    assert_finds(photograph(pair), pair, least=0.8)


def test_aids_are_left_out():
    picture = photograph(LEAVES)
    cv2.putText(picture, "Plate 4. Site B", (20, 380), 0, 0.9, BLACK, 2)
    for number, place in enumerate(PLACES):
        cv2.putText(
            picture, str(number + 6), (int(place.real) + 62, int(place.imag)), 0, 0.7, BLACK, 2
        )
    cv2.rectangle(picture, (300, 365), (420, 377), BLACK, 1)
    cv2.rectangle(picture, (300, 365), (360, 377), BLACK, -1)
    cv2.polylines(picture, [np.int32([(40, 320), (40, 330), (200, 330), (200, 320)])], False, BLACK)
    picture[290:380, 460:580] = (
        np.random.default_rng(1).integers(0, 180, (3, 4, 3)).repeat(30, 0).repeat(30, 1)
    )
    cv2.circle(picture, (220, 160), 3, GREEN, -1)
    assert_finds(picture, LEAVES)


STALK = np.array([-150 - 2j, 110 - 2j, 110 + 2j, -150 + 2j])
LEAFLET = np.r_[0, 12 - 1j, (60 - LEAF * 0.8)[np.abs(ANGLES - np.pi) < 3], 12 + 1j]


@pytest.mark.parametrize(
    "parts",
    [
        [STALK, *(x + LEAFLET * np.exp(1j * a) for x in (-80, 0, 80) for a in (-1.2, 1.2))],
        [(53 + LEAF) * np.exp(2j * np.pi * turn / 3) for turn in range(3)],
        [CIRCLE * (90 + 75 * np.cos(5 * ANGLES))],
        [STALK * 0.8, 40 * CIRCLE - 130, 40 * CIRCLE + 100],
        [np.array([-90 - 60j, 90 - 60j, 90 + 60j, -90 + 60j])],
    ],
    ids=["pinnate", "clover", "lobed", "dumbbell", "rectangle"],
)
def test_a_picture_of_one_object_gives_that_one(parts):
    parts = [part + 300 + 200j for part in parts]
    assert_finds(photograph(parts), [np.concatenate(parts)])


def test_a_plate_of_broken_and_hatched_drawings_within_a_frame_gives_solid_shapes():
    plate = np.full(SIZE, 255, np.uint8)
    plate[(mask_of(LEAVES[:2]) > 0) & (np.indices(SIZE).sum(0) % 6 == 0)] = 0
    for leaf in LEAVES:
        cv2.polylines(plate, [corners(leaf[10:700]), corners(leaf[720:-10])], False, 0)
    cv2.rectangle(plate, (10, 10), (590, 390), 0, 2)
    for one, leaf in zip(found_in(plate), LEAVES, strict=True):
        assert (one.ink > 127).sum() == pytest.approx(mask_of([leaf]).sum(), rel=0.08)


def test_paper_on_a_table_is_not_an_object():
    picture = np.pad(photograph(LEAVES), ((50, 50), (50, 50), (0, 0)), constant_values=40)
    assert_finds(picture, [leaf + 50 + 50j for leaf in LEAVES])


def test_cut_outs_are_found_by_their_opacity():
    assert_finds(np.dstack([np.full((*SIZE, 3), 255, np.uint8), 255 * mask_of(LEAVES)]), LEAVES)


def test_teeth_too_fine_for_the_working_copy_survive():
    toothed = 300 + 300j + CIRCLE * (200 + 2 * np.sin(120 * ANGLES))
    mask = mask_of([toothed], (700, 5000))
    (found,) = found_in(255 - 255 * mask)
    x, y, width, height = found.box
    assert ((found.ink > 127) != mask[y : y + height, x : x + width]).sum() < 300


@pytest.mark.parametrize(
    "picture",
    [
        photograph([]),
        photograph([], ground=(60, 100, 170), grain=14),
        np.zeros((1, 1), np.uint8),
        np.full((2, 3000), 255, np.uint8),
        np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8),
    ],
    ids=["paper", "cloth", "pixel", "strip", "noise"],
)
def test_a_blank_sheet_gives_none(picture):
    assert found_in(picture) == []
