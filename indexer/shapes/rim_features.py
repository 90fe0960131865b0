"""Features of ink at points on its rim: a few hundred measures that turning does not change.

The plane is complex. Every measure is kept as a complex number that a mirror image conjugates, so
its real part is even (kept by a mirror) and its imaginary part is odd (negated).
"""

import math
from dataclasses import dataclass

import numpy as np

from indexer.runtime.kernel import kernel
from indexer.segmentation.line_drawing import filled
from indexer.shapes.contours import Contours, trace
from indexer.shapes.poses import canonical_turn, harmonics, modulus, unit
from indexer.shapes.rim import Rim
from indexer.shapes.rim_teeth import teeth
from indexer.shapes.rim_views import discs, planes, surroundings

CANVAS = 32  # ink is padded to a multiple of this, so that few resampling matrices are needed
PIXEL_BLUR = 0.8  # in the ink's pixels: the least that hides their corners
TINY = 1e-9

# Lengths along the rim, as shares of it.
POINT_REACH = 0.002
NORMAL_REACH = 0.008
BROAD_REACH = 0.03
SHIFTS = np.array([1 / 64, 1 / 32, 1 / 16, 1 / 8, 3 / 16, 1 / 4, 3 / 8])
_STATIONS = np.concatenate([[0], SHIFTS, -SHIFTS])
_REACHES = np.array([POINT_REACH, NORMAL_REACH, BROAD_REACH])

# A crack is hidden rim on a contour that is seen elsewhere, and counts for little. A contour that
# is not seen at all (a hole, or a mark inside one) is more often meant.
ENCLOSED_MASS = 0.7
ENCLOSED_BELOW = 0.1  # the mean exposure under which a contour begins to count as enclosed

