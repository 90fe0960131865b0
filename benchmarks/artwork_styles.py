"""Restylings of an icon or emoji. Each takes and gives (h, w, 4) uint8 RGBA pixels."""

import io

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage


def black(coverage):
    return np.dstack([np.zeros((*coverage.shape, 3)), coverage]).astype(np.uint8)


def padded(pixels, share=0.1):
    margin = round(share * max(pixels.shape[:2]))
    return np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)))


def pen(pixels, share):
    """A disc whose diameter is about this share of the picture."""
    size = 2 * round(share * max(pixels.shape[:2]) / 2) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))


def bold(pixels, rng):
    pixels = padded(pixels)
    return black(cv2.dilate(pixels[..., 3], pen(pixels, rng.uniform(0.02, 0.05))))


def filled(pixels, rng):
    """What a line encloses is filled, and the lines within it are cut out."""
    pixels = padded(pixels)
    lines = pixels[..., 3] > 127
    solid = ndimage.binary_fill_holes(lines).astype(np.uint8)
    width = 2 * lines.sum() / max(np.count_nonzero(cv2.Canny(pixels[..., 3], 100, 200)), 1)
    inside = cv2.distanceTransform(solid, cv2.DIST_L2, 3) > width * rng.uniform(1.1, 1.4) + 0.5
    return black(255 * (solid.astype(bool) & ~(lines & inside)))


def sketched(pixels, rng):
    """Black lines along the edges between colours, by a slightly unsteady hand."""
    pixels = padded(pixels)
    opacity = pixels[..., 3:] / 255
    layers = np.dstack([pixels[..., :3] * opacity, pixels[..., 3]]).astype(np.uint8)
    strong = rng.uniform(80, 220)
    lines = cv2.Canny(cv2.GaussianBlur(layers, (3, 3), 0), strong / 2, strong)
    lines = cv2.dilate(lines, pen(pixels, rng.uniform(0.01, 0.05)))
    height, width = lines.shape
    sway = rng.normal(0, 0.012 * width, (4, 4, 2)).astype(np.float32)
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    grid += cv2.resize(sway, (width, height), interpolation=cv2.INTER_CUBIC)
    return black(cv2.remap(lines, grid, None, cv2.INTER_LINEAR))


def recoloured(pixels, rng):
    """Every hue turned by at least a sixth of the circle."""
    hsv = cv2.cvtColor(np.ascontiguousarray(pixels[..., :3]), cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += np.uint8(rng.integers(43, 213))
    return np.dstack([cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL), pixels[..., 3]])


def laid_on(pixels, colour):
    """On an opaque ground. A black mark turns white on a dark one."""
    if not pixels[..., :3][pixels[..., 3] > 127].any() and np.mean(colour) < 150:
        pixels = pixels | np.array([255, 255, 255, 0], np.uint8)
    ground = Image.new("RGBA", pixels.shape[1::-1], tuple(map(int, colour)))
    return np.array(Image.alpha_composite(ground, Image.fromarray(pixels)))


def on_white(pixels, rng):
    return laid_on(padded(pixels), (255, 255, 255))


def on_dark(pixels, rng):
    return laid_on(padded(pixels), rng.integers(0, 40) + rng.integers(0, 16, 3))


def as_jpeg(pixels, rng):
    file = io.BytesIO()
    quality = int(rng.integers(50, 90))
    Image.fromarray(on_white(pixels, rng)[..., :3]).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file).convert("RGBA"))


def on_tile(pixels, rng):
    """On a disc or a rounded square of any colour."""
    corner = rng.choice([0.5, rng.uniform(0.08, 0.3)])
    height, width = pixels.shape[:2]
    side = round(max(height, width) * (rng.uniform(1.25, 1.6) + 0.2 * (corner == 0.5)))
    top, left = (side - height) // 2, (side - width) // 2
    margins = (top, side - height - top), (left, side - width - left), (0, 0)
    tile = laid_on(np.pad(pixels, margins), rng.integers(0, 256, 3))
    beyond = np.maximum(np.abs(np.arange(side) - (side - 1) / 2) - (0.5 - corner) * side, 0)
    tile[..., 3] = 255 * np.clip(corner * side - np.hypot(beyond, beyond[:, None]), 0, 1)
    return padded(tile, 0.03)
