"""A working copy of a picture, on which clutter is painted over with paper."""

from copy import copy
from dataclasses import replace
from functools import cache, reduce
from math import ceil, floor

import cv2
import numpy as np
from PIL import Image

from indexer.reading.picture import Picture, grey_array
from indexer.segmentation.clutter import Certainty, Clutter
from indexer.segmentation.levels import MOST_NOISE, NOISE_REACH, tones_of
from indexer.segmentation.paper import interpolated
from indexer.segmentation.signs import MASK_LEVELS

FINE = 0.03  # a printed line is thinner than this share of its length; a drawn one seldom is
LIGHTER = 0.6  # a line of less than this share of the pen's width was not drawn with that pen

_SIDE = 1024  # a larger picture is reduced
_GRID = 40  # the paper's colour is sampled at this many places along the longer side
_OUTSKIRTS = 0.06  # the paper is first taken to be the commonest colour this near the edge
_STRIP = 256  # rows that are painted at a time, to spare memory
_FAINTEST_MARK = 12  # levels; JPEG's ripples are fainter
_LIGHT_STEP = 6  # levels by which the paper may depart from its estimate and still refine it
_REFINEMENTS = 10
RIPPLE = 30  # levels by which JPEG may shift the hue beside an edge
_FULL = 0.9  # the quantile of a mark's contrast at which it shows its own colour
_SAME_HUE, _SAME_DEPTH = 0.95, 0.7  # the cosine between two colours, and their ratio
_SPECK = 4  # pixels across
_SLIVER = 3  # pixels deep
_BRIDGE_DIRECTIONS = 8


