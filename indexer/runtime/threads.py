"""Work spread over threads. The kernels release the GIL, so threads use every core."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import count, pairwise
from typing import TypeVar

from indexer.errors import check_count

Task = TypeVar("Task")
Result = TypeVar("Result")


def job_count(jobs: int | None) -> int:
    """The number of workers to use: `jobs`, or every core that this process may run on."""
    return _cores() if jobs is None else check_count("jobs", jobs)


def map_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int | None = None
) -> list[Result]:
    """`[work(task) for task in tasks]` on up to `jobs` threads, the caller's among them.

    Calls may nest: the caller never waits for a helper that has not started.
    """
    helpers = min(job_count(jobs), len(tasks)) - 1
    if helpers <= 0:
        return [work(task) for task in tasks]
    results: dict[int, Result] = {}
    turns, failed = count(), False

    def drain() -> None:
        nonlocal failed
        try:
            while not failed and (turn := next(turns)) < len(tasks):
                results[turn] = work(tasks[turn])
        except BaseException:
            failed = True
            raise

    futures = [_pool(os.getpid()).submit(drain) for _ in range(helpers)]
    try:
        drain()
    finally:
        started = [future for future in futures if not future.cancel()]
        wait(started)
    for future in started:
        future.result()
    return [results[turn] for turn in range(len(tasks))]


def spans(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into slices of at most `size`."""
    return [slice(*ends) for ends in pairwise([*range(0, total, max(size, 1)), total])]


@cache
def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(max(32, _cores()), thread_name_prefix="shapemover")
