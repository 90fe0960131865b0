"""Ink is (h, w) coverage, or (h, w, 4): coverage, then red, green and blue multiplied by it."""

import numpy as np


def coverage_of(ink: np.ndarray) -> np.ndarray:
    """The (h, w) coverage of either kind of ink."""
    return ink if ink.ndim == 2 else np.ascontiguousarray(ink[..., 0])


def rgba_of(ink: np.ndarray) -> np.ndarray:
    """Coloured ink as the pixels of an RGBA image."""
    colours = np.rint(ink[..., 1:] * (255 / np.maximum(ink[..., :1], 1))).clip(0, 255)
    return np.dstack([colours.astype(np.uint8), ink[..., 0]])