class Sheet:
    """A picture at working size, with an estimate of the paper beneath everything on it.

    pixels, paper: (h, w, channels) float32.
    page: where there is paper at all, as opposed to its surround.
    contrast: each pixel's distance from the paper, in the channel where that is greatest.
    marks: where that is more than noise: the ink, and the clutter that is still to be found.
    is_mask: whether colours are exact, so that the least difference makes a mark.
    has_ids: whether it is a mask of more than two colours.

    Arrays are replaced and never changed, so a shallow copy is a trial that can be thrown away.
    """

    def __init__(self, picture: Picture, *, is_mask: bool) -> None:
        image = _image(picture)
        colours = image.getcolors(MASK_LEVELS) if is_mask else None
        image = image.reduce(ceil(max(image.size) / _SIDE))
        self.picture, self.is_mask = picture, bool(colours)
        self.has_ids = len(colours or ()) > 2
        self.pixels = np.atleast_3d(np.asarray(image, np.float32))
        self.noise = _noise(grey_array(image.convert("L")))
        self.tolerance = 0.5 if colours else max(_FAINTEST_MARK, (NOISE_REACH + 1) * self.noise)
        self.page = np.ones(self.pixels.shape[:2], bool)
        self.painted = ~self.page
        self.clutter: tuple[Clutter, ...] = ()
        outskirts, depth = self.page.copy(), 1 + int(_OUTSKIRTS * min(image.size))
        outskirts[depth:-depth, depth:-depth] = False
        self._lay_paper(commonest(self.pixels[outskirts]))

    def on_paper(self, colour: np.ndarray) -> "Sheet":
        """A trial in which the paper is what has about this colour."""
        trial = copy(self)
        trial._lay_paper(colour)
        return trial

    def repainted(self, where: np.ndarray, colours: np.ndarray | None = None) -> "Sheet":
        """A trial with some pixels replaced by `colours`, or else by paper."""
        if colours is None and not self.noise:
            colours = self.paper
        elif colours is None:
            # Paper without its grain would make the rest of the grain pass for ink.
            grain = np.random.default_rng(0).standard_normal(where.shape, np.float32)
            colours = self.paper + np.float32(self.noise) * grain[..., None]
        trial = copy(self)
        trial.pixels, trial.painted = self.pixels.copy(), self.painted | where
        np.copyto(trial.pixels, colours, where=where[..., None])
        trial._measure()
        return trial

    def without_lines(self, lines: np.ndarray, width: float, spared: np.ndarray) -> "Sheet":
        """A trial with `lines` painted over, except for `spared` pixels and strokes that cross.

        A stroke crosses where there is ink on both sides of a line, in any direction.
        """
        erased = lines & ~spared
        ink = self.strong(self.marks & ~erased & self.page) & ~lines
        known = ink.view(np.uint8)
        crossing = np.zeros_like(known)
        for bridge in _bridges(ceil(width) + 1):
            crossing |= cv2.morphologyEx(known, cv2.MORPH_CLOSE, bridge, borderValue=0)
        trial = self.repainted(erased)
        if not (crossed := crossing.view(bool) & erased & self.marks).any():
            return trial
        paler = self.contrast[crossed].mean() < _SAME_DEPTH * self.contrast[ink].mean()
        if paler and (crossing.view(bool) & spared).sum() > crossed.sum() / 2:
            return trial  # the ink shows on top of the lines, so there is nothing to guess
        reach = (2 * ceil(width) + 5,) * 2
        share = cv2.blur(ink.astype(np.float32), reach)[..., None]
        nearby = np.atleast_3d(cv2.blur(self.pixels * ink[..., None], reach))
        return trial.repainted(crossed, nearby / np.maximum(share, 1e-6))

    def noting(
        self, where: np.ndarray, reason: str, certainty: Certainty = Certainty.SURE
    ) -> "Sheet":
        """The same sheet, with a record that what lay at `where` was set aside."""
        x, y, width, height = cv2.boundingRect(where.view(np.uint8))
        across, down = self.picture.width / where.shape[1], self.picture.height / where.shape[0]
        left, top = floor(x * across), floor(y * down)
        right = min(ceil((x + width) * across), self.picture.width)
        bottom = min(ceil((y + height) * down), self.picture.height)
        noted = copy(self)
        noted.clutter += (Clutter((left, top, right - left, bottom - top), reason, certainty),)
        return noted

    def colour_of(self, where: np.ndarray) -> np.ndarray:
        """How the fullest of these pixels differ from the paper, in each channel."""
        contrast = self.contrast[where]
        fullest = contrast >= np.quantile(contrast, _FULL)
        return np.median((self.pixels[where] - self.paper[where])[fullest], axis=0)

    def strong(self, where: np.ndarray) -> np.ndarray:
        """The marks at `where`, less their soft edges and whatever is much paler than the rest."""
        where = where & self.marks
        if self.is_mask or not where.any():
            return where
        return where & (self.contrast > np.quantile(self.contrast[where], _FULL) / 2)

    def cleaned(self, picture: Picture | None = None) -> Picture:
        """The picture at its own size, with all that was painted here."""
        picture = picture or self.picture
        image = _image(picture).copy()
        paint = np.rint(self.pixels).clip(0, 255).astype(np.uint8)
        layer = Image.fromarray(paint[..., 0] if image.mode == "L" else paint)
        # Reducing hides the last traces of a mark, which lie beside what was painted.
        where = self.painted if layer.size == image.size else grown(self.painted, 1)
        smooth = Image.Resampling.NEAREST if self.is_mask else Image.Resampling.BILINEAR
        stencil, scale = Image.fromarray(where), layer.height / image.height
        for top in range(0, image.height, _STRIP):
            size = image.width, min(_STRIP, image.height - top)
            box = 0, top * scale, layer.width, min((top + size[1]) * scale, layer.height)
            image.paste(layer.resize(size, smooth, box), (0, top), stencil.resize(size, box=box))
        in_full = picture.in_full
        return replace(
            picture,
            pixels=grey_array(image) if image.mode == "L" else image,
            in_full=in_full and cache(lambda: self.cleaned(in_full())),
        )

    def _lay_paper(self, colour: np.ndarray) -> None:
        """Follow the paper outwards from where it has `colour`, for as long as it varies gently."""
        height, width, channels = self.pixels.shape
        step = max(max(height, width) / _GRID, 1)
        size = max(round(width / step), 1), max(round(height / step), 1)
        samples = np.atleast_3d(cv2.resize(self.pixels, size, None, 0, 0, cv2.INTER_NEAREST_EXACT))
        paper, seen = np.broadcast_to(colour, samples.shape), 0
        for _ in range(0 if self.is_mask else _REFINEMENTS):
            known = np.abs(samples - paper).max(axis=2) <= _LIGHT_STEP + 2 * self.noise
            if known.sum() <= 1.02 * seen or (samples == colour)[known].all():
                break
            seen = known.sum()
            paper = np.dstack([interpolated(samples[..., c], known) for c in range(channels)])
        self.paper = np.atleast_3d(cv2.resize(paper.astype(np.float32), (width, height)))
        self._measure()

    def _measure(self) -> None:
        self.contrast = greatest(self.pixels - self.paper)
        self.marks = self.contrast > self.tolerance


