"""`inspect`: what is taken for the shape in each image, so that a bad outline is seen at once."""

import os
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import ceil, sqrt
from pathlib import Path
from typing import Any

import numpy as np

from indexer.drawing.marks import MUTED, Drawing, Inset, Mark, Strokes, Text
from indexer.errors import ImageError, InvalidInputError, SourceError, check_count
from indexer.pipeline.extraction import listed
from indexer.pipeline.open_index import OpenIndex
from indexer.reading.decode import ImageLike
from indexer.reading.picture import Picture
from indexer.region import Box, asked_region
from indexer.runtime.progress import Progress, silent
from indexer.segmentation.clutter import Clutter
from indexer.segmentation.foreground import Foreground
from indexer.shape import Shape
from indexer.sources.scan import scan
from retrieval.pictures.files import Viewable
from retrieval.pictures.overlay import MARGIN, ground, overlay_drawing, source_drawing
from retrieval.pictures.reading import Given, Inspector

LIMIT = 48
SIDE, SIDE_ALONE = 176, 400
SOURCE_SHARE = 0.42  # the plain image's side, as a share of the overlay's
GAP, CAPTION, HEADING, LINE = 18, 38, 56, 12
ALARM, ALARM_GROUND = "#bd2c2c", "#fbeaea"
SET_ASIDE = "#c026d3"
KEY = "Blue is the foreground; orange, the points; purple, what was set aside."


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """What became of one image: a `shape` from the ink in `box`, or else the `cause` of none.

    `size` and `box` are in the pixels of the image, or of its region if it was cropped.
    `clutter` is what was set aside as neither paper nor ink.
    """

    name: str
    tile: Drawing = field(repr=False)
    size: tuple[int, int] | None = None
    polarity: str | None = None
    box: Box | None = None
    shape: Shape | None = None
    clutter: tuple[Clutter, ...] = ()
    cause: str | None = None

    @property
    def summary(self) -> str:
        """The size and polarity, as far as they are known."""
        parts = [self.size and "{}×{}".format(*self.size), self.polarity and f"{self.polarity} ink"]
        return ", ".join(filter(None, parts))

    @property
    def set_aside(self) -> str:
        """The reasons for what was set aside, in one line; empty if nothing was."""
        return _reasons(self.clutter)

    def as_dict(self) -> dict[str, Any]:
        """The finding as in the JSON output."""
        width, height = self.size or (None, None)
        return {
            "image": self.name,
            "width": width,
            "height": height,
            "polarity": self.polarity,
            "box": self.box,
            "points": self.shape and len(self.shape),
            "error": self.cause,
            "clutter": [{"box": found.box, "reason": found.reason} for found in self.clutter],
        }


@dataclass(frozen=True, eq=False)
class Inspection(Viewable):
    """The `findings` for some of the `images` that were given or found."""

    findings: list[Finding]
    inspector: Inspector
    images: list[ImageLike] = field(repr=False)

    def inputs(self) -> Iterable[object]:
        return self.images

    def drawing(self) -> Drawing:
        """A contact sheet."""
        count, tile = len(self.findings), self.findings[0].tile
        columns = count if count <= 3 else ceil(sqrt(count * 0.6))
        across, down = tile.width + GAP, tile.height + CAPTION + GAP // 2
        width = GAP + columns * across
        marks: list[Mark] = [
            Text(GAP, 26, str(self.inspector), width - 2 * GAP, 14),
            Text(GAP, 44, f"{self.extent}. {KEY}", width - 2 * GAP, 12, MUTED),
        ]
        for at, finding in enumerate(self.findings):
            x, y = GAP + at % columns * across, HEADING + at // columns * down
            marks += [
                Inset(x, y, finding.tile),
                Text(x, y + tile.height + 16, finding.name, tile.width),
                Text(x, y + tile.height + 31, finding.summary, tile.width, 11, MUTED),
            ]
        height = HEADING + ceil(count / columns) * down
        return Drawing(width, height, marks, f"An inspection: {self.extent}")

    @property
    def extent(self) -> str:
        """How many images are shown, of how many, and how many failed."""
        shown, total = len(self.findings), len(self.images)
        failed = sum(finding.cause is not None for finding in self.findings)
        text = f"{shown:,} of " * (shown < total) + f"{total:,} image" + "s" * (total > 1)
        return text + f", {failed:,} without a shape" * bool(failed)


