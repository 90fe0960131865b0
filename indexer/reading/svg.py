"""SVG drawings, drawn by resvg at a size of our choosing."""

import io
import re
from contextlib import suppress
from functools import cache
from math import inf
from typing import IO, Any

import numpy as np
import resvg_py
from PIL import Image, PngImagePlugin

from indexer.errors import ImageError
from indexer.reading.causes import damaged
from indexer.reading.density import MM_AN_INCH
from indexer.reading.document import open_document
from indexer.reading.formats import check_size
from indexer.reading.picture import Picture
from indexer.reading.reader import Header, Reader
from indexer.reading.svg_markup import NAMESPACES, opening_tag, read_markup

SVG_SIDE = 256  # pixels on the long side; twice as many for an intricate drawing
_INTRICATE = 16_000  # characters of markup; an icon has a few hundred
_SEARCH_SIDE = 2048  # an artboard that seems blank is searched at this size
_MOST_ZOOMS = 3
_MARGIN = 0.08  # of a small drawing's length, on each side of it
_FAINT = 64  # opacity, of 255
_THICKEN = "* { stroke-width: 0.4% !important }"  # about a pixel
_FINE_GRID = 16  # resvg rounds a drawing's size, so that is stated in fractions of a pixel
_PIXEL_BYTES, _MARKUP_BYTES = 16, 16  # for each pixel, and for each character of markup

_DPI = 96
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LENGTH = re.compile(rf"\s*({_NUMBER})\s*([a-z]*)\s*")
# Points and pixels are what programs write when they know nothing of size.
_TRUE_UNITS = {"mm": _DPI / MM_AN_INCH, "cm": 10 * _DPI / MM_AN_INCH, "in": _DPI}
_UNITS = {"": 1, "px": 1, "pt": _DPI / 72, "pc": _DPI / 6, "em": 16, "ex": 8, **_TRUE_UNITS}

# For each generic family, fonts that Linux, macOS or Windows may have.
_FAMILIES = {
    "sans_serif": ("Arial", "Liberation Sans", "Helvetica", "DejaVu Sans", "Noto Sans", "FreeSans"),
    "serif": ("Times New Roman", "Liberation Serif", "Times", "DejaVu Serif", "Noto Serif"),
    "monospace": ("Courier New", "Liberation Mono", "DejaVu Sans Mono", "Noto Sans Mono"),
    "cursive": (),
    "fantasy": (),
}

_Bounds = tuple[int, int, int, int]  # left, top, right and bottom, in a picture's pixels
_View = tuple[float, float, float, float]  # x, y, width and height, in the artboard's CSS pixels


