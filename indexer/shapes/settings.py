"""What an index is built with. This module is light: the command line's help imports it."""

from collections.abc import Sequence
from contextlib import suppress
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

    from indexer.shapes.recipe import Arrays, Recipe
    from indexer.shapes.weights_file import WeightsFile

FEWEST_POINTS, MOST_POINTS = 8, 512
DEFAULT, OPEN = SHIPPED = ("default", "open")  # the names of the weights that a release holds
WEIGHTS_FIELDS = ("weights", "weights_from", "is_fitted")
RESEARCH_ONLY = "research use only"  # the origin of any weights that saw such data says this


class RecipeSource(NamedTuple):
    """A function in `indexer.shapes` that makes a Recipe, and the file of its shipped weights.

    Raise `version` whenever the same ink would give another Shape. Indexes then upgrade themselves.
    Raise `weights_since` to it too if weights that were fitted for earlier versions no longer suit.
    """

    function: str
    version: int
    weights: str | None = None
    weights_since: int = 1

    @property
    def name(self) -> str:
        """What a weights file calls the recipe: its module, or the first word of its function."""
        return self.function.removesuffix("recipe")[:-1].rpartition(".")[2]

    def shipped_weights(self, which: str = DEFAULT) -> bytes:
        """The content of that file; empty for a recipe that fits nothing.

        Open weights lie beside it as `NAME-open.npz`, unless the default ones are open themselves.
        """
        if not self.weights:
            return b""
        file = Path(__file__).with_name(self.weights)
        other = file.with_stem(f"{file.stem}-{OPEN}")
        return (other if which == OPEN and other.exists() else file).read_bytes()

    def check(self, weights: "WeightsFile") -> None:
        """Raise SettingsError unless this recipe can run on `weights`."""
        from indexer.shapes.weights_file import WeightsFile

        if weights.recipe != self.name or not self.weights:
            raise SettingsError(f"the weights are for the {weights.recipe} recipe, not {self.name}")
        if not self.weights_since <= (made_for := weights.recipe_version) <= self.version:
            remedy = "install a newer shapemover" if made_for > self.version else "fit them again"
            raise SettingsError(
                f"the weights are for version {made_for} of the {self.name} recipe, and this "
                f"release has version {self.version}: {remedy}"
            )
        weights.check_like(WeightsFile.of(self.shipped_weights()))


@dataclass(frozen=True)
class Preset:
    """A recipe, a module of `indexer.embeddings`, and the default invariance.

    `turning_recipe` takes over where rotation is ignored, if the recipe relies on which way is up.
    `ink` is the kind of ink that the recipe describes: a key of `pipeline.parts.INK_READERS`.
    `second_reading`: a query's second reading is taken if its best distance is below this share of
    the first reading's.
    `has_rare_kinds`: most kinds of its material occur only once, so few clusters cannot cover them.
    """

    recipe: RecipeSource
    embedding: str = "projections"
    invariance: str = "none"
    turning_recipe: RecipeSource | None = None
    ink: str = "coverage"
    second_reading: float = 1.0
    has_rare_kinds: bool = False
    cost: int = 1  # about how many glyphs are read in the time of one of its images
    invariances: tuple[str, ...] = INVARIANCES  # those that the recipe can give


