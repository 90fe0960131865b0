"""The arrays of the `silhouette` preset's margin, in closed form, from scans of leaves.

The margin's measures are whitened by their spread within species, and reduced to their principal
components. Linear discriminants tell pixelated and traced copies from scans, and a regression
corrects the margins of such copies.
"""

import numpy as np
from copies import pixelated, small, traced, two_tone
from silhouettes import turned

from indexer.shapes.margin import Margin, margin_measures
from indexer.shapes.rim_features import outline_of
from indexer.shapes.silhouette import SILHOUETTE

AXES = 15
SHRINKAGE = 1.0  # added to each variance within species: a few hundred leaves give a noisy estimate
DISCRIMINANT_RIDGE, CORRECTION_RIDGE = 0.003, 30
USED = slice(-12)  # the last measures only show how coarse the ink is

# Where each kind of coarseness starts and where it is full: sides in pixels, or shares of the way
# from scans to copies.
SMALL, PIXELATED, POLYGONAL = (280, 84), (0.35, 0.75), (0.5, 1.0)


def measured(inks):
    return np.array([margin_measures(outline_of(i, SILHOUETTE.style), max(i.shape)) for i in inks])


def principal_axes(measures, labels):
    """Axes on which species vary alike, scaled so that the median margin lies 1 from the centre."""
    used = measures[:, USED]
    within = used - np.array([used[labels == label].mean(0) for label in labels])
    spread = within.std(0)
    variances, turn = np.linalg.eigh(np.cov((within / spread).T))
    whitening = turn / np.sqrt(variances + SHRINKAGE) / spread[:, None]
    leading = np.linalg.eigh(np.cov((used @ whitening).T))[1][:, : -AXES - 1 : -1]
    axes = np.zeros((measures.shape[1], AXES))
    axes[USED] = whitening @ leading
    axes[-1] = -np.median(measures @ axes, 0)
    return axes / np.median(np.linalg.norm(measures @ axes, axis=1))


def discriminant(scans, copies):
    """Fisher's direction, from 0 at the scans to 1 at the copies. It ignores the ink's size."""
    scans, copies = scans[:, :-2], copies[:, :-2]
    spread, gap = np.cov(scans.T) + np.cov(copies.T), copies.mean(0) - scans.mean(0)
    direction = np.linalg.solve(spread + DISCRIMINANT_RIDGE * np.diag(np.diag(spread)), gap)
    return np.r_[direction, 0, -scans.mean(0) @ direction] / (gap @ direction)


def ramp(direction, start, end):
    return np.r_[direction[:-1], direction[-1] - start] / (end - start)


def corrections_for(copies, errors, coarseness):
    """A ridge regression of the copies' errors on their measures times each kind of coarseness."""
    standard = np.diag(np.r_[1 / copies.std(0)[:-1], 3])  # the constant is held back less
    standard[-1, :-1] = -copies.mean(0)[:-1] / copies.std(0)[:-1]
    coarse = np.clip(copies @ coarseness, 0, 1)
    terms = (coarse[:, :, None] * (copies @ standard)[:, None]).reshape(len(copies), -1)
    gram = terms.T @ terms + CORRECTION_RIDGE * np.eye(terms.shape[1])
    return standard @ np.linalg.solve(gram, terms.T @ errors).reshape(coarse.shape[1], -1, AXES)


def margin_of(inks, labels, rng):
    posed = [turned(ink, rng.uniform(0, 360)) for ink in inks]
    scans = measured(inks + posed)
    axes = principal_axes(scans, np.r_[labels, labels])

    def copied(make, least, most):
        sizes = np.exp(rng.uniform(*np.log([least, most]), len(inks))).astype(int).tolist()
        either = [pair[rng.integers(2)] for pair in zip(inks, posed, strict=True)]
        return measured(map(make, either, sizes))

    soft, hard = copied(small, 56, 256), copied(two_tone, 56, 256)
    blocky, polygons = copied(pixelated, 48, 160), copied(traced, 50, 220)
    coarseness = np.c_[
        ramp(np.eye(len(axes))[-2], *np.log(SMALL)),
        ramp(discriminant(scans, blocky), *PIXELATED),
        ramp(discriminant(scans, polygons), *POLYGONAL),
    ]
    versions = np.array([scans[: len(inks)], soft, hard, blocky, polygons])
    errors = np.concatenate((versions[0] - versions) @ axes)
    corrections = corrections_for(np.concatenate(versions), errors, coarseness)
    return Margin(axes, coarseness, corrections, weight=0.0)
