"""Fit an index's weights to its own items, and undo that.

The learning holds no lock, so labels may be edited meanwhile. Nothing is written until the new
weights have passed their check, and then the Shapes are remade in a copy of the catalogue.
"""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from indexer.errors import IndexBusyError, check_count
from indexer.fitting.learn import learn
from indexer.fitting.learners import learner_of
from indexer.pipeline.fit_check import judge
from indexer.pipeline.fit_sample import FitSample, sample_of
from indexer.pipeline.refresh import refresh
from indexer.pipeline.upgrade import WAIT_SECONDS, remade, sampled_inks
from indexer.pipeline.weights import check_export, export_weights
from indexer.runtime.progress import Progress
from indexer.shapes.settings import Settings
from indexer.store.folder import Folder
from indexer.store.rows import NONE

# The weights that the first fit went on from are a blob, and their recipe's version a property.
UNFITTED = "unfitted"


@dataclass(frozen=True, kw_only=True)
class FitReport:
    """What `fit` did.

    changed, reason: whether the index has new weights, and why or why not.
    items, classes: how many were learned from. There are no classes in a fit without labels.
    before, after: the MAP@10 of the `held_back` items; None without labels.
    exported: the file to which the weights now in use were written.
    """

    changed: bool
    reason: str
    items: int = 0
    classes: int = 0
    held_back: int = 0
    before: float | None = None
    after: float | None = None
    exported: str | None = None


def fit(
    folder: Folder,
    *,
    seed: int,
    use_labels: bool,
    export: Path | None,
    jobs: int | None,
    progress: Progress,
) -> FitReport:
    """Learn, and keep the new weights if they are better. With `export`, a fit that the index has
    already is written as it is."""
    seed = check_count("seed", seed, least=0)
    if export is None:
        return _fit(folder, seed, use_labels, jobs, progress)
    check_export(export)
    if folder.state().settings.get("is_fitted"):
        reason = "they are fitted already; to learn from newer labels, fit before you export"
        report = FitReport(changed=False, reason=reason)
    else:
        report = _fit(folder, seed, use_labels, jobs, progress)
        if not report.changed and export.exists():  # it may hold a better fit than no fit at all
            return replace(report, reason=f"{report.reason}, so {export} is left as it is")
    export_weights(folder, export)
    return replace(report, exported=str(export))


def undo(folder: Folder, *, jobs: int | None, progress: Progress) -> FitReport:
    """Go back to the weights that the index had before its first fit."""
    with folder.locked():
        with folder.read() as catalogue:
            settings = catalogue.settings
            if not settings.is_fitted:
                reason = "this index has no fit to undo; `index --weights` chooses other weights"
                return FitReport(changed=False, reason=reason)
            earlier = replace(settings, weights=catalogue.blob(UNFITTED) or b"", is_fitted=False)
            if not earlier.weights or catalogue.get(UNFITTED) != settings.recipe_version:
                earlier = earlier.with_latest_recipe().suited_to(sampled_inks(catalogue))
        with remade(folder, earlier, jobs, progress) as draft, draft.write() as catalogue:
            catalogue.set_blob(UNFITTED, b"")
        _publish(folder, jobs, progress)
    return FitReport(changed=True, reason="the index has the weights that it had before any fit")


def _fit(
    folder: Folder, seed: int, use_labels: bool, jobs: int | None, progress: Progress
) -> FitReport:
    with folder.locked(), folder.read() as catalogue:  # an index that cannot be written fails now
        old = catalogue.settings
        sample = sample_of(catalogue, learner_of(old), seed, use_labels)
    taught = np.flatnonzero(~sample.held)
    codes = sample.classes[taught].tolist()
    inks, labels = (
        [sample.inks[at] for at in taught],
        [None if c == NONE else sample.names[c] for c in codes],
    )
    arrays = learn(old, inks, labels, seed=seed, progress=progress, jobs=jobs)
    new = _fitted(old, dict(arrays), sample)
    verdict = judge(sample, old, new, jobs, progress)
    report = FitReport(
        changed=verdict.accepted,
        reason=verdict.reason,
        items=len(taught),
        classes=len(set(codes) - {NONE}),
        held_back=int(sample.held.sum()),
        before=verdict.before,
        after=verdict.after,
    )
    del sample, inks
    if verdict.accepted:
        _adopt(folder, old, new, jobs, progress)
    return report


def _fitted(old: Settings, arrays: dict[str, np.ndarray], sample: FitSample) -> Settings:
    """The settings with learned arrays, which carry on the origin of those they started from."""
    start, source, taught = old.weights_file, old.recipe_source, sample.fingerprints[~sample.held]
    kind = "labelled" if sample.is_labelled else "unlabelled"
    new = replace(old, is_fitted=True).with_arrays(
        arrays,
        recipe=source.name,
        recipe_version=source.version,
        origin=(*start.origin, f"Then fitted on {len(taught):,} {kind} items of a user's own."),
        fitted_on=np.unique(np.vstack([start.fitted_on, taught]), axis=0),
    )
    source.check(new.weights_file)
    return new


def _adopt(
    folder: Folder, old: Settings, new: Settings, jobs: int | None, progress: Progress
) -> None:
    with folder.locked(wait=WAIT_SECONDS):
        with folder.read() as catalogue:
            if catalogue.settings != old:
                raise IndexBusyError(
                    f"another writer changed the settings of {folder.path} meanwhile: fit again"
                )
        with remade(folder, new, jobs, progress) as draft, draft.write() as catalogue:
            if not old.is_fitted:
                catalogue.set_blob(UNFITTED, old.weights)
                catalogue.set(UNFITTED, old.recipe_version)
        _publish(folder, jobs, progress)


def _publish(folder: Folder, jobs: int | None, progress: Progress) -> None:
    """The catalogue has been replaced by now, so an interruption comes too late to prevent that."""
    try:
        refresh(folder, jobs=jobs, progress=progress)
    except KeyboardInterrupt:
        logging.getLogger("shapemover").warning(
            "the weights were replaced already, and the next command will finish the work"
        )
        raise
