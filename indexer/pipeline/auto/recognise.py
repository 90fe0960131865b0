"""The kind of one picture, by a few rules over its measures. In doubt, it is a letter."""

from typing import TYPE_CHECKING

from PIL import Image

from indexer.pipeline.auto.kinds import Material, Vote
from indexer.pipeline.auto.measures import Measures, Paint
from indexer.reading.picture import Picture
from indexer.segmentation.foreground import find_foreground

if TYPE_CHECKING:
    from indexer.pipeline.auto.arrangement import Arrangement

# Fewer than half of all black icons give themselves away, so those that do speak for the rest.
# An emoji says little about the black strokes beside it.
DESIGNED, COLOURED = Vote(Material.ARTWORK, say=1.5), Vote(Material.ARTWORK, say=0.45)
PHOTOGRAPHED = Vote(Material.SOLIDS, (Material.LETTERS, Material.ARTWORK))
BY_FORMAT = {"vector": COLOURED, "glyph": Vote(Material.LETTERS), "outline": Vote(Material.SOLIDS)}
DETAIL = 128
SMALLEST_PAGE = 200  # pixels along a picture that may hold many things

# Pages and grids
FEWEST_MARKS, FEWEST_CELLS = 24, 12
IN_LINES, MARKED = 0.25, 0.4

# Sheets
CONVEX, ROUNDED = 0.9, 0.8  # words that have run together are less so
CUT = 0.15
FEWEST_SLENDER = 4  # fewer slender things may be the strokes of one character
UNBROKEN, MOTTLED, EVEN = 0.9, 0.1, 0.02  # the share that is inked, and two degrees of grain
HATCHES = 10  # marks in each hatched drawing
LARGE_BLOB = 24  # pixels: at less, blur makes a letter look solid
PACKED, MOST_ICON_PARTS = 0.5, 12

# Thickness: a pen's strokes have about 0.25, bold print 0.4, and most solid shapes over 0.55.
HAIRLINE, SLENDER, STROKE, SOLID, PLAINLY_SOLID = 0.12, 0.3, 0.36, 0.48, 0.58
SMALLEST_SOLID, SMALLEST_DRAWING = 40, 100  # pixels: a smaller blob is a dot or a thick letter
HATCHED_HOLES, HATCHED, ENCLOSING = 25, 0.53, 0.45

WIDE, WORD_CROSSINGS, WORD_LENGTH = 1.2, 3, 5  # the length is crossings times aspect
WIDE_ON_A_SQUARE = 2.5  # words are seldom cut out on one, and some scripts have wide letters

# Icons are drawn to fill the middle of a square, and many are exactly symmetric.
SQUARE, ICON_SPAN, CENTRED, SMALLEST_ICON = 1.35, 0.74, 0.06, 16
SYMMETRIC, NEARLY_SYMMETRIC = 0.92, 0.8
PAINTED, VARIED, FLAT = 0.2, 0.06, 0.5
SMALL_ICON, FLAT_IN_JPEG = 160, 0.15  # compression leaves little of a small icon flat


def recognise(picture: Picture, is_region: bool = False, polarity: str = "auto") -> Vote:
    """What a picture shows. Raises NoShapeError if it is blank."""
    if picture.kind in BY_FORMAT:
        return BY_FORMAT[picture.kind]
    if not is_region and max(picture.width, picture.height) >= SMALLEST_PAGE:
        from indexer.pipeline.auto.arrangement import Arrangement  # OpenCV is slow to import

        if vote := _by_arrangement(Arrangement.of(picture).within_frame()):
            return vote
    found = find_foreground(picture, detail=DETAIL, polarity=polarity, frames="drop")
    return _single(Measures(picture, found))


