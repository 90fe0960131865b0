"""What a median costs, on one thread: beside POT's barycentre, and as a class grows.

    python benchmarks/median_speed.py DATA

Memory is the peak that NumPy allocates beyond the inputs.
"""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import arguments, print_table, timed
from median_peers import barycentre, class_folders, read_shapes
from threadpoolctl import threadpool_limits

from indexer import Shape, median_point_set
from indexer.shapes.settings import shipped_recipe

CLASSES, MEMBERS = 5, 100
SIZES = (100, 300, 1_000, 3_000, 10_000)
JITTER = 0.02  # makes a large class of a small one


def beside_pot(folders: list[Path]) -> Iterator[tuple]:
    for name, m in (("handwriting", 64), ("ink-clusters", 30)):
        times = []
        for folder in [folders[0], *folders]:  # the first run loads the kernels
            members = read_shapes(sorted(folder.iterdir())[:MEMBERS], shipped_recipe(name), m)
            runs = (
                timed(median_point_set, members, m, "none"),
                timed(barycentre, members, members[0], m),
                timed(median_point_set, members, m, "affine"),
            )
            times.append([seconds for _, seconds in runs])
        plain, pot, affine = np.mean(times[1:], axis=0)
        yield name, plain, pot, f"{pot / plain:.1f}x", affine


def growth(folder: Path) -> Iterator[tuple]:
    real, rng = (
        read_shapes(folder.iterdir(), shipped_recipe("handwriting", "none"), 64),
        np.random.default_rng(0),
    )
    for size in SIZES:
        shapes = [Shape(rng.normal(real[i].points, JITTER)) for i in rng.choice(len(real), size)]
        _, seconds = timed(median_point_set, shapes, 64, "none")
        tracemalloc.start()
        median_point_set(shapes, 64, "none")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        yield f"{size:,}", seconds, f"{1e3 * seconds / size:.2f}", f"{peak / 1e6:.1f}"


def main() -> None:
    folders = class_folders(arguments(__doc__).data / "persian-undotted")[:CLASSES]
    with threadpool_limits(1):
        print(f"A prototype of {MEMBERS} shapes at the default effort, seconds\n")
        header = ("preset", "median, none", "POT", "POT / median", "median, affine")
        print_table(header, beside_pot(folders))
        print("Growth, without alignment\n")
        print_table(("shapes", "seconds", "ms a shape", "peak MB"), growth(folders[0]))


if __name__ == "__main__":
    main()
