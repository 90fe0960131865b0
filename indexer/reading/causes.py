"""Whatever goes wrong while a file is read, as an ImageError that names the cause."""

import re
from typing import NoReturn

from indexer.errors import ImageError, ShapemoverError

UNSUPPORTED = re.compile(
    r"unsupported|not (yet )?(supported|implemented)|cannot handle|no decoding plugin", re.I
)
_CUT_OFF = re.compile(r"truncated|not enough (image )?data|unexpected end of file", re.I)


def cut_off() -> ImageError:
    """The error for a file that ends too soon."""
    return ImageError("the file is cut off")


def damaged(detail: str) -> ImageError:
    """The error for a file that breaks its format's rules."""
    return ImageError(f"damaged file ({detail})")


def unsupported(kind: str, variant: str) -> ImageError:
    """The error for a file that may be sound, and uses a part of its format that is not read."""
    return ImageError(f"this variant of {kind} is not supported ({variant}); convert it to PNG")


def raise_explained(error: Exception, kind: str) -> NoReturn:
    """Raise our error for what the system, or the decoder of the format `kind`, has raised.

    Decoders raise nearly every kind of exception on a damaged file.
    """
    if isinstance(error, ShapemoverError):
        raise error
    raise _explained(error, kind) from error


def _explained(error: Exception, kind: str) -> ImageError:
    if isinstance(error, FileNotFoundError):
        return ImageError("no such file")
    if isinstance(error, OSError) and error.errno and error.strerror:
        return ImageError(error.strerror.lower())
    if isinstance(error, MemoryError):
        return ImageError("not enough memory to decode it")
    detail = " ".join(str(error).split()) or type(error).__name__
    if UNSUPPORTED.search(detail):
        return unsupported(kind, detail)
    return cut_off() if _CUT_OFF.search(detail) else damaged(detail)