AXIS_BONUS = 0.1  # points start at the farthest tip; of equal tips, at the one on the main axis
WITNESSES = 128  # the points that stand for the whole rim in the windows
THINNEST = 0.002  # added to the lesser variance, as a share of both, so that a hairline has width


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
    bonus = style.bonus and style.bonus * np.sqrt(outline.vertices.var(0).sum())
    plain = Rim.of(outline, style.rim_points, bonus=bonus)
    exposure = plain.smooth(plain.exposure()[:, None], POINT_REACH)[:, 0].astype(float)
    points, mass, elongation = _normalised(
        plain.points, plain.starts, plain.ahead, plain.behind, exposure, style.hidden, style.evening
    )
    rim = plain._replace(points=points, mass=mass)
    curves, tangents = rim.curves(_REACHES)
    normals = tangents * np.complex64(-1j)
    points, normal = curves[:, 0].astype(complex), normals[:, 1].astype(complex)

    turn = complex(*canonical_turn(plain.points[:, None].view(float), rim.mass)[:, 0])
    guide = curves[:, 1].astype(complex)
    landmark = np.abs(guide) + AXIS_BONUS * np.abs((guide * turn).real)
    stations = rim.stations(n, landmark, _STATIONS)
    witnesses = rim.stations(WITNESSES, landmark, _STATIONS[:1])[:, 0]
    at = stations[:, 0]
    positions, frame = points[at], normal[at].conj()
    viewers = planes(positions, frame)
    around = surroundings(viewers, planes(points[witnesses], normal[witnesses]))
    complex_measures = [
        _along(points, normal, stations).reshape(n, -1),
        around,
        (np.array([positions, normals[at, 0], normals[at, 2]]) * frame).T,
        teeth(plain, rim, at, BROAD_REACH),
    ]
    real_measures = [
        np.abs(curves[at, : len(_REACHES)]),
        exposure[at, None],
        discs(viewers, planes(points[::4])),
        np.abs(around),
        _whole(rim, elongation, exposure)[None].repeat(n, 0),
    ]
    measures = np.concatenate(complex_measures, 1)
    return RimFeatures(
        places=plain.points[at],
        positions=positions,
        tangents=1j * normal[at],
        even=np.concatenate([measures.real, *real_measures], 1),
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


@kernel
def _normalised(
    plain: np.ndarray,
    starts: np.ndarray,
    ahead: np.ndarray,
    behind: np.ndarray,
    exposure: np.ndarray,
    hidden: float,
    evening: float,
) -> tuple[np.ndarray, np.ndarray, float]:
    """A rim's points centred, evened out and of radius 1; their mass, by exposure; and its log
    elongation."""
    size = len(plain)
    points, mass = np.empty(size, np.complex128), np.empty(size)
    total, centre = 0.0, 0j
    for contour in range(len(starts) - 1):
        first, end, seen = starts[contour], starts[contour + 1], 0.0
        for i in range(first, end):
            seen += exposure[i] / (end - first)
        least = max(hidden, ENCLOSED_MASS * (1 - seen / ENCLOSED_BELOW))
        for i in range(first, end):
            mass[i] = least + (1 - least) * min(2 * exposure[i], 1.0)
            total, centre = total + mass[i], centre + mass[i] * plain[i]
    axis, inertia = 0j, TINY
    for i in range(size):
        mass[i] /= total
        z = points[i] = plain[i] - centre * (1 / total)
        axis, inertia = axis + mass[i] * z * z, inertia + mass[i] * (z * z.conjugate()).real
    elongation = math.atanh(modulus(axis) / inertia * (1 - THINNEST))
    squeeze, inertia = math.tanh(evening * elongation / 2) * unit(axis), 0.0
    for i in range(size):
        z = points[i] = points[i] - squeeze * points[i].conjugate()
        inertia += mass[i] * (z * z.conjugate()).real
    scale = 1 / (math.sqrt(inertia) + TINY)

    # Mass follows length, which evening has changed.
    stretch, mean, total = np.empty(size), 0.0, 0.0
    for i in range(size):
        step = plain[ahead[i]] - plain[behind[i]]
        stretch[i] = scale * modulus(step - squeeze * step.conjugate()) / (modulus(step) + TINY)
        mean += stretch[i] / size
    for i in range(size):
        points[i] *= scale
        mass[i] *= stretch[i] + mean * 1e-3 + TINY
        total += mass[i]
    for i in range(size):
        mass[i] /= total
    return points, mass, elongation


@kernel
def _along(points: np.ndarray, normals: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """The rim at each of SHIFTS ahead and behind: its place, its normal and its distances.

    A mirror swaps the two, so each measure is kept as their sum and as i times their difference.
    """
    shifts = stations.shape[1] // 2
    seen = np.empty((len(stations), 8, shifts), np.complex128)
    for i in range(len(stations)):
        here, frame = points[stations[i, 0]], normals[stations[i, 0]].conjugate()
        for k in range(shifts):
            ahead, behind = stations[i, 1 + k], stations[i, 1 + shifts + k]
            far, near = points[ahead], points[behind]
            seen[i, 0, k] = (far + near - 2 * here) * frame
            seen[i, 1, k] = (normals[ahead] + normals[behind]) * frame
            seen[i, 2, k] = (far + near) * here.conjugate()
            seen[i, 3, k] = 1j * (far - near) * frame
            seen[i, 4, k] = 1j * (normals[ahead] - normals[behind]) * frame
            seen[i, 5, k] = 1j * (far - near) * here.conjugate()
            seen[i, 6, k] = (1 + 1j) * modulus(far - here) + (1 - 1j) * modulus(near - here)
            seen[i, 7, k] = (1 + 1j) * modulus(far) + (1 - 1j) * modulus(near)
    return seen


def _whole(rim: Rim, elongation: float, exposure: np.ndarray) -> np.ndarray:
    """Measures of the whole shape: proportions, area, length and the strength of its lobes."""
    points, mass, steps, radii = rim.points, rim.mass, rim.steps(), np.abs(rim.points)
    area, length = max(np.vdot(points, steps).imag / 2, 0), math.log(np.abs(steps).sum() + 1)
    lobes_and_corners = np.abs([harmonics(points, mass * radii * radii), harmonics(steps, mass)])
    sizes = [elongation, math.tanh(elongation), math.sqrt(area), length, mass.dot(exposure)]
    spread = [radii.max(), math.sqrt(mass.dot((radii - mass.dot(radii)) ** 2))]
    return np.concatenate([sizes + spread, np.sqrt(lobes_and_corners + 0.01).ravel()])