def _by_arrangement(arrangement: "Arrangement") -> Vote | None:
    """The kind of a page, a sheet or a photographed specimen; None for anything else."""
    blobs = arrangement.blobs
    # A bent sherd is as slender as a stroke, but it is shaded, and does not lie on paper.
    shaded = blobs.grain >= MOTTLED and blobs.thickness >= SLENDER and not arrangement.on_paper
    unbroken = blobs.inked >= UNBROKEN and blobs.length >= LARGE_BLOB
    specimen = blobs.number == 1 and shaded and unbroken
    if blobs.number <= 1 and arrangement.most_marked < MARKED:  # the marks need not be measured
        return PHOTOGRAPHED if specimen else None
    marks = arrangement.marks
    # Slender specimens in rows, and a drawing's hatching, run in parallel as lines of writing do.
    in_rows = blobs.convexity >= CONVEX and FEWEST_SLENDER * blobs.number >= marks.number
    hatched = (
        blobs.convexity >= ROUNDED
        and blobs.inked >= HATCHED
        and marks.number >= HATCHES * blobs.number
    )
    written = marks.share >= MARKED and not (in_rows or hatched)
    if written and marks.number >= FEWEST_MARKS and marks.in_lines >= IN_LINES:
        return Vote(Material.PAGES)
    if specimen:
        return PHOTOGRAPHED
    convex = blobs.convexity >= CONVEX and blobs.number >= FEWEST_SLENDER
    solid = unbroken and (shaded or blobs.thickness >= SOLID)
    # In a tight crop of a bold letter, the scraps of paper would pass for specimens.
    if blobs.number > 1 and blobs.cut < CUT and (convex or hatched or solid):
        height, width = arrangement.levels.shape
        like_icon = _is_square(width / height) and blobs.number < MOST_ICON_PARTS
        if like_icon and blobs.packed > PACKED and blobs.grain < EVEN:
            return None
        return Vote(Material.SHEETS, _if(like_icon, Material.ARTWORK))
    if written and marks.number >= FEWEST_CELLS and arrangement.cells() >= FEWEST_CELLS:
        return Vote(Material.GRIDS)
    return None


def _single(ink: Measures) -> Vote:
    """The kind of a picture that holds one thing."""
    picture = ink.picture
    if isinstance(picture.pixels, Image.Image) and _is_painted(Paint.of(picture.pixels), ink):
        return COLOURED
    if _is_line_drawing(ink):
        return Vote(
            Material.SOLIDS, _if(ink.pieces[1] < HATCHED_HOLES, Material.LETTERS, Material.ARTWORK)
        )
    framed = (
        _is_square(picture.width / picture.height)
        and ink.span >= ICON_SPAN
        and ink.off_centre <= CENTRED
        and ink.pixels >= SMALLEST_ICON
    )
    if framed and _is_square(ink.aspect) and _is_designed(ink):
        return DESIGNED
    icon = _if(framed, Material.ARTWORK)
    if ink.thickness >= SOLID and ink.pixels >= SMALLEST_SOLID:
        if ink.pieces[0] > 1 and not framed:  # a specimen is in one piece, and Braille is not
            return Vote(Material.LETTERS, (Material.SOLIDS,))
        return Vote(Material.SOLIDS, icon + _if(ink.thickness < PLAINLY_SOLID, Material.LETTERS))
    wide = ink.aspect >= (WIDE_ON_A_SQUARE if picture.width == picture.height else WIDE)
    written = wide and ink.thickness < STROKE and ink.crossings >= WORD_CROSSINGS
    if written and ink.crossings * ink.aspect >= WORD_LENGTH:
        return Vote(Material.WORDS, icon)
    limbed = ink.pixels >= SMALLEST_DRAWING and ink.pieces == (1, 0)
    solid = _if(ink.thickness >= STROKE or limbed, Material.SOLIDS)
    return Vote(Material.LETTERS, icon + solid + _if(ink.aspect >= 1, Material.WORDS))


def _if(possible: bool, *kinds: Material) -> tuple[Material, ...]:
    return kinds if possible else ()


def _is_square(aspect: float) -> bool:
    return 1 / SQUARE <= aspect <= SQUARE


def _is_painted(paint: Paint, ink: Measures) -> bool:
    """Whether wide areas are of several colours, as neither ink nor a specimen's surface is."""
    if paint.cover < PAINTED or paint.varied < VARIED:
        return False
    small_icon = ink.picture.width == ink.picture.height <= SMALL_ICON and ink.span >= ICON_SPAN
    return paint.flat >= (FLAT_IN_JPEG if small_icon else FLAT)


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
