"""What a median costs, on one thread: beside POT's barycentre, and as a class grows.

    python benchmarks/median_speed.py DATA

Times are processor seconds. Memory is the peak that NumPy allocates beyond the inputs.
"""

import argparse
import tracemalloc
from pathlib import Path

import numpy as np
from median_peers import barycentre, class_folders, print_header, print_row, read_shapes, timed
from threadpoolctl import threadpool_limits

from indexer import Shape, median_point_set
from indexer.shapes import handwriting, ink_clusters

CLASSES, MEMBERS = 5, 100
SIZES = (100, 300, 1_000, 3_000, 10_000)
JITTER = 0.02  # makes a large class of a small one


def beside_pot(folders: list[Path]) -> None:
    print_header(
        f"A prototype of {MEMBERS} shapes at the default effort, seconds",
        "preset", "median, none", "POT", "POT / median", "median, affine",
    )  # fmt: skip
    for name, module, m in (("handwriting", handwriting, 64), ("ink-clusters", ink_clusters, 30)):
        times = []
        for folder in [folders[0], *folders]:  # the first run loads the kernels
            members = read_shapes(sorted(folder.iterdir())[:MEMBERS], module.recipe("none"), m)
            runs = (
                timed(median_point_set, members, m, "none"),
                timed(barycentre, members, members[0], m),
                timed(median_point_set, members, m, "affine"),
            )
            times.append([seconds for _, seconds in runs])
        plain, pot, affine = np.mean(times[1:], axis=0)
        print_row(name, f"{plain:.3f}", f"{pot:.3f}", f"{pot / plain:.1f}x", f"{affine:.3f}")


def growth(folder: Path) -> None:
    print_header("Growth, without alignment", "shapes", "seconds", "ms a shape", "peak MB")
    real, rng = (
        read_shapes(folder.iterdir(), handwriting.recipe("none"), 64),
        np.random.default_rng(0),
    )
    for size in SIZES:
        shapes = [Shape(rng.normal(real[i].points, JITTER)) for i in rng.choice(len(real), size)]
        _, seconds = timed(median_point_set, shapes, 64, "none")
        tracemalloc.start()
        median_point_set(shapes, 64, "none")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print_row(f"{size:,}", f"{seconds:.3f}", f"{1e3 * seconds / size:.2f}", f"{peak / 1e6:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folders = class_folders(parser.parse_args().data / "persian-undotted")[:CLASSES]
    with threadpool_limits(1):
        beside_pot(folders)
        growth(folders[0])


if __name__ == "__main__":
    main()
