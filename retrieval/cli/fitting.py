"""`fit`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from indexer.errors import InvalidInputError
from retrieval.cli import app as shared
from retrieval.cli.app import DEFAULT_INDEX, app, opened
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.terminal import counted, note

if TYPE_CHECKING:
    from indexer.pipeline.fit import FitReport


@app.command()
def fit(
    directory: shared.IndexOption = DEFAULT_INDEX,
    export: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the weights, for `index --weights`. A fitted index is not fitted again.",
        ),
    ] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Go back to the weights from before any fit.")
    ] = False,
    without_labels: Annotated[
        bool, typer.Option("--without-labels", help="Ignore the labels, if the preset allows.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="For every random choice.")] = 0,
    output: shared.FormatOption = "table",
    jobs: shared.JobsOption = None,
) -> None:
    """Learn from an index's own items and labels, so that searches make fewer errors.

    Some items are held back, and the new weights are kept only if those are found better.
    """
    if undo and (export or without_labels):
        raise InvalidInputError("--undo goes with neither --export nor --without-labels")
    with opened(directory, jobs) as index:
        if undo:
            report = index.undo_fit()
        else:
            report = index.fit(seed=seed, use_labels=not without_labels, export=export)
    facts = asdict(report)
    if output == "json":
        print_json(facts)
    elif output == "csv":
        print_csv(list(facts), [list(facts.values())])
    else:
        _print_report(report)
    if report.exported:
        note(f"wrote {report.exported}")


def _print_report(report: "FitReport") -> None:
    if report.items:
        classes = counted(report.classes, "class", "classes")
        source = f"in {classes}" if report.classes else "without labels"
        print(
            f"Learned from {counted(report.items, 'item')} {source}, "
            f"and held {report.held_back:,} back.\n"
        )
    if report.before is not None:
        print_table(["weights", "MAP@10"], [("before", report.before), ("after", report.after)])
        print()
    print(f"The weights {'were replaced' if report.changed else 'stay'}: {report.reason}.")
