"""The ways in which a class is written: k-means clusters of one vector for each member."""

import numpy as np

MOST_STYLES = 8
MEMBERS_A_STYLE = 5  # on average, at least: a median of fewer is little better than a member
WORTHWHILE = 0.02  # the share of the variance that each further style must explain
LLOYD_ROUNDS = 12


def find_styles(
    vectors: np.ndarray, count: int | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """The rows of each cluster, nearest its centre first. None is empty.

    Clusters are added one at a time, by splitting the widest. There are `count`, unless fewer
    rows differ. If it is None, the number is the one that explains most for what it costs.
    """
    vectors = vectors - vectors.mean(axis=0)
    most = count or min(MOST_STYLES, max(len(vectors) // MEMBERS_A_STYLE, 1))
    labels, gaps = np.zeros(len(vectors), np.intp), np.square(vectors).sum(axis=1)
    found = [(labels, gaps)]
    while len(found) < most:
        split = _split(vectors, labels, gaps, rng)
        if split is None:
            break
        labels, gaps = _lloyd(vectors, split)
        found.append((labels, gaps))
    if count is None:
        labels, gaps = min(found, key=lambda clustering: _price(*clustering))
    order = np.argsort(gaps, kind="stable")
    return [order[labels[order] == style] for style in range(labels.max() + 1)]


def _price(labels: np.ndarray, gaps: np.ndarray) -> float:
    """The unbiased variance within clusters, raised for each of them."""
    count = labels.max() + 1
    return gaps.sum() / max(len(gaps) - count, 1) / (1 - WORTHWHILE) ** count


def _split(
    vectors: np.ndarray, labels: np.ndarray, gaps: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """Cut the widest cluster that can be cut, across its longest axis."""
    for widest in np.argsort(-np.bincount(labels, gaps)):
        rows = np.flatnonzero(labels == widest)
        centred = vectors[rows] - vectors[rows[0]]
        if not centred.any():
            continue
        centred -= centred.mean(axis=0)
        along = rng.standard_normal(len(rows)).astype(vectors.dtype)
        for _ in range(LLOYD_ROUNDS):  # power iteration
            along = centred @ (along @ centred)
            along /= np.abs(along).max()
        labels = labels.copy()
        labels[rows[along > 0]] = labels.max() + 1
        return labels
    return None


def _lloyd(vectors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Better labels, with no cluster emptied, and each row's squared distance to its centre."""
    count = labels.max() + 1
    for _ in range(LLOYD_ROUNDS):
        members = (labels == np.arange(count)[:, None]).astype(vectors.dtype)
        centres = members @ vectors / members.sum(axis=1, keepdims=True)
        nearest = (np.square(centres).sum(axis=1) / 2 - vectors @ centres.T).argmin(axis=1)
        if (nearest == labels).all() or not np.bincount(nearest, minlength=count).all():
            break
        labels = nearest
    return labels, np.square(vectors - centres[labels]).sum(axis=1)
