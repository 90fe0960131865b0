"""Read an annotation file, or a folder of them, into entries."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from indexer.errors import LabelFileError
from indexer.reading.formats import IMAGE_SUFFIXES
from indexer.region import Region
from indexer.sources import sizes
from indexer.sources.annotations import files
from indexer.sources.annotations.annotation import (
    LEVELS,
    MALFORMED,
    AnnotatedImage,
    Annotation,
    value_for,
)
from indexer.sources.annotations.formats import (
    ANNOTATION_FORMATS,
    AnnotationFormat,
    format_of,
    refusal,
)
from indexer.sources.annotations.placing import cause, find_image, regions
from indexer.sources.entry import Entry, LabelTable, Problem, merge_entries, meta_text, tidy_text
from indexer.sources.label_headings import plain_heading
from indexer.sources.label_paths import ImageFinder

_UNKNOWN = "it is in no known annotation format; export COCO, PAGE XML, ALTO or a CSV table"
_NONE = "it holds none (for the regions of PAGE XML or ALTO, add --label-column region)"
_SAMPLED_FILES = 20  # of a folder without annotation files, to name what it holds


def read_annotations(
    place: Path, finder: ImageFinder, column: str | None, text: str | None = None
) -> LabelTable | None:
    """The entries of a file or folder; None if it is text in no annotation format, as a table is.

    A file that is empty, half written or past a limit is an error, also as one of a folder: to go
    on without it would drop its labels.
    """
    reading = _Reading(finder, column)
    if place.is_dir():
        for file in files.annotation_files(place):
            name = file.relative_to(place).as_posix()
            if refused := reading.add(file, name):
                reading.problems.append(f"{name}: {refused}")
        if not reading.files:
            raise LabelFileError(f"cannot use the folder {place}: {_why_none(place)}")
    elif refused := reading.add(place, place.name, text):
        if refused == _UNKNOWN and files.syntax_of(place) == "text":
            return None
        raise LabelFileError(f"cannot use the label file {place}: {refused}")
    table = reading.table()
    if not table.entries:
        why = table.problems[0] if table.problems else _NONE
        raise LabelFileError(f"no annotation in {place} can be used; {why}")
    return table


def _why_none(folder: Path) -> str:
    others = [
        f
        for f in files.folder_files(folder)
        if f.suffix.lower() not in IMAGE_SUFFIXES and f.is_file()
    ]
    for file in others[:_SAMPLED_FILES]:
        if refused := refusal(files.head_of(file)):
            return f"{file.relative_to(folder).as_posix()}: {refused}"
    return "it holds no annotations as .json, .xml or .box files; name a table by its own path"


class _Placed(NamedTuple):
    """What one file says of one page, with the place of each entry."""

    file: str
    form: AnnotationFormat
    level: str | None
    page: tuple[str, int | None]
    rows: list[tuple[str, Entry]]


@dataclass
class _Reading:
    """The files read so far. Only their entries are kept, so a folder costs one file's memory."""

    finder: ImageFinder
    column: str | None
    files: int = 0
    placed: list[_Placed] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    columns: dict[str, None] = field(default_factory=dict)  # what --label-column could name

    def add(self, file: Path, name: str, text: str | None = None) -> str | None:
        """Read a file, or return why its format is not read."""
        syntax = files.syntax_of(file) if text is None else "text"
        try:
            content = files.parse(file, syntax) if text is None else text
        except LabelFileError:
            if refused := refusal(files.head_of(file), parsed=False):
                return refused
            raise
        if content in ({}, []) or (syntax == "text" and not content.strip()):
            raise LabelFileError(f"cannot use the label file {file}: it is empty")
        if (form := format_of(content, syntax)) is None:
            if refused := refusal(files.head_of(file)):
                return refused
            if syntax == "text" and file.suffix.lower() in files.ANNOTATION_SUFFIXES:
                raise LabelFileError(f"the label file {file} is half written, or {_UNKNOWN}")
            return _UNKNOWN
        self.files += 1
        self._place(file, name, form, self._images(file, form, content))
        return None

    def table(self) -> LabelTable:
        """The entries of all files: at one level, and for each page from one format."""
        if self.column and self.columns and not any(map(self._is_column, self.columns)):
            names = ", ".join(map(repr, self.columns))
            raise LabelFileError(f"--label-column must name one of {names}, not {self.column!r}")
        level = min((p.level for p in self.placed if p.level), key=LEVELS.index, default=None)
        taken: dict[tuple[str, int | None], AnnotationFormat] = {}
        for found in sorted(self.placed, key=lambda p: ANNOTATION_FORMATS.index(p.form)):
            if found.level in (None, level):
                taken.setdefault(found.page, found.form)
        rows = []
        for found in self.placed:
            if found.level not in (None, level):
                self.problems.append(
                    f"{found.file}: it has {found.level}s where others have {level}s"
                )
            elif (form := taken[found.page]) != found.form:
                self.problems.append(f"{found.file}: {found.page[0]!r} is taken from {form.name}")
            else:
                rows += found.rows
        conflicts: list[Problem] = []
        entries = merge_entries(enumerate(e for _, e in rows), conflicts, lambda n: rows[n][0])
        return LabelTable(entries, self.problems + [f"{rows[n][0]}: {why}" for n, why in conflicts])

    def _images(self, file: Path, form: AnnotationFormat, content: Any) -> list[AnnotatedImage]:
        try:
            images = [image for image in form.read(content, self.column) if image.annotations]
            paths = (image.name for image in images if not (image.aliases or "://" in image.name))
            if not form.sidecar and (root := self.finder.adopt_former_root(paths)):
                self.problems.append(self.finder.former_root_notice(root))
        except (LabelFileError, *MALFORMED) as error:
            why = str(error) if isinstance(error, LabelFileError) else cause(error)
            raise LabelFileError(f"cannot use the {form.name} file {file}: {why}") from None
        return images

    def _place(
        self, file: Path, name: str, form: AnnotationFormat, images: list[AnnotatedImage]
    ) -> None:
        def report(problem: str) -> None:
            self.problems.append(f"{name}: {problem}")

        own_name = name if form.sidecar else None
        pages_named = Counter(str(image.name) for image in images if image.page)
        known: dict[str, list[tuple[int, int]]] = {}
        for image in images:
            try:
                path = find_image(image, file, own_name, self.finder, report)
            except MALFORMED as error:
                report(cause(error))
                continue
            if path not in known:
                known[path] = sizes.page_sizes(self.finder.file(path))
            try:
                if len(known[path]) == 1 and pages_named[image.name] > 1 and image.page != 1:
                    raise ValueError(f"it has no page {image.page}")
                rows = [
                    (f"{name}: {annotation.place}", self._entry(path, region, annotation, image))
                    for annotation, region in regions(image, known[path], report)
                ]
            except ValueError as error:
                report(f"{path!r} is left without its annotations: {error}")
                continue
            if rows:
                page = path, rows[0][1].region.page
                self.placed.append(_Placed(name, form, image.level, page, rows))

    def _entry(
        self, path: str, region: Region, annotation: Annotation, image: AnnotatedImage
    ) -> Entry:
        label = annotation.label
        meta = {
            _sound(k): text for k, v in annotation.meta.items() if (text := tidy_text(_sound(v)))
        }
        if self.column and image.level is None:
            meta = {"label": _sound(label or "")} | meta
            self.columns |= dict.fromkeys(meta)
            label = meta.pop(next(filter(self._is_column, meta), ""), None)
            meta = {key: value for key, value in meta.items() if value}
        label = tidy_text(_sound(label or ""))
        return Entry(path, region, label, value_for("group", meta), meta_text(meta))

    def _is_column(self, key: str) -> bool:
        return plain_heading(key) == plain_heading(self.column or "")


def _sound(text: str) -> str:
    """JSON can hold half of a surrogate pair, which cannot be stored."""
    return text.encode(errors="backslashreplace").decode()
