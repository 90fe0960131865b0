"""An item in its place on the page: a stretch of its line, with a frame round it."""

from PIL import ImageDraw

from indexer.drawing.svg import jpeg_bytes
from indexer.reading.picture import Picture
from indexer.region import Box

WIDTH, HEIGHT = 880, 110  # of the picture, at most
HEIGHTS = 1.5  # the stretch is this many times as high as the item
FRAME = "#f2590d"


def surroundings(page: Picture, box: Box) -> bytes:
    """A JPEG of the stretch of a page round a box."""
    x, y, width, height = box
    down = min(round(HEIGHTS * height), page.height)
    across = min(max(down * WIDTH // HEIGHT, 2 * width), page.width)
    left = min(max(x + (width - across) // 2, 0), page.width - across)
    top = min(max(y + (height - down) // 2, 0), page.height - down)
    image = page.crop((left, top, across, down)).preview(min(WIDTH, HEIGHT * across // down) or 1)
    scale = image.width / across
    corners = (x - left, y - top, x - left + width, y - top + height)
    ImageDraw.Draw(image).rectangle([scale * n for n in corners], outline=FRAME, width=3)
    return jpeg_bytes(image)
