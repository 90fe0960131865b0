"""Synthetic handwriting: families of invented glyphs that differ in one detail, in many hands."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw
from scipy.interpolate import CubicSpline

Glyph = list[np.ndarray]  # strokes, as (k, 2) knots in the unit square; one knot is a dot
FAMILY = 4
OVERSAMPLING = 3
SPLINES = {
    knots: CubicSpline(np.arange(knots), np.eye(knots))(np.linspace(0, knots - 1, 6 * knots))
    for knots in range(2, 12)
}


def invent(
    families: int, hands: int, strokes: tuple[int, int], rng: np.random.Generator
) -> Iterator[list[np.ndarray]]:
    """For each glyph, its ink in `hands` hands. `strokes` is the range of their number."""
    for _ in range(families):
        count = rng.integers(*strokes, endpoint=True)
        parent: Glyph = []
        while len(parent) < count:
            parent += _strokes(parent, count, rng)
        for glyph in [parent] + [_vary(parent, rng) for _ in range(FAMILY - 1)]:
            yield [_write(glyph, rng) for _ in range(hands)]


def _strokes(glyph: Glyph, count: int, rng: np.random.Generator) -> Glyph:
    """A curve, a loop, a line or a corner to add to `glyph`; smaller if it is to have many."""
    size = min(1.0, rng.uniform(0.6, 1.8) / np.sqrt(count))
    kind = rng.choice(4, p=[0.55, 0.15, 0.15, 0.15] if count < 5 else [0.1, 0.05, 0.6, 0.25])
    if kind == 0:
        steps = rng.integers(2, 8 if count < 3 else 5)
        bends = rng.uniform(0.4, 1.7, steps) * np.cumprod(rng.choice([1, 1, -1], steps))
        moves = rng.uniform(0.4, 1, steps) * np.exp(1j * (rng.uniform(0, 7) + bends.cumsum()))
    elif kind == 1:
        moves = np.exp(1j * (rng.uniform(0, 7) + np.arange(6) * np.pi / 3))
        size *= rng.uniform(0.3, 1)
    else:
        heading = rng.choice([0, 0, 2, 2, 1, 3]) * np.pi / 4 + rng.normal(0, 0.1)
        turns = np.array([0, rng.choice([-1, 1]) * rng.uniform(1.4, 2.5)])[: kind - 1]
        moves = rng.uniform(0.5, 1, kind - 1) * np.exp(1j * (heading + turns))
    path = np.r_[0, moves.cumsum()]
    knots = np.c_[path.real, path.imag]
    knots = (knots - knots.min(0)) * (size / np.ptp(knots, axis=0).max())
    knots += rng.random(2) * (1 - knots.max(0))
    if glyph and rng.random() < (0.7 if count < 5 else 0.25):
        other = _curve(glyph[rng.integers(len(glyph))])
        knots += other[rng.choice([0, -1, rng.integers(len(other))])] - knots[0]
    return [knots[:2], knots[1:]] if kind == 3 else [knots]


def _vary(glyph: Glyph, rng: np.random.Generator) -> Glyph:
    """A glyph that is easily taken for this one: with dots, or a stroke more, less or changed."""
    at, change = rng.integers(len(glyph)), rng.integers(4)
    others = glyph[:at] + glyph[at + 1 :]
    if change == 0 and len(glyph) < 5:
        low, high = np.vstack(glyph).min(0), np.vstack(glyph).max(0)
        where = [rng.uniform(low[0], high[0]), rng.choice([low[1] - 0.25, high[1] + 0.25])]
        dots = np.array([[0, 0], [0.2, 0], [0.1, -0.17]])[: rng.integers(1, 4)]
        return glyph + list((where + dots)[:, None])
    if change == 1 and len(glyph[at]) > 2:
        knots = glyph[at].copy()
        angle = rng.uniform(0, 7)
        knots[rng.integers(len(knots))] += 0.45 * np.array([np.cos(angle), np.sin(angle)])
        return [*others, knots]
    kept = others[: max(1, len(others) - len(glyph) // 5)] if change == 2 else glyph
    return kept + _strokes(kept, len(glyph) + 2 * bool(kept), rng)


def _curve(knots: np.ndarray) -> np.ndarray:
    return SPLINES[len(knots)] @ knots if len(knots) > 1 else knots


def _write(glyph: Glyph, rng: np.random.Generator) -> np.ndarray:
    """The ink of one hand: its own wobble, slant, proportions, pen and resolution."""
    crowding = max(1.0, len(glyph) / 3) ** 0.5
    wobble = rng.uniform(0.015, 0.05) / crowding**0.5
    curves = [
        _curve(knots + rng.normal(0, wobble, knots.shape) + rng.normal(0, wobble * 0.6, 2))
        for knots in glyph
    ]
    for at in range(len(curves) - 1, 0, -1):  # a quick pen is not always lifted
        if np.hypot(*(curves[at][0] - curves[at - 1][-1])) < 0.3 and rng.random() < 0.3:
            curves[at - 1 : at + 1] = [np.vstack(curves[at - 1 : at + 1])]
    points = np.vstack(curves)
    waves = np.sin(points @ rng.normal(0, 3, (2, 4)) + rng.uniform(0, 7, 4))
    points = points + waves @ rng.normal(0, 0.04, (4, 2))
    points = points @ (np.eye(2) + rng.normal(0, [[0.15, 0.1], [0.2, 0.15]]))
    side = OVERSAMPLING * rng.uniform(18, 44) * crowding
    pen = max(OVERSAMPLING, side * np.exp(rng.uniform(np.log(0.035), np.log(0.19))) / crowding)
    points = (points - points.min(0)) * (side / np.ptp(points, axis=0).max()) + pen
    canvas = Image.new("L", tuple(int(size) for size in points.max(0) + pen))
    draw = ImageDraw.Draw(canvas)
    for curve in np.split(points, np.cumsum([len(curve) for curve in curves[:-1]])):
        draw.line(curve.ravel().tolist(), 255, round(pen))
        radius = pen * (0.5 if len(curve) > 1 else rng.uniform(0.55, 0.95))
        for x, y in curve[:: 1 if pen > 2 * OVERSAMPLING else max(1, len(curve) - 1)].tolist():
            draw.circle((x, y), radius - 0.5, 255)
    ink = np.asarray(canvas.reduce(OVERSAMPLING, canvas.getbbox()))
    return np.where(ink > 110, 255, 0).astype(np.uint8) if rng.random() < 0.5 else ink
