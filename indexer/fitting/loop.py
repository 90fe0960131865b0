"""The training loop, which fits a user's weights and the shipped ones alike."""

import math
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from indexer.fitting.batches import Source
from indexer.fitting.loss import ranking_loss
from indexer.fitting.model import Gradients, Model, Schedule
from indexer.fitting.optimiser import Optimiser
from indexer.runtime.progress import Progress, silent
from indexer.runtime.threads import map_threads

STAGE = "Fitting"
WARM_UP = 20  # steps
COOLING = 2 / 3  # the last share of the steps, over which the rate falls to 0
PASSES_BETWEEN_SEARCHES = 6  # over a source's items, before their rivals are found again


def train(
    model: Model,
    sources: Sequence[Source],
    poses: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress = silent,
    jobs: int | None = None,
) -> np.ndarray:
    """Fit `model` in place, for Shapes that are compared in `poses`. Return each step's loss.

    The result is the same for any `jobs`.
    """
    items = sum(len(source.examples) for source in sources)
    steps = math.ceil(schedule.passes * items / (schedule.batch * schedule.batches))
    steps = min(steps, schedule.steps)
    shares = np.array([source.share for source in sources])
    plan = rng.choice(len(sources), (steps, schedule.batches), p=shares / shares.sum())
    optimiser, losses = Optimiser(model, schedule.decay), np.zeros(steps)
    poses, until_search = poses.astype(np.float32), np.zeros(len(sources))

    def lesson(task: tuple[int, np.random.Generator]) -> tuple[float, Gradients]:
        source, own_rng = sources[task[0]], task[1]
        batch = source.batch(schedule, own_rng)
        points, backward = model.forward(model.inputs(source.examples_of(batch, own_rng), own_rng))
        classes, families = source.classes[batch], source.families[batch]
        loss = ranking_loss(model, points, classes, poses, schedule, families)
        return loss.each.mean(), backward(loss.gradient)

    # On matrices this small BLAS's threads only get in the way, and they change its rounding.
    with threadpool_limits(1, "blas"):
        for step, chosen in enumerate(plan):
            progress(STAGE, step, steps)
            for at in chosen:
                if until_search[at] <= 0:
                    sources[at].find_rivals(model, jobs)
                    until_search[at] = PASSES_BETWEEN_SEARCHES * len(sources[at].examples)
                until_search[at] -= schedule.batch
            tasks = list(zip(chosen, rng.spawn(len(chosen)), strict=True))
            each, gradients = zip(*map_threads(lesson, tasks, jobs), strict=True)
            mean: Gradients = {
                name: np.mean([one[name] for one in gradients], axis=0) for name in gradients[0]
            }
            warmth = min((step + 1) / WARM_UP, 1, (1 - step / steps) / COOLING)
            optimiser.step(mean, schedule.rate * warmth)
            losses[step] = np.mean(each)
    progress(STAGE, steps, steps)
    return losses
