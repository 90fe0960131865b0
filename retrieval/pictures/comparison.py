"""`compare`: the distance between two images, and the picture that explains it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from indexer.drawing.marks import INK, MUTED, Drawing, Inset, Mark, Text
from indexer.pipeline.extraction import naming
from indexer.pipeline.open_index import OpenIndex
from indexer.pipeline.parts import PageParts
from indexer.reading.decode import ImageLike
from indexer.region import Box, asked_region
from indexer.transport.distance import Plan
from retrieval.pictures.depicting import depict_found
from retrieval.pictures.depiction import Depiction
from retrieval.pictures.files import Viewable
from retrieval.pictures.match import Match
from retrieval.pictures.match_drawing import match_drawing
from retrieval.pictures.reading import Given, Inspector
from retrieval.search.results import strength_of

WIDTH, HEADING = 560, 62
KEY = "Equal numbers mark parts that were matched."


@dataclass(frozen=True, eq=False)
class Comparison(Viewable):
    """Two images and their match. `percentile` is as for a hit, and needs an index."""

    match: Match = field(repr=False)
    given: tuple[Given, Given] = field(repr=False)
    inspector: Inspector = field(repr=False)
    distance: float
    align: str | None
    percentile: float | None

    @property
    def plan(self) -> Plan:
        """The moves from the points of the first image's Shape to those of the second."""
        return self.match.plan

    @property
    def strength(self) -> str | None:
        """The percentile in a word."""
        return strength_of(self.percentile)

    def as_dict(self) -> dict[str, Any]:
        """The comparison as in the JSON output."""
        a, b = (given.name for given in self.given)
        return {"a": a, "b": b, "distance": self.distance, "percentile": self.percentile}

    def inputs(self) -> Iterable[object]:
        return [given.image for given in self.given]

    def drawing(self) -> Drawing:
        """The distance, above the match on the two images."""
        names = self.given[0].name, self.given[1].name
        drawn = match_drawing(self.match, WIDTH, names)
        verdict = f"distance {self.distance:.4f}"
        verdict += f", a {self.strength} match" if self.strength else ""
        marks: list[Mark] = [
            Text(WIDTH / 2, 32, verdict, WIDTH, 24, INK, "middle"),
            Text(WIDTH / 2, 55, str(self.inspector), WIDTH, 16, MUTED, "middle"),
            Inset(0, HEADING, drawn),
            Text(WIDTH / 2, HEADING + drawn.height + 14, KEY, WIDTH, 17, MUTED, "middle"),
        ]
        return Drawing(WIDTH, HEADING + drawn.height + 28, marks, drawn.title)


def compare(
    a: ImageLike,
    b: ImageLike,
    *,
    index: OpenIndex | None = None,
    preset: str | None = None,
    invariance: str | None = None,
    points: int | None = None,
    polarity: str | None = None,
    threshold: float | None = None,
    crop_a: Box | None = None,
    crop_b: Box | None = None,
    max_pixels: int | None = None,
    align: str | None = None,
) -> Comparison:
    """Match two images as a search for `a` would match `b`.

    Settings are those of `index`, changed by any option that is given.
    """
    given = (
        Given(a, asked_region(None, crop_a), "first image"),
        Given(b, asked_region(None, crop_b), "second image"),
    )
    inspector = Inspector.choose(
        given,
        index,
        max_pixels,
        preset=preset,
        invariance=invariance,
        points=points,
        polarity=polarity,
        threshold=threshold,
    )

    def depict(at: int) -> Depiction:
        with naming(given[at].image, at):
            page, region = given[at].page(inspector.max_pixels), given[at].region
            found = PageParts(page, inspector.settings).foreground(region)
            return depict_found(inspector.settings, page, region, found)

    match = Match.of(inspector.settings.recipe, depict(0), depict(1), align)
    distance, places = match.plan.distance, None
    if index is not None and index.snapshot.settings == inspector.settings:
        from retrieval.search.strength import percentiles

        places = percentiles(index.snapshot, np.array([distance]), index.jobs)
    percentile = places[0] if places else None
    return Comparison(match, given, inspector, distance, align, percentile)
