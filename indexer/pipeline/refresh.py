"""What follows from the Shapes: the sketch's fit, the prototypes and the derived files."""

import secrets
import shutil
import tempfile
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.errors import IndexBusyError, StoreError
from indexer.runtime.progress import Progress, silent
from indexer.runtime.workers import Workers, open_workers
from indexer.store.derived import Derived
from indexer.store.folder import Folder

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue
    from indexer.store.names import Names

REFIT_AT = 0.25  # the share of images that the sketch was not fitted to


def refresh(
    folder: Folder,
    *,
    postponing: bool = False,
    jobs: int | None = None,
    workers: Workers | None = None,
    progress: Progress = silent,
) -> Derived:
    """Bring everything up to date with the Shapes. The caller holds the lock.

    `workers`, if the caller has some at hand, build the prototypes. `postponing` leaves those as
    they are, and marks them as due.
    """
    old = Derived.open(folder.derived)
    if old and _is_up_to_date(old, folder.state().revision, postponing):
        return old

    from indexer.store.publish import publish  # numba and FAISS are slow to import

    with nullcontext(workers) if workers else open_workers(jobs) as workers:
        names = complete(folder, workers, progress, old, postponing=postponing)
    with folder.read() as catalogue:
        return publish(
            catalogue,
            names,
            folder.derived,
            old,
            prototypes_due=postponing,
            jobs=jobs,
            progress=progress,
        )


def complete(
    folder: Folder,
    workers: Workers,
    progress: Progress,
    old: Derived | None = None,
    *,
    postponing: bool = False,
) -> "Names":
    """Bring the catalogue's sketch and prototypes up to date, and return its items' names."""
    from indexer.pipeline.prototypes import build_prototypes, outdated_classes, store_prototypes
    from indexer.store.names import read_names
    from indexer.store.publish import fit_sketcher

    with folder.read() as catalogue:
        names = read_names(catalogue, old)
        refit = _needs_fit(catalogue, names)
        outdated = [] if postponing else outdated_classes(catalogue, names)
    if refit:
        with folder.write() as catalogue:
            catalogue.fitted = fit_sketcher(catalogue).fitted
            catalogue.set("fit", {"name": secrets.token_hex(8), "last_id": catalogue.last_id})
    if outdated:
        built = build_prototypes(folder, outdated, workers, progress)
        with folder.write() as catalogue:
            store_prototypes(catalogue, outdated, built)
    return names


def catch_up(folder: Folder) -> None:
    """Build postponed prototypes. The lock is held only to store them, so edits need not wait."""
    from indexer.pipeline.prototypes import build_prototypes, outdated_classes, store_prototypes
    from indexer.store.names import read_names

    with folder.read() as catalogue:
        identity, revision = catalogue.get("identity"), catalogue.get("revision")
        outdated = outdated_classes(catalogue, read_names(catalogue, Derived.open(folder.derived)))
    with open_workers(1) as workers:
        built = build_prototypes(folder, outdated, workers, silent)
    with folder.locked(wait=0):
        edited = folder.state().revision != revision
        if outdated:
            with folder.write() as catalogue:
                if catalogue.get("identity") == identity:
                    store_prototypes(catalogue, outdated, built)
        refresh(folder, postponing=edited)


def current(folder: Folder, *, postponing: bool = False, progress: Progress = silent) -> Derived:
    """A whole state to search, rebuilt if the files are stale or damaged.

    While a writer works, that is the last state that it published. Where the folder cannot be
    written, the files are built in a temporary one.
    """
    revision, derived = folder.state().revision, Derived.open(folder.derived)
    if derived and _is_up_to_date(derived, revision, postponing):
        return derived
    with folder.read() as catalogue:
        identity = catalogue.get("identity")
    try:
        with folder.locked(wait=0):
            return refresh(folder, postponing=postponing, progress=progress)
    except IndexBusyError:
        derived = Derived.open(folder.derived) or derived
        if derived and derived.facts["identity"] == identity:
            return derived
    except StoreError:
        if derived and _is_up_to_date(derived, revision, postponing=True):
            return derived

    from indexer.store.names import read_names
    from indexer.store.publish import publish

    private = Path(tempfile.mkdtemp(prefix="shapemover-"))
    with ExitStack() as cleanup, folder.read() as catalogue:
        cleanup.callback(shutil.rmtree, private, ignore_errors=True)
        try:
            derived = publish(
                catalogue, read_names(catalogue, None), private, None, progress=progress
            )
        except OSError as error:
            raise StoreError(f"cannot prepare {folder.path} for searching: {error}") from error
        cleanup.pop_all()
    derived.make_temporary()
    return derived


def _is_up_to_date(derived: Derived, revision: str, postponing: bool) -> bool:
    facts = derived.facts
    return facts["revision"] == revision and (postponing or not facts["prototypes_due"])


def _needs_fit(catalogue: "Catalogue", names: "Names") -> bool:
    if not catalogue.has_sound_fit():
        return True
    ids = names.ids
    return (ids > catalogue.get("fit")["last_id"]).sum() > REFIT_AT * len(ids)
