import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from indexer.errors import ImageError
from indexer.reading.decode import decode
from indexer.reading.document import open_document

SCAN = np.random.default_rng(0).integers(0, 256, (131, 97), dtype=np.uint8)
SQUARE = "72 72 144 144 re f"


def stream(entries, data):
    return f"<< {entries} /Length {len(data)} >>\nstream\n".encode() + data + b"\nendstream"


def image_of(pixels, codec="FlateDecode", size=None):
    height, width = size or pixels.shape[:2]
    space = "DeviceRGB" if pixels.ndim == 3 else "DeviceGray"
    entries = f"/Subtype /Image /Width {width} /Height {height} /ColorSpace /{space}"
    return stream(
        f"{entries} /BitsPerComponent 8 /Filter /{codec}", zlib.compress(pixels.tobytes())
    )


def page(drawing, width=612, height=792, image=b"null", entries=""):
    return f"/MediaBox [0 0 {width:.4f} {height:.4f}] {entries}", drawing, image


def scan(pixels, dpi, more="", entries="", **options):
    height, width = (side * 72 / dpi for side in pixels.shape[:2])
    drawing = f"q {width:.4f} 0 0 {height:.4f} 0 0 cm /Scan Do Q {more}"
    return page(drawing, width, height, image_of(pixels, **options), entries)


def pdf(*pages, trailer=""):
    kids = " ".join(f"{3 + 3 * number} 0 R" for number in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>".encode(),
    ]
    for entries, drawing, image in pages:
        at = len(objects) + 1
        font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
        parts = f"/Contents {at + 1} 0 R /Resources << {font} /XObject << /Scan {at + 2} 0 R >> >>"
        objects += [f"<< /Type /Page /Parent 2 0 R {entries} {parts} >>".encode()]
        objects += [stream("", drawing.encode()), image]
    content, table = b"%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table += f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer} >>\n"
    return content + f"{table}startxref\n{len(content)}\n%%EOF\n".encode()


@pytest.mark.parametrize("dpi", [72, 100, 150, 200, 204, 300, 400, 600, 1200])
def test_a_scanned_page_gives_its_images_own_pixels(dpi):
    picture = decode(pdf(scan(SCAN, dpi)))
    assert np.array_equal(picture.pixels, SCAN)
    assert picture.resolution == (None if dpi == 72 else pytest.approx(dpi / 25.4, rel=1e-3))


@pytest.mark.parametrize(("width", "height"), [(595, 842), (595.2, 841.92), (595.276, 841.89)])
def test_a_scan_is_not_resampled_where_its_pages_size_was_rounded(width, height):
    pixels = np.tile(SCAN, (14, 13))[:1754, :1240]
    content = pdf(page(f"{width} 0 0 {height} 0 0 cm /Scan Do", width, height, image_of(pixels)))
    assert np.array_equal(decode(content).pixels, pixels)


def test_ink_that_was_added_as_an_annotation_is_drawn():
    stroke = "/Subtype /Ink /Rect [0 0 72 72] /InkList [[9 36 63 36]] /C [0] /BS << /W 4 >>"
    pixels = decode(pdf(page("", 72, 72, entries=f"/Annots [<< {stroke} >>]"))).pixels
    assert (pixels[512, 512], pixels[100, 512]) == (0, 255)


def test_a_colour_scan_keeps_its_colours():
    colours = np.dstack([SCAN, SCAN[::-1], 255 - SCAN])
    assert np.array_equal(decode(pdf(scan(colours, 200))).pixels, colours)


@pytest.mark.parametrize("quarters", range(4))
def test_a_rotated_page_is_upright(quarters):
    picture = decode(pdf(scan(SCAN, 200, entries=f"/Rotate {90 * quarters}")))
    assert np.array_equal(picture.pixels, np.rot90(SCAN, -quarters))


def test_invisible_text_leaves_a_scan_as_it_is_and_a_backdrop_sets_no_resolution():
    hidden, shown = (f"BT /F 20 Tf {mode} Tr 9 9 Td (A) Tj ET" for mode in (3, 0))
    assert np.array_equal(decode(pdf(scan(SCAN, 100, hidden))).pixels, SCAN)
    assert decode(pdf(scan(SCAN, 20, shown))).width == 97 * 15


def test_a_vector_page_is_drawn_at_300_dpi_within_bounds_of_size():
    with open_document(pdf(page(SQUARE), page("2 2 9 9 re f", 24, 12), page("", 14000, 7000))) as d:
        letter, icon, poster = d.picture(1), d.picture(2), d.header(3)
    assert (letter.width, letter.height) == (2550, 3300)
    assert letter.resolution == pytest.approx(300 / 25.4)
    assert (letter.pixels < 128).sum() == (letter.crop((300, 2400, 600, 600)).pixels < 128).sum()
    assert (letter.pixels < 128).sum() == 600 * 600
    assert (icon.width, icon.height) == (1024, 512)
    assert poster.width * poster.height == pytest.approx(36e6, rel=1e-3)


def test_a_damaged_or_oversized_page_fails_alone(tmp_path):
    path = tmp_path / "book.pdf"
    broken, huge = scan(SCAN, 200, codec="DCTDecode"), scan(SCAN, 200, size=(60_000, 44_000))
    path.write_bytes(pdf(broken, huge, scan(SCAN, 200)))
    with open_document(path) as document:
        assert document.pages == 3
        for number, cause in ((1, "damaged"), (2, "--max-pixels"), (4, "it has 3 pages")):
            with pytest.raises(ImageError, match=cause):
                document.picture(number)
        assert np.array_equal(document.picture(3).pixels, SCAN)


def test_a_password_is_named_as_the_cause():
    keys = f"/O <{'ab' * 32}> /U <{'cd' * 32}>"
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 {keys} >> /ID [<01> <01>]"
    with pytest.raises(ImageError, match="needs a password"):
        decode(pdf(page(SQUARE), trailer=lock))


def test_threads_read_long_files_at_once():
    content = pdf(*(scan(np.roll(SCAN, shift), 200) for shift in range(40)))

    def read_all(_):
        with open_document(content) as document:
            pages = [document.picture(number + 1).pixels for number in range(document.pages)]
        return np.array_equal(pages, [np.roll(SCAN, shift) for shift in range(40)])

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(read_all, range(4)))
