"""The labelled queries of an evaluation: the index's own images, or those of another folder."""

from dataclasses import dataclass

import numpy as np

from indexer.errors import InvalidInputError, SourceError, UnlabelledError
from indexer.pipeline.batch import ShapeBatch
from indexer.pipeline.fingerprints import matching, matching_items
from indexer.pipeline.open_index import OpenIndex
from indexer.sources.entry import meta_of
from indexer.store.records import Member
from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Snapshot
from retrieval.search.readings import with_nearer_readings


@dataclass(frozen=True, eq=False)
class Queries:
    """Parallel arrays over the queries that have a relevant image.

    places: each query's row in `outside.stack` or, for leave-one-out, in the snapshot.
    excluded_groups: the group that a query may not find, or NONE.
    fitted: how many were left out because the weights were fitted on them.
    """

    snapshot: Snapshot
    outside: ShapeBatch | None
    places: np.ndarray
    labels: np.ndarray
    excluded_groups: np.ndarray
    relevant: np.ndarray
    unanswerable: int
    fitted: int

    @classmethod
    def choose(
        cls,
        index: OpenIndex,
        outside: ShapeBatch | None,
        *,
        sample: int | None,
        seed: int,
        exclude_same_group: bool,
    ) -> "Queries":
        """All queries, or a seeded sample of those that can be answered, in a mixed order."""
        snapshot = index.snapshot
        if exclude_same_group and not snapshot.groups:
            raise InvalidInputError("no image has a group: give the label file a `group` column")
        if outside is None:
            places = snapshot.shuffled
            labels, groups = snapshot.label_codes[places], snapshot.rows["group"][places]
        else:
            outside = with_nearer_readings(snapshot, outside)
            places = np.arange(len(outside.entries))
            labels = _codes([entry.label for entry in outside.entries], snapshot.labels)
            groups = _codes([entry.group for entry in outside.entries], snapshot.groups)
            _check(outside, labels, exclude_same_group)
        excluded_groups = groups if exclude_same_group else np.full(len(places), NONE)
        own = snapshot.rows[snapshot.distinct.rows]
        relevant = _occurrences(labels, own["label"])
        same = _occurrences(_pairs(labels, excluded_groups), _pairs(own["label"], own["group"]))
        relevant -= np.where(excluded_groups == NONE, outside is None, same)
        answerable = np.flatnonzero((labels != NONE) & (relevant > 0))
        if not len(answerable):
            raise UnlabelledError(
                "no query has another image of its class in the index: evaluation needs labels, "
                "from one folder a class or from a label file"
            )
        known = snapshot.settings.weights_file.fitted_on
        if outside is not None:
            fitted = matching(outside.fingerprints[answerable], known)
        elif len(known):
            ids = snapshot.rows["id"][places[answerable]].tolist()
            with index.folder.read() as catalogue:
                fitted = matching_items(catalogue, ids, known, index.progress)
        else:
            fitted = np.zeros(len(answerable), bool)
        chosen = np.random.default_rng(seed).permutation(unfitted(answerable, fitted))[:sample]
        left_out = len(places) - len(answerable)
        return cls(
            snapshot,
            outside,
            places[chosen],
            labels[chosen],
            excluded_groups[chosen],
            relevant[chosen],
            left_out,
            int(fitted.sum()),
        )

    def __len__(self) -> int:
        return len(self.places)

    @property
    def names(self) -> list[str]:
        """The labels that the codes stand for."""
        return self.snapshot.labels

    @property
    def searched(self) -> RowSet | None:
        """The rows that the queries may find, if not all."""
        return None

    def own_place(self, at: int) -> np.ndarray:
        """Rows besides its own that a query's ranking leaves out."""
        return np.empty(0, int)

    def judged(self, at: int, rows: np.ndarray) -> np.ndarray:
        """The label code of each row of a query's ranking. Those with its own are right."""
        return self.snapshot.label_codes[rows]

    def member(self, at: int) -> Member:
        """The image behind query number `at`."""
        if self.outside is None:
            return self.snapshot.members([self.places[at]])[0]
        path, region, label, group, meta = self.outside.entries[self.places[at]]
        return Member(
            id=NONE,
            path=str(self.outside.source.absolute() / path),
            label=label,
            group=group,
            page=region.page,
            box=region.box,
            meta=meta_of(meta),
        )


def unfitted(queries: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Those of some queries that the weights were not `fitted` on. Raises if there are none."""
    if fitted.all():
        raise UnlabelledError(
            f"the weights were fitted on all {len(fitted):,} queries, so their score would be no "
            "test: give --queries that they have not seen"
        )
    return queries[~fitted]


def _check(outside: ShapeBatch, labels: np.ndarray, needs_groups: bool) -> None:
    if not outside.entries:
        raise SourceError(f"no usable images were found in {outside.source}")
    if (labels == NONE).all():
        raise InvalidInputError(
            f"no query in {outside.source} has a label that the index has: name their folders "
            "after its classes, or give --query-labels"
        )
    if needs_groups and all(entry.group is None for entry in outside.entries):
        raise InvalidInputError(
            f"no query in {outside.source} has a group: give --query-labels a `group` column"
        )


def _codes(names: list[str | None], known: list[str]) -> np.ndarray:
    codes: dict[str | None, int] = {name: code for code, name in enumerate(known)}
    return np.array([codes.get(name, NONE) for name in names], np.int32)


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.astype(np.int64) << 32) + second


def _occurrences(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    ordered = np.sort(among)
    return np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)
