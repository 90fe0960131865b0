"""One query from an image file through Python, beside POT given every core (in processes)."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np
import ot
from harness import arguments, mean_seconds, print_table, timed
from scipy.spatial.distance import cdist

from retrieval import Index
from retrieval.search.methods import Query

K, QUERIES, SCANS = 10, 300, 3
CORES = os.cpu_count()


@cache
def stored_shapes(directory):
    stack = Index.open(directory).snapshot.stack
    return [stack.shape(row) for row in range(len(stack))]


def pot_distances(task):
    directory, query, rows = task
    shapes = stored_shapes(directory)
    return [
        ot.emd2(query.weights, shapes[r].weights, cdist(query.points, shapes[r].points))
        for r in rows
    ]


def rows_for(source, directory, preset, pool):
    index = Index.build(source, directory, preset=preset)
    snapshot, files = index.snapshot, sorted(source.glob("*/*"))
    files = [files[at] for at in np.random.default_rng(0).choice(len(files), QUERIES)]

    def with_pot(file, shortlisted):
        shape = index.shape_of(file)
        query = Query(snapshot, shape, snapshot.alive)
        rows = query.candidates(K) if shortlisted else snapshot.alive.rows
        tasks = [(directory, shape, part) for part in np.array_split(rows, CORES)]
        return np.sort(np.concatenate(list(pool.map(pot_distances, tasks))))[:K]

    rerank, exact = (
        mean_seconds(lambda file, method=method: index.query(file, K, method), files)
        for method in ("rerank", "exact")
    )
    with_pot(files[0], False)  # each worker loads the Shapes once, off the clock
    shortlist = mean_seconds(lambda file: with_pot(file, True), files[:30])
    scanned, seconds = timed(lambda: [with_pot(file, False) for file in files[:SCANS]])
    scan = seconds / SCANS
    ours = [[hit.distance for hit in index.query(file, K, "exact")] for file in files[:SCANS]]
    np.testing.assert_allclose(ours, scanned, atol=1e-5)
    recall = index.evaluate(sample=QUERIES, recall=True)[0].recall
    for job, time, peer, peer_time in (
        (f"`rerank`, recall {recall:.3f}", rerank, "a POT scan", scan),
        ("`rerank`", rerank, "our shortlist, solved by POT", shortlist),
        ("`exact`", exact, "a POT scan", scan),
    ):
        times = (
            f"{time * 1e3:.2f}",
            peer,
            f"{peer_time * 1e3:,.0f}",
            f"{peer_time / time:,.{int(peer_time < 100 * time)}f}x",
        )
        yield f"{source.name}, {preset}", job, *times


if __name__ == "__main__":
    given = arguments(__doc__, sets=("persian-digits",), presets=("handwriting", "ink-clusters"))
    with ProcessPoolExecutor(CORES, get_context("spawn")) as workers:
        print_table(
            ["collection", "method", "ms", "beside", "ms", "ratio"],
            (
                row
                for name in given.sets
                for preset in given.presets
                for row in rows_for(
                    given.data / name,
                    given.work / (name if preset == "handwriting" else f"{name}-{preset}"),
                    preset,
                    workers,
                )
            ),
        )
