"""Search beside its peers: a query from an image file, one EMD, and the neighbour graph.

POT and FAISS get every core, and so does shapemover. One EMD takes one core on both sides.
"""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import hog
import numpy as np
import peers
from harness import arguments, mean_seconds, print_table, timed
from solver import pair_seconds, random_pairs, with_pot

from retrieval import Index
from retrieval.search.diffusion import NEIGHBOURS
from retrieval.search.methods import Query
from retrieval.search.neighbours import graph_shortlist, nearest_others

K, SHORTLISTS = 10, 10
CORES = os.cpu_count()


@cache
def stored_shapes(directory):
    stack = Index.open(directory).snapshot.stack
    return [stack.shape(row) for row in range(len(stack))]


def pot_distances(task):
    directory, query, rows = task
    shapes = stored_shapes(directory)
    return [with_pot((query, shapes[row])) for row in rows]


def query_rows(given, index, source, pool):
    snapshot, files = index.snapshot, sorted(source.glob("*/*"))
    files = [files[at] for at in np.random.default_rng(0).choice(len(files), given.queries)]

    def by_pot(file, shortlisted):
        shape = index.shape_of(file)
        query = Query(snapshot, shape, snapshot.alive)
        rows = query.candidates(K) if shortlisted else snapshot.alive.rows
        tasks = [(index.folder.path, shape, part) for part in np.array_split(rows, CORES)]
        return np.sort(np.concatenate(list(pool.map(pot_distances, tasks))))[:K]

    rerank, exact = (
        mean_seconds(lambda file, method=method: index.query(file, K, method), files)
        for method in ("rerank", "exact")
    )
    for file in files[:SHORTLISTS]:  # each worker loads the Shapes once, off the clock
        by_pot(file, True)
    shortlist = mean_seconds(lambda file: by_pot(file, True), files[:SHORTLISTS])
    scanned, seconds = timed(lambda: [by_pot(file, False) for file in files[: given.scans]])
    ours = [[hit.distance for hit in index.query(f, K, "exact")] for f in files[: given.scans]]
    np.testing.assert_allclose(ours, scanned, atol=1e-5)
    recall = index.evaluate(sample=given.queries, recall=True)[0].recall
    yield "`exact`", exact, "a POT scan", seconds / given.scans
    yield f"`rerank`, recall {recall:.3f}", rerank, "a POT scan", seconds / given.scans
    yield "`rerank`", rerank, "our shortlist, solved by POT", shortlist


def emd_row(index):
    ours, pot = pair_seconds(random_pairs(index.snapshot.stack), with_pot)
    return "one EMD", ours, "POT", pot


def graph_row(index, source, folder):
    """Both sides start from what their indexes hold. HOG's features are kept in `folder`."""
    snapshot = index.snapshot
    folder.mkdir(exist_ok=True)
    if not (folder / "hog.faiss").exists():
        subprocess.run([sys.executable, hog.__file__, source, folder / "hog.faiss"], check=True)
    np.save(folder / "labels.npy", np.zeros(len(index)))

    def graph(rows):
        shortlist = graph_shortlist(snapshot, snapshot.alive)
        return nearest_others(snapshot, rows, NEIGHBOURS, shortlist=shortlist)

    graph(snapshot.alive.rows[:2])
    ours, theirs = timed(graph, snapshot.alive.rows)[1], timed(peers.neighbours(folder))[1]
    return "the neighbour graph", ours, "HOG's graph", theirs


def rows_for(given, name, preset, pool):
    source = given.data / name
    directory = given.work / (name if preset == "handwriting" else f"{name}-{preset}")
    index = Index.build(source, directory, preset=preset)
    for job, seconds, peer, peer_seconds in (
        *query_rows(given, index, source, pool),
        emd_row(index),
        graph_row(index, source, given.work / f"{name}-hog"),
    ):
        ratio = peer_seconds / seconds
        times = duration(seconds), peer, duration(peer_seconds)
        yield f"{name}, {preset}", job, *times, f"{ratio:,.{int(ratio < 100)}f}x"


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.1f} {unit}"


if __name__ == "__main__":
    options = arguments(
        __doc__, sets=("persian-digits",), presets=("handwriting",), queries=300, scans=3
    )
    with ProcessPoolExecutor(CORES, get_context("spawn")) as workers:
        print_table(
            ["collection", "job", "time", "beside", "time", "ratio"],
            (
                row
                for name in options.sets
                for preset in options.presets
                for row in rows_for(options, name, preset, workers)
            ),
        )
