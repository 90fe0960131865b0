"""Every error that the library raises on purpose, and the argument checks that raise them."""

from collections.abc import Collection
from numbers import Integral


class ShapemoverError(Exception):
    """The base of all named errors. The message is one line, written for the user."""


class InvalidInputError(ShapemoverError, ValueError):
    """An argument is wrong: NaN, a negative weight, mismatched Shapes, k = 0, an unknown name."""


class ImageError(ShapemoverError):
    """An image cannot be read. The message is the cause; the caller knows the file's name."""


class NoShapeError(ImageError):
    """An image was read, and is blank."""


class SourceError(ShapemoverError):
    """The folder of images is missing, or is not the one that was indexed."""


class LabelFileError(ShapemoverError):
    """A label file cannot be read, or is ambiguous."""


class SettingsError(ShapemoverError):
    """An option conflicts with the settings stored in the index."""


class StoreError(ShapemoverError):
    """The index is missing, damaged, of a newer format, or cannot be written."""


class IndexBusyError(StoreError):
    """Another writer holds the index."""


class ClusterError(ShapemoverError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class UnlabelledError(ShapemoverError):
    """A job needs labels or prototypes that the index lacks."""


class SolverError(ShapemoverError):
    """A solve did not reach its optimum."""


def check_count(name: str, value: object, *, least: int = 1) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InvalidInputError(f"{name} must be a whole number of {least} or more, not {value!r}")
    return int(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InvalidInputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value
