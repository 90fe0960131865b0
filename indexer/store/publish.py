"""Bring the derived files up to a state of the catalogue, reusing what they already hold."""

import io
import json
from contextlib import ExitStack
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from indexer.embeddings.sketcher import FIT_SAMPLE, Sketcher
from indexer.runtime.progress import Progress, silent
from indexer.runtime.threads import spans
from indexer.runtime.workers import open_workers
from indexer.shapes.projection_bound import principal_axes, projected_codes
from indexer.store.catalogue import CHUNK, Catalogue
from indexer.store.derived import Derived, Draft, sweep
from indexer.store.records import StoredShape
from indexer.store.rows import NONE, ROW, find
from indexer.store.snapshot import stack_of
from indexer.store.vectors import SketchIndex, list_count, training_size

MOST_REMOVED = 0.25  # the share of dead rows at which the files are written afresh
COLUMNS = [name for name in ROW.names or () if name != "picture"]
STAGE, BATCH = "Sketching", 1024
GROWING = ("shapes", "weights", "projections", "sketches")  # files with a row for each Shape


def fit_sketcher(catalogue: Catalogue) -> Sketcher:
    """Fit the sketch to a sample that depends on the collection alone."""
    sample = catalogue.shapes(catalogue.sample(FIT_SAMPLE))
    return Sketcher.fit(catalogue.settings, stack_of(sample, catalogue.settings))


def publish(
    catalogue: Catalogue,
    directory: Path,
    old: Derived | None,
    *,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Derived:
    """Write the set of files for `catalogue` into `directory`, adding to `old` where that pays."""
    draft = Draft(directory)
    sweep(directory, old.parts if old else {})
    settings, sound = catalogue.settings, catalogue.has_sound_fit()
    sketcher = Sketcher(settings, catalogue.fitted) if sound else fit_sketcher(catalogue)
    current, labels = _write_names(catalogue, draft)
    facts = {name: catalogue.get(name) for name in ("identity", "revision", "fit")}
    facts |= {"settings": settings.as_dict(), "options": asdict(catalogue.options)}
    facts |= {"items": len(current), "images": catalogue.count(distinct=True)}

    rows, fresh, old = _arranged(current, old, facts)
    with draft.writing("rows", ".bin") as write:
        write(rows.view(np.uint8))
    with draft.writing("recipe", ".bin") as write:
        write(settings.weights)
    with draft.writing("fitted", ".bin") as write:
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **sketcher.fitted)
        write(buffer.getbuffer())
    _write_prototypes(catalogue, draft, labels, current["label"])
    if old and not len(fresh):
        draft.parts |= {role: old.parts[role] for role in (*GROWING, "axes", "faiss")}
    else:
        _write_shapes(catalogue, draft, old, fresh, sketcher, jobs, progress)
    draft.commit(facts)
    sweep(directory, draft.parts)
    published = Derived.open(directory)
    if published is None:
        raise OSError("the derived files changed while they were written")
    return published


def _write_names(catalogue: Catalogue, draft: Draft) -> tuple[np.ndarray, list[str]]:
    """Write paths, labels, groups and meta. Return a row for each item, and the labels."""
    names = {column: catalogue.distinct(column) for column in ("label", "group")}
    codes = {column: {name: i for i, name in enumerate(some)} for column, some in names.items()}
    for column, distinct in names.items():
        with draft.writing(f"{column}s", ".json") as write:
            write(json.dumps(distinct).encode())
    chunks, ends = [np.empty(0, ROW)], {"path": 0, "meta": 0}
    pictures: dict[tuple[str, int | None], int] = {}
    stream = catalogue.columns(*COLUMNS)
    with draft.writing("path", ".bin") as paths, draft.writing("meta", ".bin") as meta:
        while batch := list(islice(stream, CHUNK)):
            chunk = np.zeros(len(batch), ROW)
            columns = dict(zip(COLUMNS, zip(*batch, strict=True), strict=True))
            for column in ("id", "key", "origin", "size", "size_mm"):
                chunk[column] = columns[column]
            for column, code_of in codes.items():
                chunk[column] = [code_of.get(name, NONE) for name in columns[column]]
            for column, nothing in (("page", 0), ("box", (0, 0, 0, 0))):
                if any(columns[column]):
                    chunk[column] = [value or nothing for value in columns[column]]
            if any(columns["box"]):
                pages = zip(columns["path"], columns["page"], strict=True)
                chunk["picture"] = [pictures.setdefault(page, len(pictures)) for page in pages]
            for column, write in (("path", paths), ("meta", meta)):
                if any(texts := columns[column]):
                    encoded = [(text or "").encode(errors="surrogateescape") for text in texts]
                    bounds = np.cumsum([ends[column], *map(len, encoded)])
                    chunk[column] = np.column_stack([bounds[:-1], bounds[1:]])
                    ends[column] += write(b"".join(encoded))
            chunks.append(chunk)
    return np.concatenate(chunks), names["label"]


def _arranged(
    current: np.ndarray, old: Derived | None, facts: dict[str, object]
) -> tuple[np.ndarray, np.ndarray, Derived | None]:
    """All rows, with items that `old` holds in their old places; the ids of the others; and `old`
    if it is of use."""
    if old is None or any(old.facts[name] != facts[name] for name in ("identity", "fit")):
        return current, current["id"], None
    before = old.memory["rows"].view(ROW)
    places = find(current["key"], before["key"])
    known = places != NONE
    size = len(before) + int(np.count_nonzero(~known))
    outgrown = list_count(len(before)) == 1 < list_count(size)
    if outgrown or len(current) < (1 - MOST_REMOVED) * size:
        return current, current["id"], None
    places[~known] = np.arange(len(before), size)
    rows = np.zeros(size, ROW)
    rows["id"] = rows["label"] = rows["group"] = NONE
    rows["key"][: len(before)] = before["key"]
    rows[places] = current
    return rows, current["id"][~known], old


def _write_prototypes(
    catalogue: Catalogue, draft: Draft, labels: list[str], item_labels: np.ndarray
) -> None:
    """Write the prototypes, sharing each whole class among them as its sample was shared."""
    codes = {label: code for code, label in enumerate(labels)}
    stored = [prototype for prototype in catalogue.prototypes() if prototype[0] in codes]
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
        with draft.writing(role, ".bin") as write:
            write(b"" if array is None else array.tobytes())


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
        axes = old.memory["axes"].view("<f4").reshape(settings.recipe.dimensions, -1)
    else:
        sample = stack_of(catalogue.shapes(catalogue.sample(training_size(len(ids)))), settings)
        index = SketchIndex.trained(sketcher.sketch_stack(sample, jobs), len(ids))
        axes = principal_axes(sample.take(slice(FIT_SAMPLE)))
        del sample

    def rows_of(shapes: list[StoredShape]) -> tuple[Any, ...]:
        """What the Shapes add to each of the GROWING files."""
        stack = stack_of(shapes, settings)
        weights = b"" if stack.weights is None else stack.weights
        projections = projected_codes(stack, axes) if axes.size else b""
        return stack.packed, weights, projections, sketcher.sketch_stack(stack)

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
    with draft.writing("axes", ".bin") as write:
        write(axes.tobytes())
    with draft.writing("faiss", ".faiss") as write:
        write(index.saved())
