"""The `shapemover` command. Each module adds its commands to `app`, and imports lazily."""

import gc
import os
import sys

from indexer.errors import InvalidInputError, ShapemoverError
from retrieval.cli import (
    auditing,
    clustering,
    demo,
    evaluating,
    exporting,
    fitting,
    indexing,
    searching,
    serving,
    viewing,
)
from retrieval.cli.app import app
from retrieval.cli.terminal import announce_compilation, note, reader_has_left, use_utf8

__all__ = [
    "app",
    "auditing",
    "clustering",
    "demo",
    "evaluating",
    "exporting",
    "fitting",
    "indexing",
    "main",
    "searching",
    "serving",
    "viewing",
]

FAILED, WRONG_USAGE = 1, 2


def main() -> None:
    """Run the command line. Every expected failure ends in one line on stderr."""
    gc.set_threshold(100_000, 50, 50)  # imports and batches make many objects and little garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on our cores
    use_utf8()
    announce_compilation()
    try:
        app(prog_name="shapemover", windows_expand_args=False)
    except ShapemoverError as error:
        note(f"error: {error}")
        sys.exit(WRONG_USAGE if isinstance(error, InvalidInputError) else FAILED)
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        if not reader_has_left():
            note(f"error: {place}{error.strerror or error}")
        sys.exit(FAILED)
    finally:
        gc.freeze()  # spares the interpreter a walk over every library's objects as it exits
