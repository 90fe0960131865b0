import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

from indexer.errors import InvalidInputError, NoShapeError
from indexer.reading.decode import decode
from indexer.segmentation.assumptions import choose_polarity
from indexer.segmentation.foreground import find_foreground, pack_ink, unpack_ink


def drawn(draw, side=200):
    """Anti-aliased coverage from 0 to 1 of what `draw` puts on an 800-pixel square."""
    image = Image.new("L", (800, 800))
    draw(ImageDraw.Draw(image))
    return np.asarray(image.resize((side, side), Image.Resampling.BOX)) / 255


def dotted_letter(pen):
    pen.arc((200, 200, 600, 560), 0, 200, 255, 26)
    pen.line((588, 380, 560, 220), 255, 26)
    pen.ellipse((330, 250, 358, 278), 255)
    pen.ellipse((400, 620, 428, 648), 255)


def outline(pen):
    pen.ellipse((80, 150, 720, 650), None, 255, 10)
    pen.rectangle((300, 300, 500, 450), None, 255, 10)


def solid(pen):
    pen.polygon([(40, 60), (760, 30), (500, 400), (770, 760), (50, 740)], 255)


LETTER = drawn(dotted_letter)
DRAWINGS = {"letter": LETTER, "outline": drawn(outline), "solid": drawn(solid)}


