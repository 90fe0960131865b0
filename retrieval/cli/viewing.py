"""`inspect` and `compare`, and the check of where a page is to go."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from indexer.choices import FAMILIES
from indexer.errors import ImageError
from indexer.region import Box, box_text, region_name
from retrieval.cli import options as shared
from retrieval.cli.app import app
from retrieval.cli.help import heading, option
from retrieval.cli.options import DEFAULT_INDEX
from retrieval.cli.output import print_csv, print_json, print_table
from retrieval.cli.paths import PATH
from retrieval.cli.terminal import note, progress_bars

if TYPE_CHECKING:
    from retrieval.index import Index
    from retrieval.pictures.inspection import Examination


@app.command(examples=["scans -o found.html"])
@shared.images("What to look at.")
@shared.count(
    "--limit",
    least=0,
    default=300,
    help="The most images from a folder, evenly spread; 0 takes all.",
)
@shared.crop
@shared.page
@heading("How images are read")
@shared.settings_index
@shared.preset
@shared.split
@shared.shape_settings
@shared.max_pixels
@heading("Output")
@option(
    "--output",
    "-o",
    "file",
    type=PATH,
    default=Path("inspection.png"),
    metavar="FILE",
    help="A .png, .svg or .html file to write.",
)
@shared.output
def inspect(
    images: list[Path],
    crop: Box | None,
    page: int | None,
    directory: Path | None,
    preset: str | None,
    file: Path,
    output: str,
    **options: Any,
) -> None:
    """Draw the ink, items and points that are found in each image."""
    from retrieval import pictures
    from retrieval.pictures.files import PAGE_SUFFIXES, page_path, picture_path

    as_page = file.suffix.lower() in PAGE_SUFFIXES
    (page_path if as_page else picture_path)(file, images)
    with progress_bars() as progress:
        inspection = pictures.inspect(
            images,
            index=_settings_index(directory, preset),
            preset=preset,
            crop=crop,
            page=page,
            progress=progress,
            **options,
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
    named = {region_name(str(image), crop, page) for image in images}
    for finding in failed:
        if finding.name in named or len(failed) == len(records):
            raise ImageError(f"{finding.name}: {finding.cause}")


@app.command(examples=["a.png b.png -o match.png"])
@click.argument("a", type=PATH, help="An image.")
@click.argument("b", type=PATH, help="The image to compare it with.")
@shared.region("--crop-a", "Use only this box of A.")
@shared.region("--crop-b", "Use only this box of B.")
@option("--align", type=click.Choice(FAMILIES), help="First fit B to A by such a transformation.")
@heading("How images are read")
@shared.settings_index
@shared.preset
@shared.shape_settings
@shared.max_pixels
@heading("Output")
@option(
    "--output",
    "-o",
    "file",
    type=PATH,
    metavar="FILE",
    help="Draw the match in a .png or .svg file.",
)
@shared.output
def compare(
    a: Path,
    b: Path,
    directory: Path | None,
    preset: str | None,
    file: Path | None,
    output: str,
    **options: Any,
) -> None:
    """Measure the distance between two images, and draw their match."""
    from retrieval import pictures
    from retrieval.pictures.files import picture_path

    if file:
        picture_path(file, [a, b])
    index = _settings_index(directory, preset)
    comparison = pictures.compare(a, b, index=index, preset=preset, **options)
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


def _as_cells(finding: "Examination") -> dict[str, object]:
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
