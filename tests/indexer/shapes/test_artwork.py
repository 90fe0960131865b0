import shutil
from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from indexer import emd
from indexer.errors import InvalidInputError, SettingsError
from indexer.reading.decode import decode
from indexer.segmentation.artwork import find_artwork
from indexer.shapes import artwork
from indexer.shapes.artwork_edges import EDGE, SIDE, canvas_of, cells_of, paints_of, placing
from indexer.shapes.settings import shipped_recipe
from retrieval import Index
from retrieval.audit.ink import Ink, mismatch
from retrieval.pictures.thumbnails import thumbnail

CLEAR = (0, 0, 0, 0)
MARKS = {
    "house": [(0, 4), (5, 0), (10, 4), (10, 10), (0, 10)],
    "arrow": [(0, 3), (5, 3), (5, 0), (10, 5), (5, 10), (5, 7), (0, 7)],
    "bolt": [(6, 0), (6, 4), (9, 4), (4, 10), (4, 6), (1, 6)],
    "funnel": [(0, 0), (10, 0), (6, 5), (6, 10), (4, 9), (4, 5)],
    "crown": [(0, 1), (3, 5), (5, 0), (7, 5), (10, 1), (9, 9), (1, 9)],
    "bookmark": [(2, 0), (8, 0), (8, 10), (5, 7), (2, 10)],
}


def mark(name, width=14, colour="black", ground=CLEAR, tile=None):
    """Outlined with a pen of `width`, or filled if that is 0."""
    image = Image.new("RGBA", (256, 256), ground)
    draw, corners = ImageDraw.Draw(image), [(58 + 14 * x, 58 + 14 * y) for x, y in MARKS[name]]
    if tile:
        draw.rounded_rectangle((2, 2, 253, 253), tile, "#2050c0")
    if width:
        draw.line(corners + corners[:2], colour, width, "curve")
    else:
        draw.polygon(corners, colour)
    return image


def face(mouth=(20, 160), colour="#ffcc4d"):
    image = Image.new("RGBA", (96, 96))
    draw = ImageDraw.Draw(image)
    draw.ellipse((2, 2, 93, 93), colour)
    draw.ellipse((28, 28, 38, 42), "#664500")
    draw.ellipse((58, 28, 68, 42), "#664500")
    draw.arc((26, 52, 70, 78), *mouth, "#664500", 5)
    return image


def ink_of(image):
    return find_artwork(decode(image), detail=48).ink


def shape(image, invariance="none"):
    return shipped_recipe("artwork", invariance).shape_of(ink_of(image), artwork.POINTS)


def write_marks(folder):
    for name in MARKS:
        (folder / name).mkdir(parents=True)
        mark(name, colour="#c02020").save(folder / name / "icon.png")
    return folder


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("artwork")
    return Index.build(write_marks(folder / "marks"), folder / "index", preset="artwork")


@pytest.mark.parametrize(
    "style",
    [
        {"width": 0},
        {"width": 4},
        {"width": 24},
        {"colour": "white", "ground": "#202020"},
        {"colour": "white", "tile": 40},
        {"colour": "yellow", "tile": 125, "width": 0},
    ],
    ids=str,
)
def test_a_mark_is_found_in_any_style(index, style):
    found = index.query_many([mark(name, **style) for name in MARKS], k=1)
    assert [hits[0].label for hits in found] == list(MARKS)


def test_a_bare_mark_finds_its_tile():
    tiles = {name: shape(mark(name, 0, "white", tile=40)) for name in MARKS}
    for name in MARKS:
        assert min(tiles, key=lambda other: emd(shape(mark(name, 0)), tiles[other])) == name


def test_inner_edges_and_colours_part_emoji_of_one_outline():
    smile, frown, blue = shape(face()), shape(face((200, 340))), shape(face(colour="#55acee"))
    assert min(emd(a, b) for a, b in combinations((smile, frown, blue), 2)) > 0.1
    assert emd(blue, smile) < emd(blue, frown)


def test_the_audit_takes_no_other_face_or_colour_for_a_copy():
    smile = Ink.of(ink_of(face()))
    assert mismatch(smile, Ink.of(ink_of(face().resize((64, 64)))), "none") < 1
    for other in (face((200, 340)), face(colour="#55acee")):
        assert mismatch(smile, Ink.of(ink_of(other)), "none") > 1


def test_mirroring_is_ignored_only_on_request():
    images = mark("arrow"), ImageOps.mirror(mark("arrow"))
    first, second = (shape(image, "mirror") for image in images)
    assert emd(shipped_recipe("artwork", "mirror").posed(first)[1], second) < 0.02
    assert emd(*map(shape, images)) > 0.3


def test_rotation_and_foreign_weights_are_refused():
    with pytest.raises(InvalidInputError, match="artwork"):
        shipped_recipe("artwork", "rotation")
    with pytest.raises(SettingsError, match="not for the artwork preset"):
        artwork.recipe("none", {"first": np.zeros(3)})


@pytest.mark.parametrize("n", [8, 36, 50, 512])
def test_cells_share_out_the_edges_equally(n):
    ink = ink_of(mark("bolt", 3))
    canvas = canvas_of(paints_of(ink), placing(*ink.shape[:2]))
    canvas[..., 0] = 0  # so that only edges have mass
    places = np.indices((SIDE, SIDE))[::-1] - (SIDE - 1) / 2
    centroid = (places * canvas[..., EDGE]).sum(axis=(1, 2)) / canvas[..., EDGE].sum()
    assert cells_of(canvas, n)[:, :2].mean(axis=0) == pytest.approx(centroid, abs=1e-3)


@pytest.mark.parametrize("size", [(1, 1), (1, 48), (300, 2), (200, 256)])
def test_any_coverage_gives_a_shape_within_its_ink(size):
    ink, recipe = np.full(size, 255, np.uint8), shipped_recipe("artwork")
    assert recipe.shape_of(ink, 36).points.size <= 3072
    assert recipe.locate(ink, 36).mean(axis=0) == pytest.approx((np.array(size[::-1]) - 1) / 2)


def test_stored_ink_outlives_its_file_and_a_change_of_preset(tmp_path):
    source = write_marks(tmp_path / "marks")
    index = Index.build(source, tmp_path / "index", preset="artwork")
    index.add([face()], labels=["face"])
    (member,) = index.members(label="face")
    before = index.stored_shape(member.id)
    index = Index.build(source, tmp_path / "index", preset="handwriting", rebuild=True)
    assert index.query(face(), k=1)[0].label == "face"
    index.add([face().resize((300, 100))], labels=["oval"])
    index = Index.build(source, tmp_path / "index", preset="artwork", rebuild=True)
    assert index.stored_shape(member.id) == before
    assert len(index.members(label="oval")) == 1

    shutil.rmtree(source)
    (tmp_path / "face.png").write_bytes(thumbnail(index, member))
    assert Image.open(tmp_path / "face.png").getpixel((24, 8)) == (255, 204, 77)
    assert not index.audit().duplicates
