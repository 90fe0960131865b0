"""`serve`."""

import os
from contextlib import suppress
from typing import Annotated

import typer

from indexer.errors import ShapemoverError
from indexer.runtime.progress import silent
from retrieval.cli import app as shared
from retrieval.cli.app import DEFAULT_INDEX, app, opened
from retrieval.cli.terminal import counted, note

WEB_PACKAGES = ("anyio", "fastapi", "starlette", "uvicorn")
SECRET_VARIABLE = "SHAPEMOVER_SECRET"  # not an option, which other users could read in `ps`


@app.command()
def serve(
    directory: shared.IndexOption = DEFAULT_INDEX,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes any free one.")
    ] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen; by default only this machine.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also answer to this host name. May be repeated."),
    ] = None,
    edit: Annotated[
        bool, typer.Option("--edit", help="Let the page label items and act on the audit.")
    ] = False,
    max_pixels: shared.MaxPixelsOption = None,
    jobs: shared.JobsOption = None,
) -> None:
    """Serve a page on which to search, browse and label, and a JSON API."""
    try:
        from retrieval.web.server import Server
        from retrieval.web.view import Limits
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in WEB_PACKAGES:
            raise
        raise ShapemoverError(
            'serve needs the web extra: run `pip install ".[web]"` in shapemover\'s folder'
        ) from None

    limits = Limits(pixels=max_pixels or Limits.pixels)
    secret = os.environ.get(SECRET_VARIABLE) or None if edit else None
    with opened(directory, jobs) as index:
        server = Server(
            index,
            host=host,
            port=port,
            names=allow_host or (),
            limits=limits,
            edit=edit,
            secret=secret,
        )
    index.progress = silent
    if server.public:
        note(
            f"warning: listening on {host} with no password: "
            "anyone who can reach this machine can see every indexed image"
        )
    with suppress(KeyboardInterrupt):
        print(f"Serving {counted(len(index), 'image')} at {server.url} (Ctrl+C stops)", flush=True)
        if server.secret:
            print(f"To edit, open {server.url}#secret={server.secret}", flush=True)
        server.run()
