"""The best Depiction that an index can give of an item, or of anything that was searched for."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial

from indexer.errors import ImageError
from indexer.pipeline.extraction import page_of
from indexer.pipeline.open_index import OpenIndex
from indexer.pipeline.parts import PageParts
from indexer.reading.budget import turn
from indexer.reading.decode import ImageLike
from indexer.reading.picture import Picture
from indexer.region import WHOLE, Box, Region
from indexer.segmentation.foreground import Foreground
from indexer.shape import Shape
from indexer.shapes.settings import Settings
from indexer.store.records import Member, Origin
from indexer.transport.distance import nearest_of
from retrieval.pictures.depiction import Depiction, is_described
from retrieval.pictures.thumbnails import Thumbnails
from retrieval.search.ranking import Search, best_pose
from retrieval.search.request import Request


def depict_item(thumbnails: Thumbnails, member: Member) -> Depiction | None:
    """On the original, or else the stored ink, or else bare. None if the member has gone."""
    settings, shape, ink = thumbnails.settings, thumbnails.shape(member), thumbnails.ink(member)
    if shape is None or ink is None:
        return None if shape is None else Depiction.bare(shape)
    with turn(), suppress(ImageError):
        if page := thumbnails.page(member):
            box = member.box or PageParts(page, settings).foreground().box
            tight = not member.box or thumbnails.origin(member) != Origin.GIVEN
            return Depiction.on_page(settings, shape, ink, page, box, tight=tight)
    return Depiction.of_ink(settings, shape, ink)


def depict_found(settings: Settings, page: Picture, region: Region, found: Foreground) -> Depiction:
    """The ink that was just found in a region of a page."""
    shape = settings.recipe.shape_of(found.ink, settings.points)
    return Depiction.on_page(settings, shape, found.ink, page, _on_page(found, region), tight=True)


def depict_shape(index: OpenIndex, shape: Shape) -> Depiction:
    """A Shape that came without an image: on the item that has it, if there is one.

    Points that have no direction outline nothing, so they are shown on the nearest item.
    """
    snapshot = index.snapshot
    search = Search(snapshot, Request(k=1))
    nearest = snapshot.members(search.rank(search.query(shape)).rows)
    like = depict_item(Thumbnails(index, nearest), nearest[0]) if nearest else None
    if like and like.shape == shape:
        return like
    if like and is_described(shape):
        posed = like.showing(best_pose(snapshot.settings.recipe, shape, like.shape))
        return replace(posed, shape=shape, note="on its nearest")
    return Depiction.bare(shape)


class QueryDepicter:
    """Depicts what was searched for. A page is analysed once for a run of its regions."""

    def __init__(self) -> None:
        self._last: tuple[object, PageParts] | None = None

    def depict(
        self, index: OpenIndex, image: ImageLike | Shape, shape: Shape, region: Region = WHOLE
    ) -> Depiction:
        """`shape` on the image that gave it, in whichever reading did, while that can be read."""
        if not isinstance(image, Shape):
            with turn(), suppress(ImageError):
                parts = self._parts(index, image, region)
                where, _, found = parts.parts(region, maybe_cut_out=True)[0]
                depict = partial(depict_found, parts.settings, parts.picture, where)
                readings = [depict(found)]
                if readings[0].shape != shape and found.other:
                    readings.append(depict(found.other))
                return readings[nearest_of([one.shape for one in readings], shape)].showing(shape)
        return depict_shape(index, shape)

    def _parts(self, index: OpenIndex, image: ImageLike, region: Region) -> PageParts:
        snapshot, named = index.snapshot, isinstance(image, str | os.PathLike)
        key = (index, image if named else id(image), region.page, region.box is None)
        if self._last is None or self._last[0] != key:
            page = page_of(image, region, snapshot.options.max_pixels)
            self._last = key, PageParts(page, snapshot.settings)
        return self._last[1]


def _on_page(found: Foreground, region: Region) -> Box:
    left, top = region.box[:2] if region.box else (0, 0)
    return found.shifted(max(left, 0), max(top, 0)).box
