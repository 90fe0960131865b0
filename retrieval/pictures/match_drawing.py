"""A match drawn on its two images: numbers show which part went where, and colours the cost."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from indexer.drawing.marks import INK, MUTED, PAPER, Bitmap, Drawing, Mark, Strokes, Text
from retrieval.pictures.depiction import Depiction, is_described
from retrieval.pictures.match import Match

# From low cost to high: blue, through purple and red, to orange. Each shows on white and on black.
RAMP = ((38, 122, 230), (112, 94, 215), (196, 52, 150), (232, 52, 62), (250, 140, 16))
STEPS = 12
FRAME = "#c9cfd8"

# Lengths are in units of which a drawing is WIDTH wide, so that any size has the same look.
WIDTH, EDGE, CAPTION, LEGEND, LETTERS = 320, 6, 19, 24, 12
PADDING, BADGE, REACH = 17, 13, 13  # round the ink; a number's disc; from its point to that disc
DOTS = (3.0, 6.0)  # a point's diameter at no cost and at high cost, if there are 64
SHORTEST, TALLEST = 64, 210  # a panel's height
WIDE = 1.7  # images so many times as wide as high go one above the other
LANDMARKS = 7
HEAT_PIXELS = 64
PAINT = np.interp(range(256), (24, 176), (0, 255)).round().tolist()  # its opacity, by coverage
SHARPNESS = 1.5  # pixels of an image to a pixel of the drawing


@dataclass(frozen=True, eq=False)
class _Panel:
    """An image in a rectangle of the drawing. Its pixel p is drawn at `matrix @ p + offset`."""

    depiction: Depiction
    corner: np.ndarray
    size: np.ndarray
    matrix: np.ndarray
    offset: np.ndarray

    @classmethod
    def fitted(
        cls,
        depiction: Depiction,
        pose: np.ndarray,
        corner: np.ndarray,
        size: np.ndarray,
        pad: float,
    ) -> "_Panel":
        low, high = _bounds(depiction, pose)
        scale = ((size - 2 * pad) / (high - low)).min()
        return cls(
            depiction, corner, size, pose * scale, corner + (size - (low + high) * scale) / 2
        )

    @property
    def places(self) -> np.ndarray:
        return self.depiction.places @ self.matrix.T + self.offset

    def backdrop(self, costs: np.ndarray | None = None) -> list[Mark]:
        """The image in a frame. Given the points' `costs`, its ink takes their colours."""
        depiction = self.depiction
        drawn = self._fitted(depiction.image, depiction.ground)
        if costs is not None and depiction.cover:
            cover = self._fitted(depiction.cover, 0).point(PAINT)
            drawn.paste(self._heat(costs).resize(drawn.size, Image.Resampling.BILINEAR), mask=cover)
        corners = self.corner + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.size
        (x, y), (width, height) = self.corner, self.size
        return [
            Bitmap(x, y, width, height, drawn, lossy=True),
            Strokes(corners, np.roll(corners, 1, axis=0), 1, FRAME),
        ]

    def _fitted(self, image: Image.Image, ground: int | tuple[int, ...]) -> Image.Image:
        back = np.linalg.inv(self.matrix)
        step = np.sqrt(abs(np.linalg.det(back))) / SHARPNESS
        shrink = max(int(step), 1)  # a transformation does not average what it skips
        width, height = (round(length * SHARPNESS) for length in self.size)
        return image.reduce(shrink).transform(
            (width, height),
            Image.Transform.AFFINE,
            (np.c_[back / SHARPNESS, back @ (self.corner - self.offset)] / shrink).ravel().tolist(),
            Image.Resampling.BICUBIC,
            fillcolor=ground,
        )

    def _heat(self, costs: np.ndarray) -> Image.Image:
        """A coarse image of the panel, each pixel in the colour of the costs nearest to it."""
        across, down = np.ceil(self.size * HEAT_PIXELS / self.size.max()).astype(int)
        cells = (np.indices((across, down)).T + 0.5) * self.size / (across, down) + self.corner
        squares = np.square(cells[:, :, None] - self.places).sum(axis=3)
        nearness = self.depiction.shape.weights / (squares + (self.size[0] / across) ** 2) ** 2
        return Image.fromarray(_levels(nearness @ costs / nearness.sum(axis=2)))

    def points(self, costs: np.ndarray, unit: float) -> list[Mark]:
        """A dot at each point, larger and hotter with its share of the high cost."""
        weights, order = self.depiction.shape.weights, np.argsort(costs)
        widths = np.interp(costs, (0, 1), DOTS) * unit * np.minimum(64 * weights, 2) ** 0.35
        places, widths = self.places[order], widths[order]
        return [
            Strokes.dots(places, widths + 1.3 * unit * (widths > 0), PAPER),
            Strokes.dots(places, widths, _colours(costs[order])),
        ]

    def numbers(self, points: np.ndarray, unit: float) -> list[Mark]:
        """A numbered disc beside each of some points, wherever it hides the least."""
        taken, discs = self.places, np.empty((0, 2))
        circle = np.exp(2j * np.pi * np.arange(16) / 16)[:, None].view(float)
        inset = BADGE * unit * 0.6
        for place in self.places[points]:
            spots = place + circle * REACH * unit
            spots = spots.clip(self.corner + inset, self.corner + self.size - inset)
            room = np.minimum(_nearest(spots, taken), _nearest(spots, discs) - BADGE * unit / 2)
            outwards = np.linalg.norm(spots - taken.mean(axis=0), axis=1)
            discs = np.vstack([discs, spots[np.argmax(room + 0.15 * outwards)]])
        size = 0.72 * BADGE * unit
        return [
            Strokes(self.places[points], discs, 2.4 * unit, PAPER),
            Strokes.dots(discs, (BADGE + 1.6) * unit, PAPER),
            Strokes(self.places[points], discs, unit, INK),
            Strokes.dots(discs, BADGE * unit, INK),
            *(
                Text(x, y + 0.36 * size, str(number), 2 * size, size, PAPER, "middle")
                for number, (x, y) in enumerate(discs.round(1), 1)
            ),
        ]


