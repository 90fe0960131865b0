"""PDF pages, drawn by pdfium: a scan at its own resolution, and anything else at 300 dpi.

The forms environment is never set up, and pdfium runs a document's scripts only within it.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from math import hypot, isclose, prod, sqrt
from typing import IO, Any, NamedTuple

import numpy as np
import pypdfium2  # type: ignore[import-untyped]
from PIL import Image
from pypdfium2 import raw

from indexer.errors import ImageError
from indexer.reading.causes import damaged, unsupported
from indexer.reading.density import MM_AN_INCH, Density
from indexer.reading.picture import Picture
from indexer.reading.reader import Header, Reader

_POINTS_AN_INCH = 72
_VECTOR_DPI = 300
_LEAST_SIDE = 1024  # an icon's page may be a few points across
_MOST_VECTOR_PIXELS = 36_000_000  # A2 at 300 dpi; a poster is drawn more coarsely
_COVERED = 0.5  # of a page, by the images of a scan
_LEAST_SHARE = 0.02  # of a page, for an image to be a part of its scan and not a stamp
_LEAST_SCAN_DPI = 149  # below text or paths, a coarser image is a backdrop
_PAGE_BYTES, _IMAGE_BYTES = 7, 5  # measured, for each pixel of the page and of its images
_PAGES_AT_A_TIME = 16  # pdfium keeps every stream that it has read until the file is closed
_ROUNDING = 0.002  # of a page's side
_INSET = 0.01  # pixels
_ROWS = 64  # compared at a time

# pdfium is not thread-safe, even between documents. Every call is made under this lock, and
# every object is closed under it, so that none is left to the garbage collector.
_lock = threading.RLock()


class _Placed(NamedTuple):
    """An image on a page: its share of the page's area, pixels an inch, and size in pixels."""

    share: float
    dpi: float
    size: tuple[int, int]


class _Layout(NamedTuple):
    """How a page is to be drawn."""

    header: Header
    resolution: float | None


