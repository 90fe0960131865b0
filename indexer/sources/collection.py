"""A folder of images with its labels: which items it asks for, and what it says of each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from indexer.reading.formats import may_have_pages
from indexer.region import WHOLE, Region, on_pages
from indexer.sources.entry import Entry, meta_of, meta_text
from indexer.sources.folder_labels import folder_label
from indexer.sources.scan import Listing
from indexer.sources.sizes import page_count


@dataclass(frozen=True)
class Collection:
    """`table` holds a label file's entries by path and region; without one, folders give labels."""

    source: Path
    listing: Listing
    label_level: int | None = None
    table: dict[str, dict[Region, Entry]] | None = None
    problems: list[str] = field(default_factory=list)
    _pages: dict[str, int] = field(default_factory=dict)

    @classmethod
    def from_label_file(
        cls,
        source: Path,
        listing: Listing,
        file: Path,
        *,
        column: str | None = None,
        text: str | None = None,
        renames: Mapping[str, str] | None = None,
    ) -> "Collection":
        """Label a listing from a file. `renames` gives the present path for each former one.

        Rows of a former path hold, unless a later path has a row for the same region.
        """
        from indexer.sources.label_paths import ImageFinder
        from indexer.sources.labels import read_labels

        known = {old: new for old, new in (renames or {}).items() if new in listing.files}
        finder = ImageFinder(listing.files, source, file.parent, known)
        read = read_labels(file, finder, column=column, text=text)
        entries = read.entries
        if known:
            age = {former: number - len(known) for number, former in enumerate(known)}
            latest = {
                (known.get(entry.path, entry.path), entry.region): entry
                for entry in sorted(entries, key=lambda entry: age.get(entry.path, 0))
            }
            places = ((known.get(entry.path, entry.path), entry.region) for entry in entries)
            entries = [latest[place]._replace(path=place[0]) for place in places]
        return cls.of_entries(source, listing, entries, read.problems)

    @classmethod
    def of_entries(
        cls, source: Path, listing: Listing, entries: Iterable[Entry], problems: list[str]
    ) -> "Collection":
        """Label a listing from entries; a file without any is unlabelled."""
        table: dict[str, dict[Region, Entry]] = {}
        for entry in entries:
            table.setdefault(entry.path, {})[entry.region] = entry
        collection = cls(source, listing, None, table, problems)
        for path, named in table.items():
            if named.keys() != {WHOLE}:
                table[path] = collection._numbered(path, named)
        return collection

    @property
    def entries(self) -> list[Entry]:
        """All of the table's, file by file in the order in which they were first named."""
        return [entry for named in (self.table or {}).values() for entry in named.values()]

    @property
    def unnamed(self) -> int:
        """How many of the files a label file leaves out."""
        table = self.table
        return 0 if table is None else sum(path not in table for path in self.listing.files)

    def regions(self, path: str, *, count_pages: bool = True) -> Sequence[Region]:
        """The regions wanted from a file. Every page that has none is wanted whole.

        Without `count_pages`, a file that is wanted whole is not opened, and gives WHOLE.
        """
        named = tuple(self.table[path]) if self.table and path in self.table else (WHOLE,)
        if not may_have_pages(path) or (named == (WHOLE,) and not count_pages):
            return named
        pages = self.page_count(path)
        return named if pages == 1 else on_pages((*named, WHOLE), pages)

    def entry(self, path: str, region: Region) -> Entry | None:
        """What is said of a region of a listed file; None if no such item is wanted.

        What is said of a whole file holds for each of its pages.
        """
        named = self.table.get(path) if self.table else None
        if named and region in named:
            return named[region]
        if region.box or (named and any(region.page in (None, part.page) for part in named)):
            return None
        if named:
            return named.get(WHOLE) or Entry(path)
        by_folder = self.table is None
        return Entry(path, region, self.folder_label(path) if by_folder else None)

    def folder_label(self, path: str) -> str | None:
        """The label that a file's folders give."""
        return folder_label(path, self.label_level, self.listing.folder_labels)

    def with_inner(self, entry: Entry, label: str | None, meta: str | None) -> Entry:
        """An entry with what the item's own file says. It outranks a folder, not a label file."""
        if label is None and meta is None:
            return entry
        chosen = label or entry.label if self.table is None else entry.label or label
        return entry._replace(label=chosen, meta=meta_text(meta_of(meta) | meta_of(entry.meta)))

    def page_count(self, path: str) -> int:
        """How many pages a file has. It is opened once at most."""
        if path not in self._pages:
            self._pages[path] = page_count(self.source / path)
        return self._pages[path]

    def _numbered(self, path: str, named: dict[Region, Entry]) -> dict[Region, Entry]:
        """Entries by the regions that they mean, given the pages that the file really has."""
        pages = self.page_count(path) if may_have_pages(path) else 1
        if pages == 1 and not any(region.page for region in named):
            return named
        return {r if r == WHOLE else on_pages([r], pages)[0]: entry for r, entry in named.items()}
