"""What `fit` gains on images that no fit saw, and how long it takes.

    python benchmarks/fitting.py DATA [--experiments mnist omniglot] [--jobs 2]

Each experiment indexes one part of a set, fits on it and exports the weights. Another part is then
indexed and scored leave-one-out, with the weights from before and with those. Errors are 1 - MAP.
"""

import csv
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from harness import arguments, fresh, print_table, timed

from retrieval import Index

Item = dict[str, str]  # a row of a label file, with a path from the set's folder
Parts = tuple[list[Item], list[Item]]  # those to fit on, and those to score


def alternate(items: list[Item]) -> Parts:
    """Every other item, and the rest."""
    return items[::2], items[1::2]


def drawn(fitted: int, scored: int, items: list[Item]) -> Parts:
    """Two seeded samples that share no item."""
    mixed = [items[at] for at in np.random.default_rng(0).permutation(len(items))]
    return mixed[:fitted], mixed[fitted : fitted + scored]


def mislabelled(share: float, split: Callable[[list[Item]], Parts], items: list[Item]) -> Parts:
    """A share of the items to fit on take the label of another class."""
    (taught, scored), rng = split(items), np.random.default_rng(0)
    labels = {item["label"] for item in taught}
    for at in rng.choice(len(taught), round(share * len(taught)), replace=False):
        taught[at] = taught[at] | {"label": rng.choice(sorted(labels - {taught[at]["label"]}))}
    return taught, scored


def in_pairs(items: list[Item]) -> Parts:
    """Half the items, of which only two of each class are fitted on."""
    taught, scored = alternate(items)
    classes = {}
    for item in taught:
        classes.setdefault(item["label"], []).append(item)
    return [item for members in classes.values() for item in members[:2]], scored


def first_pages(count: int, items: list[Item]) -> Parts:
    """The items on the first few pages, and the rest."""
    pages = sorted({item["path"] for item in items})[:count]
    return [i for i in items if i["path"] in pages], [i for i in items if i["path"] not in pages]


def numbered(split: Callable[[list[Item]], Parts], items: list[Item]) -> Parts:
    """Each label is replaced by a number, which says nothing of how a word is spelled."""
    numbers: dict[str, int] = {}
    return split([i | {"label": str(numbers.setdefault(i["label"], len(numbers)))} for i in items])


@dataclass(frozen=True)
class Experiment:
    """A set, how it is parted, and options for `Index.build`, `fit` and `evaluate`.

    boxes: the label file that names the items on the set's pages, if they are not whole images.
    """

    name: str
    split: Callable[[list[Item]], Parts] = alternate
    boxes: str | None = None
    build: dict = field(default_factory=lambda: {"preset": "handwriting"})
    weights: str = "default"
    use_labels: bool = True
    full_map: bool = False


PERSIAN = Experiment("persian-letters", partial(drawn, 1500, 2000), weights="open")
# The default weights of these two presets have seen the sets, so they start from the open ones.
LEAVES = Experiment("leaves", build={"preset": "silhouette"}, weights="open")
WASHINGTON = Experiment(
    "washington", partial(first_pages, 5), "words.csv", {"preset": "words"}, "open", full_map=True
)
GREEK = replace(WASHINGTON, name="greek")
ICONS = Experiment("icons", build={"preset": "artwork"})
EXPERIMENTS = {
    "mnist": Experiment("mnist"),
    "omniglot": Experiment("omniglot"),
    "fraktur-glyphs": Experiment("fraktur", boxes="glyphs.csv"),
    "persian-open": PERSIAN,
    "persian-open-5%-wrong": replace(PERSIAN, split=partial(mislabelled, 0.05, PERSIAN.split)),
    "persian-open-unlabelled": replace(PERSIAN, split=partial(drawn, 2000, 2000), use_labels=False),
    "persian-open-mirror": replace(PERSIAN, build=PERSIAN.build | {"invariance": "mirror"}),
    "omniglot-classes-of-two": Experiment("omniglot", in_pairs),
    "omniglot-unlabelled": Experiment("omniglot", use_labels=False),
    "mnist-unlabelled": Experiment("mnist", use_labels=False),
    "mnist-2000": Experiment("mnist", partial(drawn, 2000, 5000)),
    "leaves": LEAVES,
    "washington": WASHINGTON,
    "greek-numbered": replace(GREEK, split=partial(numbered, GREEK.split)),
    "greek-unlabelled": replace(GREEK, use_labels=False),
    "icons": ICONS,
    "omniglot-as-artwork": replace(ICONS, name="omniglot"),
}


def items_of(data: Path, experiment: Experiment) -> tuple[Path, list[Item]]:
    """The folder of the set's images, and its labelled items."""
    folder = data / experiment.name
    if experiment.boxes:
        with (folder / experiment.boxes).open(encoding="utf-8", newline="") as file:
            return folder / "pages", [item for item in csv.DictReader(file) if item["label"]]
    files = sorted(folder.glob("*/*"))
    return folder, [{"path": f"{f.parent.name}/{f.name}", "label": f.parent.name} for f in files]


def laid_out(images: Path, items: list[Item], folder: Path) -> Path:
    """Copy the images of `items` to `folder`/images, and return their label file."""
    for path in {item["path"] for item in items}:
        (folder / "images" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(images / path, folder / "images" / path)
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(items[0]))
        writer.writeheader()
        writer.writerows(items)
    return folder / "labels.csv"


def row(name: str, data: Path, work: Path, jobs: int) -> tuple:
    experiment, work = EXPERIMENTS[name], fresh(work / "fitting")
    images, items = items_of(data, experiment)
    taught, scored = experiment.split(items)
    first, second = laid_out(images, taught, work / "fit"), laid_out(images, scored, work / "score")

    def build(labels, weights, **more):
        options = experiment.build | {"labels": labels, "weights": weights, "jobs": jobs} | more
        return Index.build(labels.with_name("images"), fresh(labels.with_name("index")), **options)

    def score(weights):
        (found,) = build(second, weights, prototypes=False).evaluate(full_map=experiment.full_map)
        return found.map if experiment.full_map else found.map_at_k

    before = score(experiment.weights)
    index, building = timed(build, first, experiment.weights)
    report, fitting = timed(index.fit, use_labels=experiment.use_labels, export=work / "fitted.npz")
    after = score(work / "fitted.npz") if report.changed else before
    fewer = f"{(after - before) / (1 - before):.0%}" if report.changed else "weights not kept"
    times = f"{building:.1f} s", f"{fitting:.1f} s"
    return (
        name,
        f"{len(taught):,}",
        f"{len(scored):,}",
        f"{before:.4f}",
        f"{after:.4f}",
        fewer,
        *times,
    )


if __name__ == "__main__":
    given = arguments(__doc__, experiments=list(EXPERIMENTS), jobs=2)
    print_table(
        ["experiment", "fitted on", "scored", "before", "after", "fewer errors", "build", "fit"],
        (row(name, given.data, given.work, given.jobs) for name in given.experiments),
    )
