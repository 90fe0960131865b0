"""Beside peers that have learned too: a small CNN fitted on our data, and DINOv2-small.

    pip install '.[peers]'
    python benchmarks/learned_peers.py DATA [--images 2000] [--peers hog cnn] [--sets ...]
    python benchmarks/learned_peers.py DATA --images 400 --peers hog cnn dinov2

All search the same seeded sample of the images that no fit saw. A peer that can be read in two ways
gets the better score on each set. The fitted networks and the peers' errors are kept in --work, so
a later run takes only our own time, and needs no PyTorch. Empty it after changing a peer.
"""

import json
import tempfile
import zlib
from functools import cache
from math import isqrt
from pathlib import Path

import hog
import numpy as np
import one_shot
import writing_sets
from harness import arguments, copied, print_table
from icons import dinov2_vectors
from inputs import TRUE_POLARITY
from PIL import Image
from silhouettes import query_scores

from indexer.reading.decode import decode
from indexer.segmentation.foreground import find_foreground
from indexer.shapes.silhouette import SILHOUETTE
from retrieval import Index

SILHOUETTES, HALVED = ("leaves", "mpeg7", "kimia99"), ("leaves", "mpeg7")
ONE_SHOT = "one-shot"
WHOLE_CLASS = 20  # images
TITLES = {"hog": "HOG", "cnn": "CNN", "dinov2": "DINOv2"}


def files_of(data, name, *, fitted):
    """The images of a set that our weights and the CNN were fitted on, or all the others."""
    if name not in SILHOUETTES:
        return writing_sets.files_of(data, name, fitted=fitted)
    folders = enumerate(sorted((data / name).iterdir()))
    wanted = (one for place, one in folders if fitted == (name in HALVED and place % 2 == 0))
    return [file for folder in wanted for file in sorted(folder.iterdir())]


def sample_of(files, most):
    """Up to `most` images, as many of each class. Classes are dropped rather than cut short."""
    rng, classes = np.random.default_rng(0), {}
    for file in files:
        classes.setdefault(file.parent, []).append(file)
    fewest = min(WHOLE_CLASS, isqrt(most))
    each = min(max(most // len(classes), fewest), max(map(len, classes.values())))
    chosen = rng.permutation(list(classes))[: most // each]
    return sorted(file for name in chosen for file in rng.permutation(classes[name])[:each])


def kind_of(name):
    return "silhouette" if name in SILHOUETTES else "writing"


def inks_of(files, name):
    """The peers that learn are given our own ink, so that only the descriptions differ."""
    if name not in SILHOUETTES:
        return [writing_sets.ink_of(file) for file in files]
    options = {"detail": SILHOUETTE.detail, "polarity": TRUE_POLARITY[name]}
    return [find_foreground(decode(file), **options).ink for file in files]


def cosine_distances(vectors):
    """From (count, poses, d), after taking out the mean: the least over one side's poses."""
    vectors = vectors - vectors.mean(axis=(0, 1))
    unit = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return 1 - np.max([pose @ unit[:, 0].T for pose in unit.swapaxes(0, 1)], axis=0)


def by_hog(given, name, files):
    light = hog.has_light_background(files)
    vectors = np.array([hog.features(file, light) for file in files])
    squares = (vectors**2).sum(1)
    return {"HOG": squares[:, None] + squares - 2 * vectors @ vectors.T}


@cache
def fitted_part(data):
    def read(name):
        files = files_of(data, name, fitted=True)
        return inks_of(files, name), np.array([file.parent.name for file in files])

    return read


def by_cnn(given, name, files):
    import cnn

    network = cnn.network_for(kind_of(name), given.work, fitted_part(given.data))
    readings = cnn.vectors(network, inks_of(files, name), kind_of(name))
    return {key: cosine_distances(vectors) for key, vectors in readings.items()}


def by_dinov2(given, name, files):
    images = [Image.fromarray(np.dstack([0 * ink] * 3 + [ink])) for ink in inks_of(files, name)]
    readings = dinov2_vectors(images)
    return {key: cosine_distances(vectors[:, None]) for key, vectors in readings.items()}


PEERS = {"hog": by_hog, "cnn": by_cnn, "dinov2": by_dinov2}


def retrieval_error(apart, files):
    """1 - MAP@10, leave-one-out."""
    labels = np.unique([file.parent.name for file in files], return_inverse=True)[1]
    rankings = np.argsort(apart + np.diag(np.full(len(files), np.inf)), axis=1)[:, :-1]
    return 1 - float(query_scores(rankings, labels)[:, 1].mean())


def one_shot_error(apart, files):
    """The share of queries whose nearest example, within their own run, is wrong."""
    places = np.arange(len(files)).reshape(len({file.parents[1] for file in files}), 2, -1)
    nearest = apart[places[:, 0, :, None], places[:, 1, None, :]].argmin(-1)
    return float(np.mean(nearest != np.arange(places.shape[-1])))


def runs_of(data):
    return sorted((data / ONE_SHOT).glob("run*"))


def scored_files(given, name):
    """A one-shot run's files are its queries, and then the right answer of each."""
    if name != ONE_SHOT:
        return sample_of(files_of(given.data, name, fitted=False), given.images)
    sides = (
        side for run in runs_of(given.data) for side in zip(*one_shot.trials(run), strict=True)
    )
    return [file for side in sides for file in side]


def peer_error(given, peer, name, files):
    """The error of the peer's better reading."""
    listed = " ".join(file.relative_to(given.data).as_posix() for file in files)
    kept = given.work / f"{peer}-{name}-{zlib.crc32(listed.encode()):08x}.json"
    if not kept.exists():
        error = one_shot_error if name == ONE_SHOT else retrieval_error
        readings = PEERS[peer](given, name, files)
        kept.write_text(json.dumps({key: error(apart, files) for key, apart in readings.items()}))
    return min(json.loads(kept.read_text()).values())


def own_error(given, name, files, scratch):
    if name == ONE_SHOT:
        runs = runs_of(given.data)
        return np.mean(
            [one_shot.errors(run, scratch, given.weights, given.jobs)[0] for run in runs]
        )
    preset = "silhouette" if name in SILHOUETTES else "handwriting"
    options = {"preset": preset, "weights": given.weights, "prototypes": False, "jobs": given.jobs}
    index = Index.build(copied(files, scratch / "sample"), scratch / "index", **options)
    return 1 - index.evaluate()[0].map_at_k


def row(given, name):
    files = scored_files(given, name)
    peers = {peer: peer_error(given, peer, name, files) for peer in given.peers}
    with tempfile.TemporaryDirectory() as scratch:
        own = own_error(given, name, files, Path(scratch))
    share = f"{own / peers['cnn']:.2f}" if peers.get("cnn") else None
    return name, len(files), *(f"{error:.4f}" for error in (*peers.values(), own)), share


if __name__ == "__main__":
    sets = (*writing_sets.SETS, *SILHOUETTES, ONE_SHOT)
    given = arguments(
        __doc__, sets=sets, images=2000, peers=["hog", "cnn"], weights="default", jobs=1
    )
    print("Errors: 1 - MAP@10, and for one-shot the share of wrong answers.\n")
    titles = [TITLES[peer] for peer in given.peers]
    header = ["set", "images", *titles, "shapemover", "as a share of the CNN's"]
    print_table(header, (row(given, name) for name in given.sets))
