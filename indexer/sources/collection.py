"""A folder of images with its labels: which items it asks for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from indexer.region import Box
from indexer.sources.labels import Entry, folder_label, read_labels
from indexer.sources.scan import Listing


@dataclass(frozen=True)
class Collection:
    """`table` holds a label file's entries by path and box; without one, folders give labels."""

    source: Path
    listing: Listing
    label_level: int | None = None
    table: dict[str, dict[Box | None, Entry]] | None = None
    problems: list[str] = field(default_factory=list)

    @classmethod
    def labelled(
        cls, source: Path, listing: Listing, labels: Path | None, label_level: int | None = None
    ) -> "Collection":
        """Label a listing from the file `labels`, or else by its folders."""
        if labels is None:
            return cls(source, listing, label_level)
        read = read_labels(labels, listing.files, source)
        return cls.of_entries(source, listing, iter(read.entries), read.problems)

    @classmethod
    def of_entries(
        cls, source: Path, listing: Listing, entries: Iterator[Entry], problems: list[str]
    ) -> "Collection":
        """Label a listing from entries; a file without any is one unlabelled image."""
        table: dict[str, dict[Box | None, Entry]] = {}
        for entry in entries:
            table.setdefault(entry.path, {})[entry.box] = entry
        return cls(source, listing, None, table, problems)

    @property
    def unnamed(self) -> int:
        """How many of the files a label file leaves out."""
        table = self.table
        return 0 if table is None else sum(path not in table for path in self.listing.files)

    def boxes(self, path: str) -> tuple[Box | None, ...]:
        """The regions wanted from a file, None being the whole."""
        return tuple(self.table[path]) if self.table and path in self.table else (None,)

    def names(self, path: str, box: Box | None) -> tuple[str | None, str | None] | None:
        """The label and group of an item of a listed file; None if no such item is wanted."""
        if self.table is None:
            return (folder_label(path, self.label_level), None) if box is None else None
        if path not in self.table:
            return (None, None) if box is None else None
        entry = self.table[path].get(box)
        return entry and (entry.label, entry.group)

    def hidden(self, path: str) -> bool:
        """Whether a path is, or lies in, something that could not be read."""
        unreadable = self.listing.unreadable
        while unreadable and path:
            if path in unreadable:
                return True
            path = path.rpartition("/")[0]
        return False
