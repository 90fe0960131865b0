import base64
import gzip
import io

import numpy as np
import pytest
from PIL import Image

from indexer.errors import ImageError
from indexer.reading import svg as reader
from indexer.reading.decode import decode
from indexer.reading.formats import FORMATS

NAMESPACE = 'xmlns="http://www.w3.org/2000/svg"'
BAR = '<rect x="2" y="2" width="20" height="10" fill="currentColor"/>'


def svg(body=BAR, size='viewBox="0 0 24 24"', prolog=""):
    return f"{prolog}<svg {NAMESPACE} {size}>{body}</svg>".encode()


def pixels(content):
    return np.asarray(decode(content).pixels)


def extent(content):
    left, top, right, bottom = decode(content).pixels.getbbox()
    return right - left, bottom - top


def red_png():
    file = io.BytesIO()
    Image.new("RGB", (40, 40), "red").save(file, "PNG")
    return file.getvalue()


def embedded(content, kind="png"):
    uri = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return f'<image width="24" height="24" href="{uri}"/>'


def test_an_icon_is_black_on_a_clear_ground():
    picture = decode(svg())
    assert (picture.kind, picture.width, picture.height) == ("vector", 256, 256)
    assert picture.pixels.getpixel((128, 64)) == (0, 0, 0, 255)
    assert np.asarray(picture.pixels)[..., 3].mean() / 255 == pytest.approx(200 / 24**2, rel=0.01)


@pytest.mark.parametrize(
    "size",
    [
        "",
        'width="100%" height="100%"',
        'width="24" height="24"',
        'width="1em" viewBox="0,0,24,24" style="width: 1em; height: 1em"',
        'width="0.4" height="0.3" viewBox="0 0 24 18"',
        'width="1e6" height="1e6" viewBox="0 0 24 24"',
        'width="24" height="24" viewBox="0 0 0 0"',
        'viewBox="-300 -500 1000 800"',
        'viewBox="0 0 30000 30000"',
    ],
)
def test_a_drawing_fills_its_picture_whatever_size_is_stated(size):
    width, height = extent(svg(size=size))
    assert 128 <= width <= 256
    assert width / height == pytest.approx(2, rel=0.03)


def test_a_small_drawing_on_a_painted_artboard_is_drawn_closer():
    content = svg(f'<rect width="100%" height="100%" fill="white"/>{BAR}', 'viewBox="0 0 900 700"')
    image = pixels(content)
    assert image[..., 3].min() == 255
    assert (image[..., 0] < 128).sum(axis=1).max() > 128


def test_hairlines_are_thickened():
    circle = '<circle cx="12" cy="12" r="10" fill="none" stroke="red" stroke-width="0.001"/>'
    assert pixels(svg(circle))[..., 3].max() > 200


def test_an_intricate_drawing_gets_more_pixels():
    assert decode(svg(BAR * 400)).width == 512


@pytest.mark.parametrize("board", [30, 600])
def test_only_physical_units_give_a_resolution(board):
    content = svg(size=f'width="{board / 10}cm" height="{board}mm" viewBox="0 0 {board} {board}"')
    assert extent(content)[0] / decode(content).resolution == pytest.approx(20, rel=0.02)
    assert decode(svg(size='width="24pt" height="24pt"')).resolution is None


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(svg()),
        svg().decode().encode("utf-16"),
        b"\xef\xbb\xbf" + svg(),
        svg(prolog=f"\n<?xml version='1.0'?><!--{'licence ' * 400}-->"),
        svg("&bar;", prolog=f"<!DOCTYPE svg [<!ENTITY bar '{BAR}'>]>"),
        svg(f'<defs><g id="a">{BAR}</g></defs><use xlink:href="#a"/>'),
        svg().replace(NAMESPACE.encode(), b""),
        svg().replace(b"<", b"<s:").replace(b"<s:/", b"</s:").replace(b"xmlns", b"xmlns:s"),
        svg(f"<style><![CDATA[svg > circle {{fill: none}}]]></style>{BAR}<circle r='9'/>"),
        svg(f"{BAR}<script>document.documentElement.remove()</script>"),
    ],
    ids=range(10),
)
def test_every_spelling_gives_the_same_pixels(content):
    assert np.array_equal(pixels(content), pixels(svg()))


def test_no_other_file_is_drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    square = '<rect id="a" width="24" height="24" fill="red"/>'
    files = {"a.png": red_png(), "#a.png": red_png(), "a.svg": svg(square)}
    for name, content in (files | {"a.xml": square.encode(), "a.css": b"*{fill:red}"}).items():
        (tmp_path / name).write_bytes(content)
    image = f'<image width="24" height="24" href="{tmp_path / "a.png"}"/>'
    filtered = '<filter id="f"><feImage href="{}"/></filter><circle r="9" filter="url(#f)"/>'
    for body in (
        image,
        image.replace("href", 'xmlns:k="http://www.w3.org/1999/xlink" k:href'),
        '<image width="24" height="24" href="#a.png"/>',
        filtered.format("a.png"),
        filtered.format("#a.png"),
        embedded(svg(image), "svg+xml"),
        '<use href="a.svg#a"/>',
        "<style>@import url(a.css);</style>",
        "&outside;",
    ):
        content = svg(BAR + body, prolog='<!DOCTYPE svg [<!ENTITY outside SYSTEM "a.xml">]>')
        assert np.array_equal(pixels(content), pixels(svg())), body


def test_an_embedded_image_is_drawn_within_the_limit_on_pixels():
    assert tuple(pixels(svg(embedded(red_png())))[128, 128]) == (255, 0, 0, 255)
    with pytest.raises(ImageError, match=r"too many pixels \(40x40"):
        decode(svg(embedded(red_png())), max_pixels=1000)


def test_text_in_a_missing_font_is_set_in_another_or_refused(monkeypatch):
    content = svg('<text y="20" font-size="20" font-family="No Such Font">W</text>')
    if any(reader._is_installed(name) for names in reader._FAMILIES.values() for name in names):
        assert extent(content)[0] > 100
    reader._installed_families.cache_clear()
    monkeypatch.setattr(reader, "_is_installed", lambda family: False)
    with pytest.raises(ImageError, match="its text needs a font"):
        decode(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (svg()[:-20], "cut off"),
        (gzip.compress(svg())[:-20], "cut off"),
        (svg("<g></a>"), "damaged.*mismatched tag: line 1"),
        (svg("<g>" * 201 + "</g>" * 201), "nested too deeply"),
        (svg('<image width="9" height="9" href="photo.png"/>'), "only links to an image"),
        (svg(embedded(b"junk")), "an embedded image cannot be read"),
        (b"<?xml version='1.0'?><page/>", "not an image"),
    ],
    ids=range(7),
)
def test_a_faulty_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(ImageError, match=cause):
        decode(content)


def test_the_deepest_nesting_that_is_allowed_is_drawn():
    assert extent(svg("<g>" * 198 + BAR + "</g>" * 198, 'viewBox="0 0 99 99"'))[0] > 128


def test_the_limit_on_bytes_holds_for_what_is_unpacked(monkeypatch):
    monkeypatch.setitem(FORMATS, "SVG", FORMATS["SVG"]._replace(max_bytes=1000))
    entities = svg("&bar;" * 20, prolog=f"<!DOCTYPE svg [<!ENTITY bar '{BAR}'>]>")
    for content in (svg(BAR * 20), gzip.compress(svg(BAR * 20)), entities):
        with pytest.raises(ImageError, match="too large"):
            decode(content)