def greatest(differences: np.ndarray) -> np.ndarray:
    """The size of (h, w, channels) differences, in the channel where it is greatest."""
    return reduce(np.maximum, np.moveaxis(np.abs(differences), 2, 0))


def rim_of(pixels: np.ndarray) -> np.ndarray:
    """The outermost pixels, in a row."""
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def commonest(colours: np.ndarray) -> np.ndarray:
    """The one of (n, channels) colours that has most others close to it."""
    sample = colours[np.random.default_rng(0).integers(len(colours), size=200)]
    apart = greatest(sample[:, None] - sample)
    return sample[(1 / (1 + apart / _LIGHT_STEP) ** 2).sum(axis=1).argmax()]


def cosine(a: np.ndarray, b: np.ndarray) -> float:
    """How alike in hue two departures from the paper's colour are, from -1 to 1."""
    return float(a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-6))


def same_ink(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two departures from the paper's colour could come from one pen."""
    paler, deeper = sorted(float(np.linalg.norm(colour)) for colour in (a, b))
    return cosine(a, b) > _SAME_HUE and paler > _SAME_DEPTH * deeper


def grown(mask: np.ndarray, by: int) -> np.ndarray:
    """`mask` and all within `by` rows and columns of it."""
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)).view(bool)


def parts_of(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's connected part, from 1; and each part's x, y, width, height and area.

    Row 0, for the background, is all zeros.
    """
    _, labels, table, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    table[0] = 0
    return labels, table


def joined_to(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The parts of `mask` that hold any of `seeds`."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    chosen = np.zeros(count, bool)
    chosen[labels[seeds & mask]] = True
    return chosen[labels]


def slivers(mask: np.ndarray) -> np.ndarray:
    """The parts of `mask` that lie wholly along the picture's edge."""
    inner = np.zeros_like(mask)
    inner[_SLIVER:-_SLIVER, _SLIVER:-_SLIVER] = True
    return mask & ~joined_to(mask, inner)


def main_parts(mask: np.ndarray) -> np.ndarray:
    """`mask` less its specks, and less the parts that are slight beside its largest."""
    labels, table = parts_of(mask)
    return ((table[:, 4] >= table[:, 4].max() / 10) & (table[:, 2:4].max(axis=1) > _SPECK))[labels]


def pen_of(mask: np.ndarray) -> float:
    """The mean width of the strokes in `mask`: twice their area over their outline's length."""
    padded = np.pad(mask, 1)
    outline = (padded[1:] != padded[:-1]).sum() + (padded[:, 1:] != padded[:, :-1]).sum()
    return float(2 * mask.sum() / max(outline, 1))


def _noise(plane: np.ndarray) -> float:
    """The grain of the paper. A fine pattern looks like grain, but not between neighbours."""
    steps = np.abs(np.diff(plane[::4].astype(np.int16), append=0))
    return min(tones_of(plane, MOST_NOISE).noise, 3 * float(np.quantile(steps, 0.5)))


def _image(picture: Picture) -> Image.Image:
    pixels = picture.pixels
    if isinstance(pixels, np.ndarray):
        return Image.fromarray(pixels)
    return pixels if pixels.mode == "RGB" else pixels.convert("RGB")


def _bridges(span: int) -> list[np.ndarray]:
    """Straight lines through a centre, in every direction, that reach `span` pixels across."""
    bridges, reach = [], ceil(span * 0.75)
    for angle in np.arange(_BRIDGE_DIRECTIONS) * np.pi / _BRIDGE_DIRECTIONS:
        way = np.array([np.cos(angle), np.sin(angle)])
        end = np.rint(way / np.abs(way).max() * reach).astype(int)
        line = cv2.line(np.zeros((2 * reach + 1,) * 2, np.uint8), (reach, reach), reach + end, 1)
        bridges.append(line | line[::-1, ::-1])
    return bridges
