"""From the votes of a sample to a preset and a split. This module is light: `build` imports it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from indexer.pipeline.auto.kinds import Material, Vote
from indexer.pipeline.auto.sampling import decoded_pixels, examined
from indexer.shapes.settings import AUTO, NO_SPLIT, PRESETS, SPLITS, Settings, without_auto

if TYPE_CHECKING:
    from indexer.reading.picture import Picture

MOST_VOTES, FEWEST_VOTES = 48, 3
# These are slow to read, and a few leave no doubt.
MOST_PAGES, MOST_BOXED_WORDS, MOST_PIXELS = 4, 6, 30_000_000
ATTESTED = 0.25  # a kind with this much say for each picture takes all that may be of it
_SPARE_VOTE = 0.3  # so that one odd picture in four or five proves nothing
MIXED = 0.15  # a second kind is reported from this share
BLANKS_BORNE = 4  # the sample may grow so many times as large while it has too few votes

# Beside its own split, a preset that the user names takes these.
OTHER_SPLITS = {"handwriting": {Material.PAGES: "words"}, "words": {Material.GRIDS: "words"}}


class Sampled(NamedTuple):
    """A picture of a collection. A region that was cut out by its box is never split again."""

    picture: "Picture"
    is_region: bool = False


@dataclass(frozen=True)
class Choice:
    """A preset and a split, of which at least one was chosen from a sample.

    kind: what they were chosen for.
    shares: the share of each kind that plainly occurs in the sample, the commonest first.
    upright: whether they are outlines that all stand one way up, which then counts.
    """

    preset: str
    split: str
    kind: Material
    shares: dict[Material, float]
    upright: bool = False

    def applied_to(self, given: dict[str, Any]) -> dict[str, Any]:
        """A user's choices with this preset and split."""
        chosen = {"preset": self.preset, "split": self.split}
        return given | chosen | ({"invariance": "none"} if self.upright else {})

    @property
    def warning(self) -> str | None:
        """One line, if the sample is mixed or has pages that are not split."""
        unsplit = [kind for kind in self.shares if kind.split != NO_SPLIT]
        unsplit = unsplit if self.split == NO_SPLIT else []
        if not unsplit and len({kind.preset for kind in self.shares}) < 2:
            return None
        found = ", ".join(f"{share:.0%} {kind.noun}" for kind, share in self.shares.items())
        if len(self.shares) == 1:
            return (
                f"the images look like {unsplit[0].noun}, and each is indexed as one shape: "
                f"--rebuild --preset {unsplit[0].preset} --split {unsplit[0].split} splits them"
            )
        whole = f", and the {unsplit[0].noun} as one shape each" if unsplit else ""
        return (
            f"the images look mixed ({found}). All are read with the preset {self.preset}{whole}: "
            "give each kind an index of its own"
        )

    def __str__(self) -> str:
        if self.upright:
            return (
                "the outlines all stand one way up, and a query must too; "
                "to allow any pose, add --rebuild --invariance both"
            )
        return (
            f"the images look like {self.kind.noun}; "
            "to override, add --rebuild --preset NAME --split NAME"
        )


def open_again(given: dict[str, Any], stored: Settings) -> dict[str, Any]:
    """What a rebuild is given, such that only a preset or split named as auto is left open.

    A split belongs with its preset, so it is chosen again with that unless it is given.
    """
    if given.get("preset") == AUTO:
        return given
    if given.get("split") == AUTO:
        return {"preset": stored.preset} | given
    settings = stored.changed(given)
    return given | {"preset": settings.preset, "split": settings.split}


