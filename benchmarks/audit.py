"""What `audit` finds of faults planted in real sets, beside HOG and a difference hash.

`--parts` chooses among labels, copies, drawings and strays; `matrix` times the distance matrix.
"""

import csv
import shutil
from collections import Counter
from itertools import combinations
from math import comb

import faiss
import hog
import numpy as np
from harness import arguments, copied, fresh, print_table, timed
from PIL import Image
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from retrieval import Index
from retrieval.audit import audit
from retrieval.reports.matrix import distance_matrix

CHANGED = 0.02
VOTERS = 10
SCALES, QUALITIES = (0.5, 2.0), (30, 90)
FILTERS = ("NEAREST", "BILINEAR", "BICUBIC", "LANCZOS")
# A set, how many of its images to take, how many of those get copies, and how many each.
PLANTINGS = (("omniglot", None, 300, 1), ("omniglot", 500, 450, 3), ("mnist", 3000, 300, 1))
STRAYS, STRAY_HOSTS = 20, 2000
MATRIX_SIZE = 1000


def files_of(given, name, count=None):
    files = sorted((given.data / name).glob("*/*"))
    return [files[at] for at in sorted(np.random.default_rng(0).permutation(len(files))[:count])]


def gathered(files, folder):
    """Copy files into a new folder, each under its class."""
    return sorted(copied(files, folder).glob("*/*"))


def indexed(given, source, **options):
    directory = fresh(given.work / "audit-index")
    return Index.build(source, directory, prototypes=False, jobs=given.jobs or None, **options)


def hog_doubts(files, labels):
    """The images in order of how few of their nearest HOG neighbours share their label."""
    features = hog.all_features(files)
    neighbours = faiss.knn(features, features, VOTERS + 1)[1][:, 1:]
    return np.argsort(
        (labels[neighbours] == labels[:, None]) @ (1 / np.arange(1, VOTERS + 1) ** 0.5)
    )


def labels_row(given, name):
    files, rng = files_of(given, name), np.random.default_rng(given.seed)
    paths = [f"{file.parent.name}/{file.name}" for file in files]
    classes, codes = np.unique([file.parent.name for file in files], return_inverse=True)
    changed = rng.choice(len(files), round(CHANGED * len(files)), replace=False)
    truth = {paths[at]: classes[codes[at]] for at in changed}
    codes[changed] = (codes[changed] + rng.integers(1, len(classes), len(changed))) % len(classes)
    with (given.work / "changed.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label"), *zip(paths, classes[codes], strict=True)])
    index = indexed(given, given.data / name, labels=file.name)
    found = audit(index, top=len(files))
    top = [wrong for wrong in found.wrong_labels[: len(changed)] if wrong.path in truth]
    listed = [wrong.path in truth for wrong in found.wrong_labels if wrong.chance >= 0.5]
    return (
        name,
        len(changed),
        len(top) / len(changed),
        np.isin(hog_doubts(files, codes)[: len(changed)], changed).mean(),
        np.mean([wrong.suggested == truth[wrong.path] for wrong in top]),
        f"{len(listed)} ({sum(listed)})",
        len(found.duplicates),
    )


def plant_copy(file, target, rng):
    scale = np.exp(rng.uniform(*np.log(SCALES)))
    image = Image.open(file).convert("L")
    size = [round(scale * side) for side in image.size]
    image = image.resize(size, Image.Resampling[rng.choice(FILTERS)])
    image.save(target, quality=int(rng.integers(*QUALITIES, endpoint=True)))


def pair_scores(groups, origins):
    """Precision and recall over the pairs of images that share a group."""
    true, found, both = (
        sum(comb(size, 2) for size in Counter(keys).values())
        for keys in (origins, groups, zip(groups, origins, strict=True))
    )
    return both / max(found, 1), both / true


def hash_scores(files, origins):
    """The scores of a 256-bit difference hash, at the threshold that suits it best."""
    small = np.array([Image.open(file).convert("L").resize((17, 16)) for file in files], int)
    bits = (np.diff(small) > 8).reshape(len(files), -1)
    apart = cdist(bits, bits, "hamming") * bits.shape[1]
    groups = (connected_components(apart <= most)[1] for most in range(16))
    return max((pair_scores(each, origins) for each in groups), key=min)


