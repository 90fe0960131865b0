"""What searches return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from indexer.pipeline.open_index import OpenIndex
from indexer.region import Region
from indexer.shape import Shape
from indexer.store.records import Member, Skipped

if TYPE_CHECKING:
    from indexer.store.snapshot import Snapshot


STRENGTHS = {"strong": 50, "good": 90, "fair": 99}  # the highest percentile of each
MEANINGS = {
    "strong": "Closer than most items of this collection are to their own best match.",
    "good": "About as close as items of this collection usually are to their own best match.",
    "fair": "Less close than nine in ten items of this collection are to their own best match.",
    "weak": "Less close than almost any item is to its own best match, so it may be unrelated.",
}


def strength_of(percentile: float | None) -> str | None:
    """A distance's percentile in a word: strong, good, fair or weak."""
    if percentile is None:
        return None
    return next((word for word, top in STRENGTHS.items() if percentile <= top), "weak")


@dataclass(frozen=True, kw_only=True)
class Hit(Member):
    """An image that was found.

    `percentile` places the distance among those from this collection's images to their nearest
    neighbours, copies aside: near 0 is an unusually close match, and 100 is unlike any of them. It
    is None if the distance is not an EMD, or the collection is too small to tell.
    """

    rank: int
    distance: float
    percentile: float | None

    @property
    def strength(self) -> str | None:
        """The percentile in a word."""
        return strength_of(self.percentile)

    @property
    def meaning(self) -> str | None:
        """The strength in a plain sentence."""
        return MEANINGS.get(self.strength or "")

    def as_dict(self) -> dict[str, Any]:
        """The hit as in the JSON output."""
        first = ("rank", "path", "label", "distance", "percentile")
        return {name: getattr(self, name) for name in first} | vars(self)


class Hits(list[Hit]):
    """A list of hits, best first, that knows its query's name and Shape, and its index.

    `image` is what was asked for: a path, an array, a PIL image or a Shape, and `region` the part
    of it. `readings` are all the Shapes that were searched for, of which `shape` found the first
    hit. `options` are those of the search, and `skipped` is what the query's batch left out.
    """

    def __init__(
        self,
        hits: Iterable[Hit],
        *,
        query: str,
        image: Any,
        region: Region,
        shape: Shape,
        readings: Sequence[Shape],
        found_in: OpenIndex,
        options: Mapping[str, Any],
        skipped: Sequence[Skipped],
    ) -> None:
        super().__init__(hits)
        self.query, self.image, self.region = query, image, region
        self.shape, self.readings, self.found_in = shape, readings, found_in
        self.options, self.skipped = options, skipped

    def as_dict(self) -> dict[str, Any]:
        """The query and its hits as in the JSON output."""
        return {"query": self.query, "hits": [hit.as_dict() for hit in self]}


@dataclass(frozen=True)
class ClassMatch:
    """A class, and the EMD to its nearest prototype."""

    label: str
    distance: float


@dataclass(frozen=True)
class Prototype:
    """The median of one way of writing a class, which `members` of its images follow."""

    label: str
    number: int
    members: int
    shape: Shape

    def svg(self) -> str:
        """A picture of the Shape, titled with the label. A notebook shows it."""
        from indexer.drawing.figure import shape_drawing
        from indexer.drawing.svg import to_svg

        return to_svg(shape_drawing(self.shape, title=f"{self.label}, prototype {self.number}"))

    _repr_svg_ = svg


def prototypes_in(snapshot: "Snapshot") -> list[Prototype]:
    """The stored prototypes, class by class."""
    stored = snapshot.prototypes
    firsts = stored.labels.searchsorted(stored.labels)
    return [
        Prototype(
            label=snapshot.labels[code],
            number=int(row - firsts[row] + 1),
            members=int(stored.members[row]),
            shape=stored.stack.shape(row),
        )
        for row, code in enumerate(stored.labels)
    ]