def inspect(
    images: ImageLike | Iterable[ImageLike],
    *,
    index: OpenIndex | None = None,
    preset: str | None = None,
    invariance: str | None = None,
    points: int | None = None,
    polarity: str | None = None,
    threshold: float | None = None,
    crop: Box | None = None,
    max_pixels: int | None = None,
    limit: int = LIMIT,
    progress: Progress = silent,
) -> Inspection:
    """Look at some images, and at up to `limit` from each folder, evenly spread; 0 takes all.

    Settings are those of `index`, changed by any option that is given. A bad image raises nothing:
    its finding holds the cause.
    """
    check_count("limit", limit, least=0)
    every: list[ImageLike] = []
    chosen: list[Given] = []
    for image in listed(images):
        found = _contents(image)
        rows = np.linspace(0, len(found) - 1, min(limit or len(found), len(found))).round()
        chosen += [Given(found[int(row)], asked_region(None, crop), f"image {len(every)}") for row in rows]
        every += found
    if not chosen:
        raise InvalidInputError("there are no images to inspect")
    inspector = Inspector.choose(
        chosen,
        index,
        max_pixels,
        preset=preset,
        invariance=invariance,
        points=points,
        polarity=polarity,
        threshold=threshold,
    )
    findings = []
    for given in chosen:
        findings.append(_examine(inspector, given, SIDE_ALONE if len(chosen) == 1 else SIDE))
        progress("Inspecting", len(findings), len(chosen))
    return Inspection(findings, inspector, every)


def _contents(image: ImageLike) -> list[ImageLike]:
    """The images in a folder, with whatever could not be listed; or one image by itself."""
    if not (isinstance(image, str | os.PathLike) and Path(image).is_dir()):
        return [image]
    listing = scan(Path(image).resolve())
    if not (paths := sorted([*listing.files, *listing.unreadable])):
        raise SourceError(f"no images were found in {image}")
    return [Path(image, path) for path in paths]


def _examine(inspector: Inspector, given: Given, side: int) -> Finding:
    """Only drawings are kept, so a folder of large scans takes the memory of one."""
    small, picture = round(side * SOURCE_SHARE), None
    try:
        page = given.page(inspector.max_pixels)
        picture = given.cut_from(page)
        reading = inspector.read(given, page)
        found, overlay = reading.foreground, overlay_drawing(reading, side)
    except ImageError as error:
        return Finding(
            name=given.name,
            tile=_tile(picture, None, _failure(str(error), side), small),
            size=(picture.width, picture.height) if picture else None,
            cause=str(error),
        )
    return Finding(
        name=given.name,
        tile=_tile(picture, found, overlay, small),
        size=(picture.width, picture.height),
        polarity=found.polarity,
        box=found.box,
        shape=reading.shape,
        clutter=found.clutter,
    )


def _tile(picture: Picture | None, found: Foreground | None, main: Drawing, small: int) -> Drawing:
    """The main drawing; beside it the plain image, and under that what was set aside."""
    marks: list[Mark] = [Inset(0, 0, main)]
    left, clutter = main.width + 4, found.clutter if found else ()
    if picture:
        source = source_drawing(picture, small, found.box if found else None)
        boxes = [_outline(picture, small, each.box) for each in clutter]
        marks.append(Inset(left, 0, replace(source, marks=[*source.marks, *boxes])))
    if reasons := _reasons(clutter):
        rows = (main.height - small) // LINE
        lines = textwrap.wrap(f"Set aside: {reasons}.", small // 6, max_lines=rows, placeholder="…")
        for row, line in enumerate(lines, 1):
            marks.append(Text(left, small + LINE * row, line, small, 10, SET_ASIDE))
    return Drawing(left + small, main.height, marks, main.title)


def _outline(picture: Picture, side: int, box: Box) -> Strokes:
    """A frame around `box`, where the picture's source drawing shows it."""
    size = np.array([picture.width, picture.height])
    corners = box[:2] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * box[2:]
    corners = (corners - size / 2) * side * (1 - 2 * MARGIN) / size.max() + side / 2
    return Strokes(corners, np.roll(corners, 1, axis=0), 1, SET_ASIDE)


def _reasons(clutter: Iterable[Clutter]) -> str:
    return "; ".join(dict.fromkeys(each.reason for each in clutter))


def _failure(cause: str, side: int) -> Drawing:
    lines = textwrap.wrap(cause, side // 8, max_lines=side // 20)
    top = side / 2 - 8 * len(lines) + 12
    texts = [
        Text(side / 2, top + 16 * at, line, side - 8, 12, ALARM, "middle")
        for at, line in enumerate(lines)
    ]
    return Drawing(side, side, [ground(side, side, ALARM_GROUND), *texts], cause)
