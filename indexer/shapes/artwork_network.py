"""A small convolutional network that describes places on a canvas, whatever their style.

It is fitted so that one name drawn by two families has a small EMD.
"""

from typing import NamedTuple

import numpy as np

from indexer.errors import SettingsError
from indexer.runtime.kernel import kernel
from indexer.shapes.artwork_edges import CHANNELS, SIDE
from indexer.shapes.context import matrix_product
from indexer.shapes.recipe import Arrays


class Convolution(NamedTuple):
    """A square filter on maps padded by one. With a stride of 1, it adds to its input."""

    size: int
    stride: int
    outputs: int


CONVOLUTIONS = (
    Convolution(4, 2, 32),
    Convolution(3, 2, 64),
    Convolution(3, 1, 64),
    Convolution(3, 2, 128),
    Convolution(3, 1, 128),
    Convolution(3, 2, 128),
)
TAPPED = (2, 4)  # the convolutions whose maps are read at each point
SUMMARY = 256  # the width of the layer that sees the whole canvas
DESCRIPTION = 80

Layers = dict[str, tuple[np.ndarray, np.ndarray]]
"""Each layer's matrix and bias."""


def layer_sizes() -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer."""
    sizes, side, channels = {}, SIDE, CHANNELS
    for number, (size, stride, outputs) in enumerate(CONVOLUTIONS):
        sizes[f"convolution{number}"] = size * size * channels, outputs
        side, channels = side // stride, outputs
        if number in TAPPED:
            sizes[f"tap{number}"] = channels, DESCRIPTION
    return sizes | {"summary": (side * side * channels, SUMMARY), "whole": (SUMMARY, DESCRIPTION)}


def layers_of(weights: Arrays) -> Layers:
    """The layers that `weights` hold as bytes, with a scale and a bias for each output."""
    layers = {}
    for name, size in layer_sizes().items():
        if name not in weights or weights[name].shape != size:
            raise SettingsError("these weights are not for the artwork preset")
        scale, bias = weights[f"{name} scale and bias"].astype(np.float32)
        layers[name] = np.ascontiguousarray(weights[name] * scale, np.float32), bias
    return layers


def weights_of(layers: Layers) -> Arrays:
    """The stored form of `layers`."""
    weights = {}
    for name, (matrix, bias) in layers.items():
        scale = np.maximum(np.abs(matrix).max(0), 1e-12) / 127
        weights[name] = np.rint(matrix / scale).astype(np.int8)
        weights[f"{name} scale and bias"] = np.array([scale, bias], np.float32)
    return weights


def describe_places(canvas: np.ndarray, places: np.ndarray, layers: Layers) -> np.ndarray:
    """(n, DESCRIPTION) of length 1: what lies round each place, and what the whole canvas shows."""

    def layer(name: str, inputs: np.ndarray) -> np.ndarray:
        matrix, bias = layers[name]
        return matrix_product(inputs, matrix) + bias

    maps, description = canvas, np.zeros((len(places), DESCRIPTION), np.float32)
    for number, (size, stride, outputs) in enumerate(CONVOLUTIONS):
        side = len(maps) // stride
        made = layer(f"convolution{number}", _patches(maps, size, stride)).reshape(side, side, -1)
        maps = np.maximum(made + maps if stride == 1 else made, 0)
        if number in TAPPED:
            around = matrix_product(interpolation(places, side), maps.reshape(-1, outputs))
            description += layer(f"tap{number}", around)
    description += layer("whole", np.maximum(layer("summary", maps.reshape(1, -1)), 0))
    return description / np.linalg.norm(description, axis=1, keepdims=True)


def interpolation(places: np.ndarray, side: int) -> np.ndarray:
    """(..., side * side) weights that read a map of the canvas at `places` (..., 2)."""
    at = np.clip(places * side / SIDE + (side - 1) / 2, 0, side - 1).astype(np.float32)
    tents = np.maximum(1 - np.abs(at[..., None] - np.arange(side, dtype=np.float32)), 0)
    return (tents[..., 1, :, None] * tents[..., 0, None, :]).reshape(*places.shape[:-1], -1)


@kernel
def _patches(maps: np.ndarray, size: int, stride: int) -> np.ndarray:
    """For each output of a convolution, a row of the values that its filter sees."""
    side, channels = len(maps) // stride, maps.shape[2]
    patches = np.zeros((side * side, size * size * channels), np.float32)
    for at in range(side * side):
        for tap in range(size * size):
            y, x = at // side * stride + tap // size - 1, at % side * stride + tap % size - 1
            if 0 <= y < len(maps) and 0 <= x < len(maps):
                source, target = maps[y, x], patches[at, tap * channels :]
                for channel in range(channels):
                    target[channel] = source[channel]
    return patches
