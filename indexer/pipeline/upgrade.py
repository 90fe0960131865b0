"""Bring an index of an earlier format or recipe up to date, from its catalogue alone.

The work is done on a copy, which replaces the catalogue only once it is whole.
"""

import logging
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.errors import IndexBusyError, StoreError
from indexer.pipeline.refresh import complete
from indexer.pipeline.succession import exchange
from indexer.runtime.progress import Progress, silent
from indexer.runtime.threads import spans
from indexer.runtime.workers import Workers, extraction_workers
from indexer.shapes.settings import Settings
from indexer.store import database
from indexer.store.folder import CATALOGUE, Folder
from indexer.store.records import StoredShape

if TYPE_CHECKING:
    import numpy as np

    from indexer.store.catalogue import Catalogue

WAIT_SECONDS = 3600  # for another program, which is most likely doing the same upgrade
BATCH, BATCHES_A_COMMIT = 128, 32
SET_ASIDE = "earlier-weights"
UNSCALED_SIDE = 256  # smaller ink was never reduced, unless the recipe's own detail is less


def upgraded(folder: Folder, *, jobs: int | None = None, progress: Progress = silent) -> Folder:
    """The folder, upgraded if need be. If it cannot be written, a temporary copy stands in."""
    if not _is_outdated(folder):
        return folder
    try:
        with folder.locked(wait=WAIT_SECONDS):
            upgrade(folder, jobs=jobs, progress=progress)
        return folder
    except IndexBusyError:
        raise
    except StoreError:
        pass
    with ExitStack() as cleanup:
        private = Path(tempfile.mkdtemp(prefix="shapemover-"))
        cleanup.callback(shutil.rmtree, private, ignore_errors=True)
        copy = Folder(folder.path, private / CATALOGUE)
        _say(f"{folder.path} cannot be written, so a temporary copy of it is upgraded")
        _upgrade_into(copy, folder, jobs, progress)
        weakref.finalize(copy, cleanup.pop_all().close)
    return copy


def upgrade(folder: Folder, *, jobs: int | None = None, progress: Progress = silent) -> None:
    """Upgrade an index in place if it needs that. The caller holds the lock."""
    if _is_outdated(folder):
        if not os.access(folder.catalogue, os.W_OK):
            raise StoreError(f"cannot write to {folder.catalogue}: it is read-only")
        _say(f"upgrading {folder.path}, which an earlier release made")
        with folder.drafted() as draft:
            _upgrade_into(draft, folder, jobs, progress)


@contextmanager
def redrafted(
    folder: Folder, settings: Settings, workers: Workers, progress: Progress
) -> Iterator[Folder]:
    """A copy of the index with new settings, in which the block must replace every Shape.

    It takes over, with its sketch and prototypes made, once the block has ended well.
    """
    with folder.drafted() as draft:
        database.copy(folder.catalogue, draft.catalogue, progress)
        with _resettled(draft, settings, workers, progress):
            yield draft


@contextmanager
def remade(
    folder: Folder, settings: Settings, jobs: int | None, progress: Progress
) -> Iterator[Folder]:
    """As `redrafted`, but every Shape has been made again from its stored ink."""
    with folder.read() as catalogue:
        ids = [item for (item,) in catalogue.columns("id")]
    with (
        extraction_workers(len(ids), jobs, None) as workers,
        redrafted(folder, settings, workers, progress) as draft,
    ):
        remake_shapes(draft, ids, workers, progress)
        yield draft


def remake_shapes(draft: Folder, ids: Sequence[int], workers: Workers, progress: Progress) -> None:
    """Make some items' Shapes again from their stored ink. One whose ink is damaged is dropped."""
    with draft.read() as catalogue:
        work = partial(_remade, catalogue.settings)
    for span in spans(len(ids), BATCH * BATCHES_A_COMMIT):
        some = ids[span]
        with draft.write() as catalogue:
            read = (catalogue.sound_shapes(some[part]) for part in spans(len(some), BATCH))
            lost = set(some)
            for shapes in workers.map(work, read):
                catalogue.set_shapes(shapes)
                lost -= shapes.keys()
                progress("Remaking Shapes", span.stop - len(lost), len(ids))
            damaged = catalogue.items("id", list(lost))
            exchange(catalogue, damaged, [])
        for item in damaged.values():
            _say(f"dropped {item.name}, whose stored ink is damaged")


