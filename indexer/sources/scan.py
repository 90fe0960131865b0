"""List the images under a folder, at about the cost of `os.scandir` and one `stat` a file."""

import fnmatch
import os
import re
import stat
import unicodedata
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from indexer.errors import SourceError
from indexer.reading.formats import IMAGE_SUFFIXES, TABLE_SUFFIXES, UNREADABLE_SUFFIXES
from indexer.runtime.filesystem import identity

_SUFFIXES = IMAGE_SUFFIXES | UNREADABLE_SUFFIXES
LABEL_FILE = ".label"
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "$Recycle.Bin", "System Volume Information"}
_JUNCTION = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT, which `stat` defines only on Windows
_GLOB_TOKEN = re.compile(r"\*+|\[!?+\]?+[^\]]*\]|.", re.DOTALL)
_ANY_FOLDERS = "(?:[^/]+/)*"


@dataclass(frozen=True)
class Listing:
    """What a source holds. Paths are relative to it, with "/", in sorted order.

    files: each image's `file_status`. Undecodable bytes in a path are surrogate escapes.
    unreadable: the cause for each folder, file or link that could not be looked at. Whatever was
        known to be at or under such a path may still be there.
    folder_labels: the text of each folder's LABEL_FILE, which stands for the folder's name.
    """

    files: dict[str, tuple[int, int]]
    unreadable: dict[str, str]
    folder_labels: dict[str, str]

    def hides(self, path: str) -> bool:
        """Whether a path is, or lies in, something that could not be read."""
        while self.unreadable and path:
            if path in self.unreadable:
                return True
            path = path.rpartition("/")[0]
        return False


def scan(source: Path, *, exclude: Sequence[str] = (), skip: Collection[Path] = ()) -> Listing:
    """List the image files under `source`, following links and leaving out what is hidden.

    exclude: glob patterns, each for a name at any depth or, if it holds a "/", a relative path.
    skip: folders to leave out by whatever path they are reached. They need not exist.
    """
    try:
        os.scandir(source).close()
    except FileNotFoundError:
        raise SourceError(f"the folder {source} does not exist") from None
    except NotADirectoryError:
        raise SourceError(f"{source} is not a folder") from None
    except OSError as error:
        raise SourceError(f"cannot read the folder {source}: {_cause(error)}") from None
    return _Walk(source, exclude, skip).run()


def would_list(source: Path, path: str, *, exclude: Sequence[str] = ()) -> bool:
    """Whether the names in a relative path let `scan` list its file."""
    excluded, names = _compile_patterns(exclude, source), path.split("/")
    folders = ["/".join(names[:depth]) for depth in range(1, len(names))]
    steps = [path, *folders, *(f"{folder}/" for folder in folders)]
    return (
        (_is_image(names[-1]) or _is_outline(str(source / path)))
        and not any(map(_is_hidden, names))
        and not (excluded and any(map(excluded, steps)))
    )


def file_status(status: os.stat_result) -> tuple[int, int]:
    """A file's size, and a stamp that changes with it.

    The change time counts too: a file renamed or copied over another can bring along the same size
    and modification time. Windows gives the time of creation in its place, and a file renamed over
    another inherits even that, so there the file's number counts as well.
    """
    number = status.st_ino if hasattr(status, "st_file_attributes") else 0
    return status.st_size, (status.st_mtime_ns + status.st_ctime_ns + number) % 2**63


