"""Scoring items that were found on pages, against true boxes that a label file gives.

Each true box whose label occurs twice is a query. A hit is right if it overlaps a true box of that
label which no earlier hit has claimed. Every other such box counts as relevant, found or not.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np

from indexer import region
from indexer.errors import InvalidInputError, SourceError, UnlabelledError
from indexer.pipeline.fingerprints import matching
from indexer.pipeline.labelling import read_collection
from indexer.pipeline.open_index import OpenIndex
from indexer.sources.entry import Entry
from indexer.sources.scan import scan
from indexer.store.folder import PathLike, real_path
from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Snapshot
from retrieval.evaluation.queries import Queries, unfitted
from retrieval.search.readings import with_nearer_readings

OWN_PLACE = 0.25  # a hit that overlaps the query's box by this much shows the query itself


@dataclass(frozen=True, eq=False)
class Overlaps:
    """Parallel arrays over the pairs of a row and a true box that overlap, the greatest first.

    pages: the rows that lie on a page with true boxes.
    """

    rows: np.ndarray
    boxes: np.ndarray
    shares: np.ndarray
    pages: np.ndarray

    @classmethod
    def of(cls, snapshot: Snapshot, truth: list[Entry], least: float) -> "Overlaps":
        on_page: dict[tuple[str, int | None], list[int]] = defaultdict(list)
        for number, entry in enumerate(truth):
            on_page[entry.path, entry.region.page].append(number)
        boxed = (snapshot.alive & (snapshot.rows["box"][:, 2] > 0)).rows
        boxed = boxed[np.argsort(snapshot.rows["picture"][boxed], kind="stable")]
        starts = np.flatnonzero(np.diff(snapshot.rows["picture"][boxed])) + 1
        pages, pairs = np.zeros(len(snapshot.rows), bool), [np.empty((3, 0))]
        for rows in np.split(boxed, starts) if len(boxed) else ():
            (first,) = snapshot.members(rows[:1])
            if numbers := on_page.get((first.path, first.page)):
                pages[rows] = True
                true = np.array([truth[number].region.box for number in numbers])
                shares = region.overlap(
                    snapshot.rows["box"][rows].T[..., None].astype(float), true.T
                )
                at, box = np.nonzero(shares >= least)
                pairs.append(np.array([rows[at], np.take(numbers, box), shares[at, box]]))
        all_pairs = np.hstack(pairs)
        found, boxes, shares = all_pairs[:, np.argsort(-all_pairs[2], kind="stable")]
        return cls(found.astype(int), boxes.astype(int), shares, pages)


@dataclass(frozen=True, eq=False)
class TrueBoxes(Queries):
    """Queries that are true boxes. `numbers` gives each one's place among all the true boxes."""

    true_names: list[str]
    true_labels: np.ndarray
    numbers: np.ndarray
    pairs: Overlaps
    overlap: float

    @property
    def names(self) -> list[str]:
        return self.true_names

    @cached_property
    def searched(self) -> RowSet:
        """Hits on pages that the truth leaves out could not be judged."""
        return RowSet(self.pairs.pages)

    def own_place(self, at: int) -> np.ndarray:
        return self.pairs.rows[self.pairs.boxes == self.numbers[at]]

    def judged(self, at: int, rows: np.ndarray) -> np.ndarray:
        label, pairs = self.labels[at], self.pairs
        codes = self._likeliest[rows]
        codes[codes == label] = NONE
        fitting = (self.true_labels[pairs.boxes] == label) & (pairs.shares >= self.overlap)
        fitting &= pairs.boxes != self.numbers[at]
        candidates, boxes, claimed = pairs.rows[fitting], pairs.boxes[fitting], set()
        for rank in np.flatnonzero(np.isin(rows, candidates)):
            free = [box for box in boxes[candidates == rows[rank]] if box not in claimed]
            if free:
                claimed.add(free[0])
                codes[rank] = label
        return codes

    @cached_property
    def _likeliest(self) -> np.ndarray:
        """For each row, the label of the true box that it overlaps most."""
        enough = self.pairs.shares >= self.overlap
        rows, first = np.unique(self.pairs.rows[enough], return_index=True)
        codes = np.full(len(self.snapshot.rows), NONE)
        codes[rows] = self.true_labels[self.pairs.boxes[enough][first]]
        return codes


def true_boxes(
    index: OpenIndex,
    file: PathLike,
    overlap: float,
    sample: int | None,
    seed: int,
    cluster: str | None,
) -> TrueBoxes:
    """The queries that a label file of an index's own pages gives, or a seeded sample of them."""
    if not (isinstance(overlap, Real) and 0 < overlap <= 1):
        raise InvalidInputError(f"overlap must lie above 0 and be at most 1, not {overlap!r}")
    snapshot, source = index.snapshot, index.source
    if source is None:
        raise SourceError("true boxes are cut from the indexed pages, which cannot be found")
    options = replace(snapshot.options, labels=str(real_path(file)), label_column=None)
    listing = scan(source, exclude=options.exclude, skip=[index.directory])
    collection, _ = read_collection(source, listing, options)
    truth = [entry for entry in collection.entries if entry.region.box and entry.label]
    counts = Counter(entry.label for entry in truth)
    repeated = [number for number, entry in enumerate(truth) if counts[entry.label] > 1]
    if not repeated:
        raise UnlabelledError(f"{file} gives no two boxes the same label, so nothing can be found")
    pairs = Overlaps.of(snapshot, truth, min(overlap, OWN_PLACE))
    if not pairs.pages.any():
        raise InvalidInputError(
            "the index holds no boxes on those pages: build it with --split words or --split glyphs"
        )

    # Only reading a box tells whether it was fitted on, so the sample may have to wait for that.
    known = snapshot.settings.weights_file.fitted_on
    chosen = np.random.default_rng(seed).permutation(repeated)[: None if len(known) else sample]
    boxes = [truth[n]._replace(region=truth[n].region._replace(polygon=None)) for n in chosen]
    batch = with_nearer_readings(snapshot, index.reader(cluster).regions(source, boxes))
    place_of = {entry[:2]: place for place, entry in enumerate(batch.entries)}
    places = np.array([place_of.get(entry[:2], NONE) for entry in boxes])
    numbers, places = chosen[places != NONE], places[places != NONE]
    if not len(numbers):
        raise SourceError(f"no true box could be read: {batch.skipped[0]}")
    unanswerable = len(truth) - len(repeated) + len(chosen) - len(numbers)
    fitted = matching(batch.fingerprints[places], known)
    numbers, places = (unfitted(array, fitted)[:sample] for array in (numbers, places))
    names, labels = np.unique(
        np.array([entry.label for entry in truth], object), return_inverse=True
    )
    return TrueBoxes(
        snapshot=snapshot,
        outside=replace(batch, problems=collection.problems),
        places=places,
        labels=labels[numbers],
        excluded_groups=np.full(len(places), NONE),
        relevant=np.bincount(labels)[labels[numbers]] - 1,
        unanswerable=unanswerable,
        fitted=int(fitted.sum()),
        true_names=names.tolist(),
        true_labels=labels,
        numbers=numbers,
        pairs=pairs,
        overlap=float(overlap),
    )
