"""What an audit returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, is_dataclass
from typing import Any

from indexer.region import Box, box_text, region_name
from indexer.store.records import Member, Skipped

CHECKS = ("labels", "duplicates", "outliers", "shared")
COLUMNS = ("finding", "number", "path", "box", "label", "suggested", "score", "other", "distance")


@dataclass(frozen=True, kw_only=True)
class WrongLabel(Member):
    """An image that lies nearer to the class `suggested` than to its own.

    chance: an estimate, from 0 to 1, that the label is wrong.
    ratio: how many times farther its own class is.
    lookalike, classmate: its nearest image in the suggested class, and in its own.
    """

    suggested: str
    chance: float
    ratio: float
    lookalike: Member
    classmate: Member


@dataclass(frozen=True, kw_only=True)
class Copy(Member):
    """One of a group of duplicates: its size in pixels, and its EMD to the first of the group."""

    width: int
    height: int
    distance: float


@dataclass(frozen=True, kw_only=True)
class Duplicates:
    """Images of one drawing, the largest first."""

    images: list[Copy]

    @property
    def labels_differ(self) -> bool:
        return len({image.label for image in self.images} - {None}) > 1


@dataclass(frozen=True, kw_only=True)
class Outlier(Member):
    """An image whose neighbours are `score` standard deviations farther than is usual."""

    score: float
    nearest: Member
    distance: float


@dataclass(frozen=True, kw_only=True)
class Shared:
    """An image of the other folder, by its path there, and an indexed `copy` of it."""

    path: str
    page: int | None
    box: Box | None
    label: str | None
    copy: Member
    distance: float

    @property
    def name(self) -> str:
        return region_name(self.path, self.box, self.page)


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The findings among so many `images`. A check that was not run is None.

    contested: how many images lie nearer to another class than to their own, listed or not.
    against: the other folder, in which `compared` images were read and `skipped` were not.
    problems: what was amiss with that folder's labels.
    """

    images: int
    labelled: int
    contested: int | None = None
    wrong_labels: list[WrongLabel] | None = None
    duplicates: list[Duplicates] | None = None
    outliers: list[Outlier] | None = None
    shared: list[Shared] | None = None
    against: str | None = None
    compared: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def shared_images(self) -> int:
        """How many images of the other folder have a copy in the index."""
        return len({pair.name for pair in self.shared or ()})

    def as_dict(self) -> dict[str, Any]:
        """The audit as in the JSON output."""
        found = _plain(self)
        del found["skipped"], found["problems"]
        for group, fields in zip(self.duplicates or (), found["duplicates"] or (), strict=True):
            fields["labels_differ"] = group.labels_differ
        return found

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """One row of `COLUMNS` for each image of each finding, as in the CSV output."""

        def start(finding: str, number: int, image: Member | Shared) -> tuple[Any, ...]:
            return (
                finding,
                number,
                region_name(image.path, None, image.page),
                image.box and box_text(image.box),
                image.label,
            )

        for number, wrong in enumerate(self.wrong_labels or (), 1):
            rest = wrong.suggested, wrong.chance, wrong.lookalike.name
            yield *start("wrong_label", number, wrong), *rest, None
        for number, group in enumerate(self.duplicates or (), 1):
            first = group.images[0].name
            for copy in group.images:
                yield *start("duplicate", number, copy), None, None, first, copy.distance
        for number, odd in enumerate(self.outliers or (), 1):
            yield *start("outlier", number, odd), None, odd.score, odd.nearest.name, odd.distance
        for number, pair in enumerate(self.shared or (), 1):
            yield *start("shared", number, pair), None, None, pair.copy.name, pair.distance


def _plain(value: Any) -> Any:
    """`dataclasses.asdict` without its deep copies, which are slow for 200,000 findings."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if is_dataclass(value):
        return {name: _plain(each) for name, each in vars(value).items()}
    return value
