"""Which image a label file means by a name, however the name is spelled."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from indexer.reading.formats import IMAGE_SUFFIXES, TABLE_SUFFIXES, UNREADABLE_SUFFIXES

_SUFFIXES = IMAGE_SUFFIXES | TABLE_SUFFIXES | UNREADABLE_SUFFIXES
_ABSOLUTE = re.compile(r"/|~/|[A-Za-z]:/")
_EXAMPLES = 3  # how many of the images that fit an ambiguous name are shown
INVISIBLE = " \u200b\u200e\u200f\u202a\u202c\ufeff"  # what copying and pasting leaves around text


def has_image_suffix(name: str) -> bool:
    """Whether `name` is written like the name of an image file."""
    return name[name.rfind(".") :].lower() in _SUFFIXES


def only_image(name: str, found: list[str]) -> str:
    """The one image that was `found` for a name. Raises ValueError for none or several."""
    if not name:
        raise ValueError("no image is named")
    if not found:
        raise ValueError(f"no image matches {name!r}")
    if len(found) > 1:
        examples = ", ".join(map(repr, found[:_EXAMPLES])) + ", ..." * (len(found) > _EXAMPLES)
        raise ValueError(f"{name!r} is ambiguous: it fits {examples}; give the full path")
    return found[0]


class ImageFinder:
    """Looks names up among the relative `paths` of a source, strictest reading first.

    Tables for the looser readings are built on first need, so an exact file pays for none.
    `former` paths, which images had before they were renamed, are found as well.
    """

    def __init__(
        self, paths: Collection[str], source: Path, label_folder: Path, former: Collection[str] = ()
    ) -> None:
        self.source, self._former = source, former
        hashed = not (former or isinstance(paths, list | tuple))
        self.paths = paths if hashed else dict.fromkeys([*paths, *former])
        self._roots = {_tidy(str(source.absolute())), _tidy(str(source.resolve()))}
        self._label_folder = _tidy(str(label_folder.resolve()))
        self._former_root: str | None = None
        self._tables: dict[int, dict[str, list[str]]] = {}
        self._answers: dict[tuple[str, bool], list[str]] = {}

    def find(self, name: str) -> list[str]:
        """The images that fit `name` best: none, one, or several if it is ambiguous."""
        if name in self.paths:
            return [name]
        name = _tidy(name)
        readings = [name, *self._without_root(name)]
        for reading in readings:
            if reading in self.paths:
                return [reading]
        if "/" in name or has_image_suffix(name):
            for reading in readings:
                if found := self._ending_in(reading, whole=True):
                    return found
        return self._ending_in(name, whole=False)

    def file(self, path: str) -> Path:
        """Where an image that was found is now."""
        renamed = self._former if isinstance(self._former, Mapping) else {}
        return self.source / renamed.get(path, path)

    def former_root_notice(self, root: str) -> str:
        """What to say of the guess that `adopt_former_root` returned."""
        return f"{root!r} does not exist, and is taken to mean {self.source}"

    def resembles(self, name: str) -> list[str]:
        """Like `find`, but content with any folders in front of an image's path."""
        return self.find(name) or self._split_root(_tidy(name))[1]

    def adopt_former_root(self, names: Iterable[str]) -> str | None:
        """Take the folder that `names` start with for the source, if it may have been moved.

        A file that lists `train/1.png` must not label `test/1.png`. So the folder has to be the
        only one that fits, and either have the source's name or be absolute and gone. Returns it
        in the second case, which is a guess that the user should hear of.
        """
        roots = set()
        local = False
        for name in names:
            if name in self.paths:
                local = True
            elif not self.find(name):
                roots.add(self._split_root(_tidy(name))[0])
            elif _tidy(name).startswith(self._root_tails):
                return None
            else:
                local = True
        roots.discard("")
        source_names = {_fold(posixpath.basename(root)) for root in self._roots}
        namesakes = {root for root in roots if _fold(posixpath.basename(root)) in source_names}
        if len(namesakes) == 1:
            self._former_root = namesakes.pop()
        elif len(roots) == 1 and not local:
            root = roots.pop()
            if _ABSOLUTE.match(root) and not posixpath.exists(root):
                self._former_root = root
                return root
        return None

    @cached_property
    def _root_tails(self) -> tuple[str, ...]:
        """The source's path and each ending of it: "/a/b/", "a/b/", "b/"."""
        split = [root.split("/") for root in self._roots]
        tails = {"/".join(parts[i:]) + "/" for parts in split for i in range(len(parts))}
        return tuple(sorted(tails, key=len, reverse=True))

    def _without_root(self, name: str) -> list[str]:
        """The paths within the source that `name` gives, read from elsewhere."""
        from_file = posixpath.normpath(posixpath.join(self._label_folder, name))
        found = [from_file[len(r) + 1 :] for r in self._roots if from_file.startswith(f"{r}/")]
        found += [name[len(tail) :] for tail in self._root_tails if name.startswith(tail)]
        if self._former_root and name.startswith(f"{self._former_root}/"):
            found.append(name[len(self._former_root) + 1 :])
        return found

    def _split_root(self, name: str) -> tuple[str, list[str]]:
        """The shortest folder that leaves an image's path when taken off `name`, and the image."""
        parts = name.split("/")
        for cut in range(1, len(parts)):
            rest = "/".join(parts[cut:])
            if found := [rest] if rest in self.paths else self._ending_in(rest, whole=True):
                return "/".join(parts[:cut]), found
        return "", []

    @cached_property
    def _depth(self) -> int:
        return 1 + max((path.count("/") for path in self.paths), default=0)

    def _ending_in(self, name: str, *, whole: bool) -> list[str]:
        """Paths that end in `name`, or are it, but for letter case, normal form or a suffix."""
        if (name, whole) not in self._answers:  # thousands of folders may each hold a "1.png"
            self._answers[name, whole] = self._look_up(name, whole=whole)
        return self._answers[name, whole]

    def _look_up(self, name: str, *, whole: bool) -> list[str]:
        depth = name.count("/") + 1
        if depth > self._depth:
            return []
        if depth not in self._tables:
            table = self._tables[depth] = defaultdict(list)
            for path in self.paths:
                table[_fold(_stem(_tail(path, depth)))].append(path)
        found = self._tables[depth].get(_fold(_stem(name)), [])
        if whole:
            found = [path for path in found if path.count("/") + 1 == depth]
        with_suffix = has_image_suffix(name)
        for spell in (str, _compose, _fold):
            wanted = spell(name)
            tails = (_tail(path, depth) for path in found)
            same = [
                path
                for path, tail in zip(found, tails, strict=True)
                if spell(tail if with_suffix else _stem(tail)) == wanted
            ]
            if same:
                return [path for path in same if path not in self._former] or same
        return []


def _tidy(name: str) -> str:
    return posixpath.normpath(name.strip(INVISIBLE).replace("\\", "/"))


def _tail(path: str, depth: int) -> str:
    return "/".join(path.rsplit("/", depth)[-depth:])


def _stem(name: str) -> str:
    return name[: name.rfind(".")] if has_image_suffix(name) else name


def _compose(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _fold(text: str) -> str:
    return _compose(_compose(text).casefold())
