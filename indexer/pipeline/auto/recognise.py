"""The kind of one picture, by a few rules over its measures. In doubt, it is a letter."""

from typing import TYPE_CHECKING

from PIL import Image

from indexer.pipeline.auto.kinds import Kind, Vote
from indexer.pipeline.auto.measures import Measures, Paint
from indexer.reading.picture import Picture
from indexer.segmentation.foreground import find_foreground

if TYPE_CHECKING:
    from indexer.pipeline.auto.layout import Blobs, Layout

BY_FORMAT = {"vector": Kind.ARTWORK, "glyph": Kind.LETTERS, "outline": Kind.SOLIDS}
DETAIL = 128
SMALLEST_PAGE = 200  # pixels along a picture that may hold many things

# Pages and grids
FEWEST_MARKS, FEWEST_CELLS = 24, 12
IN_LINES, MARKED = 0.25, 0.4

# Sheets
CONVEX = 0.9  # words that have run together are less so
FEWEST_SLENDER = 4  # fewer slender things may be the strokes of one character
UNBROKEN, MOTTLED, EVEN = 0.85, 0.1, 0.02
LARGE_BLOB = 24  # pixels: at less, blur makes a letter look solid
PACKED, MOST_ICON_PARTS = 0.5, 12

# Thickness: a pen's strokes have about 0.25, bold print 0.4, and most solid shapes over 0.55.
HAIRLINE, SLENDER, STROKE, SOLID, PLAINLY_SOLID = 0.12, 0.24, 0.36, 0.48, 0.58
SMALLEST_SOLID, SMALLEST_DRAWING = 40, 100  # pixels: a smaller blob is a dot or a thick letter
HATCHED_HOLES, HATCHED, ENCLOSING = 25, 0.53, 0.45

WIDE, WORD_CROSSINGS, WORD_LENGTH = 1.2, 3, 5  # the length is crossings times aspect

# Icons are drawn to fill the middle of a square, and many are exactly symmetric.
SQUARE, ICON_SPAN, CENTRED, SMALLEST_ICON = 1.3, 0.74, 0.06, 16
SYMMETRIC, NEARLY_SYMMETRIC = 0.92, 0.8
PAINTED, VARIED, FLAT, FLAT_IN_JPEG = 0.2, 0.06, 0.5, 0.15


def recognise(picture: Picture, is_region: bool = False, polarity: str = "auto") -> Vote:
    """What a picture shows. Raises NoShapeError if it is blank."""
    if picture.kind in BY_FORMAT:
        return Vote(BY_FORMAT[picture.kind])
    if not is_region and max(picture.width, picture.height) >= SMALLEST_PAGE:
        from indexer.pipeline.auto.layout import Layout  # OpenCV is slow to import

        if kind := _many(Layout.of(picture).within_frame()):
            return Vote(kind)
    found = find_foreground(picture, detail=DETAIL, polarity=polarity, frames="drop")
    return _single(Measures(picture, found))


def _many(layout: "Layout") -> Kind | None:
    """The kind of a picture that holds many things; None if it holds one."""
    marks, blobs = layout.marks, layout.blobs
    written = marks.share >= MARKED
    # Slender specimens in rows, and a drawing's hatching, run in parallel as lines of writing do.
    in_rows = blobs.convexity >= CONVEX and FEWEST_SLENDER * blobs.number >= marks.number
    hatched = blobs.number == 1 and blobs.convexity >= CONVEX and blobs.inked >= UNBROKEN / 2
    lined = written and marks.number >= FEWEST_MARKS and marks.in_lines >= IN_LINES
    if lined and not (in_rows or hatched):
        return Kind.PAGES
    if _are_specimens(blobs, layout):
        return Kind.SHEETS
    if written and not hatched and marks.number >= FEWEST_CELLS and layout.cells() >= FEWEST_CELLS:
        return Kind.GRIDS
    return None


