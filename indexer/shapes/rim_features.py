"""Features of ink at points on its rim: a few hundred measures that turning does not change.

The plane is complex. Every measure is kept as a complex number that a mirror image conjugates, so
its real part is even (kept by a mirror) and its imaginary part is odd (negated).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.segmentation.line_drawing import filled
from indexer.shapes.contours import Contours, trace
from indexer.shapes.poses import canonical_turn, harmonics
from indexer.shapes.rim import Rim

CANVAS = 32  # ink is padded to a multiple of this, so that few resampling matrices are needed
PIXEL_BLUR = 0.8  # in the ink's pixels: the least that hides their corners
TINY = 1e-9

# Lengths along the rim, as shares of it.
POINT_REACH = 0.002
NORMAL_REACH = 0.008
BROAD_REACH = 0.03
SHIFTS = np.array([1 / 64, 1 / 32, 1 / 16, 1 / 8, 3 / 16, 1 / 4, 3 / 8])
_STATIONS = np.concatenate([[0], SHIFTS, -SHIFTS])
TOOTH_REACHES = np.array([0.0005, 0.001, 0.002, 0.004, 0.008, 0.016])

# Lengths in the plane, in radii of the shape.
WINDOWS, WIDEST_WINDOW = 4, 1.6  # each is twice as wide as the one before
WAVES = 7  # the moments under each window
DISC_SOFTNESS = 0.1

# A crack is hidden rim on a contour that is seen elsewhere, and counts for little. A contour that
# is not seen at all (a hole, or a mark inside one) is more often meant.
ENCLOSED_MASS = 0.7
ENCLOSED_BELOW = 0.1  # the mean exposure under which a contour begins to count as enclosed

AXIS_BONUS = 0.1  # points start at the farthest tip; of equal tips, at the one on the main axis
WITNESSES = 128  # the points that stand for the whole rim in the windows
THINNEST = 0.002  # added to the lesser variance, as a share of both, so that a hairline has width
SMOOTH_MARGIN = 0.02  # in radians: wobble below this is put down to pixels


@dataclass(frozen=True)
class Style:
    """How the rim is traced and weighed.

    side: cells along the long side of the traced grid.
    rim_points: the size of the rim.
    hidden: the least mass of rim that cannot be seen from outside, beside 1 for convex rim.
    bonus: the length added to each contour, in radii of the shape; it favours dots.
    evening: the share of the elongation that is taken out before measuring.
    fills: whether a line drawing is taken for the solid shape that it outlines.
    """

    side: int
    rim_points: int
    hidden: float
    bonus: float
    evening: float
    fills: bool = False


@dataclass(frozen=True, eq=False)
class RimFeatures:
    """n points: `places` in pixels; normalised `positions` and unit `tangents`; their measures.

    Multiplying by `turn` brings positions and tangents to the standard orientation.
    `outline` is what was traced.
    """

    places: np.ndarray
    positions: np.ndarray
    tangents: np.ndarray
    even: np.ndarray
    odd: np.ndarray
    turn: complex
    outline: Contours


def rim_features(ink: np.ndarray, n: int, style: Style) -> RimFeatures:
    """Measure `ink` from n points. A change to any measure needs the projections fitted again."""
    outline = outline_of(ink, style)
    radius = np.sqrt(outline.vertices.var(0).sum())
    plain = Rim.of(outline, style.rim_points, bonus=style.bonus * radius)
    exposure = plain.smooth(plain.exposure()[:, None], POINT_REACH)[:, 0]
    rim, elongation = _normalised(plain, exposure, style)
    reaches = np.array([POINT_REACH, NORMAL_REACH, BROAD_REACH])
    curves = rim.smooth(rim.points[:, None].repeat(len(reaches), 1), reaches)
    normals = -1j * _unit(rim.steps(curves))
    points, normal = curves[:, 0], normals[:, 1]

    turn = complex(*canonical_turn(plain.points[:, None].view(float), rim.mass)[:, 0])
    landmark = np.abs(curves[:, 1]) + AXIS_BONUS * np.abs((curves[:, 1] * turn).real)
    stations = rim.stations(n, landmark, _STATIONS)
    witnesses = rim.stations(WITNESSES, landmark, np.zeros(1))[:, 0]
    at = stations[:, 0]
    frame = normal[at, None].conj()
    teeth = _teeth(plain)
    viewers = _planes(points[at], frame[:, 0])
    around = _around(viewers, _planes(points[witnesses], normal[witnesses]))
    complex_measures = [
        _along(points, normal, stations),
        around,
        np.column_stack([points[at], normals[at, 0], normals[at, 2]]) * frame,
        rim.smooth(teeth, BROAD_REACH)[at],
        (rim.mass @ teeth)[None].repeat(n, 0),
    ]
    real_measures = [
        np.abs(curves[at]),
        exposure[at, None],
        _discs(viewers, _planes(points[::4])),
        np.abs(around),
        _whole(rim, elongation, exposure)[None].repeat(n, 0),
    ]
    measures = np.hstack(complex_measures)
    return RimFeatures(
        places=plain.points[at],
        positions=points[at],
        tangents=1j * normal[at],
        even=np.hstack([measures.real, *real_measures]),
        odd=measures.imag,
        turn=turn,
        outline=outline,
    )


def outline_of(ink: np.ndarray, style: Style) -> Contours:
    """The contours that are measured."""
    ink = filled(ink) if style.fills else ink
    canvas = np.zeros([size + -size % CANVAS for size in ink.shape], ink.dtype)
    canvas[: len(ink), : ink.shape[1]] = ink if ink.any() else 1
    longest = max(canvas.shape)
    cells = min(style.side, 2 * longest)
    return trace(canvas, side=cells, blur=max(PIXEL_BLUR * cells / longest, 0.6))


def _unit(values: np.ndarray) -> np.ndarray:
    return values * (1 / (np.abs(values) + TINY))


def _normalised(plain: Rim, exposure: np.ndarray, style: Style) -> tuple[Rim, float]:
    """The rim weighed by exposure, centred, evened out and of radius 1; and its log elongation."""
    sizes = np.diff(plain.starts)
    seen = np.add.reduceat(exposure, plain.starts[:-1]) / sizes
    least = np.maximum(style.hidden, ENCLOSED_MASS * (1 - seen / ENCLOSED_BELOW)).repeat(sizes)
    mass = least + (1 - least) * np.minimum(2 * exposure, 1)
    mass /= mass.sum()
    points = plain.points - mass @ plain.points
    axis = mass @ points**2 / (mass @ np.abs(points) ** 2 + TINY)
    elongation = np.arctanh(abs(axis) * (1 - THINNEST))
    points = points - np.tanh(style.evening * elongation / 2) * _unit(axis) * points.conj()
    points /= np.sqrt(mass @ np.abs(points) ** 2) + TINY
    stretch = np.abs(plain.steps(points)) / (np.abs(plain.steps(plain.points)) + TINY)
    mass *= stretch + stretch.mean() * 1e-3 + TINY
    return replace(plain, points=points, mass=mass / mass.sum()), elongation


def _along(points: np.ndarray, normals: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """The rim at each of SHIFTS ahead and behind: its place, its normal and its distances."""
    here, there = stations[:, :1], stations[:, 1:]
    frame, chords = normals[here].conj(), points[there] - points[here]
    seen = np.stack(
        [chords * frame, normals[there] * frame, points[there] * points[here].conj()], 1
    )
    ahead, behind = seen[..., : len(SHIFTS)], seen[..., len(SHIFTS) :]
    sizes = np.stack([np.abs(chords), np.abs(points[there])], 1)
    far, near = sizes[..., : len(SHIFTS)], sizes[..., len(SHIFTS) :]
    parts = [ahead + behind, 1j * (ahead - behind), far + near + 1j * (far - near)]
    return np.concatenate(parts, 1).reshape(len(stations), -1)


def _planes(*rows: np.ndarray) -> np.ndarray:
    """The real and the imaginary part of each row in turn, for a kernel to take many at a time."""
    return np.array([part for row in rows for part in (row.real, row.imag)], np.float32)


def _around(viewers: np.ndarray, witnesses: np.ndarray) -> np.ndarray:
    """Moments of the rim's bearings and normals, under each window about each point."""
    sums = _window_sums(viewers, witnesses).view(np.complex64)
    totals = sums[..., WAVES:].real + 1
    moments = [sums[..., :WAVES] * (1 / totals), np.log(totals / WITNESSES)]
    return np.concatenate(moments, 2).reshape(len(sums), -1)


