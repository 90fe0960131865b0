import numpy as np
import pytest

from indexer import ImageError, InvalidInputError, NoShapeError, Outline
from indexer.reading.coordinates import holds_outline
from indexer.reading.decode import decode
from indexer.reading.document import open_document
from indexer.sources.label_paths import has_image_suffix

ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
RADII = 40 + 9 * np.sin(3 * ANGLES) + 6 * np.cos(2 * ANGLES + 1)
LEAF = (np.c_[np.cos(ANGLES), np.sin(ANGLES)] * RADII[:, None] + 100.5).round(2)  # y upwards
RANDOM = np.random.default_rng(0).random((200, 2)).round(3)


def lines(points=LEAF, form="{x} {y}"):
    return "".join(form.format(n=n, x=x, y=y) + "\n" for n, (x, y) in enumerate(points, 1))


def record(*curves, section="OUTLINES", tail=""):
    traced = "".join(f"POINTS={len(curve)}\n{lines(curve)}" for curve in curves)
    return f"LM=0\n{section}={len(curves)}\n{traced}{tail}"


def area(picture):
    return (1 - picture.pixels / 255).sum() * picture.unit**2


def assert_is_the_leaf(picture):
    expected = decode(Outline(LEAF * (1, -1))).pixels
    assert np.abs(picture.pixels.astype(int) - expected).max() <= 1


def test_an_outline_is_filled_with_its_exact_area_and_y_down():
    picture = decode(Outline([(0, 0), (4, 0), (0, 3)]))
    assert (picture.kind, picture.resolution, picture.unit) == ("outline", None, 4 / 512)
    assert area(picture) == pytest.approx(6, rel=1e-4)
    assert (picture.pixels[40, 400], picture.pixels[400, 400]) == (0, 255)
    assert len(np.unique(picture.pixels)) > 2


def test_start_direction_spacing_and_units_do_not_matter():
    xy = LEAF * (1, -1)
    dense = np.insert(xy, np.arange(1, 51), (xy[:50] + xy[1:51]) / 2, axis=0)
    closed = np.vstack([xy, xy[:1]])
    for same in (np.roll(xy, 37, 0), xy[::-1], dense, closed, xy * 1e-6, xy + 1e7, xy[:, None]):
        assert_is_the_leaf(decode(Outline(same)))


def test_fine_teeth_are_kept():
    teeth = [(x, x % 2) for x in range(201)]
    row = decode(Outline([*teeth, (200, 50), (0, 50)])).pixels[33] < 128
    assert np.count_nonzero(row[1:] & ~row[:-1]) == 101


@pytest.mark.parametrize(
    "xy", [[], [(0, 0), (1, 1)], np.ones((5, 3)), "abc", [(0, 0), (1,)], LEAF * np.nan, LEAF * 1j]
)
def test_an_outline_needs_finite_points(xy):
    with pytest.raises(InvalidInputError, match="outline"):
        Outline(xy)


def test_points_that_go_round_nothing_are_refused():
    for flat in ([(0, 0), (1, 1), (2, 2)], [(1, 1)] * 3):
        with pytest.raises(NoShapeError, match="no area"):
            decode(Outline(flat))
    with pytest.raises(ImageError, match="not in order"):
        decode(Outline(RANDOM))


