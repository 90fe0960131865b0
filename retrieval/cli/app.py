"""The application, to which each module adds its commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from retrieval.cli.help import Application
from retrieval.cli.terminal import progress_bars

if TYPE_CHECKING:
    from retrieval.index import Index

JOBS = {
    "Start": ("demo", "index"),
    "Search": ("query", "classify", "serve"),
    "Look closely": ("inspect", "compare", "prototypes", "matrix"),
    "Label and clean a collection": ("clusters", "label", "audit", "dismiss", "export"),
    "Measure and improve searches": ("evaluate", "fit"),
    "Look after an index": ("info", "check"),
}


@click.group(
    "shapemover",
    cls=Application,
    jobs=JOBS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(
    package_name="shapemover", message="shapemover %(version)s", help="Show the version."
)
def app() -> None:
    """Search shapes by example, under the exact Earth Mover's Distance (EMD).

    New here? Run `shapemover demo`. For a command's options, run `shapemover COMMAND --help`.
    """


@contextmanager
def opened(directory: Path, jobs: int | None = None) -> Iterator["Index"]:
    """The index, with progress bars for as long as the block lasts."""
    from retrieval.index import Index

    with progress_bars() as progress:
        yield Index.open(directory, jobs=jobs, progress=progress)
