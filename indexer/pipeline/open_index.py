"""An index that is open for reading: its latest whole state, and what is stored about its items.

Most imports are local. Opening an index needs neither numba nor FAISS, which are slow to import.
"""

import math
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexer.errors import InvalidInputError, StoreError, check_count
from indexer.pipeline.refresh import current
from indexer.pipeline.upgrade import upgraded
from indexer.region import Box, asked_region
from indexer.runtime.progress import Progress, silent
from indexer.shape import Shape
from indexer.store.database import FORMAT_VERSION
from indexer.store.folder import FileVersions, Folder, PathLike, real_path, user_path
from indexer.store.records import Member

if TYPE_CHECKING:
    import numpy as np

    from indexer.pipeline.batch import BatchReader, ShapeBatch
    from indexer.store.snapshot import Snapshot

RETRY_SECONDS = 2.0  # between looks at whether a writer that has published nothing is still alive


@dataclass(frozen=True, kw_only=True)
class Info:
    """What an index holds, and how it was built."""

    images: int
    classes: int
    prototypes: int
    format_version: int
    unlabelled: int
    groups: int
    source: str | None
    label_file: str | None
    label_column: str | None
    preset: str
    split: str
    invariance: str
    points: int
    polarity: str
    assumed_polarity: str | None
    frames: str
    assumed_frames: str
    threshold: float | None
    recipe_version: int
    weights_from: str
    is_fitted: bool
    weights_origin: tuple[str, ...]
    exclude: tuple[str, ...]
    bytes: int
    skipped: list[dict[str, Any]]


class OpenIndex:
    """The reading half of `retrieval.Index`. Threads may share one, and it follows any writer."""

    for_one_query = False
    """Whether the process is so brief that taking the files into memory would not pay."""

    postpones_prototypes = False
    """Whether prototypes follow an edit of labels in the background, once the edits pause."""

    def __init__(
        self, directory: PathLike, *, jobs: int | None = None, progress: Progress = silent
    ) -> None:
        self.directory = real_path(directory)
        self.jobs = None if jobs is None else check_count("jobs", jobs)
        self.progress = progress
        self._loaded: tuple[FileVersions, Snapshot] | None = None
        self._loading = threading.Lock()
        self._retry_at = math.inf

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same folder."""
        return type(self), (self.directory,), {"jobs": self.jobs}

    @cached_property
    def folder(self) -> Folder:
        """Where the index is. One that an earlier release made is upgraded first."""
        return upgraded(Folder(self.directory), jobs=self.jobs, progress=self.progress)

    def read_folder(
        self,
        folder: PathLike,
        *,
        labels: PathLike | None = None,
        crop: Box | None = None,
        page: int | None = None,
        cluster: str | None = None,
    ) -> "ShapeBatch":
        """The Shapes and labels of another folder. Bad files are listed in `.skipped`."""
        file = None if labels is None else Path(labels)
        return self.reader(cluster).folder(user_path(folder), file, asked_region(page, crop))

    def read_files(
        self, paths: Iterable[PathLike], *, crop: Box | None = None, page: int | None = None
    ) -> "ShapeBatch":
        """The Shapes of some files, one for each page. Bad ones are listed in `.skipped`."""
        return self.reader().files([Path(path) for path in paths], asked_region(page, crop))

    def member(self, item: int) -> Member:
        """The indexed image with this id."""
        snapshot = self.snapshot
        return snapshot.members([snapshot.row_of(item)])[0]

    def stored_shape(self, item: int) -> Shape:
        """The Shape of the indexed image with this id."""
        snapshot = self.snapshot
        return snapshot.stack.shape(snapshot.row_of(item))

    def stored_ink(self, item: int) -> "np.ndarray":
        """The cropped foreground that the Shape with this id was made from."""
        from indexer.segmentation.foreground import unpack_ink

        with self.folder.read() as catalogue:
            if not catalogue.items("id", [item]):
                raise InvalidInputError(f"no indexed image has the id {item}")
            return unpack_ink(catalogue.shapes([item])[0].ink)

    def info(self) -> Info:
        """What the index holds, and how it was built."""
        with self.folder.read() as catalogue:
            counts, skipped = catalogue.counts(), catalogue.skipped()
            settings, options = catalogue.settings, catalogue.options
        source = self.folder.source(options) or options.source
        return Info(
            **counts,
            **settings.as_dict(),
            weights_origin=settings.weights_file.origin,
            format_version=FORMAT_VERSION,
            source=None if source is None else str(source),
            label_file=options.labels,
            label_column=options.label_column,
            exclude=options.exclude,
            bytes=self.folder.size(),
            skipped=[skip._asdict() for skip in skipped],
        )

    @property
    def source(self) -> Path | None:
        """Where the indexed files are now; None if they cannot be found."""
        return self.folder.source(self.snapshot.options)

    @property
    def snapshot(self) -> "Snapshot":
        """The latest whole state. Keep it in a variable to see one state throughout a job."""
        loaded = self._loaded
        same = loaded and loaded[0] == self.folder.version() and time.monotonic() < self._retry_at
        if loaded and same and loaded[1].derived.is_intact:
            return loaded[1]
        with self._loading:
            loaded = self._loaded if self._loaded and self._loaded[1].derived.is_intact else None
            try:
                self._loaded = self._load(loaded[1] if loaded else None)
            except StoreError:  # a backup may be half copied, and the derived files still stand
                if loaded and loaded[0].derived == self.folder.version().derived:
                    return loaded[1]
                raise
            return self._loaded[1]

    def _load(self, earlier: "Snapshot | None") -> tuple[FileVersions, "Snapshot"]:
        from indexer.store.snapshot import Snapshot

        if self._loaded:  # the catalogue may be one of an earlier release, such as a backup
            self.folder = upgraded(Folder(self.directory), jobs=self.jobs, progress=self.progress)
        version, revision = self.folder.version(), self.folder.state().revision
        if earlier is not None and earlier.revision == revision:
            self._retry_at = math.inf
            return version, earlier
        derived = current(self.folder, postponing=self.postpones_prototypes, progress=self.progress)
        # If the writer is killed before it publishes, no file changes to tell of that.
        behind = derived.facts["revision"] != revision
        self._retry_at = time.monotonic() + RETRY_SECONDS if behind else math.inf
        if earlier is not None and earlier.revision == derived.facts["revision"]:
            return version, earlier  # a writer is at work, and has published nothing yet
        if not self.for_one_query:
            derived.detach(None if earlier is None else earlier.derived)
        return version, Snapshot(derived)

    def reader(self, cluster: str | None = None) -> "BatchReader":
        """What reads other images as this index reads its own."""
        from indexer.pipeline.batch import BatchReader

        snapshot = self.snapshot
        return BatchReader(
            settings=snapshot.settings,
            options=snapshot.options,
            jobs=self.jobs,
            cluster=cluster,
            progress=self.progress,
        )

    def __len__(self) -> int:
        return len(self.snapshot)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.directory)!r})"
