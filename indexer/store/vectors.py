"""Sketches in FAISS, at four bits a number. A sketch's id is its row; rows are only appended."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import faiss
import numpy as np

from indexer.store.rows import RowSet, firsts

PARTITION_FROM = 60_000  # below this many sketches, reading them all is as quick
LEAST_TRAINING, TRAINING_A_LIST = 2000, 40
PROBES = 128  # partitions that a search reads, and more if a filter thins them
BITS = 4  # sixteen levels fit a vector register, in which FAISS's fast scan looks them up
# The fast scan sums squares, which the widest axes would rule. Dividing each axis by this power of
# its spread finds more of the EMD's neighbours than the L1 distance itself does.
WHITENING = 0.3


def list_count(size: int) -> int:
    """How many partitions suit a collection; 1 for a flat index."""
    return 1 if size < PARTITION_FROM else int(2 * math.sqrt(size))


def training_size(size: int) -> int:
    """How many sketches `SketchIndex.trained` needs for a collection of this size."""
    return max(LEAST_TRAINING, TRAINING_A_LIST * list_count(size))


def l1_distances(queries: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The matrix of L1 distances between two sets of float32 rows."""
    with _one_thread():
        return faiss.pairwise_distances(queries, vectors, faiss.METRIC_L1)


class SketchIndex:
    """Finds near sketches quickly, by a distance that is good for a shortlist and no more."""

    def __init__(self, index: faiss.Index, memory: np.ndarray | None = None) -> None:
        self._index, self._memory = index, memory
        self.lists: int = faiss.extract_index_ivf(index).nlist
        self._probes: float = PROBES

    @classmethod
    def trained(cls, sample: np.ndarray, size: int) -> "SketchIndex":
        """An empty index for `size` sketches like `sample`: if many, partitioned by k-means."""
        return cls._empty(sample, list_count(size))

    @classmethod
    def for_batch(cls, sketches: np.ndarray, mixed: np.ndarray, reads: int) -> "SketchIndex":
        """A partitioned index of `sketches`, trained on the first of the rows in `mixed`.

        A search reads about `reads` sketches. Thousands of searches repay making it.
        """
        lists = min(math.isqrt(len(sketches)), len(mixed))
        index = cls._empty(sketches[mixed[: TRAINING_A_LIST * lists]], lists)
        index._probes = reads / len(sketches) * lists
        index.add(sketches)
        return index

    @classmethod
    def _empty(cls, sample: np.ndarray, lists: int) -> "SketchIndex":
        dimensions = sample.shape[1]
        sample = sample if len(sample) else np.zeros((1, dimensions), np.float32)
        spread = sample.std(0)
        scale = (spread / (spread.max() or 1) + 1e-4) ** -WHITENING
        whitening = faiss.LinearTransform(dimensions, dimensions, False)
        faiss.copy_array_to_vector(np.diag(scale).ravel(), whitening.A)
        whitening.is_trained, sample = True, sample * scale

        centres = faiss.IndexFlatL2(dimensions)
        centres.add(_centres(sample, lists))
        codes = faiss.IndexIVFPQFastScan(centres, dimensions, lists, dimensions, BITS)
        levels = np.quantile(sample, (np.arange(2**BITS) + 0.5) / 2**BITS, axis=0)
        faiss.copy_array_to_vector(levels.T.astype(np.float32).ravel(), codes.pq.centroids)
        codes.by_residual, codes.is_trained = False, True
        return cls(faiss.IndexPreTransform(whitening, codes))

    @classmethod
    def load(cls, memory: np.ndarray) -> "SketchIndex":
        """The index whose `saved` bytes these are. It can grow, since it copies its codes."""
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(memory), len(memory))
        return cls(faiss.read_index(reader), memory)

    def add(self, sketches: np.ndarray) -> None:
        with _one_thread():
            self._index.add(sketches)

    def saved(self) -> np.ndarray:
        """The index as bytes; FAISS's own file functions mishandle some paths."""
        return faiss.serialize_index(self._index)

    def nearest(
        self, sketches: np.ndarray, k: int, allowed: RowSet, *, effort: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The k allowed rows nearest to any of `sketches`, nearest first, with their distances."""
        rows, distances = map(np.ravel, self.nearest_each(sketches, k, allowed, effort=effort))
        if len(sketches) == 1:
            return rows, distances
        order = np.argsort(distances, kind="stable")
        first = order[firsts(rows[order])[:k]]
        return rows[first], distances[first]

    def nearest_each(
        self, sketches: np.ndarray, k: int, allowed: RowSet, *, effort: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each of `sketches`, its own k allowed rows, nearest first, and their distances.

        A partitioned index reads `effort` times its usual number of sketches; infinity reads all.
        """
        k = min(int(k), allowed.count)
        wanted = max(self._probes * self._index.ntotal / self.lists, 8 * k)
        share = effort * wanted / allowed.count
        options = faiss.SearchParametersIVF(nprobe=math.ceil(min(share, 1) * self.lists))
        if allowed.count < self._index.ntotal:
            selector = faiss.IDSelectorBitmap(len(allowed.bits), faiss.swig_ptr(allowed.bits))
            options.sel = selector
        with _one_thread():
            distances, rows = self._index.search(sketches, k, params=options)
        short = rows[:, -1] < 0  # the allowed rows lie in other partitions
        if math.isfinite(effort) and short.any():
            rows[short], distances[short] = self.nearest_each(
                sketches[short], k, allowed, effort=math.inf
            )
        return rows, distances


def _centres(sample: np.ndarray, count: int) -> np.ndarray:
    if count == 1:
        return sample.mean(0, keepdims=True)
    means = faiss.Kmeans(sample.shape[1], count, niter=8, seed=0, min_points_per_centroid=1)
    # After a fork, OpenMP waits for ever in a thread that had used it before. A new thread has not.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(means.train, sample).result()
    return means.centroids


@contextmanager
def _one_thread() -> Iterator[None]:
    """Work is spread over our own threads. OpenMP keeps this setting for each thread."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
