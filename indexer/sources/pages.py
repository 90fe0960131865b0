"""How many pages the files of a source have."""

from contextlib import suppress
from pathlib import Path

from indexer.errors import ImageError
from indexer.reading.formats import may_have_pages


def page_count(file: Path) -> int:
    """From a file's directory of pages. One that cannot be read counts as a single picture."""
    if may_have_pages(file):
        from indexer.reading.document import open_document  # Pillow is slow to import

        with suppress(ImageError), open_document(file) as document:
            return document.pages
    return 1