def sampled_inks(catalogue: "Catalogue") -> "list[np.ndarray]":
    """The stored ink of as many items as a first build looks at, always the same ones."""
    from indexer.pipeline.extraction import SAMPLE_IMAGES
    from indexer.segmentation.foreground import unpack_ink

    some = catalogue.sample(SAMPLE_IMAGES)
    shapes = catalogue.sound_shapes(some)
    return [unpack_ink(shapes[item].ink) for item in some if item in shapes]


def _is_outdated(folder: Folder) -> bool:
    state = folder.state()
    return state.version < database.FORMAT_VERSION or Settings(**state.settings).is_outdated


def _upgrade_into(draft: Folder, old: Folder, jobs: int | None, progress: Progress) -> None:
    from indexer.store.migration import migrate

    database.copy(old.catalogue, draft.catalogue, progress)
    state = draft.state()
    settings = Settings(**state.settings)
    if state.version < database.FORMAT_VERSION:
        migrate(draft.catalogue)
        _fill_in(draft, settings, progress)
    if settings.is_outdated:
        with draft.read() as catalogue:
            ids = [item for (item,) in catalogue.columns("id")]
            latest = _stored(catalogue).with_latest_recipe().suited_to(sampled_inks(catalogue))
        with (
            extraction_workers(len(ids), jobs, None) as workers,
            _resettled(draft, latest, workers, progress),
        ):
            remake_shapes(draft, ids, workers, progress)


def _fill_in(draft: Folder, settings: Settings, progress: Progress) -> None:
    """Add what format 1 lacked: the recipe's weights, and the sizes that its ink tells."""
    from indexer.segmentation.foreground import unpack_ink
    from indexer.segmentation.size import diameter

    latest = settings.with_latest_recipe()
    unscaled = min(latest.recipe.detail, UNSCALED_SIDE)
    with draft.write() as catalogue:
        catalogue.set_blob("weights", latest.weights)
        ids = [item for (item,) in catalogue.columns("id")]
        for span in spans(len(ids), BATCH * BATCHES_A_COMMIT):
            inks = {n: unpack_ink(s.ink) for n, s in catalogue.sound_shapes(ids[span]).items()}
            known = {n: ink for n, ink in inks.items() if max(ink.shape) < unscaled}
            catalogue.change({n: {"size": diameter(ink)} for n, ink in known.items()})
            progress("Upgrading", span.stop, len(ids))


@contextmanager
def _resettled(
    draft: Folder, settings: Settings, workers: Workers, progress: Progress
) -> Iterator[None]:
    with draft.write() as catalogue:
        old, catalogue.settings = _stored(catalogue), settings
        catalogue.start_afresh()
    yield
    complete(draft, workers, progress)
    same_file = not old.is_fitted and old.weights_from == settings.weights_from
    if old.has_own_weights and old.weights and not (settings.is_fitted or same_file):
        file = _set_aside(old, draft.catalogue.parent)
        why = ", which do not suit this release's recipe," if old.is_outdated else ""
        _say(f"the index's own weights{why} give way to others, and are kept as {file}")


def _set_aside(settings: Settings, place: Path) -> Path:
    """Keep the weights in a file, and never in place of others that were kept before."""
    weights, file, number = settings.weights_file, place / f"{SET_ASIDE}.npz", 1
    while file.exists() and file.read_bytes() != weights.to_bytes():
        number += 1
        file = place / f"{SET_ASIDE}-{number}.npz"
    weights.write(file)
    return file


def _stored(catalogue: "Catalogue") -> Settings:
    """The settings, even if their weights are damaged. They then have none."""
    return Settings(**catalogue.get("settings"), weights=catalogue.blob("weights") or b"")


def _remade(settings: Settings, shapes: dict[int, StoredShape]) -> dict[int, StoredShape]:
    from indexer.pipeline.extraction import stored_shape
    from indexer.segmentation.foreground import unpack_ink

    return {item: stored_shape(unpack_ink(shape.ink), settings) for item, shape in shapes.items()}


def _say(message: str) -> None:
    logging.getLogger("shapemover").info(message)
