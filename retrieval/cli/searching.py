"""`query`, `classify` and `prototypes`."""

import gc
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from indexer.errors import ImageError, SourceError
from indexer.region import Box, Region, box_text
from retrieval.cli import options as shared
from retrieval.cli.app import app, opened
from retrieval.cli.help import heading, option
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.paths import PATH
from retrieval.cli.terminal import counted, note, printable, warn_each
from retrieval.cli.viewing import check_page
from retrieval.search.request import METHODS

if TYPE_CHECKING:
    from indexer.pipeline.batch import ShapeBatch
    from indexer.store.records import Skipped
    from retrieval.index import Index
    from retrieval.search.results import Hit, Hits

Result = TypeVar("Result")


@app.command(examples=["new.png", "page.jpg --crop 528,915,140,45 -k 20 --html hits.html"])
@shared.images("What to look for.")
@shared.index
@shared.crop
@shared.page
@shared.jobs
@heading("Which hits")
@shared.count("-k", default=10, help="Hits for each query.")
@option(
    "--max-distance",
    type=shared.Number(min=0),
    metavar="D",
    help="Leave out hits that are farther than this.",
)
@shared.label
@shared.group
@shared.where
@option(
    "--same-size",
    type=shared.Number(min=1),
    metavar="RATIO",
    help="Only items within this ratio of the query's size, such as 1.2.",
)
@heading("Ranking")
@option(
    "--method",
    type=click.Choice(METHODS),
    default="rerank",
    help="`rerank` measures a shortlist exactly, and `exact` gives a full scan's answer. "
    "`embedding` and `sketch` only estimate. `prototype` searches the nearest classes.",
)
@shared.shortlist
@shared.align
@shared.diffuse
@heading("Output")
@option(
    "--format",
    "output",
    type=click.Choice((*shared.FORMATS, "paths")),
    default="table",
    help="How to print the hits.",
)
@shared.html
def query(
    images: list[Path],
    directory: Path,
    crop: Box | None,
    page: int | None,
    jobs: int | None,
    output: str,
    html: Path | None,
    **options: Any,
) -> None:
    """Find the indexed items that are most like each given image."""
    check_page(html, images)
    brief = len(images) == 1 and not (options["diffuse"] or images[0].is_dir())
    if brief:
        gc.set_threshold(1_000_000)  # importing alone would set off a collection, to no purpose
    with opened(directory, jobs) as index:
        index.for_one_query = brief
        answers, complete, skipped = _answer_each(
            index, images, Region(page, crop), lambda given: index.query_many(given, **options)
        )
        results = [hits for _, hits in answers]
        if html:
            from retrieval.reports import query_report

            report = query_report(results, skipped=skipped)
    print_hits(results, output)
    if html:
        note(f"wrote {report.save(html)}")
    sys.exit(0 if complete else 1)


def print_hits(results: "list[Hits]", output: str) -> None:
    """Print the hits of some queries."""
    if output == "json":
        print_json([hits.as_dict() for hits in results])
    elif output == "csv":
        header = ["query", "rank", "path", "label", "distance", "percentile", "group", "box"]
        header += ["page", "id"]
        print_csv(header, [_csv_row(hits.query, hit) for hits in results for hit in hits])
    elif output == "paths":
        _print_paths([hit.path for hits in results for hit in hits])
    else:
        for number, hits in enumerate(results):
            print("\n" * bool(number) + printable(hits.query))
            rows = [(h.rank, h.distance, _strength(h), str(h.id), h.label, h.name) for h in hits]
            print_table(["rank", "distance", "percentile", "id", "label", "path"], rows)


