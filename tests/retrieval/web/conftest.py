import io
import threading
from contextlib import ExitStack, contextmanager

import httpx
import numpy as np
import pytest

from retrieval import Index
from retrieval.demo.glyphs import draw_glyph
from retrieval.web.server import Server


@contextmanager
def serving(index, **options):
    server = Server(index, **options)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
            yield client
    finally:
        server.should_exit = server.force_exit = True
        thread.join()


@pytest.fixture(scope="session")
def client(glyph_index):
    """A client of a real server of `glyph_index`."""
    with serving(glyph_index) as client:
        yield client


@pytest.fixture
def serve():
    """Start a server of any index, and return a client of it."""
    with ExitStack() as servers:
        yield lambda index, **options: servers.enter_context(serving(index, **options))


@pytest.fixture(scope="session")
def glyph_file():
    """The content of a PNG of a glyph that no collection holds."""

    def content(name):
        file = io.BytesIO()
        draw_glyph(name, np.random.default_rng(7), size=96).save(file, "PNG")
        return file.getvalue()

    return content


@pytest.fixture
def labelled(tmp_path):
    """Make an index with one glyph for each of some labels."""

    def index(labels):
        rng = np.random.default_rng(0)
        images = [draw_glyph("6", rng) for _ in labels]
        return Index.from_images(images, tmp_path / "labelled", labels=labels)

    return index
