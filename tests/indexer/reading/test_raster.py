import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from indexer.errors import ImageError
from indexer.reading.decode import decode
from indexer.reading.formats import MAX_FRAMES

LEVELS = np.random.default_rng(0).integers(0, 256, (24, 32), dtype=np.uint8)
LEVELS[0, :2] = 0, 255
COLOURS = np.dstack([LEVELS, LEVELS[::-1], 255 - LEVELS])


def saved(pixels, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def chunk(body):
    return (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)


def drawn(length):
    """A white frame with a black stroke of this length."""
    frame = np.full((64, 64), 255, np.uint8)
    frame[24:40, :length] = 0
    return frame


def stroke_length(picture):
    pixels = picture.pixels
    grey = pixels if isinstance(pixels, np.ndarray) else np.asarray(pixels.convert("L"))
    return (grey[32] < 128).sum()


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF"])
@pytest.mark.parametrize(
    ("lengths", "durations"),
    [
        ((0, 16, 40, 48), 60),
        ((0, 16, 40, 48), [3000, 60, 60, 60]),
        ((16, 48, 40, 16, 0), 60),
        ((16, 56, 48), 60),
        ((16, 48, 56), [60, 2000, 60]),
    ],
    ids=["drawn", "after a pause", "then erased", "with a pen that leaves", "held"],
)
def test_an_animation_gives_its_finished_picture(kind, lengths, durations):
    rest = [Image.fromarray(drawn(length)) for length in lengths[1:]]
    content = saved(drawn(lengths[0]), kind, save_all=True, append_images=rest, duration=durations)
    assert stroke_length(decode(content)) == 48


def test_an_animation_on_a_clear_ground_gives_its_finished_picture():
    first, *rest = (np.dstack([drawn(64) * 0] * 3 + [255 - drawn(n)]) for n in (0, 48, 16))
    content = saved(first, save_all=True, append_images=[*map(Image.fromarray, rest)])
    assert np.array_equal(decode(content).pixels.getchannel("A"), 255 - drawn(48))


@pytest.mark.parametrize(
    ("side", "frames", "cause"),
    [(1, 50 * MAX_FRAMES, "too many frames"), (2000, 900, "900 frames.*--max-pixels")],
)
def test_an_animation_that_is_too_long_is_refused_unplayed(side, frames, cause):
    screen = b"GIF89a" + struct.pack("<HHB2x", side, side, 0x80) + bytes(3) + b"\xff" * 3
    frame = b",\0\0\0\0\1\0\1\0\0\2\2D\1\0"
    with pytest.raises(ImageError, match=cause):
        decode(screen + frame * frames + b";")


@pytest.mark.parametrize(
    ("colour_type", "channels"), [(2, [0, 1, 2]), (6, [0, 1, 2, 3]), (4, [0, 3])]
)
def test_twelve_bits_in_a_deep_colour_png_keep_their_contrast(colour_type, channels):
    samples = np.dstack([COLOURS * np.uint16(16), (LEVELS > 99) * 4095])[..., channels]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    header = b"IHDR" + struct.pack(">IIBB3x", 32, 24, 16, colour_type)
    chunks = map(chunk, (header, b"IDAT" + zlib.compress(rows), b"IEND"))
    pixels = np.asarray(decode(b"\x89PNG\r\n\x1a\n" + b"".join(chunks)).pixels)
    expected = np.dstack([COLOURS, (LEVELS > 99) * 255])
    assert np.array_equal(pixels[..., channels], expected[..., channels])


@pytest.mark.parametrize("start", [b"zTXtnote\0\0", b"iTXtnote\0\1\0\0\0", b"iCCPprofile\0\0"])
@pytest.mark.parametrize("at", [33, -12], ids=["before the pixels", "after them"])
def test_long_metadata_in_a_png_is_passed_over(start, at):
    plain, limit = saved(COLOURS, dpi=(300, 300)), PngImagePlugin.MAX_TEXT_CHUNK
    picture = decode(plain[:at] + chunk(start + zlib.compress(b"x" * 3 * limit)) + plain[at:])
    assert np.array_equal(picture.pixels, COLOURS)
    assert picture.resolution


@pytest.mark.parametrize("rle", [False, True])
def test_a_tga_whose_fourth_byte_is_unused_is_opaque(rle):
    content = saved(np.dstack([COLOURS, 0 * LEVELS]), "TGA", rle=rle)
    assert np.array_equal(decode(content).pixels, COLOURS)


def test_a_heic_is_read_upright_and_refused_if_cut_off():
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    photo = pillow_heif.from_bytes("L", (64, 64), drawn(48).tobytes())
    photo.save(file, exif=exif.tobytes(), quality=90)
    upright = np.asarray(decode(file.getvalue()).preview(64).convert("L"))
    assert np.array_equal(upright < 128, np.rot90(drawn(48), -1) < 128)
    with pytest.raises(ImageError, match="cut off"):
        decode(file.getvalue()[:-90])


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP"])
@pytest.mark.parametrize("pixels", [LEVELS, COLOURS], ids=["grey", "colour"])
def test_only_a_true_resolution_is_kept(kind, pixels):
    region = decode(saved(pixels, kind, dpi=(300, 300))).crop((1, 1, 5, 5))
    assert region.resolution == pytest.approx(300 / 25.4, rel=1e-3)
    for options in ({}, {"dpi": (72, 72)}, {"dpi": (96, 96)}, {"dpi": (1, 1)}, {"dpi": (300, 1)}):
        picture = decode(saved(pixels, kind, **options))
        assert (picture.resolution, picture.width, picture.height) == (None, 32, 24)
    assert decode(saved(pixels, kind, dpi=(200, 100))).height == 48


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_a_cameras_resolution_is_not_a_true_one(kind):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x829D] = 2.8
    assert decode(saved(COLOURS, kind, dpi=(300, 300), exif=exif.tobytes())).resolution is None


def test_a_drafted_jpeg_has_the_originals_resolution():
    draft = decode(saved(np.zeros((16, 2000), np.uint8), "JPEG", dpi=(254, 254)))
    assert draft.in_full
    assert draft.resolution == draft.crop((0, 0, 9, 9)).resolution == pytest.approx(10)


def test_a_formats_library_is_imported_only_when_it_is_met():
    code = (
        "import sys, indexer.reading.memory; from indexer.reading.decode import decode;"
        "decode(sys.stdin.buffer.read());"
        "sys.exit(bool({'pypdfium2', 'pillow_heif', 'PIL.WebPImagePlugin'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], input=saved(COLOURS)).returncode == 0
