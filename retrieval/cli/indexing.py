"""`index`, `label`, `info` and `check`."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from indexer.choices import FRAMES
from indexer.errors import InvalidInputError, StoreError
from indexer.shapes.settings import AUTO, DEFAULT, NO_SPLIT
from indexer.store.records import Skipped
from retrieval.cli import options as shared
from retrieval.cli.app import app, opened
from retrieval.cli.help import heading, option
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.paths import PATH
from retrieval.cli.terminal import counted, note, progress_bars, warn_each

if TYPE_CHECKING:
    from indexer.pipeline.build import BuildReport


@app.command(examples=["scans", "pages --preset words --labels words.csv --index boxed"])
@click.argument(
    "source", type=PATH, help="The folder of images, PDFs, drawings, fonts or outlines."
)
@shared.index
@option(
    "--rebuild",
    is_flag=True,
    help="Read every image again. Changing how images are read needs this.",
)
@shared.jobs
@shared.cluster
@heading("Which files")
@option(
    "--exclude",
    multiple=True,
    metavar="GLOB",
    help="Leave out matching files and folders. Repeatable; it replaces the stored list, and '' "
    "clears it.",
)
@option("--also-exclude", multiple=True, metavar="GLOB", help="Add to that list. Repeatable.")
@shared.max_pixels
@option(
    "--prune",
    is_flag=True,
    help="Drop missing images and labels even if that looks like a mistake.",
)
@heading("Labels")
@option(
    "--labels",
    type=PATH,
    metavar="FILE_OR_FOLDER",
    help="A table of paths and labels, or annotation files. By default an image's folder is its "
    "label.",
)
@option("--label-column", metavar="NAME", help="The column or attribute that holds the labels.")
@shared.count("--label-level", help="Label by the folder at this depth; 1 is the top.")
@option("--folder-labels", is_flag=True, help="Go back to labelling by the image's folder.")
@option(
    "--prototypes/--no-prototypes",
    default=None,
    help="Whether to build each class's prototypes now; by default they are built.",
)
@shared.count("--per-class", help="Prototypes for each class; by default up to 8.")
@heading("How images are read")
@shared.preset
@shared.split
@shared.shape_settings
@option(
    "--frames",
    type=click.Choice((AUTO, *FRAMES)),
    help="Whether a box drawn round a shape is part of it; by default the images decide.",
)
@option(
    "--weights",
    metavar="default|open|FILE",
    help="The preset's learned weights: the usual ones, those from openly licensed data, or a "
    "file from `fit --export`.",
)
def index(source: Path, directory: Path, exclude: Sequence[str], **options: Any) -> None:
    """Index a folder of images, or update its index.

    Only what was added, changed or removed is handled. Options left out keep their stored values.
    """
    from retrieval.index import Index

    started = time.monotonic()
    with progress_bars() as progress:
        built = Index.build(
            source, directory, exclude=exclude or None, progress=progress, **options
        )
    if built.report:
        print_report(built.report, directory, time.monotonic() - started)


def print_report(report: "BuildReport", directory: Path, seconds: float) -> None:
    """Say what a run of `index` did."""
    from indexer.pipeline.update import TALLIED

    warn_each("labels", report.problems)
    if report.unnamed:
        note(f"labels: the label file leaves {counted(report.unnamed, 'image')} without a label")
    warn_each("skipped", report.skipped, "; `shapemover info` lists all")
    counts = {name: getattr(report, name) for name in TALLIED}
    changes = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    skipped = f", {len(report.skipped):,} skipped" if report.skipped else ""
    note(
        f"{directory} holds {counted(report.images, 'image')}: "
        f"{changes or 'nothing changed'}{skipped} ({seconds:.1f} s)"
    )
    if report.added == report.images > 0:
        settings = report.settings
        assumed = (
            f"{settings.assumed_polarity} where unclear" if settings.assumed_polarity else None
        )
        ink = assumed or "as each image shows" if settings.polarity == "auto" else settings.polarity
        split = "" if settings.split == NO_SPLIT else f"split {settings.split}, "
        weights = "" if settings.weights_from == DEFAULT else f", weights {settings.weights_from}"
        chosen = f" ({report.choice})" if report.choice else ""
        note(
            f"preset {settings.preset}, {split}invariance {settings.invariance}, "
            f"{settings.points} points, ink {ink}{weights}{chosen}"
        )
    if report.choice and report.choice.warning:
        note(report.choice.warning)


@app.command(examples=["alef 17 204", "--reset 17"])
@click.argument(
    "words",
    nargs=-1,
    required=True,
    metavar="LABEL ID...",
    help="A label, or '' for none, and then the ids.",
)
@shared.index
@option("--group", is_flag=True, help="Set the group, such as a writer, and not the label.")
@option(
    "--reset",
    is_flag=True,
    help="Go back to the label from the folder or label file. Give only ids.",
)
def label(words: Sequence[str], directory: Path, group: bool, reset: bool) -> None:
    """Label items, by the ids that `query` and `clusters` show.

    The label outranks folders and label files, and stays with the item if its file is renamed.
    """
    name, numbers = (None, words) if reset else (words[0], words[1:])
    if not numbers or not all(number.isdecimal() for number in numbers):
        wanted = "only ids" if reset else "a label and then ids"
        raise InvalidInputError(f"give {wanted}, which are whole numbers, not {' '.join(words)!r}")
    ids = list(map(int, numbers))
    what = "group" if group else "label"
    with opened(directory) as found:
        if reset:
            count, given = found.reset_labels(ids, groups=group), f"the source's {what}"
        else:
            count = (found.regroup if group else found.relabel)(ids, name)
            given = f"the {what} {name}" if name and name.strip() else f"no {what}"
    note(f"{counted(count, 'image')} given {given}")


@app.command(examples=[""])
@shared.index
@shared.output
def info(directory: Path, output: str) -> None:
    """Show an index's contents and settings, and the files it skipped."""
    with opened(directory) as found:
        facts = asdict(found.info())
    if output == "json":
        return print_json(facts)
    skipped = [Skipped(**skip) for skip in facts["skipped"]]
    facts |= {"exclude": " ".join(facts["exclude"]) or None, "skipped": len(skipped)}
    facts["weights_origin"] = " ".join(facts["weights_origin"]) or None
    if output == "csv":
        return print_csv(list(facts), [list(facts.values())])
    print_table(None, [(name.replace("_", " "), value) for name, value in facts.items()])
    if skipped:
        print()
        print_table(["skipped"], [[str(skip)] for skip in skipped])


@app.command(examples=[""])
@shared.index
@shared.output
def check(directory: Path, output: str) -> None:
    """Verify an index, and repair what can be made again.

    Damaged items are dropped, and the next `index` reads them again.
    """
    with opened(directory) as found:
        report = found.check()
    rows = [("repaired", text) for text in report.repaired] + [("lost", p) for p in report.damaged]
    if output == "json":
        print_json(asdict(report))
    elif output == "csv":
        print_csv(["outcome", "subject"], rows)
    else:
        print_table(None, [*rows, ("sound", counted(report.images, "image"))])
    if report.damaged:
        raise StoreError(
            f"{counted(len(report.damaged), 'damaged Shape')} dropped: "
            "run `shapemover index` to read those images again"
        )
