"""`audit`, `dismiss` and `matrix`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from indexer.errors import InvalidInputError
from retrieval.cli import options as shared
from retrieval.cli.app import app, opened
from retrieval.cli.help import heading, option
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.paths import PATH
from retrieval.cli.terminal import counted, note, printable, warn_each
from retrieval.cli.viewing import check_page

if TYPE_CHECKING:
    from retrieval.audit import Audit
    from retrieval.audit.findings import Finding

DISMISSIBLE = ("labels", "duplicates", "outliers")

Found = TypeVar("Found", bound="Finding")


@app.command(examples=["--html audit.html", "--against test-set --only shared"])
@shared.index
@shared.jobs
@heading("What to look for")
@option(
    "--only",
    type=click.Choice((*DISMISSIBLE, "shared")),
    multiple=True,
    help="Run just this check. Repeatable.",
)
@option(
    "--against",
    type=PATH,
    metavar="FOLDER",
    help="Also list this folder's images that have a copy in the index.",
)
@shared.count("--top", help="List up to N labels and N outliers, however weak the evidence.")
@option(
    "--turned",
    is_flag=True,
    help="Count turned or mirrored images as copies, if the index's invariance allows.",
)
@option("--with-dismissed", is_flag=True, help="Also list dismissed findings.")
@option(
    "--recheck",
    type=PATH,
    metavar="FILE",
    help="Run no check, but mark what edits have outdated in a saved page or JSON.",
)
@heading("Output")
@shared.output
@shared.html
def audit(
    directory: Path,
    jobs: int | None,
    recheck: Path | None,
    output: str,
    html: Path | None,
    **checks: Any,
) -> None:
    """Find wrong labels, near duplicates and outliers.

    Nothing is changed: each finding comes with advice, and often a command that acts on it.
    """
    from retrieval.audit import saved

    if recheck and any(checks.values()):
        raise InvalidInputError("--recheck runs no check: give it only --format and --html")
    check_page(html, [])
    with opened(directory, jobs) as index:
        found = saved.recheck(index, recheck) if recheck else index.audit(**checks)
    warn_each("labels", found.problems)
    warn_each("skipped", found.skipped)
    if html:  # first, since a pipe that closes ends the command
        from retrieval.reports.audit import audit_report

        note(f"wrote {audit_report(index, found).save(html)}")
    print_audit(found, output)


@app.command(examples=["outliers 17 204"])
@click.argument(
    "check",
    type=click.Choice(DISMISSIBLE),
    metavar="CHECK",
    help="The check that made it: labels, duplicates or outliers.",
)
@click.argument(
    "ids", nargs=-1, required=True, type=int, metavar="ID...", help="The ids of its items."
)
@shared.index
@option("--undo", is_flag=True, help="Let audits list it again.")
def dismiss(check: str, ids: Sequence[int], directory: Path, undo: bool) -> None:
    """Keep a finding that you disagree with out of later audits.

    It can return if the label of its item changes.
    """
    with opened(directory) as index:
        images = counted(index.dismiss(ids, check, undo=undo), "image")
    note(f"the check of {check} {'may again' if undo else 'will not'} list {images}")


@app.command(examples=["-o distances.csv"])
@option(
    "--output",
    "-o",
    "file",
    type=PATH,
    required=True,
    metavar="FILE",
    help="A .npy or .csv file to write.",
)
@shared.index
@shared.label
@shared.group
@shared.jobs
@shared.cluster
def matrix(file: Path, directory: Path, jobs: int | None, **options: Any) -> None:
    """Write the exact distance between every two indexed items."""
    from retrieval.reports.matrix import rows_file, write_matrix

    with opened(directory, jobs) as index:
        size = len(write_matrix(index, file, **options).members)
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
