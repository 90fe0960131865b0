"""The one path from pixels to Shape, for a single image and for batches of files."""

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from indexer.errors import ClusterError, ImageError, SourceError
from indexer.reading.budget import SMALL_PICTURE, memory_budget
from indexer.reading.decode import ImageLike, decode
from indexer.reading.memory import most_memory_needed
from indexer.reading.picture import Picture
from indexer.region import Box
from indexer.runtime.workers import Workers
from indexer.segmentation.foreground import Foreground, choose_polarity, find_foreground, pack_ink
from indexer.shape import Shape
from indexer.shapes.settings import Settings
from indexer.store.records import Failure, FileTask, StoredShape, digest_of

SAMPLE_IMAGES, SAMPLE_PIXELS, FEWEST_SAMPLED = 200, 30_000_000, 3
SAMPLE_REGIONS = 50  # of one page
BATCH_FILES, BATCH_BYTES = 96, 4 << 20
READ_AT_ONCE = 8 << 20  # a larger file is judged by its header before it is read


class FileResult(NamedTuple):
    """One outcome for each box of a task; none if the file is unchanged."""

    task: FileTask
    digest: bytes
    width: int
    height: int
    outcomes: list[StoredShape | Failure]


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
        recipe_version=recipe.version,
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
        failure = self._file(tasks[0])[1][0]
        cause = f" ({tasks[0].path}: {failure.cause})" if isinstance(failure, Failure) else ""
        raise SourceError(f"none of the {len(tasks):,} files in {self.source} gave a shape{cause}")

    def run(self, tasks: Sequence[FileTask], workers: Workers) -> Iterator[list[FileResult]]:
        """The results of `tasks`, in order, a batch at a time."""
        files = ((task.path, task.size) for task in tasks)
        needed = most_memory_needed(self.source, files, self.max_pixels)
        fitting = memory_budget(self.max_pixels) // needed
        if not workers.caller_works and needed < SMALL_PICTURE:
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
            FileResult(task, *facts, [self._described(ink) for ink in inks])
            for task, (facts, inks) in zip(tasks, found, strict=True)
        ]

    def _remote_batch(self, tasks: Sequence[FileTask]) -> list[FileResult]:
        if not any(self.source.glob("*")):
            raise ClusterError(f"a worker cannot see {self.source}: all need it at that path")
        return self.batch(tasks)

    def _sample(self, tasks: Sequence[FileTask]) -> Iterator[Picture]:
        """The readable pictures, in an order that is mixed but always the same."""
        for index in np.random.RandomState(0).permutation(len(tasks)):
            path, _, boxes, _ = tasks[index]
            with suppress(ImageError):
                picture = decode(self.source / path, max_pixels=self.max_pixels, whole=any(boxes))
                for box in boxes[:: -(-len(boxes) // SAMPLE_REGIONS)]:
                    with suppress(ImageError):
                        yield picture if box is None else picture.crop(box)

    def _file(self, task: FileTask) -> tuple[tuple[bytes, int, int], list[np.ndarray | Failure]]:
        """A file's digest, width and height, and the ink of each region."""
        path, digest = self.source / task.path, b""
        try:
            with path.open("rb", buffering=0) as file:
                content = file.read() if task.size <= READ_AT_ONCE else path
            if task.known and (digest := digest_of(content)) == task.known:
                return (digest, 0, 0), []
            picture = decode(content, max_pixels=self.max_pixels, whole=any(task.boxes))
            digest = digest or digest_of(content)
        except OSError as error:
            failure = Failure(f"cannot be read: {error.strerror}", passing=True)
            return (b"", 0, 0), [failure] * len(task.boxes)
        except ImageError as error:
            cause = error.__cause__
            passing = isinstance(cause, MemoryError) or getattr(cause, "errno", 0) == errno.EIO
            return (b"", 0, 0), [Failure(str(error), passing)] * len(task.boxes)
        inks = [self._region(picture, box) for box in task.boxes]
        return (digest, picture.width, picture.height), inks

    def _region(self, picture: Picture, box: Box | None) -> np.ndarray | Failure:
        try:
            return foreground_of(picture, self.settings, box).ink
        except ImageError as error:
            return Failure(str(error))

    def _described(self, ink: np.ndarray | Failure) -> StoredShape | Failure:
        return ink if isinstance(ink, Failure) else stored_shape(ink, self.settings)


def _batches(tasks: Sequence[FileTask], files: int) -> Iterator[list[FileTask]]:
    batch: list[FileTask] = []
    size = 0
    for task in tasks:
        batch.append(task)
        size += task.size
        if len(batch) == files or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
