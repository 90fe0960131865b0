"""The Earth Mover's Distance between Shapes, and the plan that attains it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from indexer.errors import InvalidInputError
from indexer.runtime.kernel import inlined, kernel
from indexer.runtime.threads import map_threads
from indexer.shape import Shape
from indexer.transport import assignment
from indexer.transport.simplex import optimal_flow

# The integer solver's answer stands if its unit of cost is at most this share of it. Only shapes
# that nearly coincide, or that share a far outlier, fall short and go to the simplex.
COARSEST_UNIT = 1e-3


@dataclass(frozen=True)
class Plan:
    """An optimal transport plan, as arcs.

    Arc i moves the share `mass[i]` from point `source[i]` of one Shape to point `target[i]` of
    the other, over the distance `cost[i]`. The shares sum to 1 and `distance` is `mass @ cost`.
    """

    distance: float
    source: np.ndarray
    target: np.ndarray
    mass: np.ndarray
    cost: np.ndarray


def emd(a: Shape, b: Shape, *, cutoff: float = math.inf) -> float:
    """The exact EMD under the Euclidean ground distance.

    Where total weights differ, all of the lighter Shape is moved and the work is divided by its
    weight. A distance above `cutoff` is returned as infinity, often without a full solve.
    """
    check_comparable((a, b))
    if math.isnan(cutoff):
        raise InvalidInputError("cutoff must not be NaN")
    distance = match(a.points, b.points, float(cutoff))[0] if assignable(a, b) else math.nan
    if math.isnan(distance):
        distance = _simplex_plan(a, b).distance
    return distance if distance <= cutoff else math.inf


def transport_plan(a: Shape, b: Shape) -> Plan:
    """The plan behind `emd(a, b)`: for equal weights and sizes, a one-to-one matching."""
    check_comparable((a, b))
    if assignable(a, b):
        distance, target, cost = match(a.points, b.points, math.inf)
        if not math.isnan(distance):
            return Plan(distance, np.arange(len(a)), target, np.full(len(a), 1 / len(a)), cost)
    return _simplex_plan(a, b)


def emd_matrix(
    shapes_a: Iterable[Shape], shapes_b: Iterable[Shape] | None = None, jobs: int | None = None
) -> np.ndarray:
    """`emd` from each of `shapes_a` (rows) to each of `shapes_b`, or among themselves."""
    rows = list(shapes_a)
    columns = rows if shapes_b is None else list(shapes_b)
    check_comparable(rows + columns)
    distances = np.zeros((len(rows), len(columns)))

    def fill(task: tuple[int, int]) -> None:
        i, start = task
        for j in range(start, min(start + 256, len(columns))):
            distances[i, j] = emd(rows[i], columns[j])

    first = [i + 1 if shapes_b is None else 0 for i in range(len(rows))]
    tasks = [(i, j) for i in range(len(rows)) for j in range(first[i], len(columns), 256)]
    map_threads(fill, tasks, jobs)
    return distances + distances.T if shapes_b is None else distances


def nearest_of(shapes: Sequence[Shape], other: Shape) -> int:
    """Which of `shapes` is nearest to `other`; of equals, the first."""
    best, least = 0, math.inf
    for at, shape in enumerate(shapes if len(shapes) > 1 else ()):
        if (distance := emd(shape, other, cutoff=least)) < least:
            best, least = at, distance
    return best


def check_comparable(shapes: Iterable[Shape]) -> None:
    """Raise unless these are Shapes with one number of dimensions."""
    dimensions = 0
    for shape in shapes:
        if not isinstance(shape, Shape):
            raise InvalidInputError(f"expected a Shape, not {type(shape).__name__}")
        if dimensions and shape.points.shape[1] != dimensions:
            raise InvalidInputError(
                f"Shapes of {dimensions} and {shape.points.shape[1]} dimensions cannot be compared"
            )
        dimensions = shape.points.shape[1]


def assignable(a: Shape, b: Shape) -> bool:
    """Whether the EMD of these two is an assignment problem that `match` can take."""
    return (
        a.equal_weights
        and b.equal_weights
        and len(a.points) == len(b.points) <= assignment.MAX_POINTS
        and math.isclose(a.weights[0], b.weights[0], rel_tol=1e-9)
    )


@kernel
def match(a: np.ndarray, b: np.ndarray, cutoff: float) -> tuple[float, np.ndarray, np.ndarray]:
    """For float64 (n, d) points: the EMD, each point of a's partner in b, and the distance to it.

    The EMD is infinity if the solve gave up at `cutoff`, and NaN if integers are too coarse for
    this pair.
    """
    n, dimensions = a.shape
    partner, cost = np.zeros(n, np.int64), np.zeros(n)
    centre, scale = _frame(a, b)
    if not 1e-300 < scale < 1e300:
        return np.nan, partner, cost
    width = assignment.padded(n)
    columns_a, radius_a = _columns(a, centre, scale, width)
    columns_b, radius_b = _columns(b, centre, scale, width)
    unit = assignment.cost_unit(n, radius_a + radius_b)
    costs, work = assignment.workspace(n)
    assignment.fill_costs(columns_a, columns_b, n, unit, costs)
    limit = cutoff / scale + unit + 1e-6 * (radius_a + radius_b)  # rounding alone cannot pass it
    if assignment.solve(costs, n, unit, limit, work) > limit:
        return np.inf, partner, cost
    mean, shrink = 0.0, 1 / scale
    for i in range(n):
        partner[i] = work[assignment.COLUMN_OF, i]
        here, there, square = a[i], b[partner[i]], 0.0
        for axis in range(dimensions):
            square += ((here[axis] - there[axis]) * shrink) ** 2
        cost[i] = np.sqrt(square) * scale
        mean += np.sqrt(square) / n
    return np.nan if 0 < mean < unit / COARSEST_UNIT else mean * scale, partner, cost


@inlined
def _frame(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre of the box around both sets, and half its longest side."""
    dimensions = a.shape[1]
    low, high, scale = np.empty(dimensions), np.empty(dimensions), 0.0
    for axis in range(dimensions):
        low[axis] = high[axis] = a[0, axis]
    for i in range(len(a)):
        for axis in range(dimensions):
            x, y = a[i, axis], b[i, axis]
            low[axis], high[axis] = min(low[axis], min(x, y)), max(high[axis], max(x, y))
    for axis in range(dimensions):
        half = (high[axis] - low[axis]) / 2
        low[axis], scale = low[axis] + half, max(scale, half)
    return low, scale or 1.0


@kernel
def _columns(
    points: np.ndarray, centre: np.ndarray, scale: float, width: int
) -> tuple[np.ndarray, float]:
    """The points in the frame as float32 (d, width), and the farthest from its centre."""
    columns = np.zeros((points.shape[1], width), np.float32)
    shrink, farthest = 1 / scale, 0.0
    for i in range(len(points)):
        square = 0.0
        for axis in range(points.shape[1]):
            x = (points[i, axis] - centre[axis]) * shrink
            columns[axis, i] = x
            square += x * x
        farthest = max(farthest, square)
    return columns, np.sqrt(farthest)


def _simplex_plan(a: Shape, b: Shape) -> Plan:
    from scipy.spatial.distance import cdist

    # Scaling by a power of two is exact, and keeps the squares from overflowing or vanishing.
    _, exponent = math.frexp(max(np.abs(a.points).max(), np.abs(b.points).max()))
    costs = cdist(np.ldexp(a.points, -exponent), np.ldexp(b.points, -exponent))
    flow = optimal_flow(a.weights, b.weights, costs)
    source, target = flow.nonzero()
    mass, cost = flow[source, target], np.ldexp(costs[source, target], exponent)
    return Plan(float(mass @ cost), source, target, mass, cost)
