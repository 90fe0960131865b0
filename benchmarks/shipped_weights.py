"""Make a file of shipped weights, through the loop that `shapemover fit` uses.

    python benchmarks/shipped_weights.py DATA --weights handwriting-open

Each recipe's sources lie in a module of their own, which says what else it needs. New weights give
new Shapes: raise the recipe's version in `indexer/shapes/settings.py`, and pin them again.
"""

import time
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from harness import arguments

from indexer import shapes
from indexer.fitting.loop import train
from indexer.shapes.settings import Settings
from indexer.shapes.weights_file import WeightsFile

# Each name's preset, invariance and file, and the function that makes its weights. That takes the
# data folder, a scratch folder and a `fit`, and returns the arrays and the sentences of origin.
SHIPPED = {
    "handwriting-open": ("handwriting", "none", "context-open.npz", "writing_weights.open_weights"),
    "handwriting": ("handwriting", "none", "context.npz", "writing_weights.default_weights"),
    "lettering-open": (
        *("handwriting", "rotation", "lettering-open.npz"),
        "silhouette_weights.open_lettering",
    ),
    "lettering": (
        "handwriting",
        "rotation",
        "lettering.npz",
        "silhouette_weights.default_lettering",
    ),
    "silhouette-open": (
        "silhouette",
        "both",
        "silhouette-open.npz",
        "silhouette_weights.open_weights",
    ),
    "silhouette": ("silhouette", "both", "silhouette.npz", "silhouette_weights.default_weights"),
    "words-open": ("words", "none", "words-open.npz", "word_weights.open_weights"),
    "words": ("words", "none", "words.npz", "word_weights.default_weights"),
    "artwork": ("artwork", "none", "artwork.npz", "artwork_weights.default_weights"),
}
REPORTS = 20


def reported(model, checkpoint, stage, done, total):
    """Now and then, say how far the fit is, and keep the arrays that it has come to."""
    if done % max(total // REPORTS, 1) == 0:
        print(f"{stage}: {done:,} of {total:,}, {time.process_time():.0f} s", flush=True)
        np.savez(checkpoint, **model.arrays())


def main():
    given = arguments(__doc__, weights="handwriting", output="", length=1.0, jobs=1)
    preset, invariance, file, maker = SHIPPED[given.weights]
    settings, rng = Settings.asked(preset=preset, invariance=invariance), np.random.default_rng(0)

    def fit(model, sources, schedule):
        """Train `model` in place, for `--length` times the schedule's steps."""
        schedule = replace(schedule, steps=round(schedule.steps * given.length), passes=1e9)
        report = partial(reported, model, given.work / f"checkpoint-{given.weights}.npz")
        losses = train(model, sources, settings.recipe.poses, schedule, rng, report, given.jobs)
        print("Loss:", *(f"{part.mean():.3f}" for part in np.array_split(losses, 10) if len(part)))

    module, function = maker.split(".")
    arrays, origin = getattr(import_module(module), function)(given.data, given.work, fit)
    source, output = settings.recipe_source, given.output or Path(shapes.__file__).with_name(file)
    WeightsFile(
        arrays=dict(arrays), recipe=source.name, recipe_version=source.version, origin=origin
    ).write(Path(output))
    print(f"Wrote {output}")


if __name__ == "__main__":
    main()
