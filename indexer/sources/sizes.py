"""The size of an image, and how coordinates that were taken at another size map onto it."""

from pathlib import Path

Size = tuple[float, float]  # width, height

# Resizing keeps the proportions but for rounding. Beyond this, the image was cropped or turned.
PROPORTION_TOLERANCE = 0.005
_SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that exchange width and height


def page_sizes(file: Path) -> list[tuple[int, int]]:
    """The upright width and height of each page, from the headers; empty if they cannot be read."""
    from PIL import ExifTags, Image, ImageSequence

    from indexer.reading.decode import _open, _quiet
    from indexer.reading.formats import MAX_PIXELS

    try:
        with file.open("rb") as stream, _quiet():
            image = _open(stream, str(file), MAX_PIXELS)
            if image.format == "TIFF":  # its reader gives the upright size
                return [page.size for page in ImageSequence.Iterator(image)]
            # The PNG reader's own `getexif` would decode all the pixels.
            turn = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
            return [image.size[::-1] if turn in _SIDEWAYS else image.size]
    except Exception:  # indexing the image will name the cause
        return []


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