@kernel
def _window_sums(viewers: np.ndarray, witnesses: np.ndarray) -> np.ndarray:
    """For each viewer and window, the sum over the witnesses of each complex wave, and then of 1.

    Both are `_planes`: of the viewers' places and frames, and the witnesses' places and normals.
    """
    count, one = witnesses.shape[1], np.float32(1)
    sums = np.empty((viewers.shape[1], WINDOWS, 2 * WAVES + 2), np.float32)
    waves, window = np.empty((2 * WAVES + 2, count), np.float32), np.empty(count, np.float32)
    for i in range(len(sums)):
        x, y, cos, sin = viewers[0, i], viewers[1, i], viewers[2, i], viewers[3, i]
        for j in range(count):
            dx, dy = witnesses[0, j] - x, witnesses[1, j] - y
            square = dx * dx + dy * dy
            near = one / np.sqrt(square + np.float32(0.01))
            bx, by = (dx * cos - dy * sin) * near, (dx * sin + dy * cos) * near  # the bearing
            nx = witnesses[2, j] * cos - witnesses[3, j] * sin  # the normal
            ny = witnesses[2, j] * sin + witnesses[3, j] * cos
            tx, ty = bx * bx - by * by, bx * by + bx * by
            waves[0, j], waves[1, j], waves[2, j], waves[3, j] = bx, by, tx, ty
            waves[4, j], waves[5, j] = tx * bx - ty * by, tx * by + ty * bx
            waves[6, j], waves[7, j] = nx, ny
            waves[8, j], waves[9, j] = nx * nx - ny * ny, nx * ny + nx * ny
            waves[10, j], waves[11, j] = nx * bx - ny * by, nx * by + ny * bx
            waves[12, j], waves[13, j] = nx * bx + ny * by, ny * bx - nx * by
            waves[14, j], waves[15, j] = one, 0
            window[j] = math.exp(square * np.float32(-0.5 / WIDEST_WINDOW**2))
        for w in range(WINDOWS - 1, -1, -1):
            for k in range(len(waves)):
                total = np.float32(0)
                for j in range(count):
                    total += window[j] * waves[k, j]
                sums[i, w, k] = total
            for j in range(count):  # a Gaussian's fourth power is half as wide
                kept = max(window[j], np.float32(1e-3))  # subnormal numbers are slow
                window[j] = (kept * kept) * (kept * kept)
    return sums


