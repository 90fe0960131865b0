"""Marching squares: the closed lines along which a grid of values crosses a level.

These are the lines that ContourPy finds, in its order. On a glyph's small grid, setting that up
takes several times as long as the tracing.
"""

import numpy as np

from indexer.runtime.kernel import kernel


def level_lines(
    field: np.ndarray, xs: np.ndarray, ys: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """The `vertices` and `starts` of `Contours`, for a field whose border is not above `level`.

    `xs` and `ys` place its columns and rows.
    """
    return _follow(field, xs, ys, level, np.zeros(field.shape, bool))


@kernel
def _follow(
    field: np.ndarray, xs: np.ndarray, ys: np.ndarray, level: float, passed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex lies between two neighbouring nodes, one inside and one outside, and a line is
    followed by moving that pair along. `passed` records whether one went by to a node's right."""
    height, width = field.shape
    crossings = 0
    for y in range(height - 1):
        for x in range(width - 1):
            inside = field[y, x] > level
            crossings += inside != (field[y, x + 1] > level)
            crossings += inside != (field[y + 1, x] > level)
    vertices = np.empty((crossings + crossings // 4, 2))  # a line has four or more, and its end
    starts = np.empty(crossings // 4 + 1, np.int64)
    count = lines = 0
    for row in range(1, height - 1):
        inside = False
        for column in range(width - 1):
            if inside == (field[row, column + 1] > level):
                continue
            inside = not inside
            if passed[row, column]:
                continue
            starts[lines], lines = count, lines + 1
            # (x, y) is the inner node, and the outer one lies a step of (dx, dy) from it.
            first = (column + 1, row, -1, 0) if inside else (column + 1, row - 1, 0, 1)
            x, y, dx, dy = first
            while True:
                inner, outer = np.float64(field[y, x]), np.float64(field[y + dy, x + dx])
                part = (inner - level) / (inner - outer)
                vertices[count, 0] = xs[x] + part * (xs[x + dx] - xs[x])
                vertices[count, 1] = ys[y] + part * (ys[y + dy] - ys[y])
                count += 1
                if count > starts[lines - 1] + 1 and (x, y, dx, dy) == first:
                    break
                if dx:
                    passed[y, x - (dx < 0)] = True
                ahead, turns = (
                    field[y + dx, x - dy] > level,
                    field[y + dx + dy, x - dy + dx] > level,
                )
                if turns and not ahead:  # a saddle, whose mean says if its inner nodes are joined
                    top, left = y - (dx + dy < 0), x - (dx - dy < 0)
                    upper = np.float64(field[top, left]) + field[top, left + 1]
                    turns = upper + field[top + 1, left] + field[top + 1, left + 1] > 4 * level
                if turns:
                    x, y, dx, dy = x - dy + dx, y + dx + dy, dy, -dx
                elif ahead:
                    x, y = x - dy, y + dx
                else:
                    dx, dy = -dy, dx
    starts[lines] = count
    return vertices[:count], starts[: lines + 1]
