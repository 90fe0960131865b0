"""The items that a page gives, each with its own ink: the page, a region, or what is found."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from indexer.errors import NoShapeError
from indexer.reading.picture import Picture
from indexer.region import WHOLE, Region
from indexer.segmentation.foreground import Foreground, find_foreground
from indexer.segmentation.scale import shrink_ink
from indexer.shapes.settings import PRESETS, SPLITS, Settings
from indexer.store.records import Origin

if TYPE_CHECKING:
    from indexer.segmentation.page import Found, Page


class PagePart(NamedTuple):
    """An item's place on its page, how it came by that, and its ink."""

    region: Region
    origin: Origin
    foreground: Foreground


@dataclass(frozen=True, eq=False)
class PageParts:
    """One decoded page under some settings. It is analysed once for all of its regions."""

    picture: Picture
    settings: Settings

    def parts(self, region: Region, *, maybe_cut_out: bool = False) -> list[PagePart]:
        """A box is one item, and a whole page is split if the settings say so.

        With `maybe_cut_out`, a picture in which little is found is one item, and not a page.
        Raises NoShapeError if there are none.
        """
        split = SPLITS.get(self.settings.split)
        if split and region.box is None:
            found = self.found
            if not maybe_cut_out or sum(not one.alternative for one in found) >= split.fewest:
                if not found:
                    raise NoShapeError(f"no {self.settings.split} found")
                return [part for one in found if (part := self._found_part(region.page, one))]
        return [PagePart(region, Origin.GIVEN, self.foreground(region))]

    def foreground(self, region: Region = WHOLE) -> Foreground:
        """The ink that a region owns. Its box is counted from the region's corner on the page."""
        return INK_READERS[PRESETS[self.settings.preset].ink](self, region)

    def cut_out(self, region: Region) -> Picture:
        """A region as a picture of its own, without its neighbours' ink."""
        return self.page.isolated(region.box, region.polygon) if region.box else self.picture

    @cached_property
    def page(self) -> "Page":
        from indexer.segmentation.page import Page  # OpenCV is slow to import

        return Page.of(self.picture, polarity=self.settings.polarity)

    @cached_property
    def found(self) -> "list[Found]":
        """What the settings' split finds, in reading order."""
        module, name = SPLITS[self.settings.split].function.split(".")
        return getattr(import_module(f"indexer.segmentation.{module}"), name)(self.page)

    def _found_part(self, page: int | None, found: "Found") -> PagePart | None:
        settings = self.settings
        region = Region(page, found.box)
        origin = Origin.ALTERNATIVE if found.alternative else Origin.FOUND
        if PRESETS[SPLITS[settings.split].preset].ink != PRESETS[settings.preset].ink:
            try:
                return PagePart(region, origin, self.foreground(region))
            except NoShapeError:
                return None
        ink, detail = found.ink, settings.recipe.detail
        ink = shrink_ink(ink, detail) if max(ink.shape) > detail else ink
        return PagePart(
            region, origin, Foreground(ink, (0, 0, *found.box[2:]), self.page.ink_colour)
        )


def _coverage(parts: PageParts, region: Region) -> Foreground:
    """How fully the shape covers each pixel."""
    settings, picture = parts.settings, parts.cut_out(region)
    found = find_foreground(
        picture,
        detail=settings.recipe.detail,
        polarity=settings.polarity,
        assumed=settings.assumed_polarity,
        threshold=settings.threshold,
        frames=settings.assumed_frames if settings.frames == "auto" else settings.frames,
    )
    if region.box is None:
        return found
    margin = (picture.width - parts.page.clipped(region.box)[2]) // 2
    return found.shifted(-margin, -margin)


def _word(parts: PageParts, region: Region) -> Foreground:
    """Grey writing at a standard size, hairlines and all."""
    from indexer.segmentation.page import whole_word

    page = parts.page
    word = (
        page.word(region.box, region.polygon)
        if region.box
        else whole_word(page.picture, polarity=page.ink_colour)
    )
    left, top = page.clipped(region.box)[:2] if region.box else (0, 0)
    return Foreground(word.ink, word.box, page.ink_colour).shifted(-left, -top)


def _artwork(parts: PageParts, region: Region) -> Foreground:
    """Coverage and colours. A polarity or threshold says outright what is ink, and leaves none."""
    from indexer.segmentation.artwork import find_artwork

    settings = parts.settings
    if settings.polarity != "auto" or settings.threshold is not None:
        return _coverage(parts, region)
    picture = parts.picture.crop(region.box) if region.box else parts.picture
    frames = settings.assumed_frames if settings.frames == "auto" else settings.frames
    return find_artwork(picture, detail=settings.recipe.detail, frames=frames)


INK_READERS: dict[str, Callable[[PageParts, Region], Foreground]] = {
    "coverage": _coverage,
    "word": _word,
    "artwork": _artwork,
}
