"""Labels from the names of folders."""

import unicodedata
from collections.abc import Mapping

from indexer.errors import check_count


def folder_label(path: str, level: int | None, stated: Mapping[str, str] = {}) -> str | None:
    """The label that a relative path's folders give, or None if it is not that deep.

    level: 1 for the top folder, 2 for the next; None for the folder that holds the file.
    stated: the labels of folders whose names could not hold them.
    """
    folders = path.split("/")[:-1]
    depth = len(folders) if level is None else check_count("the label level", level)
    if not 0 < depth <= len(folders):
        return None
    return (stated and stated.get("/".join(folders[:depth]))) or as_label(folders[depth - 1])


def as_label(name: str) -> str:
    """A name in normal form, with escapes for bytes that are not UTF-8 and for lone surrogates."""
    if name.isascii():
        return name
    try:
        raw = name.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raw = name.encode(errors="backslashreplace")
    return unicodedata.normalize("NFC", raw.decode("utf-8", "backslashreplace"))
