"""The exact distance between every two indexed images, in memory or as a file."""

import math
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from rich.filesize import decimal

from indexer.errors import InvalidInputError, ShapemoverError
from indexer.pipeline.open_index import OpenIndex
from indexer.runtime.filesystem import draft_beside, replacing
from indexer.runtime.workers import open_workers
from indexer.store.folder import user_path
from indexer.store.records import Member
from indexer.store.snapshot import Snapshot
from retrieval.pictures.files import free_path
from retrieval.search.filters import listed_rows
from retrieval.spreadsheet import write_csv

CELL = np.dtype(np.float32)  # its rounding is a hundredth of the solver's tolerance
DECIMALS = 7
CELL_BYTES = {".npy": CELL.itemsize, ".csv": DECIMALS + 4}
STRIP_PAIRS = 16_384
STRIPS_A_WORKER = 8


@dataclass(frozen=True, eq=False)
class Matrix:
    """`distances[i, j]` is the EMD between `members[i]` and `members[j]`, which are in path order.

    The array is float32 and exactly symmetric, with a zero diagonal.
    """

    distances: np.ndarray
    members: list[Member]

    @property
    def names(self) -> list[str]:
        """Each row's path, with its box if it has one."""
        return [member.name for member in self.members]

    @property
    def labels(self) -> list[str | None]:
        return [member.label for member in self.members]


@dataclass(frozen=True, eq=False)
class Strip:
    """The first `height` of `rows`, each against all that follow it."""

    snapshot: Snapshot
    rows: np.ndarray
    height: int


def distance_matrix(
    index: OpenIndex,
    *,
    label: str | None = None,
    group: str | None = None,
    cluster: str | None = None,
) -> Matrix:
    """The distances, under the index's invariance, among the images of a label, a group, or all."""
    snapshot = index.snapshot
    rows = listed_rows(snapshot, label, group)
    return _fill(index, snapshot, rows, _allocate(len(rows)), cluster)


def write_matrix(
    index: OpenIndex,
    file: str | os.PathLike[str],
    *,
    label: str | None = None,
    group: str | None = None,
    cluster: str | None = None,
) -> Matrix:
    """Write `distance_matrix` to a .csv, or to a .npy and its `rows_file`, and return it.

    What cannot fit or be written is refused before any work, and only whole files appear.
    """
    path, snapshot = user_path(file), index.snapshot
    kind = path.suffix.lower()
    if kind not in CELL_BYTES:
        raise InvalidInputError(f"a matrix is written as .npy or .csv, and {path} is neither")
    labels = snapshot.options.labels
    for target in (path, rows_file(path)) if kind == ".npy" else (path,):
        free_path(target, [Path(index.source or "", labels)] if labels else [])
    rows = listed_rows(snapshot, label, group)
    distances = _allocate(len(rows))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft_beside(path) as trial:
            trial.touch()
        _check_fit(len(rows), CELL_BYTES[kind], shutil.disk_usage(path.parent).free, "disk space")
    except OSError as error:
        raise _unwritable(path, error) from error
    matrix = _fill(index, snapshot, rows, distances, cluster)
    try:
        (_save_npy if kind == ".npy" else _save_csv)(matrix, path)
    except OSError as error:
        raise _unwritable(path, error) from error
    return matrix


def rows_file(file: Path) -> Path:
    """Where the names and labels of the rows of a .npy matrix go."""
    return file.with_suffix(".rows.csv")


def solve_strip(strip: Strip) -> list[np.ndarray]:
    """A strip's lines of the upper triangle, as a thread or a cluster's worker solves them."""
    stack, rows = strip.snapshot.stack, strip.rows
    return [
        stack.distances(stack.probe(stack.shape(row)), rows[after:], len(rows)).astype(CELL)
        for after, row in enumerate(rows[: strip.height], 1)
    ]


def _fill(
    index: OpenIndex,
    snapshot: Snapshot,
    rows: np.ndarray,
    distances: np.ndarray,
    cluster: str | None,
) -> Matrix:
    members = snapshot.members(rows)
    order = sorted(range(len(rows)), key=lambda at: members[at].place)
    total, done, at = math.comb(len(rows), 2), 0, 0
    with open_workers(index.jobs, cluster=cluster) as workers:
        pairs = min(STRIP_PAIRS, total // (STRIPS_A_WORKER * max(workers.count, 1)) + 1)
        for lines in workers.map(solve_strip, _strips(snapshot, rows[order], pairs)):
            for line in lines:
                distances[at, at + 1 :] = distances[at + 1 :, at] = line
                at, done = at + 1, done + len(line)
            index.progress("Solving pairs", done, total)
    return Matrix(distances, [members[at] for at in order])


def _strips(snapshot: Snapshot, rows: np.ndarray, pairs: int) -> Iterator[Strip]:
    """Cut the upper triangle into strips of about this many pairs."""
    while len(rows) > 1:
        height = min(math.ceil(pairs / len(rows)), len(rows) - 1)
        yield Strip(snapshot, rows, height)
        rows = rows[height:]


def _allocate(size: int) -> np.ndarray:
    _check_fit(size, CELL.itemsize, psutil.virtual_memory().available, "memory")
    try:
        return np.zeros((size, size), CELL)
    except MemoryError:
        raise _too_large(size, CELL.itemsize, "memory, more than this process may use") from None


def _check_fit(size: int, cell_bytes: int, free: int, room: str) -> None:
    if size * size * cell_bytes > free:
        raise _too_large(size, cell_bytes, f"{room}, and {decimal(free)} is free")


def _too_large(size: int, cell_bytes: int, lack: str) -> ShapemoverError:
    return ShapemoverError(
        f"a {size:,} x {size:,} matrix takes {decimal(size * size * cell_bytes)} of {lack}: "
        "choose a part of the collection with --label or --group"
    )


def _unwritable(path: Path, error: OSError) -> ShapemoverError:
    return ShapemoverError(f"cannot write {path}: {error.strerror or error}")


def _save_npy(matrix: Matrix, path: Path) -> None:
    """The matrix is put in place first: it is the one that another program may have mapped."""
    with (
        replacing(rows_file(path)) as rows_draft,
        replacing(path) as draft,
        rows_draft.open("w", encoding="utf-8", newline="") as text,
        draft.open("wb") as file,
    ):
        write_csv(text, [("name", "label", "group")])
        write_csv(text, ((member.name, member.label, member.group) for member in matrix.members))
        np.save(file, matrix.distances)


def _save_csv(matrix: Matrix, path: Path) -> None:
    names = matrix.names
    lines = (line.astype(float).round(DECIMALS).tolist() for line in matrix.distances)
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as text:
        write_csv(text, [("name", *names)])
        write_csv(text, ((name, *line) for name, line in zip(names, lines, strict=True)))
