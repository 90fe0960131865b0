"""A Shape on the image that it was made from, or on the best that is left of that."""

from dataclasses import dataclass, replace
from math import ceil, floor

import numpy as np
from PIL import Image

from indexer.drawing.figure import BOLD_FILL, View
from indexer.drawing.marks import Drawing
from indexer.reading.decode import decode
from indexer.reading.picture import Picture
from indexer.region import Box
from indexer.segmentation.channels import coverage_of, rgba_of
from indexer.shape import Shape
from indexer.shapes.settings import Settings
from indexer.transport.distance import transport_plan
from retrieval.pictures.placing import fills, find_ink
from retrieval.pictures.raster import to_image

LONGEST = 900  # pixels that are kept of an image
SURROUNDINGS = 0.3  # of the ink's shorter side: so much of the page is kept round it
BARE_SIDE = 360
FLAT = 16  # levels
THIN = 0.25  # ink is made of lines if it is nowhere thicker than this share of its length
WHITE = (255, 255, 255)
MOST_STRETCH = 3  # a greater one comes of fitting to points that lie nearly on a line


@dataclass(frozen=True, eq=False)
class Depiction:
    """An RGB `image`, and the (n, 2) `places` of a Shape's points on it, from its corner.

    box: the x, y, width and height of the ink in the image.
    ground: the colour of the background, in which the image may be continued.
    cover: how fully the ink covers each pixel, if it can be painted over without hiding anything.
    note: what the image is, if it is not the original.
    """

    shape: Shape
    image: Image.Image
    places: np.ndarray
    box: np.ndarray
    ground: tuple[int, ...] = WHITE
    cover: Image.Image | None = None
    note: str = ""

    @classmethod
    def bare(cls, shape: Shape) -> "Depiction":
        """The outline that a Shape's points give."""
        view = View.of(shape, side=BARE_SIDE)
        image = to_image(Drawing(BARE_SIDE, BARE_SIDE, view.body(shape, BOLD_FILL)))
        places = view.places(shape)
        box = np.r_[places.min(axis=0), np.ptp(places, axis=0)]
        return cls(shape, image, places, box, note="points only")

    @classmethod
    def of_ink(cls, settings: Settings, shape: Shape, ink: np.ndarray) -> "Depiction":
        """A Shape on the ink that it was made from."""
        margin = ((2, 2), (2, 2), (0, 0))[: ink.ndim]
        padded = np.pad(ink, margin)
        picture = decode(255 - padded if ink.ndim == 2 else rgba_of(padded))
        box = np.array([2, 2, *ink.shape[1::-1]])
        return replace(cls._placed(settings, shape, ink, picture, box), note="stored ink")

    @classmethod
    def on_page(
        cls,
        settings: Settings,
        shape: Shape,
        ink: np.ndarray,
        page: Picture,
        box: Box,
        *,
        tight: bool,
    ) -> "Depiction":
        """A Shape on the page whose `box` holds its ink. A `tight` box was made to fit the ink."""
        place = np.array(box) if tight and fills(ink, box) else find_ink(page, ink, box)
        if place is None:
            return cls.of_ink(settings, shape, ink)
        return cls._placed(settings, shape, ink, page, place)

    @classmethod
    def _placed(
        cls, settings: Settings, shape: Shape, ink: np.ndarray, page: Picture, box: np.ndarray
    ) -> "Depiction":
        margin = SURROUNDINGS * min(box[2:]) + 1
        left, top = (max(floor(edge - margin), 0) for edge in box[:2])
        right, bottom = (ceil(edge + margin) for edge in box[:2] + box[2:])
        crop = page.crop((left, top, right - left, bottom - top))
        image = crop.preview(LONGEST)
        box = (box - (left, top, 0, 0)) * (max(image.size) / max(crop.width, crop.height))
        located = settings.recipe.locate(ink, settings.points)
        places = box[:2] + (located + 0.5) * box[2:] / ink.shape[1::-1]
        cover = _cover(image.size, ink, box)
        plain = is_described(shape) or _is_thin(ink) or _is_flat(image, cover)
        paintable = cover if plain and not settings.recipe.coloured else None
        return cls(shape, image, places, box, _ground(image, cover), paintable)

    def showing(self, shape: Shape) -> "Depiction":
        """This image for a like Shape, each of whose points takes the place that it matches."""
        if shape == self.shape:
            return self
        plan, places = transport_plan(shape, self.shape), np.tile(self.places[0], (len(shape), 1))
        heaviest_last = np.argsort(plan.mass)
        places[plan.source[heaviest_last]] = self.places[plan.target[heaviest_last]]
        return replace(self, shape=shape, places=places)

    def orientation(self, *, turned: bool, stretched: bool = False) -> np.ndarray:
        """The 2x2 matrix, of unit area, from the Shape's positions to their places.

        Where rotation is ignored, a Shape is stored `turned` to an orientation of its own. With
        `stretched`, the matrix also puts back the slant and proportions that a recipe took out.
        """
        stored, seen = (xy - xy.mean(axis=0) for xy in (self.shape.positions, self.places))
        if stretched:
            matrix = np.linalg.lstsq(stored, seen)[0].T
            longer, shorter = np.linalg.svd(matrix, compute_uv=False)
            if longer < MOST_STRETCH * shorter and np.linalg.det(matrix) > 0:
                return matrix / np.sqrt(longer * shorter)
        angle = np.angle(np.vdot(stored @ [1, 1j], seen @ [1, 1j])) if turned else 0.0
        return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def is_described(shape: Shape) -> bool:
    """Whether the points hold descriptions of their surroundings, and trace no outline."""
    return not shape.layout.direction and shape.points.shape[1] > 2


def _is_thin(ink: np.ndarray) -> bool:
    from scipy.ndimage import distance_transform_edt

    cover = coverage_of(ink)
    depth = distance_transform_edt(np.pad(cover > cover.max() // 2, 1)).max()
    return bool(2 * depth - 1 < THIN * max(cover.shape))


def _is_flat(image: Image.Image, cover: Image.Image) -> bool:
    """Whether the ink is one plain grey, as in a mask."""
    inside = np.asarray(image)[np.asarray(cover) == 255]
    return bool(len(inside) and np.ptp(np.percentile(inside, (10, 90))) < FLAT)


def _cover(size: tuple[int, int], ink: np.ndarray, box: np.ndarray) -> Image.Image:
    """The ink's coverage, laid in its box on an image of this size."""
    x, y, width, height = np.rint(box).astype(int).tolist()
    cover, fitted = Image.new("L", size), (max(width, 1), max(height, 1))
    cover.paste(Image.fromarray(coverage_of(ink)).resize(fitted, Image.Resampling.BILINEAR), (x, y))
    return cover


def _ground(image: Image.Image, cover: Image.Image) -> tuple[int, ...]:
    """The median colour where there is no ink. The border will not do: ink often touches it."""
    bare = np.asarray(image)[::2, ::2][np.asarray(cover)[::2, ::2] == 0]
    if not len(bare):  # a solid block, which shows best against its opposite
        return WHITE if np.asarray(image).mean() < WHITE[0] / 2 else (0, 0, 0)
    return tuple(int(level) for level in np.median(bare, axis=0))
