"""The pages of a TIFF file. Pillow decodes the usual ones, and `tiff_samples.py` the rest."""

from contextlib import suppress
from typing import IO, Any

from PIL import Image, TiffImagePlugin

from indexer.reading import libtiff, tiff_samples
from indexer.reading.causes import damaged, unsupported
from indexer.reading.density import MM_AN_INCH, UNKNOWN, Density, with_density
from indexer.reading.fax import FAX_COMPRESSIONS, check_fax
from indexer.reading.picture import Picture
from indexer.reading.pillow import (
    BAD_HEADER,
    SIDEWAYS,
    is_photograph,
    load_shared,
    open_header,
    pixel_bytes,
    upright,
)
from indexer.reading.reader import Header, Reader
from indexer.reading.tiff_directory import Directory, Tag, TiffFile

_JPEG = (6, 7)
_COMPRESSIONS = {
    **dict.fromkeys((33003, 33004, 33005, 34712), "JPEG 2000"),
    **dict.fromkeys((9, 10, 34661), "JBIG"),
    **dict.fromkeys((34676, 34677), "LogLuv"),
    **dict.fromkeys((50002, 52546), "JPEG XL"),
    34887: "LERC",
    50001: "WebP",  # Pillow names this one and LogLuv, and its wheels cannot decode them
}
_DEEP_IN_PILLOW = ((16, 1, 1), (16, 5, 4))  # bits, colour space and samples: grey and CMYK
_NO_UNIT, _INCH, _CENTIMETRE = 1, 2, 3


class TiffReader(Reader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(file, max_pixels)
        self._tiff = TiffFile(file)
        self._offsets = self._tiff.pages()
        self.pages = len(self._offsets)
        self._unread: dict[int, tuple[Directory, Any]] = {}

    def header(self, page: int) -> Header:
        self._unread = {page: self._open(page)}
        directory, image = self._unread[page]
        (width, height), (across, down) = directory.size, directory.segment_size
        square = _density(directory).square_size(width, height)
        if image is None:
            memory = tiff_samples.memory_of(directory)
        else:
            # libtiff holds a tile or strip whole, and maps the file's bytes as it goes.
            segment = across * down * directory.value(Tag.SAMPLES, 1) * directory.value(Tag.BITS, 1)
            stored = sum(length for _, length in directory.segments())
            memory = width * height * pixel_bytes(image) + segment // 8 + stored
        if square != (width, height) or directory.value(Tag.ORIENTATION) > 1:
            memory += square[0] * square[1] * (8 if directory.value(Tag.SAMPLES) > 1 else 2)
        if directory.value(Tag.ORIENTATION) in SIDEWAYS:
            square = square[1], square[0]
        return Header(*square, memory)

    def read(self, page: int, whole: bool) -> Picture:
        directory, image = self._unread.pop(page) if page in self._unread else self._open(page)
        orientation, density = directory.value(Tag.ORIENTATION), _density(directory)
        if directory.value(Tag.COMPRESSION) in FAX_COMPRESSIONS:
            check_fax(directory)
        if image is None:
            with libtiff.checked():
                picture = upright(tiff_samples.read_samples(directory), orientation)
        else:
            if density is not UNKNOWN and is_photograph(image):
                density = UNKNOWN
            if image.mode not in ("1", "L") or image.has_transparency_data:
                # With memory of ours, Pillow does not apply its own limit on size.
                image.im = Image.new(image.mode, directory.size).im
            with libtiff.checked():
                picture = load_shared(image, directory.size)  # Pillow turns it upright itself
        if orientation in SIDEWAYS:
            density = density.turned()
        return with_density(picture, density, self.max_pixels)

    def _open(self, page: int) -> tuple[Directory, Any]:
        """A page's directory, and its PIL image unless its samples must be unpacked here."""
        directory = self._tiff.directory(self._offsets[page])
        if min(*directory.size, *directory.segment_size) < 1:
            raise damaged("a page does not state its size")
        code, bits = directory.value(Tag.COMPRESSION, 1), directory.value(Tag.BITS, 1)
        if code in _COMPRESSIONS or code not in TiffImagePlugin.COMPRESSION_INFO:
            raise unsupported("TIFF", f"{_COMPRESSIONS.get(code, f'type {code}')} compression")
        if code in _JPEG and bits != 8:
            raise unsupported("TIFF", f"{bits}-bit JPEG compression")
        if Tag.TILE_WIDTH in directory and 0 in directory.values(Tag.TILE_OFFSETS):
            raise unsupported("TIFF", "sparse tiles")
        unsigned = directory.value(Tag.SAMPLE_FORMAT, 1) == 1
        few = directory.value(Tag.SAMPLES) <= TiffImagePlugin.MAX_SAMPLESPERPIXEL  # or it logs
        layout = bits, directory.value(Tag.PHOTOMETRIC), directory.value(Tag.SAMPLES, 1)
        if unsigned and few and (bits <= 8 or layout in _DEEP_IN_PILLOW):
            file: Any = self.file
            if directory.offset != self._tiff.first:
                file = _StartingAt(self._tiff, directory.offset)
            plain = directory.value(Tag.ORIENTATION, 1) == 1
            plain = plain and Tag.XMP not in directory and Tag.EXIF not in directory
            plugin = _WithoutExif if plain else TiffImagePlugin.TiffImageFile
            with suppress(*BAD_HEADER):
                return directory, open_header(plugin, file, self.max_pixels)
        tiff_samples.check_supported(directory)
        return directory, None


class _WithoutExif(TiffImagePlugin.TiffImageFile):
    """A page that is known to be upright, whose directory Pillow need not parse a second time."""

    def getexif(self) -> Image.Exif:
        return Image.Exif()


class _StartingAt:
    """A TIFF file whose header seems to point at the directory at `offset`."""

    def __init__(self, tiff: TiffFile, offset: int) -> None:
        self._file = tiff.file
        self._header = tiff.read(0, tiff.pointer.size) + tiff.pointer.pack(offset)
        self.seek, self.tell = tiff.file.seek, tiff.file.tell

    def read(self, size: int = -1) -> bytes:
        at, data = self._file.tell(), self._file.read(size)
        if at >= len(self._header):
            return data
        patch = self._header[at : at + len(data)]
        return patch + data[len(patch) :]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _density(directory: Directory) -> Density:
    x, y = directory.value(Tag.X_RESOLUTION), directory.value(Tag.Y_RESOLUTION)
    if x <= 1 or y <= 1:
        return UNKNOWN
    unit = directory.value(Tag.RESOLUTION_UNIT, _INCH)
    scale = MM_AN_INCH / 10 if unit == _CENTIMETRE else 1
    return Density(x * scale, y * scale, absolute=unit != _NO_UNIT)
