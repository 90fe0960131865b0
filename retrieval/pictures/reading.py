"""Images read for a closer look, under an index's settings or a preset's."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from indexer.errors import ImageError, check_count
from indexer.pipeline.auto.choice import Sampled, choose
from indexer.pipeline.extraction import page_of, settle
from indexer.pipeline.open_index import OpenIndex
from indexer.reading.decode import ImageLike
from indexer.reading.picture import Picture
from indexer.region import Region, region_name
from indexer.segmentation.foreground import Foreground
from indexer.shape import Shape
from indexer.shapes.settings import NO_SPLIT, Settings, without_auto
from indexer.sources.options import Options


@dataclass(frozen=True, eq=False)
class Given:
    """An image or a region of it, and what to call it if it has no path."""

    image: ImageLike
    region: Region
    stand_in: str

    @property
    def name(self) -> str:
        named = isinstance(self.image, str | os.PathLike)
        return region_name(
            str(self.image) if named else self.stand_in, self.region.box, self.region.page
        )

    def page(self, max_pixels: int) -> Picture:
        return page_of(self.image, self.region, max_pixels)

    def cut_from(self, page: Picture) -> Picture:
        return page.crop(self.region.box) if self.region.box else page


@dataclass(frozen=True, eq=False)
class Reading:
    """Each stage of one image on its way to a Shape."""

    picture: Picture
    foreground: Foreground
    settings: Settings

    @cached_property
    def shape(self) -> Shape:
        return self.settings.recipe.shape_of(self.foreground.ink, self.settings.points)

    @cached_property
    def places(self) -> np.ndarray:
        """The (n, 2) places of the Shape's points, in pixels from the picture's corner."""
        ink, box = self.foreground.ink, np.array(self.foreground.box)
        located = self.settings.recipe.locate(ink, self.settings.points)
        return box[:2] + (located + 0.5) * box[2:] / ink.shape[1::-1]


@dataclass(frozen=True)
class Inspector:
    """The settings through which images are read."""

    settings: Settings
    max_pixels: int

    @classmethod
    def choose(
        cls, images: Iterable[Given], index: OpenIndex | None, max_pixels: int | None, **asked: Any
    ) -> "Inspector":
        """An index's settings with any `asked` changes; without one, what `images` would get."""
        stored = index.snapshot if index is not None else None
        if max_pixels is None:
            max_pixels = (stored.options if stored is not None else Options()).max_pixels
        check_count("max_pixels", max_pixels)
        if stored is not None and all(
            value == getattr(stored.settings, name) for name, value in without_auto(asked).items()
        ):
            return cls(stored.settings, max_pixels)
        sample = _readable(images, max_pixels)
        if stored is None:
            choice, sample = choose({"split": NO_SPLIT} | asked, sample)
            wanted = Settings.asked(**(choice.applied_to(asked) if choice else asked))
        else:
            wanted = stored.settings.changed(asked)
        settings = wanted
        if stored is None or not wanted.points:
            settings = settle(wanted, (one.picture for one in sample)) or wanted
        if stored is not None and wanted.polarity == stored.settings.polarity:
            settings = replace(settings, assumed_polarity=stored.settings.assumed_polarity)
        if stored is not None:
            settings = replace(settings, assumed_frames=stored.settings.assumed_frames)
        return cls(settings, max_pixels)

    def __str__(self) -> str:
        settings = self.settings
        parts = [f"preset {settings.preset}", f"invariance {settings.invariance}"]
        parts += [f"split {settings.split}"] * (settings.split != NO_SPLIT)
        parts += [f"{settings.points} points"] * bool(settings.points)
        parts += [f"{settings.polarity} ink"] * (settings.polarity != "auto")
        parts += [f"threshold {settings.threshold}"] * (settings.threshold is not None)
        return ", ".join(parts)


def _readable(images: Iterable[Given], max_pixels: int) -> Iterator[Sampled]:
    for given in images:
        with suppress(ImageError):
            yield Sampled(given.cut_from(given.page(max_pixels)), given.region.box is not None)
