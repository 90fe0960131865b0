"""Fit the projection from rim features to a point's context, for one kind of ink.

    python benchmarks/fit_projection.py DATA --kind silhouette|lettering [--output FILE]

Only every second class of each set, in name order, is used (`--half 0`, as shipped, or 1), so that
`silhouettes.py` can score the others apart. The fit starts from principal components, and descends
a loss that wants an image's EMD to its classmates to be less than to the nearest other images.
An EMD's gradient is that of its optimal matching's cost. `--steps 0` leaves the start as it is.
"""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from harness import arguments
from PIL import Image
from silhouettes import KINDS, load

from indexer.runtime.kernel import kernel
from indexer.shapes import silhouette
from indexer.shapes.rim_features import rim_features
from indexer.shapes.silhouette import GEOMETRY, POINTS, Projection, geometry, point_poses
from indexer.transport import assignment

EVEN, ODD = 14, 6  # context columns
MOST_IN_CLASS = 20
COPY_SHARE = 0.3  # of the images, which are also used turned and at a lower resolution
ANCHORS, MATES, RIVALS = 48, 4, 8  # a step's images, and how many others each is compared with
RIVAL_POOL = 60
RATE, TEMPERATURE, DROPOUT = 0.002, 0.06, 0.3
FORGIVING = 3.0  # a loss beyond this counts less and less: some classmates are nothing alike
ROUNDS = 2  # rivals and poses are chosen afresh for each


@dataclass(frozen=True)
class FitPlan:
    """What a kind is fitted on, and the least scale of its copies."""

    sets: tuple[str, ...]
    invariance: str
    smallest: float


PLANS = {
    "silhouette": FitPlan(("mpeg7", "leaves"), "both", 0.35),
    "lettering": FitPlan(("omniglot", "persian-letters"), "rotation", 0.7),
}


def copy_of(ink, smallest, rng):
    image = Image.fromarray(np.pad(ink, 2))
    image = image.rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR, expand=True)
    scale = rng.uniform(smallest, 1)
    image = image.resize([round(side * scale) for side in image.size], Image.Resampling.BOX)
    return np.array(image.crop(image.getbbox()))


def examples(data, sets, half, kind, plan, rng):
    """The (N, n, ...) geometry, even and odd measures of the images, their classes and sets."""
    rows = []
    for number, name in enumerate(sets):
        inks, labels = load(data, name, kind.detail, most=MOST_IN_CLASS)
        for ink, label in zip(inks, labels, strict=True):
            if label % 2 != half:
                continue
            copies = [copy_of(ink, plan.smallest, rng)] if rng.random() < COPY_SHARE else []
            for version in (ink, *copies):
                found = rim_features(version, POINTS, kind.style)
                parts = (geometry(found, turned=True), found.even, found.odd)
                rows.append((*map(np.float32, parts), label, number))
    *measures, labels, groups = map(np.array, zip(*rows, strict=True))
    return measures, labels * len(sets) + groups, groups


def principal(measures, count):
    """The leading principal components, half whitened."""
    flat = measures.reshape(-1, measures.shape[-1])
    variances, axes = np.linalg.eigh(flat.T @ flat / len(flat))
    return 0.2 * axes[:, ::-1][:, :count] * variances[::-1][:count] ** -0.25


def project(measures, weights):
    """(N, n, d) points. The first weights are the lengths of position and tangent."""
    placed, even, odd = measures
    return np.concatenate([placed * weights[0].repeat(2), even @ weights[1], odd @ weights[2]], 2)


def rivals_of(points, classes, groups):
    """For each image, those of its set and of other classes with the most similar context."""
    context = np.dstack([points[..., GEOMETRY:-ODD], np.abs(points[..., -ODD:])])
    quantiles = np.sort(context, 1)[:, 4::8].reshape(len(points), -1)
    apart = (quantiles**2).sum(1) - 2 * quantiles @ quantiles.T
    apart[(classes[:, None] == classes) | (groups[:, None] != groups)] = np.inf
    return np.argsort(apart, 1)[:, :RIVAL_POOL]


@kernel
def match(posed, others, span, chosen, partners):
    """Match posed (A, P, d, n) with others (A, B, d, n), in `chosen` poses or, if -1, the best."""
    n = posed.shape[3]
    costs, work = assignment.workspace(n)
    unit = assignment.cost_unit(n, span)
    for a in range(others.shape[0]):
        for b in range(others.shape[1]):
            best, known = np.inf, chosen[a, b]
            for pose in range(posed.shape[1]):
                if known < 0 or pose == known:
                    assignment.fill_costs(posed[a, pose], others[a, b], n, unit, costs)
                    distance = assignment.solve(costs, n, unit, best, work)
                    if distance < best:
                        best, chosen[a, b] = distance, pose
                        for i in range(n):
                            partners[a, b, i] = work[assignment.COLUMN_OF, i]


def loss_slopes(distances):
    """The loss's derivative by each of (A, MATES + RIVALS) distances: a softmax of their logs."""
    logs = np.log(distances) / TEMPERATURE
    odds = np.exp(logs[:, :MATES, None] - logs[:, None, MATES:])
    totals = 1 + odds.sum(2, keepdims=True)
    pulls = odds / totals / (1 + np.log(totals) / FORGIVING)
    return np.c_[pulls.sum(2), -pulls.sum(1)] / distances


