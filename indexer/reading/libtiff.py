"""Catch the errors that libtiff prints on stderr, some of which Pillow never hears of."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from PIL import Image

from indexer.errors import ImageError

_Handler = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p)
_thread = threading.local()


@contextmanager
def checked() -> Iterator[None]:
    """Keep libtiff quiet in this thread, and raise if it could not decode some of the pixels."""
    _thread.routines = routines = set[bytes]()
    try:
        yield
    finally:
        _thread.routines = None
    if any(routine.endswith(b"Decode") for routine in routines):
        raise ImageError("damaged file (some of its rows cannot be decoded)")


@_Handler
def _on_error(routine: bytes | None, message: int, arguments: int) -> None:
    if (routines := getattr(_thread, "routines", None)) is not None:
        routines.add(routine or b"")
    elif _earlier_handler:
        _earlier_handler(routine, message, arguments)


_earlier_handler = None
with suppress(AttributeError, OSError):  # some builds of Pillow do not export libtiff's functions
    _install = ctypes.CDLL(Image.core.__file__).TIFFSetErrorHandler
    _install.restype = _Handler
    _earlier_handler = _install(_on_error)
