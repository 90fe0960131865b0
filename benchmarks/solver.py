"""The exact EMD of real default Shapes on one thread, cost matrix included.

With NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= the kernels are compiled for AVX2 only.
"""

import numpy as np
import ot
from harness import arguments, mean_seconds, print_table
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from indexer import emd
from retrieval import Index

PAIRS, ROUNDS = 1000, 3


def with_pot(pair):
    a, b = pair
    return ot.emd2(a.weights, b.weights, cdist(a.points, b.points))


def with_scipy(pair):
    costs = cdist(pair[0].points, pair[1].points)
    return costs[linear_sum_assignment(costs)].mean()


def random_pairs(stack):
    rows = np.random.default_rng(0).integers(len(stack), size=(PAIRS, 2))
    return [(stack.shape(a), stack.shape(b)) for a, b in rows]


def pair_seconds(pairs, *peers):
    """The time for one pair: that of `emd`, and then each peer's. They take turns."""
    solvers = (lambda pair: emd(*pair), *peers)
    return np.median(
        [[mean_seconds(solver, pairs) for solver in solvers] for _ in range(ROUNDS)], 0
    )


def row(source, directory):
    stack = Index.build(source, directory).snapshot.stack
    pairs = random_pairs(stack)
    ours, pot, scipy = pair_seconds(pairs, with_pot, with_scipy)
    error = max(abs(emd(*pair) - with_pot(pair)) for pair in pairs)
    return (
        source.name,
        f"{stack.points} x {stack.recipe.dimensions}",
        f"{ours * 1e6:.1f}",
        *(f"{peer * 1e6:.0f} ({peer / ours:.1f}x)" for peer in (pot, scipy)),
        f"{error:.0e}",
    )


if __name__ == "__main__":
    given = arguments(__doc__, sets=("persian-digits", "mnist", "omniglot"))
    print_table(
        ["set", "points x dimensions", "`emd`, µs", "POT", "SciPy's assignment", "largest error"],
        (row(given.data / name, given.work / name) for name in given.sets),
    )
