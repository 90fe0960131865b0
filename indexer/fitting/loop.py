"""The training loop, which fits a user's weights and the shipped ones alike."""

from collections.abc import Sequence

import numpy as np

from indexer.fitting.batches import Source
from indexer.fitting.loss import ranking_loss
from indexer.fitting.model import Model, Schedule
from indexer.fitting.optimiser import Optimiser
from indexer.runtime.progress import Progress, silent

STAGE = "Fitting"
WARM_UP = 20  # steps
COOLING = 2 / 3  # the last share of the steps, over which the rate falls to 0
PASSES_BETWEEN_SEARCHES = 4  # over a source's items, before their rivals are found again


def train(
    model: Model,
    sources: Sequence[Source],
    poses: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> np.ndarray:
    """Fit `model` in place, for Shapes that are compared in `poses`. Return each step's loss."""
    items = sum(len(source.examples) for source in sources)
    steps = min(schedule.steps, int(np.ceil(schedule.passes * items / schedule.batch)))
    shares = np.array([source.share for source in sources])
    optimiser, losses = Optimiser(model, schedule.decay), np.zeros(steps)
    poses, until_search = poses.astype(np.float32), np.zeros(len(sources))
    for step, chosen in enumerate(rng.choice(len(sources), steps, p=shares / shares.sum())):
        progress(STAGE, step, steps)
        source = sources[chosen]
        if until_search[chosen] <= 0:
            source.find_rivals(model)
            until_search[chosen] = PASSES_BETWEEN_SEARCHES * len(source.examples)
        until_search[chosen] -= schedule.batch
        batch = source.batch(schedule, rng)
        points, backward = model.forward(model.inputs([source.examples[i] for i in batch], rng))
        loss = ranking_loss(model, points, source.classes[batch], poses, schedule)
        warmth = min((step + 1) / WARM_UP, 1, (1 - step / steps) / COOLING)
        optimiser.step(backward(loss.gradient), schedule.rate * warmth)
        losses[step] = loss.each.mean()
    progress(STAGE, steps, steps)
    return losses
