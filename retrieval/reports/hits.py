"""Queries beside their hits."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from indexer.choices import FAMILIES
from indexer.drawing.svg import to_svg
from indexer.errors import ImageError, check_choice
from retrieval.pictures.depicting import QueryDepicter, depict_item
from retrieval.pictures.depiction import Depiction
from retrieval.pictures.match import Match
from retrieval.pictures.match_drawing import match_drawing
from retrieval.pictures.thumbnails import Thumbnails, image_thumbnail
from retrieval.reports.page import render
from retrieval.reports.report import Report, make_report
from retrieval.search.results import Hit, Hits

SIDE, MATCH_WIDTH = 128, 320
MOST_MATCHES = MOST_LINES = 300  # each adds some 10 to 25 KB to the page
NOTEBOOK_MATCHES = 3


@dataclass(frozen=True)
class Card:
    """A hit with its thumbnail, the SVG of its match and a JPEG of its line, where it has them."""

    hit: Hit
    png: bytes | None
    match: str | None
    line: bytes | None


@dataclass(frozen=True)
class QueryRow:
    """A query's name and thumbnail, and its hits."""

    name: str
    png: bytes
    cards: list[Card]

    @property
    def weak(self) -> bool:
        """Whether nothing that was found is a real match."""
        return bool(self.cards) and all(card.hit.strength == "weak" for card in self.cards)


def query_report(
    results: Hits | Iterable[Hits], *, align: str | None = None, skipped: Iterable[object] = ()
) -> Report:
    """A page of each query beside its hits.

    Matches are aligned as the search aligned them, or by `align`. The page records the search's
    options, the files that were skipped among its queries, and any others that were `skipped`.
    """
    if align is not None:
        check_choice("align", align, FAMILIES)
    results = [results] if isinstance(results, Hits) else list(results)
    batches = {id(hits.skipped): hits.skipped for hits in results}
    return make_report(
        "query.html",
        results[0].found_in if results else None,
        options=_options(results),
        skipped=chain(*batches.values(), skipped),
        inputs=[hits.image for hits in results],
        rows=rows_of(results, align),
    )


def _options(results: list[Hits]) -> dict[str, object]:
    """Each option's value; or its values, if the searches differ in it."""
    values: dict[str, list[object]] = {}
    for hits in results:
        for name, value in hits.options.items():
            if value not in values.setdefault(name, []):
                values[name].append(value)
    return {name: some[0] if len(some) == 1 else some for name, some in values.items()}


def hits_fragment(hits: Hits) -> str:
    """The HTML that a notebook shows."""
    return render("notebook.html", row=rows_of([hits], None, NOTEBOOK_MATCHES)[0])


def rows_of(
    results: list[Hits], align: str | None, most_matches: int = MOST_MATCHES
) -> list[QueryRow]:
    """The matches that a page has room for go to the first hits of every query."""
    matches, rows = most_matches // max(len(results), 1), []
    lines = MOST_LINES // max(len(results), 1)
    drawn: dict[tuple[object, int, str], bytes | None] = {}  # an image may be hit many times
    depicter = QueryDepicter()
    for number, hits in enumerate(results):
        room = matches or int(number < most_matches)
        readings = _query_depictions(hits, depicter) if room else []
        thumbnails, cards = Thumbnails(hits.found_in, hits), {}
        for at, hit in sorted(enumerate(hits), key=lambda pair: pair[1].place):  # page by page
            if (key := (hits.found_in, hit.id, hit.name)) not in drawn:
                drawn[key] = thumbnails.png(hit, SIDE)
            match = None
            if readings and at < room and (found := depict_item(thumbnails, hit)):
                recipe, family = thumbnails.settings.recipe, align or hits.options["align"]
                nearest = Match.nearest(recipe, readings, found, family)
                match = to_svg(match_drawing(nearest, MATCH_WIDTH))
            line = thumbnails.in_its_line(hit) if at < lines else None
            cards[at] = Card(hit, drawn[key], match, line)
        rows.append(QueryRow(hits.query, _query_thumbnail(hits), [cards[n] for n in sorted(cards)]))
        hits.found_in.progress("Drawing", len(rows), len(results))
    return rows


def _query_depictions(hits: Hits, depicter: QueryDepicter) -> list[Depiction]:
    """One for each reading; none without hits, or if the index now has another kind of Shape."""
    settings = hits.found_in.snapshot.settings
    if not hits or hits.shape.points.shape != (settings.points, settings.recipe.dimensions):
        return []
    return [depicter.depict(hits.found_in, hits.image, one, hits.region) for one in hits.readings]


def _query_thumbnail(hits: Hits) -> bytes:
    limit = hits.found_in.snapshot.options.max_pixels
    with suppress(ImageError):
        return image_thumbnail(hits.image, SIDE, region=hits.region, max_pixels=limit)
    return image_thumbnail(hits.shape, SIDE, max_pixels=limit)