class PdfReader(Reader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(file, max_pixels)
        self._layouts: dict[int, _Layout] = {}
        self._loaded = 0
        with _lock:
            self._document = _open(file)
            self.pages = len(self._document)

    def header(self, page: int) -> Header:
        return self._layout(page).header

    def read(self, page: int, whole: bool) -> Picture:
        (width, height, _), resolution = self._layout(page)
        with self._page(page) as loaded:
            colours = _draw(loaded, width, height)
            if colours.min() == colours.max() and not all(map(_decodes, _images(loaded))):
                raise damaged("the page's image cannot be decoded")
        strips = (colours[top : top + _ROWS] for top in range(0, height, _ROWS))
        grey = all(
            np.array_equal(strip[..., 0], strip[..., 1])
            and np.array_equal(strip[..., 0], strip[..., 2])
            for strip in strips
        )
        pixels = colours[..., 0].copy() if grey else Image.fromarray(colours)
        return Picture(pixels, width, height, resolution=resolution)

    def close(self) -> None:
        with _lock:
            self._document.close()

    def _layout(self, page: int) -> _Layout:
        if page not in self._layouts:
            with self._page(page) as loaded:
                self._layouts[page] = _lay_out(loaded)
        return self._layouts[page]

    @contextmanager
    def _page(self, page: int) -> Iterator[Any]:
        with _lock:
            self._loaded += 1
            if self._loaded % (2 * _PAGES_AT_A_TIME) == 0:  # a page is loaded twice
                self._document.close()
                self._document = _open(self.file)
            try:
                loaded = self._document[page]
            except pypdfium2.PdfiumError:
                raise damaged("the page cannot be loaded") from None
            with closing(loaded):
                yield loaded


def _open(file: IO[bytes]) -> Any:
    try:
        return pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise ImageError("the PDF needs a password; save a copy without one") from None
        if error.err_code == raw.FPDF_ERR_SECURITY:
            raise unsupported("PDF", "its kind of encryption") from None
        raise ImageError("the PDF is damaged or cut off, or has no pages") from None


def _lay_out(page: Any) -> _Layout:
    """Choose the resolution from the page alone, so that no limit or option changes a Shape."""
    across, down = (side / _POINTS_AN_INCH for side in page.get_size())  # as shown, in inches
    images, marked = _contents(page, across * down)
    finest = sqrt(_MOST_VECTOR_PIXELS / (across * down))
    parts = [image for image in images if image.share >= _LEAST_SHARE]
    own = max((image.dpi for image in parts or images), default=0)
    if sum(image.share for image in parts) >= _COVERED:
        scanned = not marked or own >= _LEAST_SCAN_DPI
    else:  # a small scan, alone on a larger page
        scanned = not marked and 0 < own <= finest
    if scanned:
        dpi, resolution = own, Density(own, own).resolution
    else:
        dpi = min(max(_VECTOR_DPI, _LEAST_SIDE / max(across, down)), finest)
        resolution = dpi / MM_AN_INCH
    width, height = max(round(across * dpi), 1), max(round(down * dpi), 1)
    # A page's size is often rounded to whole points, which must not resample its scan.
    for size in (turned for image in parts for turned in (image.size, image.size[::-1])):
        if scanned and all(map(_nearly, size, (width, height))):
            width, height = size
    memory = _PAGE_BYTES * width * height + _IMAGE_BYTES * sum(prod(image.size) for image in images)
    return _Layout(Header(width, height, memory), resolution)


def _nearly(a: int, b: int) -> bool:
    return isclose(a, b, rel_tol=_ROUNDING)


def _contents(page: Any, area: float) -> tuple[list[_Placed], bool]:
    """A page's images, and whether it shows anything else. The text that OCR adds is invisible."""
    images, marked = [], False
    for part in page.get_objects():
        if part.type == raw.FPDF_PAGEOBJ_IMAGE:
            matrix, form = part.get_matrix(), part.container
            while form is not None:
                matrix, form = matrix.multiply(form.get_matrix()), form.container
            across = hypot(matrix.a, matrix.b) / _POINTS_AN_INCH
            down = hypot(matrix.c, matrix.d) / _POINTS_AN_INCH
            if across and down:
                width, height = part.get_px_size()
                dpi = max(width / across, height / down)
                images.append(_Placed(across * down / area, dpi, (width, height)))
        elif part.type == raw.FPDF_PAGEOBJ_TEXT:
            marked |= raw.FPDFTextObj_GetTextRenderMode(part) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        elif part.type != raw.FPDF_PAGEOBJ_FORM:
            marked = True
    return images, marked


def _draw(page: Any, width: int, height: int) -> np.ndarray:
    """The page and its annotations on white, as (H, W, 3).

    pdfium rounds an image's bounds outwards, so the least error would resample a scan to one pixel
    more than it has. The page is therefore drawn a hair inside the bitmap.
    """
    colours = np.full((height, width, 3), 255, np.uint8)
    memory = colours.ctypes.data_as(ctypes.c_void_p)
    bitmap = raw.FPDFBitmap_CreateEx(width, height, raw.FPDFBitmap_BGR, memory, 3 * width)
    if not bitmap:
        raise MemoryError
    try:
        flags = raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER
        across, down = page.get_size()
        x_scale, y_scale = (width - 2 * _INSET) / across, (height - 2 * _INSET) / down
        matrix = raw.FS_MATRIX(x_scale, 0, 0, y_scale, _INSET, _INSET)
        raw.FPDF_RenderPageBitmapWithMatrix(
            bitmap, page, matrix, raw.FS_RECTF(0, 0, width, height), flags
        )
    finally:
        raw.FPDFBitmap_Destroy(bitmap)
    return colours


def _images(page: Any) -> Iterator[Any]:
    return page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])


def _decodes(image: Any) -> bool:
    """Drawing leaves out an image that cannot be decoded, without a word."""
    bitmap = raw.FPDFImageObj_GetBitmap(image)
    raw.FPDFBitmap_Destroy(bitmap)
    return bool(bitmap)