@pytest.mark.parametrize(
    "content",
    [
        lines().encode(),
        ("x,y\n" + lines(form="{x},{y}")).encode("utf-8-sig"),
        ("X (mm)\tY (mm)\n" + lines(form="{x}\t{y}")).replace("\n", "\r\n").encode("utf-16"),
        ("länge;höhe\n" + lines(form="{x};{y}")).replace(".", ",").encode("cp1252"),
        lines().replace(".", ",").replace("\n", "\r").encode(),
        lines(form='"{x}";"{y}"').replace(".", ",").replace(";", ",").encode(),
        ('"","V1","V2"\n' + lines(form='"{n}",{x},{y}')).encode(),
        (",0,1\n" + lines(form="{n},{x},{y}")).encode(),
        ("0,1\n" + lines(form="{x},{y}")).encode(),
        ("y,x\n" + lines(form="{y}, {x},")).encode(),
        ("Leaf 7\n120\n# traced\n" + lines(form="  {x:e}   {y:e}") + "\n# end").encode(),
    ],
    ids=range(11),
)
def test_every_spelling_of_a_table_gives_the_same_outline(content, tmp_path):
    (tmp_path / "a.txt").write_bytes(content)
    assert holds_outline(tmp_path / "a.txt")
    assert_is_the_leaf(decode(content))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Collected in May.\n12 13\n14 15\n",
        "file,label\na.png,1\nb.png,2\nc.png,3\n",
        "id,label\n" + lines(RANDOM * 9 // 1, "{n},{x}"),
        "length,width\n" + lines(RANDOM, "{x},{y}"),
        "length,width\n1,2\n5,3\n4,8\n",
        "x,y\n" + lines(RANDOM[:15], "{x},{y}"),
        lines(RANDOM, "{n} {y}"),
        lines(RANDOM[:9], "0 {x} {y} 0.1 0.2"),
        lines(LEAF, "{x} {y} {x}"),
        lines(LEAF[:40]),
        lines((RANDOM - 0.5).cumsum(axis=0)),
    ],
    ids=range(12),
)
def test_other_tables_hold_no_outline(text, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    assert not holds_outline(tmp_path / "a.csv")
    assert not holds_outline(tmp_path / "missing.csv")


def test_a_table_of_landmarks_is_refused_by_name():
    with pytest.raises(ImageError, match="landmarks"):
        decode(lines(RANDOM[:15]).encode())


def test_a_damaged_outline_is_reported_and_not_passed_over(tmp_path):
    (tmp_path / "a.csv").write_text(f"x y\n{lines(LEAF[:99])}NA NA\n{lines(LEAF[99:])}")
    assert holds_outline(tmp_path / "a.csv")
    with pytest.raises(ImageError, match="line 101 is not a point"):
        decode(tmp_path / "a.csv")


def test_a_label_file_may_name_every_kind_of_file():
    assert all(map(has_image_suffix, ["a.svg", "a.woff2", "a.TPS", "a.csv", "a.xy"]))


def test_each_record_is_a_page_with_its_own_meta_and_scale():
    first = record(LEAF, tail="IMAGE=feuillé 1.jpg\nID=007\nCOMMENT=a=b\nSCALE=0.25\n")
    second = record(LEAF, tail="SCALE=\n").replace("LM=0", "LM=2\n1 1\n-1 -1")
    with open_document((first + second).encode("cp1252")) as document:
        scaled, plain = document.picture(1), document.picture(document.pages)
    assert scaled.meta == {"ID": "007", "IMAGE": "feuillé 1.jpg", "COMMENT": "a=b", "SCALE": "0.25"}
    assert 512 / scaled.resolution == pytest.approx(np.ptp(LEAF, axis=0).max() * 0.25)
    assert (plain.meta, plain.resolution) == ({}, None)
    assert_is_the_leaf(plain)


def test_letter_case_decimal_commas_and_line_ends_do_not_matter():
    text = record(LEAF, tail="SCALE=0.5\n")
    other = decode(text.lower().replace(".", ",").replace("\n", "\r\n").encode())
    assert_is_the_leaf(other)
    assert other.resolution == decode(text.encode()).resolution
    assert_is_the_leaf(decode((text.removeprefix("LM=0\n") * 2).encode(), page=2))


def test_curves_join_in_any_order_and_direction_and_a_midrib_is_left_out():
    midrib = np.linspace((80, 100), (120, 100), 9)
    curves = LEAF[70:], midrib, LEAF[:31][::-1], LEAF[30:70]
    assert_is_the_leaf(decode(record(*curves, section="CURVES").encode()))


def test_an_outline_within_another_is_a_hole():
    ring = decode(record(LEAF, (LEAF + 100.5) / 2).encode())
    assert area(ring) == pytest.approx(0.75 * area(decode(Outline(LEAF))), rel=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"LM=120\n{lines()}", "record holds only landmarks"),
        (record(LEAF[:40], section="CURVES"), "curves are open"),
        (record(LEAF[:30], LEAF[60:90], section="CURVES"), "curves are open"),
        (record(LEAF[:50], LEAF / 9, section="CURVES"), "curves are open"),
        (record(LEAF).replace("=120", "=121"), "POINTS=121 is followed by 120"),
        (record(LEAF).replace("OUTLINES=1", "OUTLINES=2"), "OUTLINES=2 is followed by 1"),
        (record(LEAF).replace("=120", "=many"), "not followed by a whole number"),
        (record(LEAF, tail="?\n"), "line 121 after POINTS=120 is not a point"),
        (record(LEAF).replace("LM=", "LM3="), "three dimensions"),
        ("LM=0\nOUTLINES=1\nCHAIN=4\n0 2 4 6\n", "CHAIN are not read"),
        (record(*[LEAF[:3]] * 201), "too many curves"),
    ],
    ids=range(11),
)
def test_a_faulty_record_fails_alone_with_its_cause(text, cause):
    with open_document((text + record(LEAF)).encode()) as document:
        with pytest.raises(ImageError, match=cause):
            document.picture(1)
        assert_is_the_leaf(document.picture(2))


def test_a_file_of_landmarks_is_refused_as_a_whole():
    with pytest.raises(ImageError, match="file holds only landmarks"):
        open_document(f"LM=120\n{lines()}CURVES=0\nID=1\n".encode() * 3)
