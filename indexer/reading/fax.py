"""Check a fax's codes (ITU-T T.4 and T.6) before libtiff decodes them.

After a bad code libtiff fills in the row and goes on. It tells only its error handler, and of a
row of the wrong length not even that. Here the codes are followed without drawing any pixels:
in a sound file each is known, and each row adds up to the width exactly.
"""

from functools import cache
from typing import Any

import numpy as np

from indexer.reading.causes import damaged, unsupported
from indexer.reading.tiff_directory import Directory, Tag
from indexer.runtime.kernel import kernel, routine

_BYTE_ALIGNED, _GROUP_3, _GROUP_4, _WORD_ALIGNED = FAX_COMPRESSIONS = 2, 3, 4, 32771
_TWO_DIMENSIONAL, _UNCOMPRESSED = 1, 2  # bits of T4Options and T6Options
_LOW_BIT_FIRST = 2

# The codes of runs of 0 to 63, and of 64 to 1728 in steps of 64. Longer ones serve both colours.
_WHITE = """
00110101 000111 0111 1000 1011 1100 1110 1111 10011 10100 00111 01000 001000 000011 110100 110101
101010 101011 0100111 0001100 0001000 0010111 0000011 0000100 0101000 0101011 0010011 0100100
0011000 00000010 00000011 00011010 00011011 00010010 00010011 00010100 00010101 00010110 00010111
00101000 00101001 00101010 00101011 00101100 00101101 00000100 00000101 00001010 00001011 01010010
01010011 01010100 01010101 00100100 00100101 01011000 01011001 01011010 01011011 01001010 01001011
00110010 00110011 00110100 11011 10010 010111 0110111 00110110 00110111 01100100 01100101 01101000
01100111 011001100 011001101 011010010 011010011 011010100 011010101 011010110 011010111 011011000
011011001 011011010 011011011 010011000 010011001 010011010 011000 010011011
"""
_BLACK = """
0000110111 010 11 10 011 0011 0010 00011 000101 000100 0000100 0000101 0000111 00000100 00000111
000011000 0000010111 0000011000 0000001000 00001100111 00001101000 00001101100 00000110111
00000101000 00000010111 00000011000 000011001010 000011001011 000011001100 000011001101
000001101000 000001101001 000001101010 000001101011 000011010010 000011010011 000011010100
000011010101 000011010110 000011010111 000001101100 000001101101 000011011010 000011011011
000001010100 000001010101 000001010110 000001010111 000001100100 000001100101 000001010010
000001010011 000000100100 000000110111 000000111000 000000100111 000000101000 000001011000
000001011001 000000101011 000000101100 000001011010 000001100110 000001100111 0000001111
000011001000 000011001001 000001011011 000000110011 000000110100 000000110101 0000001101100
0000001101101 0000001001010 0000001001011 0000001001100 0000001001101 0000001110010 0000001110011
0000001110100 0000001110101 0000001110110 0000001110111 0000001010010 0000001010011 0000001010100
0000001010101 0000001011010 0000001011011 0000001100100 0000001100101
"""
_LONG = """
00000001000 00000001100 00000001101 000000010010 000000010011 000000010100 000000010101
000000010110 000000010111 000000011100 000000011101 000000011110 000000011111
"""
# The modes of two-dimensional coding: an edge moved by -3 to 3, then pass, then horizontal.
_MODES = "0000010 000010 010 1 011 000011 0000011 0001 001"
_UNMOVED, _PASS, _HORIZONTAL = 3, 7, 8
_MODE_TABLE = 2  # after those of white and black runs
_LONGEST = 13  # bits of a code
_EOL_ZEROS = 11  # an end of line is at least this many zeros, and a one
_PADDING = 4  # bytes of zeros, so that the last code can be looked up
_SPARE_EDGES = 6  # a row ends in edges at its width, which stop the search for one of a colour
_BAD = -1


