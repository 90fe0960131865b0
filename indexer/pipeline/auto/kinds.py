"""The kinds of material that are told apart, and what suits each. This module is light."""

from enum import Enum
from typing import NamedTuple

from indexer.shapes.settings import NO_SPLIT


class Material(Enum):
    """What a picture shows: its name in messages, and the preset and split that suit it.

    `split_share`: the pictures are split if this share of those that suit the preset are of this
    kind. Looking for specimens does a lone one no harm, but a cut-out word would lose its label.
    """

    LETTERS = "letters", "handwriting"
    GRIDS = "grids of letters", "handwriting", "glyphs", 0.5
    WORDS = "words", "words"
    PAGES = "pages of writing", "words", "words", 0.25
    SOLIDS = "solid shapes", "silhouette"
    SHEETS = "sheets of specimens", "silhouette", "objects", 0.04
    ARTWORK = "icons or logos", "artwork"

    def __init__(
        self, noun: str, preset: str, split: str = NO_SPLIT, split_share: float = 0.0
    ) -> None:
        self.noun, self.preset, self.split, self.split_share = noun, preset, split, split_share


class Vote(NamedTuple):
    """A picture's likeliest kind, and others that it `may_be` if its collection is of those.

    `say`: how far it speaks for the doubtful pictures beside it.
    """

    kind: Material
    may_be: tuple[Material, ...] = ()
    say: float = 1.0
