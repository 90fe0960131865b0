"""Where the content of each indexed file is now, and whether the folder is the right one at all."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from indexer.errors import SourceError
from indexer.pipeline.untouched import Remainder
from indexer.runtime.progress import Progress
from indexer.sources.scan import Listing
from indexer.store.records import digest_of

if TYPE_CHECKING:
    from indexer.store.catalogue import Catalogue

REPORT_EVERY = 256


class IndexedFile(NamedTuple):
    """A file as it was when it was indexed."""

    path: str
    digest: bytes


@dataclass
class Moves:
    """What became of the indexed files whose size or stamp is not as it was.

    now: by the id of each of their items, the path that holds that content, or None if none does.
    renames: the present path for each former one that is no file now.
    lost, total: the indexed files whose content is nowhere, and how many there were in all.
    """

    now: dict[int, str | None] = field(default_factory=dict)
    renames: dict[str, str] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)
    total: int = 0


def find_moves(
    source: Path, listing: Listing, rest: Remainder, catalogue: "Catalogue", progress: Progress
) -> Moves:
    """Follow each file by its content. Only a file of a missing one's size is hashed."""
    files, moves = listing.files, Moves()
    in_place: set[str] = set()
    displaced: dict[IndexedFile, list[int]] = defaultdict(list)
    sizes = set()
    names = ("id", "path", "file_size", "stamp", "digest")
    for item, path, size, stamp, digest in catalogue.columns(*names, having="stamp", ids=rest.ids):
        if files.get(path) == (size, stamp):
            in_place.add(path)
        elif not listing.hides(path):
            displaced[IndexedFile(path, digest)].append(item)
            sizes.add(size)

    unknown = (path for path in rest.files if path not in in_place) if displaced else ()
    digests = _digests(source, [path for path in unknown if files[path][0] in sizes], progress)
    homes = paired(displaced, digests)
    for file, items in displaced.items():
        moves.now |= dict.fromkeys(items, homes.get(file))
    moves.lost = [file.path for file in displaced if file not in homes]
    moves.total = len(files) - len(rest.files.keys() - in_place) + len(displaced)

    steps = {file.path: home for file, home in homes.items() if home != file.path}
    followed = followed_renames(catalogue.renames, steps)
    moves.renames = {former: now for former, now in followed.items() if former not in files}
    return moves


def followed_renames(renames: dict[str, str], steps: dict[str, str]) -> dict[str, str]:
    """Earlier renames, brought up to date with some more."""
    return {former: steps.get(present, present) for former, present in renames.items()} | steps


def refuse_losses(
    source: Path, listing: Listing, moves: Moves, *, same_place: bool, old_exists: bool
) -> None:
    """Raise if the folder does not look like the indexed one.

    In the same place, one indexed image is proof enough, and so are all the indexed names. A folder
    elsewhere passes if it holds every indexed image, or most of them and the old folder is gone.
    """
    files, lost, total = listing.files, len(moves.lost), moves.total
    if same_place:
        passes = lost < total or all(path in files and files[path][0] for path in moves.lost)
    else:
        passes = not lost or (not old_exists and 2 * lost < total)
    if not passes:
        state = f"lacks {lost:,} of the {total:,} indexed files" if files else "holds no images"
        raise SourceError(
            f"{source} {state}, so nothing was changed: add --prune to drop them from "
            "the index, or choose another --index"
        )


def _digests(source: Path, paths: list[str], progress: Progress) -> dict[str, bytes]:
    digests = {}
    for done, path in enumerate(paths, 1):
        with suppress(OSError):  # reading it as an image will give the cause
            digests[path] = digest_of(source / path)
        if done % REPORT_EVERY == 0:
            progress("Comparing files", done, len(paths))
    return digests


def paired(missing: Iterable[IndexedFile], digests: dict[str, bytes]) -> dict[IndexedFile, str]:
    """Give each missing file a path of its own that has its content.

    Among identical files, the same path goes first, then the same name in another folder.
    """
    homes: dict[IndexedFile, str] = {}
    free = dict(digests)
    likenesses: list[Callable[[str], str]] = [str, lambda p: p.rpartition("/")[2], lambda p: ""]
    for likeness in likenesses:
        alike = defaultdict(list)
        for path, digest in reversed(free.items()):
            alike[likeness(path), digest].append(path)
        for file in sorted(file for file in missing if file not in homes):
            if paths := alike.get((likeness(file.path), file.digest)):
                homes[file] = paths.pop()
                del free[homes[file]]
    return homes