def check_fax(directory: Directory) -> None:
    """Refuse a page if any of its rows is missing or wrongly coded."""
    scheme = directory.value(Tag.COMPRESSION)
    options = directory.value(Tag.T6_OPTIONS if scheme == _GROUP_4 else Tag.T4_OPTIONS)
    mixed = scheme == _GROUP_3 and bool(options & _TWO_DIMENSIONAL)
    (width, down), height = directory.segment_size, directory.size[1]
    tiled, segments = Tag.TILE_WIDTH in directory, directory.segments()
    edges = np.empty((2, width + _SPARE_EDGES), np.int32)
    for number, segment in enumerate(segments if tiled else segments[: -(-height // down)]):
        data = np.frombuffer(directory.tiff.read(*segment) + bytes(_PADDING), np.uint8)
        if directory.value(Tag.FILL_ORDER) == _LOW_BIT_FIRST:
            data = np.packbits(np.unpackbits(data), bitorder="little")
        rows = down if tiled else min(down, height - number * down)
        if not _is_sound(data.copy(), _tables(), edges, width, rows, down, scheme, mixed):
            if options & _UNCOMPRESSED:
                raise unsupported("TIFF", "a fax's uncompressed mode")
            raise damaged("some of its rows cannot be decoded")


@cache
def _tables() -> np.ndarray:
    """For white runs, black runs and modes: the next 13 bits -> a code's length and meaning."""
    runs = [*range(64), *range(64, 2561, 64)]
    tables = np.full((3, 1 << _LONGEST, 2), _BAD, np.int16)
    for table, codes, meanings in zip(
        tables, (_WHITE + _LONG, _BLACK + _LONG, _MODES), (runs, runs, range(9)), strict=True
    ):
        for code, meaning in zip(codes.split(), meanings, strict=True):
            spare = _LONGEST - len(code)
            table[int(code, 2) << spare : int(code, 2) + 1 << spare] = len(code), meaning
    return tables


@kernel
def _is_sound(
    data: np.ndarray,
    tables: np.ndarray,
    edges: np.ndarray,
    width: int,
    rows: int,
    most_rows: int,
    scheme: int,
    mixed: bool,
) -> bool:
    """Whether `data` holds `rows` rows. A last strip may be filled up to `most_rows`."""
    at, end = 0, 8 * (len(data) - _PADDING)
    edges[1, :_SPARE_EDGES] = width  # the row above the first is white
    with_eols = scheme == _GROUP_3 and _zeros(data, 0, end) >= _EOL_ZEROS
    for row in range(most_rows):
        if row >= rows and (scheme != _GROUP_4 or _at_end(data, at, end)):
            return True
        if with_eols:
            zeros = _zeros(data, at, end)
            if zeros < _EOL_ZEROS:
                return False
            at += zeros + 1
        relative = scheme == _GROUP_4
        if mixed:
            relative = at < end and _zeros(data, at, at + 1) == 1
            at += 1
        at = _row(data, tables, at, end, width, relative, edges[1 - row % 2], edges[row % 2])
        if at == _BAD or at > end:
            return False
        if scheme == _BYTE_ALIGNED:
            at += -at % 8
        elif scheme == _WORD_ALIGNED:
            at += -at % 16
    # Group 4 has no ends of lines, and damage may show only in codes that are left over.
    return scheme != _GROUP_4 or _at_end(data, at, end)


@routine
def _row(
    data: np.ndarray,
    tables: np.ndarray,
    at: int,
    end: int,
    width: int,
    relative: bool,
    above: np.ndarray,
    edges: np.ndarray,
) -> int:
    """Follow one row from bit `at`, noting in `edges` where its colour changes; give the next bit.

    An even number of edges so far means white. `x` and `above[near]` are the standard's a0 and b1.
    """
    x, count, near, runs_due = -1, 0, 0, 0
    while x < width or runs_due:
        if at >= end:
            return _BAD
        if runs_due or not relative:
            edge, run = max(x, 0), 64
            while run >= 64:
                length, run = _code(data, tables, count % 2, at, end)
                if run == _BAD:
                    return _BAD
                at, edge = at + length, edge + run
            runs_due = max(runs_due - 1, 0)
        else:
            length, mode = _code(data, tables, _MODE_TABLE, at, end)
            if mode == _BAD:
                return _BAD
            at += length
            if mode == _HORIZONTAL:
                runs_due = 2
                continue
            near = max(near - 2, 0)
            near += (near + count) % 2
            while above[near] <= x:
                near += 2
            if mode == _PASS:
                x = above[near + 1]
                continue
            edge = above[near] + mode - _UNMOVED
        if not max(x, 0) <= edge <= width:
            return _BAD
        if count and edges[count - 1] == edge:  # a run of no length undoes an edge
            count -= 1
        else:
            edges[count] = edge
            count += 1
        x = edge
    for spare in range(count, count + _SPARE_EDGES - 1):
        edges[spare] = width
    return at


@routine
def _code(data: np.ndarray, tables: np.ndarray, table: int, at: int, end: int) -> tuple[Any, Any]:
    """The length and meaning of the code at bit `at`."""
    if at >= end:
        return 0, _BAD
    byte = at >> 3
    window = np.int64(data[byte]) << 16 | np.int64(data[byte + 1]) << 8 | np.int64(data[byte + 2])
    bits = window >> (24 - _LONGEST - (at & 7)) & ((1 << _LONGEST) - 1)
    return np.int64(tables[table, bits, 0]), np.int64(tables[table, bits, 1])


@routine
def _zeros(data: np.ndarray, at: int, end: int) -> int:
    """The number of zeros from bit `at` to the next one, or to `end`."""
    count = 0
    while at + count < end and not data[(at + count) >> 3] & (128 >> ((at + count) & 7)):
        count += 1
    return count


@routine
def _at_end(data: np.ndarray, at: int, end: int) -> bool:
    """Whether an end of line comes next, or nothing but the rest of a byte."""
    return end - at < 8 or _zeros(data, at, end) >= min(_EOL_ZEROS, end - at)
