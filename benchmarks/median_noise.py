"""The two experiments of Ding and Xu's section 6: how well a prototype recovers a known truth.

    python benchmarks/median_noise.py DATA [--only random|characters] [--plots DIR]
        [--levels 5 30] [--share 0.2] [--seed 0]

DATA holds `chinese/<class>/<image>`. At noise level t, every point is displaced by a Gaussian
whose standard deviation on each axis is t x `--spread` x the truth's diameter. Errors are in
percent of that diameter. `--share` is the share of the truths to use.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import arguments, print_table
from matplotlib.figure import Figure
from median_peers import barycentre, class_folders, distances, quick_medoid, read_shapes
from scipy.spatial.distance import pdist, squareform

from indexer import Shape, median_point_set
from indexer.shapes import ink_clusters

LEVELS = (5, 10, 15, 20, 25, 30)
SAMPLES = 100
METHODS = ("median", "medoid", "POT")
MOST_PIECES = 4  # of one point of a random set
CHARACTER_POINTS = 30
TURN, SCALE, SHEAR, SHIFT = np.radians(30), 1.3, 0.3, 0.1  # the affine copies, either way


@dataclass(frozen=True)
class Experiment:
    title: str
    family: str
    queries: int  # for each truth
    truths: Callable[[np.random.Generator], list[Shape]]
    copy: Callable[[Shape, float, np.random.Generator], Shape]


def of_unit_diameter(points: np.ndarray, weights: np.ndarray) -> Shape:
    weights = weights / weights.sum()
    return Shape((points - weights @ points) / pdist(points).max(), weights)


def random_truth(rng: np.random.Generator) -> Shape:
    size = rng.integers(30, 61)
    return of_unit_diameter(rng.random((size, 2)), rng.uniform(0.5, 1.5, size))


def scattered(truth: Shape, sigma: float, rng: np.random.Generator) -> Shape:
    """Each point becomes several around it, which share its weight at random."""
    parents = np.arange(len(truth)).repeat(rng.integers(1, MOST_PIECES + 1, len(truth)))
    parts = rng.uniform(0.5, 1.5, len(parents))
    weights = parts * (truth.weights / np.bincount(parents, parts))[parents]
    return Shape(rng.normal(truth.points[parents], sigma), weights)


def affine_copy(truth: Shape, sigma: float, rng: np.random.Generator) -> Shape:
    order = rng.permutation(len(truth))
    angle, (wide, high) = rng.uniform(-TURN, TURN), SCALE ** rng.uniform(-1, 1, 2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = turn @ [[wide, rng.uniform(-SHEAR, SHEAR)], [0, high]]
    noisy = Shape(rng.normal(truth.points[order], sigma), truth.weights[order])
    return noisy.transformed(matrix, rng.uniform(-SHIFT, SHIFT, 2))


def characters(folder: Path, count: int) -> list[Shape]:
    firsts = [min(images.iterdir()) for images in class_folders(folder)[:count]]
    shapes = read_shapes(firsts, ink_clusters.recipe("none"), CHARACTER_POINTS)
    return [of_unit_diameter(shape.points, shape.weights) for shape in shapes]


def spacing(truth: Shape) -> float:
    """The mean distance from a point to its nearest neighbour."""
    return float(np.sort(squareform(pdist(truth.points)))[:, 1].mean())


def run_level(experiment: Experiment, sigma: float, seed: int) -> tuple[float, list, list]:
    """The truths' spacing; the inputs' error and each method's; each one's recognition error."""
    rng, family = np.random.default_rng(seed), experiment.family
    truths, prototypes, errors = experiment.truths(rng), [], []
    for truth in truths:
        copies = [experiment.copy(truth, sigma, rng) for _ in range(SAMPLES)]
        central = quick_medoid(copies, family, rng)
        median = median_point_set(copies, len(truth), family).shape
        built = [median, central, barycentre(copies, central, len(truth))]
        prototypes += built
        errors.append([distances(truth, copies, family).mean(), *distances(truth, built, family)])
    wrong = []
    for label, truth in enumerate(truths):
        for _ in range(experiment.queries):
            found = distances(experiment.copy(truth, sigma, rng), prototypes, family)
            wrong.append(found.reshape(len(truths), -1).argmin(axis=0) != label)
    gap = np.mean([spacing(truth) for truth in truths])
    return gap, list(100 * np.mean(errors, axis=0)), list(100 * np.mean(wrong, axis=0))


def run(
    experiment: Experiment, levels: Sequence[int], spread: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    construction, recognition = [], []

    def rows() -> Iterator[tuple]:
        for level in levels:
            sigma = level / 100 * spread
            gap, errors, wrong = run_level(experiment, sigma, 100 * seed + level)
            construction.append(errors)
            recognition.append(wrong)
            cells = [f"{x:.2f}" for x in errors] + [f"{x:.1f}" for x in wrong]
            yield f"{level}%", f"{2 * sigma / gap:.1f}", *cells

    print(f"{experiment.title}: construction error, % of the diameter, and recognition error, %\n")
    misread = (f"wrong: {name}" for name in METHODS)
    print_table(("noise", "2 sigma / spacing", "inputs", *METHODS, *misread), rows())
    return np.array(construction), np.array(recognition)


def plot(
    title: str, levels: Sequence[int], construction: np.ndarray, recognition: np.ndarray, path: Path
) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(levels, construction[:, 0], ":", color="grey", label="inputs")
    for axes, values in ((left, construction[:, 1:]), (right, recognition)):
        for name, marker, column in zip(METHODS, "os^", values.T, strict=True):
            axes.plot(levels, column, marker=marker, label=name)
        axes.set(xlabel="noise level, %", ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    left.set_ylabel("construction error, % of diameter")
    right.set_ylabel("recognition error, %")
    left.legend(frameon=False)
    figure.suptitle(title)
    figure.savefig(path, dpi=100)


def main() -> None:
    options = arguments(
        __doc__,
        only=["characters", "random"],
        plots="",
        levels=LEVELS,
        share=1.0,
        spread=0.5,
        seed=0,
    )
    sets, signs = (max(round(count * options.share), 1) for count in (10, 50))
    experiments = {
        "characters": Experiment(
            "Affine copies of Chinese characters", "affine", 5,
            lambda _: characters(options.data / "chinese", signs), affine_copy,
        ),
        "random": Experiment(
            "Random weighted sets", "none", 100,
            lambda rng: [random_truth(rng) for _ in range(sets)], scattered,
        ),
    }  # fmt: skip
    for name in options.only:
        experiment = experiments[name]
        results = run(experiment, options.levels, options.spread, options.seed)
        if options.plots:
            path = Path(options.plots, f"median-{name}.png")
            plot(experiment.title, options.levels, *results, path)


if __name__ == "__main__":
    main()