@app.command(examples=["new.png"])
@shared.images("What to classify.")
@shared.index
@shared.count("-k", default=3, help="Classes for each image.")
@shared.crop
@shared.page
@shared.output
@shared.jobs
def classify(
    images: list[Path],
    directory: Path,
    k: int,
    crop: Box | None,
    page: int | None,
    output: str,
    jobs: int | None,
) -> None:
    """Suggest labels for each image, by the nearest prototypes."""
    with opened(directory, jobs) as index:
        answers, complete, _ = _answer_each(
            index, images, Region(page, crop), lambda given: index.classify_many(given, k)
        )
    if output == "json":
        print_json(
            [{"query": name, "classes": list(map(asdict, found))} for name, found in answers]
        )
    else:
        rows = [
            (name, rank, match.label, match.distance)
            for name, found in answers
            for rank, match in enumerate(found, 1)
        ]
        (print_csv if output == "csv" else print_table)(
            ["query", "rank", "label", "distance"], rows
        )
    sys.exit(0 if complete else 1)


@app.command(examples=["--export prototypes"])
@shared.index
@shared.count(
    "--per-class", least=0, help="Build them again, N for each class; 0 lets each class decide."
)
@option(
    "--export",
    type=PATH,
    metavar="DIR",
    help="Write their coordinates, an SVG of each, and an overview.",
)
@shared.output
@shared.jobs
def prototypes(
    directory: Path, per_class: int | None, export: Path | None, output: str, jobs: int | None
) -> None:
    """List or draw each class's prototypes: its typical shapes.

    Any that are missing are built first. `classify` compares images with them.
    """
    with opened(directory, jobs) as index:
        found = index.build_prototypes(per_class)
    if export:
        from retrieval.pictures import export_prototypes

        sheet = export_prototypes(found, export, index=index)
        note(f"wrote {counted(len(found), 'prototype')} to {export}; see them all in {sheet}")
    header = ["label", "number", "members"]
    rows = [(prototype.label, prototype.number, prototype.members) for prototype in found]
    if output == "json":
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        (print_csv if output == "csv" else print_table)(header, rows)


def _answer_each(
    index: "Index", paths: list[Path], part: Region, answer: Callable[[Any], list[Result]]
) -> tuple[list[tuple[str, Result]], bool, "list[Skipped]"]:
    """Each query's name and result, whether every file that was named could be used, and the skips.

    A bad file in a folder is only skipped. With no result at all, the last error is raised.
    """
    answers: list[tuple[str, Result]] = []
    errors: list[Exception] = []
    skipped: list[Skipped] = []
    for batch in _inputs(index, paths, part, errors):
        answers += zip(batch.names, answer(batch), strict=True)
        skipped += batch.skipped
    for error in errors if answers else errors[:-1]:
        note(f"error: {error}")
    if not answers:
        raise errors[-1]
    return answers, not errors, skipped


def _inputs(
    index: "Index", paths: list[Path], part: Region, errors: list[Exception]
) -> "Iterator[ShapeBatch]":
    """Folders and runs of readable files, in the order given."""
    for are_folders, run in groupby(paths, Path.is_dir):
        if not are_folders:
            batch = index.read_files(list(run), crop=part.box, page=part.page)
            read = {entry.path for entry in batch.entries}  # a blank page among others is no error
            warn_each("skipped", [skip for skip in batch.skipped if skip.path in read])
            errors += [ImageError(str(skip)) for skip in batch.skipped if skip.path not in read]
            yield batch
            continue
        for folder in run:
            batch = index.read_folder(folder, crop=part.box, page=part.page)
            warn_each("skipped", batch.skipped)
            if not batch.entries:
                errors.append(SourceError(f"no usable images were found in {folder}"))
            yield batch


def _strength(hit: "Hit") -> str | None:
    return hit.strength and f"{hit.percentile:3.0f}% {hit.strength}"


def _csv_row(name: str, hit: "Hit") -> tuple[Any, ...]:
    box = hit.box and box_text(hit.box)
    return (
        name,
        hit.rank,
        hit.path,
        hit.label,
        hit.distance,
        hit.percentile,
        hit.group,
        box,
        hit.page,
        hit.id,
    )


def _print_paths(paths: list[str]) -> None:
    """For another program, each path as its bytes are."""
    for path in paths:
        print(printable(path) if sys.stdout.isatty() else path)
