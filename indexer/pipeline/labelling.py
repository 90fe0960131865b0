"""What the source says of its images in one run, even if its label file is gone or half written."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from zlib_ng import zlib_ng

from indexer.region import Region
from indexer.sources.collection import Collection
from indexer.sources.entry import Entry
from indexer.sources.labels import label_text
from indexer.sources.options import Options
from indexer.sources.scan import Listing
from indexer.store.folder import real_path

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

LAST_COPY = "label file"  # the name of the blob that holds its last whole text
DELETED_SHARE = 0.1  # a file that has lost no more than this share of its last lines was edited


def label_file_place(file: Path, source: Path) -> str:
    """A label file's place as the options keep it."""
    real = real_path(file)
    return real.relative_to(source).as_posix() if real.is_relative_to(source) else str(real)


def with_copied_label_file(stored: Options, source: Path) -> Options:
    """If the source is somewhere else now, a label file that went with it takes over."""
    if (
        stored.labels
        and stored.source not in (None, str(source))
        and Path(stored.labels).is_absolute()
    ):
        try:
            beside = source / os.path.relpath(stored.labels, stored.source)
        except ValueError:  # they were on different drives
            return stored
        if real_path(beside).exists():
            return replace(stored, labels=label_file_place(beside, source))
    return stored


def read_collection(
    source: Path,
    listing: Listing,
    options: Options,
    renamed: Mapping[str, str],
    stored: "Catalogue | None" = None,
    *,
    trusting: bool = False,
) -> tuple[Collection, str | None]:
    """The labelled collection, and the label file's text if it was used.

    `stored` is the catalogue that last read this label file. Its labels stand in for a file that
    is gone or, unless `trusting`, cut short.
    """
    if not (options.labels and listing.files):
        return Collection(source, listing, options.label_level), None
    file = source / options.labels
    if stored and not os.path.exists(file):  # noqa: PTH110 - it never raises
        return _kept(source, listing, renamed, stored, f"{file} is gone"), None
    text = label_text(file)
    if stored and not trusting and is_cut_short(text, last_copy(stored)):
        cause = f"{file} seems half written (if it is whole, add --prune)"
        return _kept(source, listing, renamed, stored, cause), None
    read = Collection.from_label_file(
        source, listing, file, column=options.label_column, text=text, renamed=renamed
    )
    return read, text


def last_copy(catalogue: "Catalogue") -> str:
    """The label file's text when it was last used."""
    packed = catalogue.blob(LAST_COPY)
    return zlib_ng.decompress(packed).decode() if packed else ""


def keep_copy(catalogue: "Catalogue", text: str) -> None:
    """Store what `last_copy` returns."""
    catalogue.set_blob(LAST_COPY, zlib_ng.compress(text.encode(), 1))


def is_cut_short(text: str, before: str) -> bool:
    """Whether a label file looks as if a program were still writing it.

    It does if it is empty, stops within a line well short of its former length, or is the start of
    its former self without more than a few last lines.
    """
    if not text.strip():
        return True
    lost = before.rstrip().count("\n") - text.rstrip().count("\n")
    many_lost = lost > max(1, DELETED_SHARE * before.count("\n"))
    if before.startswith(text):
        within_line = not text.endswith("\n") and not before[len(text) :].startswith("\n")
        return text != before and (many_lost or (within_line and lost > 0))
    return many_lost and before.endswith("\n") and not text.endswith("\n")


def _kept(
    source: Path, listing: Listing, renamed: Mapping[str, str], stored: "Catalogue", cause: str
) -> Collection:
    said = ("source_label", "source_group", "meta")
    entries = (
        Entry(former if former in renamed else path, Region(page, box, polygon), *names)
        for path, former, page, box, polygon, *names in stored.columns(
            "path", "listed_as", *Region._fields, *said, having="stamp"
        )
    )
    note = f"{cause}: the stored labels are kept, and new images have none"
    return Collection.of_entries(source, listing, entries, [note], renamed)
