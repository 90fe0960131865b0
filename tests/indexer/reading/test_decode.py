import io
import os
import struct
import subprocess
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image, ImageOps

from indexer.errors import ImageError, InvalidInputError
from indexer.reading.decode import decode, pixel_count
from indexer.reading.formats import FORMATS, MAX_PIXELS
from indexer.reading.plain_png import read_plain_png

LEVELS = np.random.default_rng(0).integers(0, 256, (24, 32), dtype=np.uint8)
BLOCKS = np.kron(LEVELS[:4, :6] > 127, np.full((8, 8), 255)).astype(np.uint8)


def saved(pixels, kind="PNG", **options):
    file = io.BytesIO()
    image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
    image.save(file, kind, **options)
    return file.getvalue()


def grey(picture):
    pixels = picture.pixels
    return pixels if isinstance(pixels, np.ndarray) else np.asarray(pixels.convert("L"))


def grey_png(width, height, depth, rows):
    header = struct.pack(">IIBBBBB", width, height, depth, 0, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("depth", [1, 2, 4, 8])
def test_the_png_short_cut_agrees_with_pillow_on_every_predictor(depth):
    rng = np.random.default_rng(depth)
    for width in (1, 7, 33):
        rows = rng.integers(0, 256, (40, 1 + (width * depth + 7) // 8), dtype=np.uint8)
        rows[:, 0] %= 5
        content = grey_png(width, 40, depth, rows.tobytes())
        expected = np.asarray(Image.open(io.BytesIO(content)).convert("L"))
        assert np.array_equal(read_plain_png(content, MAX_PIXELS).pixels, expected)


@pytest.mark.parametrize(
    "kind", sorted(set(FORMATS) - {"ICO", "HEIC", "SVG", "font", "TPS", "x,y table"})
)
def test_every_format_that_pillow_writes_is_read(kind, tmp_path):
    path = tmp_path / f"image{FORMATS[kind].suffixes[0].upper()}"
    name = {"PNM": "PPM"}.get(kind, kind.replace(" ", ""))
    path.write_bytes(saved(Image.fromarray(BLOCKS).convert("RGB"), name))
    for source in (path, path.read_bytes()):  # a file's content has no suffix to go by
        assert np.array_equal(grey(decode(source)) > 127, BLOCKS > 127)
    assert pixel_count(path) == BLOCKS.size


def test_an_icon_gives_its_largest_size():
    content = saved(Image.fromarray(BLOCKS).resize((64, 64)), "ICO", sizes=[(16, 16), (64, 64)])
    assert decode(content).width == 64


def test_content_decides_the_format_not_the_name(tmp_path):
    (tmp_path / "a.png").write_bytes(saved(LEVELS, "BMP"))
    assert np.array_equal(decode(str(tmp_path / "a.png")).pixels, LEVELS)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(kind, orientation):
    content = saved(BLOCKS, kind, exif=turned(orientation))
    upright = Image.fromarray(BLOCKS)
    upright.getexif()[0x0112] = orientation
    expected = np.asarray(ImageOps.exif_transpose(upright))
    for source in (content, Image.open(io.BytesIO(content))):
        assert np.array_equal(grey(decode(source)) > 127, expected > 127)


@pytest.mark.parametrize("exif", [b"Exif\0\0junk", b"Exif\0\0II*\0\x08\0\0\0\xff\xff\x12\x01"])
def test_damaged_exif_is_ignored_without_a_warning_on_any_thread(exif):
    content, filters = saved(BLOCKS, "JPEG", exif=exif), list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        pictures = list(pool.map(decode, [content] * 100))
    assert all(np.array_equal(picture.pixels > 127, BLOCKS > 127) for picture in pictures)
    assert warnings.filters == filters


@pytest.mark.parametrize("image", [saved(LEVELS), saved(LEVELS, "BMP"), LEVELS], ids=range(3))
def test_an_image_without_pages_has_only_the_first(image):
    assert np.array_equal(decode(image, page=1).pixels, LEVELS)
    with pytest.raises(ImageError, match="no page 2: it has only one page"):
        decode(image, page=2)
    with pytest.raises(InvalidInputError, match="page must be"):
        decode(image, page=0)


def test_a_large_jpeg_is_drafted_yet_cropped_in_the_upright_originals_pixels():
    page = np.full((1000, 2001), 255, np.uint8)
    page[100:140, 300:320] = 0
    content = saved(page, "JPEG", exif=turned(6))
    draft, whole = decode(content), decode(content, whole=True)
    assert (draft.width, draft.height) == (whole.width, whole.height) == (1000, 2001)
    assert draft.pixels.shape == (1001, 500)
    region = draft.crop((860, 300, 40, 20)).pixels
    assert region.shape == (20, 40)
    assert region.max() < 64


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_a_region_is_clipped_to_the_image(mode):
    picture = decode(Image.fromarray(LEVELS).convert(mode))
    assert np.array_equal(grey(picture.crop((-5, 20, 15, 100))), LEVELS[20:, :10])
    with pytest.raises(ImageError, match="outside"):
        picture.crop((32, 0, 5, 5))
    with pytest.raises(InvalidInputError):
        picture.crop((0, 0, 0, 5))


@pytest.mark.parametrize("level", [0, 255])
def test_a_preview_shows_ink_of_either_colour_on_clear(level):
    preview = decode(np.dstack([np.full_like(BLOCKS, level), BLOCKS])).preview(24)
    assert (preview.mode, preview.size) == ("RGB", (24, 16))
    assert np.ptp(np.asarray(preview)) > 180


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty file"),
        (b"plain text", "not an image"),
        (saved(LEVELS)[:400], "cut off"),
        (saved(LEVELS)[:20], "cut off"),
        (saved(LEVELS, "JPEG")[:600], "cut off"),
        (b"PF\n2 2\n-1.0\n" + bytes(48), "colour PFM"),
        (b"%PDF-1.7", "PDF is damaged or cut off"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "damaged"),
        (saved(LEVELS, "JPEG").replace(b"\xc0\0\x0b\x08", b"\xc1\0\x0b\x0c"), "supported.*12-bit"),
        (saved(LEVELS, "EPS"), "PostScript"),
    ],
    ids=range(10),
)
def test_an_unreadable_file_is_refused_with_its_cause(content, cause, tmp_path):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ImageError, match=cause):
        decode(tmp_path / "a.png")


