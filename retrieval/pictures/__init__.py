"""Pictures of Shapes, of matches and of indexed images."""

from indexer.drawing.figure import shape_drawing
from indexer.drawing.svg import to_svg
from indexer.shape import Shape
from indexer.shapes.recipe import Recipe
from retrieval.pictures.comparison import Comparison, compare
from retrieval.pictures.inspection import Inspection, inspect
from retrieval.pictures.match import Match
from retrieval.pictures.prototypes import export_prototypes, overview
from retrieval.pictures.thumbnails import thumbnail

__all__ = [
    "Comparison",
    "Inspection",
    "compare",
    "export_prototypes",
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
    recipe: Recipe, a: Shape, b: Shape, side: int = 320, *, align: str | None = None
) -> str:
    """A square SVG of both Shapes in the pose that matched, with the plan coloured by cost."""
    return to_svg(Match.of(recipe, a, b, align).drawing(side))