def _are_specimens(blobs: "Blobs", layout: "Layout") -> bool:
    height, width = layout.levels.shape
    compact = _is_square(width / height) and blobs.packed > PACKED
    one_icon = compact and blobs.number < MOST_ICON_PARTS and blobs.grain < EVEN
    if blobs.number < 2 or one_icon:
        return False
    if blobs.number >= FEWEST_SLENDER and blobs.convexity >= CONVEX:
        return True
    if blobs.inked < UNBROKEN or blobs.length < LARGE_BLOB:
        return False
    # A bent sherd is as slender as a stroke, but it is shaded, and does not lie on paper.
    photographed = blobs.grain >= MOTTLED and not layout.on_paper
    return blobs.thickness >= (SLENDER if photographed else SOLID)


def _single(ink: Measures) -> Vote:
    """The kind of a picture that holds one thing."""
    picture = ink.picture
    if isinstance(picture.pixels, Image.Image) and _is_painted(Paint.of(picture.pixels), picture):
        return Vote(Kind.ARTWORK)
    if _is_line_drawing(ink):
        return Vote(Kind.SOLIDS, _if(ink.pieces[1] < HATCHED_HOLES, Kind.LETTERS, Kind.ARTWORK))
    square = _is_square(ink.aspect) and _is_square(picture.width / picture.height)
    framed = ink.span >= ICON_SPAN and ink.off_centre <= CENTRED and ink.pixels >= SMALLEST_ICON
    if framed and square and _is_designed(ink):
        return Vote(Kind.ARTWORK)
    icon = _if(framed and (square or picture.width == picture.height), Kind.ARTWORK)
    if ink.thickness >= SOLID and ink.pixels >= SMALLEST_SOLID:
        return Vote(Kind.SOLIDS, icon + _if(ink.thickness < PLAINLY_SOLID, Kind.LETTERS))
    wide = ink.aspect >= WIDE
    written = wide and ink.thickness < STROKE and ink.crossings >= WORD_CROSSINGS
    if written and ink.crossings * ink.aspect >= WORD_LENGTH:
        return Vote(Kind.WORDS, icon)
    limbed = ink.pixels >= SMALLEST_DRAWING and ink.pieces == (1, 0)
    solid = _if(ink.thickness >= STROKE or limbed, Kind.SOLIDS)
    return Vote(Kind.LETTERS, icon + solid + _if(ink.aspect >= 1, Kind.WORDS))


def _if(possible: bool, *kinds: Kind) -> tuple[Kind, ...]:
    return kinds if possible else ()


def _is_square(aspect: float) -> bool:
    return 1 / SQUARE <= aspect <= SQUARE


def _is_painted(paint: Paint, picture: Picture) -> bool:
    """Whether wide areas are of several colours, as neither ink nor a specimen's surface is."""
    if paint.cover < PAINTED or paint.varied < VARIED:
        return False
    return paint.flat >= (FLAT_IN_JPEG if picture.width == picture.height else FLAT)


def _is_line_drawing(ink: Measures) -> bool:
    """Whether the ink is one closed outline, hatched or bare."""
    if ink.pixels < SMALLEST_DRAWING or ink.enclosed < ENCLOSING:
        return False
    bare = ink.pieces == (1, 1) and ink.thickness < HAIRLINE
    return bare or (ink.pieces[1] >= HATCHED_HOLES and ink.enclosed >= HATCHED)


def _is_designed(ink: Measures) -> bool:
    """Whether it is more symmetric than a hand or nature makes things.

    A figure of one part with at most one thin loop proves nothing: think of H, O, or a disc.
    """
    if ink.symmetry < NEARLY_SYMMETRIC:
        return False
    parts, holes = ink.pieces
    if parts > 1 and parts + holes > 2:
        return True
    return ink.symmetry >= SYMMETRIC and (parts > 1 or holes > (ink.thickness < STROKE))
