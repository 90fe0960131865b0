"""Which items a search may find."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from numbers import Real

import numpy as np

from indexer.errors import InvalidInputError, SettingsError
from indexer.pipeline.extraction import MeasuredSize
from indexer.sources.entry import meta_line, tidy_text
from indexer.store.rows import NONE, RowSet
from indexer.store.snapshot import Snapshot
from retrieval.search.request import Where

ROUNDING = 1e-6  # of sizes, which are held as float32
FIELDS = ("label", "group", "path", "page")  # any other key is one of `meta`


def allowed_rows(
    snapshot: Snapshot, label: str | None, group: str | None, where: Where | None = None
) -> RowSet:
    """The rows that have this label, this group, and one of the values of each key of `where`.

    A value that no item has is an error, since it is most likely mistyped. In `where`, a label
    or group of None asks for the items that have none.
    """
    if not isinstance(where, Mapping | None):
        raise InvalidInputError(f"where must map keys to values, not be {where!r}")
    named = [
        (key, value) for key, value in (("label", label), ("group", group)) if value is not None
    ]
    allowed = snapshot.alive
    for key, wanted in [*named, *(where or {}).items()]:
        several = isinstance(wanted, Collection) and not isinstance(wanted, str)
        mask = np.zeros(len(snapshot.rows), bool)
        for value in wanted if several else [wanted]:
            if value is None and key in ("label", "group"):
                mask |= (snapshot.rows[key] == NONE) & snapshot.distinct.mask
            else:
                mask |= _having(snapshot, str(key), str(value))
        allowed &= mask
    return allowed


def listed_rows(
    snapshot: Snapshot, label: str | None, group: str | None, where: Where | None = None
) -> np.ndarray:
    """The allowed rows without alternatives, which serve searches alone."""
    return (allowed_rows(snapshot, label, group, where) & snapshot.distinct.mask).rows


def of_size(snapshot: Snapshot, rows: RowSet, size: MeasuredSize, ratio: float) -> RowSet:
    """Those of `rows` that are at most `ratio` times larger or smaller than a query.

    Millimetres are compared where both have them, and pixels elsewhere.
    """
    if isinstance(ratio, bool) or not (isinstance(ratio, Real) and ratio >= 1):
        raise InvalidInputError(f"same_size is a ratio of 1 or more, such as 1.2, not {ratio!r}")
    pixels, millimetres = size
    if pixels is None:
        raise InvalidInputError("a Shape has no size: to compare sizes, search with its image")
    ratios = snapshot.rows["size_mm"] / (millimetres or np.nan)
    ratios = np.where(np.isnan(ratios), snapshot.rows["size"] / pixels, ratios)
    if np.isnan(ratios[rows.mask]).any():
        raise SettingsError(
            "an earlier release did not measure all of these items: run `shapemover index "
            "SOURCE --rebuild`"
        )
    return rows & (np.maximum(ratios, 1 / ratios) <= float(ratio) * (1 + ROUNDING))


def _having(snapshot: Snapshot, key: str, value: str) -> np.ndarray:
    if key in ("label", "group"):
        names = snapshot.labels if key == "label" else snapshot.groups
        name = unicodedata.normalize("NFC", value)
        mask = snapshot.rows[key] == (names.index(name) if name in names else len(names))
    elif key == "path":
        mask = _holding(snapshot, "path", value.encode(errors="surrogateescape"), whole=True)
    else:
        line = meta_line(tidy_text(key) or "", tidy_text(value) or "")
        mask = _holding(snapshot, "meta", line.encode())
    if key == "page" and value.isdecimal() and len(value) < 10 and int(value):
        mask |= snapshot.rows["page"] == int(value)  # for a single picture, it is a column of meta
    if mask.any():
        return mask
    keys = [*FIELDS, *(name for name in snapshot.meta_keys if name not in FIELDS)]
    if tidy_text(key) not in keys:
        raise InvalidInputError(f"no indexed image has a {key!r}; the keys are {', '.join(keys)}")
    raise InvalidInputError(f"no indexed image has the {key} {value!r}")


def _holding(snapshot: Snapshot, column: str, text: bytes, *, whole: bool = False) -> np.ndarray:
    """Which rows have `text` within their path or meta, or as the `whole` of it."""
    content = snapshot.derived.memory[column].data
    starts, ends = snapshot.rows[column].T
    found = re.finditer(b"(?=%s)" % re.escape(text) if whole else re.escape(text), content)
    places = np.fromiter((match.start() for match in found), np.int64)
    if not len(places):
        return np.zeros(len(starts), bool)
    if whole:
        return np.isin(starts, places) & (ends - starts == len(text)) & bool(text)
    return np.greater(places.searchsorted(ends), places.searchsorted(starts))
