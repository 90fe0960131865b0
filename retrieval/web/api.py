"""The routes of the JSON API, and the application that serves them with the page."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from indexer.errors import ImageError, InvalidInputError, SettingsError, StoreError, UnlabelledError
from indexer.shape import Shape
from retrieval.index import Index
from retrieval.pictures import match_svg, shape_svg
from retrieval.reports.page import render
from retrieval.web import replies
from retrieval.web.guard import Guard, Hosts, read_body, refusal
from retrieval.web.view import Limits, PinnedIndex

MOST_HITS = MOST_A_PAGE = 200
STATIC = Path(__file__).with_name("static")
PNG, SVG = "image/png", "image/svg+xml"
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": SVG}

router = APIRouter(prefix="/api")


class Latest:
    """The PinnedIndex of an index's latest state."""

    def __init__(self, index: Index, limits: Limits) -> None:
        self.index, self.limits = index, limits
        self._view = PinnedIndex(index, index.snapshot, limits)

    @property
    def view(self) -> PinnedIndex:
        view, snapshot = self._view, self.index.snapshot
        if view.snapshot is not snapshot:
            view = self._view = PinnedIndex(self.index, snapshot, self.limits)
        return view


class PageFiles(StaticFiles):
    """Files whose types are not left to the system.

    Windows' registry often calls .js plain text, which a browser will not run.
    """

    def file_response(self, full_path: Any, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *arguments, **options)
        if kind := MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = f"{kind}; charset=utf-8"
        return response


def create_app(index: Index, *, hosts: Hosts, limits: Limits) -> ASGIApp:
    """The page and the API for `index`, behind the guard."""
    app = FastAPI(
        title="shapemover",
        openapi_url="/api/openapi.json",
        docs_url=None,  # both documentation pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.latest = Latest(index, limits)
    app.include_router(router)
    for kind in _EXPECTED:
        app.add_exception_handler(kind, _explain)
    app.add_exception_handler(Exception, _explain)
    style = render("style.css")
    app.add_route("/", lambda _: FileResponse(STATIC / "index.html", media_type="text/html"))
    app.add_route("/static/reports.css", lambda _: Response(style, media_type="text/css"))
    app.mount("/static", PageFiles(directory=STATIC))
    return Guard(app, hosts)


def _current(request: Request, revision: str | None = None) -> PinnedIndex:
    view: PinnedIndex = request.app.state.latest.view
    if revision not in (None, view.revision):
        raise HTTPException(409, "the collection has changed since that revision")
    return view


async def _upload(request: Request) -> bytes:
    return await read_body(request, request.app.state.latest.limits.bytes)


async def _page(
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=MOST_A_PAGE)] = 50,
) -> slice:
    return slice(offset, offset + limit)


Current = Annotated[PinnedIndex, Depends(_current)]
Page = Annotated[slice, Depends(_page)]


@dataclass(frozen=True)
class _Asked:
    """What to look for: the image file in the body, an indexed `image` or a `prototype`."""

    content: Annotated[bytes, Depends(_upload)]
    image: int | None = None
    prototype: int | None = None

    def shape(self, view: PinnedIndex) -> Shape:
        if bool(self.content) + (self.image is not None) + (self.prototype is not None) != 1:
            raise InvalidInputError("give one query: an image file as the body, image or prototype")
        with _or_not_found():
            if self.image is not None:
                return view.stored_shape(self.image)
            if self.prototype is not None:
                return view.prototype_shape(self.prototype)
        return view.uploaded_shape(self.content)


Asked = Annotated[_Asked, Depends()]


@router.get("/index")
def summary(view: Current) -> replies.Summary:
    """What the index holds now."""
    return view.summary()


@router.post("/search")
def search(
    asked: Asked,
    view: Current,
    k: Annotated[int, Query(ge=1, le=MOST_HITS)] = 10,
    method: str = "rerank",
    label: str | None = None,
    inline: bool = False,
) -> replies.Results:
    """The images nearest to the image file in the body, an indexed `image` or a `prototype`."""
    shape = asked.shape(view)
    return view.search(shape, k=k, method=method, label=label, without=asked.image, inline=inline)


@router.post("/match", response_class=Response)
def match(asked: Asked, view: Current, hit: int) -> Response:
    """An SVG of the transport plan between a query and the indexed image `hit`."""
    with _or_not_found():
        other = view.stored_shape(hit)
    return Response(match_svg(view.snapshot.stack.recipe, asked.shape(view), other), media_type=SVG)


@router.post("/shape", response_class=Response)
def shape(asked: Asked, view: Current) -> Response:
    """An SVG of a query's Shape."""
    return Response(shape_svg(asked.shape(view)), media_type=SVG)


@router.get("/classes")
def classes(view: Current, page: Page, containing: str = "") -> replies.ClassPage:
    """A page of the classes, with their prototypes."""
    return view.class_page(containing, page)


@router.get("/images")
def images(view: Current, page: Page, label: str | None = None) -> replies.ImagePage:
    """A page of the images, or of one class."""
    return view.image_page(label, page)


@router.get("/images/{item}")
def image(view: Current, item: int) -> replies.Image:
    """One indexed image."""
    with _or_not_found():
        return view.image(view.member(item))


@router.get("/images/{item}/thumbnail", response_class=Response)
def thumbnail(view: Current, item: int, revision: str | None = None) -> Response:
    """A small PNG of an indexed image."""
    with _or_not_found():
        return _picture(view.thumbnail(view.member(item)), PNG, revision)


@router.get("/prototypes/{item}/picture", response_class=Response)
def prototype_picture(view: Current, item: int, revision: str | None = None) -> Response:
    """An SVG of a prototype."""
    with _or_not_found():
        return _picture(shape_svg(view.written_prototype(item)), SVG, revision)


def _picture(content: bytes | str, kind: str, revision: str | None) -> Response:
    """An id may mean another image in a new index, so only a URL with a revision is cached."""
    caching = "no-store" if revision is None else "private, max-age=86400, immutable"
    return Response(content, media_type=kind, headers={"Cache-Control": caching})


@contextmanager
def _or_not_found() -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise HTTPException(404, str(error)) from None


_EXPECTED = (
    HTTPException,
    RequestValidationError,
    InvalidInputError,
    UnlabelledError,
    ImageError,
    SettingsError,
    StoreError,
)


async def _explain(request: Request, error: Exception) -> Response:
    """An error as JSON. Messages that may name this machine's folders go only to the log."""
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            causes = (f"{cause['loc'][-1]}: {cause['msg']}" for cause in error.errors())
            return refusal(400, "; ".join(causes))
        case InvalidInputError() | UnlabelledError():
            return refusal(400, str(error))
        case ImageError():
            return refusal(422, str(error))
        case SettingsError():
            return refusal(503, str(error))
        case StoreError():
            logging.getLogger("shapemover").warning("warning: %s", error)
            return refusal(503, "the index cannot be read at the moment")
    return refusal(500, "the server failed: its terminal says why")
