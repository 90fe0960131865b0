"""An image as a tile, plain or with its foreground and points drawn on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from indexer.drawing.marks import PAPER, Area, Bitmap, Drawing, Mark, Strokes, Text
from indexer.pipeline.parts import PagePart
from indexer.reading.picture import Picture
from indexer.region import Box
from indexer.segmentation.channels import coverage_of
from indexer.segmentation.rings import rings_of
from retrieval.pictures.reading import Reading

GROUND, TINT, POINT = "#eceff3", "#3d8bf0", "#f2590d"
SET_ASIDE = "#c026d3"
MOST_LARGE_NUMBERS = 80
TINT_OPACITY = 0.62
FADE = 0.45  # how far the image is blended into white, so that marks show on any colour
MARGIN = 0.05  # of the side: ink often touches the image's edge
CLOSE_UP = 0.5  # ink that spans less of the image than this is shown enlarged


@dataclass(frozen=True, eq=False)
class _Tile:
    """A region of a picture, centred in a square."""

    region: Box
    side: int

    @property
    def scale(self) -> float:
        return self.side * (1 - 2 * MARGIN) / max(self.region[2:])

    def at(self, pixels: np.ndarray | tuple[int, ...]) -> np.ndarray:
        centre = np.add(self.region[:2], np.divide(self.region[2:], 2))
        return (np.asarray(pixels) - centre) * self.scale + self.side / 2

    def outline(self, corners: np.ndarray, colour: str, width: float = 1) -> Strokes:
        places = self.at(corners)
        return Strokes(places, np.roll(places, 1, axis=0), width, colour)

    def backdrop(self, image: Image.Image) -> list[Mark]:
        (x, y), (width, height) = self.at(self.region[:2]), np.multiply(self.region[2:], self.scale)
        return [ground(self.side, self.side), Bitmap(x, y, width, height, image)]


def ground(width: int, height: int, colour: str = GROUND) -> Area:
    """A rectangle that covers a drawing."""
    return Area([_corners((0, 0, width, height))], colour)


def source_drawing(
    picture: Picture, side: int, box: Box | None = None, set_aside: Sequence[Box] = ()
) -> Drawing:
    """The whole picture, with a frame around `box` and each that was `set_aside`."""
    tile = _Tile((0, 0, picture.width, picture.height), side)
    marks = tile.backdrop(picture.preview(2 * side))
    marks += [tile.outline(_corners(box), TINT)] if box else []
    marks += [tile.outline(_corners(each), SET_ASIDE) for each in set_aside]
    return Drawing(side, side, marks, "The image")


def parts_drawing(page: Picture, parts: Sequence[PagePart], side: int, *, traced: bool) -> Drawing:
    """A page with what was found on it, numbered: outlines if `traced`, or else boxes."""
    tile = _Tile((0, 0, page.width, page.height), side)
    marks = tile.backdrop(page.preview(2 * side))
    size = 15 if len(parts) <= MOST_LARGE_NUMBERS else 6
    for number, (region, _, found) in enumerate(parts, 1):
        box = region.box or found.box
        rings = rings_of(found.ink)[:1] if traced else []
        corners = box[:2] + rings[0] * box[2:] / found.ink.shape[1::-1] if rings else _corners(box)
        marks.append(tile.outline(corners, POINT, 2 if traced else 1))
        x, y = tile.at(box[:2]) + np.multiply(box[2:], tile.scale / 2 * traced)
        if traced:
            marks.append(Strokes.dots(np.array([[x, y - size / 3]]), 1.7 * size, PAPER))
        marks.append(Text(x, y, str(number), 4 * size, size, TINT, "middle" if traced else "start"))
    return Drawing(side, side, marks, f"The {len(parts):,} items that were found")


def overlay_drawing(reading: Reading, side: int) -> Drawing:
    """The picture, faded, with its foreground in blue and the Shape's points in orange."""
    picture, found = reading.picture, reading.foreground
    region = _region(picture, found.box)
    whole = region[2:] == (picture.width, picture.height)
    tile, shown = _Tile(region, side), picture if whole else picture.crop(region)

    # Small images are enlarged first, so that the ink can be placed to within a screen's pixel.
    zoom = tile.scale * (2 if tile.scale < 1 else 1)
    size = max(round(region[2] * zoom), 1), max(round(region[3] * zoom), 1)
    image = shown.preview(2 * side).convert("L").resize(size, Image.Resampling.BICUBIC)
    image = Image.blend(image, Image.new("L", size, 255), FADE).convert("RGB")
    x, y, width, height = (round(n * zoom) for n in np.subtract(found.box, (*region[:2], 0, 0)))
    cover = Image.fromarray(coverage_of(found.ink)).resize(
        (max(width, 1), max(height, 1)), Image.Resampling.BILINEAR
    )
    image.paste(TINT, (x, y), cover.point(lambda level: round(level * TINT_OPACITY)))

    places, weights = tile.at(reading.places), reading.shape.weights
    widths = np.sqrt(weights * side) * 2.3
    dots = [Strokes.dots(places, widths + 1.6 * (widths > 0), PAPER)]
    dots.append(Strokes.dots(places, widths, POINT))
    return Drawing(side, side, [*tile.backdrop(image), *dots], "The foreground and the points")


def _region(picture: Picture, box: Box) -> Box:
    """The whole picture, or the surroundings of ink that is small in it."""
    x, y, width, height = box
    if max(width, height) >= CLOSE_UP * max(picture.width, picture.height):
        return 0, 0, picture.width, picture.height
    margin = max(width, height) // 5 + 1
    left, top = max(x - margin, 0), max(y - margin, 0)
    right, bottom = min(x + width + margin, picture.width), min(y + height + margin, picture.height)
    return left, top, right - left, bottom - top


def _corners(box: Box) -> np.ndarray:
    return np.array(box[:2]) + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * box[2:]
