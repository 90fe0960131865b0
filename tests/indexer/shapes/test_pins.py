"""Stored Shapes must meet queries of their own recipe, so a recipe changes only with its version.

`pins.npz` holds some ink, and the Shapes that each recipe made of it. After raising a version in
`indexer/shapes/settings.py`, or adding a preset, run this file to pin the new Shapes.
"""

import zlib
from pathlib import Path

import numpy as np
import pytest

from indexer import Shape, emd
from indexer.shapes.settings import PRESETS, Settings

PINS = Path(__file__).with_name("pins.npz")
POINTS = 32
ROUNDING = 0.01  # of the distance between different shapes: processors round a little differently
CASES = sorted(
    {(name, preset.invariances[at]) for name, preset in PRESETS.items() for at in (0, -1)}
)


def made_now(preset, invariance, pins):
    """The name of a recipe's pin, and the points and weights of its Shapes of the pinned ink."""
    settings = Settings.asked(preset=preset, invariance=invariance)
    inks = [pins[name] for name in sorted(pins) if name.startswith("ink ")]
    shapes = [settings.recipe.shape_of(ink, POINTS) for ink in inks]
    name = f"{preset} {invariance} {settings.recipe_version}"
    made = np.array([np.c_[shape.points, shape.weights] for shape in shapes], np.float32)
    arrays = sorted(settings.weights_file.arrays.items())
    return name, made, zlib.crc32(b"".join(array.tobytes() for _, array in arrays))


@pytest.mark.parametrize(("preset", "invariance"), CASES)
def test_a_recipe_makes_the_shapes_that_were_pinned_for_its_version(preset, invariance):
    pins = dict(np.load(PINS))
    name, made, checksum = made_now(preset, invariance, pins)
    assert name in pins, f"pin the new version: python {Path(__file__).name}"
    assert (made.shape, checksum) == (pins[name].shape, pins[f"{name} weights"])
    old, new = ([Shape(a[:, :-1], a[:, -1]) for a in arrays] for arrays in (pins[name], made))
    usual = np.mean(list(map(emd, old, old[1:])))
    assert np.median(list(map(emd, old, new))) <= ROUNDING * usual, "raise the recipe's version"


if __name__ == "__main__":
    before = dict(np.load(PINS))
    after = {name: ink for name, ink in before.items() if name.startswith("ink ")}
    for case in CASES:
        name, made, checksum = made_now(*case, before)
        after[name] = before.get(name, made)
        after[f"{name} weights"] = before.get(f"{name} weights", checksum)
    np.savez_compressed(PINS, **after)
