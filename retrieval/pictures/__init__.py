"""Pictures of Shapes, of matches and of indexed images."""

from indexer.drawing.figure import shape_drawing
from indexer.drawing.svg import to_svg
from indexer.errors import InvalidInputError
from indexer.pipeline.open_index import OpenIndex
from indexer.reading.decode import ImageLike
from indexer.region import WHOLE, Region
from indexer.shape import Shape
from indexer.shapes.recipe import Recipe
from indexer.store.records import Member
from retrieval.pictures.comparison import Comparison, compare
from retrieval.pictures.depicting import QueryDepicter, depict_item
from retrieval.pictures.depiction import Depiction
from retrieval.pictures.inspection import Inspection, inspect
from retrieval.pictures.match import Match
from retrieval.pictures.match_drawing import match_drawing
from retrieval.pictures.prototypes import export_prototypes, overview
from retrieval.pictures.thumbnails import Thumbnails, thumbnail
from retrieval.search.answers import readings_of
from retrieval.search.readings import counted_readings

__all__ = [
    "Comparison",
    "Inspection",
    "compare",
    "export_prototypes",
    "hit_svg",
    "inspect",
    "match_svg",
    "overview",
    "shape_svg",
    "thumbnail",
]


def shape_svg(shape: Shape, side: int = 160) -> str:
    """A square SVG of a Shape."""
    return to_svg(shape_drawing(shape, side))


def match_svg(
    recipe: Recipe,
    a: Shape | Depiction,
    b: Shape | Depiction,
    side: int = 320,
    *,
    align: str | None = None,
) -> str:
    """An SVG, `side` pixels wide, of a match between Shapes. `hit_svg` has the real images."""
    first, second = (Depiction.bare(one) if isinstance(one, Shape) else one for one in (a, b))
    return to_svg(match_drawing(Match.of(recipe, first, second, align), side))


def hit_svg(
    index: OpenIndex,
    query: ImageLike | Shape | Member,
    hit: Member,
    side: int = 320,
    *,
    shape: Shape | None = None,
    region: Region = WHOLE,
    align: str | None = None,
) -> str:
    """An SVG, `side` pixels wide, of the match between a query and an item, on their images.

    The query is an item, a Shape, or a `region` of an image. Pass its `shape` if known.
    """
    snapshot = index.snapshot
    thumbnails = Thumbnails(index, [one for one in (query, hit) if isinstance(one, Member)])
    if isinstance(query, Member):
        item = depict_item(thumbnails, query)
        readings = [item] if item else []
    else:
        shapes = [shape] if shape else readings_of(snapshot, query, region).shapes
        depict = QueryDepicter().depict
        readings = [depict(index, query, one, region) for one in counted_readings(snapshot, shapes)]
    if not readings or (second := depict_item(thumbnails, hit)) is None:
        raise InvalidInputError("an image of this match is no longer in the index")
    match = Match.nearest(snapshot.settings.recipe, readings, second, align)
    return to_svg(match_drawing(match, side))
