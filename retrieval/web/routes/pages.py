"""The page viewer. A page is asked for by the id of any item on it, never by a file's name."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from indexer.drawing.svg import png_bytes
from retrieval.web import replies
from retrieval.web.routes.parameters import (
    BOX_FORM,
    JPEG,
    PNG,
    Cached,
    Current,
    Filtered,
    Page,
    box_of,
    or_not_found,
    page_of_item,
    picture,
)
from retrieval.web.sheets import sheet_page

OVERVIEW_SIDE, CROP_SIDE = 320, 480

Count = Annotated[int, Path(ge=0)]

router = APIRouter(prefix="/pages")


@router.get("")
def pages(view: Current, page: Page, filters: Filtered) -> replies.SheetPage:
    """Some of the pages and sheets on which an item passes the filters."""
    return sheet_page(view, filters, page)


@router.get("/{item}")
def opened(view: Current, item: int, filters: Filtered) -> replies.OpenSheet:
    """The page that an item lies on, with all of its items."""
    return page_of_item(view, item).opened(filters)


@router.get("/{item}/thumbnail", response_class=Response)
def overview(view: Current, item: int, cached: Cached) -> Response:
    """A small JPEG of that page."""
    page = page_of_item(view, item)
    return picture(page.scan.overview(OVERVIEW_SIDE), JPEG, cached and page.original is not None)


@router.get("/{item}/tiles/{level}/{column}/{row}", response_class=Response)
def tile(
    view: Current, item: int, level: Count, column: Count, row: Count, cached: Cached
) -> Response:
    """A JPEG of a square of that page."""
    page = page_of_item(view, item)
    with or_not_found():
        content = page.scan.tile(level, column, row)
    return picture(content, JPEG, cached and page.original is not None)


@router.get("/{item}/crop", response_class=Response)
def crop(view: Current, item: int, box: Annotated[str, Query(pattern=BOX_FORM)]) -> Response:
    """A small PNG of a box on that page."""
    part = page_of_item(view, item).scan.picture.crop(box_of(box))
    return picture(png_bytes(part.preview(CROP_SIDE)), PNG, False)