def gradients(anchors, others, weights, poses, chosen):
    """The loss's gradient by each of the weights. `chosen` poses are filled in."""
    here, there = project(anchors, weights), project(others, weights)
    there = there.reshape(*chosen.shape, *here.shape[1:])
    posed = poses @ here.transpose(0, 2, 1)[:, None]
    span = sum(float(np.linalg.norm(points, axis=-1).max()) for points in (here, there))
    partners = np.empty(there.shape[:3], np.int64)
    match(posed, there.transpose(0, 1, 3, 2).copy(), span, chosen, partners)
    a, b, _ = np.indices(partners.shape, sparse=True)
    gaps = here[:, None] @ poses[chosen].transpose(0, 1, 3, 2) - there[a, b, partners]
    lengths = np.linalg.norm(gaps, axis=3) + 1e-3
    slopes = loss_slopes(lengths.mean(2, np.float64))
    pulls = gaps * np.float32(slopes[..., None] / lengths)[..., None]
    on_others = np.empty_like(pulls)
    on_others[a, b, partners] = -pulls
    totals = [0, 0, 0]
    for measures, pull in ((anchors, (pulls @ poses[chosen]).sum(1)), (others, on_others)):
        placed, even, odd = (part.reshape(-1, part.shape[-1]) for part in measures)
        pull = pull.reshape(len(placed), -1)
        totals[0] += (placed * pull[:, :GEOMETRY]).sum(0).reshape(2, 2).sum(1)
        totals[1] += even.T @ pull[:, GEOMETRY:-ODD]
        totals[2] += odd.T @ pull[:, -ODD:]
    return totals


def descend(measures, classes, groups, poses, steps, rng):
    """Adam, with one step size for each matrix, and whole measures dropped at random."""
    weights = [np.float32([0.5, 0.3]), principal(measures[1], EVEN), principal(measures[2], ODD)]
    means, squares = [0.0] * 3, [0.0] * 3
    chance = np.bincount(groups)[groups] ** -0.5
    everyone = np.arange(len(classes))
    mates = [np.flatnonzero((classes == classes[i]) & (everyone != i)) for i in everyone]
    for step in range(steps):
        if step % -(-steps // ROUNDS) == 0:
            rivals = rivals_of(project(measures, weights), classes, groups)
            best_pose = np.full((len(classes), len(classes)), -1)
        anchors = rng.choice(everyone, ANCHORS, replace=False, p=chance / chance.sum())
        others = np.array(
            [
                np.r_[rng.choice(mates[i], MATES), rng.permutation(rivals[i])[:RIVALS]]
                for i in anchors
            ]
        )
        kept = [np.float32((rng.random((len(w), 1)) > DROPOUT) / (1 - DROPOUT)) for w in weights]
        kept[0] = np.float32(1)
        chosen = best_pose[anchors[:, None], others]
        slopes = gradients(
            [part[anchors] for part in measures],
            [part[others.ravel()] for part in measures],
            [w * keep for w, keep in zip(weights, kept, strict=True)],
            poses,
            chosen,
        )
        best_pose[anchors[:, None], others] = chosen
        rate = RATE * min(1, 2 * (1 - step / steps))
        rate *= (1 - 0.99 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
        for i, speed in enumerate((4, 1, 1)):
            slope = slopes[i] * kept[i]
            means[i] = 0.9 * means[i] + 0.1 * slope
            squares[i] = 0.99 * squares[i] + 0.01 * np.mean(slope**2)
            weights[i] -= speed * rate * means[i] / np.sqrt(squares[i])
    return weights


def main():
    given = arguments(__doc__, kind="silhouette", sets=[""], half=0, steps=240, output="")
    kind, plan, rng = KINDS[given.kind], PLANS[given.kind], np.random.default_rng(0)
    sets = given.sets if any(given.sets) else plan.sets
    measures, classes, groups = examples(given.data, sets, given.half, kind, plan, rng)
    centre = measures[1].mean((0, 1), np.float64)
    measures[1] -= centre  # the odd measures have mean 0 once mirror images are counted
    sizes = [np.sqrt((part**2).mean((0, 1), np.float64)) for part in measures[1:]]
    scales = [(size > 1e-5) / np.maximum(size, 1e-5) for size in sizes]
    measures[1] *= scales[0]
    measures[2] *= scales[1]
    poses = np.float32(point_poses(plan.invariance, kind.turns, EVEN, ODD))
    (position, tangent), even, odd = descend(measures, classes, groups, poses, given.steps, rng)
    even, odd = even * scales[0][:, None] / position, odd * scales[1][:, None] / position
    fitted = Projection(float(tangent / position), even, -centre @ even, odd)
    shipped = Path(silhouette.__file__).with_name(f"{given.kind}.npz")
    output = Path(given.output or shipped)
    np.savez(output, **dict(np.load(shipped)) | asdict(fitted))  # the margin is fitted apart
    print(f"Fitted on {len(classes):,} images of {len(set(classes))} classes: {output}")


if __name__ == "__main__":
    main()
