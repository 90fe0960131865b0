"""The exact nearest Shapes among candidates, solving only those that bounds cannot rule out.

Distances here are in stored steps.
"""

from typing import NamedTuple

import numpy as np

from indexer.runtime.threads import job_count, map_threads
from indexer.transport import bounds, solves
from indexer.transport.bounds import MARGIN, WANTED
from indexer.transport.probe import Probe

SHARED_WORK = 600_000  # pairs of points from which a second thread repays waking it
_NO_NEWS = np.empty((0, 0))


class Stored(NamedTuple):
    """Packed Shapes of n points, and their weights if those differ."""

    n: int
    packed: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def of(cls, n: int, packed: np.ndarray, weights: np.ndarray | None = None) -> "Stored":
        return cls(n, read_only(packed), None if weights is None else read_only(weights))


def bound(
    probe: Probe, stored: Stored, rows: np.ndarray, floors: np.ndarray, cutoffs: np.ndarray
) -> None:
    """Replace each WANTED in `floors` (Q, C, P) by a lower bound for that row of `rows` (Q, C).

    None is taken far past its query's cutoff.
    """
    work = bounds.workspace(stored.n, stored.packed)
    bounds.fill_floors(
        probe.clipped, probe.mass, probe.moved, *stored, rows, cutoffs, floors, *work
    )


def solve(
    probe: Probe,
    stored: Stored,
    rows: np.ndarray,
    floors: np.ndarray,
    found: np.ndarray,
    k: int,
    cutoffs: np.ndarray,
    news: np.ndarray = _NO_NEWS,
    way: int = 0,
) -> np.ndarray:
    """Enter in `found` (Q, C) the distances that may be among each query's k least, and return
    the k-th or, if it is less, the cutoff.

    `found` may hold distances already. A pose whose floor is infinity is passed over, and one that
    is tried has its floor raised.
    """
    order = np.where(found < np.inf, -np.inf, floors.min(2)).argsort(1)
    best = (cutoffs + MARGIN).repeat(k).reshape(-1, k)
    work = solves.workspace(stored.packed, len(news))
    solves.solve_in_order(
        probe.columns, probe.mass, probe.whole, probe.moved, probe.radius, *stored,
        rows, floors, order, best, found, news, way, *work,
    )  # fmt: skip
    return best[:, 0].copy()


def distances(
    probe: Probe,
    stored: Stored,
    rows: np.ndarray,
    k: int,
    cutoff: float,
    jobs: int | None,
    poses: np.ndarray | None = None,
) -> np.ndarray:
    """The distances from one query to `rows`, in all poses or those marked in `poses` (C, P).

    Infinity may stand for any that is beyond `cutoff` or the k nearest.
    """
    found, ways = np.empty(len(rows)), ways_for(probe, len(rows), jobs)
    news = np.full((ways, len(rows) // ways + 2), np.nan) if ways > 1 else _NO_NEWS
    k, cutoffs = max(min(k, len(rows)), 1), np.array([cutoff], float)

    def search(way: int) -> None:
        wanted = None if poses is None else poses[way::ways]
        share, floors = _bounded(probe, stored, rows[way::ways], cutoffs, wanted)
        own = np.full(share.shape, np.inf)
        solve(probe, stored, share, floors, own, k, cutoffs, news, way)
        found[way::ways] = own[0]

    map_threads(search, range(ways), ways)
    return found


def floors(
    probe: Probe, stored: Stored, rows: np.ndarray, cutoff: float, jobs: int | None
) -> np.ndarray:
    """Lower bounds on the distances from one query to `rows`. None is taken far past `cutoff`."""
    found, ways = np.empty(len(rows)), ways_for(probe, len(rows), jobs)

    def fill(way: int) -> None:
        _, each = _bounded(probe, stored, rows[way::ways], np.array([cutoff], float))
        found[way::ways] = each[0].min(1)

    map_threads(fill, range(ways), ways)
    return found


def ways_for(probe: Probe, count: int, jobs: int | None) -> int:
    """How many threads should share the comparing of one query with `count` Shapes."""
    _, poses, _, width = probe.columns.shape
    return min(job_count(jobs), count * poses * width**2 // SHARED_WORK + 1)


def _bounded(
    probe: Probe,
    stored: Stored,
    rows: np.ndarray,
    cutoffs: np.ndarray,
    poses: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """One query's rows as the kernels take them, and their floors in every pose."""
    rows = np.array(rows, np.int64, ndmin=2)
    floors = np.full((*rows.shape, probe.moved.shape[1]), WANTED)
    if poses is not None:
        floors[0][~poses] = np.inf
    bound(probe, stored, rows, floors, cutoffs)
    return rows, floors


def read_only(array: np.ndarray) -> np.ndarray:
    """A view through which one compiled kernel serves both mapped and ordinary arrays."""
    view = array.view()
    view.flags.writeable = False
    return view
