"""Bring the derived files up to a state of the catalogue, reusing what they already hold."""

import io
import json
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from indexer.embeddings.sketcher import FIT_SAMPLE, Sketcher
from indexer.runtime.progress import Progress, silent
from indexer.runtime.threads import spans
from indexer.runtime.workers import open_workers
from indexer.shapes.pivots import Pivots
from indexer.store.catalogue import Catalogue
from indexer.store.derived import Derived, Draft, sweep
from indexer.store.names import Names
from indexer.store.records import StoredShape
from indexer.store.rows import NONE, ROW, are_distinct
from indexer.store.snapshot import stack_of
from indexer.store.vectors import SketchIndex, list_count, training_size

MOST_REMOVED = 0.25  # the share of dead rows at which the files are written afresh
STAGE, BATCH = "Sketching", 1024
GROWING = ("shapes", "weights", "codes", "sketches")  # files with a row for each Shape


def fit_sketcher(catalogue: Catalogue) -> Sketcher:
    """Fit the sketch to a sample that depends on the collection alone."""
    sample = catalogue.shapes(catalogue.sample(FIT_SAMPLE))
    return Sketcher.fit(catalogue.settings, stack_of(sample, catalogue.settings))


def publish(
    catalogue: Catalogue,
    names: Names,
    directory: Path,
    old: Derived | None,
    *,
    prototypes_due: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Derived:
    """Write the set of files for `catalogue` into `directory`, adding to `old` where that pays.

    `names` were built on `old`. `prototypes_due` records that the prototypes may be out of date.
    """
    draft = Draft(directory, old)
    sweep(directory, old.parts if old else {})
    settings, sound = catalogue.settings, catalogue.has_sound_fit()
    sketcher = Sketcher(settings, catalogue.fitted) if sound else fit_sketcher(catalogue)
    rows, alive = names.rows, names.rows["id"] != NONE
    facts = {name: catalogue.get(name) for name in ("identity", "revision", "fit")}
    facts |= {"settings": settings.as_dict(), "options": asdict(catalogue.options)}
    facts |= {"items": int(alive.sum()), "images": int((alive & are_distinct(rows)).sum())}
    facts |= {"prototypes_due": prototypes_due}

    if old and _can_grow(old, facts, len(rows)):
        fresh = rows["id"][names.kept :]
    else:
        rows = rows[alive][np.argsort(names.ids)] if names.kept else rows
        fresh, old = rows["id"], None
    draft.write("rows", ".bin", rows.view(np.uint8))
    for column, values in names.values.items():
        draft.write(f"{column}s", ".json", json.dumps(values).encode())
    for column, text in names.texts.items():
        draft.write(column, ".bin", text)
    draft.write("recipe", ".bin", settings.weights)
    np.savez(buffer := io.BytesIO(), allow_pickle=False, **sketcher.fitted)
    draft.write("fitted", ".bin", buffer.getbuffer())
    _write_prototypes(catalogue, draft, names.values["label"], rows["label"])
    if old and not len(fresh):
        draft.parts |= {role: old.parts[role] for role in (*GROWING, "pivots", "faiss")}
    else:
        _write_shapes(catalogue, draft, old, fresh, sketcher, jobs, progress)
    draft.commit(facts)
    sweep(directory, draft.parts)
    published = Derived.open(directory)
    if published is None:
        raise OSError("the derived files changed while they were written")
    return published


def _can_grow(old: Derived, facts: dict[str, Any], size: int) -> bool:
    """Whether the Shapes and sketches of `old` still serve, once they have `size` rows."""
    same = all(old.facts[name] == facts[name] for name in ("identity", "fit"))
    outgrown = list_count(len(old.memory["rows"]) // ROW.itemsize) == 1 < list_count(size)
    outgrown |= Pivots.load(old.memory["pivots"]).is_outgrown(size)
    return same and not outgrown and facts["items"] >= (1 - MOST_REMOVED) * size


def _write_prototypes(
    catalogue: Catalogue, draft: Draft, labels: list[str], item_labels: np.ndarray
) -> None:
    """Write the prototypes, sharing each whole class among them as its sample was shared."""
    codes = {label: code for code, label in enumerate(labels)}
    stored = [prototype for prototype in catalogue.prototypes() if prototype[0] in codes]
    stored.sort(key=lambda prototype: codes[prototype[0]])
    stack = stack_of([shape for _, _, shape in stored], catalogue.settings)
    classes = np.array([(codes[label], members) for label, members, _ in stored], "<i8")
    if stored:
        own, members = classes.T
        sizes = np.bincount(item_labels[item_labels != NONE])
        shares = members * sizes[own] / np.bincount(own, members)[own]
        classes[:, 1] = np.diff(np.rint(np.cumsum(shares)), prepend=0)
    for role, array in (
        ("prototypes", stack.packed),
        ("masses", stack.weights),
        ("classes", classes),
    ):
        draft.write(role, ".bin", b"" if array is None else array.tobytes())


def _write_shapes(
    catalogue: Catalogue,
    draft: Draft,
    old: Derived | None,
    ids: np.ndarray,
    sketcher: Sketcher,
    jobs: int | None,
    progress: Progress,
) -> None:
    """Append the Shapes and sketches of `ids`."""
    settings = catalogue.settings
    if old:
        index = SketchIndex.load(old.memory["faiss"])
        pivots = Pivots.load(old.memory["pivots"])
    else:
        sample = stack_of(catalogue.shapes(catalogue.sample(training_size(len(ids)))), settings)
        sketched = sketcher.sketch_stack(sample, jobs)
        index = SketchIndex.trained(sketched, len(ids))
        pivots = Pivots.fit(sample, sketched, len(ids))
        del sample, sketched

    def rows_of(shapes: list[StoredShape]) -> tuple[Any, ...]:
        """What the Shapes add to each of the GROWING files."""
        stack = stack_of(shapes, settings)
        weights = b"" if stack.weights is None else stack.weights
        sketches = sketcher.sketch_stack(stack)
        return stack.packed, weights, pivots.encode(stack, sketches), sketches

    with ExitStack() as files, open_workers(jobs) as workers:
        writers = [
            files.enter_context(draft.writing(role, ".bin", old.parts[role] if old else None))
            for role in GROWING
        ]
        batches = spans(len(ids), BATCH)
        read = (catalogue.shapes(ids[span].tolist()) for span in batches)
        for span, parts in zip(batches, workers.map(rows_of, read), strict=True):
            for write, part in zip(writers, parts, strict=True):
                write(part)
            index.add(parts[-1])
            progress(STAGE, span.stop, len(ids))
    draft.write("pivots", ".bin", pivots.saved())
    draft.write("faiss", ".faiss", index.saved())
