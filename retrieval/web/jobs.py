"""Work that takes seconds. It runs beside the requests, which ask how far it has come."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

from indexer.runtime.progress import Progress
from retrieval.web import replies

KEPT_JOBS = 6
PATIENCE = 0.1  # seconds; a job that is done by then needs no second request


class _StoppedError(Exception):
    """Nobody wants the result any more."""


class _Job:
    def __init__(self, work: Callable[[Progress], Any], stage: str) -> None:
        self.outcome: Any = replies.Working(stage=stage, done=0, total=0)
        self.stopped = False
        self.thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self.thread.start()

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self.outcome = work(self._report)
        except Exception as error:
            self.outcome = error

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.stopped:
            raise _StoppedError
        self.outcome = replies.Working(stage=stage, done=done, total=total)


class Jobs:
    """The jobs that were asked for last, with their results."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, _Job] = {}
        self._lock = threading.Lock()

    def result(
        self, key: Hashable, work: Callable[[Progress], Any], stage: str, *, again: bool = False
    ) -> Any:
        """What `work` returned for `key`, or how far it has come. A failure is raised once."""
        with self._lock:
            job = self._jobs.pop(key, None)
            start = job is None or (again and not job.thread.is_alive())
            job = self._jobs[key] = _Job(work, stage) if start or job is None else job
            while len(self._jobs) > KEPT_JOBS:
                self._jobs.pop(next(iter(self._jobs))).stopped = True
        if start:
            job.thread.join(PATIENCE)
        if isinstance(outcome := job.outcome, Exception):
            with self._lock:
                self._jobs.pop(key, None)
            raise outcome
        return outcome

    def close(self) -> None:
        """Stop every job at its next report."""
        with self._lock:
            for job in self._jobs.values():
                job.stopped = True
