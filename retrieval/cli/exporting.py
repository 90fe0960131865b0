"""`export`."""

from pathlib import Path
from typing import Any

from retrieval.cli import options as shared
from retrieval.cli.app import app, opened
from retrieval.cli.help import option
from retrieval.cli.paths import PATH
from retrieval.cli.terminal import counted, note


@app.command(examples=["-o labels.csv", "-o crops --label alef"])
@option(
    "--output",
    "-o",
    "target",
    type=PATH,
    required=True,
    metavar="FILE_OR_FOLDER",
    help="A .csv table, a COCO .json file, .tps outlines, or a folder for an image of each item.",
)
@shared.index
@shared.label
@shared.group
@shared.where
def export(target: Path, directory: Path, **filters: Any) -> None:
    """Write the items and their labels, for other tools or an index."""
    with opened(directory) as index:
        done = index.export(target, **filters)
    note(f"wrote {counted(done.items, 'item')} to {target}")
    if done.left_out:
        note(f"left out: {counted(done.left_out, 'item')} that only a folder of crops can hold")
