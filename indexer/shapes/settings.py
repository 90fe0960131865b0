"""What an index is built with. This module is light: the command line's help imports it."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from numbers import Real
from typing import TYPE_CHECKING, Any

from indexer.choices import INVARIANCES, POLARITIES
from indexer.errors import InvalidInputError, SettingsError, check_choice, check_count

if TYPE_CHECKING:
    from indexer.shapes.recipe import Recipe

FEWEST_POINTS, MOST_POINTS = 8, 512


@dataclass(frozen=True)
class Preset:
    """A function in `indexer.shapes`, a module of `indexer.embeddings`, the default invariance.

    `turning_recipe` takes over where rotation is ignored, if the recipe relies on which way is up.
    """

    recipe: str
    embedding: str
    invariance: str = "none"
    turning_recipe: str | None = None


PRESETS = {
    "handwriting": Preset(
        "handwriting.recipe", "projections", turning_recipe="silhouette.lettering_recipe"
    ),
    "silhouette": Preset("silhouette.recipe", "projections", "both"),
    "pixel-contour": Preset("pixel_contour.recipe", "pyramid"),
    "ink-clusters": Preset("ink_clusters.recipe", "projections"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that a Shape depends on besides its image. Fixed for the life of an index.

    `points`, `assumed_polarity` and `recipe_version` are filled in from the first images.
    """

    preset: str = "handwriting"
    invariance: str = ""
    points: int = 0
    polarity: str = "auto"
    threshold: float | None = None
    assumed_polarity: str | None = None
    recipe_version: int = 0

    @classmethod
    def asked(cls, **given: Any) -> "Settings":
        """Check a user's choices; those that are None take their defaults."""
        settings = cls(**{name: value for name, value in given.items() if value is not None})
        preset = PRESETS[check_choice("preset", settings.preset, PRESETS)]
        invariance = settings.invariance or preset.invariance
        check_choice("invariance", invariance, INVARIANCES)
        check_choice("polarity", settings.polarity, POLARITIES)
        points, threshold = given.get("points"), settings.threshold
        if points is not None and check_count("points", points, least=FEWEST_POINTS) > MOST_POINTS:
            raise InvalidInputError(f"points must be at most {MOST_POINTS}, not {points}")
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
            raise InvalidInputError(f"threshold must lie between 0 and 1, not {threshold!r}")
        return cls(
            preset=settings.preset,
            invariance=invariance,
            points=int(settings.points),
            polarity=settings.polarity,
            threshold=None if threshold is None else float(threshold),
        )

    @property
    def recipe(self) -> "Recipe":
        """The preset's recipe, which must be the one that made the stored Shapes."""
        recipe = _recipe(self.preset, self.invariance)
        if self.recipe_version not in (0, recipe.version):
            raise SettingsError(
                f"the index holds Shapes of recipe {self.recipe_version} and this release makes "
                f"recipe {recipe.version}: run `shapemover index SOURCE --rebuild`"
            )
        return recipe

    def refuse_changes(self, given: dict[str, Any]) -> None:
        """Raise if any choice in `given` differs from the stored one."""
        for name, value in given.items():
            if value is not None and value != getattr(self, name):
                stored = getattr(self, name) or "auto"
                raise SettingsError(
                    f"the index was built with {name} {stored}, not {value}: add --rebuild to "
                    "make every Shape again, or choose another --index"
                )

    def changed(self, given: dict[str, Any]) -> "Settings":
        """The settings for a rebuild. Those of the old preset do not pass to a new one."""
        kept = ["polarity", "threshold", "preset"]
        if given.get("preset") in (None, self.preset):
            kept += ["invariance", "points"]
        chosen = {name: value for name, value in given.items() if value is not None}
        return Settings.asked(**{name: getattr(self, name) for name in kept} | chosen)


@cache
def _recipe(name: str, invariance: str) -> "Recipe":
    preset = PRESETS[name]
    turning = preset.turning_recipe if invariance in ("rotation", "both") else None
    module, function = (turning or preset.recipe).split(".")
    return getattr(import_module(f"indexer.shapes.{module}"), function)(invariance)