def levels(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def painted(cover, ink=0, paper=255):
    cover = cover if np.isscalar(ink) else cover[..., None]
    return levels(np.multiply(ink, cover) + np.multiply(paper, 1 - cover))


def saved(pixels, kind="PNG", mode=None, **options):
    image, file = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(file, kind, **options)
    return file.getvalue()


def grainy(pixels, sigma):
    return levels(pixels + np.random.default_rng(0).normal(0, sigma, pixels.shape))


def lit(pixels, kind):
    y, x = np.mgrid[0 : 1 : len(pixels) * 1j, 0 : 1 : pixels.shape[1] * 1j]
    light = {
        "slope": 1 - 0.7 * x,
        "vignette": 1 - 1.2 * ((x - 0.4) ** 2 + (y - 0.5) ** 2),
        "shadow": 0.72 + 0.28 * np.tanh((x + y - 0.9) * 6),
    }[kind]
    return grainy(pixels * light, 2)


def dusty(cover, specks=40):
    cover, rng = cover.copy(), np.random.default_rng(2)
    clear = ~ndimage.binary_dilation((cover > 0) & (cover < 1), iterations=4)
    for y, x in rng.integers(0, len(cover), (specks, 2)):
        cover[y, x] = 1 - cover[y, x] if clear[y, x] else cover[y, x]
    return cover


def on_page(cover, width, height):
    page = np.zeros((height, width), np.float32)
    page[333 : 333 + len(cover), 777 : 777 + len(cover)] = cover
    return page


def bordered(cover, sides):
    page = np.pad(cover, 150)
    for turn in range(sides):
        view = np.rot90(page, turn)
        for y in range(len(view)):
            view[y, : 14 + y // 40] = 1
    return grainy(painted(page, 20, 235), 3)


def found(image, detail=128, **options):
    return find_foreground(decode(image), detail=detail, **options)


def parts(ink):
    return ndimage.label(ink > 127)[1]


def assert_same_drawing(ink, cover):
    """The same parts and holes, and each lies within 1.5% of the size from the other."""

    def square(values):
        ys, xs = np.nonzero(values > 127)
        box = (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)
        return np.asarray(Image.fromarray(values).resize((200, 200), 2, box)) > 127

    expected = levels(cover * 255)
    a, b = square(ink), square(expected)
    assert ndimage.distance_transform_edt(~a)[b].max() <= 3
    assert ndimage.distance_transform_edt(~b)[a].max() <= 3
    assert parts(ink) == parts(expected)
    assert parts(255 - np.pad(ink, 1)) == parts(255 - np.pad(expected, 1))


FORMS = {
    "negative": lambda c: painted(c, 255, 0),
    "black on clear": lambda c: saved(levels(np.dstack([0 * c] * 3 + [255 * c]))),
    "white on clear": lambda c: saved(levels(np.dstack([0 * c + 255, 255 * c]))),
    "translucent": lambda c: levels(np.dstack([0 * c, 90 * c])),
    "opaque alpha": lambda c: saved(painted(c), mode="RGBA"),
    "clear palette entry": lambda c: saved(painted(c > 0.5, 9, 3), mode="P", transparency=3),
    "colour palette": lambda c: saved(painted(c, (0, 0, 200), (255, 255, 0)), "GIF"),
    "twelve bits": lambda c: saved((4000 - 3500 * c).astype(np.uint16), "TIFF"),
    "sixteen bits": lambda c: saved((60000 - 900 * c).astype(np.uint16)),
    "float": lambda c: saved(c.astype(np.float32), "TIFF"),
    "zeros and ones": lambda c: saved((c > 0.5).astype(np.uint8)),
    "fax": lambda c: saved(c < 0.5, "TIFF", compression="group4"),
    "cmyk": lambda c: saved(painted(c), "JPEG", "CMYK"),
    "poor jpeg": lambda c: saved(painted(c), "JPEG", quality=15),
    "equal brightness": lambda c: painted(c, (230, 40, 40), (20, 150, 20)),
    "yellow": lambda c: painted(c, (255, 255, 0), (255, 255, 255)),
    "pencil": lambda c: grainy(painted(c, 200, 235), 2),
    "pencil and black dust": lambda c: np.minimum(
        painted(c, 200, 235), painted(dusty(0 * c, 9)) | (c > 0) * np.uint8(255)
    ),
    "grain": lambda c: grainy(painted(c, 90, 180), 11),
    "slope": lambda c: lit(painted(c, 100, 250), "slope"),
    "vignette": lambda c: lit(painted(c, 90, 240), "vignette"),
    "shadow": lambda c: lit(painted(c, 90, 240), "shadow"),
    "chalk in shade": lambda c: lit(painted(c, 240, 90), "vignette"),
    "dust": lambda c: painted(dusty(c)),
    "page": lambda c: saved(on_page(c, 2400, 1500) < 0.5),
    "jpeg page": lambda c: saved(painted(on_page(c, 3700, 900), 40, 230), "JPEG"),
    "border all round": lambda c: bordered(c, 4),
    "border on two sides": lambda c: bordered(c, 2),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("drawing", DRAWINGS)
def test_every_form_of_a_drawing_gives_its_ink(drawing, form):
    cover = DRAWINGS[drawing]
    assert_same_drawing(found(FORMS[form](cover), 256).ink, cover)


def test_ink_is_the_coverage_cropped_with_its_soft_edge():
    result = found(painted(LETTER))
    ys, xs = np.nonzero(LETTER)
    x, y, width, height = result.box
    assert result.box == (xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1)
    assert result.ink.dtype == np.uint8
    assert result.ink.flags.c_contiguous
    assert result.ink.flags.writeable
    assert np.abs(result.ink / 255 - LETTER[y : y + height, x : x + width]).mean() < 0.002


@pytest.mark.parametrize("form", ["page", "jpeg page"])
def test_the_box_is_in_the_originals_pixels(form):
    x, y, width, height = found(painted(LETTER)).box
    assert np.allclose(found(FORMS[form](LETTER)).box, (777 + x, 333 + y, width, height), atol=2)


def test_a_large_photograph_under_uneven_light():
    cover = drawn(dotted_letter, 1900)
    photograph = saved(lit(painted(cover, 90, 240), "shadow"), "JPEG", "RGB")
    assert_same_drawing(found(photograph).ink, LETTER)


@pytest.mark.parametrize(("kind", "ink"), [("PNG", 0), ("PNG", 1), ("JPEG", 0)])
@pytest.mark.parametrize("detail", [128, 512])
def test_hairlines_on_a_large_page_stay_whole(kind, ink, detail):
    page = Image.new("1", (4000, 3000), 1 - ink)
    pen = ImageDraw.Draw(page)
    pen.ellipse((300, 300, 3500, 2700), outline=ink)
    pen.line((1900, 300, 1300, 2615), ink)
    pen.ellipse((1500, 1300, 1800, 1600), ink)
    result = found(saved(np.asarray(page), kind), detail).ink
    assert detail - 2 <= max(result.shape) <= detail
    assert parts(result) == 1
    assert (ndimage.binary_fill_holes(result > 127).mean()) > 0.7


def test_a_faint_stroke_survives_beside_a_bold_one():
    page = np.full((60, 60), 255, np.uint8)
    page[10:50, 10:16], page[30:32, 16:50] = 0, 160
    ink = found(page).ink
    assert ink.shape == (40, 40)
    assert (ink[20:22, 9:] > 127).all()


def test_dust_on_a_large_page_does_not_hide_a_small_drawing():
    page, rng = on_page(LETTER, 3000, 2500) > 0.5, np.random.default_rng(3)
    for y, x, size in rng.integers((700, 0, 1), (2490, 2990, 6), (150, 3)):
        page[y : y + size, x : x + size] = True
    assert_same_drawing(found(~page).ink, LETTER)


def test_dust_as_wide_as_a_fine_pen_goes_and_the_dots_stay():
    page = np.pad(LETTER[::2, ::2] > 0.5, 80)
    clear, rng = ~ndimage.binary_dilation(page, iterations=4), np.random.default_rng(6)
    for y, x in rng.integers(0, 258, (80, 2)):
        page[y : y + 2, x : x + 2] |= clear[y, x]
    assert np.array_equal(found(~page).ink, found(LETTER[::2, ::2] <= 0.5).ink)


@pytest.mark.parametrize(("light", "ink"), [("shadow", 90), ("slope", 170)])
@pytest.mark.parametrize("side", [90, 250])
def test_bold_strokes_survive_in_the_shade(light, ink, side):
    cover = drawn(lambda pen: pen.ellipse((100, 100, 700, 700), None, 255, 110), side)
    result = found(lit(painted(cover, ink, 240), light), 256).ink
    assert (result > 127).sum() == pytest.approx(cover.sum(), rel=0.06)
    assert parts(result) == 1


def test_a_drawing_made_of_dots_is_not_dust():
    page = np.full((160, 160), 255, np.uint8)
    for angle in np.linspace(0, 2 * np.pi, 24, endpoint=False):
        y, x = int(80 + 40 * np.sin(angle)), int(80 + 40 * np.cos(angle))
        page[y : y + 3, x : x + 3] = 0
    assert parts(found(page).ink) == 24


def test_a_fine_stipple_is_still_ink_when_reduced():
    page = np.full((512, 512), 255, np.uint8)
    page[6:506:8, 6:506:8] = 0
    assert (found(page).ink > 127).mean() > 0.1


DISC = drawn(lambda pen: pen.ellipse((0, 0, 799, 799), 255))


@pytest.mark.parametrize(("disc", "logo"), [((240, 150, 0), 255), ((250, 250, 250), 30)])
def test_a_logo_painted_on_a_disc_equals_one_cut_out_of_it(disc, logo):
    icon = np.dstack([painted(LETTER, (logo,) * 3, disc), levels(255 * DISC)])
    assert_same_drawing(found(icon).ink, DISC - LETTER)


def test_black_and_white_cut_outs_give_the_same_ink_whatever_is_assumed():
    alpha = levels(255 * (DISC - LETTER))
    black, white = (found(np.dstack([0 * alpha + v, alpha]), assumed="dark") for v in (0, 255))
    assert np.array_equal(black.ink, white.ink)
    assert (black.polarity, white.polarity) == ("dark", "light")


def test_a_sheet_with_clear_corners_is_paper():
    sheet = drawn(lambda pen: pen.rounded_rectangle((0, 0, 799, 799), 60, 255))
    assert_same_drawing(found(np.dstack([painted(LETTER), levels(255 * sheet)])).ink, LETTER)


@pytest.mark.parametrize("clear", [True, False])
def test_strokes_of_several_colours_are_all_ink(clear):
    colours = np.zeros((200, 200, 3))
    colours[:, 100:] = (255, 230, 0)
    on_white = levels(colours * LETTER[..., None] + 255 * (1 - LETTER[..., None]))
    image = levels(np.dstack([colours, 255 * LETTER])) if clear else on_white
    assert_same_drawing(found(image).ink, LETTER)


WHITE = np.full((300, 300), 255, np.uint8)
BLANKS = {
    "white": WHITE,
    "black": 0 * WHITE,
    "small white": WHITE[:4, :4],
    "clear": np.zeros((50, 50, 4), np.uint8),
    "clear, hiding colour": np.dstack([painted(LETTER), 0 * painted(LETTER)]),
    "constant float": np.full((40, 40), 0.3),
    "scan": saved(grainy(WHITE - 20, 4), "JPEG"),
    "large scan": saved(grainy(np.full((1500, 2000), 235), 6), "JPEG"),
    "overexposed scan": grainy(WHITE, 4),
    "sixteen-bit scan": np.random.default_rng(0).normal(50000, 600, (90, 90)).astype(np.uint16),
    "unevenly lit": lit(WHITE - 20, "vignette"),
    "dust": painted(dusty(np.zeros((300, 300)))),
}


@pytest.mark.parametrize("blank", BLANKS)
def test_a_blank_has_no_shape(blank):
    with pytest.raises(NoShapeError, match="no shape found"):
        found(BLANKS[blank])


@pytest.mark.parametrize("shape", [(4, 4), (30, 3)])
def test_a_tight_crop_may_be_all_ink(shape):
    assert np.array_equal(found(np.zeros(shape, np.uint8)).ink, np.full(shape, 255))
    assert found(np.full(shape, 255, np.uint8), assumed="light").ink.shape == shape


def tight_glyphs():
    font = ImageFont.load_default(40)
    for character in "2345679ACGJKSVWXYacfkrstvxy?&":
        image = Image.new("L", (80, 80))
        ImageDraw.Draw(image).text((15, 10), character, 255, font, stroke_width=1)
        yield 255 - np.asarray(image.crop(image.getbbox()))


def test_tight_crops_are_right_in_a_mixed_folder():
    for glyph in tight_glyphs():
        dark, light = found(glyph), found(255 - glyph)
        assert (dark.polarity, light.polarity) == ("dark", "light")
        assert np.array_equal(dark.ink, light.ink)


@pytest.mark.parametrize("drawing", DRAWINGS)
def test_a_clear_image_overrules_its_collection(drawing):
    assert found(painted(DRAWINGS[drawing]), assumed="light").polarity == "dark"
    assert found(255 - painted(DRAWINGS[drawing]), assumed="dark").polarity == "light"


@pytest.mark.parametrize("assumed", ["dark", "light"])
def test_the_collection_decides_an_unclear_image(assumed):
    halves = np.tri(30, 30, dtype=bool)
    frame = np.pad(np.ones((30, 30), bool), 3)
    assert found(halves, assumed=assumed).polarity == assumed
    assert found(frame, assumed=assumed).polarity == assumed


def test_a_tight_crop_with_a_solid_side_has_no_scanner_border():
    bars = np.full((200, 200), 255, np.uint8)
    bars[:12, 20:180] = bars[95:107, 40:160] = bars[-12:] = 0
    assert parts(found(bars, assumed="dark").ink) == 3


def test_options_override_polarity_and_threshold():
    assert found(painted(LETTER), polarity="light").box == (0, 0, 200, 200)
    steps = np.pad(np.repeat([[0.1, 0.4, 0.7]], 10, 1).repeat(10, 0), 20, constant_values=0.9)
    for image in (steps, levels(steps * 255), (steps * 65535).astype(np.uint16)):
        widths = [(found(image, threshold=t).ink > 127).sum() / 10 for t in (0.2, 0.5, 0.8)]
        assert widths == [10, 20, 30]
        with pytest.raises(NoShapeError):
            found(image, threshold=0.05)


@pytest.mark.parametrize(
    "options", [{"polarity": "up"}, {"assumed": "auto"}, {"threshold": 2}, {"detail": 0}]
)
def test_wrong_options_are_refused(options):
    with pytest.raises(InvalidInputError):
        found(painted(LETTER), **options)


def test_a_collections_polarity_is_that_of_its_clear_images():
    dark = [found(glyph) for glyph in tight_glyphs()]
    light = [found(255 - glyph) for glyph in tight_glyphs()]
    assert choose_polarity(dark) == "dark"
    assert choose_polarity(light * 2 + dark[:1]) == "light"
    assert choose_polarity(dark + light[:8]) is None
    assert choose_polarity([]) is None


def test_any_small_image_gives_tight_ink_or_no_shape():
    rng, shapes = np.random.default_rng(4), 0
    for _ in range(400):
        size = *rng.choice([1, 2, 3, 9, 30, 140, 700], 2), rng.integers(1, 5)
        image = Image.fromarray(rng.integers(0, 256, (5, 5, 4), dtype=np.uint8))
        image = image.resize(size[:2], rng.choice([0, 2])).filter(ImageFilter.BoxBlur(rng.random()))
        try:
            result = found(np.asarray(image)[..., : size[2]])
        except NoShapeError:
            continue
        ink, (x, y, width, height), shapes = result.ink, result.box, shapes + 1
        assert ink.max() > 127
        assert max(ink.shape) <= 128
        assert all(side.any() for side in (ink[0], ink[-1], ink[:, 0], ink[:, -1]))
        assert 0 <= x < x + width <= size[0]
        assert 0 <= y < y + height <= size[1]
    assert shapes > 300


def test_packing_is_lossless_and_small():
    glyph = found(next(tight_glyphs())).ink
    noise = np.random.default_rng(5).integers(0, 256, (300, 511), dtype=np.uint8)
    for ink in (
        glyph,
        levels((glyph > 127) * 255),
        noise,
        levels((noise > 99) * 255),
        noise[:1, :1],
    ):
        restored = unpack_ink(pack_ink(ink))
        assert np.array_equal(restored, ink)
        assert restored.dtype == np.uint8
        assert restored.flags.writeable
    assert len(pack_ink(glyph)) < 400
    assert len(pack_ink(levels((glyph > 127) * 255))) < 120
