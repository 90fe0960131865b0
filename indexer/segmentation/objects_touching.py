"""Parting objects that touch, by a watershed of the distance from the ground.

A narrow neck alone proves nothing, since leaflets and limbs have them too. A blob is cut only into
pieces that are all round, or that are each about as large as the sheet's other specimens.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from indexer.runtime.kernel import kernel, routine
from indexer.segmentation.line_drawing import depth, without_holes
from indexer.segmentation.objects_blobs import Blob

# The widest neck that is cut, as a share of the width of the narrower side.
ROUND_NECK, LONE_ROUND_NECK, NARROW_NECK = 0.85, 0.5, 0.4
ROUND, LONE_ROUND = 0.9, 0.96  # the solidity of a seed, a pebble or a plain leaf
GAP_SOLIDITY = 0.85  # a gap between objects has cusps, and a highlight has none
MOST_GAPS = 2  # for each object; more holes than that are a pattern

# Shares of the area of a single specimen.
SINGLE = 0.35  # that is this quantile of the other blobs' areas, as some of those touch too
LEAST_PIECE, LEAST_WHOLE = 0.4, 1.3

Necks = dict[tuple[int, int], float]
"""For two pieces that meet, the greatest depth on the line between them."""


def parted(blobs: list[Blob]) -> list[Blob]:
    """The blobs, with those that are several objects cut apart."""
    areas = np.array([blob.area for blob in blobs])
    found = []
    for number, blob in enumerate(blobs):
        others = np.delete(areas, number)
        single = float(np.quantile(others, SINGLE)) if len(others) else None
        whole = single is not None and blob.area < LEAST_WHOLE * single
        found += [blob] if whole else _pieces(blob, single)
    return found


def _pieces(blob: Blob, single: float | None) -> list[Blob]:
    """The objects in a blob. `single` is the area of one, if the sheet holds others to go by."""
    solid = without_holes(blob.mask)
    holes = list(replace(blob, left=0, top=0).parts(solid & ~blob.mask, least=4))
    if not single or len(holes) < MOST_GAPS * blob.area / single:
        for hole in holes:
            if hole.solidity < GAP_SOLIDITY or hole.thickness > blob.thickness:
                solid[hole.place] &= ~hole.mask
    depths = depth(np.pad(solid, 1))
    order = np.argsort(-depths, axis=None, kind="stable")[: np.count_nonzero(solid)]
    basins = _basins(depths.ravel(), order, depths.shape[1]).reshape(depths.shape)

    def can_part(a: Blob, b: Blob, neck: float) -> bool:
        if min(a.area, b.area) <= LEAST_PIECE * (single or max(a.area, b.area)):
            return False
        roundness = min(a.solidity, b.solidity)
        if single is None:
            return neck < LONE_ROUND_NECK and roundness > LONE_ROUND
        return neck < (ROUND_NECK if roundness > ROUND else NARROW_NECK)

    pieces, necks = _merged(blob, basins[1:-1, 1:-1], depths[1:-1, 1:-1], can_part)
    # Leaflets and arms meet at a hub, which touches them all.
    contacts = Counter(number for pair in necks for number in pair)
    radiates = len(pieces) > 2 and len(pieces) - 1 in contacts.values()
    return [blob] if len(pieces) < 2 or (single is None and radiates) else pieces


def _merged(
    blob: Blob,
    basins: np.ndarray,
    depths: np.ndarray,
    can_part: Callable[[Blob, Blob, float], bool],
) -> tuple[list[Blob], Necks]:
    """Join basins across their widest necks first, until every neck that is left can be cut."""
    from scipy import ndimage

    peaks, numbers = np.unique(basins, return_inverse=True)
    numbers = numbers.reshape(basins.shape) + (peaks[0] >= 0)  # the ground is 0
    if numbers.max() < 2:
        return [blob], {}
    pieces, widths = {}, {}
    for number, (rows, columns) in enumerate(ndimage.find_objects(numbers), 1):
        mask = numbers[rows, columns] == number
        pieces[number] = replace(
            blob, left=blob.left + columns.start, top=blob.top + rows.start, mask=mask
        )
        widths[number] = float(depths[rows, columns][mask].max())
    necks = _necks(numbers, depths)
    cut: set[tuple[int, int]] = set()
    while undecided := necks.keys() - cut:
        a, b = pair = max(undecided, key=lambda pair: (necks[pair], pair))
        if can_part(pieces[a], pieces[b], necks[pair] / min(widths[a], widths[b])):
            cut.add(pair)
            continue
        pieces[a], widths[a] = _union(pieces[a], pieces.pop(b)), max(widths[a], widths[b])
        del necks[pair]
        for old in [other for other in necks if b in other]:
            third = sum(old) - b
            new = (min(a, third), max(a, third))
            necks[new] = max(necks.pop(old), necks.get(new, 0))
        cut = {other for other in cut if a not in other and b not in other}
    return list(pieces.values()), necks


def _union(a: Blob, b: Blob) -> Blob:
    left, top = min(a.left, b.left), min(a.top, b.top)
    bottom, right = (max(p.stop, q.stop) for p, q in zip(a.place, b.place, strict=True))
    mask = np.zeros((bottom - top, right - left), bool)
    for blob in (a, b):
        mask[replace(blob, left=blob.left - left, top=blob.top - top).place] |= blob.mask
    return replace(a, left=left, top=top, mask=mask)


def _necks(numbers: np.ndarray, depths: np.ndarray) -> Necks:
    necks: Necks = {}
    ahead, behind, level = slice(1, None), slice(-1), slice(None)
    for here, there in (
        ((level, behind), (level, ahead)),
        ((behind, level), (ahead, level)),
        ((behind, behind), (ahead, ahead)),
        ((behind, ahead), (ahead, behind)),
    ):
        low, high = (
            np.minimum(numbers[here], numbers[there]),
            np.maximum(numbers[here], numbers[there]),
        )
        meet = (low > 0) & (low != high)
        deep = np.minimum(depths[here][meet], depths[there][meet])
        for a, b, neck in zip(low[meet].tolist(), high[meet].tolist(), deep.tolist(), strict=True):
            necks[a, b] = max(neck, necks.get((a, b), 0))
    return necks


@kernel
def _basins(depths: np.ndarray, order: np.ndarray, width: int) -> np.ndarray:
    """For each pixel of a flattened, padded image, the peak that it drains to; -1 on the ground.

    `order` lists the pixels from the deepest. A peak that hardly rises above its neck is no peak.
    """
    peaks = np.full(len(depths), -1, np.int64)
    for at in order:
        steepest, peaks[at] = 0.0, at
        for down in range(-1, 2):
            for across in range(-1, 2):
                near = at + down * width + across
                if near != at and peaks[near] >= 0:
                    slope = (depths[near] - depths[at]) / np.hypot(down, across) + 1
                    if slope > steepest:
                        steepest, peaks[at] = slope, _peak(peaks, near)
        for down in range(-1, 2):
            for across in range(-1, 2):
                near = at + down * width + across
                if peaks[near] >= 0:
                    high, low = _peak(peaks, at), _peak(peaks, near)
                    if depths[low] > depths[high]:
                        high, low = low, high
                    if depths[at] > min(ROUND_NECK * depths[low], depths[low] - 0.5):
                        peaks[low] = high
    for at in order:
        peaks[at] = _peak(peaks, at)
    return peaks


@routine
def _peak(peaks: np.ndarray, at: int) -> int:
    while peaks[at] != at:
        peaks[at] = peaks[peaks[at]]
        at = peaks[at]
    return at
