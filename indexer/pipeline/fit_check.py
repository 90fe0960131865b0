"""Whether new weights should replace the old, judged by the items that were held back.

Each of those is a query among all the sample but its own copies. As in a search, the exact EMD
ranks a shortlist of the nearest sketches.
"""

from typing import NamedTuple

import numpy as np

from indexer.embeddings.protocol import embedding_of
from indexer.embeddings.sketcher import FIT_SAMPLE, Sketcher
from indexer.fitting.precision import average_precision_at
from indexer.pipeline.fit_sample import FitSample
from indexer.runtime.progress import Progress
from indexer.runtime.threads import map_threads, spans
from indexer.shapes.settings import Settings
from indexer.shapes.stack import Stack
from indexer.store.vectors import l1_distances

K = 10
BEYOND_CHANCE = 2.5  # standard errors
FEWEST_KEPT = 0.5  # the share of their first hits that items must keep, where there are no labels
BATCH = 256


class Verdict(NamedTuple):
    """Whether to take the new weights, and why. The scores are MAP@K, if there are labels."""

    accepted: bool
    reason: str
    before: float | None = None
    after: float | None = None


def judge(
    sample: FitSample, old: Settings, new: Settings, jobs: int | None, progress: Progress
) -> Verdict:
    """Compare two settings that differ in their weights."""
    before = _rankings(sample, old, jobs, progress, "Scoring the old weights")
    after = _rankings(sample, new, jobs, progress, "Scoring the new weights")
    return (_by_labels if sample.is_labelled else _without_labels)(sample, before, after)


def _by_labels(sample: FitSample, before: list[np.ndarray], after: list[np.ndarray]) -> Verdict:
    """On labels that have nothing to do with the shapes, the new score is higher half the time.
    So the hits must also be right more often than they would be by chance."""
    scores, excess = [], []
    queries = np.flatnonzero(sample.held).tolist()
    for query, *rankings in zip(queries, before, after, strict=True):
        same, others = sample.classes == sample.classes[query], _others(sample, query)
        if relevant := int(same[others].sum()):
            scores.append([average_precision_at(same[rows], relevant, K) for rows in rankings])
            excess.append(same[rankings[1]].mean() - relevant / len(others))
    if not scores:
        return Verdict(False, "the items held back have no classmates but their own copies")
    old, new = np.mean(scores, axis=0).tolist()
    if not _beyond_chance(np.array(excess)):
        return Verdict(False, "the labels go with the shapes no more than by chance", old, new)
    if old == 1:
        return Verdict(False, "they make no error on the items held back", old, new)
    if new <= old:
        return Verdict(False, "the new ones are no better on the items held back", old, new)
    fewer = f"{(new - old) / (1 - old):.0%} fewer errors on the items held back"
    doubt = "" if _beyond_chance(np.diff(scores)) else ", which are too few to rule out chance"
    return Verdict(True, f"they make {fewer}{doubt}", old, new)


def _beyond_chance(gains: np.ndarray) -> bool:
    """Whether the mean of the queries' gains is surely above 0. One query shows nothing."""
    count = len(gains)
    return count > 1 and bool(gains.mean() > BEYOND_CHANCE * gains.std(ddof=1) / np.sqrt(count))


def _without_labels(
    sample: FitSample, before: list[np.ndarray], after: list[np.ndarray]
) -> Verdict:
    """No score can be had. This catches only a fit that has gone astray."""
    kept = np.mean([np.isin(old, new).mean() for old, new in zip(before, after, strict=True)])
    share = f"the items held back keep {kept:.0%} of their first {K} hits"
    if kept < FEWEST_KEPT:
        return Verdict(False, f"under the new ones {share}, and no labels show that to be a gain")
    return Verdict(
        True, f"without labels no gain can be shown; all that was checked is that {share}"
    )


def _rankings(
    sample: FitSample, settings: Settings, jobs: int | None, progress: Progress, stage: str
) -> list[np.ndarray]:
    """The K nearest rows of each item that is held back."""
    recipe, queries = settings.recipe, np.flatnonzero(sample.held)
    total, parts = len(sample.inks) + len(queries), []
    for span in spans(len(sample.inks), BATCH):
        shapes = [recipe.describe(ink, settings.points) for ink in sample.inks[span]]
        parts.append(Stack.of(recipe, shapes).packed)
        progress(stage, span.stop, total)
    stack = Stack(recipe, settings.points, np.concatenate(parts))
    some = np.arange(0, len(stack), len(stack) // FIT_SAMPLE + 1)
    sketcher = Sketcher.fit(settings, stack.take(some))
    sketches = sketcher.sketch_stack(stack, jobs)
    shortlist = embedding_of(settings).shortlist(stack.points, recipe.dimensions)

    def nearest(query: int) -> np.ndarray:
        shape, rows = stack.shape(query), _others(sample, query)
        rough = l1_distances(sketcher.sketch(sketcher.embed(shape)), sketches).min(0)
        rows = rows[np.argsort(rough[rows], kind="stable")[:shortlist]]
        return rows[np.argsort(stack.distances(stack.probe(shape), rows, K), kind="stable")[:K]]

    rankings: list[np.ndarray] = []
    for span in spans(len(queries), BATCH // 8):
        rankings += map_threads(nearest, queries[span].tolist(), jobs)
        progress(stage, len(stack) + span.stop, total)
    return rankings


def _others(sample: FitSample, query: int) -> np.ndarray:
    return np.flatnonzero(sample.copies != sample.copies[query])