def choose(
    given: dict[str, Any], sample: Iterator[Sampled], jobs: int | None = None
) -> tuple[Choice | None, Iterator[Sampled]]:
    """Choose whichever of the preset and the split is not `given`; None if there is no need, or
    no shape. The whole sample is handed back, so that nothing is decoded twice."""
    given = without_auto(given)
    if given.get("split") in SPLITS or {"preset", "split"} <= given.keys():
        return None, sample
    from indexer.pipeline.auto.orientation import share_one_orientation
    from indexer.pipeline.auto.recognise import recognise

    read: list[Sampled] = []  # this may run ahead of those that have been seen

    def reading() -> Iterator[Sampled]:
        for one in sample:
            read.append(one)
            yield one

    def vote_of(one: Sampled) -> Vote:
        return recognise(one.picture, one.is_region, given.get("polarity", "auto"))

    seen: list[Picture] = []
    votes: list[Vote] = []
    pixels = pages = boxed_words = 0
    for one, vote in examined(vote_of, reading(), lambda one: decoded_pixels(one.picture), jobs):
        seen.append(one.picture)
        pixels += decoded_pixels(one.picture)
        if vote:
            votes.append(vote)
            pages += vote.kind.split != NO_SPLIT
            boxed_words += one.is_region and vote.kind is Material.WORDS
        patience = 1 if len(votes) >= FEWEST_VOTES else BLANKS_BORNE
        if len(seen) >= patience * MOST_VOTES or pixels > patience * MOST_PIXELS:
            break
        if pages == MOST_PAGES or boxed_words == MOST_BOXED_WORDS:
            break
    choice = elect(votes, given) if votes else None
    if choice and choice.preset == "silhouette" and not given.keys() & {"preset", "invariance"}:
        choice = replace(choice, upright=share_one_orientation(seen))
    return choice, chain(iter(read), sample)


def elect(votes: Sequence[Vote], given: dict[str, Any]) -> Choice:
    """The preset that suits most pictures, and the split that those call for. A tie goes to the
    earlier kind, and so to handwriting."""
    counts = _counted(votes)

    def support(preset: str) -> int:
        return sum(count for kind, count in counts.items() if kind.preset == preset)

    commonest = max((kind.preset for kind in Material), key=support)
    kind = max((kind for kind in Material if kind.preset == commonest), key=counts.__getitem__)
    preset, split = given.get("preset") or _usable(kind, given), NO_SPLIT
    splits = {
        many: many.split for many in Material if many.preset == preset and many.split != NO_SPLIT
    }
    for many, name in (splits | OTHER_SPLITS.get(preset, {})).items():
        among = support(preset) if preset == commonest == many.preset else len(votes)
        wanted = many.preset in (preset, commonest) and counts[many] >= many.split_share * among
        if wanted and "split" not in given:
            kind, split = many, name
    # One stray page is worth a word, since it becomes one shape.
    shares = {
        each: count / len(votes)
        for each, count in counts.most_common()
        if count >= MIXED * len(votes) or each in (kind, Material.PAGES)
    }
    return Choice(preset, split, kind, shares)


def _counted(votes: Sequence[Vote]) -> Counter[Material]:
    """How many pictures are of each kind, when the doubtful ones go with their collection.

    A plain arrow is an icon among icons, and a short word is a word among words. The kind that
    most pictures show beyond doubt has the first claim.
    """
    say = {kind: sum(vote.say for vote in votes if vote.kind is kind) for kind in Material}
    plain = Counter(vote.kind for vote in votes if not vote.may_be)
    attested = [kind for kind in Material if say[kind] >= ATTESTED * len(votes) + _SPARE_VOTE]
    attested.sort(key=lambda kind: -plain[kind])
    return Counter(
        next((kind for kind in attested if kind in (vote.kind, *vote.may_be)), vote.kind)
        for vote in votes
    )


def _usable(kind: Material, given: dict[str, Any]) -> str:
    """The kind's preset, unless that cannot do what else is asked; then the plain default."""
    invariances = PRESETS[kind.preset].invariances
    if given.get("invariance", invariances[0]) not in invariances:
        return Material.LETTERS.preset
    return Material.LETTERS.preset if kind is Material.PAGES and "split" in given else kind.preset
