"""`audit` and `matrix`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retrieval.cli import app as shared
from retrieval.cli.app import DEFAULT_INDEX, app, choices, opened
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.terminal import counted, note, printable, warn_each
from retrieval.cli.viewing import HtmlOption, check_page

if TYPE_CHECKING:
    from retrieval.audit import Audit

    Check = str
else:
    Check = choices("Check", ("labels", "duplicates", "outliers", "shared"))


@app.command()
def audit(
    directory: shared.IndexOption = DEFAULT_INDEX,
    against: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also find images shared with this one.")
    ] = None,
    only: Annotated[
        list[Check] | None, typer.Option(help="Run just this check; may be repeated.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="List up to N labels and outliers, likely or not."),
    ] = None,
    output: shared.FormatOption = "table",
    html: HtmlOption = None,
    jobs: shared.JobsOption = None,
) -> None:
    """Find wrong labels, near duplicates, outliers, and images shared with another folder."""
    from retrieval.audit import audit as run_audit

    check_page(html, [])
    with opened(directory, jobs) as index:
        found = run_audit(index, against=against, only=[str(c) for c in only or ()], top=top)
    warn_each("labels", found.problems)
    warn_each("skipped", found.skipped)
    print_audit(found, output)
    if html:
        from retrieval.reports.audit import audit_report

        note(f"wrote {audit_report(index, found).save(html)}")


@app.command()
def matrix(
    file: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .npy or .csv file to write.")
    ],
    directory: shared.IndexOption = DEFAULT_INDEX,
    label: Annotated[str | None, typer.Option(help="Only the images of this class.")] = None,
    group: Annotated[str | None, typer.Option(help="Only the images of this group.")] = None,
    jobs: shared.JobsOption = None,
    cluster: shared.ClusterOption = None,
) -> None:
    """Write the exact distance between every two indexed images."""
    from retrieval.reports.matrix import rows_file, write_matrix

    with opened(directory, jobs) as index:
        size = len(write_matrix(index, file, label=label, group=group, cluster=cluster).members)
    beside = f", and its rows' names to {rows_file(file)}" if file.suffix.lower() == ".npy" else ""
    note(f"wrote a {size:,} x {size:,} matrix to {file}{beside}")


def print_audit(found: "Audit", output: str) -> None:
    """Print the findings of the checks that were run."""
    from retrieval.audit.findings import COLUMNS

    if output == "json":
        print_json(found.as_dict())
    elif output == "csv":
        print_csv(COLUMNS, list(found.rows()))
    else:
        _print_tables(found)


def _print_tables(found: "Audit") -> None:
    print(f"{counted(found.images, 'image')}, {found.labelled:,} with a label")
    if found.wrong_labels is not None:
        title = counted(len(found.wrong_labels), "doubtful label")
        if more := (found.contested or 0) - len(found.wrong_labels):
            title += f" (--top lists up to {more:,} more, on weaker evidence)"
        _print_section(
            title,
            ["chance", "label", "suggested", "path"],
            [(f"{w.chance:6.0%}", w.label, w.suggested, w.name) for w in found.wrong_labels],
        )
    if found.duplicates is not None:
        title = counted(len(found.duplicates), "group of duplicates", "groups of duplicates")
        if mixed := sum(group.labels_differ for group in found.duplicates):
            title += f" (labels differ in the first {mixed:,})"
        _print_section(
            title,
            ["group", "distance", "size", "label", "path"],
            [
                (number, copy.distance, f"{copy.width}x{copy.height}", copy.label, copy.name)
                for number, group in enumerate(found.duplicates, 1)
                for copy in group.images
            ],
        )
    if found.outliers is not None:
        _print_section(
            counted(len(found.outliers), "outlier"),
            ["score", "distance", "label", "path"],
            [(f"{odd.score:5.1f}", odd.distance, odd.label, odd.name) for odd in found.outliers],
        )
    if found.shared is not None:
        _print_section(
            f"{found.shared_images:,} of {counted(found.compared, 'image')} in {found.against} "
            "also in the index",
            ["distance", "path", "indexed copy"],
            [(pair.distance, pair.name, pair.copy.name) for pair in found.shared],
        )


def _print_section(title: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    print("\n" + printable(title))
    if rows:
        print_table(header, rows)
