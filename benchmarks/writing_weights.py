"""What the handwriting recipe's shipped weights learn from. `shipped_weights.py` runs it.

The open weights start from nothing, and the default ones go on from those. Measured glyphs are
kept in the scratch folder.
"""

from dataclasses import replace

import cv2
import numpy as np
from invented_glyphs import invent
from writing_sets import ALPHABETS, files_of, read

from indexer.fitting.batches import Source
from indexer.fitting.handwriting import HandwritingModel, random_arrays
from indexer.shapes.settings import OPEN, Settings

THICK, INVENTED = "thick-alphabets", "invented"
POINTS = {ALPHABETS: 128, "chinese": 128}  # as an index would choose; the others have 64
# Each source's share of the batches.
OPEN_SHARES = {ALPHABETS: 0.65, THICK: 0.12, INVENTED: 0.23}
DEFAULT_SHARES = {
    ALPHABETS: 0.42,
    INVENTED: 0.04,
    "persian-letters": 0.27,
    "persian-digits": 0.08,
    "chinese": 0.19,
}
OPEN_SCHEDULE = replace(HandwritingModel.schedule, steps=3000, rate=0.012)
DEFAULT_SCHEDULE = replace(HandwritingModel.schedule, steps=3600, rate=0.007)
# The shares, steps and rate of each stage that follows. Without them Chinese and Persian lag.
LAST_STAGES = [
    (
        {ALPHABETS: 0.45, "persian-letters": 0.24, "persian-digits": 0.06, "chinese": 0.25},
        2100,
        0.005,
    ),
    ({ALPHABETS: 0.25, "persian-letters": 0.15, "chinese": 0.6}, 500, 0.003),
]
OPEN_ORIGIN = (
    "Fitted on 22 of Omniglot's background alphabets (Lake, Salakhutdinov and Tenenbaum; MIT "
    "licence) and on synthetic writing."
)
DEFAULT_ORIGIN = (
    "Then fitted on those again, with half of the Hoda letters and digits and half the classes of "
    "a sample of CASIA HWDB, which are for research use only."
)
FAMILIES, HANDS, STROKES = 900, 5, (1, 4)
PENS, SIDES = (2, 9), (18, 44)  # in pixels: what a thick pen adds, and the size of its image
TURNED = 0.5  # the share of batches: a turned script is as good as a new one


def open_weights(data, work, fit):
    model = HandwritingModel(random_arrays(np.random.default_rng(0)), "none")
    fit(model, sources(model, data, work, OPEN_SHARES), OPEN_SCHEDULE)
    return model.arrays(), (OPEN_ORIGIN,)


def default_weights(data, work, fit):
    start = Settings.asked(preset="handwriting", weights_from=OPEN).weights_file
    model = HandwritingModel(start.arrays, "none")
    fit(model, sources(model, data, work, DEFAULT_SHARES), DEFAULT_SCHEDULE)
    return finished(model, data, work, fit), (*start.origin, DEFAULT_ORIGIN)


def finished(model, data, work, fit):
    """The mean of the last stages' weights. They see Chinese in full, and Persian only upright."""
    model.most_points = max(POINTS.values())
    disguises = {ALPHABETS: halved_and_turned, "persian-letters": None, "persian-digits": None}
    ends = []
    for shares, steps, rate in LAST_STAGES:
        schedule = replace(DEFAULT_SCHEDULE, steps=steps, rate=rate)
        fit(model, sources(model, data, work, shares, disguises), schedule)
        ends.append(model.arrays())
    return {name: np.mean([end[name] for end in ends], axis=0) for name in ends[0]}


def sources(model, data, work, shares, disguises=None):
    found = []
    for name, share in shares.items():
        if not (kept := work / f"glyphs-{name}.npz").exists():
            inks, classes = inks_of(data, name, np.random.default_rng(0))
            np.savez(kept, [model.example(ink, POINTS.get(name, 64)) for ink in inks], classes)
        disguise = (disguises or {}).get(name, turned)
        found.append(Source(*np.load(kept).values(), share, disguise=disguise))
    return found


def inks_of(data, name, rng):
    """The inks of a source, and their classes."""
    if name == INVENTED:
        inks = [ink for glyph in invent(FAMILIES, HANDS, STROKES, rng) for ink in glyph]
        return inks, np.arange(len(inks)) // HANDS
    if name == THICK:
        inks, classes = inks_of(data, ALPHABETS, rng)
        return [thickened(ink, rng) for ink in inks], classes
    return read(files_of(data, name, fitted=True))


def thickened(ink, rng):
    """`ink` as a broad pen would leave it in a small image."""
    pen = int(rng.integers(*PENS))
    wide = cv2.dilate(np.pad(ink, pen), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (pen, pen)))
    x, y, width, height = cv2.boundingRect(wide)
    scale = min(rng.uniform(*SIDES) / max(width, height), 1)
    size = [max(round(side * scale), 1) for side in (width, height)]
    return cv2.resize(wide[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)


def turned(glyphs, rng):
    quarters = rng.integers(1, 4) * (rng.random() < TURNED)
    turn = np.linalg.matrix_power([[0, 1], [-1, 0]], quarters)
    return np.array(glyphs) @ np.kron(np.eye(2), turn).astype(np.float32)


def halved_and_turned(glyphs, rng):
    return turned(glyphs, rng)[:, rng.integers(2) :: 2]
