"""Where labels spell their words, each strip of a word should show which letter lies there.

A word that occurs once has no mate to be drawn to, but its letters occur all over the pages.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

MOST_LETTERS = 160  # in an alphabet; rarer ones count as one letter
LONGEST = 32  # a longer label is not taken for a spelling
LEAST_CORRELATION = 0.5  # of the labels' lengths with their words', if they are spellings
LETTER_SPREAD, DRIFT = 0.4, 0.06  # how far a letter lies from its even place: in letters and words
TRUST = 0.7  # the power of the network's own guess in placing a letter
COVERING = 0.7  # how far each letter is made to take an equal share of the strips
UNSPELLED = np.empty(0, np.int64)


def spellings(labels: Sequence[str], lengths: np.ndarray) -> list[np.ndarray]:
    """The numbers of each label's letters, from left to right and whatever their case.

    Labels such as "17" or "signature" say nothing of the words' `lengths`, and spell nothing.
    """
    texts = [_letters(label) for label in labels]
    counts = np.array([len(text) for text in texts])
    sample = np.array([np.log(counts[counts > 0]), np.log(lengths[counts > 0])])
    varied = sample.size and np.ptp(sample, axis=1).all()
    if not varied or np.corrcoef(sample)[0, 1] < LEAST_CORRELATION:
        return [UNSPELLED] * len(texts)
    common = Counter("".join(texts)).most_common(MOST_LETTERS - 1)
    numbers = {letter: number for number, (letter, _) in enumerate(common)}
    return [np.array([numbers.get(one, len(numbers)) for one in text], np.int64) for text in texts]


def spelling_slopes(scores: np.ndarray, spelled: Sequence[np.ndarray]) -> np.ndarray:
    """The cross entropy's gradient by the (count, strips, alphabet) scores of each strip's letter.

    Nobody says where the letters lie. They are taken to be about evenly spaced, and are moved
    towards the strips that already look like them.
    """
    _, strips, alphabet = scores.shape
    chances = np.exp(scores - scores.max(2, keepdims=True))
    chances /= chances.sum(2, keepdims=True)
    counts = np.array([len(letters) for letters in spelled])[:, None, None]
    turns = np.arange(counts.max())
    letters = np.zeros((len(spelled), len(turns), alphabet), np.float32)
    for word, own in zip(letters, spelled, strict=True):
        word[turns[: len(own)], own] = 1
    width = 1 / np.maximum(counts, 1)
    offsets = (np.arange(strips)[:, None] + 0.5) / strips - (turns + 0.5) * width
    likely = np.exp(-0.5 * (offsets / np.hypot(LETTER_SPREAD * width, DRIFT)) ** 2)
    shares = likely * (turns < counts) * (chances @ letters.transpose(0, 2, 1) + 1e-3) ** TRUST
    for axis, power in ((2, 1), (1, COVERING)) * 2 + ((2, 1),):
        shares /= (shares.sum(axis, keepdims=True) + 1e-30) ** power
    return chances * (counts > 0) - shares.astype(np.float32) @ letters


def _letters(label: str) -> str:
    text = "".join(unicodedata.normalize("NFC", label).lower().split())
    leftwards = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return "" if len(text) > LONGEST else text[::-1] if leftwards else text
