"""Features of ink at points on its rim: a few hundred measures that turning does not change.

The plane is complex. Every measure is kept as a complex number that a mirror image conjugates, so
its real part is even (kept by a mirror) and its imaginary part is odd (negated).
"""

from dataclasses import dataclass, replace

import numpy as np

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
WINDOWS = np.array([0.2, 0.4, 0.8, 1.6], np.float32)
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
    """

    side: int
    rim_points: int
    hidden: float
    bonus: float
    evening: float


@dataclass(frozen=True, eq=False)
class RimFeatures:
    """n points: `places` in pixels; normalised `positions` and unit `tangents`; their measures.

    Multiplying by `turn` brings positions and tangents to the standard orientation.
    """

    places: np.ndarray
    positions: np.ndarray
    tangents: np.ndarray
    even: np.ndarray
    odd: np.ndarray
    turn: complex


def rim_features(ink: np.ndarray, n: int, style: Style) -> RimFeatures:
    """Measure `ink` from n points. A change to any measure needs the projections fitted again."""
    outline = _outline(ink, style.side)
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
    around = _around(points[at], frame, points[witnesses], normal[witnesses])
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
        _discs(points[at], frame, points[::4]),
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
    )


def _outline(ink: np.ndarray, side: int) -> Contours:
    canvas = np.zeros([size + -size % CANVAS for size in ink.shape], ink.dtype)
    canvas[: len(ink), : ink.shape[1]] = ink if ink.any() else 1
    longest = max(canvas.shape)
    cells = min(side, 2 * longest)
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


def _single(values: np.ndarray) -> np.ndarray:
    return values.astype(np.complex64)


def _seen(others: np.ndarray, points: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Where `others` lie in the frame of each point."""
    return (_single(others) - _single(points)[:, None]) * _single(frame)


def _around(
    points: np.ndarray, frame: np.ndarray, witnesses: np.ndarray, normals: np.ndarray
) -> np.ndarray:
    """Moments of the rim's bearings and normals, under each of WINDOWS about each point."""
    offsets, facing = _seen(witnesses, points, frame), _single(normals) * _single(frame)
    squares = offsets.real**2 + offsets.imag**2
    bearing = offsets * (1 / np.sqrt(squares + 0.01))
    twice = bearing * bearing
    waves = [bearing, twice, twice * bearing, facing, facing * facing]
    waves += [facing * bearing, facing * bearing.conj()]
    windows = np.exp(np.maximum(squares[:, None] * (-0.5 / WINDOWS**2)[:, None], -30))
    totals = windows.sum(2, keepdims=True) + 1
    moments = (windows @ np.stack(waves, 2).view(np.float32)).view(np.complex64) / totals
    return np.concatenate([moments, np.log(totals / WITNESSES)], 2).reshape(len(points), -1)


def _discs(points: np.ndarray, frame: np.ndarray, rim: np.ndarray) -> np.ndarray:
    """How tight the largest discs are that touch each point from outside and from inside."""
    offsets = _seen(rim, points, frame)
    out, aside = offsets.real.copy(), offsets.imag.copy()
    bends = out / (out * out + aside * aside + DISC_SOFTNESS**2)
    reach = [bends.max(1), -bends.min(1), out.max(1), -out.min(1)]
    return np.log(np.maximum(np.stack(reach, 1), 0) + 0.3)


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
