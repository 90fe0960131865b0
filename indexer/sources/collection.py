"""A folder of images with its labels: which items it asks for, and what it says of each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from indexer.region import WHOLE, Region
from indexer.sources.entry import Entry
from indexer.sources.label_paths import ImageFinder
from indexer.sources.labels import folder_label, read_labels
from indexer.sources.scan import Listing


@dataclass(frozen=True)
class Collection:
    """`table` holds a label file's entries by path and region; without one, folders give labels.

    An entry's own `path` is the one under which the label file knows the image.
    """

    source: Path
    listing: Listing
    label_level: int | None = None
    table: dict[str, dict[Region, Entry]] | None = None
    problems: list[str] = field(default_factory=list)

    @classmethod
    def from_label_file(
        cls,
        source: Path,
        listing: Listing,
        file: Path,
        *,
        column: str | None = None,
        text: str | None = None,
        renamed: Mapping[str, str] | None = None,
    ) -> "Collection":
        """Label a listing from a file. `renamed` gives the present path for each former one."""
        finder = ImageFinder(listing.files, source, file.parent, renamed or ())
        read = read_labels(file, finder, column=column, text=text)
        return cls.of_entries(source, listing, read.entries, read.problems, renamed or {})

    @classmethod
    def of_entries(
        cls,
        source: Path,
        listing: Listing,
        entries: Iterable[Entry],
        problems: list[str],
        renamed: Mapping[str, str],
    ) -> "Collection":
        """Label a listing from entries. Those of a former path hold unless the present has any."""
        table: dict[str, dict[Region, Entry]] = {}
        for entry in entries:
            table.setdefault(entry.path, {})[entry.region] = entry
        for former, present in renamed.items():
            if former in table:
                table.setdefault(present, table.pop(former))
        return cls(source, listing, None, table, problems)

    @property
    def unnamed(self) -> int:
        """How many of the files a label file leaves out."""
        table = self.table
        return 0 if table is None else sum(path not in table for path in self.listing.files)

    def regions(self, path: str) -> tuple[Region, ...]:
        """The regions wanted from a file."""
        return tuple(self.table[path]) if self.table and path in self.table else (WHOLE,)

    def entry(self, path: str, region: Region) -> Entry | None:
        """What is said of a region of a listed file; None if no such item is wanted."""
        if self.table and path in self.table:
            return self.table[path].get(region)
        if region != WHOLE:
            return None
        by_folder = self.table is None
        return Entry(path, region, folder_label(path, self.label_level) if by_folder else None)