def copies_row(given, name, count, with_copies, each):
    rng, folder = np.random.default_rng(given.seed), given.work / "audit-images"
    originals = gathered(files_of(given, name, count), folder)
    for file in rng.choice(originals, with_copies, replace=False):
        for number in range(each):
            plant_copy(file, file.with_name(f"{file.stem}.{number}.jpg"), rng)
    files = sorted(folder.glob("*/*"))
    origins = [(file.parent.name, file.name.split(".")[0]) for file in files]
    found = audit(indexed(given, folder), only="duplicates").duplicates
    first = {folder / copy.path: folder / g.images[0].path for g in found for copy in g.images}
    scores = pair_scores([first.get(file, file) for file in files], origins)
    return (
        name,
        f"{len(originals):,}",
        f"{with_copies} x {each}",
        *scores,
        *hash_scores(files, origins),
    )


def drawings_row(given, name):
    """In a set without planted copies, the groups whose stored inks are not all the very same."""
    index = indexed(given, given.data / name)
    found = audit(index, only="duplicates").duplicates
    doubtful = [
        " = ".join(copy.path for copy in group.images)
        for group in found
        if len({index.stored_ink(copy.id).tobytes() for copy in group.images}) > 1
    ]
    return name, len(index), len(found), "; ".join(doubtful)


def shared_row(given, name):
    """Index half of a set, and audit it against the other half and copies of some of the first."""
    rng, files = np.random.default_rng(given.seed), files_of(given, name, 2000)
    inside = gathered(files[::2], given.work / "audit-images")
    gathered(files[1::2], other := given.work / "audit-other")
    truth = set()
    for number, file in enumerate(rng.choice(inside, 200, replace=False)):
        plant_copy(file, other / f"{number}.jpg", rng)
        truth.add((f"{number}.jpg", f"{file.parent.name}/{file.name}"))
    found = audit(indexed(given, inside[0].parents[1]), against=other, only="shared").shared
    right = len(truth & {(pair.path, pair.copy.path) for pair in found})
    return name, right / len(found), right / len(truth)


def strays_row(given, name, foreign):
    folder = given.work / "audit-images"
    gathered(files_of(given, name, STRAY_HOSTS), folder)
    for number, file in enumerate(files_of(given, foreign, STRAYS)):
        shutil.copy(file, folder / f"stray-{number}{file.suffix}")
    found = audit(indexed(given, folder), only="outliers").outliers
    return name, foreign, len(found), sum(odd.label is None for odd in found)


def matrix_row(given):
    import ot

    files = gathered(files_of(given, "mnist", MATRIX_SIZE), given.work / "audit-images")
    index = indexed(given, files[0].parents[1])
    distance_matrix(index, label=files[0].parent.name)
    found, seconds = timed(distance_matrix, index)
    points = [index.stored_shape(member.id).points for member in found.members[:60]]
    pairs = list(combinations(range(len(points)), 2))
    peer, slow = timed(lambda: [ot.emd2([], [], cdist(points[i], points[j])) for i, j in pairs])
    error = np.abs(found.distances[*np.transpose(pairs)] - peer).max()
    return len(files), 1e6 * seconds / comb(len(files), 2), 1e6 * slow / len(pairs), f"{error:.0e}"


def main():
    given = arguments(
        __doc__,
        parts=("labels", "copies", "drawings", "strays"),
        sets=("persian-digits", "omniglot"),
        seed=0,
        jobs=0,
    )
    if "labels" in given.parts:
        header = ["set", "changed", "in a list of that length", "HOG", "right suggestion"]
        header += ["default list (changed)", "groups of duplicates"]
        print_table(header, (labels_row(given, name) for name in given.sets))
    if "copies" in given.parts:
        header = ["set", "images", "copies", "precision", "recall", "hash precision", "hash recall"]
        print_table(header, (copies_row(given, *planting) for planting in PLANTINGS))
        print_table(["`--against`", "precision", "recall"], [shared_row(given, "omniglot")])
    if "drawings" in given.parts:
        sets = ("icon-sets/tabler", "emoji", "icons")
        header = ["set", "images", "groups of duplicates", "those whose pixels differ"]
        print_table(header, (drawings_row(given, name) for name in sets))
    if "strays" in given.parts:
        pairs = (("persian-digits", "omniglot"), ("mnist", "chinese"), ("omniglot", "kimia99"))
        header = ["set", f"{STRAYS} strays from", "listed", "strays listed"]
        print_table(header, (strays_row(given, *pair) for pair in pairs))
    if "matrix" in given.parts:
        header = ["images", "`matrix`, us a pair", "POT on one core", "largest difference"]
        print_table(header, [matrix_row(given)])


if __name__ == "__main__":
    main()
