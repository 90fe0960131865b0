"""`serve`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from indexer.errors import ShapemoverError
from indexer.runtime.progress import silent
from retrieval.cli import options as shared
from retrieval.cli.app import app, opened
from retrieval.cli.help import option
from retrieval.cli.terminal import counted, note

WEB_PACKAGES = ("anyio", "fastapi", "starlette", "uvicorn")
SECRET_VARIABLE = "SHAPEMOVER_SECRET"  # not an option, which other users could read in `ps`


@app.command(examples=["--edit"])
@shared.index
@option("--edit", is_flag=True, help="Let the page change labels and act on the audit.")
@option(
    "--port",
    type=shared.Integer(0, 65535),
    default=8000,
    metavar="N",
    help="The port; 0 takes any free one.",
)
@option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Where to listen. Whoever can reach it can see every indexed image.",
)
@option(
    "--allow-host", multiple=True, metavar="NAME", help="Also answer to this host name. Repeatable."
)
@shared.max_pixels
@shared.jobs
def serve(
    directory: Path,
    edit: bool,
    port: int,
    host: str,
    allow_host: Sequence[str],
    max_pixels: int | None,
    jobs: int | None,
) -> None:
    """Search, browse and label in a browser, or through a JSON API.

    If others can reach it, edits need a secret: SHAPEMOVER_SECRET, or else a random one.
    """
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
            names=allow_host,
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
