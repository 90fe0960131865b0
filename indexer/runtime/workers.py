"""Batches of work handed to threads, processes or a Dask cluster, with results kept in order."""

import gc
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from typing import Any, TypeVar

from indexer.errors import ClusterError, ShapemoverError
from indexer.runtime.threads import job_count

Task = TypeVar("Task")
Result = TypeVar("Result")

QUEUED = 3  # batches in hand for each worker, so that none waits for its next
WORTH_A_PROCESS = 1500  # small glyphs; for fewer, starting Python again costs more than it saves
MOST_WAITING = 64  # finished batches held back behind a slow one
IDLE_SECONDS = 10  # a worker process with nothing to do gives its memory back after this
CONNECT_SECONDS, WORKER_SECONDS = 10, 60  # to wait for a scheduler, and for its first worker


@dataclass(frozen=True)
class Workers:
    """`count` workers behind `submit`, each given `queued` batches at a time.

    If `caller_works`, the calling thread is one more. `remote` ones may be on other machines.
    """

    submit: Callable[..., Any]
    count: int
    caller_works: bool = True
    remote: bool = False
    queued: int = QUEUED

    def at_most(self, batches: int) -> "Workers":
        """These workers, with no more than that many batches under way on this machine."""
        if self.remote or batches >= self.count + self.caller_works:
            return self
        if batches == 1:
            return Workers(_run_here, 0)
        return Workers(self.submit, batches - 1, queued=1)

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """`map(work, tasks)`, looking ahead by a bounded number of tasks.

        The workers start at once, so the caller may do something else before asking for results.
        """
        tasks, room = iter(tasks), self.queued * self.count
        waiting = deque(self.submit(work, task) for task in islice(tasks, room))
        return self._results(work, tasks, waiting)

    def _results(
        self, work: Callable[[Task], Result], tasks: Iterator[Task], waiting: deque[Any]
    ) -> Iterator[Result]:
        room = self.queued * self.count
        limit = room + MOST_WAITING if self.caller_works else room
        for task in tasks:
            if self.caller_works and sum(not future.done() for future in waiting) >= room:
                waiting.append(_run_here(work, task))
            else:
                waiting.append(self.submit(work, task))
            while waiting and (waiting[0].done() or len(waiting) > limit):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def open_workers(
    jobs: int | None = None, *, cluster: str | None = None, processes: bool = False
) -> Iterator[Workers]:
    """Threads; or `processes`, for work that holds the GIL; or the Dask scheduler at `cluster`."""
    count = job_count(jobs)
    if cluster is not None:
        with _dask(cluster) as workers:
            yield workers
    elif count == 1:
        yield Workers(_run_here, 0)
    elif processes and _may_start_processes():
        with _processes(count - 1) as workers:
            yield workers
    else:
        pool = ThreadPoolExecutor(count)
        try:
            yield Workers(pool.submit, count, caller_works=False)
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def extraction_workers(files: int, jobs: int | None, cluster: str | None) -> Iterator[Workers]:
    """Workers for reading images that are as much work as that many small glyphs.

    Processes load their libraries while the caller loads its own.
    """
    processes = worth_processes(files)
    with open_workers(jobs, cluster=cluster if files else None, processes=processes) as workers:
        for _ in range(workers.count if processes and not workers.remote else 0):
            workers.submit(_preload, "indexer.pipeline.extractor")
        yield workers


def worth_processes(files: int) -> bool:
    """Whether `extraction_workers` would be processes, if they are on this machine."""
    return files >= WORTH_A_PROCESS and _may_start_processes()


def _may_start_processes() -> bool:
    """A daemonic process, such as a worker of `multiprocessing.Pool`, may not. It uses threads."""
    from multiprocessing import current_process

    return not current_process().daemon


def _preload(module: str) -> None:
    """In a worker of our own: imports make many objects and little garbage."""
    gc.disable()
    import_module(module)
    gc.freeze()
    gc.enable()


def _run_here(work: Callable[[Task], Result], task: Task) -> "Future[Result]":
    future: Future[Result] = Future()
    future.set_result(work(task))
    return future


@contextmanager
def _processes(count: int) -> Iterator[Workers]:
    """Unlike multiprocessing's, loky's workers never run the user's script again."""
    from multiprocessing import Pipe

    import loky

    lifeline, held_end = Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(
        count,
        timeout=IDLE_SECONDS,
        initializer=_start_worker,
        initargs=(lifeline,),
        env={"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
    )
    try:
        with ThreadPoolExecutor(1, initializer=_block_interrupts) as starter:
            yield Workers(lambda *call: starter.submit(pool.submit, *call).result(), count)
    except loky.BrokenProcessPool as error:
        raise ShapemoverError(
            "a worker process died, perhaps for lack of memory: run again with --jobs 1"
        ) from error
    finally:
        with lifeline, held_end:
            pool.shutdown(kill_workers=True)


def _start_worker(lifeline: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()


def _exit_with_parent(lifeline: Any) -> None:
    """Wait on a pipe whose other end the parent holds, and every system closes however it dies.

    The resource trackers wait on pipes of their own, and exit after the last worker.
    """
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


def _block_interrupts() -> None:
    """Processes inherit this from the thread that starts them, so it holds while Python loads."""
    if hasattr(signal, "pthread_sigmask"):
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # starting it later would lift the block
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


@contextmanager
def _dask(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError as error:
        raise ClusterError("--cluster needs Dask: install shapemover's `cluster` extra") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"no Dask scheduler answers at {address}: {error}") from error

    def submit(work: Callable[[Task], Result], task: Task) -> Any:
        return client.submit(_call, pickle.dumps((work, task)), pure=False)

    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise ClusterError(f"the Dask scheduler at {address} has no workers") from None
        try:
            threads = max(sum(client.nthreads().values()), 1)
            yield Workers(submit, threads, caller_works=False, remote=True)
        except KilledWorker as error:
            raise ClusterError("a batch was lost on several Dask workers in a row") from error
        except Exception as error:
            if isinstance(error, FutureCancelledError) or client.status != "running":
                raise ClusterError(f"lost the Dask scheduler at {address}") from error
            raise


def _call(parcel: bytes) -> Any:
    """A call travels as bytes, so that only its worker opens it, and not the scheduler too."""
    work, task = pickle.loads(parcel)
    return work(task)
