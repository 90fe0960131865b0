"""Lines of print cut into letters."""

import cv2
import numpy as np

from indexer.segmentation.text.lines import Lines
from indexer.segmentation.text.pieces import Pieces
from indexer.segmentation.text.writing import FULL, PALE, SIZE, Writing

_BODY = 75  # letters that only blur into each other do so below this level
_BAND = 0.7 * SIZE
_SPECK = 0.02 * SIZE**2
_STACKED = 0.55  # parts that overlap by this share of the narrower are one letter
_WIDE = 1.0 * SIZE  # a wider part may be two letters
_NARROWEST = 0.3 * SIZE
_NECK = 0.1 * SIZE  # the thickest pale ink through which it is then cut
_CRACK = 0.125 * SIZE  # stems this close, with faint ink between, are one worn letter
_WIDEST = 0.95 * SIZE  # unless together they are wider than this


def printed_letters(writing: Writing, lines: Lines) -> np.ndarray:
    """(H, W) int32: at each letter's ink, its number in reading order from 1."""
    _, labels = cv2.connectedComponents((writing.darkness > _BODY).view(np.uint8), connectivity=4)
    part = labels[lines.y, lines.x]
    core = np.flatnonzero((part > 0) & (lines.line >= 0) & (np.abs(lines.across) < _BAND))
    seeds = np.zeros(len(part), np.int32)
    # A part that touches the next line is a seed in each.
    core = core[np.lexsort((part[core], lines.line[core]))]
    starts = np.flatnonzero(np.diff(part[core]) | np.diff(lines.line[core])) + 1
    bodies = [b for b in np.split(core, starts) if len(b) > _SPECK and lines.level[b].max() > PALE]
    spans = [
        (lines.line[letter[0]], lines.along[letter].min(), lines.along[letter].max() + 1, letter)
        for body in bodies
        for letter in _cut_at_necks(body, lines)
    ]
    number, last, last_part = 0, (-1, 0.0, 0.0), 0
    for line, left, right, letter in sorted(spans, key=lambda span: (span[0], span[1] + span[2])):
        overlap = min(right, last[2]) - max(left, last[1])
        stacked = overlap > _STACKED * min(right - left, last[2] - last[1])
        broken = overlap > -_CRACK and right - last[1] < _WIDEST
        broken &= lines.part[letter[0]] == last_part
        if line == last[0] and (stacked or broken):
            last = line, min(left, last[1]), max(right, last[2])
        else:
            number, last = number + 1, (line, left, right)
        seeds[letter], last_part = number, lines.part[letter[0]]
    return Pieces.grown(writing, lines, seeds).labels


def _cut_at_necks(body: np.ndarray, lines: Lines) -> list[np.ndarray]:
    """The pixels of a connected part, divided where it is too wide for a letter and has a neck."""
    along = (lines.along[body] - lines.along[body].min()).astype(np.intp)
    if along.max() < _WIDE:
        return [body]
    profile = np.bincount(along, lines.level[body]) / FULL
    edge = round(_NARROWEST)
    at = edge + profile[edge:-edge].argmin()
    if profile[at] > _NECK or lines.level[body[along == at]].max(initial=0) > PALE:
        return [body]
    return _cut_at_necks(body[along <= at], lines) + _cut_at_necks(body[along > at], lines)
