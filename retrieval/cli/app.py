"""The application, and the options that its commands share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from indexer.choices import FAMILIES, FRAMES, INVARIANCES, POLARITIES
from indexer.errors import InvalidInputError
from indexer.region import Box
from indexer.shapes.settings import AUTO, NO_SPLIT, PRESETS, SPLITS
from retrieval.cli.terminal import progress_bars
from retrieval.search.request import METHODS

if TYPE_CHECKING:
    from retrieval.index import Index

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"shapemover {version('shapemover')}")
        raise typer.Exit


@app.callback()
def shapemover(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Search shapes by example, under the exact Earth Mover's Distance.

    New here? Run `shapemover demo`.
    """


def choices(name: str, values: Iterable[str]) -> Any:
    """An enumeration for typer, whose members are the strings themselves."""
    return StrEnum(name, {value: value for value in values})


if TYPE_CHECKING:
    FormatChoice = str
    MethodChoice = str
    FamilyChoice = str
    PresetChoice = str
    InvarianceChoice = str
    PolarityChoice = str
    FramesChoice = str
    SplitChoice = str
else:
    FormatChoice = choices("FormatChoice", ("table", "json", "csv"))
    MethodChoice, FamilyChoice = choices("MethodChoice", METHODS), choices("FamilyChoice", FAMILIES)
    PresetChoice, InvarianceChoice = (
        choices("PresetChoice", (AUTO, *PRESETS)),
        choices("InvarianceChoice", INVARIANCES),
    )
    PolarityChoice = choices("PolarityChoice", POLARITIES)
    SplitChoice = choices("SplitChoice", (AUTO, NO_SPLIT, *SPLITS))
    FramesChoice = choices("FramesChoice", ("auto", *FRAMES))

DEFAULT_INDEX = Path("shapemover-index")

IndexOption = Annotated[Path, typer.Option("--index", metavar="DIR", help="The index's folder.")]
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Cores to use; all by default."),
]
FormatOption = Annotated[FormatChoice, typer.Option("--format", help="How to print the results.")]
ClusterOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Hand the work to this Dask scheduler.")
]
PresetOption = Annotated[
    PresetChoice | None, typer.Option(help="What the images show; by default a sample decides.")
]
SplitOption = Annotated[
    SplitChoice | None, typer.Option(help="What to find on each page; by default a sample decides.")
]
InvarianceOption = Annotated[
    InvarianceChoice | None, typer.Option(help="What to ignore; by default the preset chooses.")
]
PointsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Points a Shape; by default chosen from the images.")
]
PolarityOption = Annotated[
    PolarityChoice | None, typer.Option(help="The ink's colour, where auto gets it wrong.")
]
ThresholdOption = Annotated[
    float | None,
    typer.Option(metavar="0..1", help="The grey level that parts ink from background."),
]
MaxPixelsOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="The most pixels that an image may have.")
]
CropOption = Annotated[
    str | None, typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="Use only this region of the image.")
]
PageOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Use only this page of a PDF or TIFF file.")
]
WhereOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUE",
        help="Only items with this value in a column of the label file, or as their label, group, "
        "path or page. Repeatable.",
    ),
]
ShortlistOption = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Sketches that rerank passes to the exact EMD."),
]
AlignOption = Annotated[
    FamilyChoice | None, typer.Option(help="Rank the best hits again, each aligned to the query.")
]
DiffuseOption = Annotated[
    bool, typer.Option("--diffuse", help="Rank again over the collection's neighbour graph.")
]


def plain(choice: str | None) -> str | None:
    """An enumerated option as an ordinary string."""
    return None if choice is None else str(choice)


def parse_crop(text: str | None) -> Box | None:
    """The box in the text of `--crop`."""
    if text is None:
        return None
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise InvalidInputError(f"--crop takes X,Y,WIDTH,HEIGHT in pixels, not {text!r}") from None
    return x, y, width, height


@contextmanager
def opened(directory: Path, jobs: int | None = None) -> Iterator["Index"]:
    """The index, with progress bars for as long as the block lasts."""
    from retrieval.index import Index

    with progress_bars() as progress:
        yield Index.open(directory, jobs=jobs, progress=progress)
