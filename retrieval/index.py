"""`Index`: the Python interface. The command line is a thin layer over it.

Most imports are local. Opening an index, or finding that a folder is unchanged, needs neither numba
nor FAISS, which take longer to import than those jobs take to run.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from indexer.errors import InvalidInputError, check_count
from indexer.pipeline import refresh
from indexer.pipeline.editable_index import EditableIndex
from indexer.pipeline.weights import with_weights
from indexer.region import Box, asked_region
from indexer.runtime.progress import Progress, silent
from indexer.shape import Shape
from indexer.store.folder import Folder, PathLike, real_path
from indexer.store.records import Ids, Member
from retrieval.evaluation import job
from retrieval.search.request import Request, Where
from retrieval.search.results import ClassMatch, Hits, Prototype, prototypes_in

if TYPE_CHECKING:
    from indexer.pipeline.batch import ShapeBatch
    from indexer.pipeline.build import BuildReport
    from indexer.reading.decode import ImageLike
    from retrieval.audit import Audit
    from retrieval.clustering import Cluster
    from retrieval.export.run import Exported
    from retrieval.reports.matrix import Matrix

DEFAULT_DIRECTORY = "shapemover-index"


class NotebookHits(Hits):
    """Hits that a notebook shows as pictures."""

    def _repr_html_(self) -> str:
        from retrieval.reports.hits import hits_fragment

        return hits_fragment(self)


class Index(EditableIndex):
    """A searchable collection of shapes. Threads may share one, and it follows any writer.

    `jobs` is the number of cores to use, all by default. `progress(stage, done, total)` is called
    during long jobs. After `build`, `report` says what that run did.
    """

    report: "BuildReport | None" = None

    @classmethod
    def open(
        cls,
        directory: PathLike = DEFAULT_DIRECTORY,
        *,
        jobs: int | None = None,
        progress: Progress = silent,
    ) -> "Index":
        """Open an index that exists. One that an earlier release made is upgraded."""
        index = cls(directory, jobs=jobs, progress=progress)
        index.folder.state()
        return index

    @classmethod
    def build(
        cls,
        source: PathLike,
        directory: PathLike = DEFAULT_DIRECTORY,
        *,
        preset: str | None = None,
        split: str | None = None,
        invariance: str | None = None,
        points: int | None = None,
        polarity: str | None = None,
        threshold: float | None = None,
        frames: str | None = None,
        weights: PathLike | None = None,
        labels: PathLike | None = None,
        label_column: str | None = None,
        label_level: int | None = None,
        folder_labels: bool = False,
        exclude: Sequence[str] | None = None,
        also_exclude: Sequence[str] = (),
        max_pixels: int | None = None,
        prototypes: bool | None = None,
        per_class: int | None = None,
        rebuild: bool = False,
        prune: bool = False,
        cluster: str | None = None,
        jobs: int | None = None,
        progress: Progress = silent,
    ) -> "Index":
        """Index the images under `source`, or bring an index up to date with them.

        A new index chooses its `preset` and `split` from a sample unless they are given, and
        `report.choice` says how. A `rebuild` chooses again if it is given "auto".
        `weights` are "default", "open" or a file that `fit` exported, which sets the preset.

        Every option left out keeps its stored value. `rebuild` makes every Shape again, which
        changing any of the first seven takes. `folder_labels` leaves a stored label file behind.
        `prune` drops missing images even if the folder looks like the wrong one, and missing labels
        even if the label file looks half written. `also_exclude` adds to the stored patterns.
        """
        from indexer.pipeline.build import Build

        if labels is not None and (folder_labels or label_level is not None):
            raise InvalidInputError("labels come from a file or from folders, not from both")
        index = cls(directory, jobs=jobs, progress=progress)
        options: dict[str, Any] = {"labels": None, "label_level": None} if folder_labels else {}
        options |= _given(labels=labels, label_column=label_column, label_level=label_level)
        options |= _given(exclude=exclude, max_pixels=max_pixels)
        options |= _given(prototypes=prototypes, per_class=per_class)
        settings = _given(preset=preset, split=split, invariance=invariance, points=points)
        settings |= _given(polarity=polarity, threshold=threshold, frames=frames)
        index.report = Build(
            source=real_path(source),
            folder=Folder(index.directory),
            settings=with_weights(settings, weights),
            options=options,
            also_exclude=also_exclude,
            rebuild=rebuild,
            prune=prune,
            cluster=cluster,
            jobs=jobs,
            progress=progress,
        ).run()
        return index

    @classmethod
    def from_images(
        cls,
        images: Iterable["ImageLike"],
        directory: PathLike = DEFAULT_DIRECTORY,
        *,
        labels: Sequence[str | None] | None = None,
        groups: Sequence[str | None] | None = None,
        preset: str | None = None,
        split: str | None = None,
        invariance: str | None = None,
        points: int | None = None,
        polarity: str | None = None,
        weights: PathLike | None = None,
    ) -> "Index":
        """Make a new index of images that are in memory. Settings are chosen as by `build`."""
        from indexer.pipeline import edit

        asked = _given(
            preset=preset, split=split, invariance=invariance, points=points, polarity=polarity
        )
        index = cls(directory)
        edit.create(Folder(index.directory), with_weights(asked, weights), images, labels, groups)
        return index

    def shape_of(
        self, image: "ImageLike | Shape", *, crop: Box | None = None, page: int | None = None
    ) -> Shape:
        """The Shape that this index would store for an image, or for a region of it."""
        from retrieval.search.answers import readings_of

        return readings_of(self.snapshot, image, asked_region(page, crop)).shapes[0]

    def query(
        self,
        image: "ImageLike | Shape",
        k: int = 10,
        method: str = "rerank",
        *,
        label: str | None = None,
        group: str | None = None,
        where: Where | None = None,
        same_size: float | None = None,
        crop: Box | None = None,
        page: int | None = None,
        shortlist: int | None = None,
        max_distance: float | None = None,
        align: str | None = None,
        diffuse: bool = False,
    ) -> Hits:
        """The k images most like a path, PIL image, array or Shape, best first.

        `label`, `group`, `where` and `same_size`, a ratio, filter before ranking.
        `crop` is (x, y, width, height), and
        `page` counts from 1; without it, the first page is taken.
        """
        return self.query_many(
            [image],
            k,
            method,
            label=label,
            group=group,
            where=where,
            same_size=same_size,
            crop=crop,
            page=page,
            shortlist=shortlist,
            max_distance=max_distance,
            align=align,
            diffuse=diffuse,
        )[0]

    def query_many(
        self,
        images: "Iterable[ImageLike | Shape] | ShapeBatch",
        k: int = 10,
        method: str = "rerank",
        *,
        label: str | None = None,
        group: str | None = None,
        where: Where | None = None,
        same_size: float | None = None,
        crop: Box | None = None,
        page: int | None = None,
        shortlist: int | None = None,
        max_distance: float | None = None,
        align: str | None = None,
        diffuse: bool = False,
    ) -> list[Hits]:
        """`query` for each of some images, or of a folder that `read_folder` read."""
        from retrieval.search.answers import search_all

        request = Request(
            k=k,
            method=method,
            shortlist=shortlist,
            max_distance=max_distance,
            align=align,
            diffuse=diffuse,
        )
        found = search_all(
            self,
            images,
            request,
            label=label,
            group=group,
            where=where,
            same_size=same_size,
            region=asked_region(page, crop),
        )
        return [NotebookHits(hits, **vars(hits)) for hits in found]

    def classify(
        self,
        image: "ImageLike | Shape",
        k: int = 3,
        *,
        crop: Box | None = None,
        page: int | None = None,
    ) -> list[ClassMatch]:
        """The k classes whose prototypes are nearest, best first."""
        return self.classify_many([image], k, crop=crop, page=page)[0]

    def classify_many(
        self,
        images: "Iterable[ImageLike | Shape] | ShapeBatch",
        k: int = 3,
        *,
        crop: Box | None = None,
        page: int | None = None,
    ) -> list[list[ClassMatch]]:
        """`classify` for each of some images, or of a folder that `read_folder` read."""
        from retrieval.search.answers import classify_all

        return classify_all(self, images, check_count("k", k), asked_region(page, crop))

    evaluate = job.evaluate

    def prototypes(self) -> list[Prototype]:
        """The stored prototypes, class by class."""
        return prototypes_in(self.snapshot)

    def build_prototypes(self, per_class: int | None = None) -> list[Prototype]:
        """Build prototypes, now and in later updates: `per_class` each, or 0 to let each choose."""
        stored = self.snapshot.options
        wanted = replace(stored, prototypes=True)
        if per_class is not None:
            wanted = replace(wanted, per_class=per_class or None)
        if wanted != stored:
            with self.folder.locked():
                with self.folder.write() as catalogue:
                    catalogue.options = replace(
                        catalogue.options, prototypes=True, per_class=wanted.per_class
                    )
                refresh.refresh(self.folder, jobs=self.jobs, progress=self.progress)
        return self.prototypes()

    def audit(
        self,
        *,
        against: "PathLike | ShapeBatch | None" = None,
        only: str | Sequence[str] | None = None,
        top: int | None = None,
        turned: bool = False,
        with_dismissed: bool = False,
    ) -> "Audit":
        """Likely wrong labels, duplicates, outliers, and images that `against` also holds."""
        from retrieval.audit import audit

        return audit(
            self, against=against, only=only, top=top, turned=turned, with_dismissed=with_dismissed
        )

    def dismiss(self, ids: Ids, check: str = "labels", *, undo: bool = False) -> int:
        """Keep items out of one check's findings until their labels change. Return how many.

        `check` is "labels", "duplicates" or "outliers". `undo` lets them be listed again.
        """
        from retrieval.audit.dismissals import dismiss

        return dismiss(self.folder, ids, check, undo=undo, postponing=self.postpones_prototypes)

    def clusters(
        self,
        count: int | None = None,
        *,
        label: str | None = None,
        group: str | None = None,
        where: Where | None = None,
    ) -> "list[Cluster]":
        """Groups of like items, the largest first, each with its most typical member first.

        There are exactly `count`, or as many as the collection shows. Labels play no part, but
        `label`, `group` and `where` limit which items are clustered.
        """
        from retrieval.clustering import Cluster, cluster_rows
        from retrieval.search.filters import allowed_rows

        snapshot = self.snapshot
        allowed = allowed_rows(snapshot, label, group, where)
        found = cluster_rows(
            snapshot, count, allowed=allowed, jobs=self.jobs, progress=self.progress
        )
        return [Cluster(snapshot.members(rows)) for rows in found]

    def matrix(
        self, *, label: str | None = None, group: str | None = None, cluster: str | None = None
    ) -> "Matrix":
        """The exact distances among all images, or those of a label or group."""
        from retrieval.reports.matrix import distance_matrix

        return distance_matrix(self, label=label, group=group, cluster=cluster)

    def export(
        self,
        path: PathLike,
        *,
        label: str | None = None,
        group: str | None = None,
        where: Where | None = None,
    ) -> "Exported":
        """Write the items as .csv, COCO's .json or .tps outlines, or as crops into a folder."""
        from retrieval.export.run import export

        return export(self, path, self.members(label=label, group=group, where=where))

    def members(
        self, *, label: str | None = None, group: str | None = None, where: Where | None = None
    ) -> list[Member]:
        """The indexed images, sorted by path."""
        from retrieval.search.filters import listed_rows

        snapshot = self.snapshot
        found = snapshot.members(listed_rows(snapshot, label, group, where))
        return sorted(found, key=lambda member: member.place)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
