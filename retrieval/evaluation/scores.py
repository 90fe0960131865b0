"""The result of evaluating one method."""

from dataclasses import asdict, dataclass, field
from typing import Any

from indexer.store.records import Member, Skipped
from retrieval.search.request import METHODS


@dataclass(frozen=True, kw_only=True)
class ClassScore:
    label: str
    queries: int
    map_at_k: float
    precision_at_1: float


@dataclass(frozen=True, kw_only=True)
class Confusion:
    """How many queries of the class `label` were recognised as another."""

    label: str
    taken_for: str | None
    count: int


@dataclass(frozen=True, kw_only=True)
class Miss:
    """A badly answered query. One from outside the index has id -1 and an absolute path."""

    query: Member
    average_precision: float
    hits: list[Member]


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Scores over the `queries` that have a relevant image; `unanswerable` counts the others.

    fitted: how many more were left out because the weights were fitted on them.
    recognition_error: of the nearest prototype for the method `prototype`, else of the first hit.
    bullseye: None where classes are so large that it would take a nearly full ranking.
    map, recall, precision_recall: None unless asked for.
    options, skipped: how the evaluation was asked for, and the queries that could not be read.
    """

    method: str
    queries: int
    k: int
    map_at_k: float
    lenient_map_at_k: float
    precision_at_1: float
    bullseye: float | None
    ms_per_query: float
    unanswerable: int
    recognition_error: float
    confused: list[Confusion]
    map: float | None
    recall: float | None
    fitted: int = 0
    per_class: list[ClassScore] = field(repr=False)
    precision_recall: list[float] | None = field(repr=False)
    worst: list[Miss] = field(repr=False)
    options: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    skipped: list[Skipped] = field(default_factory=list, repr=False, compare=False)

    @property
    def recognised_by(self) -> str:
        """What names a query's class."""
        return "nearest prototype" if METHODS[self.method].by_prototype else "first hit"

    def titles(self) -> dict[str, str]:
        """The fields that a table of methods shows, with their headings."""
        titles = {
            "method": "method",
            "queries": "queries",
            "map_at_k": f"MAP@{self.k}",
            "lenient_map_at_k": "lenient",
            "precision_at_1": "P@1",
            "bullseye": "bull's-eye",
            "map": "MAP",
            "recall": "recall",
            "ms_per_query": "ms/query",
        }
        return {name: title for name, title in titles.items() if getattr(self, name) is not None}

    def as_dict(self, *, per_class: bool = False) -> dict[str, Any]:
        """The scores as in the JSON output."""
        hidden = {"worst", "precision_recall", "options", "skipped"}
        hidden |= set() if per_class else {"per_class"}
        return {name: value for name, value in asdict(self).items() if name not in hidden}
