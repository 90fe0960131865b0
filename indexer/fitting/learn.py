"""From a sample of a collection's ink to better weights for its recipe."""

from collections import Counter
from collections.abc import Sequence
from importlib import import_module

import numpy as np

from indexer.errors import UnlabelledError
from indexer.fitting.batches import Source
from indexer.fitting.guessing import guessed_classes
from indexer.fitting.learners import Learner, learner_of
from indexer.fitting.loop import train
from indexer.fitting.model import Model
from indexer.runtime.progress import Progress, silent
from indexer.segmentation.channels import coverage_of
from indexer.shapes.recipe import Arrays
from indexer.shapes.settings import Settings


def learn(
    settings: Settings,
    inks: Sequence[np.ndarray],
    labels: Sequence[str | None],
    *,
    seed: int,
    progress: Progress = silent,
    jobs: int | None = None,
) -> Arrays:
    """Weights that go on from those of `settings`. The same arguments give the same weights."""
    model = model_of(settings)
    guessing = learner_of(settings).unlabelled and not any(labels)
    if not guessing:
        _check_enough(learner_of(settings), labels)
    kept = [at for at, label in enumerate(labels) if label or guessing]
    names = [labels[at] or "" for at in kept]
    examples = model.with_labels(examples_of(model, settings, [inks[at] for at in kept]), names)
    recipe = settings.with_arrays(model.arrays()).recipe  # labels may bring more columns
    if guessing:
        classes, families = guessed_classes(model, examples, recipe, jobs)
        source, schedule = Source(examples, classes, families=families), model.unlabelled_schedule
    else:
        source, schedule = Source(examples, np.array(names)), model.schedule
    train(model, [source], recipe.poses, schedule, np.random.default_rng(seed), progress, jobs)
    return model.arrays()


def _check_enough(learner: Learner, labels: Sequence[str | None]) -> None:
    sizes = [size for size in Counter(filter(None, labels)).values() if size > 1]
    if sum(sizes) < learner.fewest_labels or len(sizes) < learner.fewest_classes:
        raise UnlabelledError(
            f"fitting needs {learner.fewest_labels} labelled items in {learner.fewest_classes} or "
            f"more classes of two or more, and there are {sum(sizes)} in {len(sizes)}"
        )


def model_of(settings: Settings) -> Model:
    """The recipe's model, with the weights of `settings`."""
    module, name = learner_of(settings).model.split(".")
    make = getattr(import_module(f"indexer.fitting.{module}"), name)
    return make(settings.weights_file.arrays, settings.invariance)


def examples_of(model: Model, settings: Settings, inks: Sequence[np.ndarray]) -> list:
    """The model's examples, with the points of `settings` or else as many as suit the ink."""
    recipe = settings.recipe
    inks = inks if recipe.coloured else [coverage_of(ink) for ink in inks]
    points = settings.points or recipe.choose_points(inks[:: len(inks) // 200 + 1])
    return [model.example(ink, points) for ink in inks]
