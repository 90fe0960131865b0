"""The source files that a module depends on, and a fingerprint of their content.

Numba copies into a kernel the functions that it calls and the constants that it reads. These can
come from any file that the kernel's module imports, directly or through another.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

FINGERPRINT_DIGITS = 12

_ROOT = Path(__file__).parents[2]
_PACKAGES = ("indexer", "retrieval")
# Its options shape every kernel, but nothing that it imports ends up in one.
_COMPILER = str(Path(__file__).with_name("kernel.py"))
# Parsing the files would take fifty times as long. A test checks that both find the same imports.
_IMPORT = re.compile(r"\n *(?:from (\.*)([\w.]*) )?import (\((?:#.*\n|[^)#])*\)|.*)")


def fingerprint(source: str) -> str:
    """Hexadecimal digits that change with the content of any of `dependencies(source)`."""
    return hashlib.sha256(b"".join(dependencies(source).values())).hexdigest()[:FINGERPRINT_DIGITS]


def dependencies(source: str) -> dict[str, bytes]:
    """The digest of the file `source`, and of each file of the project that its imports reach."""
    digests: dict[str, bytes] = {}
    waiting = [source]
    while waiting:
        if (file := waiting.pop()) not in digests:
            status = os.stat(file)  # noqa: PTH116 (a Path for each would double the time)
            digests[file], imported = _read(file, status.st_mtime_ns, status.st_size)
            if file != _COMPILER:
                waiting += imported
    return digests


@cache
def _read(file: str, modified: int, size: int) -> tuple[bytes, list[str]]:
    """A file's digest and the files that it imports. It is read again if edited and reloaded."""
    path = Path(file)
    text = path.read_text("utf-8", "surrogateescape")
    digest = hashlib.sha256(text.encode("utf-8", "surrogateescape")).digest()
    return digest, list(_imported(path, text))


def _imported(file: Path, text: str) -> Iterator[str]:
    for dots, module, names in _IMPORT.findall("\n" + text):
        folder = file.parents[len(dots) - 1] if dots else _ROOT
        for name in ["", *re.findall(r"[\w.]+", names)]:  # a name may itself be a module
            dotted = f"{module}.{name}".strip(".")
            if dots or dotted.partition(".")[0] in _PACKAGES:
                yield from _files(folder, dotted)


@cache
def _files(folder: Path, module: str) -> list[str]:
    """The file of `module`, or none if that is the name of something else."""
    stem = f"{folder}{os.sep}{module.replace('.', os.sep)}".rstrip(os.sep)
    return list(filter(os.path.isfile, (f"{stem}.py", f"{stem}{os.sep}__init__.py")))
