"""What lies on a sheet beside its specimens: rulers, scale bars, cards, writing and crumbs."""

import numpy as np

from indexer.segmentation.objects_blobs import Blob

RECTANGULAR = 0.94  # the share of its least rectangle that a card or ruler fills
SMALLEST_CARD = 8  # pixels; any smaller blob may fill its rectangle
BAR = 6  # a scale bar is this many times as long as it is wide
ALONG_EDGE = 0.3  # a blob with this share of its outline on the sheet's edge is the surround

# A letter's strokes lie between these shares of its height, and it is not convex.
LETTER_STROKES, LETTER_SOLIDITY = (0.04, 0.27), 0.85
LETTER_GAP, FEWEST_LETTERS = 0.6, 3  # in heights; and in one line
LEVEL = 0.1  # the tops or the feet of two letters agree to this share of their height
TALLEST_LETTER = 0.06  # of the sheet's longer side

# Shares of a typical specimen's measures.
MARK_STROKE, MARK_LENGTH, MARK_AREA = 0.3, 0.5, 0.15
CRUMB_LENGTH = 0.35
CRUMB, SURELY_NO_CRUMB = 0.005, 0.08
SIZE_GAP = 4  # between those two, crumbs start where the area falls by this factor


def specimens_among(blobs: list[Blob], within: np.ndarray) -> list[Blob]:
    """The blobs that are specimens. `within` is the bool mask of the sheet."""
    if len(blobs) < 2:
        return blobs
    inner = np.pad(within, 1)
    edge = ~(inner[2:, 1:-1] & inner[:-2, 1:-1] & inner[1:-1, 2:] & inner[1:-1, :-2])
    written = _writing(blobs, TALLEST_LETTER * max(within.shape))
    things = [b for b in blobs if b not in written and not _is_surround(b, edge) and not _is_bar(b)]
    natural = [blob for blob in things if not _is_card(blob)]
    # Rectangles are specimens only where there is nothing else but marks and crumbs.
    if things and len(natural) < len(things):
        card = _typical([blob for blob in things if blob not in natural])
        if all(_is_stroke(blob) or blob.area < CRUMB * card.area / 2 for blob in natural):
            sizeable = _without_marks(things)
            natural = [blob for blob in sizeable if blob in natural] or sizeable
    return _without_marks(natural)


def is_rectangle(blob: Blob) -> bool:
    """Whether a blob's outline is a rectangle, at any angle."""
    short, long = blob.sides
    return blob.solidity > RECTANGULAR and blob.hull_area >= RECTANGULAR * short * long


def _is_card(blob: Blob) -> bool:
    return blob.sides[0] >= SMALLEST_CARD and is_rectangle(blob)


def _is_bar(blob: Blob) -> bool:
    """A plain or chequered bar, or a line with ticks: its hull is a long rectangle."""
    short, long = blob.sides
    return long > BAR * (short + 1) and blob.hull_area >= RECTANGULAR * (short - 1.5) * long


def _is_surround(blob: Blob, edge: np.ndarray) -> bool:
    columns, rows = blob.outline[:, 0].T
    return bool(edge[blob.place][rows, columns].mean() > ALONG_EDGE)


def _is_stroke(blob: Blob) -> bool:
    return (blob.pen or blob.thickness) < LETTER_STROKES[1] * blob.sides[1]


def _typical(blobs: list[Blob]) -> Blob:
    """The median by area, with each blob counting by its area, so that dust has no say."""
    ordered = sorted(blobs, key=lambda blob: blob.area)
    running = np.cumsum([blob.area for blob in ordered])
    return ordered[running.searchsorted(running[-1] / 2)]


def _without_marks(blobs: list[Blob]) -> list[Blob]:
    """Leave out numbers and other pen marks, and then crumbs."""
    if not blobs:
        return []
    typical = _typical(blobs)
    kept: list[Blob] = []
    for blob in sorted(blobs, key=lambda blob: -blob.area):
        share = blob.area / typical.area
        length = blob.sides[1] / typical.sides[1]
        stroke = blob.pen or blob.thickness
        pen_made = LETTER_STROKES[0] * blob.sides[1] < stroke < MARK_STROKE * typical.thickness
        bent = blob.pen is not None or blob.solidity < LETTER_SOLIDITY
        small = share < MARK_AREA and length < (MARK_LENGTH if bent else CRUMB_LENGTH)
        if pen_made and small and _is_stroke(blob):
            continue
        apart = share < SURELY_NO_CRUMB and blob.area * SIZE_GAP < kept[-1].area
        if share < CRUMB or (apart and length < CRUMB_LENGTH):
            continue
        kept.append(blob)
    return kept


def _writing(blobs: list[Blob], tallest: float) -> set[Blob]:
    """The blobs that stand close together in a line, most of which look like letters."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    marks = [blob for blob in blobs if len(blob.mask) < tallest and _is_stroke(blob)]
    if len(marks) < FEWEST_LETTERS:
        return set()
    corners = np.array([(blob.left, blob.top) for blob in marks])
    sizes = np.array([blob.mask.shape[::-1] for blob in marks])
    centres, heights = corners + sizes / 2, sizes[:, 1]
    a, b = KDTree(centres).query_pairs(2 * tallest, output_type="ndarray").T
    gaps = np.abs(centres[a] - centres[b]) - (sizes[a] + sizes[b]) / 2
    low, high = np.minimum(heights[a], heights[b]), np.maximum(heights[a], heights[b])
    uneven = np.abs(centres[a, 1] - centres[b, 1]) - (high - low) / 2  # at the top or at the foot
    joined = (gaps[:, 0] < LETTER_GAP * high) & (np.abs(uneven) < LEVEL * low) & (high < 2 * low)
    links = coo_array((np.ones(joined.sum()), (a[joined], b[joined])), shape=(len(marks),) * 2)
    lines = connected_components(links, directed=False)[1]
    lettered = [
        blob.solidity < LETTER_SOLIDITY and blob.thickness > LETTER_STROKES[0] * len(blob.mask)
        for blob in marks
    ]
    counts, letters = np.bincount(lines), np.bincount(lines, lettered)
    written = (counts >= FEWEST_LETTERS) & (2 * letters >= counts)
    return {blob for blob, line in zip(marks, lines, strict=True) if written[line]}
