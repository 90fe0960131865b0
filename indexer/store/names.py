"""What the derived files say of every item besides its Shape: its place, label, group and meta.

After a small change, only the items that it touched are read from the catalogue.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from indexer.ordering import natural_key
from indexer.store.catalogue import CHUNK, Catalogue
from indexer.store.derived import Derived
from indexer.store.records import digest_of
from indexer.store.rows import NONE, ROW, find

COLUMNS = [name for name in ROW.names or () if name != "picture"]
CODED, TEXTS = ("label", "group"), ("path", "meta")


@dataclass(frozen=True, eq=False)
class Names:
    """One state of the catalogue's items.

    rows: the first `kept` are those of the earlier derived files, in the same places. Where an item
        has gone, its row keeps only its key.
    values: for each of the CODED columns, the names of its codes, in natural order.
    texts: for each of the TEXTS columns, the bytes into which its rows point.
    """

    rows: np.ndarray
    kept: int
    values: dict[str, list[str]]
    texts: dict[str, bytes]

    @property
    def ids(self) -> np.ndarray:
        """The id of every item."""
        return self.rows["id"][self.rows["id"] != NONE]


def read_names(catalogue: Catalogue, old: Derived | None) -> Names:
    """The names of the catalogue's items, built on those of `old` if it is of the same index."""
    if old is None or old.facts["identity"] != catalogue.get("identity"):
        return _of_items(catalogue.columns(*COLUMNS))
    before = old.memory["rows"].view(ROW)
    touched = catalogue.touched_since(old.facts["revision"])
    outdated = np.ones(len(before), bool) if touched is None else np.isin(before["id"], touched)
    read = _of_items(catalogue.columns(*COLUMNS, ids=touched))

    places = find(read.rows["key"], before["key"])
    new = places == NONE
    places[new] = len(before) + np.arange(np.count_nonzero(new))
    rows = np.zeros(len(before) + np.count_nonzero(new), ROW)
    rows.view(np.uint8)[: before.nbytes] = before.view(np.uint8)
    gone = np.flatnonzero(outdated)
    rows[gone] = _vacated(before[gone])

    values, texts = {}, {}
    for column in CODED:
        earlier = json.loads(old.memory[f"{column}s"].tobytes())
        in_use = np.flatnonzero(np.bincount(rows[column][: len(before)] + 1)[1:])
        names = {*(earlier[code] for code in in_use), *read.values[column]}
        values[column] = sorted(names, key=natural_key)
        rows[column][: len(before)] = _recoded(rows[column][: len(before)], earlier, values[column])
        read.rows[column] = _recoded(read.rows[column], read.values[column], values[column])
    for column in TEXTS:
        left = _cut_out(old.memory[column], before[column][gone], rows[column])
        read.rows[column] += len(left)
        texts[column] = left + read.texts[column]
    rows[places] = read.rows
    return Names(rows, len(before), values, texts)


def _of_items(items: Iterator[Sequence[Any]]) -> Names:
    """The names of some items, given their COLUMNS."""
    chunks = [np.empty(0, ROW)]
    codes: dict[str, dict[str | None, int]] = {column: {None: NONE} for column in CODED}
    texts = {column: bytearray() for column in TEXTS}
    while batch := list(islice(items, CHUNK)):
        chunk = np.zeros(len(batch), ROW)
        columns = dict(zip(COLUMNS, zip(*batch, strict=True), strict=True))
        for column in ("id", "key", "origin", "size", "size_mm"):
            chunk[column] = columns[column]
        for column, known in codes.items():
            for name in set(columns[column]) - known.keys():
                known[name] = len(known) - 1
            chunk[column] = list(map(known.__getitem__, columns[column]))
        for column, nothing in (("page", 0), ("box", (0, 0, 0, 0))):
            if any(columns[column]):
                chunk[column] = [value or nothing for value in columns[column]]
        if any(columns["box"]):
            pages = list(zip(columns["path"], columns["page"], strict=True))
            numbers = {page: _picture_number(*page) for page in set(pages)}
            chunk["picture"] = np.where(
                chunk["box"].any(axis=1), [numbers[page] for page in pages], 0
            )
        for column, text in texts.items():
            if any(columns[column]):
                encoded = [(one or "").encode(errors="surrogateescape") for one in columns[column]]
                bounds = np.cumsum([len(text), *map(len, encoded)])
                chunk[column] = np.column_stack([bounds[:-1], bounds[1:]])
                text += b"".join(encoded)
        chunks.append(chunk)
    rows, values = np.concatenate(chunks), {}
    for column, known in codes.items():
        as_met = [name for name in known if name is not None]
        values[column] = sorted(as_met, key=natural_key)
        rows[column] = _recoded(rows[column], as_met, values[column])
    return Names(rows, 0, values, {column: bytes(text) for column, text in texts.items()})


def _picture_number(path: str, page: int | None) -> int:
    return int.from_bytes(digest_of(ascii((path, page)).encode())[:8], signed=True)


def _vacated(rows: np.ndarray) -> np.ndarray:
    vacant = np.zeros(len(rows), ROW)
    vacant["id"] = vacant["label"] = vacant["group"] = NONE
    vacant["key"] = rows["key"]
    return vacant


def _recoded(codes: np.ndarray, earlier: list[str], later: list[str]) -> np.ndarray:
    """Places in the list `earlier` as the places of the same names in `later`."""
    place = {name: code for code, name in enumerate(later)}
    return np.array([*(place.get(name, NONE) for name in earlier), NONE], np.int32)[codes]


def _cut_out(text: np.ndarray, cuts: np.ndarray, spans: np.ndarray) -> bytes:
    """`text` without the (start, end) spans `cuts`. The other `spans` are moved to suit."""
    cuts = np.sort(cuts[cuts[:, 1] > cuts[:, 0]], axis=0)
    if not len(cuts):
        return text.tobytes()
    removed = np.append(0, np.cumsum(cuts[:, 1] - cuts[:, 0]))
    spans -= removed[cuts[:, 1].searchsorted(spans[:, :1], "right")]
    lengths = np.diff(cuts.ravel(), prepend=0, append=len(text))
    return text[np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)].tobytes()
