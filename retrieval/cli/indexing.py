"""`index`, `label`, `info` and `check`."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from indexer.errors import InvalidInputError, StoreError
from indexer.shapes.settings import DEFAULT, NO_SPLIT
from indexer.store.records import Skipped
from retrieval.cli import app as shared
from retrieval.cli.app import DEFAULT_INDEX, app, opened, plain
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.terminal import counted, note, progress_bars, warn_each

if TYPE_CHECKING:
    from indexer.pipeline.build import BuildReport


@app.command()
def index(
    source: Annotated[Path, typer.Argument(help="The folder of images.")],
    directory: shared.IndexOption = DEFAULT_INDEX,
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE_OR_FOLDER", help="A table of paths and labels, or annotation files."
        ),
    ] = None,
    label_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The label file's column that holds labels.")
    ] = None,
    label_level: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Label by the folder at this depth; 1 is the top."),
    ] = None,
    folder_labels: Annotated[
        bool, typer.Option("--folder-labels", help="Go back to labelling by the image's folder.")
    ] = False,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB", help="Leave these out. Repeatable; '' clears the stored list."
        ),
    ] = None,
    also_exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Add these to the stored list. Repeatable."),
    ] = None,
    preset: shared.PresetOption = None,
    split: shared.SplitOption = None,
    invariance: shared.InvarianceOption = None,
    points: shared.PointsOption = None,
    polarity: shared.PolarityOption = None,
    threshold: shared.ThresholdOption = None,
    frames: Annotated[
        shared.FramesChoice | None,
        typer.Option(
            help="Whether a box round a shape is part of it; by default the images decide."
        ),
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(
            metavar="default|open|FILE",
            help="The shipped weights, those from open data alone, or a file of `fit --export`.",
        ),
    ] = None,
    max_pixels: shared.MaxPixelsOption = None,
    prototypes: Annotated[
        bool | None, typer.Option("--prototypes/--no-prototypes", help="Build class prototypes.")
    ] = None,
    per_class: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Prototypes a class; up to 8 by default.")
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Make every Shape again, under changed settings.")
    ] = False,
    prune: Annotated[
        bool,
        typer.Option(
            "--prune", help="Drop missing images and labels even if that looks like a mistake."
        ),
    ] = False,
    jobs: shared.JobsOption = None,
    cluster: shared.ClusterOption = None,
) -> None:
    """Index a folder of images, or update its index.

    Only what was added, changed or removed is handled. Options left out keep their stored values.
    """
    from retrieval.index import Index

    started = time.monotonic()
    with progress_bars() as progress:
        built = Index.build(
            source,
            directory,
            preset=plain(preset),
            split=plain(split),
            invariance=plain(invariance),
            points=points,
            polarity=plain(polarity),
            threshold=threshold,
            frames=plain(frames),
            weights=weights,
            labels=labels,
            label_column=label_column,
            label_level=label_level,
            folder_labels=folder_labels,
            exclude=exclude or None,
            also_exclude=also_exclude or (),
            max_pixels=max_pixels,
            prototypes=prototypes,
            per_class=per_class,
            rebuild=rebuild,
            prune=prune,
            cluster=cluster,
            jobs=jobs,
            progress=progress,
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


@app.command()
def label(
    words: Annotated[
        list[str], typer.Argument(metavar="LABEL ID...", help="A label, or '' for none; then ids.")
    ],
    directory: shared.IndexOption = DEFAULT_INDEX,
    group: Annotated[bool, typer.Option("--group", help="Set the group, not the label.")] = False,
    reset: Annotated[
        bool,
        typer.Option("--reset", help="Give only ids: they take the source's label again."),
    ] = False,
) -> None:
    """Label some indexed images, by the ids that `query` shows.

    The label outranks folders and label files, and stays with the image if its file is renamed.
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


@app.command()
def info(
    directory: shared.IndexOption = DEFAULT_INDEX, output: shared.FormatOption = "table"
) -> None:
    """Show what an index holds, its settings, and the files that it skipped."""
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


@app.command()
def check(
    directory: shared.IndexOption = DEFAULT_INDEX, output: shared.FormatOption = "table"
) -> None:
    """Verify an index, and repair what is derived."""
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
