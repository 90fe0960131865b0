import json

import pytest
from PIL import Image

from indexer.sources.label_paths import ImageFinder
from indexer.sources.labels import read_labels
from indexer.sources.scan import scan


@pytest.fixture
def pages(tmp_path):
    """A source that holds `page.png`, of 400x200 pixels."""
    (tmp_path / "pages").mkdir()
    Image.new("L", (400, 200)).save(tmp_path / "pages/page.png")
    return tmp_path / "pages"


@pytest.fixture
def annotated(tmp_path, pages):
    """Writes files of text, bytes or JSON, and reads the only one, or else their folder."""

    def annotated(files, column=None, folder=False):
        for name, content in files.items():
            place = tmp_path / "notes" / name
            place.parent.mkdir(exist_ok=True, parents=True)
            content = content if isinstance(content, str | bytes) else json.dumps(content)
            place.write_bytes(content.encode() if isinstance(content, str) else content)
        if folder or len(files) > 1:
            place = tmp_path / "notes"
        finder = ImageFinder(scan(pages).files, pages, place.parent)
        return read_labels(place, finder, column=column)

    return annotated
