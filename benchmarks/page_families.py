"""Families of real words for fitting, found on bare pages and grouped with no labels."""

from pathlib import Path

import numpy as np
from synthetic_words import COPIES, WORDS, rewritten

from indexer.reading.decode import decode
from indexer.segmentation.page import Page
from indexer.segmentation.words import find_words
from indexer.shapes.recipe import Recipe
from indexer.shapes.stack import Stack
from indexer.shapes.words import POINTS

SHORTLIST, NEAR, RIVALS = 40, 12, 120
MATES = 4  # two words are taken for the same if each is among so many nearest of the other
SUREST = 0.6  # and the pair is among this share of such pairs that stand out most


def page_words(folder: Path) -> list[np.ndarray]:
    """The ink of each word on the pages in `folder`."""
    pages = (Page.of(decode(path, whole=True)) for path in sorted(folder.iterdir()))
    return [word.ink for page in pages for word in find_words(page) if not word.alternative]


def pair_up(inks: list[np.ndarray], recipe: Recipe) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which pairs are surely the same word and which may be, and each word's likely rivals."""
    shapes = [recipe.shape_of(ink, POINTS) for ink in inks]
    stack, count = Stack.of(recipe, shapes), len(shapes)
    means = np.array(
        [s.points[:, 2:].reshape(8, -1, recipe.dimensions - 2).mean(1) for s in shapes]
    )
    means = (means - means.mean(0)).reshape(count, -1).astype(np.float32)
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    rivals = np.argsort(-means @ means.T, axis=1)[:, 1 : RIVALS + 1]
    rank, cost = np.full((count, count), SHORTLIST, np.uint8), np.ones((count, count), np.float32)
    for i, rows in enumerate(rivals[:, :SHORTLIST]):
        distances = stack.distances(stack.probe(shapes[i]), rows, SHORTLIST)
        rank[i, rows[distances.argsort()]] = np.arange(SHORTLIST)
        cost[i, rows] = distances / np.sqrt(np.median(distances) + 1e-9)
    rank, cost = np.maximum(rank, rank.T), cost + cost.T
    mates = (rank < MATES) & (cost < np.quantile(cost[rank < MATES], SUREST))
    near = ((rank < NEAR) | np.eye(count, dtype=bool)).astype(np.float32)
    return mates, near @ near > 0, rivals


def page_families(
    inks: list[np.ndarray], recipe: Recipe, count: int, rng: np.random.Generator
) -> list[list[np.ndarray]]:
    """`count` families, each of words that look alike and are not the same, with their mates."""
    mates, linked, rivals = pair_up(inks, recipe)
    paired = mates.any(1)
    families = []
    for seed in rng.choice(np.flatnonzero(paired), count):
        chosen, barred = [seed], linked[seed].copy()
        for other in [*rng.permutation(rivals[seed]), *rng.choice(len(inks), RIVALS)]:
            if len(chosen) < WORDS and not barred[other] and (paired[other] or rng.random() < 0.3):
                chosen.append(other)
                barred |= linked[other]
        family = []
        for word in chosen:
            copies = [word]
            while len(copies) < COPIES:  # a walk, which reaches the mates of mates
                onward = np.setdiff1d(np.flatnonzero(mates[copies[-1]]), copies)
                copies.append(rng.choice(onward) if len(onward) else word)
            family += [
                rewritten(inks[i], rng) if i in copies[:at] or rng.random() < 0.3 else inks[i]
                for at, i in enumerate(copies)
            ]
        if len(chosen) == WORDS:
            families.append(family)
    return families
