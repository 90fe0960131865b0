"""What an index is built with. This module is light: the command line's help imports it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache, partial
from importlib import import_module
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from indexer.choices import FRAMES, INVARIANCES, POLARITIES
from indexer.errors import InvalidInputError, SettingsError, check_choice, check_count

if TYPE_CHECKING:
    import numpy as np

    from indexer.shapes.recipe import Recipe

FEWEST_POINTS, MOST_POINTS = 8, 512


class RecipeSource(NamedTuple):
    """A function in `indexer.shapes` that makes a Recipe, and the file of its shipped weights.

    Raise `version` whenever the same ink would give another Shape. Indexes then upgrade themselves.
    """

    function: str
    version: int
    weights: str | None = None

    def shipped_weights(self) -> bytes:
        """The content of that file; empty for a recipe that fits nothing."""
        return Path(__file__).with_name(self.weights).read_bytes() if self.weights else b""


@dataclass(frozen=True)
class Preset:
    """A recipe, a module of `indexer.embeddings`, and the default invariance.

    `turning_recipe` takes over where rotation is ignored, if the recipe relies on which way is up.
    `ink` is the kind of ink that the recipe describes: a key of `pipeline.parts.INK_READERS`.
    `second_reading`: a query's second reading is taken if its best distance is below this share of
    the first reading's.
    """

    recipe: RecipeSource
    embedding: str = "projections"
    invariance: str = "none"
    turning_recipe: RecipeSource | None = None
    ink: str = "coverage"
    second_reading: float = 1.0
    invariances: tuple[str, ...] = INVARIANCES  # those that the recipe can give


PRESETS = {
    "handwriting": Preset(
        RecipeSource("handwriting.recipe", 1, "context.npz"),
        turning_recipe=RecipeSource("silhouette.lettering_recipe", 1, "lettering.npz"),
    ),
    "silhouette": Preset(RecipeSource("silhouette.recipe", 2, "silhouette.npz"), invariance="both"),
    "words": Preset(
        RecipeSource("words.recipe", 1, "words.npz"), ink="word", invariances=("none",)
    ),
    "artwork": Preset(
        RecipeSource("artwork.recipe", 1, "artwork.npz"),
        ink="artwork",
        second_reading=0.4,
        invariances=("none", "mirror"),
    ),
    "pixel-contour": Preset(RecipeSource("pixel_contour.recipe", 1), "pyramid"),
    "ink-clusters": Preset(RecipeSource("ink_clusters.recipe", 1)),
}


class Split(NamedTuple):
    """A way of finding the items on a page: a function in `indexer.segmentation`.

    preset: the one that suits them, and for which their ink is made.
    fewest: a query in which fewer are found is taken for one item that has been cut out.
    labelled: whether they take their page's label.
    traced: whether each is known by its outline, and not just by its box.
    """

    function: str
    preset: str
    fewest: int
    labelled: bool = True
    traced: bool = False


SPLITS = {
    "objects": Split("objects.find_objects", "silhouette", 1, traced=True),
    "glyphs": Split("glyphs.find_glyphs", "handwriting", 12),
    "words": Split("words.find_words", "words", 12, labelled=False),
}
NO_SPLIT = "none"
AUTO = "auto"  # as a preset or split: `pipeline.auto` chooses one, so this is never stored


def without_auto(given: dict[str, Any]) -> dict[str, Any]:
    """A user's choices, less those that are None and a preset or split that is left open."""
    return {
        name: value
        for name, value in given.items()
        if value is not None and not (name in ("preset", "split") and value == AUTO)
    }


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that a Shape depends on besides its image. Only a rebuild or an upgrade changes them.

    `points` and what is assumed under "auto" are filled in from the first images. `weights` is
    the recipe's fitted arrays as an .npz file.
    """

    preset: str = "handwriting"
    split: str = NO_SPLIT
    invariance: str = ""
    points: int = 0
    polarity: str = "auto"
    threshold: float | None = None
    frames: str = "auto"
    assumed_polarity: str | None = None
    assumed_frames: str = "keep"
    recipe_version: int = 0
    weights: bytes = field(default=b"", repr=False)

    @classmethod
    def asked(cls, **given: Any) -> "Settings":
        """Check a user's choices; those that are None or left open take their defaults."""
        given = without_auto(given)
        settings = cls(**given)
        split = check_choice("split", settings.split, (NO_SPLIT, *SPLITS))
        if given.get("preset") is None and split in SPLITS:
            settings = replace(settings, preset=SPLITS[split].preset)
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
            split=split,
            invariance=invariance,
            points=int(settings.points),
            polarity=settings.polarity,
            frames=check_choice("frames", settings.frames, ("auto", *FRAMES)),
            threshold=None if threshold is None else float(threshold),
        ).with_latest_recipe()

    @property
    def recipe_source(self) -> RecipeSource:
        """Where this release keeps the recipe for this preset and invariance."""
        if self.preset not in PRESETS:
            raise SettingsError(
                f"the index has the preset {self.preset}: install a newer shapemover"
            )
        preset = PRESETS[self.preset]
        turning = self.invariance in ("rotation", "both")
        return preset.turning_recipe if turning and preset.turning_recipe else preset.recipe

    @cached_property
    def recipe(self) -> "Recipe":
        """The preset's recipe, which must be the one that made the stored Shapes."""
        source = self.recipe_source
        if self.recipe_version != source.version:
            raise SettingsError(
                f"the index holds Shapes of recipe {self.recipe_version} and this release makes "
                f"recipe {source.version}: install a newer shapemover, or run "
                "`shapemover index SOURCE --rebuild`"
            )
        return _recipe(source.function, self.invariance, self.weights)

    @property
    def doubtful_frames(self) -> str:
        """Whether to keep or drop a frame that may belong to its shape."""
        return self.assumed_frames if self.frames == "auto" else self.frames

    @property
    def is_outdated(self) -> bool:
        """Whether this release has a later recipe."""
        return self.recipe_version < self.recipe_source.version

    def with_latest_recipe(self) -> "Settings":
        """These settings with this release's recipe and its shipped weights."""
        source = self.recipe_source
        return replace(self, recipe_version=source.version, weights=source.shipped_weights())

    def suited_to(self, inks: "Sequence[np.ndarray]") -> "Settings":
        """These settings with any weights that the recipe chooses from a sample of ink."""
        import numpy as np

        if (choose := self.recipe.choose_weights) is None:
            return self
        file = io.BytesIO()
        np.savez(file, **{**np.load(io.BytesIO(self.weights)), **choose(inks)})
        return replace(self, weights=file.getvalue())

    def as_dict(self) -> dict[str, Any]:
        """Every field but the weights."""
        return {one.name: getattr(self, one.name) for one in fields(self) if one.name != "weights"}

    def __getstate__(self) -> dict[str, Any]:
        """A worker makes the recipe for itself."""
        return self.as_dict() | {"weights": self.weights}

    def refuse_changes(self, given: dict[str, Any]) -> None:
        """Raise if any choice in `given` differs from the stored one."""
        for name, value in without_auto(given).items():
            if value != getattr(self, name):
                stored = getattr(self, name) or "auto"
                raise SettingsError(
                    f"the index was built with {name} {stored}, not {value}: add --rebuild to "
                    "make every Shape again, or choose another --index"
                )

    def changed(self, given: dict[str, Any]) -> "Settings":
        """The settings for a rebuild. Those of the old preset do not pass to a new one."""
        given, kept = without_auto(given), ["polarity", "threshold", "frames", "split"]
        new_split = given.get("split") in SPLITS and given["split"] != self.split
        preset = given.get("preset") or (
            SPLITS[given["split"]].preset if new_split else self.preset
        )
        if preset == self.preset:
            kept += ["preset", "invariance", "points"]
        new = Settings.asked(**{name: getattr(self, name) for name in kept} | given)
        same = (new.recipe_source, new.recipe_version) == (self.recipe_source, self.recipe_version)
        return replace(new, weights=self.weights) if same else new


def shipped_recipe(preset: str, invariance: str | None = None) -> "Recipe":
    """A preset's recipe with the weights that this release ships."""
    return Settings.asked(preset=preset, invariance=invariance).recipe


@lru_cache(maxsize=16)
def _recipe(function: str, invariance: str, weights: bytes) -> "Recipe":
    import numpy as np

    module, name = function.split(".")
    make = getattr(import_module(f"indexer.shapes.{module}"), name)
    made = make(invariance, dict(np.load(io.BytesIO(weights)))) if weights else make(invariance)
    return replace(made.for_any_ink(), remake=partial(_recipe, function, invariance, weights))
