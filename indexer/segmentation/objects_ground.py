"""The ground of a sheet of objects, and how far each pixel stands out from it.

The ground is one colour under light that varies smoothly. A shadow darkens it and keeps its hue, so
a change of hue counts for most and darkening for least.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from indexer.region import Box

FIT_SIDE = 128  # the ground is fitted to a thumbnail of this size,
DEGREES = (1, 2, 2, 2, 4, 4, 4)  # in these degrees in turn, each to what fitted the last
RIM = 2  # the thumbnail's outermost pixels, from which the fit starts
RIDGE = 1e-4  # keeps a polynomial level where objects hide the ground
FLARE = 16  # added to every level, so that a black ground has a hue
HUE, DARKENING = 2.0, 0.7  # what these count for, beside 1 for lightening

# Contrast is in levels of grey.
LEAST_CONTRAST = 6.0
NOISE_REACH = 2.8  # times the ground's median contrast, which its grain seldom exceeds
BLURS = (0.0, 1.0, 1.6, 2.4)  # the least is used that brings the grain under
GRAIN = 0.15  # this share of the objects' contrast


@dataclass(frozen=True, eq=False)
class Ground:
    """A sheet's ground, and the sheet's contrast with it.

    colours: a float32 RGB thumbnail of the bare ground.
    contrast: (h, w) float32, after a blur of `blur` pixels.
    floor: the contrast below which a pixel may be ground.
    """

    colours: np.ndarray
    contrast: np.ndarray
    blur: float
    floor: float

    @classmethod
    def of(cls, pixels: np.ndarray, within: np.ndarray, polarity: str) -> "Ground":
        """The ground of the uint8 RGB `pixels` that the bool mask `within` marks."""
        colours, bare = _fitted(pixels, within, polarity)
        height, width = within.shape
        under = cv2.resize(colours, (width, height))
        bare = cv2.resize(bare.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST) > 0
        for blur in BLURS:
            contrast = _contrast(pixels, under, blur) * within
            floor = max(NOISE_REACH * float(np.median(contrast[bare])), LEAST_CONTRAST)
            clear = contrast[contrast > 2 * floor]
            if floor == LEAST_CONTRAST or (clear.size and floor < GRAIN * np.median(clear)):
                break
        return cls(colours, contrast, blur, floor)

    def contrast_in(self, box: Box, pixels: np.ndarray) -> np.ndarray:
        """The contrast of sharper `pixels` that show `box` of the sheet."""
        x, y, width, height = box
        zoom = np.divide(pixels.shape[1::-1], (width, height))
        shrink = np.divide(self.colours.shape[1::-1], self.contrast.shape[::-1])
        onto = np.c_[np.diag(shrink / zoom), ((x, y) + 0.5 / zoom) * shrink - 0.5]
        under = cv2.warpAffine(
            self.colours,
            onto,
            pixels.shape[1::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return _contrast(pixels, under, self.blur * zoom.max())


def _contrast(pixels: np.ndarray, ground: np.ndarray, blur: float = 0.0) -> np.ndarray:
    """The length of the change from the ground's colour, by its parts along and across that."""
    change = pixels.astype(np.float32) - ground
    change = cv2.GaussianBlur(change, (0, 0), blur) if blur else change
    light, third = ground + FLARE, np.full(3, 1 / 3, np.float32)
    along = (change * light) @ third / np.sqrt((light * light) @ third)
    across = np.maximum((change * change) @ third - along * along, 0)
    along[along < 0] *= DARKENING
    return np.sqrt(HUE**2 * across + along * along)


def _fitted(pixels: np.ndarray, within: np.ndarray, polarity: str) -> tuple[np.ndarray, np.ndarray]:
    """A thumbnail of the ground, and the mask of where it lies bare."""
    shrink = min(FIT_SIDE / max(within.shape), 1)
    size = [max(round(side * shrink), 1) for side in within.shape[::-1]]
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    inside = cv2.resize(within.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.99
    square = np.ones((2 * RIM + 1, 2 * RIM + 1), np.uint8)
    rim = inside & (cv2.erode(inside.view(np.uint8), square, borderValue=(0,)) == 0)
    by_brightness = small[rim][small[rim].sum(1).argsort()]
    rank = {"dark": 0.75, "light": 0.25}.get(polarity, 0.5)
    ground = np.broadcast_to(by_brightness[int(rank * len(by_brightness))], small.shape)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in inside.shape), indexing="ij")
    apart = _contrast(small, ground)
    bare = rim & (apart <= max(1.5 * np.quantile(apart[rim], 0.4), LEAST_CONTRAST))
    for degree in DEGREES:
        terms = np.dstack([x**i * y**j for i in range(degree + 1) for j in range(degree + 1 - i)])
        seen, mean = terms[bare], small[bare].mean(0)
        gram = seen.T @ seen + RIDGE * len(seen) * np.eye(seen.shape[1])
        surface = terms @ np.linalg.solve(gram, seen.T @ (small[bare] - mean)) + mean
        ground = surface.clip(0, 255).astype(np.float32)
        apart = _contrast(small, ground)
        bare = inside & (apart <= max(NOISE_REACH * np.median(apart[bare]), LEAST_CONTRAST))
    return ground, bare
