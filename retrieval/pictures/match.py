"""Why two images match: the pose in which they are nearest, and the plan between their points."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from indexer.choices import FAMILIES
from indexer.errors import check_choice
from indexer.shape import Shape
from indexer.shapes.poses import MIRROR
from indexer.shapes.recipe import Recipe
from indexer.transport.distance import Plan, nearest_of, transport_plan
from retrieval.pictures.depiction import Depiction, is_described

# The highest cost with a colour of its own, as a share of the points' spread. A plan in the plane
# has much shorter moves than one that must also match direction and context.
HIGH_COST_IN_PLANE, HIGH_COST = 0.5, 1.25
LEAST_TURN = 2  # degrees; less is not worth a word


@dataclass(frozen=True, eq=False)
class Match:
    """Two Shapes as they lie when nearest, and the plan that moves `a` onto `b`.

    depictions: the two images, with the places of their points.
    pose: the 2x2 matrix that stands the second image as it matched the first, which stays still.
    align: the family under which the second was aligned, if any.
    """

    a: Shape
    b: Shape
    plan: Plan
    depictions: tuple[Depiction, Depiction]
    pose: np.ndarray
    align: str | None

    @classmethod
    def of(
        cls, recipe: Recipe, first: Depiction, second: Depiction, align: str | None = None
    ) -> "Match":
        """As a search does it: `first` takes its best pose, then `second` is aligned if asked."""
        if align is not None and check_choice("align", align, FAMILIES) == "none":
            align = None
        poses, b = recipe.posed(first.shape), second.shape
        best = nearest_of(poses, b)
        a, moved = poses[best], np.eye(2)
        if align:
            from indexer.transport import alignment

            aligned = alignment.align(a, b, align)
            b, moved = aligned.shape, aligned.matrix
        turned = len(poses) > 2  # more than a mirror image
        here, there = (
            one.orientation(turned=turned, stretched=align == "affine") for one in (first, second)
        )
        pose = here @ recipe.poses[best, :2, :2].T @ moved @ np.linalg.inv(there)
        return cls(a, b, transport_plan(a, b), (first, second), pose, align)

    @classmethod
    def nearest(
        cls, recipe: Recipe, readings: Sequence[Depiction], second: Depiction, align: str | None
    ) -> "Match":
        """The match of whichever of a query's readings is nearest, which is what a hit keeps."""
        matches = (cls.of(recipe, first, second, align) for first in readings)
        return min(matches, key=lambda match: match.plan.distance)

    @property
    def mirrored(self) -> bool:
        """Whether the second image matched with left and right swapped."""
        return bool(np.linalg.det(self.pose) < 0)

    @property
    def turn(self) -> float:
        """The degrees by which the second image is turned clockwise, after any mirroring."""
        (xx, xy), (yx, yy) = self.pose @ MIRROR if self.mirrored else self.pose
        return float(np.degrees(np.arctan2(yx - xy, xx + yy)))

    @property
    def pose_in_words(self) -> str:
        """What was done to the second image; empty if nothing was."""
        steps, turn = ["mirrored"] * self.mirrored, self.turn
        if abs(turn) >= LEAST_TURN:
            steps.append(f"turned {abs(turn):.0f}° {'' if turn > 0 else 'anti'}clockwise")
        return ", ".join(steps + [f"{self.align} alignment"] * bool(self.align))

    @cached_property
    def high_cost(self) -> float:
        """The cost with the last colour. It follows `a` alone, so a query's matches compare."""
        points = self.a.points
        share = HIGH_COST_IN_PLANE if points.shape[1] <= 2 else HIGH_COST
        # Learned descriptions lie round the origin, and those of one Shape differ too little.
        centre = 0 if is_described(self.a) else points.mean(axis=0)
        return share * float(np.sqrt(np.square(points - centre).sum(axis=1).mean())) or 1.0

    def point_costs(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean cost of the moves from each point of `a`, and of those to each point of `b`."""
        plan = self.plan

        def means(ends: np.ndarray, size: int) -> np.ndarray:
            work, mass = (np.bincount(ends, w, size) for w in (plan.mass * plan.cost, plan.mass))
            return work / np.maximum(mass, np.finfo(float).tiny)

        return means(plan.source, len(self.a)), means(plan.target, len(self.b))