def match_drawing(
    match: Match, width: int = WIDTH, names: tuple[str, str] = ("query", "hit")
) -> Drawing:
    """Both images under their `names`, the second in the pose that matched, above a legend."""
    unit, poses = width / WIDTH, (np.eye(2), match.pose)
    spans = [np.ptp(_bounds(*one), axis=0) for one in zip(match.depictions, poses, strict=True)]
    size, corners = _layout(min(across / down for across, down in spans))
    panels = [
        _Panel.fitted(depiction, pose, corner * unit, size * unit, PADDING * unit)
        for depiction, pose, corner in zip(match.depictions, poses, corners, strict=True)
    ]
    moves = _landmarks(match, panels[0].places)
    ends = match.plan.source[moves], match.plan.target[moves]
    painted = all(one.cover for one in match.depictions)  # dots would hide thin strokes
    marks: list[Mark] = []
    for panel, name, costs, points in zip(panels, names, match.point_costs(), ends, strict=True):
        (x, y), note = panel.corner, panel.depiction.note
        shares = costs / match.high_cost
        caption = f"{name} ({note})" if note else name
        marks += [
            Text(x, y - 5 * unit, caption, panel.size[0], LETTERS * unit),
            *panel.backdrop(shares if painted else None),
            *([] if painted else panel.points(shares, unit)),
            *panel.numbers(points, unit),
        ]
    bottom = corners[1][1] + size[1]
    if how := match.pose_in_words:
        bottom += LETTERS + 4
        right, room = (WIDTH - EDGE) * unit, (WIDTH - 2 * EDGE) * unit
        marks.append(Text(right, (bottom - 2) * unit, how, room, LETTERS * unit, INK, "end"))
    marks += _legend(bottom + LEGEND / 2, unit)
    title = f"How {names[0]} matches {names[1]}" + f" ({how})" * bool(how)
    title += ". Equal numbers mark parts that were matched; blue is low cost, and orange high cost."
    return Drawing(width, round((bottom + LEGEND) * unit), marks, title)


