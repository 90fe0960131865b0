import io
import shutil
import threading
from contextlib import ExitStack, contextmanager

import httpx
import numpy as np
import pytest
from PIL import Image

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
def serve(monkeypatch):
    """Start a server of any index, and return a client of it."""
    monkeypatch.setattr("retrieval.web.server.warm_up", lambda _: None)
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


@pytest.fixture(scope="session")
def scanned(tmp_path_factory):
    """Four unlabelled pages of twelve boxed glyphs, in `scans`, and their `index`. Two of the pages
    are a PDF's. Each column holds one of b, d, 6 and 9, and each row has a `shelf`."""
    folder, rng = tmp_path_factory.mktemp("scanned"), np.random.default_rng(3)
    (folder / "scans").mkdir()
    rows, pages = ["path,page,x,y,width,height,label,shelf"], []
    for path, number in (("book.pdf", 1), ("book.pdf", 2), ("2.png", ""), ("10.png", "")):
        pages.append(page := Image.new("L", (1300, 700), 255))
        for row, column in np.ndindex(3, 4):
            x, y = 100 + 300 * column, 60 + 200 * row
            page.paste(draw_glyph("bd69"[column], rng, size=128).convert("L"), (x, y))
            rows.append(f"{path},{number},{x},{y},128,128,,{'ABC'[row]}")
    pages[0].save(
        folder / "scans/book.pdf", save_all=True, append_images=pages[1:2], dpi=(300, 300)
    )
    pages[2].save(folder / "scans/2.png")
    pages[3].save(folder / "scans/10.png")
    (labels := folder / "boxes.csv").write_text("\n".join(rows))
    Index.build(
        folder / "scans", folder / "index", labels=labels, preset="handwriting", prototypes=False
    )
    return folder


@pytest.fixture
def scans(scanned, tmp_path):
    """A copy of that index to change, with its own copy of the pages."""
    return Index.open(shutil.copytree(scanned, tmp_path / "scanned") / "index", jobs=1)


@pytest.fixture
def glyphs(own_glyphs, tmp_path):
    """An index to change, whose labels come from folders. The image b/astray.png shows a 9."""
    (own_glyphs / "9/00.png").rename(own_glyphs / "b/astray.png")
    return Index.build(own_glyphs, tmp_path / "index", preset="handwriting", prototypes=False)


@pytest.fixture(scope="module")
def serve_for_module():
    """As `serve`, for a server that several tests share."""
    with ExitStack() as servers:
        yield lambda index: servers.enter_context(serving(index))
