"""What follows from the Shapes: the sketch's fit, the prototypes and the derived files."""

import secrets
import shutil
import tempfile
import weakref
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from indexer.errors import IndexBusyError, StoreError
from indexer.progress import Progress, silent
from indexer.store.derived import Derived
from indexer.store.folder import Folder
from indexer.store.records import StoredShape, digest_of
from indexer.workers import open_workers

if TYPE_CHECKING:
    from indexer.embeddings.sketcher import Sketcher
    from indexer.store.catalogue import Catalogue
    from indexer.transport.nearest import Stack

REFIT_AT = 0.25  # the share of images that the sketch was not fitted to
CLASS_SAMPLE = 1000  # a larger class is represented by this many of its images: those of least key


def finish(folder: Folder, *, jobs: int | None = None, progress: Progress = silent) -> Derived:
    """Bring everything up to date with the Shapes. The caller holds the lock."""
    old = Derived.open(folder.derived)
    with folder.read() as catalogue:
        if old and old.facts["revision"] == catalogue.get("revision"):
            return old
        refit = _needs_fit(catalogue)

    from indexer.store.publish import fit_sketcher, publish  # numba and FAISS are slow to import

    if refit:
        with folder.write() as catalogue:
            catalogue.fitted = fit_sketcher(catalogue).fitted
            catalogue.set("fit", {"name": secrets.token_hex(8), "last_id": catalogue.last_id})
    _update_prototypes(folder, jobs, progress)
    with folder.read() as catalogue:
        return publish(catalogue, folder.derived, old, jobs=jobs, progress=progress)


def current(folder: Folder, *, progress: Progress = silent) -> Derived:
    """A whole state to search, rebuilt if the files are stale or damaged.

    While a writer works, that is the last state that it published. Where the folder cannot be
    written, the files are built in a temporary one.
    """
    with folder.read() as catalogue:
        identity, revision = catalogue.get("identity"), catalogue.get("revision")
    derived = Derived.open(folder.derived)
    if derived and derived.facts["revision"] == revision:
        return derived
    try:
        with folder.locked(wait=0):
            return finish(folder, progress=progress)
    except IndexBusyError:
        derived = Derived.open(folder.derived) or derived
        if derived and derived.facts["identity"] == identity:
            return derived
    except StoreError:
        pass

    from indexer.store.publish import publish

    private = Path(tempfile.mkdtemp(prefix="shapemover-"))
    with ExitStack() as cleanup, folder.read() as catalogue:
        cleanup.callback(shutil.rmtree, private, ignore_errors=True)
        try:
            derived = publish(catalogue, private, None, progress=progress)
        except OSError as error:
            raise StoreError(f"cannot prepare {folder.path} for searching: {error}") from error
        weakref.finalize(derived, cleanup.pop_all().close)
    return derived


def stored_prototypes(
    sample: "Stack", sketcher: "Sketcher", count: int | None
) -> list[tuple[StoredShape, int]]:
    """The prototypes of a class, each with how many images of its `sample` it stands for."""
    from indexer.prototypes.classes import class_prototypes

    recipe = sample.recipe
    made = class_prototypes(sample.shape, sketcher.sketch_stack(sample), recipe, count=count)
    return [(StoredShape.of(*recipe.encode(shape), b""), int(members)) for shape, members in made]


def class_sample(count: int | None) -> int:
    """How many images of a class go into `count` prototypes."""
    return max(CLASS_SAMPLE, 20 * (count or 0))


def _needs_fit(catalogue: "Catalogue") -> bool:
    if not catalogue.has_sound_fit():
        return True
    count = catalogue.count()
    return count - catalogue.count(up_to=catalogue.get("fit")["last_id"]) > REFIT_AT * count


def _update_prototypes(folder: Folder, jobs: int | None, progress: Progress) -> None:
    """Redo the classes whose sampled members, or whose number of prototypes, changed."""
    from indexer.embeddings.sketcher import Sketcher
    from indexer.store.snapshot import stack_of

    with folder.read() as catalogue:
        settings, options, built = catalogue.settings, catalogue.options, catalogue.class_digests()
        sketcher = Sketcher(settings, catalogue.fitted)
        classes: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for label, key, item in (
            catalogue.columns("label", "key", "id") if options.prototypes else ()
        ):
            if label is not None:
                classes[label].append((key, item))
    stale: list[tuple[str, bytes, np.ndarray]] = []
    for label, pairs in classes.items():
        keys, ids = np.array(sorted(pairs)[: class_sample(options.per_class)], "<i8").T
        digest = digest_of(keys.tobytes() + repr(options.per_class).encode())
        if built.get(label) != digest:
            stale.append((label, digest, ids))
    gone = built.keys() - classes.keys()
    if not stale and not gone:
        return

    def build(task: tuple[str, bytes, np.ndarray]) -> list[tuple[StoredShape, int]]:
        with folder.read() as catalogue:
            sample = stack_of(catalogue.shapes(task[2].tolist()), settings)
        return stored_prototypes(sample, sketcher, options.per_class)

    results = []
    with open_workers(jobs) as workers:
        for made in workers.map(build, stale):
            results.append(made)
            progress("Building prototypes", len(results), len(stale))
    with folder.write() as catalogue:
        for label in gone:
            catalogue.set_prototypes(label, b"", [])
        for (label, digest, _), made in zip(stale, results, strict=True):
            catalogue.set_prototypes(label, digest, made)
