"""The artwork recipe's convolutional network, with gradients."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from indexer.fitting.model import Backward, Gradients, Model, Schedule
from indexer.shapes.artwork import PLACE_AND_PAINTS
from indexer.shapes.artwork_edges import canvas_of, cells_of, paints_of, placing
from indexer.shapes.artwork_network import (
    CONVOLUTIONS,
    DESCRIPTION,
    TAPPED,
    Convolution,
    interpolation,
    layers_of,
    weights_of,
)
from indexer.shapes.recipe import Arrays

JITTER, SHIFT = 0.045, 0.012  # of the canvas's axes, and of the ink's length
BIAS_SPEED = 0.1


class Artwork(NamedTuple):
    """Ink, and the number of points that it gets."""

    ink: np.ndarray
    points: int


class Canvases(NamedTuple):
    """A batch: its (count, n, ...) cells, and for each view of it the canvases and the places."""

    cells: np.ndarray
    canvases: np.ndarray
    places: np.ndarray


class ArtworkModel(Model):
    """`artwork_network.describe_places` for a batch. Its rate is relative to each matrix's size."""

    schedule = Schedule(steps=300, rate=0.03, passes=10, decay=0, examples=3, sharpness=10)
    frozen = 3  # convolutions that stay as they are: they cost most, and edges are edges

    def __init__(self, arrays: Arrays, invariance: str) -> None:
        super().__init__(arrays, invariance)
        self.layers, self.mirrored = layers_of(arrays), invariance == "mirror"
        self.parameters, frozen = {}, [f"convolution{number}" for number in range(self.frozen)]
        for name, (matrix, bias) in self.layers.items():
            if name not in frozen:
                self.parameters |= {name: matrix, f"{name} bias": bias}
                self.speeds |= {name: float(matrix.std()), f"{name} bias": BIAS_SPEED}

    def example(self, ink: np.ndarray, points: int) -> Artwork:
        return Artwork(np.ascontiguousarray(ink), points)

    def inputs(self, examples: Sequence[Artwork], rng: np.random.Generator | None) -> Canvases:
        canvases, cells = [], []
        for ink, points in examples:
            paints = paints_of(ink)
            to_ink = placing(*paints.shape[:2])
            if rng is not None:
                to_ink[:, :2] = to_ink[:, :2] @ (np.eye(2) + rng.normal(0, JITTER, (2, 2)))
                to_ink[:, 2] += rng.normal(0, SHIFT, 2) * paints.shape[1::-1]
            signs = (1, -1) if self.mirrored else (1,)
            canvases.append([canvas_of(paints, to_ink * (sign, 1, 1)) for sign in signs])
            cells.append(cells_of(canvases[-1][0], points))
        every = np.array(cells, np.float32)
        places = np.concatenate([every[..., :2] * (sign, 1) for sign in signs])
        return Canvases(every, np.concatenate(list(zip(*canvases, strict=True))), places)

    def forward(self, inputs: Canvases) -> tuple[np.ndarray, Backward]:
        cells, maps, places = inputs
        given: dict[str, np.ndarray] = {}  # each layer's input, as rows

        def layer(name: str, values: np.ndarray) -> np.ndarray:
            matrix, bias = self.layers[name]
            given[name] = values.reshape(-1, len(matrix))
            return (given[name] @ matrix + bias).reshape(*values.shape[:-1], -1)

        count, made, readers = len(maps), [], {}
        sums = np.zeros((*places.shape[:2], DESCRIPTION), np.float32)
        for number, convolution in enumerate(CONVOLUTIONS):
            filtered = layer(f"convolution{number}", _patches(maps, convolution))
            maps = np.maximum(filtered + maps if convolution.stride == 1 else filtered, 0)
            made.append(maps)
            if number in TAPPED:
                readers[number] = interpolation(places, maps.shape[1])
                around = readers[number] @ maps.reshape(count, -1, convolution.outputs)
                sums += layer(f"tap{number}", around)
        summary = np.maximum(layer("summary", maps.reshape(count, -1)), 0)
        sums += layer("whole", summary)[:, None]
        views = sums.reshape(-1, *cells.shape[:2], DESCRIPTION)
        both = _unit(views).sum(0)

        def backward(by_points: np.ndarray) -> Gradients:
            gradients = {}

            def back(name: str, slopes: np.ndarray, onwards: bool = True) -> np.ndarray:
                rows = slopes.reshape(-1, slopes.shape[-1])
                gradients[name], gradients[f"{name} bias"] = given[name].T @ rows, rows.sum(0)
                return rows @ self.layers[name][0].T if onwards else rows

            by_both = _through_unit(both, by_points[..., -DESCRIPTION:])
            by_sums = _through_unit(views, by_both).reshape(sums.shape)
            by_maps = back("summary", back("whole", by_sums.sum(1)) * (summary > 0))
            by_around = {number: back(f"tap{number}", by_sums) for number in TAPPED}
            for number in reversed(range(self.frozen, len(CONVOLUTIONS))):
                convolution, shape = CONVOLUTIONS[number], made[number].shape
                by_maps = by_maps.reshape(shape)
                if number in TAPPED:
                    around = by_around[number].reshape(count, -1, convolution.outputs)
                    by_maps += (readers[number].mT @ around).reshape(shape)
                by_made, onwards = by_maps * (made[number] > 0), number > self.frozen
                by_patches = back(f"convolution{number}", by_made, onwards)
                if onwards:
                    by_maps = _overlaid(by_patches, made[number - 1].shape, convolution)
                    by_maps += by_made if convolution.stride == 1 else 0
            return gradients

        plain = cells @ PLACE_AND_PAINTS.astype(np.float32)
        return np.concatenate([plain, _unit(both)], 2), backward

    def arrays(self) -> Arrays:
        return weights_of(self.layers)

    def sketch(self, points: np.ndarray) -> np.ndarray:
        """Matching points in their order bounds the EMD from above, unless a mirror upsets it."""
        return super().sketch(points) if self.mirrored else points.reshape(len(points), -1)


def _unit(values: np.ndarray) -> np.ndarray:
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


def _through_unit(values: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """From a gradient by `_unit(values)` to that by `values`."""
    squares = np.vecdot(values, values)[..., None]
    return (slopes - values * (np.vecdot(values, slopes)[..., None] / squares)) / np.sqrt(squares)


def _patches(maps: np.ndarray, convolution: Convolution) -> np.ndarray:
    """(count, side, side, inputs): what the filter sees at each of its places."""
    size, stride, _ = convolution
    padded = np.pad(maps, ((0, 0), (1, 1), (1, 1), (0, 0)))
    windows = sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]
    return np.moveaxis(windows, 3, -1).reshape(*windows.shape[:3], -1)


def _overlaid(patches: np.ndarray, shape: tuple[int, ...], convolution: Convolution) -> np.ndarray:
    """The transpose of `_patches`, for maps of that shape."""
    (count, side, _, channels), (size, stride, _) = shape, convolution
    patches = patches.reshape(count, side // stride, side // stride, size, size, channels)
    padded = np.zeros((count, side + 2, side + 2, channels), np.float32)
    for y, x in product(range(size), repeat=2):
        padded[:, y : y + side : stride, x : x + side : stride] += patches[:, :, :, y, x]
    return padded[:, 1:-1, 1:-1]
