"""Find and parse label files, within limits on their size and nesting."""

import json
import os
import re
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from indexer.errors import LabelFileError

Syntax = Literal["json", "xml", "text"]

# COCO's own training annotations take 450 MB. A newspaper page in ALTO takes a few.
MAX_BYTES: dict[Syntax, int] = {"json": 512 << 20, "text": 512 << 20, "xml": 128 << 20}
MAX_NESTING = 100
MAX_NODES = 10_000_000  # JSON's arrays and objects, or XML's elements: each costs memory
MAX_FOLDER_FILES = 500_000
MAX_FOLDER_BYTES = 16 << 30
MAX_FOLDER_DEPTH = 32

ANNOTATION_SUFFIXES = (".json", ".xml", ".box")
HEAD_BYTES = 4096
# A table may start with a label such as "<b>" or "[", so a bracket alone shows nothing.
_JSON_START = re.compile(r'\{\s*("|\}?\s*$)|\[\s*([\[{]|\]?\s*$)')
_XML_START = re.compile(r"<(\?xml|!--|!DOCTYPE|[\w:]+\s+[\w:]+=|(alto|annotations?|html|PcGts)>)")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def folder_files(folder: Path) -> list[Path]:
    """The files under a folder, sorted, without what is hidden. Links to folders are not taken."""

    def fail(error: OSError) -> NoReturn:
        raise LabelFileError(f"cannot read the folder {error.filename}: {error.strerror}")

    files: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        here = Path(parent)
        folders[:] = [name for name in folders if name[0] != "." and name != "__MACOSX"]
        files += [here / name for name in names if name[0] != "."]
        if len(here.parts) - len(folder.parts) > MAX_FOLDER_DEPTH:
            raise LabelFileError(f"{folder} has folders more than {MAX_FOLDER_DEPTH} deep")
        if len(files) > MAX_FOLDER_FILES:
            raise LabelFileError(
                f"{folder} holds more than {MAX_FOLDER_FILES:,} files; "
                "name a folder of the annotation files alone"
            )
    return sorted(files)


def annotation_files(folder: Path) -> list[Path]:
    """Those of a folder's files that may hold annotations."""
    files = [file for file in folder_files(folder) if file.suffix.lower() in ANNOTATION_SUFFIXES]
    for file in files:
        if not file.is_file():  # a dangling link, or a named pipe that would never end
            raise LabelFileError(f"cannot read the label file {file}: it is not a regular file")
    if sum(file.stat().st_size for file in files) > MAX_FOLDER_BYTES:
        raise LabelFileError(
            f"the annotation files in {folder} take more than {MAX_FOLDER_BYTES >> 30} GiB"
        )
    return files


def head_of(file: Path) -> str:
    """The first characters of a file, good enough to tell its kind in any encoding."""
    start = _read(file, HEAD_BYTES).lstrip(b"\xef\xbb\xbf\xfe\xff")
    return start.replace(b"\0", b"").decode(errors="replace")


def syntax_of(file: Path) -> Syntax:
    """How a file is to be parsed, judged by its first characters."""
    head, suffix = head_of(file).lstrip(), file.suffix.lower()
    if _JSON_START.match(head) or (suffix == ".json" and head.startswith(("{", "["))):
        return "json"
    if _XML_START.match(head) or (suffix == ".xml" and head.startswith("<")):
        return "xml"
    return "text"


def read_text(file: Path, syntax: Syntax = "text") -> str:
    """A file's UTF-8 text, with plain line ends."""
    try:
        text = _content(file, syntax).decode("utf-8-sig")
    except UnicodeDecodeError:
        form = "'CSV UTF-8'" if file.suffix.lower() not in ANNOTATION_SUFFIXES else "UTF-8"
        raise LabelFileError(
            f"the label file {file} is not UTF-8 text; save it as {form}"
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse(file: Path, syntax: Syntax) -> Any:
    """A file's JSON value, its root Element with no prefix on any tag, or its text."""
    content = _content(file, syntax) if syntax == "xml" else read_text(file, syntax)
    try:
        if isinstance(content, bytes):
            return _parse_xml(content)
        return parse_json(content) if syntax == "json" else content
    except (json.JSONDecodeError, expat.ExpatError) as error:
        raise LabelFileError(
            f"the label file {file} is half written, or is not valid {syntax.upper()}: {error}"
        ) from None
    except (ValueError, LookupError) as error:  # a limit, or an encoding that expat lacks
        raise LabelFileError(f"cannot use the label file {file}: {error}") from None


def parse_json(text: str) -> Any:
    """Raises ValueError for what is not JSON, and before parsing for what is past a limit."""
    unescaped = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
    # Most strings hold no bracket, and are gone with the quick replacement.
    structure = unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    if structure.count(b"[") + structure.count(b"{") > MAX_NODES:
        raise ValueError(f"it has more than {MAX_NODES:,} arrays and objects; split it")
    brackets = re.sub(rb'"[^"]*"?', b"", structure)
    for depth in accumulate(1 if bracket in b"[{" else -1 for bracket in brackets):
        if depth > MAX_NESTING:
            raise ValueError(f"it is nested more than {MAX_NESTING} deep")
        if depth < 0:  # the parser will stop here
            break
    return json.loads(text)


def _parse_xml(content: bytes) -> Element:
    if content.count(b"<") - content.count(b"</") > MAX_NODES:
        raise ValueError(f"it has more than {MAX_NODES:,} elements; split it")
    builder, parser, depth = TreeBuilder(), expat.ParserCreate(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_NESTING:
            raise ValueError(f"it is nested more than {MAX_NESTING} deep")
        builder.start(tag.rpartition(":")[2], attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def doctype(_name: str, system: str | None, _public: str | None, subset: int) -> None:
        # Entities can be declared nowhere else, so none is ever expanded or fetched.
        if system or subset:
            raise ValueError("it has a DTD, whose entities are never expanded; remove the DOCTYPE")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, doctype
    parser.Parse(content.lstrip(), True)
    return builder.close()


def _content(file: Path, syntax: Syntax) -> bytes:
    return _read(file, None, MAX_BYTES[syntax])


def _read(file: Path, count: int | None, limit: int | None = None) -> bytes:
    """The first `count` bytes, or all, of a file that is no larger than `limit`."""
    try:
        size = file.stat().st_size
        if limit is not None and size > limit:
            raise LabelFileError(
                f"the label file {file} is larger than {limit >> 20} MiB; split it"
            )
        if not file.is_file():
            raise LabelFileError(f"cannot read the label file {file}: it is not a regular file")
        with file.open("rb") as stream:
            return stream.read(count or size)
    except OSError as error:
        raise LabelFileError(f"cannot read the label file {file}: {error.strerror}") from None
