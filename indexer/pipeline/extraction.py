"""The one path from pixels to Shape, which indexed items and queries both take."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from indexer.errors import ImageError
from indexer.pipeline.auto.choice import Sampled
from indexer.pipeline.auto.sampling import decoded_pixels, examined
from indexer.pipeline.parts import PagePart, PageParts
from indexer.reading.budget import turn
from indexer.reading.decode import ImageLike, decode
from indexer.reading.picture import Picture
from indexer.region import WHOLE, Region
from indexer.runtime.threads import spans
from indexer.segmentation.assumptions import choose_frames, choose_polarity
from indexer.segmentation.channels import coverage_of
from indexer.segmentation.foreground import Foreground, pack_ink
from indexer.segmentation.size import diameter
from indexer.shape import Shape
from indexer.shapes.settings import NO_SPLIT, PRESETS, Settings
from indexer.sources.entry import meta_text
from indexer.store.records import Item, Origin, StoredShape

MeasuredSize = tuple[float | None, float | None]

SAMPLE_IMAGES, SAMPLE_PIXELS, FEWEST_SAMPLED = 200, 30_000_000, 3
SAMPLE_REGIONS = 50  # of one page
AT_ONCE = 32  # Shapes that take each step together, which keeps its code in the processor's cache


def listed(images: Any) -> list[Any]:
    """Several images as a list. One path, Shape, PIL image or 2-D array counts as a list of one."""
    if isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[2] <= 4:
        return [images]  # rows, columns and channels
    several = isinstance(images, Iterable) and not isinstance(images, str | bytes)
    return list(images) if several and getattr(images, "ndim", 3) != 2 else [images]


@contextmanager
def naming(image: object, position: int | None = None) -> Iterator[None]:
    """Put an image's file name, or else its place in a list, in front of its errors."""
    try:
        yield
    except ImageError as error:
        if isinstance(image, str | os.PathLike):
            raise type(error)(f"{image}: {error}") from error
        if position is not None:
            raise type(error)(f"image {position}: {error}") from error
        raise


def page_of(image: ImageLike, region: Region, max_pixels: int) -> Picture:
    """The page of an image that a region lies on, in as much detail as the region needs."""
    return decode(image, page=region.page, max_pixels=max_pixels, whole=region.box is not None)


class Readings(NamedTuple):
    """The Shape that an index would store for an image, then that of any second reading; and the
    image's `measured_size`."""

    shapes: list[Shape]
    size: MeasuredSize = (None, None)


def read_image(
    image: ImageLike, settings: Settings, *, region: Region = WHOLE, max_pixels: int
) -> Readings:
    """A region of an image as an index with these settings reads it. It must be one item."""
    with turn():
        page = page_of(image, region, max_pixels)
        parts = PageParts(page, settings).parts(region, maybe_cut_out=True)
        if (count := sum(part.origin != Origin.ALTERNATIVE for part in parts)) > 1:
            raise ImageError(
                f"it holds {count:,} {settings.split}: crop one, or search for each with "
                "`shapemover query` or read_files()"
            )
        found = parts[0].foreground
        inks = [reading.ink for reading in (found, found.other) if reading]
    shapes = [settings.recipe.shape_of(ink, settings.points) for ink in inks]
    return Readings(shapes, measured_size(page, found))


def measured_size(page: Picture, found: Foreground) -> MeasuredSize:
    """The greatest diameter of some ink, as `Item.size` and `Item.size_mm`."""
    coverage = coverage_of(found.ink)
    pixels = diameter(coverage) * max(found.box[2:]) / max(coverage.shape)
    return pixels * (page.unit or 1), pixels / page.resolution if page.resolution else None


def stored_shape(ink: np.ndarray, settings: Settings) -> StoredShape:
    """The Shape of `ink` as the catalogue keeps it."""
    return stored_shapes([ink], settings)[0]


def stored_shapes(inks: Sequence[np.ndarray], settings: Settings) -> list[StoredShape]:
    """`stored_shape` of each ink."""
    recipe, stored = settings.recipe, []
    for span in spans(len(inks), AT_ONCE):
        shapes = [recipe.describe(ink, settings.points) for ink in inks[span]]
        encoded, packed = list(map(recipe.encode, shapes)), list(map(pack_ink, inks[span]))
        stored += [StoredShape.of(*codes, ink) for codes, ink in zip(encoded, packed, strict=True)]
    return stored


def item_of(path: str, digest: bytes, page: Picture, part: PagePart) -> Item:
    """The record of any kind of item, before it is labelled."""
    region, origin, found = part
    size, size_mm = measured_size(page, found)
    said = page.label, meta_text(page.meta)
    return Item(path, region, digest, page.width, page.height, size, size_mm, int(origin), *said)


def cut_outs(parts: PageParts, regions: list[Region]) -> Iterator[Sampled]:
    """Some of a page's regions, evenly spread, as pictures of their own."""
    for region in regions[:: len(regions) // SAMPLE_REGIONS + 1]:
        with suppress(ImageError):
            yield Sampled(parts.cut_out(region), region.box is not None)


def items_in(sample: Iterable[Sampled], settings: Settings) -> Iterator[Picture]:
    """A picture of each item in a sample, whose pages are split if the settings say so."""
    for picture, is_region in sample:
        if is_region or settings.split == NO_SPLIT:
            yield picture
            continue
        with suppress(ImageError):
            parts = PageParts(picture, settings)
            for one in cut_outs(parts, [Region(box=found.box) for found in parts.found]):
                yield one.picture


def settle(
    settings: Settings, pictures: Iterable[Picture], jobs: int | None = None
) -> Settings | None:
    """Fill in what is chosen from a collection's first pictures; None if none holds a shape."""
    if PRESETS[settings.preset].ink != "coverage":  # each page is judged by itself
        return replace(settings, points=settings.points or settings.recipe.choose_points([]))
    sample = _first_shapes(settings, pictures, jobs)
    if not sample:
        return None
    inks, assumed = [found.ink for _, found in sample], None
    if settings.polarity == "auto":
        assumed = choose_polarity(found for _, found in sample)
    if assumed and settings.frames == "auto":  # only these might be read otherwise, knowing that
        unsure = {picture for picture, ink in sample if ink.polarity != assumed or ink.clutter}
        again = [picture for picture, _ in sample if picture in unsure]
        sample = [one for one in sample if one[0] not in unsure]
        sample += _first_shapes(replace(settings, assumed_polarity=assumed), again, jobs)
    return replace(
        settings.suited_to(inks),
        points=settings.points or int(settings.recipe.choose_points(inks)),
        assumed_polarity=assumed,
        assumed_frames=choose_frames(sample) if settings.frames == "auto" else settings.frames,
    )


def _first_shapes(
    settings: Settings, pictures: Iterable[Picture], jobs: int | None
) -> list[tuple[Picture, Foreground]]:
    """As many of the pictures that hold a shape as make a sample, each with its ink."""

    def ink_of(picture: Picture) -> Foreground:
        return PageParts(picture, settings).foreground()

    sample, pixels = [], 0
    for picture, found in examined(ink_of, pictures, decoded_pixels, jobs):
        if found:
            sample.append((picture, found))
            pixels += picture.width * picture.height
        if len(sample) == SAMPLE_IMAGES or (
            len(sample) >= FEWEST_SAMPLED and pixels > SAMPLE_PIXELS
        ):
            break
    return sample
