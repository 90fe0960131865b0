"""The JSON that the API returns. Paths are relative to the source, and all text is printable."""

from dataclasses import dataclass
from typing import Literal

from indexer.region import Box


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The collection. `revision` changes with every update; `identity` with every rebuild.

    keys: what `where` can filter by. strengths: what each strength means.
    editing: "locked" if the server takes edits, but not from this request.
    """

    identity: str
    revision: str
    images: int
    classes: int
    prototypes: int
    preset: str
    invariance: str
    points: int
    ink: str
    max_upload_bytes: int
    labelled: int
    pages: int
    keys: list[str]
    strengths: dict[str, str]
    editing: Literal["off", "locked", "on"]


@dataclass(frozen=True, kw_only=True)
class Image:
    """An indexed image. `thumbnail` is a URL."""

    id: int
    path: str
    page: int | None
    box: Box | None
    label: str | None
    group: str | None
    meta: dict[str, str]
    thumbnail: str


@dataclass(frozen=True, kw_only=True)
class FoundImage(Image):
    """An image that a search found."""

    rank: int
    distance: float
    percentile: float | None
    strength: str | None


@dataclass(frozen=True, kw_only=True)
class NearClass:
    """A class, and the EMD to its nearest prototype."""

    label: str
    distance: float


@dataclass(frozen=True, kw_only=True)
class Results:
    """The hits, best first, and the nearest classes if the index has prototypes."""

    revision: str
    hits: list[FoundImage]
    classes: list[NearClass]
    milliseconds: float


@dataclass(frozen=True, kw_only=True)
class ClassPrototype:
    """A prototype, which `members` images of its class follow. `picture` is a URL."""

    id: int
    number: int
    members: int
    picture: str


@dataclass(frozen=True, kw_only=True)
class Class:
    """A class. `thumbnail` is the URL of one of its images."""

    label: str
    images: int
    thumbnail: str
    prototypes: list[ClassPrototype]


@dataclass(frozen=True, kw_only=True)
class ClassPage:
    """Some of `total` classes."""

    revision: str
    total: int
    classes: list[Class]


@dataclass(frozen=True, kw_only=True)
class ImagePage:
    """Some of `total` images, and the prototypes of their class if one was named."""

    revision: str
    total: int
    images: list[Image]
    prototypes: list[ClassPrototype]


@dataclass(frozen=True, kw_only=True)
class Values:
    """Some of the `total` values that items have for a key."""

    total: int
    values: list[str]


@dataclass(frozen=True, kw_only=True)
class SheetCard:
    """A page or sheet, known by the `id` of its first item. `thumbnail` is a URL."""

    id: int
    path: str
    page: int | None
    items: int
    labelled: int
    thumbnail: str


@dataclass(frozen=True, kw_only=True)
class SheetPage:
    """Some of `total` pages."""

    revision: str
    total: int
    pages: list[SheetCard]


@dataclass(frozen=True, kw_only=True)
class PlacedItem:
    """An item on its page. One that fails the filters is not `wanted`."""

    id: int
    box: Box
    label: str | None
    wanted: bool


@dataclass(frozen=True, kw_only=True)
class OpenSheet:
    """A page with its items. It is the `number`th of `total`, or a whole image without a number.

    original: false if the file has gone or changed, so that the tiles show the stored ink.
    tiles: a URL in which to fill in {level}, {column} and {row}. A tile spans `tile` pixels, and
        each level halves the one before, until the last of `levels` is one tile.
    previous, next: the ids of the pages on either side.
    """

    revision: str
    id: int
    path: str
    page: int | None
    width: int
    height: int
    original: bool
    tiles: str
    tile: int
    levels: int
    number: int | None
    total: int
    previous: int | None
    next: int | None
    items: list[PlacedItem]


@dataclass(frozen=True, kw_only=True)
class Working:
    """A long job is under way: ask again. `total` is 0 until it is known."""

    stage: str
    done: int
    total: int


@dataclass(frozen=True, kw_only=True)
class ClusterCard:
    """A cluster, known by the `id` of its most typical member.

    label: the commonest among its members. It is `named` once more than half of them have it, or
        all have some label.
    """

    id: int
    number: int
    size: int
    label: str | None
    named: bool
    thumbnail: str


@dataclass(frozen=True, kw_only=True)
class ClusterPage:
    """Some of `total` clusters, so many of them `named`. `unnamed` is the first that is not."""

    revision: str
    total: int
    named: int
    unnamed: int | None
    clusters: list[ClusterCard]


@dataclass(frozen=True, kw_only=True)
class OpenCluster(ClusterPage):
    """A cluster among its neighbours in the list. `unnamed` is the next one that has no name."""

    cluster: ClusterCard
    members: list[Image]


@dataclass(frozen=True, kw_only=True)
class Exhibit(Image):
    """An image of a finding: its subject, or one to compare that with."""

    role: Literal["subject", "lookalike", "classmate", "nearest"]


@dataclass(frozen=True, kw_only=True)
class ShownFinding:
    """A finding of an audit. `outdated` says what has overtaken it, if anything has."""

    number: int
    check: str
    advice: str
    command: str | None
    suggested: str | None
    chance: float | None
    outdated: str | None
    images: list[Exhibit]


@dataclass(frozen=True, kw_only=True)
class FindingPage:
    """Some of the `total` findings of one check. `open` counts, by check, those that still hold.

    current: whether the items and labels are still those that the audit saw.
    """

    revision: str
    check: str
    total: int
    open: dict[str, int]
    current: bool
    findings: list[ShownFinding]


@dataclass(frozen=True, kw_only=True)
class Edited:
    """An edit is committed. `edit` names it for an undo, and `index` is the state after it."""

    edit: str
    items: int
    index: Summary


@dataclass(frozen=True, kw_only=True)
class Undone:
    """So many `items` are as they were, and so many were `kept` since a later edit changed them."""

    items: int
    kept: int
    index: Summary
