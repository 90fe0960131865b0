"""What the index holds: its classes, images, prototypes and labels."""

import io

from fastapi import APIRouter, Request, Response

from retrieval.export.formats import write_table
from retrieval.export.stored import stored_items
from retrieval.pictures import shape_svg
from retrieval.web import replies
from retrieval.web.routes.parameters import (
    PNG,
    SVG,
    Cached,
    Current,
    Filtered,
    Page,
    or_not_found,
    picture,
    summary_for,
)
from retrieval.web.view import matching

router = APIRouter()


@router.get("/index")
def summary(request: Request, view: Current) -> replies.Summary:
    """What the index holds now."""
    return summary_for(request, view)


@router.get("/classes")
def classes(view: Current, page: Page, containing: str = "") -> replies.ClassPage:
    """A page of the classes, with their prototypes."""
    return view.class_page(containing, page)


@router.get("/values")
def values(view: Current, page: Page, key: str, containing: str = "") -> replies.Values:
    """A page of the values that a key of `where` can take."""
    every = list(view.values(key))
    places = matching(every, containing)
    return replies.Values(total=len(places), values=[every[at] for at in places[page]])


@router.get("/images")
def images(view: Current, page: Page, filters: Filtered, inline: bool = False) -> replies.ImagePage:
    """A page of the images that pass the filters."""
    return view.image_page(filters, page, inline=inline)


@router.get("/images/{item}")
def image(view: Current, item: int) -> replies.Image:
    """One indexed image."""
    with or_not_found():
        return view.image(view.member(item))


@router.get("/images/{item}/thumbnail", response_class=Response)
def thumbnail(view: Current, item: int, cached: Cached) -> Response:
    """A small PNG of an indexed image."""
    with or_not_found():
        return picture(view.thumbnail(view.member(item)), PNG, cached)


@router.get("/prototypes/{item}/picture", response_class=Response)
def prototype_picture(view: Current, item: int, revision: str | None = None) -> Response:
    """An SVG of a prototype."""
    with or_not_found():
        return picture(shape_svg(view.written_prototype(item)), SVG, revision is not None)


@router.get("/labels.csv", response_class=Response)
def labels(view: Current) -> Response:
    """Every item's label, as a file that `index --labels` reads."""
    write_table(table := io.StringIO(), stored_items(view, view.members()), view.snapshot.settings)
    headers = {"Content-Disposition": 'attachment; filename="labels.csv"'}
    return Response(table.getvalue(), media_type="text/csv", headers=headers)
