"""Searching, and showing why a hit matches."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from indexer.errors import InvalidInputError
from indexer.reading.decode import ImageLike
from indexer.region import WHOLE, Region
from indexer.shape import Shape
from indexer.store.records import Member
from retrieval.pictures import hit_svg, shape_svg
from retrieval.web import replies
from retrieval.web.guard import read_body
from retrieval.web.routes.parameters import (
    BOX_FORM,
    SVG,
    Current,
    Filtered,
    Served,
    box_of,
    or_not_found,
    page_of_item,
)
from retrieval.web.view import PinnedIndex

MOST_HITS = 200
MATCH_WIDTH = 560

router = APIRouter()


async def _upload(request: Request, service: Served) -> bytes:
    return await read_body(request, service.limits.bytes)


@dataclass(frozen=True)
class _Asked:
    """What to look for: the image file in the body, an indexed `image`, a `prototype`, or a `box`
    on the page of the item `on`."""

    content: Annotated[bytes, Depends(_upload)]
    image: int | None = None
    prototype: int | None = None
    on: int | None = None
    box: Annotated[str | None, Query(pattern=BOX_FORM)] = None

    def subject(self, view: PinnedIndex) -> tuple[ImageLike | Shape | Member, Region]:
        given = (self.content or None, self.image, self.prototype, self.on)
        if given.count(None) != len(given) - 1 or (self.on is None) != (self.box is None):
            raise InvalidInputError(
                "give one query: an image file as the body, image, prototype, or on and box"
            )
        if self.on is not None and self.box is not None:
            return page_of_item(view, self.on).image_with(box_of(self.box))
        with or_not_found():
            if self.image is not None:
                return view.member(self.image), WHOLE
            if self.prototype is not None:
                return view.prototype_shape(self.prototype), WHOLE
        return self.content, WHOLE

    def shape(self, view: PinnedIndex) -> Shape:
        subject, region = self.subject(view)
        if isinstance(subject, Member):
            return view.stored_shape(subject.id)
        if isinstance(subject, Path):
            return view.shape_on_page(subject, region)
        return subject if isinstance(subject, Shape) else view.read_shape(subject, region)


Asked = Annotated[_Asked, Depends()]


@router.post("/search")
def search(
    asked: Asked,
    view: Current,
    filters: Filtered,
    k: Annotated[int, Query(ge=1, le=MOST_HITS)] = 10,
    method: str = "rerank",
    inline: bool = False,
) -> replies.Results:
    """The images nearest to a query."""
    shape, without = asked.shape(view), asked.image
    return view.search(shape, k=k, method=method, filters=filters, without=without, inline=inline)


@router.post("/match", response_class=Response)
def match(asked: Asked, view: Current, hit: int) -> Response:
    """An SVG of the match between a query and the item `hit`, drawn on their images."""
    with or_not_found():
        other = view.member(hit)
    (subject, region), shape = asked.subject(view), asked.shape(view)
    drawn = hit_svg(view, subject, other, MATCH_WIDTH, shape=shape, region=region)
    return Response(drawn, media_type=SVG)


@router.post("/shape", response_class=Response)
def shape(asked: Asked, view: Current) -> Response:
    """An SVG of a query's Shape."""
    return Response(shape_svg(asked.shape(view)), media_type=SVG)
