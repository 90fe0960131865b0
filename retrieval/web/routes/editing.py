"""The only routes that change anything. Each answers once its edit is committed."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import anyio.to_thread
from fastapi import APIRouter, Depends, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, StrictInt, ValidationError
from starlette.exceptions import HTTPException

from retrieval.web import replies
from retrieval.web.guard import read_body
from retrieval.web.routes.audit import Check
from retrieval.web.routes.parameters import Current, Served, summary_for

MOST_BYTES = 8 * 2**20  # the ids of a million items
LONGEST_LABEL = 1000

Body = TypeVar("Body", bound=BaseModel)
Result = TypeVar("Result")
Ids = Annotated[list[StrictInt], Field(min_length=1)]


class Relabelling(BaseModel, extra="forbid"):
    """`ids` get `label`, or none if it is null or blank. In the same edit, `strays` get none."""

    ids: list[StrictInt]
    label: Annotated[str, Field(max_length=LONGEST_LABEL)] | None
    strays: list[StrictInt] = []


class Dismissal(BaseModel, extra="forbid"):
    """The subjects of a finding, and the check that found it."""

    ids: Ids
    check: Check


async def _may_edit(request: Request, service: Served) -> None:
    if refusal := service.access.refusal_of(request.headers):
        raise HTTPException(403, refusal)
    # Another site can send this type only by leave of the server, which never gives any.
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "an edit is sent as application/json")


router = APIRouter(prefix="/edits", dependencies=[Depends(_may_edit)])


def _taking(model: type[BaseModel]) -> dict[str, Any]:
    """FastAPI would read a body of any length before asking who sent it, so the routes read it."""
    return {"requestBody": {"content": {"application/json": {"schema": model.model_json_schema()}}}}


async def _body(request: Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await read_body(request, MOST_BYTES, "edit"))
    except ValidationError as error:
        causes = [one | {"loc": one["loc"][:1] or ("body",)} for one in error.errors()[:3]]
        raise RequestValidationError(causes) from None


async def _committed(
    request: Request, service: Served, edit: Callable[[], Result]
) -> tuple[Result, replies.Summary]:
    """An edit has a thread of its own, so it neither waits behind searches nor holds them up."""
    return await anyio.to_thread.run_sync(
        lambda: (edit(), summary_for(request, service.view)), limiter=anyio.CapacityLimiter(1)
    )


@router.post("/label", openapi_extra=_taking(Relabelling))
async def label(request: Request, service: Served, view: Current) -> replies.Edited:
    """Label some items."""
    asked = await _body(request, Relabelling)
    name = asked.label and view.stored_text("label", asked.label.strip())
    labels = dict.fromkeys(asked.strays) | dict.fromkeys(asked.ids, name or None)
    if not labels:
        raise HTTPException(400, "ids: name at least one item")
    edit, after = await _committed(request, service, lambda: service.editor.relabel(labels))
    return replies.Edited(edit=edit, items=len(labels), index=after)


@router.post("/dismiss", openapi_extra=_taking(Dismissal))
async def dismiss(request: Request, service: Served, view: Current) -> replies.Edited:
    """Keep a finding out of later audits, for as long as its items keep their labels."""
    asked, editor = await _body(request, Dismissal), service.editor
    edit, after = await _committed(request, service, lambda: editor.dismiss(asked.ids, asked.check))
    return replies.Edited(edit=edit, items=len(set(asked.ids)), index=after)


@router.post("/undo")
async def undo(request: Request, service: Served, view: Current, edit: str) -> replies.Undone:
    """Take back an edit, except for the items that have been edited since."""
    counts, after = await _committed(request, service, lambda: service.editor.undo(edit))
    if counts is None:
        raise HTTPException(410, "that edit is undone already, or older than this server")
    return replies.Undone(items=counts[0], kept=counts[1], index=after)
