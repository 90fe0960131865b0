"""The sources of the `words` recipe's weights, for `shipped_weights.py`.

WORK/word-fonts must hold the Debian packages of `synthetic_words.PACKAGES`, unpacked
(`apt-get download`, then `dpkg -x`). DATA holds alphabets/, and for the default weights the pages
of washington, greek and fraktur, whose labels are not used.
"""

import sys
from dataclasses import replace

import numpy as np
from harness import remembered
from synthetic_words import COPIES, WORDS, Scribe

from indexer.fitting.batches import Source
from indexer.fitting.guessing import guessed_classes
from indexer.fitting.model import Schedule
from indexer.fitting.words import WordModel
from indexer.reading.decode import decode
from indexer.segmentation.page import Page
from indexer.segmentation.words import find_words
from indexer.shapes.settings import OPEN, Settings
from indexer.shapes.word_features import FEATURES, word_points
from indexer.shapes.words import DIMENSIONS, POINTS

FAMILIES, FAMILY = 2000, WORDS * COPIES
COMPONENTS, FIRST, SECOND = 160, 256, 128
POSITION = 0.125, 0.075  # the weights of x and y, beside a description of length 1
FROM_NOTHING = Schedule(steps=3600, rate=0.008, batch=2 * FAMILY, sharpness=20, lenience=0.3)
SYNTHETIC = (
    "Fitted on synthetic words in Debian's free fonts and in Omniglot's background letters "
    "(MIT licence)."
)
PAGES = "washington", "greek", "fraktur"
SYNTHETIC_SHARE = 1.5  # beside 1 for each set of pages
ON_PAGES = replace(FROM_NOTHING, steps=1200, rate=0.004, examples=3)
REAL = (
    "Then fitted on those again, and without labels on pages of the Washington, Trikoupi and OCR-D "
    "collections, of which the first two are for research use only."
)


class AnyHand(WordModel):
    """Weights for every script must lean less on the letters of some."""

    unvaried, row_step, evenness, spelling = 0.6, 1, 0.05, 0.5


class Families(Source):
    """Synthetic words, whose rivals are the others of their family."""

    def find_rivals(self, model, jobs=None):
        """They are known already."""

    def batch(self, schedule, rng):
        chosen = rng.choice(len(self.examples) // FAMILY, schedule.batch // FAMILY, replace=False)
        return (FAMILY * chosen[:, None] + np.arange(FAMILY)).ravel()


def synthetic_words(data, work):
    """The ink and the text of each word, family by family."""

    def written():
        if not (fonts := work / "word-fonts").is_dir():
            sys.exit(f"{fonts} is missing.\n\n{__doc__}")
        scribe, rng = Scribe(fonts, data / "alphabets"), np.random.default_rng(0)
        return [scribe.family(rng) for _ in range(FAMILIES)]

    inks, texts = zip(*remembered(work / "word-families.pickle", written), strict=True)
    return [ink for some in inks for ink in some], [text for some in texts for text in some]


def families(model, inks, texts, share=1.0):
    examples = model.with_labels([model.example(ink, POINTS) for ink in inks], texts)
    return Families(examples, np.arange(len(inks)) // COPIES, share)


def unfitted(inks, rng):
    """A network whose output is about the whitened principal components of some words' features."""
    sample = np.concatenate([word_points(ink, POINTS).features for ink in inks])
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    return {
        "mean": sample.mean(0),
        "whitening": (axes / np.sqrt(variances))[:, FEATURES - COMPONENTS :][:, ::-1],
        "first": rng.normal(0, COMPONENTS**-0.5, (COMPONENTS, FIRST)),
        "first_bias": np.zeros(FIRST),
        "second": rng.normal(0, FIRST**-0.5, (FIRST, SECOND)),
        "second_bias": np.zeros(SECOND),
        "projection": np.eye(COMPONENTS + SECOND, DIMENSIONS - 2) / 2,
        "position": np.array(POSITION),
    }


def open_weights(data, work, fit):
    inks, texts = synthetic_words(data, work)
    model = AnyHand(unfitted(inks[:: FAMILY + 1], np.random.default_rng(0)), "none")
    fit(model, [families(model, inks, texts)], FROM_NOTHING)
    return model.arrays(), (SYNTHETIC,)


def found_words(model, recipe, folder):
    """The words that are found on a folder of pages, in the classes that the model guesses."""
    pages = (Page.of(decode(path, whole=True)) for path in sorted(folder.iterdir()))
    words = (word for page in pages for word in find_words(page) if not word.alternative)
    examples = [model.example(word.ink, POINTS) for word in words]
    classes, kin = guessed_classes(model, examples, recipe)
    return Source(examples, classes, families=kin)


def default_weights(data, work, fit):
    start = Settings.asked(preset="words", weights_from=OPEN)
    model = AnyHand(start.weights_file.arrays, "none")
    sources = [found_words(model, start.recipe, data / name / "pages") for name in PAGES]
    fit(model, [families(model, *synthetic_words(data, work), SYNTHETIC_SHARE), *sources], ON_PAGES)
    return model.arrays(), (*start.weights_file.origin, REAL)
