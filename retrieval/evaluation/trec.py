"""Rankings and relevance as the files that trec_eval reads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import numpy as np

from indexer.errors import InvalidInputError
from indexer.store.rows import NONE
from retrieval.evaluation.queries import Queries

MOST_LINES = 50_000_000


class TrecFiles:
    """`qrels.txt`, and one `METHOD.run` for each method. Names are percent-encoded paths."""

    def __init__(self, directory: Path, queries: Queries) -> None:
        self.directory, self.queries = directory, queries
        size = len(queries.snapshot)
        if len(queries) * size > MOST_LINES:
            raise InvalidInputError(
                f"a TREC run would have {len(queries) * size:,} lines: "
                f"use --sample {max(MOST_LINES // size, 1)} or less"
            )

    def write_relevance(self) -> None:
        queries, rows = self.queries, self.queries.snapshot.rows
        self.directory.mkdir(parents=True, exist_ok=True)
        with (self.directory / "qrels.txt").open("w", encoding="ascii") as file:
            for at in range(len(queries)):
                relevant = rows["label"] == queries.labels[at]
                if queries.excluded_groups[at] != NONE:
                    relevant &= rows["group"] != queries.excluded_groups[at]
                if queries.outside is None:
                    relevant[queries.places[at]] = False
                query = _name(queries.member(at).name)
                file.writelines(f"{query} 0 {name} 1\n" for name in self._names[relevant])

    @contextmanager
    def run(self, method: str) -> Iterator[Callable[[int, np.ndarray], None]]:
        """A function that writes a query's ranking. Scores count down, which keeps ties' order."""
        with (self.directory / f"{method}.run").open("w", encoding="ascii") as file:

            def write(at: int, rows: np.ndarray) -> None:
                query = _name(self.queries.member(at).name)
                file.writelines(
                    f"{query} Q0 {name} {rank} {len(rows) + 1 - rank} {method}\n"
                    for rank, name in enumerate(self._names[rows], 1)
                )

            yield write

    @cached_property
    def _names(self) -> np.ndarray:
        snapshot = self.queries.snapshot
        members = snapshot.members(np.arange(len(snapshot.rows)))
        return np.array([_name(member.name) for member in members], object)


def _name(path: str) -> str:
    return quote(path, safe="/#=,", errors="surrogateescape")
