"""What sections 5.1 to 5.3 of Ding and Xu each give, on their example: 1,000 sets of 30, m = 20.

    python benchmarks/median_ablation.py [--sets 1000] [--patience 100]

The sets are noisy affine copies of a random truth. Times are seconds on one thread.
Every variant has a process of its own, which is stopped when patience runs out: its time is then
a lower bound.
"""

import argparse
import multiprocessing
from collections.abc import Iterator

import numpy as np
from harness import print_table, timed
from median_noise import affine_copy, of_unit_diameter
from threadpoolctl import threadpool_limits

from indexer import median_point_set
from indexer.prototypes.median import Effort

POINTS, M, SIGMA = 30, 20, 0.025
VARIANTS = {
    "everything": Effort(),
    "no greedy jump (5.2)": Effort(jump=False),
    "no pruning (5.1)": Effort(prune=False),
    "no divide and merge (5.3)": Effort(group=None),
    "no weight program": Effort(weight_rounds=0),
    "one unpruned program (no 5.1, no 5.3)": Effort(prune=False, group=None),
}


def measure(sets: int, effort: Effort) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    truth = of_unit_diameter(rng.random((POINTS, 2)), rng.uniform(0.5, 1.5, POINTS))
    shapes = [affine_copy(truth, SIGMA, rng) for _ in range(sets)]
    with threadpool_limits(1):
        median, seconds = timed(median_point_set, shapes, M, effort=effort)
    return seconds, median.objective / sets


def rows(sets: int, patience: float) -> Iterator[tuple]:
    first = 0.0
    for name, effort in VARIANTS.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(measure, (3, effort))  # loads the kernels
            pending = pool.apply_async(measure, (sets, effort))
            pending.wait(patience if first else None)
            if pending.ready():
                seconds, objective = pending.get()
                first = first or seconds
                yield name, f"{seconds:.1f}", f"{seconds / first:.1f}x", f"{objective:.5f}"
            else:
                yield name, f"over {patience:.0f}", f"over {patience / first:.0f}x", None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--patience", type=float, default=100, help="seconds for one variant")
    options = parser.parse_args()
    print(f"{options.sets:,} sets of {POINTS} points, m = {M}, affine\n")
    header = ("variant", "seconds", "time / everything", "mean EMD")
    print_table(header, rows(options.sets, options.patience))


if __name__ == "__main__":
    main()
