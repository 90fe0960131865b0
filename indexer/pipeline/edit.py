"""Images added to an index, or removed from it, one by one."""

import math
import os
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from indexer.errors import InvalidInputError, NoShapeError
from indexer.pipeline.extraction import foreground_of, listed, naming, settle, stored_shape
from indexer.pipeline.refresh import refresh
from indexer.reading.decode import ImageLike, decode
from indexer.shapes.settings import Settings
from indexer.sources.labels import as_label, folder_label
from indexer.sources.options import Options
from indexer.sources.scan import file_status, would_list
from indexer.store.catalogue import Catalogue, transaction
from indexer.store.folder import Folder
from indexer.store.records import Item, StoredShape, digest_of

Names = Sequence[str | None] | None


def create(
    folder: Folder, asked: Settings, images: Iterable[ImageLike], labels: Names, groups: Names
) -> None:
    """Make an index without a source, choosing its settings from `images`."""
    given, options = listed(images), Options()
    with folder.locked():
        if folder.catalogue.exists():
            raise InvalidInputError(f"{folder.path} is an index already: open it, and use add()")
        mixed = np.random.RandomState(0).permutation(len(given))
        settings = settle(asked, (decode(given[at]) for at in mixed))
        if settings is None:
            raise NoShapeError("no shape found in any of the images")
        new = _items(given, labels, groups, settings, options, None)
        with folder.drafted() as draft, transaction(draft, create=True) as catalogue:
            catalogue.settings, catalogue.options = settings, options
            _insert(catalogue, new)
        refresh(folder)


def add(folder: Folder, images: Iterable[ImageLike], labels: Names, groups: Names) -> list[str]:
    """Add all of `images`, or none if one is bad. Return their paths in the index.

    A file that a scan of the source would index whole is stored as the scan would store it.
    Anything else is named `added/...`, and no scan removes it.
    """
    with folder.locked():
        with folder.read() as catalogue:
            settings, options = catalogue.settings, catalogue.options
        new = _items(listed(images), labels, groups, settings, options, folder.source(options))
        with folder.write() as catalogue:
            paths = _insert(catalogue, new)
        refresh(folder)
    return paths


def remove(folder: Folder, paths: Sequence[str]) -> int:
    """Remove every item of these paths, or none if a path is unknown. Return how many went."""
    for path in paths:
        try:
            path.encode(errors="surrogateescape")
        except UnicodeEncodeError:
            raise InvalidInputError(f"{path!a} is not in the index") from None
    with folder.locked():
        with folder.write() as catalogue:
            found = catalogue.items("path", paths)
            if unknown := set(paths) - {item.path for item in found.values()}:
                raise InvalidInputError(f"{min(unknown)} is not in the index")
            catalogue.remove(list(found))
        refresh(folder)
    return len(found)


def _items(
    images: list[ImageLike],
    labels: Names,
    groups: Names,
    settings: Settings,
    options: Options,
    source: Path | None,
) -> list[tuple[Item, StoredShape]]:
    labels, groups = _names("labels", labels, len(images)), _names("groups", groups, len(images))
    new = []
    for position, (image, label, group) in enumerate(zip(images, labels, groups, strict=True)):
        with naming(image, position):
            item, shape = _extracted(image, settings, options, source)
        if label is not None or group is not None:
            item = item._replace(label=label or item.label, group=group, own_label=True)
        new.append((item, shape))
    return new


def _names(what: str, names: Names, size: int) -> list[str | None]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    given: list[object] = list(names) if several and names is not None else [names] * size
    if len(given) != size:
        raise InvalidInputError(f"{size} images need {size} {what}, not {len(given)}")
    return [None if _is_missing(name) else as_label(str(name)) or None for name in given]


def _is_missing(name: object) -> bool:
    """NaN is how a data frame marks an empty cell."""
    return name is None or (isinstance(name, float) and math.isnan(name))


def _extracted(
    image: ImageLike, settings: Settings, options: Options, source: Path | None
) -> tuple[Item, StoredShape]:
    picture = decode(image, max_pixels=options.max_pixels)
    ink = foreground_of(picture, settings).ink
    shape = stored_shape(ink, settings)
    digest = digest_of(repr(ink.shape).encode() + ink.tobytes())  # whatever the compressor does
    item = Item(
        f"added/{digest.hex()[:12]}", None, None, None, digest, picture.width, picture.height
    )
    if not isinstance(image, str | os.PathLike):
        return item, shape
    file = Path(image).absolute()
    file = file.parent.resolve() / file.name
    item = item._replace(path=f"added/{file.name}", digest=digest_of(file))
    path = file.relative_to(source).as_posix() if source and file.is_relative_to(source) else None
    if source and path and would_list(source, path, exclude=options.exclude):
        size, stamp = file_status(file.stat())
        label = None if options.labels else folder_label(path, options.label_level)
        item = item._replace(path=path, label=label, size=size, stamp=stamp)
    return item, shape


def _insert(catalogue: Catalogue, new: list[tuple[Item, StoredShape]]) -> list[str]:
    """A file of the source replaces its old entry, whose label and group it keeps unless it has
    its own. Any other image, and a page that is indexed by regions, gets a name of its own."""
    paths = []
    for item, shape in new:
        same = catalogue.items("path", [item.path])
        scanned = {i: old for i, old in same.items() if old.stamp is not None}
        whole = {i: old for i, old in scanned.items() if old.box is None}
        if item.stamp is not None and scanned and not whole:
            item = item._replace(path=f"added/{Path(item.path).name}", size=None, stamp=None)
            same = catalogue.items("path", [item.path])
        if item.stamp is not None:
            for old in whole.values():
                item = item._replace(
                    label=item.label if item.own_label and item.label else old.label,
                    group=item.group or old.group,
                    own_label=item.own_label or old.own_label,
                )
            catalogue.remove(list(whole))
            catalogue.clear_skipped(item.path)
        elif same:
            names = (f"{item.path}~{number}" for number in count(2))
            item = item._replace(path=next(n for n in names if not catalogue.items("path", [n])))
        catalogue.add([(item, shape)])
        paths.append(item.path)
    return paths
