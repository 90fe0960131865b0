"""The one path from pixels to Shape, for a single image and for batches of files."""

import errno
import heapq
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from indexer.errors import ClusterError, ImageError, SourceError
from indexer.pipeline.tasks import Failure, FileResult, FileTask
from indexer.reading.decode import ImageLike, decode, pixel_count
from indexer.reading.picture import Picture
from indexer.region import Box, Region
from indexer.runtime.workers import Workers
from indexer.segmentation.foreground import Foreground, choose_polarity, find_foreground, pack_ink
from indexer.segmentation.size import diameter
from indexer.shape import Shape
from indexer.shapes.settings import Settings
from indexer.store.records import Item, StoredShape, digest_of

SAMPLE_IMAGES, SAMPLE_PIXELS, FEWEST_SAMPLED = 200, 30_000_000, 3
SAMPLE_REGIONS = 50  # of one page
BATCH_FILES, BATCH_BYTES = 96, 4 << 20
READ_AT_ONCE = 8 << 20  # a larger file is judged by its header before it is read
MEMORY_BUDGET, BYTES_A_PIXEL = 1_600_000_000, 8


class _Unfinished(NamedTuple):
    """A task's items with their ink, which is yet to be described."""

    items: list[tuple[Item, np.ndarray]]
    failures: list[Failure]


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


def foreground_of(picture: Picture, settings: Settings, box: Box | None = None) -> Foreground:
    """The ink of a picture, or of a region of it."""
    return find_foreground(
        picture if box is None else picture.crop(box),
        detail=settings.recipe.detail,
        polarity=settings.polarity,
        assumed=settings.assumed_polarity,
        threshold=settings.threshold,
    )


def shape_of(
    image: ImageLike, settings: Settings, *, box: Box | None = None, max_pixels: int
) -> Shape:
    """The Shape that an index with these settings would store for `image`."""
    picture = decode(image, max_pixels=max_pixels, whole=box is not None)
    return settings.recipe.shape_of(foreground_of(picture, settings, box).ink, settings.points)


def stored_shape(ink: np.ndarray, settings: Settings) -> StoredShape:
    """The Shape of `ink` as the catalogue keeps it."""
    recipe = settings.recipe
    return StoredShape.of(*recipe.encode(recipe.describe(ink, settings.points)), pack_ink(ink))


def item_of(path: str, region: Region, digest: bytes, page: Picture, found: Foreground) -> Item:
    """The record of any kind of item, before it is labelled."""
    size = diameter(found.ink) * max(found.box[2:]) / max(found.ink.shape)
    return Item(path, region, digest, page.width, page.height, size)


def settle(settings: Settings, pictures: Iterable[Picture]) -> Settings | None:
    """Fill in what is chosen from a collection's first pictures; None if none holds a shape."""
    sample: list[Picture] = []
    inks: list[np.ndarray] = []
    pixels = 0
    for picture in pictures:
        try:
            inks.append(foreground_of(picture, settings).ink)
        except ImageError:
            continue
        sample.append(picture)
        pixels += picture.width * picture.height
        if len(sample) == SAMPLE_IMAGES or (
            len(sample) >= FEWEST_SAMPLED and pixels > SAMPLE_PIXELS
        ):
            break
    if not sample:
        return None
    recipe = settings.recipe
    return replace(
        settings,
        points=settings.points or int(recipe.choose_points(inks)),
        assumed_polarity=choose_polarity(sample) if settings.polarity == "auto" else None,
    )


@dataclass(frozen=True)
class Extractor:
    """Turns the files under `source` into Shapes."""

    source: Path
    settings: Settings
    max_pixels: int

    def settled(self, tasks: Sequence[FileTask]) -> Settings:
        """The settings for a new index of these files. Raises if none of them holds a shape."""
        if not tasks:
            raise SourceError(f"no images were found in {self.source}")
        if settings := settle(self.settings, self._sample(tasks)):
            return settings
        failures = self._file(tasks[0]).failures
        cause = f" ({tasks[0].path}: {failures[0].cause})" if failures else ""
        raise SourceError(f"none of the {len(tasks):,} files in {self.source} gave a shape{cause}")

    def run(self, tasks: Sequence[FileTask], workers: Workers) -> Iterator[list[FileResult]]:
        """The results of `tasks`, in order, a batch at a time."""
        biggest = heapq.nlargest(8, tasks, key=lambda task: task.file_size)
        pixels = max([1, *(pixel_count(self.source / t.path, self.max_pixels) for t in biggest)])
        fitting = MEMORY_BUDGET // (BYTES_A_PIXEL * pixels)
        if not workers.caller_works and pixels < 256 * 256:
            fitting = 1  # small images hold the GIL, so threads would only get in each other's way
        workers = workers.at_most(max(fitting, 1))
        size = min(BATCH_FILES, len(tasks) // (16 * (workers.count + 1)) + 1)
        work = self._remote_batch if workers.remote else self.batch
        return workers.map(work, _batches(tasks, size))

    def batch(self, tasks: Sequence[FileTask]) -> list[FileResult]:
        """Extract some files, decoding each once.

        Finding all the ink first, and then all the Shapes, keeps each stage's code in the cache.
        """
        found = [self._file(task) for task in tasks]
        return [
            FileResult(task, [(i, stored_shape(ink, self.settings)) for i, ink in items], failures)
            for task, (items, failures) in zip(tasks, found, strict=True)
        ]

    def _remote_batch(self, tasks: Sequence[FileTask]) -> list[FileResult]:
        if not any(self.source.glob("*")):
            raise ClusterError(f"a worker cannot see {self.source}: all need it at that path")
        return self.batch(tasks)

    def _sample(self, tasks: Sequence[FileTask]) -> Iterator[Picture]:
        """The readable pictures, in an order that is mixed but always the same."""
        for index in np.random.RandomState(0).permutation(len(tasks)):
            path, boxes = tasks[index].path, [region.box for region in tasks[index].regions]
            with suppress(ImageError):
                picture = decode(self.source / path, max_pixels=self.max_pixels, whole=any(boxes))
                for box in boxes[:: -(-len(boxes) // SAMPLE_REGIONS)]:
                    with suppress(ImageError):
                        yield picture if box is None else picture.crop(box)

    def _file(self, task: FileTask) -> _Unfinished:
        path, whole = self.source / task.path, any(region.box for region in task.regions)
        try:
            with path.open("rb", buffering=0) as file:
                content = file.read() if task.file_size <= READ_AT_ONCE else path
            picture = decode(content, max_pixels=self.max_pixels, whole=whole)
            digest = digest_of(content)
        except (OSError, ImageError) as error:
            return _Unfinished([], [_failure(region, error) for region in task.regions])
        result = _Unfinished([], [])
        for region in task.regions:
            try:
                found = foreground_of(picture, self.settings, region.box)
                result.items.append((item_of(task.path, region, digest, picture, found), found.ink))
            except ImageError as error:
                result.failures.append(_failure(region, error))
        return result


def _failure(region: Region, error: OSError | ImageError) -> Failure:
    if isinstance(error, OSError):
        return Failure(region, f"cannot be read: {error.strerror}", passing=True)
    cause = error.__cause__
    passing = isinstance(cause, MemoryError) or getattr(cause, "errno", 0) == errno.EIO
    return Failure(region, str(error), passing)


def _batches(tasks: Sequence[FileTask], files: int) -> Iterator[list[FileTask]]:
    batch: list[FileTask] = []
    size = 0
    for task in tasks:
        batch.append(task)
        size += task.file_size
        if len(batch) == files or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
