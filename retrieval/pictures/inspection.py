"""`inspect`: what is taken for the shape in each image, so that a bad outline is seen at once."""

import os
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import ceil, sqrt
from pathlib import Path
from typing import Any

import numpy as np

from indexer.drawing.marks import MUTED, Drawing, Inset, Mark, Text
from indexer.errors import ImageError, InvalidInputError, SourceError, check_count
from indexer.ordering import natural_key
from indexer.pipeline.extraction import listed
from indexer.pipeline.open_index import OpenIndex
from indexer.pipeline.parts import PagePart, PageParts
from indexer.reading.decode import ImageLike
from indexer.reading.picture import Picture
from indexer.region import Box, Region, asked_region, on_pages
from indexer.runtime.progress import Progress, silent
from indexer.segmentation.clutter import Clutter
from indexer.segmentation.foreground import Foreground
from indexer.shape import Shape
from indexer.shapes.settings import NO_SPLIT, SPLITS
from indexer.sources.scan import scan
from indexer.sources.sizes import page_count
from indexer.store.records import Origin
from retrieval.pictures.doubts import Signs, doubts
from retrieval.pictures.files import Viewable
from retrieval.pictures.overlay import (
    SET_ASIDE,
    ground,
    overlay_drawing,
    parts_drawing,
    source_drawing,
)
from retrieval.pictures.reading import Given, Inspector, Reading

LIMIT = 300  # images from one folder; a sheet of more is too large to read
SIDE, SIDE_ALONE = 176, 400
PAGE_SIDE, PAGE_SIDE_ALONE = 440, 1000  # under a split
SOURCE_SHARE = 0.42  # the plain image's side, as a share of the overlay's
GAP, CAPTION, HEADING, LINE = 18, 52, 56, 12
ALARM, ALARM_GROUND, CAUTION = "#bd2c2c", "#fbeaea", "#8f5d00"
SPLIT_KEY = "Each item that was found is outlined and numbered."
KEY = "Blue is the foreground; orange, the points; purple, what was set aside."


@dataclass(frozen=True, eq=False, kw_only=True)
class Examination:
    """What became of one image: a `shape` from the ink in `box`, or else the `cause` of none.

    `size` and `box` are in the pixels of the image, or of its region if it was cropped.
    `clutter` is what was set aside as neither paper nor ink. A page that was split has the boxes
    of its `items` instead. `doubt` is a reason to check a result.
    """

    name: str
    tile: Drawing = field(repr=False)
    size: tuple[int, int] | None = None
    polarity: str | None = None
    box: Box | None = None
    shape: Shape | None = None
    clutter: tuple[Clutter, ...] = ()
    items: tuple[Box, ...] = ()
    cause: str | None = None
    doubt: str | None = None
    signs: Signs | None = field(default=None, repr=False)

    @property
    def summary(self) -> str:
        """The size and polarity, as far as they are known."""
        parts = [self.size and "{}×{}".format(*self.size), self.polarity and f"{self.polarity} ink"]
        parts.append(f"{len(self.items):,} found" if self.items else None)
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
            "items": list(self.items),
            "doubt": self.doubt,
        }


@dataclass(frozen=True, eq=False)
class Inspection(Viewable):
    """The `findings` for some of the `images` that were given or found, in that order."""

    findings: list[Examination]
    inspector: Inspector
    images: list[ImageLike] = field(repr=False)
    options: dict[str, Any] = field(repr=False)

    @property
    def doubtful_first(self) -> list[Examination]:
        """The findings as they are shown: failures, then doubtful ones, then the rest."""
        return sorted(self.findings, key=lambda one: (one.cause is None, one.doubt is None))

    def inputs(self) -> Iterable[object]:
        return self.images

    def drawing(self) -> Drawing:
        """A contact sheet."""
        count = len(self.findings)
        tile = max((finding.tile for finding in self.findings), key=lambda tile: tile.width)
        columns = count if count <= 3 else ceil(sqrt(count * 0.6))
        across, down = tile.width + GAP, tile.height + CAPTION + GAP // 2
        width = GAP + columns * across
        marks: list[Mark] = [
            Text(GAP, 26, str(self.inspector), width - 2 * GAP, 14),
            Text(GAP, 44, f"{self.extent}. {self.key}", width - 2 * GAP, 12, MUTED),
        ]
        for at, finding in enumerate(self.doubtful_first):
            x, y = GAP + at % columns * across, HEADING + at // columns * down
            marks += [
                Inset(x, y, finding.tile),
                Text(x, y + tile.height + 16, finding.name, tile.width),
                Text(x, y + tile.height + 31, finding.summary, tile.width, 11, MUTED),
            ]
            if finding.doubt:
                note = f"Check: {finding.doubt}"
                marks.append(Text(x, y + tile.height + 45, note, tile.width + GAP, 10, CAUTION))
        height = HEADING + ceil(count / columns) * down
        return Drawing(width, height, marks, f"An inspection: {self.extent}")

    @property
    def key(self) -> str:
        """What the colours mean."""
        return SPLIT_KEY if all(finding.items for finding in self.findings) else KEY

    @property
    def extent(self) -> str:
        """How many images are shown, of how many, and how many failed or are doubtful."""
        shown, total = len(self.findings), len(self.images)
        failed = sum(finding.cause is not None for finding in self.findings)
        text = f"{shown:,} of " * (shown < total) + f"{total:,} image" + "s" * (total > 1)
        doubtful = sum(finding.doubt is not None for finding in self.findings)
        text += f", {failed:,} without a shape" * bool(failed)
        return text + f", {doubtful:,} to check" * bool(doubtful)


