"""An SVG file's markup, rewritten so that it refers to nothing outside itself.

resvg runs no script and has no network code, but it opens any file that an image element names.
It is therefore given only what this module writes: elements, attributes and text, with entities
expanded and without any link that leaves the document.
"""

import base64
import gzip
import io
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote_to_bytes
from xml.parsers import expat

from indexer.errors import ImageError
from indexer.reading.causes import cut_off, damaged
from indexer.reading.formats import FORMATS, check_bytes

MAX_DEPTH = 200  # the renderer recurses, and an overflow of its stack would end the process
MAX_ELEMENTS = 500_000

# Markup that was copied out of a web page lacks these.
NAMESPACES = {"xmlns": "http://www.w3.org/2000/svg", "xmlns:xlink": "http://www.w3.org/1999/xlink"}

_GZIP = b"\x1f\x8b"
_DATA_URI = re.compile(r"\s*data:([^,#]*),([^#]*)", re.IGNORECASE)
_FRAGMENT = re.compile(r"#[^/\\]+")
_ENDS_EARLY = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
    )
}


class Markup(NamedTuple):
    """A self-contained drawing.

    root: the attributes of its svg element. body: what that element holds.
    embedded: the content of each image that it holds as a data URI.
    linked: whether it named an image in another file, which was left out.
    """

    root: dict[str, str]
    body: str
    embedded: list[bytes]
    linked: bool
    has_text: bool


def read_markup(content: bytes) -> Markup:
    """Parse an SVG or SVGZ file. expat loads no external entity, and limits internal ones."""
    try:
        if content.startswith(_GZIP):
            with gzip.open(io.BytesIO(content)) as file:
                content = file.read((FORMATS["SVG"].max_bytes or 0) + 1)
            check_bytes(len(content), "SVG")
        return _Rewriter().rewrite(content.lstrip())
    except EOFError:
        raise cut_off() from None
    except expat.ExpatError as error:
        raise (cut_off() if error.code in _ENDS_EARLY else damaged(str(error))) from None


def opening_tag(name: str, attributes: Mapping[str, object]) -> str:
    """`<name key="value" ...>`."""
    pairs = [f' {key}="{_escaped(str(value))}"' for key, value in attributes.items()]
    return f"<{name}{''.join(pairs)}>"


def _escaped(text: str) -> str:
    text = text.replace("&", "&amp;").replace('"', "&quot;")
    return text.replace("<", "&lt;").replace(">", "&gt;")


class _Rewriter:
    """Writes a document out again as it is parsed. Prefixes are kept and never trusted."""

    def __init__(self) -> None:
        self.root: dict[str, str] = {}
        self.parts: list[str] = []
        self.embedded: list[bytes] = []
        self.ids: set[str] = set()
        self.filter_images: list[tuple[int, str]] = []  # a place in `parts`, and the id named there
        self.linked = self.has_text = False
        self.depth = self.elements = self.length = 0

    def rewrite(self, content: bytes) -> Markup:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._open, self._close
        parser.CharacterDataHandler = lambda text: self._write(_escaped(text))
        parser.Parse(content, True)
        for place, target in self.filter_images:
            if target not in self.ids:  # resvg would go on to try it as a file's name
                self.parts[place] = self.parts[place].split()[0] + ">"
        return Markup(self.root, "".join(self.parts), self.embedded, self.linked, self.has_text)

    def _open(self, name: str, attributes: dict[str, str]) -> None:
        element = name.rpartition(":")[2]
        self.depth += 1
        self.elements += 1
        if self.depth > MAX_DEPTH:
            raise ImageError(f"elements are nested too deeply (the limit is {MAX_DEPTH} levels)")
        if self.elements > MAX_ELEMENTS:
            raise ImageError(f"too many elements (the limit is {MAX_ELEMENTS:,})")
        for key in [key for key in attributes if key.rpartition(":")[2] == "href"]:
            if not self._keeps(element, attributes[key]):
                del attributes[key]
        if self.depth == 1:
            if element != "svg":
                raise ImageError("not an image")
            self.root = attributes | {"xmlns": NAMESPACES["xmlns"]}
            self.root.setdefault("xmlns:xlink", NAMESPACES["xmlns:xlink"])
            return
        self.has_text |= element == "text"
        self.ids.add(attributes.get("id", ""))
        self._write(opening_tag(name, attributes))

    def _close(self, name: str) -> None:
        self.depth -= 1
        if self.depth:
            self.parts.append(f"</{name}>")

    def _write(self, part: str) -> None:
        self.parts.append(part)
        self.length += len(part)
        check_bytes(self.length, "SVG")  # entities may have made it longer than the file

    def _keeps(self, element: str, link: str) -> bool:
        """Whether a link stays within the document."""
        if element != "image" and _FRAGMENT.fullmatch(link.strip()):
            if element == "feImage":
                self.filter_images.append((len(self.parts), link.strip()[1:]))
            return True
        if element not in ("image", "feImage"):
            return False
        if uri := _DATA_URI.match(link):
            data = unquote_to_bytes(uri[2])
            encoded = uri[1].strip().lower().endswith("base64")
            self.embedded.append(base64.b64decode(data + b"==") if encoded else data)
            return True
        self.linked = True
        return False
