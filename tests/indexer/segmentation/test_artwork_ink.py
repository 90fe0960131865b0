import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from indexer.errors import NoShapeError
from indexer.reading.decode import decode
from indexer.segmentation.artwork import find_artwork
from indexer.segmentation.channels import coverage_of, rgba_of
from indexer.segmentation.foreground import pack_ink, unpack_ink

CLEAR = (0, 0, 0, 0)


def house(ground=CLEAR, tile=None, roof="#d03020", wall="#f0c040"):
    """128 pixels, with the house in the box (36, 34, 56, 56)."""
    image = Image.new("RGBA", (512, 512), ground)
    draw = ImageDraw.Draw(image)
    if tile:
        draw.rounded_rectangle((16, 16, 495, 495), tile, "#2050c0")
    draw.rectangle((168, 240, 343, 359), wall)
    draw.polygon([(144, 240), (367, 240), (290, 136), (220, 136)], roof)
    return image.resize((128, 128), Image.Resampling.BOX)


def found(image, **options):
    return find_artwork(decode(image), detail=48, **options)


def difference(a, b):
    a, b = (np.array(Image.fromarray(ink, "CMYK").resize((16, 16)), float) for ink in (a, b))
    return np.abs(a - b).mean() / 255


def jpeg(image):
    file = io.BytesIO()
    image.convert("RGB").save(file, "JPEG", quality=75)
    return Image.open(file)


def on_a_gradient():
    ramp = Image.linear_gradient("L").resize((128, 128))
    ground = Image.merge(
        "RGBA", [ramp.point(f) for f in ([0] * 256, range(256), *[[255] * 256] * 2)]
    )
    return Image.alpha_composite(ground, house())


def test_ink_is_cropped_and_keeps_its_colours():
    artwork = found(house())
    assert np.abs(np.subtract(artwork.box, (36, 34, 56, 56))).max() <= 2  # the eaves end in specks
    assert rgba_of(artwork.ink)[[10, 40], 24].tolist() == [[208, 48, 32, 255], [240, 192, 64, 255]]
    assert coverage_of(artwork.ink)[0, 0] == 0


@pytest.mark.parametrize(
    "image", [house("white"), house("#181c20"), jpeg(house("white")), on_a_gradient()]
)
def test_the_ground_makes_little_difference(image):
    assert difference(found(image).ink, found(house()).ink) < 0.04


def test_a_tight_crop_on_white_finds_its_ground_in_the_corners():
    assert difference(found(house("white").crop((36, 34, 92, 90))).ink, found(house()).ink) < 0.02


def test_artwork_that_fills_its_picture_is_kept_whole():
    flag = np.repeat(np.array([[[200, 0, 0], [250, 200, 0], [0, 0, 160]]], np.uint8), 30, axis=1)
    artwork = found(np.repeat(flag, 60, axis=0))
    assert artwork.box == (0, 0, 90, 60)
    assert coverage_of(artwork.ink).min() == 255


def test_a_sketch_on_unevenly_lit_paper_is_only_its_lines():
    y, x = np.ogrid[-1:1:200j, -1:1:200j]
    paper = Image.fromarray((235 - 30 * (x * x + y * y)).astype(np.uint8))
    ImageDraw.Draw(paper).line([(60, 140), (100, 50), (140, 140)], 30, 5)
    assert np.abs(np.subtract(found(paper).box, (58, 49, 85, 93))).max() <= 3


@pytest.mark.parametrize("corner", [60, 239])
@pytest.mark.parametrize("ground", [CLEAR, "white"])
def test_the_second_reading_of_a_tile_is_its_mark(corner, ground):
    tiled, bare = found(house(ground, corner)), found(house())
    assert tiled.box[2] >= 119
    assert np.abs(np.subtract(tiled.other.box, bare.box)).max() <= 2
    assert difference(tiled.other.ink, bare.ink) < 0.04
    assert np.array_equal(found(house(ground, corner), frames="drop").ink, tiled.other.ink)


def test_a_mark_that_is_cut_out_of_its_tile_is_found_too():
    mark = found(house(tile=239, roof=CLEAR, wall=CLEAR)).other
    assert np.abs(np.subtract(mark.box, found(house()).box)).max() <= 2


def test_a_bare_mark_and_an_empty_tile_have_one_reading():
    assert found(house()).other is None
    assert found(house(tile=60, roof="#2050c0", wall="#2050c0")).other is None


@pytest.mark.parametrize("colour", [CLEAR, "white", "red"])
@pytest.mark.parametrize("size", [(1, 1), (40, 2), (40, 30)])
def test_a_blank_picture_has_no_shape(colour, size):
    with pytest.raises(NoShapeError):
        found(Image.new("RGBA", size, colour))


def test_coloured_ink_is_packed_without_loss():
    for ink in (found(house()).ink, np.full((3, 5, 4), 255, np.uint8)):
        assert np.array_equal(unpack_ink(pack_ink(ink)), ink)
