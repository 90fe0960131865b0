"""Sketches in FAISS, under the L1 distance. A sketch's id is its row; rows are only appended."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import faiss
import numpy as np

from indexer.store.rows import RowSet

PARTITION_FROM = 60_000  # below this many sketches, reading them all is as quick
TRAINING_A_LIST = 40
PROBES = 128  # partitions that a search reads, and more if a filter thins them


def list_count(size: int) -> int:
    """How many partitions suit a collection; 0 for a flat index."""
    return 0 if size < PARTITION_FROM else int(2 * math.sqrt(size))


def l1_distances(queries: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The matrix of L1 distances between two sets of float32 rows."""
    with _one_thread():
        return faiss.pairwise_distances(queries, vectors, faiss.METRIC_L1)


class SketchIndex:
    """A flat index or, for large collections, one partitioned by k-means."""

    def __init__(self, index: faiss.Index, memory: np.ndarray | None = None) -> None:
        self._index, self._memory = index, memory
        self.lists: int = getattr(index, "nlist", 0)

    @classmethod
    def flat(cls, dimensions: int) -> "SketchIndex":
        return cls(faiss.IndexFlat(dimensions, faiss.METRIC_L1))

    @classmethod
    def partitioned(cls, sample: np.ndarray, lists: int) -> "SketchIndex":
        dimensions = sample.shape[1]
        means = faiss.Kmeans(dimensions, lists, niter=8, seed=0, min_points_per_centroid=1)
        means.train(sample)
        centres = faiss.IndexFlatL2(dimensions)  # assigns by matrix products, which L1 cannot
        centres.add(means.centroids)
        return cls(faiss.IndexIVFFlat(centres, dimensions, lists, faiss.METRIC_L1))

    @classmethod
    def view(cls, memory: np.ndarray) -> "SketchIndex":
        """Search a mapped file in place. Adding to the result would abort the process."""
        return cls(
            faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(memory), len(memory))), memory
        )

    @classmethod
    def copy(cls, memory: np.ndarray) -> "SketchIndex":
        """Read a mapped file into an index that can grow."""
        position = 0

        def read(size: int) -> bytes:
            nonlocal position
            position += size
            return memory[position - size : position].tobytes()

        return cls(faiss.read_index(faiss.PyCallbackIOReader(read)))

    def add(self, sketches: np.ndarray) -> None:
        self._index.add(sketches)

    def save(self, write: Callable[[bytes], int]) -> None:
        """Pass the index's bytes to `write`; FAISS's own file functions mishandle some paths."""
        failures: list[BaseException] = []

        def guarded(chunk: bytes) -> int:  # FAISS would turn a full disk into a RuntimeError
            try:
                return len(chunk) if failures else write(chunk)
            except BaseException as error:
                failures.append(error)
                return len(chunk)

        faiss.write_index(self._index, faiss.PyCallbackIOWriter(guarded))
        if failures:
            raise failures[0]

    def nearest(
        self, sketches: np.ndarray, k: int, allowed: RowSet, *, effort: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The k allowed rows nearest to any of `sketches`, nearest first, with their distances.

        A partitioned index reads `effort` times its usual number of sketches; infinity reads all.
        """
        k = min(k, allowed.count)
        if self.lists:
            wanted = max(PROBES * self._index.ntotal / self.lists, 8 * k)
            share = effort * wanted / allowed.count
            options = faiss.SearchParametersIVF(nprobe=math.ceil(min(share, 1) * self.lists))
        else:
            options = faiss.SearchParameters()
        if allowed.count < self._index.ntotal:
            selector = faiss.IDSelectorBitmap(len(allowed.bits), faiss.swig_ptr(allowed.bits))
            options.sel = selector
        with _one_thread():
            distances, rows = self._index.search(sketches, k, params=options)
        found = rows >= 0
        rows, distances = rows[found], distances[found]
        if len(sketches) > 1:
            order = np.argsort(distances, kind="stable")
            first = order[np.sort(np.unique(rows[order], return_index=True)[1])[:k]]
            rows, distances = rows[first], distances[first]
        if len(rows) < k and math.isfinite(effort):  # the allowed rows lie in other partitions
            return self.nearest(sketches, k, allowed, effort=math.inf)
        return rows, distances


@contextmanager
def _one_thread() -> Iterator[None]:
    """Queries are spread over our own threads. OpenMP keeps this setting for each thread."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
