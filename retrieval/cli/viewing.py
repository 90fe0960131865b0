"""`inspect` and `compare`, and the option that asks for a page."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from indexer.errors import ImageError
from indexer.region import box_text, region_name
from retrieval.cli import app as shared
from retrieval.cli.app import DEFAULT_INDEX, app, parse_crop, plain
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.terminal import note, progress_bars

if TYPE_CHECKING:
    from retrieval.index import Index
    from retrieval.pictures.inspection import Finding

HtmlOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write a page with pictures.")
]
SettingsOption = Annotated[
    Path | None,
    typer.Option("--index", metavar="DIR", help="Read images as this index does; none is needed."),
]
REGION = "X,Y,WIDTH,HEIGHT"


@app.command()
def inspect(
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...", help="What to look at.")
    ],
    file: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .png, .svg or .html file.")
    ] = Path("inspection.png"),
    directory: SettingsOption = None,
    preset: shared.PresetOption = None,
    invariance: shared.InvarianceOption = None,
    points: shared.PointsOption = None,
    polarity: shared.PolarityOption = None,
    threshold: shared.ThresholdOption = None,
    split: shared.SplitOption = None,
    crop: shared.CropOption = None,
    page: shared.PageOption = None,
    max_pixels: shared.MaxPixelsOption = None,
    limit: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="The most from a folder, evenly spread; 0 takes all."
        ),
    ] = 300,
    output: shared.FormatOption = "table",
) -> None:
    """Draw the foreground and the points that are found in each image."""
    from retrieval import pictures
    from retrieval.pictures.files import PAGE_SUFFIXES, page_path, picture_path

    box, as_page = parse_crop(crop), file.suffix.lower() in PAGE_SUFFIXES
    (page_path if as_page else picture_path)(file, images)
    with progress_bars() as progress:
        inspection = pictures.inspect(
            images,
            index=_settings_index(directory, preset),
            preset=plain(preset),
            invariance=plain(invariance),
            points=points,
            polarity=plain(polarity),
            threshold=threshold,
            split=plain(split),
            crop=box,
            page=page,
            max_pixels=max_pixels,
            limit=limit,
            progress=progress,
        )
    if as_page:
        from retrieval.reports import inspection_report

        inspection_report(inspection).save(file)
    else:
        inspection.save(file)

    records = [finding.as_dict() for finding in inspection.findings]
    if output == "json":
        print_json(records)
    else:
        listed = inspection.findings if output == "csv" else inspection.doubtful_first
        rows = [[*(f.as_dict() | _as_cells(f)).values()] for f in listed]
        (print_csv if output == "csv" else print_table)(list(records[0]), rows)
    sampled = len(inspection.findings) < len(inspection.images)
    note(f"wrote {file}: {inspection.extent}" + "; --limit 0 takes all" * sampled)

    # As in a search, a bad file in a folder is no failure while some other file is good.
    failed = [finding for finding in inspection.findings if finding.cause]
    named = {region_name(str(image), box, page) for image in images}
    for finding in failed:
        if finding.name in named or len(failed) == len(records):
            raise ImageError(f"{finding.name}: {finding.cause}")


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="An image.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="Another.")],
    file: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Draw the match, as .png or .svg."),
    ] = None,
    directory: SettingsOption = None,
    preset: shared.PresetOption = None,
    invariance: shared.InvarianceOption = None,
    points: shared.PointsOption = None,
    polarity: shared.PolarityOption = None,
    threshold: shared.ThresholdOption = None,
    crop_a: Annotated[str | None, typer.Option(metavar=REGION, help="A region of A.")] = None,
    crop_b: Annotated[str | None, typer.Option(metavar=REGION, help="A region of B.")] = None,
    max_pixels: shared.MaxPixelsOption = None,
    align: Annotated[shared.FamilyChoice | None, typer.Option(help="Move B onto A first.")] = None,
    output: shared.FormatOption = "table",
) -> None:
    """Print the distance between two images, and draw how one is moved onto the other."""
    from retrieval import pictures
    from retrieval.pictures.files import picture_path

    if file:
        picture_path(file, [a, b])
    comparison = pictures.compare(
        a,
        b,
        index=_settings_index(directory, preset),
        preset=plain(preset),
        invariance=plain(invariance),
        points=points,
        polarity=plain(polarity),
        threshold=threshold,
        crop_a=parse_crop(crop_a),
        crop_b=parse_crop(crop_b),
        max_pixels=max_pixels,
        align=plain(align),
    )
    record = comparison.as_dict()
    if output == "json":
        print_json(record)
    elif output == "csv":
        print_csv(list(record), [list(record.values())])
    else:
        rows = [("distance", f"{comparison.distance:.6f}")]
        if comparison.percentile is not None:
            rows.append(("percentile", f"{comparison.percentile:.0f}% {comparison.strength}"))
        print_table(None, rows)
    if file:
        note(f"wrote {comparison.save(file)}")


def check_page(file: Path | None, inputs: Iterable[object]) -> None:
    """Refuse a bad place for a page before the work that fills it."""
    if file:
        from retrieval.pictures.files import page_path

        page_path(file, inputs)


def _as_cells(finding: "Finding") -> dict[str, object]:
    """The fields that a table cannot hold as they are."""
    return {
        "box": finding.box and box_text(finding.box),
        "clutter": finding.set_aside or None,
        "items": len(finding.items) or None,
    }


def _settings_index(directory: Path | None, preset: str | None) -> "Index | None":
    """The index that was named; or the default one, if it exists and no preset was named."""
    if directory is None and (preset is not None or not DEFAULT_INDEX.is_dir()):
        return None

    from retrieval.index import Index

    index = Index.open(directory or DEFAULT_INDEX)
    if directory is None:
        note(f"using the settings of {DEFAULT_INDEX}")
    return index
