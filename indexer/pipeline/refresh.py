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

REFIT_AT = 0.25  # the share of images that the sketch was not fitted to


def refresh(
    folder: Folder,
    *,
    jobs: int | None = None,
    workers: Workers | None = None,
    progress: Progress = silent,
) -> Derived:
    """Bring everything up to date with the Shapes. The caller holds the lock.

    `workers`, if the caller has some at hand, build the prototypes.
    """
    old = Derived.open(folder.derived)
    if old and old.facts["revision"] == folder.state().revision:
        return old

    from indexer.store.publish import publish  # numba and FAISS are slow to import

    with nullcontext(workers) if workers else open_workers(jobs) as workers:
        complete(folder, workers, progress)
    with folder.read() as catalogue:
        return publish(catalogue, folder.derived, old, jobs=jobs, progress=progress)


def complete(folder: Folder, workers: Workers, progress: Progress) -> None:
    """Bring the catalogue's sketch and prototypes up to date with its Shapes."""
    from indexer.pipeline.prototypes import update_prototypes
    from indexer.store.publish import fit_sketcher

    with folder.read() as catalogue:
        refit = _needs_fit(catalogue)
    if refit:
        with folder.write() as catalogue:
            catalogue.fitted = fit_sketcher(catalogue).fitted
            catalogue.set("fit", {"name": secrets.token_hex(8), "last_id": catalogue.last_id})
    update_prototypes(folder, workers, progress)


def current(folder: Folder, *, progress: Progress = silent) -> Derived:
    """A whole state to search, rebuilt if the files are stale or damaged.

    While a writer works, that is the last state that it published. Where the folder cannot be
    written, the files are built in a temporary one.
    """
    revision, derived = folder.state().revision, Derived.open(folder.derived)
    if derived and derived.facts["revision"] == revision:
        return derived
    with folder.read() as catalogue:
        identity = catalogue.get("identity")
    try:
        with folder.locked(wait=0):
            return refresh(folder, progress=progress)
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
        cleanup.pop_all()
    derived.make_temporary()
    return derived


def _needs_fit(catalogue: "Catalogue") -> bool:
    if not catalogue.has_sound_fit():
        return True
    count = catalogue.count()
    return count - catalogue.count(up_to=catalogue.get("fit")["last_id"]) > REFIT_AT * count
