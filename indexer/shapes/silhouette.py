"""The `silhouette` preset, and lettering at any angle: rim points with context that is pose-free.

A point is its position, its tangent, and a fitted linear projection of its rim features: first
the even measures, then the odd ones, which a mirror negates. Between them lies the margin of the
whole shape, where a collection bears it out.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial

import numpy as np

from indexer.shape import Layout, Shape
from indexer.shapes import handwriting
from indexer.shapes.margin import Margin, margin_measures
from indexer.shapes.poses import plane_poses
from indexer.shapes.recipe import Arrays, Recipe
from indexer.shapes.rim_features import RimFeatures, Style, rim_features

POINTS = 64
STEP = 1 / 32
GEOMETRY = 4  # the columns of position and tangent
MARGIN = "margin_"  # the start of the names of a `Margin`'s fields among the weights
MOST_JUDGED = 100  # more inks would take longer, and hardly change the margin's weight
FORM_RANKS = slice(4, None, 8)  # of each column's sorted values, which sum up a shape's form


@dataclass(frozen=True)
class Kind:
    """A kind of ink: how it is measured and posed."""

    style: Style
    detail: int
    choose_points: Callable[[Sequence[np.ndarray]], int]
    turns: int


@dataclass(frozen=True, eq=False)
class Projection:
    """Context is `measures @ even + offset`, then `measures @ odd`.

    Tangents are `direction` long. `indexer.fitting.silhouette` fits all four.
    """

    direction: float
    even: np.ndarray
    offset: np.ndarray
    odd: np.ndarray


SILHOUETTE = Kind(
    Style(side=256, rim_points=1024, hidden=0.1, bonus=0.0, evening=0.7, fills=True),
    detail=384,
    choose_points=lambda _: POINTS,
    turns=4,
)
LETTERING = Kind(
    Style(side=64, rim_points=384, hidden=1.0, bonus=1.0, evening=0.5),
    detail=128,
    choose_points=lambda inks: min(handwriting.choose_points(inks), 2 * POINTS),
    turns=8,
)


def recipe(invariance: str, weights: Arrays) -> Recipe:
    """The recipe for solid shapes, which goes mostly by what can be seen from outside."""
    arrays = {field.name: weights[MARGIN + field.name] for field in fields(Margin)}
    margin = Margin(weight=float(arrays.pop("weight")), **arrays)
    made = recipe_of(SILHOUETTE, invariance, weights, margin if margin.weight else None)
    return replace(made, choose_weights=partial(_chosen_margin, margin, weights))


def lettering_recipe(invariance: str, weights: Arrays) -> Recipe:
    """The recipe for writing at any angle, in which holes, dots and thin strokes all count."""
    return recipe_of(LETTERING, invariance, weights)


def margin_weights(margin: Margin) -> Arrays:
    """A margin as it is kept among the weights."""
    return {MARGIN + name: np.asarray(value) for name, value in asdict(margin).items()}


def geometry(found: RimFeatures, *, turned: bool) -> np.ndarray:
    """The (n, 4) positions and unit tangents, in the standard orientation if `turned`."""
    turn = found.turn if turned else 1
    return (np.column_stack([found.positions, found.tangents]) * turn).view(np.float64)


def point_poses(invariance: str, turns: int, even: int, odd: int) -> np.ndarray:
    """`plane_poses`, acting on whole points with that many even and odd columns."""
    poses = []
    for plane in plane_poses(invariance, turns):
        sign = np.sign(np.linalg.det(plane))
        pose = np.diag(np.r_[np.ones(GEOMETRY + even), np.full(odd, sign)])
        pose[:2, :2], pose[2:4, 2:4] = plane, sign * plane
        poses.append(pose)
    return np.array(poses)


def recipe_of(kind: Kind, invariance: str, weights: Arrays, margin: Margin | None = None) -> Recipe:
    """The recipe for any kind of ink. `weights` hold the fields of its `Projection`."""
    fitted = Projection(
        float(weights["direction"]), weights["even"], weights["offset"], weights["odd"]
    )
    even, odd = fitted.even.shape[1] + (margin.columns if margin else 0), fitted.odd.shape[1]
    layout = Layout(fitted.direction, partial(_odd_context, odd))
    turned = invariance in ("rotation", "both")

    def describe(ink: np.ndarray, n: int) -> Shape:
        found = rim_features(ink, n, kind.style)
        placed = geometry(found, turned=turned) * np.repeat([1, fitted.direction], 2)
        context = [found.even @ fitted.even + fitted.offset, found.odd @ fitted.odd]
        if margin:
            vector = margin.vector(margin_measures(found.outline, max(ink.shape)))
            context.insert(1, vector[None].repeat(n, 0))
        return Shape(np.hstack([placed, *context]), layout=layout)

    def locate(ink: np.ndarray, n: int) -> np.ndarray:
        places = rim_features(ink, n, kind.style).places
        return np.c_[places.real, places.imag]

    return Recipe(
        layout=layout,
        dimensions=GEOMETRY + even + odd,
        step=STEP,
        detail=kind.detail,
        describe=describe,
        locate=locate,
        choose_points=kind.choose_points,
        poses=point_poses(invariance, kind.turns, even, odd),
    )


def _chosen_margin(margin: Margin, weights: Arrays, inks: Sequence[np.ndarray]) -> Arrays:
    """The margin that a sample bears out. Quantiles of context stand in for the EMD."""
    measures, forms = [], []
    for ink in inks[:MOST_JUDGED]:
        found = rim_features(ink, POINTS, SILHOUETTE.style)
        context = np.hstack([found.even @ weights["even"], np.abs(found.odd @ weights["odd"])])
        forms.append(np.sort(context, 0)[FORM_RANKS].ravel())
        measures.append(margin_measures(found.outline, max(ink.shape)))
    return margin_weights(margin.suited_to(measures, forms))


def _odd_context(odd: int, points: np.ndarray, mirrored: bool) -> np.ndarray:
    """Context is measured in each point's own frame, so only a mirror changes it."""
    context = points[:, GEOMETRY:].copy()
    context[:, -odd:] *= -1 if mirrored else 1
    return context
