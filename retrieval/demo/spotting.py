"""The demo's second half: a word is looked for on a synthetic page."""

from pathlib import Path
from typing import NamedTuple

from retrieval.demo.files import draw_demo_page
from retrieval.index import Index
from retrieval.reports import query_report
from retrieval.search.results import Hits


class Spotted(NamedTuple):
    """A word, where it is written, and how many words the page was found to hold."""

    word: str
    places: Hits
    among: int


def spot_word(folder: Path, report: Path) -> Spotted:
    """Draw and index a page in a demo's folder, find its first word, and write a `report`."""
    page, word, box = draw_demo_page(folder)
    index = Index.build(page.parent, folder / "pages-index", split="words")
    places = index.query(page, k=5, crop=box)
    query_report(places).save(report)
    return Spotted(word, places, len(index))
