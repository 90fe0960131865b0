"""Colour and transparency as one plane of levels, in which ink and background differ most."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops

from indexer.reading.picture import grey_array

_SAMPLE_SIDE = 256
_COLOUR_GAIN = 1.25  # a channel replaces brightness if its edges are this much stronger
_EDGE, _EDGE_STRIDE = 48, 5  # a step of so many levels is an edge; every fifth step is looked at
_HIDDEN = 0.05  # a plane is partial if it lacks this share of the edges
_CLEAR = 0.25  # alpha is a cut-out if it falls below this share of its greatest value
_OPAQUE = 0.9
_SECOND_TONE = 48  # levels between the two tones of a painted cut-out
_ON_RIM = 0.04  # a tone that holds less of the cut-out's rim lies inside it
_SHEET = 0.93  # a light cut-out that fills this much of its box is a sheet of paper
_PAPER = 190
_PALE = 160  # a turned sheet has this much in every channel: cream has, a yellow ruler has not
_TURNS = np.exp(1j * np.radians(np.arange(90)))
_EDGE_POINTS = 100  # about so many points of a sheet's edge are looked at
_JAGGED, _ASKEW = 1.2, 0.012  # they lie this near a rectangle: pixels, plus a share of its size


class Plane(NamedTuple):
    """(H, W) uint8 levels. If transparency marks the ink, they are its coverage, and `cutout`
    is its colour: dark or light. If they are `partial`, some colours differ where they do not."""

    levels: np.ndarray
    cutout: str | None = None
    partial: bool = False


def plane_of(pixels: np.ndarray | Image.Image, polarity: str, *, brightness: bool) -> Plane:
    """The plane to look for ink in. With `brightness`, colours count by their brightness alone."""
    if isinstance(pixels, np.ndarray):
        return Plane(pixels)
    if pixels.mode == "RGBA":
        alpha = grey_array(pixels.getchannel("A"))
        if int(alpha.min()) <= _CLEAR * int(alpha.max()):
            return _cut_out(pixels, alpha, polarity)
    return Plane(grey_array(pixels.convert("L"))) if brightness else _strongest(pixels)


def _sample(image: Image.Image) -> Image.Image:
    step = -(-max(image.size) // _SAMPLE_SIDE)
    size = -(-image.width // step), -(-image.height // step)
    return image.resize(size, Image.Resampling.NEAREST)


def _strongest(image: Image.Image) -> Plane:
    """Of brightness, each channel, and the darkest and lightest channel, that with most contrast.

    A single channel tells apart colours of equal brightness. The darkest keeps yellow ink beside
    black on white; the lightest keeps blue beside white on black.
    """
    sample = _sample(image)
    red, green, blue = sample.split()[:3]
    darkest = ImageChops.darker(ImageChops.darker(red, green), blue)
    lightest = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    planes = (sample.convert("L"), darkest, lightest, red, green, blue)
    levels = np.stack([np.asarray(plane).ravel() for plane in planes]).astype(np.float32)
    # Steps between neighbours measure edges and are blind to shading.
    steps = levels[:, 2:] - levels[:, :-2]
    strength = np.einsum("ij,ij->i", steps, steps)
    strength[0] *= _COLOUR_GAIN**2
    best = int(strength.argmax())
    sizes = np.abs(steps[:, ::_EDGE_STRIDE])
    edges = sizes[3:].max(axis=0) > _EDGE
    partial = bool(_HIDDEN * edges.sum() < (4 * sizes[best, edges] < _EDGE).sum())
    if best == 0:
        return Plane(grey_array(image.convert("L")), partial=partial)
    if best >= 3:
        plane = image.getchannel(best - 3)
    else:
        pick = ImageChops.darker if best == 1 else ImageChops.lighter
        plane = pick(pick(image.getchannel(0), image.getchannel(1)), image.getchannel(2))
    result = grey_array(plane)
    if np.einsum("i,i", steps[best], steps[0]) < 0:  # keep "dark" meaning less bright
        np.invert(result, out=result)
    return Plane(result, partial=partial)


def _cut_out(image: Image.Image, alpha: np.ndarray, polarity: str) -> Plane:
    """What is opaque is ink, less a second tone that lies inside it.

    So a white logo painted on a coloured disc equals the same logo cut out of a black disc.
    """
    small = _sample(image)
    sample = np.asarray(small.convert("LA"))
    grey, opaque = sample[..., 0], sample[..., 1] > _OPAQUE * int(alpha.max())
    if not opaque.any():  # strokes so thin that the sample missed them
        y, x = divmod(int(alpha.argmax()), image.width)
        level = np.asarray(image.crop((x, y, x + 1, y + 1)).convert("L")).item()
        return Plane(alpha, "dark" if level < 128 else "light")
    split, dark, light = _two_tones(grey[opaque])
    whole = Plane(alpha, "dark" if grey[opaque].mean() < 128 else "light")
    if light - dark < _SECOND_TONE:
        return whole
    padded = np.pad(opaque, 1)
    inner = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    rim = opaque & ~inner
    light_rim = float((grey[rim] > split).mean())
    turned = light > _PAPER and light_rim > 0.5 and _is_turned_sheet(small, rim)
    if _ON_RIM < light_rim < 1 - _ON_RIM and not turned:  # strokes of several colours
        return whole
    if polarity == "auto":
        box = opaque.any(axis=0).sum() * opaque.any(axis=1).sum()
        sheet = turned or (light > _PAPER and opaque.sum() > _SHEET * box)
        polarity = "light" if light_rim > 0.5 and not sheet else "dark"
    # Each tone varies, so the ramp between them is kept to the middle half.
    ramp = np.interp(np.arange(256), [(3 * dark + light) / 4, (dark + 3 * light) / 4], [0, 255])
    kept = image.convert("L").point(np.rint(ramp if polarity == "light" else 255 - ramp).tolist())
    return Plane(grey_array(ImageChops.multiply(kept, Image.fromarray(alpha))), polarity)


def _is_turned_sheet(image: Image.Image, rim: np.ndarray) -> bool:
    """Whether a cut-out's rim is pale and, where it is not clipped, follows a turned rectangle."""
    y, x = np.nonzero(rim[1:-1, 1:-1])
    if len(y) < _EDGE_POINTS / 2:
        return False
    points = (x + 1j * y)[:: 1 + len(y) // _EDGE_POINTS] * _TURNS[:, None]
    axes = np.stack([points.real, points.imag])
    low, high = axes.min(axis=2, keepdims=True), axes.max(axis=2, keepdims=True)
    inside = np.minimum(axes - low, high - axes).min(axis=0)
    size = max(np.ptp(x), np.ptp(y))
    turn = inside.mean(axis=1).argmin()
    if not turn or inside[turn].max() > _JAGGED + _ASKEW * size:
        return False
    return bool(np.median(np.asarray(image)[rim][:, :3].min(axis=1)) > _PALE)


def _two_tones(levels: np.ndarray) -> tuple[int, float, float]:
    """Otsu's split of `levels`, and the mean at or below it and above it."""
    counts = np.bincount(levels, minlength=256)
    below, mass = counts.cumsum(), (counts * np.arange(256)).cumsum()
    above = below[-1] - below
    dark, light = mass / np.maximum(below, 1), (mass[-1] - mass) / np.maximum(above, 1)
    spread = below * above * (light - dark) ** 2
    split = int(spread.argmax())
    return (split, dark[split], light[split]) if spread[split] else (0, 0.0, 0.0)
