"""What the source says of its images in one run, even if its label file is gone or half written."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from zlib_ng import zlib_ng

from indexer.errors import LabelFileError
from indexer.pipeline.moves import Moves
from indexer.pipeline.plan import SOURCE_COLUMNS
from indexer.region import Region
from indexer.sources.collection import Collection
from indexer.sources.entry import Entry
from indexer.sources.options import Options
from indexer.sources.scan import Listing
from indexer.store.folder import real_path
from indexer.store.records import Origin

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

LAST_COPY = "label file"  # the name of the blob that holds its last whole text
HALF_WRITTEN = "seems half written (if it is whole, add --prune)"
DELETED_SHARE = 0.1  # a file that has lost no more than this share of its last lines was edited


def label_file_place(file: Path, source: Path) -> str:
    """A label file's place as the options keep it."""
    real = real_path(file)
    return real.relative_to(source).as_posix() if real.is_relative_to(source) else str(real)


def with_moved_label_file(stored: Options, source: Path, index: Path) -> Options:
    """If the source is somewhere else now, the options with a label file that went with it.

    A project is the folder that holds both the source and the index. Where that was moved or
    copied as a whole, so was any label file in it, even one that is missing for the moment.
    """
    if not (stored.labels and stored.source) or stored.source == str(source):
        return stored
    if not Path(stored.labels).is_absolute():  # it lies in the source
        return stored
    try:
        beside = real_path(source / os.path.relpath(stored.labels, stored.source))
        in_project = beside.is_relative_to(os.path.commonpath([source, index]))
    except ValueError:  # they lie on different drives
        return stored
    if stored.source_from_index and real_path(index / stored.source_from_index) == source:
        went_along = in_project or beside.exists()
    else:
        went_along = beside.exists() and not Path(stored.labels).exists()
    return replace(stored, labels=label_file_place(beside, source)) if went_along else stored


def read_collection(
    source: Path,
    listing: Listing,
    options: Options,
    moves: Moves | None = None,
    stored: "Catalogue | None" = None,
    *,
    trusting: bool = False,
) -> tuple[Collection, str | None]:
    """The labelled collection, and the label file's text if it was used.

    `stored` is the catalogue that last read this label file. Its labels stand in for a file that
    is gone or, unless `trusting`, half written.
    """
    if not (options.labels and listing.files):
        return Collection(source, listing, options.label_level), None
    from indexer.sources.labels import label_text, versions

    file, moved = source / options.labels, moves or Moves()

    def read(text: str) -> Collection:
        return Collection.from_label_file(
            source, listing, file, column=options.label_column, text=text, renames=moved.renames
        )

    def kept(catalogue: "Catalogue", cause: str) -> Collection:
        note = f"{cause}: the stored labels are kept, and new images have none"
        return Collection.of_entries(source, listing, _stored_entries(catalogue, moved), [note])

    if stored and not os.path.exists(file):  # noqa: PTH110 - it never raises
        return kept(stored, f"{file} is gone"), None
    text = label_text(file)
    if not stored or trusting or text == (before := last_copy(stored)):
        return read(text), text
    for part, now, earlier in versions(file, text, before):
        if is_cut_short(now, earlier):
            return kept(stored, f"{part} {HALF_WRITTEN}"), None
    doubt = f"{file} {HALF_WRITTEN}"
    collection, stopped = read(text), False
    if not before:  # an upgraded index has no copy, and cannot tell where the rows stood
        stopped = _loses_many(collection.entries, kept(stored, doubt).entries, listing)
    elif text.count("\n") < before.count("\n"):
        with suppress(LabelFileError):
            new, old = collection.entries, read(before).entries
            same_start = all(a[:2] == b[:2] for a, b in zip(new[:-1], old, strict=False))
            stopped = same_start and _loses_many(new, old, listing)
    return (kept(stored, doubt), None) if stopped else (collection, text)


def last_copy(catalogue: "Catalogue") -> str:
    """The label file's text when it was last used."""
    packed = catalogue.blob(LAST_COPY)
    return zlib_ng.decompress(packed).decode() if packed else ""


def keep_copy(catalogue: "Catalogue", text: str) -> None:
    """Store what `last_copy` returns."""
    catalogue.set_blob(LAST_COPY, zlib_ng.compress(text.encode(), 1))


def is_cut_short(text: str, before: str) -> bool:
    """Whether a label file's text is empty, or the start of its former self that stops within a
    line or lacks more than a few last lines."""
    if not text.strip():
        return True
    if text == before or not before.startswith(text):
        return False
    lost = before.rstrip().count("\n") - text.rstrip().count("\n")
    within_line = not text.endswith("\n") and not before[len(text) :].startswith("\n")
    shortened_label = not lost and not before.endswith("\n")
    return _many(lost, before.count("\n")) or (within_line and not shortened_label)


def _loses_many(new: list[Entry], old: list[Entry], listing: Listing) -> bool:
    """Whether many images that are still there had a row, and now have none."""
    named = {entry[:2] for entry in new}
    had = [entry for entry in old if entry.path in listing.files and any(entry[2:])]
    return _many(min(sum(entry[:2] not in named for entry in had), len(old) - len(new)), len(had))


def _many(lost: int, total: int) -> bool:
    return lost > max(1, DELETED_SHARE * total)


def _stored_entries(catalogue: "Catalogue", moves: Moves) -> list[Entry]:
    """What the source last said of each item, under the path that its content has now."""
    rows = catalogue.columns(
        "id", "path", "origin", *Region._fields, *SOURCE_COLUMNS, having="stamp"
    )
    taken = set(moves.now.values())
    return [
        Entry(
            moves.now.get(item) or path,
            Region(page) if origin else Region(page, box, polygon),
            *said,
        )
        for item, path, origin, page, box, polygon, *said in rows
        if origin != Origin.ALTERNATIVE and (moves.now.get(item, path) or path not in taken)
    ]
