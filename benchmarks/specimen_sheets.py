"""Generated sheets of specimens, with shadows, highlights, uneven light, a caption and a scale."""

import cv2
import numpy as np
from copies import small
from silhouettes import turned

from indexer.region import overlap

HEIGHT, WIDTH, FOOT = 1100, 1500, 140  # the foot holds the caption and the scale
# The ground's colour, its grain in levels, and the objects' colour.
GROUNDS = [
    ((250, 250, 248), 1, (60, 110, 45)),
    ((225, 220, 205), 4, (120, 85, 50)),
    ((25, 25, 30), 6, (205, 190, 160)),
    ((60, 100, 170), 12, (190, 150, 70)),
    ((215, 215, 215), 2, (70, 70, 70)),
    ((150, 40, 45), 9, (215, 210, 200)),
]


def overlaps(truth, boxes):
    return np.array([[overlap(a, b) for b in boxes] for a in truth]).reshape(len(truth), -1)


def layout(inks, rng, touching):
    """The coverage (N, H, W) of objects that lie apart, or of which every third touches another."""
    layers, clearance = [], np.full((HEIGHT, WIDTH), 1e3)
    for number in range(rng.integers(4, 14)):
        ink = turned(inks[rng.integers(len(inks))], rng.uniform(0, 360))
        ink = small(ink, int(rng.uniform(170, 260)))
        height, width = ink.shape
        touches = touching and number % 3 == 2
        for _ in range(3000):
            y, x = rng.integers(20, (HEIGHT - FOOT - height, WIDTH - 20 - width))
            gap = clearance[y : y + height, x : x + width][ink > 127].min()
            if (0 < gap <= 1) if touches else gap > 12:
                layers.append(np.zeros((HEIGHT, WIDTH), np.uint8))
                layers[-1][y : y + height, x : x + width] = ink
                clear = np.uint8(np.max(layers, 0) < 128)
                clearance = cv2.distanceTransform(clear, cv2.DIST_L2, 3)
                break
    return layers


def add_aids(picture, pen, rng):
    top = HEIGHT - FOOT + 30
    cv2.putText(picture, "Plate 12. Site B, 1987", (40, top + 50), 0, rng.uniform(0.8, 1.6), pen, 2)
    cv2.putText(picture, "5 cm", (880, top + 80), 0, 0.9, pen, 2)
    cv2.rectangle(picture, (760, top + 10), (1060, top + 34), pen, 2)
    for left in range(760, 1060, 120):
        cv2.rectangle(picture, (left, top + 10), (left + 60, top + 34), pen, -1)
    cv2.rectangle(picture, (1150, top), (1430, top + 80), (30, 30, 30), -1)
    for left in range(1158, 1420, 68):
        colour = rng.uniform(60, 255, 3).tolist()
        cv2.rectangle(picture, (left, top + 8), (left + 60, top + 72), colour, -1)


def sheet(inks, ground, rng, *, touching):
    """An RGB picture, and the true box of each object on it."""
    colour, grain, tint = ground
    layers = layout(inks, rng, touching)
    weave = cv2.GaussianBlur(rng.standard_normal((HEIGHT, WIDTH), np.float32), (0, 0), 0.8)
    picture = np.uint8(
        np.clip(np.float32(colour) + (weave * grain / weave.std())[..., None], 0, 255)
    )
    add_aids(picture, (20, 20, 20) if np.mean(colour) > 128 else (240, 240, 240), rng)
    cast = np.roll(np.max(layers, 0) / np.float32(255), rng.integers(3, 10, 2), (0, 1))
    shadow = rng.uniform(0.2, 0.45) * cv2.GaussianBlur(cast, (0, 0), rng.uniform(4, 9))
    picture = picture * (1 - shadow[..., None])
    boxes = [cv2.boundingRect(np.uint8(layer > 127)) for layer in layers]
    for layer, (x, y, width, height) in zip(layers, boxes, strict=True):
        place = np.s_[y - 2 : y + height + 2, x - 2 : x + width + 2]
        cover = layer[place][..., None] / 255
        depth = cv2.distanceTransform(np.uint8(layer[place] > 127), cv2.DIST_L2, 3)
        gloss = np.clip(5 * depth / depth.max() - 3.5, 0, 1)[..., None] * rng.integers(2)
        own = np.multiply(tint, rng.uniform(0.8, 1.2)) + rng.normal(0, 6, 3)
        picture[place] += cover * (own + gloss * (255 - own) - picture[place])
    y, x = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    across, down = rng.uniform(-0.6, 0.6, 2)
    picture *= (1 - rng.uniform(0, 0.08) * ((x - across) ** 2 + (y - down) ** 2))[..., None]
    picture = np.uint8(cv2.GaussianBlur(picture, (0, 0), 0.6).clip(0, 255))
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 88])[1], 1), boxes
