"""What a label file says about an image or a region."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from indexer.region import WHOLE, Region

Problem = tuple[int, str]  # the number of a row, and what is wrong there


class Entry(NamedTuple):
    """A region of the file at `path`, with its label, its group and its `meta_text`."""

    path: str
    region: Region = WHOLE
    label: str | None = None
    group: str | None = None
    meta: str | None = None


@dataclass(frozen=True)
class LabelTable:
    """A label file's entries in its own order, and the `problems` for which others are left out."""

    entries: list[Entry]
    problems: list[str]


def tidy_text(text: str) -> str | None:
    """Text as it looks: in one normal form, with one plain space between words. None if blank."""
    return unicodedata.normalize("NFC", " ".join(text.split())) or None


def meta_text(meta: Mapping[str, str]) -> str | None:
    """Keys and values as a JSON object with a `meta_line` for each; None if there are none."""
    return "{" + ",".join(meta_line(*pair) for pair in meta.items()) + "}" if meta else None


def meta_line(key: str, value: str) -> str:
    """One key and value. JSON escapes line breaks, so a plain search for this finds only them."""
    return f"\n{json.dumps(key)}:{json.dumps(value)}"


def meta_of(text: str | bytes | None) -> dict[str, str]:
    """The keys and values that `meta_text` wrote."""
    return json.loads(text) if text else {}


def meta_keys(texts: bytes) -> list[str]:
    """The sorted keys in any number of such texts, one after the other."""
    return sorted(map(json.loads, set(re.findall(rb'\n("(?:[^"\\]|\\.)*")', texts))))


def merge_entries(
    rows: Iterable[tuple[int, Entry]], problems: list[Problem], place: Callable[[int], str]
) -> list[Entry]:
    """One entry for each image or region, from numbered rows whose `place` can be named.

    A label or group on which its rows disagree is left empty, and each key of `meta` takes the
    first value given.
    """
    first: dict[tuple[str, Region], tuple[int, Entry]] = {}
    repeats: dict[tuple[str, Region], list[tuple[int, Entry]]] = {}
    for row in rows:
        key = row[1][:2]
        if first.setdefault(key, row) is not row:
            repeats.setdefault(key, [first[key]]).append(row)
    for key, same in repeats.items():
        label, group = (_agreed(same, field, problems, place) for field in ("label", "group"))
        meta = {k: v for _, entry in reversed(same) for k, v in meta_of(entry.meta).items()}
        first[key] = same[0][0], Entry(*key, label, group, meta_text(meta))
    return [entry for _, entry in first.values()]


def _agreed(
    rows: Sequence[tuple[int, Entry]],
    field: str,
    problems: list[Problem],
    place: Callable[[int], str],
) -> str | None:
    given = [(number, value) for number, entry in rows if (value := getattr(entry, field))]
    if not given:
        return None
    (first_number, first), path = given[0], rows[0][1].path
    conflicts = [
        (
            number,
            f"the {field} {value!r} of {path!r} conflicts with {first!r} on "
            f"{place(first_number)}; it is left without a {field}",
        )
        for number, value in given
        if value != first
    ]
    problems += conflicts
    return None if conflicts else first
