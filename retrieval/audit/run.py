"""An audit: one pass over the collection's neighbours, and the checks that read it."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from indexer.errors import InvalidInputError, SourceError, check_choice, check_count
from indexer.pipeline.batch import ShapeBatch
from indexer.pipeline.extraction import naming
from indexer.pipeline.open_index import OpenIndex
from indexer.pipeline.parts import PageParts
from indexer.reading.decode import decode
from indexer.segmentation.foreground import pack_ink
from indexer.store.folder import Folder
from indexer.store.records import Item
from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Snapshot
from retrieval.audit.advice import advised
from retrieval.audit.copies import CopyFinder, Drawn, items_of
from retrieval.audit.dismissals import dismissed
from retrieval.audit.findings import CHECKS, Audit, Copy, Duplicates, Outlier, Shared, WrongLabel
from retrieval.audit.graph import NEIGHBOURS, Graph, Searcher
from retrieval.audit.labels import LIKELY, LabelJudge
from retrieval.audit.originals import Originals, marks_of
from retrieval.audit.outliers import UNUSUAL, outlier_scores
from retrieval.audit.present import state_of
from retrieval.search.twins import first_twins

FEWEST_NEIGHBOURS = 2 * NEIGHBOURS // 3  # a list that copies leave shorter is searched for again


def audit(
    index: OpenIndex,
    *,
    against: str | os.PathLike[str] | ShapeBatch | None = None,
    only: str | Sequence[str] | None = None,
    top: int | None = None,
    turned: bool = False,
    with_dismissed: bool = False,
    seed: int = 0,
) -> Audit:
    """Find wrong labels, duplicates, outliers, and images that the folder `against` also holds.

    only: some of "labels", "duplicates", "outliers" and "shared"; by default, all that apply.
    top: list up to this many labels and outliers, and not just those that the evidence warrants.
    turned: a turned or mirrored image is a copy too, as far as the index ignores that.
    with_dismissed: also list the findings that a person has dismissed, marked as outdated.
    """
    asked = [only] if isinstance(only, str) else only or ()
    checks = {check_choice("a check", name, CHECKS) for name in asked}
    if checks and ("shared" in checks) != (against is not None):
        raise InvalidInputError("the check `shared` and a folder to audit against go together")
    checks = checks or set(CHECKS)
    top = None if top is None else check_count("top", top)
    seed = check_count("seed", seed, least=0)
    snapshot = index.snapshot
    searcher = Searcher(snapshot, index.jobs, index.progress)
    invariance = snapshot.settings.invariance if turned else "none"
    source = None if snapshot.stack.recipe.coloured else index.source  # artwork is stored whole
    originals = Originals(source, snapshot.options.max_pixels, invariance)
    auditor = _Auditor(snapshot, index.folder, searcher, invariance, originals)
    labelled = snapshot.distinct & (snapshot.label_codes != NONE)
    given = {"only": ", ".join(asked), "top": top, "seed": seed}
    given |= {"turned": turned and "yes", "with-dismissed": with_dismissed and "yes"}
    found = Audit(
        images=len(snapshot),
        labelled=labelled.count,
        index=str(index.directory),
        state=state_of(snapshot),
        time=datetime.now().astimezone().isoformat(timespec="seconds"),
        options={name: str(value) for name, value in given.items() if value},
    )
    hidden = defaultdict(set, {} if with_dismissed else dismissed(index.folder, snapshot))
    if against is not None:
        other = against if isinstance(against, ShapeBatch) else index.read_folder(against)
        if not other.entries:
            raise SourceError(f"no usable images were found in {other.source}")
        found = replace(
            found,
            shared=auditor.shared(other),
            against=str(other.source),
            options={"against": str(other.source.absolute())} | found.options,
            compared=len(other.entries),
            skipped=other.skipped,
            problems=other.problems,
        )
    if "labels" in checks:
        reach = top and top + len(hidden["labels"])
        wrong, contested = auditor.wrong_labels(reach, seed) if labelled.count else ([], 0)
        found = replace(found, wrong_labels=wrong, contested=contested)
        found = _without(found, "wrong_labels", hidden["labels"], top)
    if "duplicates" in checks:
        found = replace(found, duplicates=auditor.duplicates())
        found = _without(found, "duplicates", hidden["duplicates"])
    if "outliers" in checks:
        found = replace(found, outliers=auditor.outliers(top and top + len(hidden["outliers"])))
        found = _without(found, "outliers", hidden["outliers"], top)
    found = advised(found, index)
    return found.rechecked(index) if with_dismissed else found


def _without(found: Audit, name: str, ids: set[int], top: int | None = None) -> Audit:
    """Cut one list to its first `top` findings that are not about dismissed `ids` alone."""
    listed = getattr(found, name)
    kept = [one for one in listed if any(image.id not in ids for image in one.subjects)]
    changed: dict[str, Any] = {name: kept[:top]}
    return replace(found, dismissed=found.dismissed + len(listed) - len(kept), **changed)


@dataclass(frozen=True, eq=False)
class _Auditor:
    """Copies would vouch for each other, so one *voter* stands for those that share a label."""

    snapshot: Snapshot
    folder: Folder
    searcher: Searcher
    invariance: str
    originals: Originals

    def wrong_labels(self, top: int | None, seed: int) -> tuple[list[WrongLabel], int]:
        """The likeliest wrong labels, and how many images are nearer to another class at all."""
        snapshot, codes = self.snapshot, self.snapshot.label_codes
        voters = self._voters & (codes != NONE)
        graph = self._votes.take(voters.mask[self._voters.rows])
        if voters.count < self._voters.count:
            graph = self._topped_up(voters, graph.keeping(voters.mask[graph.rows]))
        doubts = LabelJudge(self.searcher, voters, graph, codes, self._families).doubts(seed)
        rows, places = self._with_copies(doubts.rows)
        listed = places[: top or np.count_nonzero(doubts.chances[places] >= LIKELY)]
        found = []
        for row, at in zip(rows, listed, strict=False):
            lookalike, classmate = snapshot.members([doubts.lookalikes[at], doubts.classmates[at]])
            found.append(
                WrongLabel(
                    **snapshot.fields([row])[0],
                    suggested=str(lookalike.label),
                    chance=float(doubts.chances[at]),
                    ratio=float(doubts.ratios[at]),
                    lookalike=lookalike,
                    classmate=classmate,
                )
            )
        return found, len(rows)

    def duplicates(self) -> list[Duplicates]:
        """The groups whose labels differ, then the rest; the larger first."""
        snapshot, families, stack = self.snapshot, self._families, self.snapshot.stack
        rows = np.flatnonzero(np.bincount(families)[families] > 1)
        fields = dict(zip(rows.tolist(), snapshot.fields(rows), strict=True))
        with self.folder.read() as catalogue:
            items = items_of(catalogue, [each["id"] for each in fields.values()])
        groups: dict[int, list[int]] = {}
        for row, each in fields.items():
            item = items[each["id"]]
            each["width"], each["height"] = (
                box[2:] if (box := each["box"]) else (item.width, item.height)
            )
            groups.setdefault(families[row], []).append(row)
        agreeing = []
        for done, family in enumerate(groups.values(), 1):
            family.sort(
                key=lambda r: (-fields[r]["width"] * fields[r]["height"], fields[r]["path"])
            )
            parts = self.originals.parted([items[fields[row]["id"]] for row in family])
            agreeing += [([family[at] for at in part], seen) for part, seen in parts if part[1:]]
            self.searcher.progress("Comparing files", done, len(groups))
        found = []
        for group, seen in agreeing:
            probe = stack.probe(stack.shape(group[0]))
            distances = [0.0, *stack.distances(probe, np.array(group[1:]), len(group)).tolist()]
            images = [Copy(**fields[r], distance=d) for r, d in zip(group, distances, strict=True)]
            found.append(Duplicates(images=images, confirmed=seen or stack.recipe.coloured))
        return sorted(found, key=lambda g: (not g.labels_differ, -len(g.images), g.images[0].name))

    def outliers(self, top: int | None) -> list[Outlier]:
        """The most isolated images."""
        graph, snapshot = self._votes, self.snapshot
        scores = outlier_scores(graph)
        lines = np.lexsort((snapshot.keys[self._voters.rows[: len(scores)]], -scores))
        lines = lines[: top or np.count_nonzero(scores >= UNUSUAL)]
        rows, places = self._with_copies(self._voters.rows[lines])
        return [
            Outlier(
                **snapshot.fields([row])[0],
                score=float(scores[line]),
                nearest=snapshot.members(graph.rows[line, :1])[0],
                distance=float(graph.distances[line, 0]),
            )
            for row, line in zip(rows[:top], lines[places], strict=False)
        ]

    def shared(self, other: ShapeBatch) -> list[Shared]:
        """Each image of `other` with each of its indexed copies, in the order of its paths."""
        snapshot = self.snapshot

        @lru_cache(maxsize=1)  # the regions of a page come together
        def parts(path: str, page: int | None, whole: bool) -> PageParts:
            limit = snapshot.options.max_pixels
            picture = decode(other.source / path, page=page, max_pixels=limit, whole=whole)
            return PageParts(picture, snapshot.settings)

        @lru_cache(maxsize=1)
        def ink(at: int) -> Drawn:
            path, region, *_ = other.entries[at]
            with naming(other.names[at]):
                page = parts(path, region.page, region.box is not None)
                packed = pack_ink(page.foreground(region).ink)
            canvas = None if region.box else (page.picture.width, page.picture.height)
            return Drawn(packed, other.source / path, other.sizes[at][0], canvas)

        finder = CopyFinder(self.searcher, self.folder, snapshot.distinct, self.invariance)
        pairs = finder.shared(other.stack, lambda places: [ink(at) for at in places])
        ids = snapshot.rows["id"][pairs.rows].tolist()
        with self.folder.read() as catalogue:
            items = items_of(catalogue, ids)

        def agree(at: int, item: Item) -> bool:
            path, region, *_ = other.entries[at]
            if region.box or (own := self.originals.marks(item)) is None:
                return True
            with naming(other.names[at]):
                return self.originals.agree(marks_of(parts(path, region.page, False).picture), own)

        agreeing = map(agree, pairs.queries.tolist(), map(items.__getitem__, ids))
        pairs = pairs.only(np.fromiter(agreeing, bool))
        entries = [other.entries[at] for at in pairs.queries]
        copies, distances = snapshot.members(pairs.rows), pairs.distances.tolist()
        found = [
            Shared(
                path=path,
                page=region.page,
                box=region.box,
                label=label,
                copy=copy,
                distance=distance,
            )
            for (path, region, label, *_), copy, distance in zip(
                entries, copies, distances, strict=True
            )
        ]
        return sorted(found, key=lambda pair: (pair.name, pair.distance, pair.copy.name))

    @cached_property
    def _twins(self) -> np.ndarray:
        """For each row, the one row that stands for all that hold the very same Shape and ink."""
        snapshot = self.snapshot
        twins, rows = np.arange(len(snapshot.rows)), snapshot.shuffled
        first = first_twins(snapshot, rows)
        several = np.bincount(first)[first] > 1
        ids = snapshot.rows["id"][rows[several]].tolist()
        with self.folder.read() as catalogue:
            checksums = catalogue.checksums(ids)
        standing: dict[tuple[int, int], int] = {}
        for row, shape, item in zip(rows[several], first[several], ids, strict=True):
            twins[row] = standing.setdefault((shape, checksums.get(item, -item)), row)
        return twins

    @cached_property
    def _unique(self) -> RowSet:
        return self.snapshot.distinct & (self._twins == np.arange(len(self._twins)))

    @cached_property
    def _graph(self) -> Graph:
        rows = self._unique
        return self.searcher.nearest("Finding neighbours", rows.rows, lambda _: rows)

    @cached_property
    def _families(self) -> np.ndarray:
        finder = CopyFinder(self.searcher, self.folder, self._unique, self.invariance)
        return finder.families(self._graph, self._twins)

    @cached_property
    def _voter_of(self) -> np.ndarray:
        rows, voters = self.snapshot.shuffled, np.arange(len(self._families))
        kinds = np.column_stack([self._families[rows], self.snapshot.label_codes[rows]])
        _, firsts, kind = np.unique(kinds, axis=0, return_index=True, return_inverse=True)
        voters[rows] = rows[firsts][kind.ravel()]
        return voters

    @cached_property
    def _voters(self) -> RowSet:
        return self.snapshot.distinct & (self._voter_of == np.arange(len(self._voter_of)))

    @cached_property
    def _votes(self) -> Graph:
        """For each voter, the nearest voters of other families."""
        rows, families = self._voters.rows, self._families
        graph = self._graph.take(self._unique.rows.searchsorted(self._twins[rows]))
        graph = graph.one_of_each(families, families[rows])
        voters = np.where(graph.rows == NONE, NONE, self._voter_of[graph.rows])
        return self._topped_up(self._voters, Graph(voters, graph.distances))

    def _topped_up(self, voters: RowSet, graph: Graph) -> Graph:
        families = self._families
        enough = min(FEWEST_NEIGHBOURS, len(np.unique(families[voters.mask])) - 1)
        short = np.flatnonzero((graph.rows != NONE).sum(1) < enough)
        rows = voters.rows[short]
        found = self.searcher.nearest("Looking past copies", rows, lambda _: voters)
        graph.rows[short], graph.distances[short] = found.one_of_each(families, families[rows])
        return graph

    def _with_copies(self, voters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that some voters stand for, in that order, and each row's voter's place."""
        place = np.full(len(self._voter_of), NONE)
        place[voters] = np.arange(len(voters))
        place = place[self._voter_of]
        rows = np.flatnonzero(place != NONE)
        rows = rows[np.argsort(place[rows], kind="stable")]
        return rows, place[rows]
