"""The JSON that the API returns. Paths are relative to the source, and all text is printable."""

from dataclasses import dataclass

from indexer.region import Box


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The collection. `revision` changes with every update; `identity` with every rebuild."""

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
