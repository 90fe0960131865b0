"""Images added to an index, labelled or removed one by one."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from indexer.errors import InvalidInputError, NoShapeError, check_count
from indexer.pipeline.auto.choice import Sampled, choose
from indexer.pipeline.extraction import item_of, items_in, listed, naming, settle, stored_shape
from indexer.pipeline.moves import IndexedFile, followed_renames, paired
from indexer.pipeline.parts import PageParts
from indexer.pipeline.plan import SOURCE_COLUMNS
from indexer.pipeline.refresh import refresh
from indexer.pipeline.succession import exchange, reunite_pages
from indexer.reading.decode import ImageLike, decode
from indexer.region import WHOLE, on_pages
from indexer.shapes.settings import SPLITS, Settings
from indexer.sources.folder_labels import as_label, folder_label
from indexer.sources.options import Options
from indexer.sources.scan import file_status, would_list
from indexer.sources.sizes import page_count
from indexer.store.catalogue import Catalogue
from indexer.store.folder import Folder
from indexer.store.records import ID_LIMIT, Ids, Item, Member, Origin, StoredShape, digest_of

Names = Sequence[str | None] | None
Extracted = list[tuple[Item, StoredShape]]
"""The items of one image or file. There is at least one."""


def create(
    folder: Folder, asked: dict[str, Any], images: Iterable[ImageLike], labels: Names, groups: Names
) -> None:
    """Make an index without a source, choosing from `images` any settings not `asked`."""
    Settings.asked(**asked)  # a bad one is refused before anything is made
    given, options = listed(images), Options()
    with folder.locked():
        if folder.catalogue.exists():
            raise InvalidInputError(f"{folder.path} is an index already: open it, and use add()")
        mixed = np.random.RandomState(0).permutation(len(given))
        choice, sample = choose(asked, (Sampled(decode(given[at])) for at in mixed))
        wanted = Settings.asked(**(choice.applied_to(asked) if choice else asked))
        settings = settle(wanted, items_in(sample, wanted))
        if settings is None:
            raise NoShapeError("no shape found in any of the images")
        new = _items(given, labels, groups, settings, options, None)
        with folder.drafted() as draft, draft.create() as catalogue:
            catalogue.settings, catalogue.options = settings, options
            _insert(catalogue, new)
        refresh(folder)


def add(folder: Folder, images: Iterable[ImageLike], labels: Names, groups: Names) -> list[str]:
    """Add all of `images`, or none if one is bad. Return their paths in the index.

    A file that a scan of the source would index is stored as the scan would store it.
    Anything else is named `added/...`, and no scan removes it.
    """
    with folder.locked():
        with folder.read() as catalogue:
            settings, options = catalogue.settings, catalogue.options
        source = folder.source(options)
        new = _items(listed(images), labels, groups, settings, options, source)
        with folder.write() as catalogue:
            if source:
                _follow_renames(
                    catalogue, [items[0][0] for items in new if items[0][0].stamp], source
                )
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


def set_own(folder: Folder, given: Ids, *, postponing: bool, **values: str | None) -> int:
    """Set `own_label` or `own_group` of all these items, or of none if an id is unknown."""
    with folder.locked():
        with folder.write() as catalogue:
            ids = known_ids(catalogue, given)
            catalogue.change(dict.fromkeys(ids, values))
        refresh(folder, postponing=postponing)
    return len(ids)


def known_ids(catalogue: Catalogue, given: Ids) -> set[int]:
    """The ids of some items, all of which must be indexed."""
    several = given if isinstance(given, Iterable) else [given]
    ids = {check_count("an id", i.id if isinstance(i, Member) else i) for i in several}
    if unknown := ids - catalogue.items("id", [i for i in ids if i < ID_LIMIT]).keys():
        raise InvalidInputError(f"no indexed image has the id {min(unknown)}")
    return ids


def given_name(name: object) -> str | None:
    """Any value as a label or group; None if it is blank, or NaN as in a data frame."""
    missing = name is None or (isinstance(name, float) and math.isnan(name))
    return None if missing or not str(name).strip() else as_label(str(name))


def _items(
    images: list[ImageLike],
    labels: Names,
    groups: Names,
    settings: Settings,
    options: Options,
    source: Path | None,
) -> list[Extracted]:
    labels, groups = _names("labels", labels, len(images)), _names("groups", groups, len(images))
    new = []
    for position, (image, label, group) in enumerate(zip(images, labels, groups, strict=True)):
        with naming(image, position):
            found = _extracted(image, settings, options, source)
        own: dict[str, Any] = {"own_label": label, "own_group": group}
        new.append(
            [(i if i.origin == Origin.ALTERNATIVE else i._replace(**own), s) for i, s in found]
        )
    return new


def _names(what: str, names: Names, size: int) -> list[str | None]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    given: list[object] = list(names) if several and names is not None else [names] * size
    if len(given) != size:
        raise InvalidInputError(f"{size} images need {size} {what}, not {len(given)}")
    return list(map(given_name, given))


def _extracted(
    image: ImageLike, settings: Settings, options: Options, source: Path | None
) -> Extracted:
    """The items of every page of an image, named and labelled as far as its file tells."""
    file = Path(image).absolute() if isinstance(image, str | os.PathLike) else None
    file = file and file.parent.resolve() / file.name
    path = (
        file.relative_to(source).as_posix() if file and source in file.parents and source else None
    )
    in_source = bool(source and path and would_list(source, path, exclude=options.exclude))
    found, blank = [], None
    for region in on_pages([WHOLE], page_count(file) if file else 1):
        page = decode(image, page=region.page, max_pixels=options.max_pixels)
        try:
            parts = PageParts(page, settings).parts(region, maybe_cut_out=not in_source)
        except NoShapeError as error:
            blank = error
        else:
            found += [(item_of("", b"", page, part), part.foreground.ink) for part in parts]
    if blank and not found:
        raise blank
    # An image in memory is known by its ink, whatever a compressor would make of that.
    digest = digest_of(
        file or b"".join(repr(ink.shape).encode() + ink.tobytes() for _, ink in found)
    )
    facts: dict[str, Any] = {"path": f"added/{file.name if file else digest.hex()[:12]}"}
    if in_source and file and path:
        size, stamp = file_status(file.stat())
        split = SPLITS.get(settings.split)
        by_folder = not options.labels and (split is None or split.labelled)
        label = folder_label(path, options.label_level) if by_folder else None
        facts = {"path": path, "source_label": label, "file_size": size, "stamp": stamp}
    items = [item._replace(digest=digest, **facts) for item, _ in found]
    return [
        (
            item._replace(source_label=item.inner_label or item.source_label, meta=item.inner_meta),
            stored_shape(ink, settings),
        )
        for item, (_, ink) in zip(items, found, strict=True)
    ]


def _follow_renames(catalogue: Catalogue, items: list[Item], source: Path) -> None:
    """Give its present path to each indexed file that has been renamed to one of `items`."""
    indexed = {old.path for old in catalogue.items("path", [item.path for item in items]).values()}
    unknown = {item.path: item.digest for item in items if item.path not in indexed}
    missing = {
        number: old
        for number, old in catalogue.items("digest", list(unknown.values())).items()
        if old.stamp is not None and not (source / old.path).exists()
    }
    homes = paired({IndexedFile(old.path, old.digest) for old in missing.values()}, unknown)
    steps = {file.path: home for file, home in homes.items()}
    catalogue.rewrite(
        {n: old._replace(path=steps[old.path]) for n, old in missing.items() if old.path in steps}
    )
    if steps and catalogue.options.labels:
        catalogue.renames = followed_renames(catalogue.renames, steps)


def _insert(catalogue: Catalogue, new: list[Extracted]) -> list[str]:
    """A file of the source takes the place of its old items, and keeps what is said of them. Any
    other image, and a file whose regions a label file gives, gets a name of its own."""
    scanned: dict[str, dict[int, Item]] = defaultdict(dict)
    in_source = [items[0][0].path for items in new if items[0][0].stamp is not None]
    for number, old in catalogue.items("path", in_source).items():
        if old.stamp is not None:
            scanned[old.path][number] = old
    free_name, by_label_file = _free_names(catalogue), catalogue.options.labels
    stored: dict[tuple[str, bool], Extracted] = {}
    replaced: dict[int, Item] = {}
    paths = []
    for items in new:
        first = items[0][0]
        before = scanned[first.path]
        if first.stamp is None or any(i.region.box and not i.origin for i in before.values()):
            name = free_name(f"added/{Path(first.path).name}")
            facts: dict[str, Any] = {
                "path": name,
                "file_size": None,
                "stamp": None,
            }
            items = [(i._replace(**facts, source_label=i.inner_label), shape) for i, shape in items]
        else:
            catalogue.clear_skipped(first.path)
            replaced |= before
            said = {
                old.region.page: {name: getattr(old, name) for name in SOURCE_COLUMNS}
                for old in before.values()
                if by_label_file
            }
            items = [(i._replace(**said.get(i.region.page, {})), shape) for i, shape in items]
        first = items[0][0]
        stored[first.path, first.stamp is None] = items
        paths.append(first.path)
    exchange(catalogue, replaced, list(chain(*stored.values())))
    if any(old.region.page for old in replaced.values()):
        reunite_pages(catalogue)
    return paths


def _free_names(catalogue: Catalogue) -> Callable[[str], str]:
    """A function that gives a name, or else `name~2` and so on: one that no item has."""
    taken = set(catalogue.paths_from("added/"))
    last_tried: dict[str, int] = {}

    def free_name(wanted: str) -> str:
        name = wanted
        while name in taken:
            last_tried[wanted] = last_tried.get(wanted, 1) + 1
            name = f"{wanted}~{last_tried[wanted]}"
        taken.add(name)
        return name

    return free_name
