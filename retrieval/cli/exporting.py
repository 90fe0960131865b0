"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from retrieval.cli import app as shared
from retrieval.cli.app import DEFAULT_INDEX, app, opened
from retrieval.cli.terminal import counted, note
from retrieval.search.request import parse_where


@app.command()
def export(
    target: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE_OR_FOLDER",
            help="A .csv table, a COCO .json file, .tps outlines, or a folder for crops.",
        ),
    ],
    directory: shared.IndexOption = DEFAULT_INDEX,
    label: Annotated[str | None, typer.Option(help="Export only this class.")] = None,
    group: Annotated[str | None, typer.Option(help="Export only this group.")] = None,
    where: shared.WhereOption = None,
) -> None:
    """Write the items with their labels, in a form that can be indexed again."""
    conditions = parse_where(where)
    with opened(directory) as index:
        done = index.export(target, label=label, group=group, where=conditions)
    note(f"wrote {counted(done.items, 'item')} to {target}")
    if done.left_out:
        note(f"left out: {counted(done.left_out, 'item')} that only a folder of crops can hold")
