"""What sections 5.1 to 5.3 of Ding and Xu each give, on their example: 1,000 sets of 30, m = 20.

    python benchmarks/median_ablation.py [--sets 1000] [--patience 100]

The sets are noisy affine copies of a random truth. Times are processor seconds on one thread.
Every variant has a process of its own, which is stopped when patience runs out: its time is then
a lower bound.
"""

import argparse
import multiprocessing
import time

import numpy as np
from median_noise import affine_copy, of_unit_diameter
from median_peers import print_header, print_row, timed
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--patience", type=float, default=100, help="seconds for one variant")
    arguments = parser.parse_args()
    print_header(
        f"{arguments.sets:,} sets of {POINTS} points, m = {M}, affine",
        "variant", "seconds", "time / everything", "mean EMD",
    )  # fmt: skip
    first = 0.0
    for name, effort in VARIANTS.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(measure, (3, effort))  # loads the kernels
            start = time.monotonic()
            pending = pool.apply_async(measure, (arguments.sets, effort))
            pending.wait(arguments.patience if first else None)
            if pending.ready():
                seconds, objective = pending.get()
                first = first or seconds
                print_row(name, f"{seconds:.1f}", f"{seconds / first:.1f}x", f"{objective:.5f}")
            else:
                waited = time.monotonic() - start
                print_row(name, f"over {waited:.0f}, wall", f"over {waited / first:.0f}x", "")


if __name__ == "__main__":
    main()
