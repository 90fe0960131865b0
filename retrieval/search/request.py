"""How a search is to be done. This module is light: the command line's help imports it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from indexer.choices import FAMILIES
from indexer.errors import InvalidInputError, check_choice, check_count

Where = Mapping[str, Any]
"""For each key, the value that an item must have, or a list of values of which it needs one."""


def parse_where(conditions: list[str] | None) -> dict[str, list[str]]:
    """The values that `--where` gives for each key."""
    where: dict[str, list[str]] = {}
    for condition in conditions or ():
        key, equals, value = condition.partition("=")
        if not (key and equals):
            raise InvalidInputError(f"--where takes KEY=VALUE, not {condition!r}")
        where.setdefault(key.strip(), []).append(value)
    return where


@dataclass(frozen=True)
class Method:
    """A way of ranking. The function of its name in `methods` does the work.

    by_emd: whether its distances are EMDs.
    by_prototype: whether it searches only the classes whose prototypes are nearest.
    by_shortlist: whether it ranks only the sketch's shortlist.
    """

    by_emd: bool = True
    by_prototype: bool = False
    by_shortlist: bool = False


METHODS = {
    "rerank": Method(by_shortlist=True),
    "exact": Method(),
    "embedding": Method(by_emd=False),
    "sketch": Method(by_emd=False),
    "prototype": Method(by_prototype=True),
}


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of a search.

    shortlist: how many sketches `rerank` passes to the exact EMD; by default, enough for k.
    align: a family of transformations under which the best hits are ranked again.
    diffuse: rank again over the collection's neighbour graph.
    """

    k: int = 10
    method: str = "rerank"
    shortlist: int | None = None
    max_distance: float | None = None
    align: str | None = None
    diffuse: bool = False

    def __post_init__(self) -> None:
        check_count("k", self.k)
        check_choice("method", self.method, METHODS)
        if self.shortlist is not None:
            check_count("shortlist", self.shortlist)
        if self.align is not None:
            check_choice("align", self.align, FAMILIES)
        limit = self.max_distance
        if limit is not None and not (isinstance(limit, Real) and limit >= 0):
            raise InvalidInputError(f"max_distance must be zero or more, not {limit!r}")

    @property
    def cutoff(self) -> float:
        """`max_distance`, or infinity."""
        return math.inf if self.max_distance is None else float(self.max_distance)

    @property
    def aligns(self) -> bool:
        return self.align not in (None, "none")

    @property
    def ranks_by_emd(self) -> bool:
        """Whether the hits' distances are EMDs, and not those of an embedding or sketch."""
        return METHODS[self.method].by_emd or self.aligns or self.diffuse
