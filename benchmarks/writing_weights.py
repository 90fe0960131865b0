"""What the handwriting recipe's shipped weights learn from. `shipped_weights.py` runs it.

The open weights start from nothing, and the default ones go on from those.
"""

import numpy as np
from invented_glyphs import invent
from writing_sets import ALPHABETS, files_of, read

from indexer.fitting.batches import Source
from indexer.fitting.handwriting import HandwritingModel, random_arrays
from indexer.fitting.model import Schedule
from indexer.shapes.settings import OPEN, Settings

INVENTED = "invented"
# Each source's share of the batches, and its number of points.
OPEN_SOURCES = {ALPHABETS: (0.7, 64), INVENTED: (0.3, 64)}
DEFAULT_SOURCES = {
    ALPHABETS: (0.4, 64),
    INVENTED: (0.1, 64),
    "persian-letters": (0.25, 64),
    "persian-digits": (0.1, 64),
    "chinese": (0.15, 128),
}
OPEN_SCHEDULE = DEFAULT_SCHEDULE = Schedule(steps=10_000, rate=0.016)
OPEN_ORIGIN = (
    "Fitted on 22 of Omniglot's background alphabets (Lake, Salakhutdinov and Tenenbaum; MIT "
    "licence) and on synthetic writing."
)
DEFAULT_ORIGIN = (
    "Then fitted on those again, with half of the Hoda letters and digits and half the classes of "
    "a sample of CASIA HWDB, which are for research use only."
)
FAMILIES, HANDS, STROKES = 900, 5, (1, 4)
TURNED = 0.4  # the share of batches: a turned script is as good as a new one


def open_weights(data, work, fit):
    model = HandwritingModel(random_arrays(np.random.default_rng(0)), "none")
    fit(model, sources(model, data, OPEN_SOURCES), OPEN_SCHEDULE)
    return model.arrays(), (OPEN_ORIGIN,)


def default_weights(data, work, fit):
    start = Settings.asked(preset="handwriting", weights_from=OPEN).weights_file
    model = HandwritingModel(start.arrays, "none")
    fit(model, sources(model, data, DEFAULT_SOURCES), DEFAULT_SCHEDULE)
    return model.arrays(), (*start.origin, DEFAULT_ORIGIN)


def sources(model, data, table):
    found = []
    for name, (share, points) in table.items():
        inks, classes = invented() if name == INVENTED else read(files_of(data, name, fitted=True))
        examples = [model.example(ink, points) for ink in inks]
        found.append(Source(examples, classes, share, disguise=turned))
    return found


def invented():
    glyphs = invent(FAMILIES, HANDS, STROKES, np.random.default_rng(0))
    inks = [ink for glyph in glyphs for ink in glyph]
    return inks, np.arange(len(inks)) // HANDS


def turned(glyphs, rng):
    quarters = rng.integers(1, 4) * (rng.random() < TURNED)
    return np.array(glyphs) @ np.kron(
        np.eye(2), np.linalg.matrix_power([[0, 1], [-1, 0]], quarters)
    )