class SvgReader(Reader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(file, max_pixels)
        self._markup = read_markup(file.read())
        self._side = SVG_SIDE * (2 if len(self._markup.body) > _INTRICATE else 1)

    def header(self, page: int) -> Header:
        """The square that the picture will fit in, since its size depends on what is drawn."""
        memory = _PIXEL_BYTES * self._side**2 + _MARKUP_BYTES * len(self._markup.body)
        for content in self._markup.embedded:
            try:
                with open_document(content, max_pixels=self.max_pixels) as image:
                    width, height, decoding = image.header()
            except ImageError as error:
                raise ImageError(f"an embedded image cannot be read: {error}") from None
            check_size(width, height, self.max_pixels)
            memory += decoding
        return Header(self._side, self._side, memory)

    def read(self, page: int, whole: bool) -> Picture:
        root = self._markup.root
        artboard = _stated_size(root) or self._measured_size()
        view: _View = (0, 0, *artboard)
        image = self._draw(artboard, view, self._side)
        bounds = _drawn_bounds(image)
        if not (bounds or self._markup.embedded):  # images are slow to enlarge
            bounds = _drawn_bounds(image := self._draw(artboard, view, _SEARCH_SIDE))
        for _ in range(_MOST_ZOOMS):
            if not (bounds and (closer := _closer_view(image, bounds, view))):
                break
            view = closer
            bounds = _drawn_bounds(image := self._draw(artboard, view, self._side))
        if max(image.size) > self._side:
            image = self._draw(artboard, view, self._side)
        if (opacity := _opacity(image)) < _FAINT:  # the hairlines of a plotter or a laser cutter
            thickened = self._draw(artboard, view, self._side, _THICKEN)
            image = thickened if _opacity(thickened) > opacity else image
        if self._markup.linked and not _drawn_bounds(image):
            raise ImageError("it only links to an image, and links are not followed: embed it")
        resolution = max(image.size) / max(view[2:]) * _TRUE_UNITS["mm"]
        return Picture(
            image, *image.size, resolution=resolution if _true_size(root) else None, kind="vector"
        )

    def _draw(
        self, artboard: tuple[float, float], view: _View, side: int, style: str | None = None
    ) -> Image.Image:
        """A part of the artboard, `side` pixels long."""
        root: dict[str, Any] = dict(self._markup.root)
        if not _view_box_size(root):
            root["viewBox"] = f"0 0 {artboard[0]} {artboard[1]}"
        body = self._markup.body
        if view[2:] != artboard:  # a new viewBox on the same element would change percentages
            root |= {"x": 0, "y": 0, "width": artboard[0], "height": artboard[1]}
            body = _svg(root, body)
            root = {"xmlns": NAMESPACES["xmlns"], "viewBox": " ".join(map(str, view))}
        scale = _FINE_GRID * side / max(view[2:])
        root |= {"width": view[2] * scale, "height": view[3] * scale}
        return _render(
            _svg(root, body), width=side, height=side, style_sheet=style, **self._fonts()
        )

    def _measured_size(self) -> tuple[float, float]:
        """How far a drawing of no stated size reaches. resvg tells that only by drawing it."""
        zoom = SVG_SIDE / 2**32  # the greatest size that resvg can hold would just fit
        while True:
            pixel = f'<path d="M0 0H{1 / zoom}V{1 / zoom}z"/>'  # an image of no pixels is an error
            svg = _svg(self._markup.root, self._markup.body + pixel)
            width, height = _render(svg, zoom=zoom, **self._fonts()).size
            if max(width, height) >= SVG_SIDE / 2:
                return (width + 1) / zoom + 1, (height + 1) / zoom + 1  # both steps were rounded
            zoom *= SVG_SIDE / max(width, height)

    def _fonts(self) -> dict[str, str]:
        return _installed_families() if self._markup.has_text else {}


def _svg(root: dict[str, Any], body: str) -> str:
    return f"{opening_tag('svg', root)}{body}</svg>"


def _render(svg: str, **options: Any) -> Image.Image:
    """An RGBA image. resvg loads the system's fonts only for a drawing with text, and once."""
    try:
        png = resvg_py.svg_to_bytes(svg, dpi=_DPI, languages=["en"], **options)
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's, which cannot be imported
            raise
        raise damaged(f"it cannot be drawn: {error}") from None
    image = PngImagePlugin.PngImageFile(io.BytesIO(png))
    image.load()
    return image._new(image.im)


@cache
def _installed_families() -> dict[str, str]:
    """resvg's font options. It leaves text out, without a word, if its fallback font is missing."""
    found = {
        generic: next(filter(_is_installed, names), "") for generic, names in _FAMILIES.items()
    }
    if not (fallback := next(filter(None, found.values()), "")):
        raise ImageError("its text needs a font: install DejaVu, Liberation or Noto")
    options = {f"{generic}_family": name or fallback for generic, name in found.items()}
    return options | {"font_family": options["serif_family"]}


def _is_installed(family: str) -> bool:
    svg = _svg({**NAMESPACES, "width": 16, "height": 16}, '<text y="14">A</text>')
    return bool(_render(svg, font_family=family, serif_family=family).getbbox())


def _length(text: str, units: dict[str, float] = _UNITS) -> float:
    """A length in CSS pixels; 0 if it is missing, relative, invalid or in other units."""
    match = _LENGTH.fullmatch(text.lower())
    pixels = float(match[1]) * units.get(match[2], 0) if match else 0
    return pixels if 0 < pixels < inf else 0


def _view_box_size(root: dict[str, str]) -> tuple[float, float] | None:
    with suppress(ValueError):
        _, _, width, height = map(float, re.findall(_NUMBER, root.get("viewBox", "")))
        if 0 < width < inf and 0 < height < inf:
            return width, height
    return None


def _stated_size(root: dict[str, str]) -> tuple[float, float] | None:
    """The artboard's width and height in CSS pixels."""
    width, height = _length(root.get("width", "")), _length(root.get("height", ""))
    if width and height:
        return width, height
    if not (box := _view_box_size(root)):
        return None
    scale = width / box[0] or height / box[1] or 1
    return box[0] * scale, box[1] * scale


def _true_size(root: dict[str, str]) -> bool:
    """Whether the artboard is measured in millimetres, centimetres or inches."""
    lengths = [text for key in ("width", "height") if _length(text := root.get(key, ""))]
    return bool(lengths) and all(_length(text, _TRUE_UNITS) for text in lengths)


def _packed(image: Image.Image) -> np.ndarray:
    """Each pixel as one number, whose highest byte is its opacity."""
    return np.asarray(image).view("<u4")[..., 0]


def _opacity(image: Image.Image) -> int:
    return int(_packed(image).max()) >> 24


def _drawn_bounds(image: Image.Image) -> _Bounds | None:
    """The bounds of what lies on the clear or evenly painted artboard."""
    bounds = image.getbbox()
    if bounds != (0, 0, *image.size) or min(image.size) < 3:
        return bounds
    inner = _packed(image)[1:-1, 1:-1]  # the artboard's edge may cut through a pixel
    if inner.min() >> 24 < 255:
        return bounds
    ground = np.sort(inner[[0, 0, -1, -1], [0, -1, 0, -1]])[1]  # the drawing may cover one corner
    drawn = Image.fromarray(inner != ground).getbbox()
    return drawn and (drawn[0] + 1, drawn[1] + 1, drawn[2] + 1, drawn[3] + 1)


def _closer_view(image: Image.Image, bounds: _Bounds, view: _View) -> _View | None:
    """The surroundings of a drawing that spans less than half of `view`."""
    left, top, right, bottom = bounds
    if (length := max(right - left, bottom - top)) >= max(image.size) / 2:
        return None
    margin = 1 + _MARGIN * length
    x, y = max(left - margin, 0), max(top - margin, 0)
    across, down = view[2] / image.width, view[3] / image.height
    width = min(right + margin, image.width) - x
    height = min(bottom + margin, image.height) - y
    return view[0] + x * across, view[1] + y * down, width * across, height * down
