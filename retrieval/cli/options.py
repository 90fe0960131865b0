"""The options that several commands share, and the kinds of value that options take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from indexer.choices import FAMILIES, INVARIANCES, POLARITIES
from indexer.errors import InvalidInputError
from indexer.region import Box
from indexer.shapes.settings import AUTO, FEWEST_POINTS, MOST_POINTS, NO_SPLIT, PRESETS, SPLITS
from retrieval.cli.help import Function, option
from retrieval.cli.paths import PATH, expand_wildcards
from retrieval.search.request import parse_where

DEFAULT_INDEX = Path("shapemover-index")
FORMATS = ("table", "json", "csv")


class Integer(click.IntRange):
    name = "integer"  # or else an error says that "x" is not a valid "integer range"


class Number(click.FloatRange):
    name = "number"


def count(*names: str, least: int = 1, **settings: Any) -> Callable[[Function], Function]:
    """An option that takes a whole number."""
    return option(*names, type=Integer(min=least), metavar="N", **settings)


def region(name: str, help: str) -> Callable[[Function], Function]:
    """An option that takes a box."""
    return option(name, metavar="X,Y,WIDTH,HEIGHT", callback=_parse_box, help=help)


def images(help: str) -> Callable[[Function], Function]:
    """The argument that takes any number of files and folders."""
    return click.argument(
        "images",
        nargs=-1,
        required=True,
        type=PATH,
        metavar="IMAGE_OR_FOLDER...",
        callback=lambda _context, _parameter, paths: expand_wildcards(paths),
        help=help,
    )


def _parse_box(_: click.Context, parameter: click.Parameter, text: str | None) -> Box | None:
    if text is None:
        return None
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise InvalidInputError(
            f"{parameter.opts[0]} takes X,Y,WIDTH,HEIGHT in pixels, not {text!r}"
        ) from None
    return x, y, width, height


# Where the index is, how the work is done, and what is written

index = option(
    "--index",
    "directory",
    type=PATH,
    default=DEFAULT_INDEX,
    metavar="DIR",
    help="The index's folder.",
)
settings_index = option(
    "--index",
    "directory",
    type=PATH,
    metavar="DIR",
    help=f"Read images as this index does; by default as {DEFAULT_INDEX} does, if it exists and "
    "no preset is named.",
)
jobs = count("--jobs", "-j", help="Cores to use; all by default.")
cluster = option("--cluster", metavar="ADDRESS", help="Hand the work to this Dask scheduler.")
seed = count("--seed", least=0, default=0, help="The seed of every random choice.")
output = option(
    "--format", "output", type=click.Choice(FORMATS), default="table", help="How to print results."
)
html = option("--html", type=PATH, metavar="FILE", help="Also write a web page with pictures.")

# How images are read

preset = option(
    "--preset",
    type=click.Choice((AUTO, *PRESETS)),
    help="What the images show; by default a sample decides.",
)
split = option(
    "--split",
    type=click.Choice((AUTO, NO_SPLIT, *SPLITS)),
    help="What to cut each page into; by default a sample decides.",
)
invariance = option(
    "--invariance",
    type=click.Choice(INVARIANCES),
    help="Whether mirrored or turned shapes count as the same; by default the preset decides.",
)
points = option(
    "--points",
    type=int,
    metavar="N",
    help=f"Points that describe each item, {FEWEST_POINTS} to {MOST_POINTS}; by default the "
    "images decide.",
)
polarity = option(
    "--polarity",
    type=click.Choice(POLARITIES),
    help="Whether the ink is dark or light; by default the images decide.",
)
threshold = option(
    "--threshold",
    type=float,
    metavar="0..1",
    help="A fixed grey level between ink and background.",
)
max_pixels = count(
    "--max-pixels",
    help="The most pixels that an image may have; by default 100 million, or 50 million for an "
    "upload.",
)
crop = region("--crop", "Use only this box, in pixels from the top left corner.")
page = count("--page", help="Use only this page of a PDF or TIFF file, counting from 1.")

# Which items take part

label = option("--label", metavar="LABEL", help="Only items with this label.")
group = option("--group", metavar="GROUP", help="Only items of this group, such as one writer's.")
where = option(
    "--where",
    multiple=True,
    metavar="KEY=VALUE",
    callback=lambda _context, _parameter, conditions: parse_where(conditions),
    help="Only items with this value in a column of the label file, or as their label, group, "
    "path or page. Repeatable.",
)

# How hits are ranked

shortlist = count(
    "--shortlist", help="Candidates that `rerank` measures exactly; more is slower and misses less."
)
align = option(
    "--align",
    type=click.Choice(FAMILIES),
    help="Rank the best hits again, each fitted to the query by such a transformation.",
)
diffuse = option(
    "--diffuse", is_flag=True, help="Rank again, favouring hits that are near other good hits."
)


def shape_settings(command: Function) -> Function:
    """Add the options that decide how an image becomes a Shape under any preset."""
    return invariance(points(polarity(threshold(command))))
