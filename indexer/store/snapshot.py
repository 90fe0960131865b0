"""One whole state of an index, as searches read it: from derived files, without SQLite."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from indexer.embeddings.protocol import embedding_of
from indexer.embeddings.sketcher import Sketcher
from indexer.errors import InvalidInputError, StoreError
from indexer.shapes.settings import NO_SPLIT, Settings
from indexer.shapes.stack import Stack
from indexer.sources.entry import meta_keys, meta_of
from indexer.sources.options import Options
from indexer.store.derived import Derived
from indexer.store.records import ID_LIMIT, Member, Origin, StoredShape
from indexer.store.rows import NONE, ROW, RowSet, are_distinct
from indexer.store.vectors import SketchIndex
from indexer.transport.packed import pack, packed_shape

if TYPE_CHECKING:
    from indexer.shapes.pivots import PivotBound

# In a very large collection, ever more sketches lie as near as those of the true neighbours.
CROWDED_FROM, CROWDING_POWER = 200_000, 0.5


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Prototypes with, for each, its class's code and how many images it stands for."""

    stack: Stack
    labels: np.ndarray
    members: np.ndarray


def stack_of(shapes: Sequence[StoredShape], settings: Settings) -> Stack:
    """Shapes from the catalogue, ready to be searched."""
    recipe, size = settings.recipe, (len(shapes), settings.points)
    codes = np.frombuffer(b"".join(shape.codes for shape in shapes), np.int8)
    weights = np.frombuffer(b"".join(shape.weights or b"" for shape in shapes), "<u2")
    packed = pack(codes.reshape(*size, recipe.dimensions))
    return Stack(
        recipe, settings.points, packed, weights.reshape(size) if recipe.weighted else None
    )


class Snapshot:
    """Everything is addressed by row. Removed rows stay in the arrays, outside `alive`."""

    def __init__(self, derived: Derived) -> None:
        self.derived = derived
        self.revision: str = derived.facts["revision"]
        self.settings = Settings(
            **derived.facts["settings"], weights=derived.memory["recipe"].tobytes()
        )
        self.options = Options(**derived.facts["options"])
        self.rows = derived.memory["rows"].view(ROW)
        self.keys, self.label_codes = self.rows["key"], self.rows["label"]
        self.stack = self._stack("shapes", "weights")

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker on another machine maps the same files, and receives no copy."""
        return _reopened, (self.derived.directory, self.revision)

    def __len__(self) -> int:
        return self.derived.facts["images"]

    @cached_property
    def alive(self) -> RowSet:
        """All that a search may find."""
        whole = self.derived.facts["items"] == len(self.rows)
        return RowSet(np.ones(len(self.rows), bool) if whole else self.rows["id"] != NONE)

    @cached_property
    def distinct(self) -> RowSet:
        """All that is counted and listed: no alternative, unless a person has labelled it."""
        if len(self) == self.alive.count:
            return self.alive
        return self.alive & are_distinct(self.rows)

    @cached_property
    def has_alternatives(self) -> bool:
        """Whether two rows may show one place."""
        return self.settings.split != NO_SPLIT and Origin.ALTERNATIVE in self.rows["origin"]

    @cached_property
    def shuffled(self) -> np.ndarray:
        """The distinct rows by their keys: mixed, and the same however the index grew."""
        return self.distinct.rows[np.argsort(self.keys[self.distinct.rows])]

    @cached_property
    def shortlist(self) -> int:
        """How many sketches `rerank` passes to the exact EMD for ten hits."""
        crowding = max(self.alive.count / CROWDED_FROM, 1) ** CROWDING_POWER
        usual = embedding_of(self.settings).shortlist(
            self.stack.points, self.stack.recipe.dimensions
        )
        return round(usual * crowding)

    @cached_property
    def labels(self) -> list[str]:
        """The labels in natural order; a row's label code is a position here."""
        return json.loads(self.derived.memory["labels"].tobytes())

    @cached_property
    def groups(self) -> list[str]:
        """The sorted groups; a row's group code is a position here."""
        return json.loads(self.derived.memory["groups"].tobytes())

    @cached_property
    def meta_keys(self) -> list[str]:
        """The sorted keys that any item's meta has."""
        return meta_keys(self.derived.memory["meta"].tobytes())

    @cached_property
    def sketcher(self) -> Sketcher:
        return Sketcher(
            self.settings, dict(np.load(io.BytesIO(self.derived.memory["fitted"].data)))
        )

    @cached_property
    def sketches(self) -> np.ndarray:
        return self.derived.memory["sketches"].view("<f4").reshape(-1, self.sketcher.size)

    @cached_property
    def sketch_index(self) -> SketchIndex:
        return SketchIndex.load(self.derived.memory["faiss"])

    @cached_property
    def pivot_bound(self) -> "PivotBound":
        from indexer.shapes.pivots import PivotBound, Pivots

        memory = self.derived.memory
        return PivotBound(self.stack, Pivots.load(memory["pivots"]), memory["codes"])

    @cached_property
    def prototypes(self) -> Prototypes:
        labels, members = self.derived.memory["classes"].view("<i8").reshape(-1, 2).T
        return Prototypes(self._stack("prototypes", "masses"), labels, members)

    def row_of(self, item: int) -> int:
        """The row of the image with the id `item`."""
        rows = np.flatnonzero(self.rows["id"] == (item if 0 < item < ID_LIMIT else 0))
        if not len(rows):
            raise InvalidInputError(f"no indexed image has the id {item}")
        return int(rows[0])

    def fields(self, rows: Sequence[int] | np.ndarray) -> list[dict[str, Any]]:
        """The fields of the `Member` in each of `rows`."""
        chosen, memory = self.rows[rows], self.derived.memory
        paths, meta = memory["path"].data, memory["meta"].data
        names = ("id", "path", "page", "box", "label", "group", "meta", "size", "size_mm")
        return [
            {
                "id": item,
                "path": str(paths[start:end], "utf-8", "surrogateescape"),
                "page": page or None,
                "box": tuple(box) if any(box) else None,
                "label": None if label == NONE else self.labels[label],
                "group": None if group == NONE else self.groups[group],
                "meta": meta_of(bytes(meta[first:last])),
                "size": _measured(size),
                "size_mm": _measured(size_mm),
            }
            for item, (start, end), page, box, label, group, (first, last), size, size_mm in zip(
                *(chosen[name].tolist() for name in names), strict=True
            )
        ]

    def members(self, rows: Sequence[int] | np.ndarray) -> list[Member]:
        """The images in `rows`."""
        return [Member(**fields) for fields in self.fields(rows)]

    def _stack(self, codes: str, weights: str) -> Stack:
        recipe, points, memory = self.settings.recipe, self.settings.points, self.derived.memory
        packed = memory[codes].view(np.int8).reshape(-1, *packed_shape(points, recipe.dimensions))
        mass = memory[weights].view("<u2").reshape(-1, points) if recipe.weighted else None
        return Stack(recipe, points, packed, mass)


def _measured(size: float) -> float | None:
    """Without the false digits of a float32. NaN is a size that is not known."""
    return float(f"{size:.4g}") if size == size else None


@lru_cache(maxsize=1)
def _reopened(directory: Path, revision: str) -> Snapshot:
    derived = Derived.open(directory)
    if derived is None or derived.facts["revision"] != revision:
        raise StoreError(
            f"a worker cannot read {directory.parent} as it stood when the job began: every worker "
            "needs the index at that path, and nothing may update it meanwhile"
        )
    return Snapshot(derived)
