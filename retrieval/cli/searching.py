"""`query`, `classify` and `prototypes`."""

import gc
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from indexer.errors import ImageError, SourceError
from indexer.region import Region, box_text
from retrieval.cli import app as shared
from retrieval.cli.app import DEFAULT_INDEX, app, choices, opened, parse_crop, plain
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.terminal import counted, note, printable, warn_each
from retrieval.cli.viewing import HtmlOption, check_page
from retrieval.search.request import parse_where

if TYPE_CHECKING:
    from indexer.pipeline.batch import ShapeBatch
    from indexer.store.records import Skipped
    from retrieval.index import Index
    from retrieval.search.results import Hit, Hits

    HitFormat = str
else:
    HitFormat = choices("HitFormat", ("table", "json", "csv", "paths"))

Result = TypeVar("Result")
ImagesArgument = Annotated[
    list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...", help="What to look for.")
]


@app.command()
def query(
    images: ImagesArgument,
    directory: shared.IndexOption = DEFAULT_INDEX,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="Hits for each query.")] = 10,
    method: Annotated[shared.MethodChoice, typer.Option(help="What to rank by.")] = "rerank",
    label: Annotated[str | None, typer.Option(help="Search only this class.")] = None,
    group: Annotated[str | None, typer.Option(help="Search only this group.")] = None,
    where: shared.WhereOption = None,
    same_size: Annotated[
        float | None,
        typer.Option(
            min=1, metavar="RATIO", help="Only items within this ratio of the query's size."
        ),
    ] = None,
    crop: shared.CropOption = None,
    page: shared.PageOption = None,
    max_distance: Annotated[
        float | None, typer.Option(min=0, metavar="D", help="Leave out hits that are farther.")
    ] = None,
    shortlist: shared.ShortlistOption = None,
    align: shared.AlignOption = None,
    diffuse: shared.DiffuseOption = False,
    output: Annotated[HitFormat, typer.Option("--format", help="How to print the hits.")] = "table",
    html: HtmlOption = None,
    jobs: shared.JobsOption = None,
) -> None:
    """Find the indexed images that are most like each given one."""
    part, conditions = Region(page, parse_crop(crop)), parse_where(where)
    check_page(html, images)
    brief = len(images) == 1 and not (diffuse or images[0].is_dir())
    if brief:
        gc.set_threshold(1_000_000)  # importing alone would set off a collection, to no purpose
    with opened(directory, jobs) as index:
        index.for_one_query = brief

        def search(given: Any) -> "list[Hits]":
            return index.query_many(
                given,
                k,
                str(method),
                label=label,
                group=group,
                where=conditions,
                same_size=same_size,
                shortlist=shortlist,
                max_distance=max_distance,
                align=plain(align),
                diffuse=diffuse,
            )

        answers, complete, skipped = _answer_each(index, images, part, search)
        results = [hits for _, hits in answers]
        if html:
            from retrieval.reports import query_report

            report = query_report(results, skipped=skipped)
    print_hits(results, output)
    if html:
        note(f"wrote {report.save(html)}")
    raise typer.Exit(0 if complete else 1)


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


@app.command()
def classify(
    images: ImagesArgument,
    directory: shared.IndexOption = DEFAULT_INDEX,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="Classes for each image.")] = 3,
    crop: shared.CropOption = None,
    page: shared.PageOption = None,
    output: shared.FormatOption = "table",
    jobs: shared.JobsOption = None,
) -> None:
    """Name the classes whose prototypes are nearest to each image."""
    part = Region(page, parse_crop(crop))
    with opened(directory, jobs) as index:
        answers, complete, _ = _answer_each(
            index, images, part, lambda given: index.classify_many(given, k)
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
    raise typer.Exit(0 if complete else 1)


@app.command()
def prototypes(
    directory: shared.IndexOption = DEFAULT_INDEX,
    per_class: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Rebuild with N a class; 0 lets each class choose."),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write coordinates, an SVG each, and an overview."),
    ] = None,
    output: shared.FormatOption = "table",
    jobs: shared.JobsOption = None,
) -> None:
    """List the median prototypes of each class, building any that are missing."""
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
