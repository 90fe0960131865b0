"""The handwriting sets as ink, and the parts of them that the context network is fitted on."""

from pathlib import Path

import numpy as np

from indexer.reading.decode import ImageLike, decode
from indexer.segmentation.foreground import find_foreground
from indexer.shapes.strokes import DETAIL

SETS = ("persian-undotted", "persian-letters", "persian-digits", "mnist", "omniglot", "chinese")
# Every other image of a class is fitted on, or every other class. The undotted set is part of the
# letters. Nothing of mnist or omniglot is.
HALVED_BY_IMAGE = ("persian-undotted", "persian-letters", "persian-digits")
HALVED_BY_CLASS = ("chinese",)
# Omniglot's other background alphabets are fitted on whole, but for these.
ALPHABETS, HELD_ALPHABETS = "alphabets", ("Burmese", "Mkhedruli", "Tagalog")


def files_of(data: Path, name: str, *, fitted: bool) -> list[Path]:
    """The images of a set that the fit uses, or all the others."""
    return [
        file
        for place, folder in enumerate(sorted((data / name).iterdir()))
        for number, file in enumerate(sorted(folder.iterdir()))
        if fitted
        == (
            (name in HALVED_BY_IMAGE and number % 2 == 0)
            or (name in HALVED_BY_CLASS and place % 2 == 0)
            or (name == ALPHABETS and not folder.name.startswith(HELD_ALPHABETS))
        )
    ]


def ink_of(image: ImageLike) -> np.ndarray:
    return find_foreground(decode(image), detail=DETAIL, assumed="dark").ink


def read(files: list[Path]) -> tuple[list[np.ndarray], np.ndarray]:
    """The ink of each file, and the number of its class."""
    inks = [ink_of(file) for file in files]
    return inks, np.unique([file.parent.name for file in files], return_inverse=True)[1]
