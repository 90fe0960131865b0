"""Catch the errors that libtiff prints on stderr, some of which Pillow never hears of.

Pillow's Windows wheel exports none of libtiff's symbols, so reading a file does not rely on this.
The fax codecs are the ones that go on after an error, and `fax.py` checks their data itself.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from PIL import Image

from indexer.reading.causes import damaged

_Handler = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p)
_thread = threading.local()
_installing = threading.Lock()


@contextmanager
def checked() -> Iterator[None]:
    """Keep libtiff quiet in this thread, and raise if it could not decode some of the pixels."""
    with _installing:
        _install()
    _thread.routines = routines = set[bytes]()
    try:
        yield
    finally:
        _thread.routines = None
    if any(b"Decode" in routine for routine in routines):
        raise damaged("some of its rows cannot be decoded")


@_Handler
def _on_error(routine: bytes | None, message: int, arguments: int) -> None:
    if (routines := getattr(_thread, "routines", None)) is not None:
        routines.add(routine or b"")
    elif earlier := _install():
        earlier(routine, message, arguments)


@cache
def _install() -> Any:
    """Take over libtiff's handler when a file is first read. Returns the handler that it had."""
    with suppress(AttributeError, OSError):  # some builds of Pillow do not export its functions
        install = ctypes.CDLL(Image.core.__file__).TIFFSetErrorHandler
        install.restype = _Handler
        return install(_on_error)
