"""Put a file's annotations on the source's images: which image, which page, and which pixels."""

import filecmp
import posixpath
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

from indexer.region import Region
from indexer.sources import sizes
from indexer.sources.annotations.annotation import MALFORMED, AnnotatedImage, Annotation
from indexer.sources.annotations.geometry import enclosed
from indexer.sources.label_paths import ImageFinder, has_image_suffix, only_image

# With more than this share of them outside the image, annotations were made for another one.
OUTSIDE_SHARE = 0.25
_KIND = re.compile(r"([._-](page|alto|gt|ocr))+$", re.IGNORECASE)  # as in "0001.gt.page.xml"
_URL = re.compile(r"[a-z][a-z0-9]+://[^/]*([^?#]*)")


def find_image(
    image: AnnotatedImage,
    file: Path,
    own_name: str | None,
    finder: ImageFinder,
    report: Callable[[str], None],
) -> str:
    """The image that `file` describes. Raises ValueError if there is not exactly one.

    own_name: for a file about one image, its own path within the folder of annotations. Such files
        name their images by the folders and formats of another day, so looser readings are tried.
    """
    name, aliases = image.name.replace("\\", "/"), image.aliases
    if url := _URL.match(name):
        aliases = (name := unquote(url[1]),)
    beside = posixpath.normpath(posixpath.join(file.parent.resolve().as_posix(), name))
    readings, guesses = [name], []
    if own_name is not None:
        base = posixpath.basename(name)
        stem = posixpath.splitext(base)[0] if has_image_suffix(base) else base
        readings = [beside, posixpath.join(posixpath.dirname(own_name), base), name, base, stem]
        own_beside = (file.parent.resolve() / file.stem).as_posix()
        guesses = [own_beside, posixpath.splitext(own_name)[0], file.stem, _KIND.sub("", file.stem)]

    named = (_first(finder.find, readings) or _first(finder.resembles, aliases)) if name else []
    path = only_image(name or file.stem, named or _first(finder.find, guesses))
    if name and own_name is not None and _differ(Path(beside), finder.file(path)):
        raise ValueError(f"it is about {beside}, which is not in the source")
    if name and not named:
        report(f"no image matches {name!r}, so it is taken to mean {path!r}")
    return path


def _first(look_up: Callable[[str], list[str]], names: Sequence[str]) -> list[str]:
    return next(filter(None, map(look_up, filter(None, names))), [])


def _differ(named: Path, found: Path) -> bool:
    """Whether the named image is there, and is not the one found: train/1.png for test/1.png."""
    try:
        comparable = named.suffix == found.suffix and named.is_file()
        return comparable and not (named.samefile(found) or filecmp.cmp(named, found))
    except OSError:
        return False


def regions(
    image: AnnotatedImage,
    pages: list[tuple[int, int]],
    report: Callable[[str], None],
) -> list[tuple[Annotation, Region]]:
    """The region of each annotation that can be used, on an image whose `pages` have these sizes.

    The others are reported. Raises ValueError if the annotations do not fit the image at all.
    """
    page = (image.page or 1) if len(pages) > 1 else None if pages else image.page
    if pages and not 1 <= (page or 1) <= len(pages):
        raise ValueError(f"it has no page {page}")
    size = pages[(page or 1) - 1] if pages else None
    outlined = [annotation for annotation in image.annotations if annotation.outline]
    across, down, top = _mapping(image, size, report) if outlined else (1, 1, 0)
    placed, outside = [], []
    for annotation in image.annotations:
        region: Region | None = Region(page if image.page else None)
        try:
            if annotation.outline:
                outline = [annotation.box or [], *annotation.outline()]
                box, *rings = ([(x * across, top + y * down) for x, y in r] for r in outline)
                region = enclosed(rings, box, size, page)
        except MALFORMED as error:
            report(f"{annotation.place}: {cause(error)}")
            continue
        if region is None:
            outside.append(annotation)
        else:
            placed.append((annotation, region))
    if len(outside) > max(1, OUTSIDE_SHARE * len(outlined)):
        raise ValueError(f"{len(outside)} of its {len(outlined)} annotations lie outside it")
    for annotation in outside:
        report(f"{annotation.place}: it lies outside the image")
    return placed


def cause(error: Exception) -> str:
    """One of MALFORMED in the user's words."""
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return str(error) if type(error) is ValueError else "a value is missing or of the wrong kind"


def _mapping(
    image: AnnotatedImage, size: tuple[int, int] | None, report: Callable[[str], None]
) -> tuple[float, float, float]:
    """The factors for x and y, and the row at which y is 0."""
    if size is None:
        if image.upward or image.unit != "pixel":
            raise ValueError("its size is needed, and it cannot be read")
        return 1, 1, 0
    if image.upward:
        return 1, -1, size[1]
    if image.unit == "per cent":
        return size[0] / 100, size[1] / 100, 0
    if image.size is None:
        if image.unit != "pixel":
            raise ValueError(f"the unit is {image.unit}, and the page has no WIDTH and HEIGHT")
        return 1, 1, 0
    across, down = sizes.scale_between(image.size, size)
    if image.unit == "pixel" and image.size != size:
        report(f"scaled from {sizes.size_text(image.size)} to the image's {sizes.size_text(size)}")
    return across, down, 0