def _layout(proportions: float) -> tuple[np.ndarray, list[np.ndarray]]:
    """The size of a panel for ink of this width to height, and the corners of the two."""
    stacked = proportions >= WIDE
    across = WIDTH - 2 * EDGE if stacked else (WIDTH - 3 * EDGE) / 2
    down = (across - 2 * PADDING) / proportions + 2 * PADDING
    down = np.clip(down, SHORTEST, TALLEST * (0.6 if stacked else 1))
    first = np.array([EDGE, CAPTION])
    step = (0, down + CAPTION) if stacked else (across + EDGE, 0)
    return np.array([across, down]), [first, first + step]


def _bounds(depiction: Depiction, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest x and y of the ink in a pose. A turned box would overstate them."""
    places = depiction.places @ pose.T
    low, high = places.min(axis=0), places.max(axis=0)
    if np.allclose(pose, np.diag(np.diag(pose))):
        box = depiction.box
        low, high = np.sort(np.array([box[:2], box[:2] + box[2:]]) @ pose.T, axis=0)
    return low - 0.5, high + 0.5


def _landmarks(match: Match, places: np.ndarray) -> np.ndarray:
    """Some moves whose starts lie far apart, as the tips of a shape do, in the order of reading."""
    plan, (first, second) = match.plan, match.depictions
    fit = plan.mass >= np.median(plan.mass)
    on_ink = fit & _on_ink(first)[plan.source] & _on_ink(second)[plan.target]
    heavy = np.flatnonzero(on_ink if on_ink.sum() >= 2 * LANDMARKS else fit)
    starts = places[plan.source[heavy]]
    offsets = starts - starts.mean(axis=0)
    chosen = [int(np.linalg.norm(offsets, axis=1).argmax())]
    while len(chosen) < LANDMARKS and (gaps := _nearest(starts, starts[chosen])).any():
        chosen.append(int(gaps.argmax()))
    (x, y), (across, down) = offsets[chosen].T, np.ptp(starts, axis=0)
    return heavy[chosen][
        np.argsort(x if across >= WIDE * down else np.arctan2(x, -y) % (2 * np.pi))
    ]


def _on_ink(depiction: Depiction) -> np.ndarray:
    """Which points touch the ink. Some of a word's lie between its letters."""
    if not (depiction.cover and is_described(depiction.shape)):
        return np.ones(len(depiction.places), bool)
    x, y = depiction.places.astype(int).clip(0, np.subtract(depiction.cover.size, 1)).T
    return np.asarray(depiction.cover)[y, x] > 0


def _nearest(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The distance from each place to the nearest of the others."""
    return np.linalg.norm(places[:, None] - others, axis=2).min(axis=1, initial=np.inf)


def _levels(shares: np.ndarray) -> np.ndarray:
    """The red, green and blue of each share of the high cost."""
    parts = [np.interp(shares, np.linspace(0, 1, len(RAMP)), part) for part in np.transpose(RAMP)]
    return np.stack(parts, axis=-1).round().astype(np.uint8)


def _colours(shares: np.ndarray) -> list[str]:
    """The same as `#rrggbb`, in few steps, so that many points share a pen."""
    return ["#" + bytes(levels).hex() for levels in _levels(np.rint(shares * STEPS) / STEPS)]


def _legend(y: float, unit: float) -> list[Mark]:
    shares, size, baseline = np.linspace(0, 1, STEPS + 1), 11 * unit, (y + 4) * unit
    places = np.column_stack([WIDTH / 2 + (shares - 0.5) * 104, np.full(len(shares), y)]) * unit
    return [
        Text(places[0, 0] - 8 * unit, baseline, "low cost", 90 * unit, size, MUTED, "end"),
        Strokes.dots(places, np.interp(shares, (0, 1), DOTS) * 1.2 * unit, _colours(shares)),
        Text(places[-1, 0] + 9 * unit, baseline, "high cost", 90 * unit, size, MUTED),
    ]