def _discs(viewers: np.ndarray, rim: np.ndarray) -> np.ndarray:
    """How tight the largest discs are that touch each point from outside and from inside."""
    x, y, cos, sin = viewers
    dx, dy = rim[0, :, None] - x, rim[1, :, None] - y
    out = dx * cos - dy * sin
    bends = out / (dx * dx + dy * dy + DISC_SOFTNESS**2)
    reach = [bends.max(0), -bends.min(0), out.max(0), -out.min(0)]
    return np.log(np.maximum(reach, 0) + 0.3).T


def _teeth(plain: Rim) -> np.ndarray:
    """How much the rim wobbles at each scale, how its teeth lean, and how they point."""
    curves = plain.smooth(plain.points[:, None].repeat(len(TOOTH_REACHES), 1), TOOTH_REACHES)
    tangents = _unit(plain.steps(curves))
    wobble = (tangents[:, :-1] * tangents[:, 1:].conj()).imag
    bend = plain.steps(wobble) * (TOOTH_REACHES[:-1] * len(wobble))
    waves = np.hstack([wobble, bend])
    sizes = np.abs(waves)
    smoothed = plain.smooth(np.hstack([sizes, waves * sizes]), NORMAL_REACH * 2)
    sizes, skews = smoothed.T.astype(np.float32, order="C").reshape(2, -1, len(waves))
    sizes += SMOOTH_MARGIN / 2
    size, sharpness = np.log(sizes).reshape(2, -1, len(waves))
    lean, point = np.tanh(skews / (2 * sizes * sizes)).reshape(2, -1, len(waves))
    return np.vstack([size + 1j * lean, sharpness, point]).T.astype(complex, order="C")


def _whole(rim: Rim, elongation: float, exposure: np.ndarray) -> np.ndarray:
    """Measures of the whole shape: proportions, area, length and the strength of its lobes."""
    steps, radii = rim.steps(rim.points), np.abs(rim.points)
    area = max((rim.points.conj() * steps).imag.sum() / 2, 0)
    lobes = np.abs(harmonics(_unit(rim.points)) @ (rim.mass * radii**2))
    corners = np.abs(harmonics(_unit(steps)) @ rim.mass)
    length = np.log(np.abs(steps).sum() + 1)
    sizes = [elongation, np.tanh(elongation), np.sqrt(area), length, rim.mass @ exposure]
    spread = [radii.max(), np.sqrt(rim.mass @ (radii - rim.mass @ radii) ** 2)]
    return np.concatenate([sizes, spread, np.sqrt(lobes + 0.01), np.sqrt(corners + 0.01)])
