"""The choices that an index keeps for its next run."""

from dataclasses import dataclass, fields
from os import PathLike, fsdecode

from indexer.errors import InvalidInputError, check_count
from indexer.reading.formats import MAX_PIXELS


@dataclass(frozen=True, kw_only=True)
class Options:
    """Where an index's images and labels come from. Any run of `index` may change these.

    `source` is absolute and `source_from_index` relative, so that either folder or both can move.
    `labels` is relative if the file lies in the source.
    """

    source: str | None = None
    source_from_index: str | None = None
    labels: str | None = None
    label_column: str | None = None
    label_level: int | None = None
    exclude: tuple[str, ...] = ()
    max_pixels: int = MAX_PIXELS
    prototypes: bool = True
    per_class: int | None = None

    def __post_init__(self) -> None:
        patterns = [self.exclude] if isinstance(self.exclude, str | PathLike) else self.exclude
        try:
            object.__setattr__(self, "exclude", tuple(fsdecode(p) for p in patterns if p))
        except TypeError:
            raise InvalidInputError(f"exclude must hold patterns, not {self.exclude!r}") from None
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in ("label_level", "max_pixels", "per_class") and value is not None:
                object.__setattr__(self, field.name, check_count(field.name, value))
