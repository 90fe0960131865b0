from xml.etree import ElementTree

import numpy as np
import pytest

from indexer import Shape
from indexer.drawing.figure import View, outlines
from indexer.drawing.marks import Drawing, Text
from indexer.drawing.svg import to_svg

SVG = "{http://www.w3.org/2000/svg}"


def signed_area(loop):
    x, y = loop.T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def test_shuffled_points_of_a_thin_ring_give_its_rim_and_its_hole():
    outer, inner = (np.exp(2j * np.pi * np.arange(n) / n) for n in (24, 20))
    places, tangents = np.r_[outer, 0.9 * inner], np.r_[1j * outer, -1j * inner]
    order = np.random.default_rng(0).permutation(len(places))
    loops = outlines(*(np.c_[z.real, z.imag][order] for z in (places, tangents)))
    assert sorted(map(signed_area, loops)) == pytest.approx([-0.81 * np.pi, np.pi], rel=0.01)


def test_a_view_holds_every_shape_at_any_scale_and_turn():
    rng = np.random.default_rng(0)
    shapes = [Shape(rng.normal(5e4, 1e3, (30, 2))) for _ in range(2)]
    view = View.of(*shapes, side=100, turn=1.0)
    places = np.vstack([view.places(shape) for shape in shapes])
    assert 0 < places.min() < 15 and 85 < places.max() < 100


def test_a_dot_has_the_area_of_its_weight():
    shape = Shape([[0, 0], [1, 1], [2, 0]], [1, 4, 0])
    light, heavy, none = View.of(shape, side=100).dot_widths(shape)
    assert (heavy / light, none) == pytest.approx((2, 0))


@pytest.mark.parametrize("points", [[[1.0, 2.0]], [[0.0], [3.0]], np.zeros((5, 7))])
def test_a_notebook_can_show_even_a_degenerate_shape(points):
    drawn = Shape(points)._repr_svg_()
    dots = ElementTree.fromstring(drawn).findall(f"{SVG}path")[-1].get("d")
    assert dots.count("M") == len(points) and "nan" not in drawn


def test_markup_and_unprintable_characters_stay_text_in_an_svg():
    text = '</text><script a="1">&\x01\udcff\uffff'
    root = ElementTree.fromstring(to_svg(Drawing(900, 20, [Text(0, 9, text, 900)], text)).encode())
    assert [(element.tag, element.text) for element in root if element.text] == [
        (SVG + tag, r'</text><script a="1">&\x01\xff\uffff') for tag in ("title", "text")
    ]


def test_a_long_line_keeps_both_ends_and_tells_the_whole_on_hover():
    text = "start" + "-" * 200 + "end.png"
    line = ElementTree.fromstring(to_svg(Drawing(200, 20, [Text(0, 9, text, 200)])))[-1]
    assert line.text.startswith("start") and line.text.endswith("end.png") and len(line.text) < 35
    assert line[0].text == text


def test_a_right_to_left_folder_stays_before_its_file():
    drawn = to_svg(Drawing(300, 20, [Text(0, 15, name, 300) for name in ("אב/1.png", "a/1.png")]))
    assert ">אב\N{LRM}/1.png<" in drawn and ">a/1.png<" in drawn
