"""Places in a file. Coordinates are pixels from the top left corner: x right, y down."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from indexer.errors import check_count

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
SAME_BOX = 0.7  # the `overlap` from which a box that is drawn or found again is the same box


def asked_region(page: int | None, crop: Box | None) -> Region:
    """The region that a user's `page` and `crop` mean. The picture checks the box."""
    box = tuple(crop) if isinstance(crop, list) else crop
    return Region(None if page is None else check_count("page", page), box)


def on_pages(regions: Sequence[Region], pages: int) -> Sequence[Region]:
    """Regions as they are meant in a file of that many pages.

    Among several pages, the whole file means each of them, and a box without a page lies on the
    first. A single picture's only page has no number.
    """
    if pages == 1:
        return [region._replace(page=None) if region.page == 1 else region for region in regions]
    numbered = [region._replace(page=region.page or 1) for region in regions if region != WHOLE]
    named = {region.page for region in numbered}
    others = range(1, pages + 1) if WHOLE in regions else ()
    return numbered + [Region(page) for page in others if page not in named]


def region_name(path: str, box: Box | None, page: int | None = None) -> str:
    """A path, followed by any page and box as a media fragment: `a.pdf#page=2&xywh=0,0,9,9`."""
    if box is None:
        return path if page is None else f"{path}#page={page}"
    return f"{path}#{'' if page is None else f'page={page}&'}xywh={box_text(box)}"


def box_text(box: Box) -> str:
    """`x,y,width,height`."""
    return ",".join(map(str, box))


def shared_area(a: Any, b: Any) -> Any:
    """The area that two boxes share. Their four numbers may be arrays, for many pairs at once."""
    area = 1
    for axis in (0, 1):
        offset, length, other = a[axis] - b[axis], a[axis + 2], b[axis + 2]
        shared = (length + other - abs(offset) - abs(offset + length - other)) / 2
        area = area * shared * (shared > 0)
    return area


def overlap(a: Any, b: Any) -> Any:
    """The `shared_area` of two boxes, over the area that they cover."""
    shared = shared_area(a, b)
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)
