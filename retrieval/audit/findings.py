"""What an audit returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, is_dataclass, replace
from typing import Any, ClassVar, Self

from indexer.pipeline.open_index import OpenIndex
from indexer.region import Box, box_text, region_name
from indexer.store.records import Member, Skipped
from retrieval.audit.present import Present, state_of

CHECKS = ("labels", "duplicates", "outliers", "shared")
LISTS = ("wrong_labels", "duplicates", "outliers", "shared")  # the fields of `Audit`, by check
COLUMNS = (
    *("finding", "number", "path", "box", "label", "suggested", "score", "other", "distance"),
    *("advice", "command", "outdated"),
)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What all findings have.

    advice, command: what to do, and a line for the shell that does it, if there is one.
    dismiss_command: a line that keeps the finding out of later audits.
    outdated: why the finding no longer holds, once `Audit.rechecked` has found that.
    """

    check: ClassVar[str]
    advice: str = ""
    command: str | None = None
    dismiss_command: str | None = None
    outdated: str | None = None

    @property
    def subjects(self) -> list[Member]:
        """The indexed images that the finding is about."""
        raise NotImplementedError

    def outdated_in(self, present: Present) -> str | None:
        """What has happened since the audit that overtakes this finding, if anything has."""
        subjects = self.subjects
        if present.are_dismissed(self.check, subjects):
            return "dismissed"
        changes = ((image, present.change_of(image)) for image in subjects)
        named = len(subjects) > 1
        return next((f"{i.name} {text}" if named else text for i, text in changes if text), None)


@dataclass(frozen=True, kw_only=True)
class WrongLabel(Finding, Member):
    """An image that lies nearer to the class `suggested` than to its own.

    chance: an estimate, from 0 to 1, that the label is wrong.
    ratio: how many times farther its own class is.
    lookalike, classmate: its nearest image in the suggested class, and in its own.
    """

    check = "labels"
    suggested: str
    chance: float
    ratio: float
    lookalike: Member
    classmate: Member

    @property
    def subjects(self) -> list[Member]:
        return [self]

    def outdated_in(self, present: Present) -> str | None:
        """The suggestion is its lookalike's label, so a change to that overtakes it too."""
        witness = present.change_of(self.lookalike)
        return super().outdated_in(present) or (witness and f"its lookalike {witness}")


@dataclass(frozen=True, kw_only=True)
class Copy(Member):
    """One of a group of duplicates: its size in pixels, and its EMD to the first of the group."""

    width: int
    height: int
    distance: float


@dataclass(frozen=True, kw_only=True)
class Duplicates(Finding):
    """Images of one drawing, the largest first.

    confirmed: False if only their stored ink could be compared, which lacks specks and frames.
    """

    check = "duplicates"
    images: list[Copy]
    confirmed: bool = True

    @property
    def subjects(self) -> list[Member]:
        return list(self.images)

    @property
    def labels_differ(self) -> bool:
        return len({image.label for image in self.images} - {None}) > 1


@dataclass(frozen=True, kw_only=True)
class Outlier(Finding, Member):
    """An image whose neighbours are `score` standard deviations farther than is usual."""

    check = "outliers"
    score: float
    nearest: Member
    distance: float

    @property
    def subjects(self) -> list[Member]:
        return [self]


@dataclass(frozen=True, kw_only=True)
class Shared(Finding):
    """An image of the other folder, by its path there, and an indexed `copy` of it."""

    check = "shared"
    path: str
    page: int | None
    box: Box | None
    label: str | None
    copy: Member
    distance: float

    @property
    def subjects(self) -> list[Member]:
        return [self.copy]

    @property
    def name(self) -> str:
        return region_name(self.path, self.box, self.page)


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The findings among so many `images`. A check that was not run is None.

    index, state, time: the index's folder, a digest of its items and labels, and when it had those.
    options: those of the audit that were given.
    present_state: the digest that `rechecked` last saw.
    dismissed: how many findings are left out because a person dismissed them.
    contested: how many images lie nearer to another class than to their own, listed or not.
    against: the other folder, in which `compared` images were read and `skipped` were not.
    problems: what was amiss with that folder's labels.
    """

    images: int
    labelled: int
    index: str
    state: str
    time: str
    options: dict[str, str] = field(default_factory=dict)
    present_state: str | None = None
    dismissed: int = 0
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

    @property
    def findings(self) -> list[Finding]:
        """The findings of every check."""
        return [finding for name in LISTS for finding in getattr(self, name) or ()]

    @property
    def standing(self) -> str:
        """In words, which state of the index this shows, and what a recheck found."""
        shown = f"This shows the index in state {self.state}, at {self.time.replace('T', ' ')}."
        outdated = sum(one.outdated is not None for one in self.findings)
        if self.present_state not in (None, self.state):
            shown += f" It has since changed to {self.present_state}."
        elif self.present_state:
            shown += " It had the same items and labels when this was last checked."
        return shown + f" Outdated findings: {outdated:,}." * bool(outdated)

    def rechecked(self, index: OpenIndex) -> Self:
        """The same findings, each with `outdated` as the index now stands. Nothing is searched."""
        snapshot = index.snapshot
        named = [image for finding in self.findings for image in finding.subjects]
        named += [wrong.lookalike for wrong in self.wrong_labels or ()]
        present = Present.of(index.folder, snapshot, named)
        marked = self.with_each(lambda one: replace(one, outdated=one.outdated_in(present)))
        return replace(marked, present_state=state_of(snapshot))

    def with_each(self, change: Callable[[Finding], Finding]) -> Self:
        """The audit with each of its findings changed."""
        lists: dict[str, Any] = {
            name: list(map(change, listed)) for name in LISTS if (listed := getattr(self, name))
        }
        return replace(self, **lists)

    def as_dict(self) -> dict[str, Any]:
        """The audit as in the JSON output."""
        found = _plain(self)
        found["skipped"] = [skip._asdict() for skip in self.skipped]
        for group, fields in zip(self.duplicates or (), found["duplicates"] or (), strict=True):
            fields["labels_differ"] = group.labels_differ
        return found

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """One row of `COLUMNS` for each image of each finding, as in the CSV output.

        An outdated finding has no command, so that the whole column is safe to paste.
        """

        def start(finding: str, number: int, image: Member | Shared) -> tuple[Any, ...]:
            return (
                finding,
                number,
                region_name(image.path, None, image.page),
                image.box and box_text(image.box),
                image.label,
            )

        def end(finding: Finding) -> tuple[Any, ...]:
            return finding.advice, None if finding.outdated else finding.command, finding.outdated

        for number, wrong in enumerate(self.wrong_labels or (), 1):
            rest = wrong.suggested, wrong.chance, wrong.lookalike.name
            yield *start("wrong_label", number, wrong), *rest, None, *end(wrong)
        for number, group in enumerate(self.duplicates or (), 1):
            first = group.images[0].name
            for copy in group.images:
                yield (
                    *start("duplicate", number, copy),
                    None,
                    None,
                    first,
                    copy.distance,
                    *end(group),
                )
        for number, odd in enumerate(self.outliers or (), 1):
            nearest = odd.nearest.name, odd.distance
            yield *start("outlier", number, odd), None, odd.score, *nearest, *end(odd)
        for number, pair in enumerate(self.shared or (), 1):
            indexed = pair.copy.name, pair.distance
            yield *start("shared", number, pair), None, None, *indexed, *end(pair)


def _plain(value: Any) -> Any:
    """`dataclasses.asdict` without its deep copies, which are slow for 200,000 findings."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if is_dataclass(value):
        return {name: _plain(each) for name, each in vars(value).items()}
    return value
