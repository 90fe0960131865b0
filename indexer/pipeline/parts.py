"""The items that a page gives, each with its own ink: the page, a region, or what is found."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from indexer.errors import NoShapeError
from indexer.reading.picture import Picture
from indexer.region import SAME_BOX, WHOLE, Box, Region, overlap
from indexer.segmentation.foreground import Foreground, find_foreground
from indexer.segmentation.scale import shrink_ink
from indexer.shapes.settings import PRESETS, SPLITS, Settings, Split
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
        split = self._split
        if split and region.box is None:
            found = self.found
            if not maybe_cut_out or sum(not one.alternative for one in found) >= split.fewest:
                if not found:
                    raise NoShapeError(f"no {self.settings.split} found")
                return [part for one in found if (part := self._found_part(region.page, one))]
        return [PagePart(region, Origin.GIVEN, self.foreground(region))]

    def foreground(self, region: Region = WHOLE) -> Foreground:
        """The ink that a region owns. Its box is counted from the region's corner on the page."""
        if region.box and not region.polygon and self._split and self._split.traced:
            box = self.page.clipped(region.box)
            for found in self.found if self._takes_found_ink else ():
                if overlap(found.box, box) >= SAME_BOX:  # only its outline parts it from others
                    return self._ink_of(found, box)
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

    @cached_property
    def _split(self) -> Split | None:
        """A glyph of a font, or an outline, is one item whatever the settings."""
        one_item = self.picture.kind in ("glyph", "outline")
        return None if one_item else SPLITS.get(self.settings.split)

    @cached_property
    def _takes_found_ink(self) -> bool:
        return PRESETS[SPLITS[self.settings.split].preset].ink == PRESETS[self.settings.preset].ink

    def _found_part(self, page: int | None, found: "Found") -> PagePart | None:
        region = Region(page, found.box)
        origin = Origin.ALTERNATIVE if found.alternative else Origin.FOUND
        if self._takes_found_ink:
            return PagePart(region, origin, self._ink_of(found, found.box))
        try:
            return PagePart(region, origin, self.foreground(region))
        except NoShapeError:
            return None

    def _ink_of(self, found: "Found", within: Box) -> Foreground:
        detail = self.settings.recipe.detail
        ink = shrink_ink(found.ink, detail) if max(found.ink.shape) > detail else found.ink
        x, y, width, height = found.ink_box or found.box
        return Foreground(ink, (x - within[0], y - within[1], width, height), self.page.ink_colour)


def _coverage(parts: PageParts, region: Region) -> Foreground:
    """How fully the shape covers each pixel."""
    settings, picture = parts.settings, parts.cut_out(region)
    found = find_foreground(
        picture,
        detail=settings.recipe.detail,
        polarity=settings.polarity,
        assumed=settings.assumed_polarity,
        threshold=settings.threshold,
        frames=settings.doubtful_frames,
    )
    return _in_region(found, parts, region, picture)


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
    picture = parts.cut_out(region)
    found = find_artwork(picture, detail=settings.recipe.detail, frames=settings.doubtful_frames)
    return _in_region(found, parts, region, picture)


def _in_region(found: Foreground, parts: PageParts, region: Region, cut_out: Picture) -> Foreground:
    """A cut-out has a margin round its region, which no box counts."""
    if region.box is None:
        return found
    margin = (cut_out.width - parts.page.clipped(region.box)[2]) // 2
    return found.shifted(-margin, -margin)


INK_READERS: dict[str, Callable[[PageParts, Region], Foreground]] = {
    "coverage": _coverage,
    "word": _word,
    "artwork": _artwork,
}
