"""Why two Shapes match: the transport plan between them, coloured by what each move costs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indexer.choices import FAMILIES
from indexer.drawing.figure import View
from indexer.drawing.marks import MUTED, PAPER, Drawing, Mark, Strokes, Text
from indexer.errors import check_choice
from indexer.shape import Shape
from indexer.shapes.recipe import Recipe
from indexer.shapes.settings import Settings
from indexer.transport.distance import Plan, transport_plan
from retrieval.search.ranking import best_pose

# From cheap to dear: blue, through purple and red, to orange. None is pale, so all show on white.
RAMP = ((38, 112, 214), (112, 84, 200), (190, 48, 140), (228, 52, 62), (245, 130, 20))
COLOURS = [
    "#" + "".join(f"{round(np.interp(level, range(5), part)):02x}" for part in np.transpose(RAMP))
    for level in np.linspace(0, 4, 13)
]
FIRST, SECOND, RING = "#c2e6dd", "#dfe1e7", "#7d8796"
FIRST_OPACITY = 0.65  # the second Shape shows through the first
# The dearest colour, as a share of the points' spread. A plan in the plane has much shorter moves
# than one that must also match direction and context.
DEAREST_IN_PLANE, DEAREST = 0.5, 1.0


@dataclass(frozen=True, eq=False)
class Match:
    """Two Shapes as they lie when nearest, and the plan that moves `a` onto `b`."""

    a: Shape
    b: Shape
    plan: Plan

    @classmethod
    def of(cls, recipe: Recipe, a: Shape, b: Shape, align: str | None = None) -> "Match":
        """As a search does it: `a` takes its best pose, then `b` is aligned to it if asked."""
        a = best_pose(recipe, a, b)
        if align is not None and check_choice("align", align, FAMILIES) != "none":
            from indexer.transport import alignment

            b = alignment.align(a, b, align).shape
        return cls(a, b, transport_plan(a, b))

    @cached_property
    def dearest(self) -> float:
        """The cost with the last colour. It follows `a` alone, so a poor match looks hot."""
        points = self.a.points
        share = DEAREST_IN_PLANE if points.shape[1] <= 2 else DEAREST
        return share * float(np.sqrt(points.var(axis=0).sum())) or 1.0

    def colours(self, costs: np.ndarray) -> list[str]:
        """The colour of each cost."""
        levels = np.rint(np.minimum(costs / self.dearest, 1) * (len(COLOURS) - 1))
        return [COLOURS[int(level)] for level in levels]

    def drawing(self, side: int = 320, turn: float = 0.0) -> Drawing:
        """Both Shapes, `a` with solid points and `b` with rings, and a line for each move."""
        view, plan = View.of(self.a, self.b, side=side, turn=turn), self.plan
        here, there = view.places(self.a), view.places(self.b)
        solid, rings = view.dot_widths(self.a), view.dot_widths(self.b)
        pens = np.sqrt(plan.mass * len(self.a)) * solid.mean() * 0.42
        marks = [
            *view.body(self.b, SECOND),
            *view.body(self.a, FIRST, FIRST_OPACITY),
            Strokes.dots(there, rings * 1.1, RING),
            Strokes.dots(there, rings * 0.65, PAPER),
            Strokes(here[plan.source], there[plan.target], pens, self.colours(plan.cost)),
            Strokes.dots(here, solid * 0.9, self.colours(self._point_costs)),
        ]
        return Drawing(side, side, marks, f"The transport plan; distance {plan.distance:.4f}")

    def legend(self, width: int) -> Drawing:
        """The colours, with the costs at their ends."""
        edges = np.linspace(4, width - 4, len(COLOURS) + 1)
        places = np.column_stack([edges, np.full(len(edges), 4)])
        marks: list[Mark] = [
            Strokes(places[:-1], places[1:], 6, COLOURS),
            Text(1, 22, "0", width / 4, 11, MUTED),
            Text(width / 2, 22, "cost of a move", width / 2, 11, MUTED, "middle"),
            Text(width - 1, 22, f"{self.dearest:.3g}+", width / 4, 11, MUTED, "end"),
        ]
        return Drawing(width, 27, marks, "The colours of the costs")

    @property
    def _point_costs(self) -> np.ndarray:
        """The mean cost of the moves from each point of `a`."""
        plan, size = self.plan, len(self.a)
        work, mass = (np.bincount(plan.source, w, size) for w in (plan.mass * plan.cost, plan.mass))
        return work / np.maximum(mass, np.finfo(float).tiny)


def upright_turn(settings: Settings, shape: Shape, ink: np.ndarray) -> float:
    """The turn that stands `shape` as the `ink` that it was made from stands.

    Where rotation is ignored, a Shape is stored in an orientation of its own.
    """
    if settings.invariance not in ("rotation", "both"):
        return 0.0
    located = settings.recipe.locate(ink, settings.points)
    stored, seen = (places @ [1, 1j] for places in (shape.positions, located))
    return float(np.angle(np.vdot(stored - stored.mean(), seen - seen.mean())))
