"""What several routes take, and how they answer with a picture."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from starlette.exceptions import HTTPException

from indexer.errors import InvalidInputError
from indexer.region import Box
from indexer.runtime.progress import Progress
from indexer.runtime.threads import job_count
from retrieval.web import replies
from retrieval.web.service import Service
from retrieval.web.sheets import PageOf
from retrieval.web.view import Filters, PinnedIndex

MOST_A_PAGE = 200
JPEG, PNG, SVG = "image/jpeg", "image/png", "image/svg+xml"
BOX_FORM = r"^[0-9]{1,7}(,[0-9]{1,7}){3}$"


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]


def _current(
    service: Served, revision: str | None = None, identity: str | None = None
) -> PinnedIndex:
    view = service.view
    if revision not in (None, view.revision):
        raise HTTPException(409, "the collection has changed since that revision")
    if identity not in (None, view.identity):
        raise HTTPException(409, "the index has been rebuilt meanwhile")
    return view


async def _page(
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=MOST_A_PAGE)] = 50,
) -> slice:
    return slice(offset, offset + limit)


async def _filters(
    label: str | None = None,
    where: Annotated[list[str] | None, Query()] = None,
    unlabelled: bool = False,
) -> Filters:
    return Filters(label, where or (), unlabelled)


Current = Annotated[PinnedIndex, Depends(_current)]
Page = Annotated[slice, Depends(_page)]
Filtered = Annotated[Filters, Depends(_filters)]


def _caching(view: Current, item: int, key: str | None = None, revision: str | None = None) -> bool:
    if key is not None and key != view.key_of(item):
        raise HTTPException(409, "that id no longer stands for the same image")
    return key is not None or revision is not None


Cached = Annotated[bool, Depends(_caching)]
"""An id may mean another image in a new index, so a URL is cached only with a key or revision."""


def picture(content: bytes | str, kind: str, cached: bool) -> Response:
    """A reply that is a picture."""
    caching = "private, max-age=86400, immutable" if cached else "no-store"
    return Response(content, media_type=kind, headers={"Cache-Control": caching})


def box_of(text: str) -> Box:
    """The box of a text that has `BOX_FORM`."""
    x, y, width, height = map(int, text.split(","))
    return x, y, width, height


def page_of_item(view: PinnedIndex, item: int) -> PageOf:
    """The page that an item lies on."""
    with or_not_found():
        return PageOf.find(view, item)


def summary_for(request: Request, view: PinnedIndex) -> replies.Summary:
    """What the index holds, and whether this client may edit it."""
    access = request.app.state.service.access
    if not access.enabled:
        return view.summary("off")
    return view.summary("locked" if access.refusal_of(request.headers) else "on")


def in_background(
    service: Service,
    view: PinnedIndex,
    key: Hashable,
    work: Callable[[PinnedIndex], Any],
    *,
    again: bool = False,
) -> Any:
    """The result of a long job, or `Working`. It leaves a core to searches and edits."""

    def run(progress: Progress) -> Any:
        own = PinnedIndex(view, view.snapshot, view.limits)
        own.jobs, own.progress = max(job_count(view.jobs) - 1, 1), progress
        return work(own)

    return service.jobs.result(key, run, "Starting", again=again)


@contextmanager
def or_not_found() -> Iterator[None]:
    """Within this, a wrong argument is an id that stands for nothing."""
    try:
        yield
    except InvalidInputError as error:
        raise HTTPException(404, str(error)) from None
