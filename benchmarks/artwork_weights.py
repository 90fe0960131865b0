"""The sources of the `artwork` recipe's weights, for `shipped_weights.py`.

In WORK, run `npm install @iconify-json/FAMILY ...` for the families in `artwork_sets.py`. All are
openly licensed. The network learns to find one name as another family draws it.
"""

import sys

import numpy as np
from artwork_sets import fitting_sets
from harness import remembered

from indexer.fitting.artwork import ArtworkModel
from indexer.fitting.batches import Source
from indexer.fitting.model import Schedule
from indexer.shapes.artwork import POINTS
from indexer.shapes.artwork_network import layer_sizes, weights_of

SHARES = 5, 3  # of icons and of emoji
SCHEDULE = Schedule(
    steps=3200, rate=0.08, decay=0.0025, batch=128, friends=1, sharpness=10, lenience=0.1
)
RUN = 4  # names come in alphabetical runs, such as arrow-*, which are hard to tell apart
MIRRORED, RECOLOURED = 0.3, 0.15
ORIGIN = "Fitted on icon and emoji families from Iconify (MIT, Apache 2.0 and CC BY 4.0 licences)."


class FromNothing(ArtworkModel):
    frozen = 0


class Namesakes(Source):
    """Drawings of each name. A batch holds two of each of its names, by two families if it can."""

    def __init__(self, model, groups, share):
        drawings = [(at, *one) for at, (_, some) in enumerate(groups) for one in some]
        names, self.makers, inks = zip(*drawings, strict=True)
        examples = [model.example(ink, POINTS) for ink in inks]
        super().__init__(examples, np.array(names), share, disguise=restyled)
        odds = np.sqrt([len({family for family, _ in some}) - 0.9 for _, some in groups])
        self.cumulative = np.cumsum(odds) / odds.sum()

    def find_rivals(self, model, jobs=None):
        """Neighbouring names are rivals enough."""

    def batch(self, schedule, rng):
        starts = rng.random((schedule.batch, 1))
        runs = starts + rng.uniform(0, 3 * RUN / len(self.members), (schedule.batch, RUN))
        names, items = dict.fromkeys(self.cumulative.searchsorted(runs.ravel() % 1)), []
        for name in list(names)[: schedule.batch // 2]:
            first, *others = rng.permutation(self.members[name])
            apart = (one for one in others[:2] if self.makers[one] != self.makers[first])
            items += [first, next(apart, others[0])]
        return np.array(items)


def restyled(examples, rng):
    """Some pairs mirrored, and some drawings in other colours."""
    steps = np.where(rng.random(len(examples) // 2) < MIRRORED, -1, 1).repeat(2)
    inks = (one.ink[:, ::step].copy() for one, step in zip(examples, steps, strict=True))
    inks = (recoloured(ink, rng) if rng.random() < RECOLOURED else ink for ink in inks)
    return [one._replace(ink=ink) for one, ink in zip(examples, inks, strict=True)]


def recoloured(ink, rng):
    """Ink is coverage, then each colour times coverage. Black takes any colour; others swap."""
    coverage, colours = ink[..., :1], ink[..., 1:]
    if colours.any():
        grey, kept = colours.mean(2, keepdims=True), np.clip(rng.uniform(-0.3, 2), 0, 1)
        colours = grey + kept * (colours[..., rng.permutation(3)] - grey)
    else:
        colours = coverage * (rng.random(3) if rng.random() < 0.6 else np.ones(3))
    return np.dstack([coverage, colours.astype(np.uint8)])


def default_weights(data, work, fit):
    if not (packages := work / "node_modules" / "@iconify-json").is_dir():
        sys.exit(f"{packages} is missing.\n\n{__doc__}")
    sets = remembered(work / "artwork-sets.pickle", lambda: fitting_sets(packages))
    rng = np.random.default_rng(0)
    layers = {
        name: (rng.normal(0, (2 / inputs) ** 0.5, (inputs, outputs)), np.zeros(outputs))
        for name, (inputs, outputs) in layer_sizes().items()
    }
    model = FromNothing(weights_of(layers), "none")
    fit(model, [Namesakes(model, *source) for source in zip(sets, SHARES, strict=True)], SCHEDULE)
    return model.arrays(), (ORIGIN,)