class _Walk:
    """One pass over a source. Links to folders wait their turn, so that real paths come first."""

    def __init__(self, source: Path, exclude: Sequence[str], skip: Collection[Path]) -> None:
        self.source = source
        self.excluded = _compile_patterns(exclude, source)
        self.skipped = _identities(skip)
        self.above_source = _identities(source.resolve().parents)
        self.listed: set[Hashable] = set()
        self.folders = [""]
        self.links: deque[str] = deque()
        self.files: list[tuple[str, tuple[int, int]]] = []
        self.unreadable: dict[str, str] = {}
        self.folder_labels: dict[str, str] = {}

    def run(self) -> Listing:
        while self.folders or self.links:
            linked = not self.folders
            folder = self.links.popleft() if linked else self.folders.pop()
            try:
                if self._is_new(folder) and not (linked and self._leads_back(folder)):
                    self._list(folder)
            except OSError as error:
                if not folder:
                    raise SourceError(
                        f"cannot read the folder {self.source}: {_cause(error)}"
                    ) from None
                self.unreadable[folder] = _cause(error)
        self.files.sort(key=itemgetter(0))
        return Listing(dict(self.files), dict(sorted(self.unreadable.items())), self.folder_labels)

    def _is_new(self, folder: str) -> bool:
        found = identity(self.source / folder)
        return found not in self.listed and not (folder and found in self.skipped)

    def _leads_back(self, link: str) -> bool:
        """Whether a link leads above itself or the source, or into a skipped folder."""
        path = self.source / link
        target = path.resolve()
        return (
            identity(target) in self.above_source
            or path.parent.resolve().is_relative_to(target)
            or not self.skipped.isdisjoint(_identities(target.parents))
        )

    def _list(self, folder: str) -> None:
        self.listed.add(identity(self.source / folder))
        prefix = f"{folder}/" if folder else ""
        excluded, add_file = self.excluded, self.files.append
        folders: list[str] = []
        links: list[str] = []
        with os.scandir(self.source / folder) as entries:
            for entry in entries:
                name = entry.name
                path = prefix + name
                if _is_hidden(name) or (excluded and excluded(path)):
                    if name == LABEL_FILE and entry.is_file():
                        self.folder_labels[folder] = (
                            Path(entry).read_text("utf-8", "replace").strip()
                        )
                    continue
                is_image = _is_image(name) or _is_outline(os.fspath(entry))
                try:
                    # A dangling link may stand for a folder on a drive that is not mounted.
                    if not (is_image or entry.is_symlink() or entry.is_dir()):
                        continue
                    status = entry.stat()
                    if not status.st_ino:  # Windows' listing lacks it, and its times can lag
                        status = Path(entry).stat()
                except OSError as error:
                    if not (excluded and excluded(f"{path}/")):
                        self.unreadable[path] = _cause(error)
                    continue
                if is_image and stat.S_ISREG(status.st_mode):
                    add_file((path, file_status(status)))
                elif stat.S_ISDIR(status.st_mode) and not (excluded and excluded(f"{path}/")):
                    (links if _is_link(entry) else folders).append(path)
        # Sorted, so that of two links to one folder the same one wins every time.
        self.folders += sorted(folders, reverse=True)
        self.links += sorted(links)


def _is_hidden(name: str) -> bool:
    return name[0] == "." or name in _SYSTEM_FOLDERS


def _is_link(entry: os.DirEntry[str]) -> bool:
    """To Python, a junction of Windows is no symbolic link, but it leads elsewhere as one does."""
    tag = getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0)
    return entry.is_symlink() or tag == _JUNCTION


def _is_image(name: str) -> bool:
    return name[name.rfind(".") :].lower() in _SUFFIXES


def _is_outline(file: str) -> bool:
    """A table is looked into, since most hold labels or notes."""
    if file[file.rfind(".") :].lower() not in TABLE_SUFFIXES:
        return False
    from indexer.reading.coordinates import holds_outline

    return holds_outline(file)


def _cause(error: OSError) -> str:
    if isinstance(error, FileNotFoundError) and Path(error.filename).is_symlink():
        return "the link's target is missing"
    return (error.strerror or str(error)).lower()


def _identities(folders: Iterable[Path]) -> set[Hashable]:
    """The identities of those of `folders` that exist."""
    found = set()
    for folder in folders:
        with suppress(OSError):
            found.add(identity(folder))
    return found


def _compile_patterns(patterns: Sequence[str], source: Path) -> Callable[[str], object] | None:
    """A test of relative paths, in which a closing "/" marks a folder."""
    expressions = {
        _translate(unicodedata.normalize(form, _within(pattern, source)))
        for pattern in patterns
        if pattern.strip("./")
        for form in ("NFC", "NFD")
    }
    return re.compile("|".join(expressions)).fullmatch if expressions else None


def _within(pattern: str, source: Path) -> str:
    """`pattern` without the path of the source, which a shell's completion puts in front."""
    pattern = pattern.replace(os.sep, "/")
    parts = pattern.split("/")
    rooted = parts[0] in ("", ".", "..", Path(pattern).drive)
    if not rooted and os.path.lexists(source / parts[0]):
        return pattern
    for depth in range(1, len(parts)):
        head = "/".join(parts[:depth])
        if head and identity(source) in _identities([Path(f"{head}/")]):  # `C:` is not `C:/`
            return "/" + "/".join(parts[depth:])
    return pattern


def _translate(pattern: str) -> str:
    """The regular expression of a glob. Each part also stands for itself, brackets and all."""
    expression = "" if "/" in pattern.rstrip("/") else _ANY_FOLDERS
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    for position, part in enumerate(parts, start=1):
        last = position == len(parts)
        if part == "**" and not last:
            expression += _ANY_FOLDERS
            continue
        glob = "".join(map(_translate_token, _GLOB_TOKEN.findall(part)))
        expression += f"(?=[^/])(?:{re.escape(part)}|{glob})" + ("" if last else "/")
    return expression + "/" * pattern.endswith("/")


def _translate_token(token: str) -> str:
    if token.startswith("*"):
        return "[^/]*"
    return "(?!/)" + fnmatch.translate(token)[:-2]  # without its end anchor
