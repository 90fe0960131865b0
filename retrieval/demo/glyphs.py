"""A synthetic collection: pen-stroke glyphs under random warps, drawn without a font."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from indexer.errors import check_choice, check_count

Stroke = tuple[tuple[float, float], ...]

# Each stroke is a smooth curve through its points, in a box of 10 by 10 with y down. A stroke of
# one point is a dot, and a corner is two strokes.
# fmt: off
GLYPHS: dict[str, tuple[Stroke, ...]] = {
    "b": (((3, 0), (3, 10)), ((3, 6), (5.3, 4.6), (7.5, 7), (5.6, 9.8), (3, 9))),
    "d": (((7, 0), (7, 10)), ((7, 6), (4.7, 4.6), (2.5, 7), (4.4, 9.8), (7, 9))),
    "p": (((3, 0), (3, 10)), ((3, 1), (5.6, 0.2), (7.5, 3), (5.3, 5.4), (3, 4))),
    "q": (((7, 0), (7, 10)), ((7, 1), (4.4, 0.2), (2.5, 3), (4.7, 5.4), (7, 4))),
    "6": (((7.5, 0.4), (4.5, 1), (2.3, 5.5), (3, 9), (5.4, 10), (7.7, 7.6), (5.6, 5.2),
           (2.4, 6.8)),),
    "9": (((2.5, 9.6), (5.5, 9), (7.7, 4.5), (7, 1), (4.6, 0), (2.3, 2.4), (4.4, 4.8),
           (7.6, 3.2)),),
    "2": (((2, 2.3), (4.8, 0), (7.5, 2.4), (5.5, 6.2), (2, 10)), ((2, 10), (5, 9.7), (8.3, 9.9))),
    "3": (((2.3, 1), (5, 0), (7.2, 2.2), (4.4, 4.7)), ((4.4, 4.7), (7.7, 7), (5.4, 10), (2, 8.8))),
    "4": (((6.5, 0), (1.3, 6.8)), ((1.3, 6.8), (8.7, 6.8)), ((6.5, 0), (6.5, 10))),
    "8": (((5, 4.7), (2.8, 2.2), (5, 0), (7.2, 2.2), (5, 4.7), (2.4, 7.6), (5, 10), (7.6, 7.6),
           (5, 4.7)),),
    "j": (((6, 3.3), (6, 6), (5.8, 8.8), (4.4, 10), (2.8, 8.8)), ((6, 0.2),)),
    "k": (((2.7, 0), (2.7, 10)), ((7, 3.6), (2.7, 7.2)), ((4.1, 6.1), (7.6, 10))),
    "m": (((0.5, 2), (0.5, 8)), ((0.5, 4), (2.9, 2.1), (4.8, 3.6), (5, 8)),
          ((4.9, 4), (7.3, 2.1), (9.3, 3.6), (9.5, 8))),
    "o": (((5, 1), (2.3, 2.2), (1.4, 5), (2.4, 7.9), (5, 9), (7.6, 7.8), (8.6, 5), (7.5, 2.1),
           (4.6, 1.1)),),
    "s": (((7.6, 1.3), (5, 0.2), (2.6, 2.4), (5, 4.9), (7.6, 7.5), (5, 9.8), (2.1, 8.5)),),
    "x": (((1.8, 1), (5, 4.8), (8.2, 9)), ((8.2, 1), (5, 5.2), (1.8, 9))),
}
# fmt: on

# Lengths are in the units of the glyph's box.
_TREMOR = 0.13  # how far each point strays on its own
_WAVES = 4  # the smooth warp is a sum of this many plane waves
_WAVE_HEIGHT = 0.27
_WAVE_NUMBER = 0.33
_SLANT = 0.16
_TILT = 0.06  # radians
_STRETCH = 0.11
_PEN_RADIUS = (0.3, 0.58)
_PRESSURE = 0.18  # how much the pen's width swells and thins along a stroke
_DOT_SCALE = 1.45
_FILL = (0.72, 0.9)  # the share of the image's side that the glyph spans
_ROUNDNESS = 1.3  # 1 is the Catmull-Rom spline, whose bowls come out angular
_STEPS = 10  # straight pieces between two points of a stroke
_SUPERSAMPLING = 4
_LEAST_SIZE = 8


def draw_glyph(name: str, rng: np.random.Generator, *, size: int = 64) -> Image.Image:
    """One writing of a glyph: a square "L" image, dark on white."""
    check_choice("the glyph", name, GLYPHS)
    side = check_count("size", size, least=_LEAST_SIZE) * _SUPERSAMPLING
    curves = [
        _curve(np.array(stroke) + rng.normal(0, _TREMOR, (len(stroke), 2)))
        for stroke in GLYPHS[name]
    ]
    pen = rng.uniform(*_PEN_RADIUS)
    radii = np.concatenate([pen * _pressure(len(curve), rng) for curve in curves])[:, None]
    points = _warp(np.concatenate(curves), rng)

    low, high = (points - radii).min(axis=0), (points + radii).max(axis=0)
    scale = side * rng.uniform(*_FILL) / (high - low).max()
    points = (points - (low + high) / 2) * scale + side / 2
    discs = np.hstack([points, radii * scale])

    image = Image.new("L", (side, side), 255)
    canvas = ImageDraw.Draw(image)
    for stroke in np.split(discs, np.cumsum([len(curve) for curve in curves[:-1]], dtype=int)):
        last = stroke[0, :2].tolist()
        for x, y, radius in stroke.tolist():
            canvas.line([*last, x, y], fill=0, width=round(2 * radius))
            canvas.circle((x, y), radius, fill=0)
            last = [x, y]
    return image.reduce(_SUPERSAMPLING)


def write_collection(
    folder: Path, *, per_class: int = 20, seed: int = 0, names: Sequence[str] | None = None
) -> list[Path]:
    """Write `folder/<name>/<nn>.png` for each glyph in `names` (default: all).

    An image depends only on the seed, its glyph and its number, so a larger collection contains
    a smaller one.
    """
    check_count("per_class", per_class)
    check_count("seed", seed, least=0)
    chosen = [
        check_choice("a glyph", name, GLYPHS) for name in (GLYPHS if names is None else names)
    ]
    paths = []
    for name in chosen:
        rng = np.random.default_rng([seed, *name.encode()])
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        for number in range(per_class):
            paths.append(Path(folder, name, f"{number:02}.png"))
            draw_glyph(name, rng).save(paths[-1])
    return paths


def _curve(knots: np.ndarray) -> np.ndarray:
    """Points along a cardinal spline through (n, 2) `knots`."""
    if len(knots) == 1:
        return knots
    tangents = _ROUNDNESS * np.gradient(knots, axis=0)
    t = (np.arange(_STEPS) / _STEPS)[:, None, None]
    ease = t * t * (3 - 2 * t)
    bend = t * (1 - t) * ((1 - t) * tangents[:-1] - t * tangents[1:])
    pieces = (1 - ease) * knots[:-1] + ease * knots[1:] + bend
    return np.vstack([*pieces.transpose(1, 0, 2), knots[-1]])


def _pressure(count: int, rng: np.random.Generator) -> np.ndarray:
    """The pen's relative width at each of the `count` points of a stroke."""
    if count == 1:
        return np.array([_DOT_SCALE])
    cycles = rng.random() + np.linspace(0, rng.uniform(0.4, 1.5), count)
    return 1 + _PRESSURE * np.sin(2 * np.pi * cycles)


def _warp(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n, 2) points in one writer's hand: bent smoothly, then stretched, slanted and tilted."""
    phases = points @ rng.normal(0, _WAVE_NUMBER, (2, _WAVES)) + rng.uniform(0, 2 * np.pi, _WAVES)
    bent = points + np.sin(phases) @ rng.normal(0, _WAVE_HEIGHT, (_WAVES, 2))
    stretch, slant, tilt = rng.normal(size=3).clip(-2, 2) * (_STRETCH, _SLANT, _TILT)
    return bent @ np.array([[np.exp(stretch), tilt], [slant - tilt, 1]])
