"""The order in which people expect names: 1, 2, 10."""

import re
import unicodedata

_NUMBER = re.compile(r"(\d+)")


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """A key to sort by, under which a run of digits, in any script, counts as a number."""
    parts = _NUMBER.split(name)  # text and numbers alternate, so like is compared with like
    return [_magnitude(part) if at % 2 else part for at, part in enumerate(parts)], name


def _magnitude(number: str) -> tuple[int, str]:
    """Not `int`, which refuses a very long number."""
    if not number.isascii():
        number = "".join(str(unicodedata.decimal(digit)) for digit in number)
    digits = number.lstrip("0")
    return len(digits), digits
