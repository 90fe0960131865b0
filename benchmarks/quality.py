"""Leave-one-out retrieval and 5-fold recognition under default settings, beside the peers."""

import descriptors
import faiss
import hog
import numpy as np
from harness import arguments, print_table

from retrieval import Index
from retrieval.evaluation import metrics

HANDWRITING = (
    "persian-undotted",
    "persian-letters",
    "persian-digits",
    "mnist",
    "omniglot",
    "chinese",
)
SILHOUETTES = ("mpeg7", "kimia99", "leaves")
K, RECALL_QUERIES, RECOGNISED, DEEPEST = 10, 500, 4000, 100


def peer_scores(vectors, labels):
    """MAP@10 and the bull's-eye of a flat L2 index, by the project's own definitions."""
    vectors = np.ascontiguousarray(vectors, np.float32)
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    _, found = faiss.knn(vectors, vectors, min(DEEPEST, len(vectors)))
    precisions, eyes = [], []
    for query, rows in enumerate(found):
        hits, relevant = codes[rows[rows != query]] == codes[query], sizes[codes[query]] - 1
        precisions.append(metrics.average_precision_at(hits, relevant, K))
        eyes.append(metrics.bullseye(hits, relevant, member=True))
    return float(np.mean(precisions)), float(np.mean(eyes))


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
