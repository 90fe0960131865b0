"""The files of `shapemover demo`."""

from pathlib import Path

import numpy as np

from indexer.errors import SourceError
from indexer.region import Box
from retrieval.demo.glyphs import draw_glyph, write_collection
from retrieval.demo.page import draw_page

NOTICE = "SYNTHETIC.txt"
QUERY_GLYPH = "b"


def draw_demo(folder: Path) -> tuple[Path, Path]:
    """Write a labelled collection and one more image to look for. Return where they are.

    A folder that holds anything but an earlier demo is refused.
    """
    if folder.exists() and any(folder.iterdir()) and not (folder / NOTICE).exists():
        raise SourceError(f"{folder} is not empty and is not a demo: name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / NOTICE).write_text("`shapemover demo` drew these images. They are synthetic.\n")
    images, query = folder / "images", folder / "query.png"
    write_collection(images)
    draw_glyph(QUERY_GLYPH, np.random.default_rng(2), size=96).save(query)
    return images, query


def draw_demo_page(folder: Path) -> tuple[Path, str, Box]:
    """Write a page into an earlier demo's folder. Return it, with its first word and that box."""
    page, words = draw_page(np.random.default_rng(0))
    (folder / "pages").mkdir(exist_ok=True)
    page.save(file := folder / "pages" / "page.jpg", quality=90)
    return file, *words[0]
