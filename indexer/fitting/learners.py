"""Which recipes can be fitted, and what each needs. This module is light."""

from typing import NamedTuple

from indexer.errors import SettingsError
from indexer.shapes.settings import Settings


class Learner(NamedTuple):
    """A `Model` in `indexer.fitting`, and the sample that it learns from.

    most_items: a larger collection is sampled, which bounds a fit's time and memory.
    fewest_labels, fewest_classes: how many labelled items it needs, and in how many classes. Only
        classes of two or more count.
    unlabelled: whether it gains from a sample that has no labels.
    singles: whether it gains from a label that only one item has.
    """

    model: str
    most_items: int
    fewest_labels: int
    fewest_classes: int = 2
    unlabelled: bool = False
    singles: bool = False


# By the recipe's function. A recipe that has no row cannot be fitted.
LEARNERS = {
    "handwriting.recipe": Learner("handwriting.HandwritingModel", 6000, 40),
    "silhouette.recipe": Learner("silhouette.SilhouetteModel", 2000, 40),
    "silhouette.lettering_recipe": Learner("silhouette.LetteringModel", 1500, 40),
    "words.recipe": Learner("words.WordModel", 6000, 40, unlabelled=True, singles=True),
    "artwork.recipe": Learner("artwork.ArtworkModel", 4000, 40),
}


def learner_of(settings: Settings) -> Learner:
    """The row of these settings' recipe. Raises SettingsError if it has none."""
    if learner := LEARNERS.get(settings.recipe_source.function):
        return learner
    raise SettingsError(f"the {settings.preset} preset has no weights that can be fitted")
