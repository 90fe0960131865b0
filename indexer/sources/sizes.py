"""The pages of a file and their sizes, and how coordinates of another size map onto them."""

from contextlib import suppress
from pathlib import Path

from indexer.errors import ImageError
from indexer.reading.formats import may_have_pages

Size = tuple[float, float]  # width, height

# Resizing keeps the proportions but for rounding. Beyond this, the image was cropped or turned.
PROPORTION_TOLERANCE = 0.005


def page_sizes(file: Path) -> list[tuple[int, int]]:
    """The upright width and height of each page, from the headers; empty if none can be read.

    A damaged page is given a sound one's size, so that it fails alone, when it is decoded.
    """
    from indexer.reading.document import open_document  # Pillow is slow to import

    found: dict[int, tuple[int, int]] = {}
    with suppress(ImageError), open_document(file) as document:  # indexing will name the cause
        pages = range(1, document.pages + 1)
        for page in pages:
            with suppress(ImageError):
                found[page] = document.size(page)
    sound = next(iter(found.values()), None)
    return [found.get(page, sound) for page in pages] if sound else []


def page_count(file: Path) -> int:
    """How many pages a file has. One that cannot be read counts as a single picture."""
    if may_have_pages(file):
        from indexer.reading.document import open_document

        with suppress(ImageError), open_document(file) as document:
            return document.pages
    return 1


def scale_between(stated: Size, real: Size) -> tuple[float, float]:
    """The factors that take x and y from the stated size to the real one.

    Raises ValueError unless the one can be a resized copy of the other.
    """
    across, down = real[0] / stated[0], real[1] / stated[1]
    rounding = 1 / min(*stated, *real)
    if abs(across / down - 1) > PROPORTION_TOLERANCE + rounding:
        raise ValueError(
            f"it was annotated at {size_text(stated)} and is {size_text(real)}, "
            "so it has been cropped or turned since"
        )
    return across, down


def size_text(size: Size) -> str:
    """`640x480`."""
    return f"{size[0]:g}x{size[1]:g}"