def test_what_is_not_a_file_is_refused(tmp_path):
    with pytest.raises(ImageError, match="no such file"):
        decode(tmp_path / "missing.png")
    with pytest.raises(ImageError, match="folder"):
        decode(tmp_path)
    assert pixel_count(tmp_path / "missing.png") == 0


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_named_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "a.png")
    with pytest.raises(ImageError, match="not a file"):
        decode(tmp_path / "a.png")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP", "TGA"])
def test_random_damage_gives_a_picture_or_one_line(kind):
    rng, sound, causes = np.random.default_rng(1), saved(LEVELS, kind), []
    for _ in range(60):
        content = bytearray(sound)
        for at in rng.integers(0, 200, 3):
            content[at] = rng.integers(256)
        try:
            decode(bytes(content[: rng.choice([150, len(content)])]), max_pixels=10**5)
        except ImageError as error:
            causes.append(str(error))
    assert causes
    assert all(len(cause.splitlines()) == 1 for cause in causes)


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    assert MAX_PIXELS > 7016 * 9921  # A3 at 600 dpi
    path = tmp_path / "huge.png"
    path.write_bytes(grey_png(30_000, 20_000, 8, b""))
    assert pixel_count(path) == 600_000_000
    for image, limit in ((path, MAX_PIXELS), (saved(LEVELS), 100), (LEVELS, 100)):
        with pytest.raises(ImageError, match="--max-pixels"):
            decode(image, max_pixels=limit)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG", "AVIF"])
def test_pillows_own_limit_does_not_apply(kind, monkeypatch):
    content = saved(Image.fromarray(LEVELS).convert("RGB"), kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert decode(content).crop((0, 0, 30, 20)).width == 30
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG"])
def test_a_file_past_both_limits_is_refused_by_ours(kind, monkeypatch, tmp_path):
    path = tmp_path / "page"
    path.write_bytes(saved(Image.fromarray(LEVELS), kind))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    with pytest.raises(ImageError, match=r"\((768|32x24); the limit is 100\): raise --max-pixels"):
        decode(path, max_pixels=100)
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize(
    "array",
    [
        BLOCKS > 0,
        BLOCKS / 255,
        BLOCKS.astype(np.int64) - 500,
        (BLOCKS.astype(np.uint16) * 16).astype(">u2"),
        np.asfortranarray(BLOCKS),
        BLOCKS[..., None],
        np.dstack([BLOCKS] * 3).astype(np.float16),
        np.dstack([BLOCKS / 255] * 3 + [np.ones(BLOCKS.shape)]),
    ],
)
def test_arrays_of_any_type_keep_their_contrast(array):
    assert np.array_equal(grey(decode(array)), BLOCKS)


@pytest.mark.parametrize(
    "wrong",
    [
        np.zeros(5),
        np.zeros((0, 5)),
        np.zeros((5, 5, 5)),
        np.array([[0, np.nan]]),
        np.array([[0, np.inf]]),
        np.zeros((3, 3), complex),
        None,
    ],
)
def test_what_is_no_image_is_a_wrong_argument(wrong):
    with pytest.raises(InvalidInputError):
        decode(wrong)


def test_the_list_of_formats_loads_no_image_library():
    code = (
        "import sys, indexer.reading.formats; sys.exit(bool({'PIL', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate", "group4"])
def test_a_damaged_tiff_is_refused_and_libtiff_prints_nothing(compression, capfd):
    pixels = np.kron(LEVELS > 127, np.ones((4, 4), bool))
    content = bytearray(saved(pixels, "TIFF", compression=compression))
    content[60:120] = np.random.default_rng(0).bytes(60)
    with pytest.raises(ImageError, match="damaged"):
        decode(bytes(content))
    assert capfd.readouterr().err == ""
    with suppress(OSError):
        Image.open(io.BytesIO(content)).load()
    assert capfd.readouterr().err, "other users of Pillow still hear from libtiff"
