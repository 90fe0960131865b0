"""Made-up kinds of solid shape, for weights that have seen no real one: creatures and leaves.

Each function draws a kind at random, and yields members of it for ever.
"""

import cv2
import numpy as np

SIDE, CANVAS = 340, 384  # the long side of a shape, and of what it is drawn on
OUTLINE = 720  # points


def inked(polygons, holes=(), blur=0.0):
    """Tightly cropped ink from polygons of complex points."""
    every = np.concatenate(polygons)
    corner = complex(every.real.min(), every.imag.min())
    zoom = SIDE / max(np.ptp(every.real), np.ptp(every.imag))
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    for some, level in ((polygons, 255), (holes, 0)):
        for polygon in some:
            pixels = ((polygon - corner) * zoom + 20 + 20j)[:, None].view(float)
            cv2.fillPoly(canvas, [np.rint(16 * pixels).astype(np.int32)], level, cv2.LINE_AA, 4)
    if blur:  # rounds the corners where parts meet
        canvas = cv2.convertScaleAbs(cv2.subtract(cv2.blur(canvas, (blur, blur)), 96), alpha=4)
    x, y, width, height = cv2.boundingRect(canvas)
    return canvas[y : y + height, x : x + width].copy()


def waves(rng, at, count):
    """Smooth noise of about unit size, which repeats as `at` goes from 0 to 1."""
    numbers = np.arange(1, count + 1)
    phases = 2 * np.pi * (at[:, None] * numbers + rng.random(count))
    return np.cos(phases) @ (rng.normal(size=count) / numbers**0.5)


def creatures(rng):
    """A body with jointed limbs, which may lie in mirrored pairs or all round it.

    Members differ in pose, proportions and small parts, and some are ragged, cracked or holed.
    """
    around, along = np.linspace(0, 1, 180, endpoint=False), np.linspace(0, 1, 24)
    circle = np.exp(2j * np.pi * around)
    power, length = np.exp(rng.normal(0.9, 0.5)), np.exp(rng.exponential(0.45))
    form = (np.abs(circle.real) ** power + np.abs(circle.imag) ** power) ** (-1 / power)
    form *= np.exp(rng.uniform(0, 0.15) * waves(rng, around, 4))
    layout, limbs = rng.choice(["free", "paired", "round"], p=[0.55, 0.3, 0.15]), []
    for _ in range(1 if layout == "round" else rng.integers(1, 7 if layout == "free" else 4)):
        place, lean, bend = rng.random(), rng.normal(0, 0.4), rng.normal(0, 0.7)
        size = np.exp(rng.normal((0.2, -1.4), 0.5))
        widths = np.interp(along, [0, 0.4, 0.8, 1], np.exp(rng.normal((0.3, 0, -0.2, -0.7), 0.4)))
        limbs.append((place, lean, bend, size, widths))
        if layout == "paired":
            limbs.append((-place, -lean, -bend, size, widths))
        for k in range(1, arms := rng.integers(3, 9) if layout == "round" else 0):
            limbs.append((place + k / arms, lean, bend, size, widths))
    loose, blur = rng.uniform(0.3, 1.3), rng.choice([0, 5, 9, 15])
    while True:
        body = circle * form * np.exp(0.05 * loose * waves(rng, around, 5))
        body = body.real * length + 1j * body.imag
        parts = [body * (1 + (rng.random() < 0.2) * 0.012 * waves(rng, around, 50))]
        for place, lean, bend, size, widths in limbs:
            if rng.random() < 0.06 * loose:
                continue
            root = body[int((place + rng.normal(0, 0.012 * loose)) % 1 * len(body)) % len(body)]
            reach, width = size * np.exp(rng.normal(0, 0.15 * loose, 2))
            swing, curl = rng.normal(0, (0.25 * loose, 0.5 * loose))
            heading = np.exp(1j * (np.angle(root) + lean + swing + (bend + curl) * along))
            spine = 0.7 * root + heading.cumsum() * (reach + 0.3 * abs(root)) / len(along)
            side = 1j * heading * width * widths
            parts.append(np.r_[spine + side, (spine - side)[::-1]])
        holes = []
        if rng.random() < 0.2:
            start = body[rng.integers(len(body))]
            holes.append(np.array([1.1 * start, 1.1 * start * np.exp(0.06j), rng.random() * start]))
        if rng.random() < 0.1:
            holes.append(complex(*rng.normal(0, 0.3, 2)) + circle * rng.uniform(0.03, 0.2))
        skew, bow = complex(*rng.normal(0, 0.06 * loose, 2)), rng.normal(0, 0.04 * loose) / length
        moved = [
            [z + skew * z.conj() + 1j * bow * z.real**2 for z in some] for some in (parts, holes)
        ]
        yield inked(*moved, blur)


def leaves(rng):
    """A blade with a tip, and maybe lobes, teeth and a stalk. Kinds differ in fine detail."""
    along = (1 - np.cos(np.linspace(0, np.pi, OUTLINE))) / 2
    kind = np.exp(rng.normal((-1.3, -0.45, -0.25, 3.0, -5.2, 1.5), (0.4, 0.3, 0.35, 0.5, 0.7, 0.3)))
    kind[4] *= rng.random() < 0.65
    lobed = rng.uniform(0.05, 0.55) * (rng.random() < 0.3)
    lean, point, stalk = rng.uniform(0.5, 0.9), rng.uniform(0, 0.12), rng.exponential(0.04)
    rough = np.exp(rng.normal(-7, 0.6))
    while True:
        spread = 0.1, 0.08, 0.08, 0.12, 0.2, 0.1
        width, base, tip, teeth, depth, lobes = kind * np.exp(rng.normal(0, spread))
        blade = along**base * (1 - along) ** tip
        blade *= width / blade.max() * (1 - np.exp(-(((1 - along) / (point + 1e-3)) ** 2)) / 2)
        sides = []
        for sign in (1, -1):
            phase = lobes * along + 0.07 * waves(rng, along, 3)
            half = blade * (1 - lobed * (1 - np.abs(np.sin(np.pi * phase))) ** 1.5)
            half *= np.exp(0.03 * waves(rng, along, 4))
            edge = along + half * (1j + lobed)
            steps = np.gradient(edge)
            run = np.abs(steps).cumsum()
            turn = (teeth * run + 0.2 * waves(rng, along, 12)) % 1
            tooth = np.minimum(turn / lean, (1 - turn) / (1 - lean))
            relief = 2 * depth * tooth * (1 + 0.2 * waves(rng, along, 12)) * np.sqrt(blade / width)
            edge += 1j * steps / np.abs(steps) * (relief + rough * waves(rng, along, 60))
            sides.append(edge if sign > 0 else edge.conj()[::-1])
        stem = np.array([0.05, -stalk * rng.uniform(0, 2)])
        parts = np.concatenate(sides), np.r_[stem + 0.007j, stem[::-1] - 0.007j]
        bow = rng.normal(0, 0.12)
        yield inked([z + 1j * bow * (z.real - 0.5) ** 2 for z in parts])
