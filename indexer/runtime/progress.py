"""How long jobs tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, how much of it is done, and its total."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
