"""How right `clusters` is, how its cost grows, and whether copies move the strength of hits.

`--parts` chooses among purity, growth and strength. Indexes are kept in `--work`, and made again
with `--fresh 1`, as after a change of weights. Growth takes `--sizes` items of the set `--grown`.
Times are of the CPU.
"""

import shutil
import time
import tracemalloc

import numpy as np
from audit import files_of, gathered, plant_copy
from harness import arguments, fresh, print_table

from indexer.runtime.progress import silent
from retrieval import Index
from retrieval.clustering.hierarchy import Builder

ITEMS_A_CLUSTER = 8
SIZES = (2500, 5000, 10_000, 20_000)
INDEXED, QUERIES = 800, 300


def index_of(given, name):
    directory, source, labels = given.work / f"clusters-{name}", given.data / name, None
    if name == "fraktur":
        source, labels = source / "pages", source / "glyphs.csv"
    directory = fresh(directory) if given.fresh else directory
    options = {"preset": "handwriting", "prototypes": False, "jobs": given.jobs or None}
    return Index.build(source, directory, labels=labels, **options)


def share_right(clusters):
    """Of the labelled items, those that have the label of their cluster's first member."""
    pairs = [(m.label, one.members[0].label) for one in clusters for m in one.members if m.label]
    return float(np.mean([own == given for own, given in pairs]))


def purity_row(given, name):
    index = index_of(given, name)
    asked, chosen = index.clusters(len(index) // ITEMS_A_CLUSTER), index.clusters()
    return name, len(index), len(asked), share_right(asked), len(chosen), share_right(chosen)


def growth_rows(given):
    """The graph is searched once for each size, so that the clustering can be timed alone."""
    snapshot, graphs = index_of(given, given.grown).snapshot, {}

    class Remembering(Builder):
        def graph(self, rows):
            if (key := rows.tobytes()) not in graphs:
                graphs[key] = super().graph(rows)
            return graphs[key]

    def seconds(rows):
        started = time.process_time()
        hierarchy = Remembering(snapshot, given.jobs or None, silent).hierarchy(rows)
        hierarchy.clusters(len(rows) // ITEMS_A_CLUSTER)
        return time.process_time() - started

    seconds(snapshot.shuffled[:100])
    for size in given.sizes:
        first, again = (seconds(snapshot.shuffled[:size]) for _ in range(2))
        tracemalloc.start()
        seconds(snapshot.shuffled[:size])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield size, first - again, again, round(peak / 1e6)


def strength_row(given, name):
    """The share of first hits whose strength changes when each image gets a copy."""
    files, rng = files_of(given, name), np.random.default_rng(0)
    files = [files[at] for at in rng.permutation(len(files))]
    folder, directory = given.work / "strength-images", fresh(given.work / "strength-index")
    originals = gathered(files[:INDEXED], folder)

    def strengths():
        index = Index.build(folder, directory, prototypes=False, jobs=given.jobs or None)
        found = index.query_many(files[INDEXED : INDEXED + QUERIES], k=1)
        return np.array([hits[0].strength for hits in found])

    before, changed = strengths(), []
    for suffix, copy in (("", shutil.copy), (".jpg", lambda a, b: plant_copy(a, b, rng))):
        copies = [file.with_name(f"copy-{file.name}{suffix}") for file in originals]
        for file, target in zip(originals, copies, strict=True):
            copy(file, target)
        changed.append(float(np.mean(strengths() != before)))
        for target in copies:
            target.unlink()
    return name, *changed


def main():
    given = arguments(
        __doc__,
        parts=("purity", "growth", "strength"),
        sets=("omniglot", "persian-undotted", "fraktur"),
        grown="persian-digits",
        sizes=SIZES,
        fresh=0,
        jobs=0,
    )
    if "purity" in given.parts:
        header = ["set", "images", "one cluster for 8", "right", "its own number", "right"]
        print_table(header, (purity_row(given, name) for name in given.sets))
    if "growth" in given.parts:
        print_table(["images", "graph, s", "clustering, s", "clustering, MB"], growth_rows(given))
    if "strength" in given.parts:
        header = ["set", "changed by exact copies", "by resized JPEG copies"]
        print_table(header, (strength_row(given, name) for name in ("omniglot", "mnist")))


if __name__ == "__main__":
    main()