PRESETS = {
    "handwriting": Preset(
        RecipeSource("handwriting.recipe", 2, "context.npz"),
        turning_recipe=RecipeSource("silhouette.lettering_recipe", 1, "lettering.npz"),
    ),
    "silhouette": Preset(
        RecipeSource("silhouette.recipe", 2, "silhouette.npz"), invariance="both", cost=5
    ),
    "words": Preset(
        RecipeSource("words.recipe", 1, "words.npz"),
        ink="word",
        has_rare_kinds=True,
        invariances=("none",),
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
    """All that a Shape depends on besides its image. Changing one makes every Shape again.

    `points` and what is assumed under "auto" are filled in from the first images.
    weights: the content of a `WeightsFile`.
    weights_from: "default", "open", or "file" and a hash of that file.
    is_fitted: whether `fit` has gone on from those weights in this index.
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
    weights_from: str = DEFAULT
    is_fitted: bool = False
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
        turning = preset.turning_recipe and settings.weights and preset.turning_recipe.name
        needs_turning = turning and settings.weights_file.recipe == turning
        invariance = settings.invariance or ("rotation" if needs_turning else preset.invariance)
        check_choice("invariance", invariance, INVARIANCES)
        check_choice("polarity", settings.polarity, POLARITIES)
        points, threshold = given.get("points"), settings.threshold
        if points is not None and check_count("points", points, least=FEWEST_POINTS) > MOST_POINTS:
            raise InvalidInputError(f"points must be at most {MOST_POINTS}, not {points}")
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
            raise InvalidInputError(f"threshold must lie between 0 and 1, not {threshold!r}")
        checked = cls(
            preset=settings.preset,
            split=split,
            invariance=invariance,
            points=int(settings.points),
            polarity=settings.polarity,
            frames=check_choice("frames", settings.frames, ("auto", *FRAMES)),
            threshold=None if threshold is None else float(threshold),
            weights_from=settings.weights_from,
            weights=settings.weights,
        )
        checked.check_own_weights()
        return checked.with_latest_recipe()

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

    @property
    def weights_file(self) -> "WeightsFile":
        """The weights as arrays, with their origin."""
        from indexer.shapes.weights_file import WeightsFile

        return WeightsFile.of(self.weights)

    @property
    def has_own_weights(self) -> bool:
        """Whether the weights are a user's, which no release can make again."""
        return self.is_fitted or self.weights_from not in SHIPPED

    @property
    def fallback_weights(self) -> str:
        """Which shipped weights take over if these must give way. Weights from a file that saw no
        research-only data are never followed by some that did."""
        if self.weights_from in SHIPPED:
            return self.weights_from
        return DEFAULT if RESEARCH_ONLY in " ".join(self.weights_file.origin) else OPEN

    def check_own_weights(self) -> None:
        """Raise SettingsError if the weights are a user's, and do not suit the recipe."""
        if not self.has_own_weights:
            return
        source, file, preset = self.recipe_source, self.weights_file, PRESETS[self.preset]
        for other, invariance in (preset.recipe, "none"), (preset.turning_recipe, "rotation"):
            if other and other.name == file.recipe != source.name:
                raise SettingsError(
                    f"the weights are for the {file.recipe} recipe, not {source.name}: they need "
                    f"--invariance {invariance}, and an index that exists needs --rebuild too"
                )
        source.check(file)

    def with_arrays(self, arrays: "Arrays", **about: Any) -> "Settings":
        """These settings with some of the weights' arrays, or other fields of theirs, replaced."""
        old = self.weights_file
        return replace(
            self, weights=replace(old, arrays={**old.arrays, **arrays}, **about).to_bytes()
        )

    def with_shipped_weights(self) -> "Settings":
        """These settings with this release's `fallback_weights`."""
        which = self.fallback_weights
        weights = self.recipe_source.shipped_weights(which)
        return replace(self, weights=weights, weights_from=which, is_fitted=False)

    def with_latest_recipe(self) -> "Settings":
        """These settings with this release's recipe. A user's own weights stay if they suit it."""
        latest = replace(self, recipe_version=self.recipe_source.version)
        if self.has_own_weights:
            with suppress(SettingsError):
                self.recipe_source.check(self.weights_file)
                return latest
        return latest.with_shipped_weights()

    def suited_to(self, inks: "Sequence[np.ndarray]") -> "Settings":
        """These settings with any weights that the recipe chooses from a sample of ink.

        Weights that `fit` made stay as they are.
        """
        choose = self.recipe.choose_weights
        if choose is None or len(self.weights_file.fitted_on):
            return self
        return self.with_arrays(choose(inks))

    def as_dict(self) -> dict[str, Any]:
        """Every field but the weights."""
        return {one.name: getattr(self, one.name) for one in fields(self) if one.name != "weights"}

    def __getstate__(self) -> dict[str, Any]:
        """A worker makes the recipe for itself."""
        return self.as_dict() | {"weights": self.weights}

    def refuse_changes(self, given: dict[str, Any]) -> None:
        """Raise if any choice in `given` differs from the stored one. Weights may change."""
        for name, value in without_auto(given).items():
            if name not in WEIGHTS_FIELDS and value != getattr(self, name):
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
        fallback = {"weights_from": self.fallback_weights}
        new = Settings.asked(**{name: getattr(self, name) for name in kept} | fallback | given)
        same = (new.recipe_source, new.recipe_version) == (self.recipe_source, self.recipe_version)
        if same and "weights_from" not in given:
            return replace(new, **{name: getattr(self, name) for name in WEIGHTS_FIELDS})
        return new


def shipped_recipe(preset: str, invariance: str | None = None) -> "Recipe":
    """A preset's recipe with the weights that this release ships."""
    return Settings.asked(preset=preset, invariance=invariance).recipe


@lru_cache(maxsize=16)
def _recipe(function: str, invariance: str, weights: bytes) -> "Recipe":
    from indexer.shapes.weights_file import WeightsFile

    module, name = function.split(".")
    make = getattr(import_module(f"indexer.shapes.{module}"), name)
    made = make(invariance, WeightsFile.of(weights).arrays) if weights else make(invariance)
    return replace(made.for_any_ink(), remake=partial(_recipe, function, invariance, weights))
