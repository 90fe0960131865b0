"""Each command's job, as one would do it with the usual libraries.

    python benchmarks/peers.py JOB FOLDER ARGUMENT...

FOLDER holds `hog.faiss`, as `hog.py` writes it, and what `export` writes. A job loads what it needs
and returns the call that does its work, which can then be timed in a warm process too.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

K, SAMPLE, ALIGNED, ALIGNMENT_STEPS, MEMBERS = 10, 200, 40, 10, 64
PARTITION_FROM, PROBES = 60_000, 16


def export(index, query, folder):
    """Labels, HOG class means, and for POT our own Shapes, which it is spared from making."""
    from indexer.store.rows import find

    snapshot = index.snapshot
    rows = find(np.array([member.id for member in index.members()]), snapshot.rows["id"])
    labels, vectors = snapshot.label_codes[rows], _vectors(folder)
    np.save(folder / "labels.npy", labels)
    np.save(folder / "means.npy", [vectors[labels == code].mean(0) for code in np.unique(labels)])
    np.save(folder / "shapes.npy", snapshot.stack.codes(rows)[0])
    np.save(folder / "query.npy", index.shape_of(query).points / snapshot.stack.recipe.step)


def listing(folder, source):
    def walk():
        for parent, _, names in os.walk(source):
            for name in names:
                os.stat(os.path.join(parent, name))  # noqa: PTH116, PTH118

    return walk


def query(folder, image):
    import hog

    index = _index(folder)
    return lambda: index.search(hog.features(image)[None], K)


def scan(folder):
    shape, size = np.load(folder / "query.npy"), len(np.load(folder / "labels.npy"))
    parts = np.array_split(np.arange(size), os.cpu_count())
    return lambda: np.argsort(np.concatenate(_spread(partial(_to_rows, folder, shape), parts)))[:K]


def align(folder, image):
    """HOG's nearest, each fitted by turns of POT and least squares."""
    import hog
    import ot

    index, shapes, shape = _index(folder), _shapes(folder), np.load(folder / "query.npy")

    def fitted(other):
        other, least = other.astype(float), np.inf
        for _ in range(ALIGNMENT_STEPS):
            plan, log = ot.emd([], [], _costs(other, shape), log=True)
            if log["cost"] > 0.999 * least:
                break
            least, places = log["cost"], np.c_[other[:, :2], np.ones(len(other))]
            other[:, :2] = places @ np.linalg.lstsq(places, shape[plan.argmax(1), :2])[0]
        return least

    def ranked():
        (rows,) = index.search(hog.features(image)[None], ALIGNED)[1]
        return sorted(map(fitted, shapes[rows]))

    return ranked


def classify(folder, image):
    import hog

    means = np.load(folder / "means.npy")
    return lambda: np.argsort(np.linalg.norm(means - hog.features(image), axis=1))[:3]


def evaluate(folder):
    index, labels = _index(folder), np.load(folder / "labels.npy")
    rows = np.random.default_rng(0).permutation(len(labels))[:SAMPLE]

    def precision():
        found = index.search(index.reconstruct_batch(rows), K + 1)[1][:, 1:]
        return np.mean(labels[found] == labels[rows, None])

    return precision


def prototypes(folder):
    """One barycentre a class, of as many members as one of our medians has."""
    labels = np.load(folder / "labels.npy")
    classes = [np.flatnonzero(labels == code)[:MEMBERS] for code in np.unique(labels)]
    return lambda: _spread(partial(_barycentre, folder), classes)


def neighbours(folder):
    """The graph that an audit or a diffusion starts from, and how far it bears out each label."""
    import faiss

    vectors, labels = _vectors(folder), np.load(folder / "labels.npy")

    def agreement():
        lists = 2 * int(len(vectors) ** 0.5)
        flat = len(vectors) < PARTITION_FROM
        index = faiss.index_factory(vectors.shape[1], "Flat" if flat else f"IVF{lists},Flat")
        if not flat:
            index.train(vectors[:: len(vectors) // (40 * lists)])
            index.nprobe = PROBES
        index.add(vectors)
        return (labels[index.search(vectors, K + 1)[1][:, 1:]] == labels[:, None]).mean(1)

    return agreement


def matrix(folder, code):
    rows = np.flatnonzero(np.load(folder / "labels.npy") == int(code))
    return lambda: _spread(partial(_to_later, folder, rows), range(len(rows)))


def compare(folder):
    shape = np.load(folder / "query.npy")
    return partial(_to_rows, folder, shape, [0])


def inspect(folder, image):
    import hog
    from matplotlib.figure import Figure
    from skimage.feature import hog as describe

    def draw():
        figure, grey = Figure(figsize=(9, 3)), hog.grey(image)
        views = (grey, grey < 128, describe(grey, cells_per_block=(1, 1), visualize=True)[1])
        for axes, view in zip(figure.subplots(1, 3), views, strict=True):
            axes.imshow(view)
        figure.savefig(folder / "peer.png")

    return draw


def check(folder, directory):
    """SQLite's own check, and a CRC of every other file."""
    import sqlite3
    import zlib
    from contextlib import closing

    def verify():
        with closing(sqlite3.connect(Path(directory, "catalogue.sqlite"))) as connection:
            connection.execute("PRAGMA integrity_check").fetchall()
        return [zlib.crc32(file.read_bytes()) for file in Path(directory, "derived").iterdir()]

    return verify


def _index(folder):
    import faiss

    return faiss.read_index(str(folder / "hog.faiss"), faiss.IO_FLAG_MMAP_IFC)


def _vectors(folder):
    return _index(folder).reconstruct_n()


def _shapes(folder):
    return np.load(folder / "shapes.npy", mmap_mode="r")


def _costs(a, b):
    from scipy.spatial.distance import cdist

    return cdist(a, b)


def _to_rows(folder, shape, rows):
    import ot

    return [ot.emd2([], [], _costs(shape, other)) for other in _shapes(folder)[rows]]


def _to_later(folder, rows, at):
    return _to_rows(folder, _shapes(folder)[rows[at]], rows[at + 1 :])


def _barycentre(folder, rows):
    import ot

    members = list(_shapes(folder)[rows].astype(float))
    weights = [ot.unif(len(members[0]))] * len(members)
    return ot.lp.free_support_barycenter(members, weights, members[0], stopThr=1.0)


@cache
def _pool():
    import ot  # noqa: F401  # before the fork, so that it is imported once
    from threadpoolctl import threadpool_limits

    return ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,))


def _spread(work, tasks):
    return list(_pool().map(work, tasks))


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])()
