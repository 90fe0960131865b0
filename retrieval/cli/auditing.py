"""`audit`, `dismiss` and `matrix`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from indexer.errors import InvalidInputError
from retrieval.cli import app as shared
from retrieval.cli.app import DEFAULT_INDEX, app, choices, opened
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.terminal import counted, note, printable, warn_each
from retrieval.cli.viewing import HtmlOption, check_page

if TYPE_CHECKING:
    from retrieval.audit import Audit
    from retrieval.audit.findings import Finding

    Check = str
    Dismissible = str
else:
    Check = choices("Check", ("labels", "duplicates", "outliers", "shared"))
    Dismissible = choices("Dismissible", ("labels", "duplicates", "outliers"))

Found = TypeVar("Found", bound="Finding")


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
    turned: Annotated[
        bool,
        typer.Option(
            "--turned", help="Count turned or mirrored copies, if the index ignores that."
        ),
    ] = False,
    with_dismissed: Annotated[
        bool, typer.Option("--with-dismissed", help="Also list the findings that were dismissed.")
    ] = False,
    recheck: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Mark what edits have outdated in a saved page or JSON."),
    ] = None,
    output: shared.FormatOption = "table",
    html: HtmlOption = None,
    jobs: shared.JobsOption = None,
) -> None:
    """Find wrong labels, near duplicates, outliers, and images shared with another folder."""
    from retrieval.audit import saved

    if recheck and (against or only or top or turned or with_dismissed):
        raise InvalidInputError("--recheck runs no check: give it only --format and --html")
    check_page(html, [])
    with opened(directory, jobs) as index:
        if recheck:
            found = saved.recheck(index, recheck)
        else:
            checks = [str(check) for check in only or ()]
            found = index.audit(
                against=against, only=checks, top=top, turned=turned, with_dismissed=with_dismissed
            )
    warn_each("labels", found.problems)
    warn_each("skipped", found.skipped)
    if html:  # first, since a pipe that closes ends the command
        from retrieval.reports.audit import audit_report

        note(f"wrote {audit_report(index, found).save(html)}")
    print_audit(found, output)


@app.command()
def dismiss(
    check: Annotated[Dismissible, typer.Argument(help="The check that made the finding.")],
    ids: Annotated[list[int], typer.Argument(metavar="ID...", help="The images that it is about.")],
    directory: shared.IndexOption = DEFAULT_INDEX,
    undo: Annotated[bool, typer.Option("--undo", help="Let them be listed again.")] = False,
) -> None:
    """Keep a finding out of later audits, until the label of its image changes."""
    with opened(directory) as index:
        images = counted(index.dismiss(ids, str(check), undo=undo), "image")
    note(f"the check of {check} {'may again' if undo else 'will not'} list {images}")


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
    print(printable(found.standing))
    if found.dismissed:
        print(f"{counted(found.dismissed, 'finding')} dismissed (--with-dismissed lists them)")
    if found.wrong_labels is not None:
        title = counted(len(found.wrong_labels), "doubtful label")
        if (more := (found.contested or 0) - len(found.wrong_labels)) > 0:
            title += f" (--top lists up to {more:,} more, on weaker evidence)"
        _print_section(
            title,
            ["chance", "id", "label", "suggested", "path"],
            found.wrong_labels,
            lambda w: [(f"{w.chance:6.0%}", str(w.id), w.label, w.suggested, w.name)],
        )
    if found.duplicates is not None:
        title = counted(len(found.duplicates), "group of duplicates", "groups of duplicates")
        if mixed := sum(group.labels_differ for group in found.duplicates):
            title += f" (labels differ in the first {mixed:,})"
        _print_section(
            title,
            ["distance", "size", "id", "label", "path"],
            found.duplicates,
            lambda group: [
                (copy.distance, f"{copy.width}x{copy.height}", str(copy.id), copy.label, copy.name)
                for copy in group.images
            ],
        )
    if found.outliers is not None:
        _print_section(
            counted(len(found.outliers), "outlier"),
            ["score", "distance", "id", "label", "path"],
            found.outliers,
            lambda odd: [(f"{odd.score:5.1f}", odd.distance, str(odd.id), odd.label, odd.name)],
        )
    if found.shared is not None:
        _print_section(
            f"{found.shared_images:,} of {counted(found.compared, 'image')} in {found.against} "
            "also in the index",
            ["distance", "path", "indexed copy"],
            found.shared,
            lambda pair: [(pair.distance, pair.name, pair.copy.name)],
        )


def _print_section(
    title: str,
    header: Sequence[str],
    findings: Sequence[Found],
    rows_of: Callable[[Found], list[tuple[Any, ...]]],
) -> None:
    """A table of numbered findings, and below it what to do about each."""
    print("\n" + printable(title))
    if not findings:
        return
    numbered = list(enumerate(findings, 1))
    print_table(["#", *header], [(n, *row) for n, one in numbered for row in rows_of(one)])
    print()
    for number, one in numbered:
        print(
            printable(
                f"# {number}. " + (f"Outdated: {one.outdated}" if one.outdated else one.advice)
            )
        )
        if one.command and not one.outdated:
            print(one.command)
    example = next((one for one in findings if one.dismiss_command and not one.outdated), None)
    if example:
        print(f"# To dismiss one, give its ids, as in: {example.dismiss_command}")
