"""What a label file says about an image or a region."""

import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from indexer.region import WHOLE, Region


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