def inspect(
    images: ImageLike | Iterable[ImageLike],
    *,
    index: OpenIndex | None = None,
    preset: str | None = None,
    split: str | None = None,
    invariance: str | None = None,
    points: int | None = None,
    polarity: str | None = None,
    threshold: float | None = None,
    crop: Box | None = None,
    page: int | None = None,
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
        found = _contents(image, asked_region(page, crop))
        rows = np.linspace(0, len(found) - 1, min(limit or len(found), len(found))).round()
        chosen += [Given(*found[int(row)], f"image {len(every)}") for row in rows]
        every += [one for one, _ in found]
    if not chosen:
        raise InvalidInputError("there are no images to inspect")
    inspector = Inspector.choose(
        chosen,
        index,
        max_pixels,
        preset=preset,
        split=split,
        invariance=invariance,
        points=points,
        polarity=polarity,
        threshold=threshold,
    )
    findings = []
    whole_pages = inspector.settings.split != NO_SPLIT and crop is None
    sides = (PAGE_SIDE, PAGE_SIDE_ALONE) if whole_pages else (SIDE, SIDE_ALONE)
    for given in chosen:
        findings.append(_examine(inspector, given, sides[len(chosen) == 1]))
        progress("Inspecting", len(findings), len(chosen))
    reasons = iter(doubts([finding.signs for finding in findings if finding.signs]))
    findings = [replace(one, doubt=next(reasons)) if one.signs else one for one in findings]
    used = ("preset", "split", "invariance", "points", "polarity", "threshold")
    options = {name: getattr(inspector.settings, name) for name in used} | {
        "index": None if index is None else index.directory,
        "crop": crop,
        "page": page,
        "max_pixels": inspector.max_pixels,
        "limit": limit,
    }
    return Inspection(findings, inspector, every, options)


def _contents(image: ImageLike, part: Region) -> list[tuple[ImageLike, Region]]:
    """That part of each page of an image, or of all in a folder, listed or not."""
    if not isinstance(image, str | os.PathLike):
        return [(image, part)]
    files: list[Any] = [image]
    if Path(image).is_dir():
        listing = scan(Path(image).resolve())
        if not (paths := sorted([*listing.files, *listing.unreadable], key=natural_key)):
            raise SourceError(f"no images were found in {image}")
        files = [Path(image, path) for path in paths]
    return [(file, region) for file in files for region in on_pages([part], page_count(Path(file)))]


def _examine(inspector: Inspector, given: Given, side: int) -> Examination:
    """Only drawings are kept, so a folder of large scans takes the memory of one."""
    small, picture = round(side * SOURCE_SHARE), None
    try:
        page = given.page(inspector.max_pixels)
        picture = given.cut_from(page)
        parts = PageParts(page, inspector.settings).parts(given.region, maybe_cut_out=True)
        if parts[0].origin != Origin.GIVEN:
            return _found_on(page, parts, given.name, inspector.settings.split, side)
        reading = Reading(picture, parts[0].foreground, inspector.settings)
        found, overlay = reading.foreground, overlay_drawing(reading, side)
    except ImageError as error:
        return Examination(
            name=given.name,
            tile=_tile(picture, None, _failure(str(error), side), small),
            size=(picture.width, picture.height) if picture else None,
            cause=str(error),
        )
    return Examination(
        name=given.name,
        tile=_tile(picture, found, overlay, small),
        size=(picture.width, picture.height),
        polarity=found.polarity,
        box=found.box,
        shape=reading.shape,
        clutter=found.clutter,
        signs=Signs.of(found, picture.width, picture.height),
    )


def _found_on(
    page: Picture, parts: list[PagePart], name: str, split: str, side: int
) -> Examination:
    """The page's best reading, without alternatives."""
    parts = [part for part in parts if part.origin == Origin.FOUND]
    drawn = parts_drawing(page, parts, side, traced=SPLITS[split].traced)
    return Examination(
        name=name,
        tile=drawn,
        size=(page.width, page.height),
        polarity=parts[0].foreground.polarity,
        items=tuple(part.region.box for part in parts if part.region.box),
        signs=Signs(parts[0].foreground.polarity, None, len(parts)),
    )


def _tile(picture: Picture | None, found: Foreground | None, main: Drawing, small: int) -> Drawing:
    """The main drawing; beside it the plain image, and under that what was set aside."""
    marks: list[Mark] = [Inset(0, 0, main)]
    left, clutter = main.width + 4, found.clutter if found else ()
    if picture:
        box, set_aside = found.box if found else None, [each.box for each in clutter]
        marks.append(Inset(left, 0, source_drawing(picture, small, box, set_aside)))
    if reasons := _reasons(clutter):
        rows = (main.height - small) // LINE
        lines = textwrap.wrap(f"Set aside: {reasons}.", small // 6, max_lines=rows, placeholder="…")
        for row, line in enumerate(lines, 1):
            marks.append(Text(left, small + LINE * row, line, small, 10, SET_ASIDE))
    return Drawing(left + small, main.height, marks, main.title)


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
