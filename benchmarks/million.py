"""Warped handwriting at 20,000, 200,000 and a million images, queried with unwarped others."""

import json
import shutil
import sys

import numpy as np
import warps
from harness import SHAPEMOVER, arguments, fresh, mean_seconds, print_table, run, timed

from retrieval import Index

POINTS, QUERIES, EXACT_QUERIES, ADDED = 64, 300, 100, 100


def search(directory, queries):
    """Run in a process of its own, so that its memory is that of searching alone."""
    index = Index.open(directory)
    some = queries[:EXACT_QUERIES]
    exact = {}
    seconds = mean_seconds(lambda f: exact.update({f: index.query(f, method="exact")}), some)
    rerank = mean_seconds(index.query, queries)  # after `exact`, which has read every page
    found = [len({h.id for h in index.query(f)} & {h.id for h in exact[f]}) / 10 for f in some]
    print(json.dumps([rerank, seconds, np.mean(found)]))


def row(given, size):
    source = warps.make(given.data, given.work, size)
    directory = fresh(given.work / f"index-{size}")
    index = (*SHAPEMOVER, "index", source, "--index", directory)
    build = run(*index, "--points", POINTS)
    info = Index.open(directory).info()
    held = sorted((given.work / "queries").glob("*/*"))
    queries = [held[at] for at in np.random.default_rng(0).permutation(len(held))[:QUERIES]]
    searching = run(sys.executable, __file__, "--search", directory, *queries)
    rerank, exact, recall = json.loads(searching.stdout)
    command = min(run(*SHAPEMOVER, "query", queries[0], "--index", directory) for _ in range(3))
    extra = source / "extra"
    extra.mkdir()
    try:
        for number, file in enumerate(queries[:ADDED]):
            (extra / file.parent.name).mkdir(exist_ok=True)  # each joins its own class
            shutil.copy(file, extra / file.parent.name / f"{number}.png")
        adding = run(*index)
    finally:
        shutil.rmtree(extra)
    run(*index)
    opened = Index.open(directory)
    added, in_python = timed(opened.add, queries[:ADDED], [q.parent.name for q in queries[:ADDED]])
    opened.remove(added)
    return (
        f"{info.images:,}",
        build,
        f"{info.bytes / info.images / 1000:.1f}",
        f"{rerank * 1e3:.2f}",
        recall,
        f"{exact * 1e3:.0f}",
        f"{searching.megabytes:.0f}",
        f"{command.seconds:.2f} s",
        adding,
        f"{in_python:.1f} s",
    )


if __name__ == "__main__" and sys.argv[1:2] == ["--search"]:
    search(sys.argv[2], sys.argv[3:])
elif __name__ == "__main__":
    options = arguments(__doc__, sizes=(20_000, 200_000, 1_000_000))
    print_table(
        [
            "images",
            "`index`",
            "KB a shape",
            "`rerank`, ms",
            "recall",
            "`exact`, ms",
            "MB to search",
            "`shapemover query`",
            "`index` with 100 more",
            "`Index.add` of 100",
        ],
        (row(options, size) for size in options.sizes),
    )
