"""Write an export, replacing nothing but what an earlier one wrote and nobody has changed since.

The index remembers the hash of each file that it has exported, and where it put it.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from indexer.errors import InvalidInputError, ShapemoverError
from indexer.pipeline.open_index import OpenIndex
from indexer.runtime.filesystem import replace
from indexer.sources.scan import LABEL_FILE
from indexer.store.folder import PathLike, real_path
from indexer.store.records import DIGEST_BYTES, Member, digest_of
from retrieval.export.crops import crop_files
from retrieval.export.formats import WRITERS
from retrieval.export.stored import stored_items

LEDGER = "exports"


@dataclass(frozen=True)
class Exported:
    """Where an export is, and how many items it holds. `left_out` counts those it cannot hold."""

    path: Path
    items: int
    left_out: int


def export(index: OpenIndex, path: PathLike, members: Sequence[Member]) -> Exported:
    """Write some members in the format that the suffix names; without a suffix, as crops."""
    target = real_path(path)
    writer = None if target.is_dir() else WRITERS.get(target.suffix.lower())
    _check_target(index, target, as_folder=writer is None)
    folder = target.parent if writer else target
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".export-", dir=folder) as temporary:
            drafts, items = Path(temporary), stored_items(index, members)
            if writer:
                with (drafts / target.name).open(
                    "w", encoding="utf-8", errors="backslashreplace", newline=""
                ) as file:
                    count = writer(file, items, index.snapshot.settings)
            else:
                count = len(members)
                for name, content in crop_files(index, items):
                    (drafts / name).parent.mkdir(exist_ok=True)
                    (drafts / name).write_bytes(content)
            _move_in(index, drafts, folder, whole_folder=writer is None)
    except OSError as error:
        raise ShapemoverError(f"cannot write {target}: {error.strerror or error}") from error
    return Exported(target, count, len(members) - count)


def _check_target(index: OpenIndex, target: Path, *, as_folder: bool) -> None:
    if as_folder and target.suffix and not target.is_dir():
        raise InvalidInputError(
            f"an export is a {', '.join(WRITERS)} file or a folder, and {target.name} is none"
        )
    if as_folder and target.is_file():
        raise InvalidInputError(f"{target} is a file: name a folder for the crops")
    source = index.source
    if source and target.is_relative_to(source) and (as_folder or target.suffix.lower() == ".tps"):
        raise InvalidInputError(
            f"{target} lies in the source, whose next update would index the export: name another"
        )


def _move_in(index: OpenIndex, drafts: Path, folder: Path, *, whole_folder: bool) -> None:
    """Move all drafts into the folder, or none. An earlier export's other crops go."""
    derived = index.snapshot.derived
    kept = derived.recall(LEDGER)
    ours = set(map(bytes, kept["marks"])) if kept else set()
    moves = {
        draft: folder / draft.relative_to(drafts) for draft in drafts.rglob("*") if draft.is_file()
    }
    marks = {_mark(target, draft) for draft, target in moves.items()}
    for target in moves.values():
        if real_path(target) != target:
            raise InvalidInputError(f"{target} leads elsewhere through a link: name another folder")
        if os.path.lexists(target) and not _is_among(target, ours, marks):
            raise InvalidInputError(
                f"{target} was not written by this index's export, or has been changed since: "
                "name another place, or delete it"
            )
    stale = _earlier_crops(folder, ours) - set(moves.values()) if whole_folder else set()
    both = np.frombuffer(b"".join(ours | marks), np.uint8).reshape(-1, DIGEST_BYTES)
    derived.remember(LEDGER, marks=both)
    for draft, target in moves.items():
        target.parent.mkdir(exist_ok=True)
        replace(draft, target)
    for file in sorted(stale, key=lambda file: file.name == LABEL_FILE):
        if file.name != LABEL_FILE or len(list(file.parent.iterdir())) == 1:
            file.unlink()
        if file.parent != folder:
            with suppress(OSError):  # it is not empty
                file.parent.rmdir()


def _earlier_crops(folder: Path, ours: set[bytes]) -> set[Path]:
    files = [*folder.glob("*-*.*"), *folder.glob("*/*-*.*"), *folder.glob(f"*/{LABEL_FILE}")]
    return {file for file in files if ours and _is_among(file, ours)} - {
        file for file in files if file.parent == folder and file.suffix in WRITERS
    }


def _is_among(file: Path, *marks: set[bytes]) -> bool:
    mark = _mark(file, file) if file.is_file() else None
    return any(mark in some for some in marks)


def _mark(place: Path, content: Path) -> bytes:
    return digest_of(os.fsencode(place) + digest_of(content))
