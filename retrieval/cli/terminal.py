"""Messages and progress, on stderr."""

import errno
import io
import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from indexer.drawing.printable import printable
from indexer.errors import ShapemoverError
from indexer.runtime.progress import Progress

QUIET_SECONDS = 0.3  # a job that ends sooner shows no bar
LOG_SECONDS = 10.0  # between progress lines, where stderr is not a terminal
MOST_LISTED = 50


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 image`, `2,000 images`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def note(message: str) -> None:
    """Print one line for the user that is not a result."""
    print(printable(message), file=sys.stderr)


def warn_each(what: str, messages: Iterable[object], rest: str = "") -> None:
    """Print messages, up to a screenful. `rest` says where to find the others."""
    lines = list(messages)
    for line in lines[:MOST_LISTED]:
        note(f"{what}: {line}")
    if len(lines) > MOST_LISTED:
        note(f"{what}: {len(lines) - MOST_LISTED:,} more{rest}")


def use_utf8() -> None:
    """Print UTF-8 and line feeds on any system, and an undecodable path as the bytes it has."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")


def reader_has_left() -> bool:
    """Whether stdout is a pipe that was closed, as by `head`. What is still unwritten is dropped.

    Click knows that by EPIPE, but Windows reports it as EINVAL.
    """
    try:
        sys.stdout.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:
            sys.stdout = io.StringIO()
            return True
    return False


def announce_compilation() -> None:
    """Show the library's notice that kernels are being compiled."""

    class Notice(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            note(record.getMessage())

    logger = logging.getLogger("shapemover")
    logger.setLevel(logging.INFO)
    logger.addHandler(Notice())


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage on a terminal, and an occasional line elsewhere."""
    terminal = sys.stderr.isatty()
    due = time.monotonic() + (QUIET_SECONDS if terminal else LOG_SECONDS)
    bars: Any = None
    tasks: dict[str, Any] = {}

    def show(stage: str, done: int, total: int) -> None:
        nonlocal bars, due
        if time.monotonic() < due:
            return
        if not terminal:
            note(f"{stage}: {done:,} of {total:,}")
            due = time.monotonic() + LOG_SECONDS
            return
        bars = bars or cleanup.enter_context(_bars())
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total)
        bars.update(tasks[stage], completed=done, total=total)

    try:
        with ExitStack() as cleanup:
            yield show
    except KeyboardInterrupt:
        raise ShapemoverError("interrupted; the index keeps its last good state") from None


def _bars() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
