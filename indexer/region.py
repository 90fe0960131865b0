"""Places in a file. Coordinates are pixels from the top left corner: x right, y down."""

from typing import NamedTuple

Box = tuple[int, int, int, int]  # x, y, width, height
Polygon = tuple[tuple[int, int], ...]  # its corners, each as x and y


class Region(NamedTuple):
    """A part of a file: one of its pages, a box on that page, and a polygon within that box.

    Pages count from 1. A file that holds a single picture has no page number.
    """

    page: int | None = None
    box: Box | None = None
    polygon: Polygon | None = None


WHOLE = Region()


def region_name(path: str, box: Box | None, page: int | None = None) -> str:
    """A path, followed by any page and box as a media fragment: `a.pdf#page=2&xywh=0,0,9,9`."""
    if box is None:
        return path if page is None else f"{path}#page={page}"
    return f"{path}#{'' if page is None else f'page={page}&'}xywh={box_text(box)}"


def box_text(box: Box) -> str:
    """`x,y,width,height`."""
    return ",".join(map(str, box))


def overlap(a: Box, b: Box) -> float:
    """The area that two boxes share, over the area that they cover."""
    across = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    down = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    shared = max(across, 0) * max(down, 0)
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)
