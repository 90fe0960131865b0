import io
import struct
from contextlib import nullcontext

import numpy as np
import pytest
import tifffile
from PIL import Image

from indexer.errors import ImageError
from indexer.reading import libtiff
from indexer.reading.decode import decode
from indexer.reading.document import open_document
from indexer.reading.formats import MAX_PAGES, may_have_pages

LEVELS = np.random.default_rng(0).integers(0, 256, (40, 56), dtype=np.uint8)
LEVELS[0, :2] = 0, 255
COLOURS = np.dstack([LEVELS, LEVELS[::-1], 255 - LEVELS])
MARKS = np.kron(LEVELS[:24, :30] > 170, np.ones((4, 5), bool))
FAXES = {
    "huffman": {"compression": "tiff_ccitt"},
    "group 3": {"compression": "group3"},
    "group 3 in two dimensions": {"compression": "group3", "tiffinfo": {292: 5}},
    "group 4": {"compression": "group4"},
    "group 4 in reversed strips": {"compression": "group4", "tiffinfo": {266: 2, 278: 40}},
}


def written(*pages, byteorder="<", bigtiff=False):
    """A file of pages, each an array or an array and tifffile's options."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, byteorder=byteorder, bigtiff=bigtiff) as writer:
        for page in pages:
            array, options = page if isinstance(page, tuple) else (page, {})
            writer.write(array, metadata=None, **options)
    return file.getvalue()


def saved(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "TIFF", **options)
    return file.getvalue()


def strip_of(content, page=0):
    found = tifffile.TiffFile(io.BytesIO(content)).pages[page]
    return found.dataoffsets[0], found.databytecounts[0]


def with_fields(content, page=0, **fields):
    file = io.BytesIO(content)
    tags = tifffile.TiffFile(file).pages[page].tags
    for name, value in fields.items():
        tags[name].overwrite(value)
    return file.getvalue()


def spread(levels, dtype):
    """Levels over most of a type's range, so that a wrong sign or byte order shows."""
    if np.dtype(dtype).kind == "f":
        return (levels / 255).astype(dtype)
    limits = np.iinfo(dtype)
    return (levels.astype(object) * ((limits.max - limits.min) // 255) + limits.min).astype(dtype)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("byteorder", "<>")
def test_every_type_of_number_is_read_in_grey_and_colour(dtype, byteorder):
    def read(levels, **options):
        content = written((spread(levels, dtype), options), byteorder=byteorder)
        return np.asarray(decode(content).pixels)

    assert np.array_equal(read(LEVELS), LEVELS)
    assert np.array_equal(read(LEVELS, photometric="miniswhite", rowsperstrip=7), 255 - LEVELS)
    assert np.array_equal(read(COLOURS, photometric="rgb", tile=(16, 32)), COLOURS)
    assert np.array_equal(read(COLOURS, photometric="minisblack", planarconfig="contig"), COLOURS)
    planes = {"photometric": "rgb", "planarconfig": "separate", "compression": "zlib"}
    assert np.array_equal(read(COLOURS.transpose(2, 0, 1), **planes), COLOURS)


@pytest.mark.parametrize("byteorder", "<>")
def test_twelve_bits_in_deep_colour_keep_their_contrast_and_opacity(byteorder):
    samples = np.dstack([COLOURS * np.uint16(16), np.where(LEVELS > 99, 4095, 0)]).astype("u2")
    options = {"extrasamples": [2], "compression": "zlib", "predictor": True, "tile": (16, 16)}
    pixels = np.asarray(decode(written((samples, options), byteorder=byteorder)).pixels)
    assert np.array_equal(pixels, np.dstack([COLOURS, (LEVELS > 99) * 255]))


@pytest.mark.parametrize(("dtype", "predictor"), [("u2", 2), ("i4", 2), ("f4", 3)])
def test_lzw_is_read_with_either_predictor(dtype, predictor):
    content = saved(spread(LEVELS, dtype), compression="tiff_lzw", tiffinfo={317: predictor})
    assert np.array_equal(decode(content).pixels, LEVELS)


def test_packed_twelve_bit_white_is_zero_is_read():
    digits = np.unpackbits((LEVELS * np.uint16(16)).astype(">u2").view("u1").reshape(40, 56, 2), 2)
    packed = np.packbits(digits[..., 4:].reshape(40, -1), axis=1)
    content = written((packed, {"photometric": "miniswhite"}))
    content = with_fields(content, ImageWidth=56, BitsPerSample=12)
    assert np.array_equal(decode(content).pixels, 255 - LEVELS)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_pages_are_turned_as_others_are(orientation):
    turned = {"extratags": [(274, "H", 1, orientation)]}
    deep, plain = (decode(written((page, turned))) for page in (LEVELS / 255, LEVELS))
    assert (deep.width, deep.height) == (plain.width, plain.height)
    assert np.array_equal(deep.pixels, plain.pixels)


@pytest.mark.parametrize(
    ("content", "variant"),
    [
        (written(LEVELS.astype(np.complex64)), "complex numbers"),
        (with_fields(written(LEVELS), Compression=34712), "JPEG 2000 compression"),
        (with_fields(written(LEVELS.astype("f4")), BitsPerSample=24), "24-bit"),
        (with_fields(written(LEVELS), PhotometricInterpretation=32803), "colour space 32803"),
    ],
    ids=range(4),
)
def test_an_unsupported_variant_is_named_and_not_called_damaged(content, variant):
    with pytest.raises(ImageError, match=f"variant of TIFF is not supported .{variant}"):
        decode(content)


@pytest.mark.parametrize("bigtiff", [False, True])
def test_every_page_is_read_and_copies_are_not_pages(bigtiff, tmp_path):
    tiled = {"tile": (16, 16), "compression": "zlib"}
    path = tmp_path / "book.TIF"
    path.write_bytes(
        written(
            (LEVELS[::4, ::4], {"subfiletype": 1}),
            LEVELS / 255,
            (255 - LEVELS, tiled),
            (LEVELS[::2, ::2], tiled),
            (LEVELS[::4, ::4], tiled),
            (LEVELS > 9, {"subfiletype": 4, "photometric": "mask"}),
            LEVELS[::2, ::2],
            (COLOURS, {"compression": "zlib"}),
            bigtiff=bigtiff,
        )
    )
    expected = [LEVELS, 255 - LEVELS, LEVELS[::2, ::2], COLOURS]
    assert may_have_pages(path) and not may_have_pages("book.png")
    for source in (path, path.read_bytes()):
        with open_document(source) as document:
            assert document.pages == 4
            for page in (4, 2, 1, 3, 2):
                assert np.array_equal(document.picture(page).pixels, expected[page - 1])
    assert np.array_equal(decode(path).pixels, LEVELS)
    with pytest.raises(ImageError, match="no page 5: it has 4 pages"):
        decode(path, page=5)


@pytest.mark.parametrize("bad", [0, 1])
def test_a_damaged_page_fails_alone(bad):
    content = bytearray(written(*[(LEVELS, {"compression": "zlib"})] * 3))
    start, _ = strip_of(content, bad)
    content[start : start + 40] = bytes(40)
    with open_document(bytes(content)) as document:
        with pytest.raises(ImageError, match="damaged"):
            document.picture(bad + 1)
        for page in {1, 2, 3} - {bad + 1}:
            assert np.array_equal(document.picture(page).pixels, LEVELS)


def test_a_file_that_is_cut_off_keeps_its_whole_pages_and_reports_the_rest():
    content = written(LEVELS, LEVELS, LEVELS)
    with open_document(content[: strip_of(content, 1)[0] + 99]) as document:
        assert np.array_equal(document.picture(1).pixels, LEVELS)
        for page in (2, 3):
            with pytest.raises(ImageError, match="cut off"):
                document.picture(page)


def test_a_chain_of_pages_may_loop_but_not_pass_the_limit():
    def chain(count, last):
        links = [*range(14, 8 + 6 * count, 6), last]
        return b"II*\0\x08\0\0\0" + b"".join(struct.pack("<HI", 0, link) for link in links)

    with open_document(chain(3, last=8)) as document:
        assert document.pages == 3
    with pytest.raises(ImageError, match=r"too many pages \(the limit is 20,000\)"):
        open_document(chain(50 * MAX_PAGES, last=0))


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_fax_is_stretched_to_square_pixels(orientation):
    square = np.ones((98, 204), bool)
    square[49:, 102:] = False
    picture = decode(
        saved(square, compression="group3", dpi=(204, 98), tiffinfo={274: orientation})
    )
    assert (picture.width, picture.height) == picture.pixels.shape == (204, 204)
    corner = picture.crop((104 if orientation == 1 else 0, 104, 100, 100))
    assert corner.pixels.max() == 0
    assert corner.resolution == pytest.approx(204 / 25.4)


@pytest.fixture
def without_libtiffs_symbols(monkeypatch):
    monkeypatch.setattr(libtiff, "checked", nullcontext)


@pytest.mark.parametrize("fax", FAXES)
def test_a_sound_fax_is_read_whatever_its_runs(fax):
    runs = np.arange(2700) < np.arange(2701)[:, None]
    for pixels in (runs, ~runs[::-7], LEVELS > 127, LEVELS[:, :1] > 127, MARKS):
        assert np.array_equal(decode(saved(pixels, **FAXES[fax])).pixels > 0, pixels)


@pytest.mark.usefixtures("without_libtiffs_symbols")
@pytest.mark.parametrize("fax", FAXES)
def test_a_damaged_fax_is_refused_without_libtiffs_help(fax, capfd):
    sound, rng = saved(MARKS, **FAXES[fax]), np.random.default_rng(0)
    start, length = strip_of(sound)
    for filler in (bytes(12), *(rng.bytes(12) for _ in range(8))):
        at = start + rng.integers(length - 20)
        with pytest.raises(ImageError, match="rows cannot be decoded"):
            decode(sound[:at] + filler + sound[at + 12 :])
    lengths = tifffile.TiffFile(io.BytesIO(sound)).pages[0].databytecounts
    with pytest.raises(ImageError, match="rows cannot be decoded"):
        decode(with_fields(sound, StripByteCounts=[n // 2 for n in lengths]))
    assert capfd.readouterr().err == ""


@pytest.mark.usefixtures("without_libtiffs_symbols")
@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate", "packbits"])
def test_other_codecs_report_damage_without_libtiffs_help(compression):
    sound = saved(LEVELS, compression=compression)
    with pytest.raises(ImageError, match="damaged"):
        decode(with_fields(sound, StripByteCounts=strip_of(sound)[1] // 2))
