"""`fit`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.errors import InvalidInputError
from retrieval.cli import options as shared
from retrieval.cli.app import app, opened
from retrieval.cli.help import option
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.paths import PATH
from retrieval.cli.terminal import counted, note

if TYPE_CHECKING:
    from indexer.pipeline.fit import FitReport


@app.command(examples=["", "--export weights.npz"])
@shared.index
@option(
    "--export",
    type=PATH,
    metavar="FILE",
    help="Write the weights, for `index --weights`. A fitted index is not fitted again.",
)
@option("--undo", is_flag=True, help="Go back to the weights from before any fit.")
@option("--without-labels", is_flag=True, help="Learn from the images alone, if the preset can.")
@shared.seed
@shared.output
@shared.jobs
def fit(
    directory: Path,
    export: Path | None,
    undo: bool,
    without_labels: bool,
    seed: int,
    output: str,
    jobs: int | None,
) -> None:
    """Learn from the labelled items, so that searches err less.

    The new weights are kept only if they do better on items that were held back.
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
