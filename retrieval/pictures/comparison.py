"""`compare`: the distance between two images, and the picture that explains it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from indexer.drawing.figure import View
from indexer.drawing.marks import INK, MUTED, PAPER, Drawing, Inset, Mark, Strokes, Text
from indexer.pipeline.extraction import naming
from indexer.pipeline.open_index import OpenIndex
from indexer.reading.decode import ImageLike
from indexer.region import Box, asked_region
from indexer.shape import Shape
from indexer.transport.distance import Plan
from retrieval.pictures.files import Viewable
from retrieval.pictures.match import FIRST, RING, SECOND, Match, upright_turn
from retrieval.pictures.overlay import source_drawing
from retrieval.pictures.reading import Given, Inspector, Reading
from retrieval.search.results import strength_of

PLAN, TILE, GAP, HEADING = 400, 180, 20, 62


@dataclass(frozen=True, eq=False)
class Comparison(Viewable):
    """Two images and their match. `percentile` is as for a hit, and needs an index."""

    match: Match = field(repr=False)
    given: tuple[Given, Given] = field(repr=False)
    readings: tuple[Reading, Reading] = field(repr=False)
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
        """Each image above its Shape as it was matched, and the plan between them."""
        match, second = self.match, self.readings[1]
        turn = upright_turn(self.inspector.settings, second.shape, second.foreground.ink)
        width, middle = PLAN + 2 * TILE + 4 * GAP, TILE + 2 * GAP
        how = str(self.inspector) + f", {self.align} alignment" * (self.align not in (None, "none"))
        verdict = f"distance {self.distance:.4f}" + f", a {self.strength} match" * bool(
            self.strength
        )
        marks: list[Mark] = [
            Text(width / 2, 30, verdict, PLAN, 20, INK, "middle"),
            Text(width / 2, 49, how, width - 2 * GAP, 12, MUTED, "middle"),
            Inset(middle, HEADING, match.drawing(PLAN, turn)),
            Inset(middle + PLAN // 5, HEADING + PLAN, match.legend(PLAN * 3 // 5)),
        ]
        view = View.of(match.a, match.b, side=TILE, turn=turn)
        for at, x in enumerate((GAP, middle + PLAN + GAP)):
            centre, below = x + TILE / 2, HEADING + TILE
            marks += [
                Inset(x, HEADING, source_drawing(self.readings[at].picture, TILE)),
                Text(centre, below + 17, self.given[at].name, TILE, 12, INK, "middle"),
                Inset(x, below + 40, _posed(view, (match.a, match.b)[at], rings=bool(at))),
                Text(centre, HEADING + PLAN + 22, "as matched", TILE, 11, MUTED, "middle"),
            ]
        title = f"{self.given[0].name} and {self.given[1].name}: distance {self.distance:.4f}"
        return Drawing(width, HEADING + PLAN + 42, marks, title)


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

    def read(at: int) -> Reading:
        with naming(given[at].image, at):
            return inspector.read(given[at], given[at].page(inspector.max_pixels))

    first, second = read(0), read(1)
    match = Match.of(inspector.settings.recipe, first.shape, second.shape, align)
    distance, places = match.plan.distance, None
    if index is not None and index.snapshot.settings == inspector.settings:
        from retrieval.search.strength import percentiles

        places = percentiles(index.snapshot, np.array([distance]), index.jobs)
    percentile = places[0] if places else None
    return Comparison(match, given, (first, second), inspector, distance, align, percentile)


def _posed(view: View, shape: Shape, *, rings: bool) -> Drawing:
    """One Shape alone, with the colour and kind of point that it has in the plan."""
    places, widths = view.places(shape), view.dot_widths(shape)
    marks = view.body(shape, SECOND if rings else FIRST)
    if rings:
        marks += [
            Strokes.dots(places, widths * 1.2, RING),
            Strokes.dots(places, widths * 0.7, PAPER),
        ]
    else:
        marks.append(Strokes.dots(places, widths * 0.9, INK))
    return Drawing(view.side, view.side, marks)
