"""The application: the page's files, the routes of the API, and the form that errors take."""

import logging
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from indexer.errors import (
    ImageError,
    IndexBusyError,
    InvalidInputError,
    SettingsError,
    StoreError,
    UnlabelledError,
)
from retrieval.reports.page import render
from retrieval.web.guard import Guard, Hosts, refusal
from retrieval.web.routes import audit, browsing, clusters, editing, pages, searching
from retrieval.web.routes.parameters import SVG
from retrieval.web.service import Service

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": SVG}


class PageFiles(StaticFiles):
    """Files whose types are not left to the system.

    Windows' registry often calls .js plain text, which a browser will not run.
    """

    def file_response(self, full_path: Any, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *arguments, **options)
        if kind := MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = f"{kind}; charset=utf-8"
        return response


def create_app(service: Service, hosts: Hosts) -> ASGIApp:
    """The page and the API, behind the guard."""
    app = FastAPI(
        title="shapemover",
        openapi_url="/api/openapi.json",
        docs_url=None,  # both documentation pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.service = service
    for routes in (searching, browsing, pages, clusters, audit, editing):
        app.include_router(routes.router, prefix="/api")
    for kind in (*_EXPECTED, Exception):
        app.add_exception_handler(kind, _explain)
    style = render("style.css")
    app.add_route("/", lambda _: FileResponse(STATIC / "index.html", media_type="text/html"))
    app.add_route("/static/reports.css", lambda _: Response(style, media_type="text/css"))
    app.mount("/static", PageFiles(directory=STATIC))
    return Guard(app, hosts)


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
        case IndexBusyError():
            return refusal(423, "another program is updating the index: try again when it is done")
        case StoreError():
            use = "written" if request.url.path.startswith("/api/edits") else "read"
            logging.getLogger("shapemover").warning("warning: %s", error)
            return refusal(503, f"the index cannot be {use} at the moment")
    return refusal(500, "the server failed: its terminal says why")
