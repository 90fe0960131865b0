"""The table that `shapemover export` writes, whose first heading tells it from any other."""

import re

HEADER = (
    *("shapemover_id", "path", "page", "x", "y", "width", "height"),
    *("label", "group", "size", "size_mm"),
)
FORMULA = r"[ ']*[=+\-@\t\r\n]"  # the start of text that gets an apostrophe in front

_GUARD = re.compile(rf"""((?:^|[,;\t])"?)'(?={FORMULA})""", re.MULTILINE)


def is_exported(text: str) -> bool:
    """Whether a label file is an export, even if a spreadsheet has saved it since."""
    return text.lstrip('"').startswith(HEADER[0])


def without_guards(text: str) -> str:
    """The text without the apostrophes that keep a spreadsheet from running a label."""
    return _GUARD.sub(r"\1", text)
