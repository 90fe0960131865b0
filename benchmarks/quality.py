"""Leave-one-out retrieval and 5-fold recognition under default settings, beside the peers."""

import descriptors
import hog
import numpy as np
from harness import arguments, print_table
from silhouettes import by_vectors, query_scores

from retrieval import Index

HANDWRITING = (
    "persian-undotted",
    "persian-letters",
    "persian-digits",
    "mnist",
    "omniglot",
    "chinese",
)
SILHOUETTES = ("mpeg7", "kimia99", "leaves")
RECALL_QUERIES, RECOGNISED, DEEPEST = 500, 4000, 100


def peer_scores(vectors, labels):
    """MAP@10 and the bull's-eye of a flat L2 index, by the project's own definitions."""
    codes = np.unique(labels, return_inverse=True)[1]
    eye, precision = query_scores(by_vectors(vectors, DEEPEST), codes).mean(0).tolist()
    return precision, eye


def hog_scores(source):
    files = sorted(source.glob("*/*"))
    return peer_scores(hog.all_features(files), [file.parent.name for file in files])


def recall(index):
    return index.evaluate(sample=RECALL_QUERIES, recall=True)[0].recall


def handwriting_row(source, work, peer):
    index = Index.build(source, work / source.name)
    (plain,) = index.evaluate()
    (by_prototype,) = index.evaluate(methods="prototype", sample=RECOGNISED)
    return (
        source.name,
        index.info().points,
        peer[0],
        plain.map_at_k,
        f"{(1 - plain.map_at_k) / (1 - peer[0]):.2f}",
        recall(index),
        plain.precision_at_1,
        1 - by_prototype.recognition_error,
    )


def silhouette_rows(source, work, peer):
    index = Index.build(source, work / source.name, preset="silhouette")
    members = index.members()
    inks, labels = [index.stored_ink(m.id) for m in members], [m.label for m in members]
    peers = [
        peer_scores([describe(ink) for ink in inks], labels)
        for describe in (descriptors.hu_moments, descriptors.elliptic_fourier)
    ]
    ours = [index.evaluate(diffuse=diffuse)[0] for diffuse in (False, True)]
    columns = [*peers, peer, *((score.map_at_k, score.bullseye) for score in ours)]
    yield source.name, "MAP@10", *(scores[0] for scores in columns), recall(index)
    yield None, "bull's-eye", *(scores[1] for scores in columns), None


if __name__ == "__main__":
    given = arguments(__doc__, sets=HANDWRITING + SILHOUETTES)
    hogs = {name: hog_scores(given.data / name) for name in given.sets}
    print_table(
        [
            "set",
            "points",
            "HOG",
            "shapemover",
            "errors, as a share of HOG's",
            "recall",
            "P@1",
            "nearest prototype",
        ],
        (
            handwriting_row(given.data / n, given.work, hogs[n])
            for n in hogs
            if n not in SILHOUETTES
        ),
    )
    print_table(
        ["set", "score", "Hu", "elliptic Fourier", "HOG", "shapemover", "`--diffuse`", "recall"],
        (
            row
            for name in hogs
            if name in SILHOUETTES
            for row in silhouette_rows(given.data / name, given.work, hogs[name])
        ),
    )
