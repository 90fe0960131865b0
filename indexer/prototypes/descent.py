"""Algorithm 1 of Ding and Xu on one group of sets: dynamic and static steps until it is stable."""

from dataclasses import dataclass, field

import numpy as np

from indexer.errors import InvalidInputError, check_count
from indexer.prototypes.jump import jumped
from indexer.prototypes.locations import relocated
from indexer.prototypes.weights import best_weights, nearest_weights
from indexer.transport import motion
from indexer.transport.matching import Matching

ALIGNMENT_STEPS = 3  # of each set in one dynamic step: the prototype is about to move anyway
FINAL_ALIGNMENT_STEPS = 30
GUESS_SHARES = (1, 0.5, 0.25)  # how far each try goes towards the weights of the nearest mass
JUMP_STEPS = 4  # location updates that a jump is given to prove itself


@dataclass(frozen=True, kw_only=True)
class Effort:
    """How much work a median gets.

    steps: the most dynamic and location steps in a row.
    tolerance: a step that gains less than this share of the objective ends the row.
    searches: how many of the first dynamic steps try other turns too, as the prototype clears.
    weight_rounds: the most solves of the weight program. With 0, weights are only estimated.
    prune: whether that program keeps only the short arcs (section 5.1).
    jump: whether greedy jumps are tried (section 5.2).
    group: more sets than this are divided and merged (section 5.3). None never divides.
    candidates: how many inputs are tried as the first estimate (section 4.2).
    """

    steps: int = 30
    tolerance: float = 5e-4
    searches: int = 3
    weight_rounds: int = 1
    prune: bool = True
    jump: bool = True
    group: int | None = 128
    candidates: int = 5

    def __post_init__(self) -> None:
        check_count("steps", self.steps)
        check_count("weight_rounds", self.weight_rounds, least=0)
        check_count("searches", self.searches, least=0)
        check_count("candidates", self.candidates)
        if self.group is not None:
            check_count("group", self.group, least=2)
        if not isinstance(self.tolerance, int | float) or not 0 <= self.tolerance < 1:
            raise InvalidInputError(f"tolerance must be from 0 to below 1, not {self.tolerance!r}")


@dataclass(eq=False)
class Descent:
    """The `best` state so far, and the objective after each step that led to it.

    Every step is a proposal, and is kept only if the true objective falls.
    """

    best: Matching
    effort: Effort
    centre: complex
    history: list[float] = field(default_factory=list)

    def run(self, *, free_weights: bool) -> "Descent":
        """Improve the locations, the transformations and, if they are free, the weights."""
        self.history.append(self.best.total)
        self._settle(self.effort.searches)
        if free_weights:
            self._guess_weights()
            self._jump()
        for _ in range(self.effort.weight_rounds if free_weights else 0):
            before = self.best.total
            weights = best_weights(self.best, prune=self.effort.prune)
            self._offer(self.best.towards(self.best.fixed, weights))
            self._jump()
            self._settle(0)
            if self.best.total >= before * (1 - self.effort.tolerance):
                break
        if self.best.batch.freedom.shifts:
            search = self.effort.searches > 1  # a single search is spent at the start
            self._offer(aligned(self.best, self.effort.tolerance, search=search))
        return self

    def _offer(self, trial: Matching) -> bool:
        """Keep `trial` if it is better. Say whether it is so by more than the tolerance."""
        before = self.best.total
        if trial.total < before:
            self.best = trial
            self.history.append(trial.total)
        return trial.total < before * (1 - self.effort.tolerance)

    def _settle(self, searches: int) -> None:
        for step in range(self.effort.steps if self.best.batch.freedom.shifts else 0):
            moved = aligned(self.best, self.effort.tolerance, ALIGNMENT_STEPS, step < searches)
            if not self._offer(relocated(recentred(moved, self.centre))):
                break
        for _ in range(self.effort.steps):
            if not self._offer(relocated(self.best)):
                break

    def _guess_weights(self) -> None:
        """Take most of the weight program's gain at a fiftieth of its cost."""
        for share in GUESS_SHARES:
            weights = share * nearest_weights(self.best) + (1 - share) * self.best.demand
            self._offer(relocated(self.best.towards(self.best.fixed, weights)))

    def _jump(self) -> None:
        for _ in range(len(self.best.fixed) if self.effort.jump else 0):
            trial = jumped(self.best)
            if trial is None:
                break
            for _ in range(JUMP_STEPS):
                trial = relocated(trial)
            if not self._offer(trial):
                break


def aligned(
    matching: Matching, tolerance: float, steps: int = FINAL_ALIGNMENT_STEPS, search: bool = True
) -> Matching:
    """The dynamic step: each set moves nearer the fixed points, or stays."""
    batch = matching.batch
    if not batch.freedom.shifts:
        return matching
    found = matching.descended(steps, tolerance)
    if search and batch.freedom.turns:
        found = found.or_better(matching.searched().descended(steps, tolerance))
    return matching.or_better(found.with_context()) if batch.has_context else found


def recentred(matching: Matching, centre: complex) -> Matching:
    """Move all sets as one, so that on average they lie at `centre`, in their own pose and size.

    Otherwise the sets and their prototype would shrink or flatten together, round after round,
    and the prototype would keep the slant of the one input that it started from.
    """
    batch, (p, q, t) = matching.batch, matching.moves.T
    if not batch.freedom.shifts:
        return matching
    mean_p, mean_q = p.mean(), q.mean()
    areas = np.abs(p) ** 2 - np.abs(q) ** 2
    unit = 1 / np.sqrt(np.exp(np.log(areas).mean()) * (abs(mean_p) ** 2 - abs(mean_q) ** 2))
    undo = mean_p.conjugate() * unit, -mean_q * unit
    t = t - t.mean()
    t = undo[0] * t + undo[1] * t.conjugate() + centre
    return matching.moved(np.column_stack([*motion.compose(undo, (p, q)), t])).with_context()
