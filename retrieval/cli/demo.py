"""`demo`."""

import shlex
import time
from functools import partial
from pathlib import Path

import click

from retrieval.cli.app import app
from retrieval.cli.evaluating import print_scores
from retrieval.cli.indexing import print_report
from retrieval.cli.paths import PATH
from retrieval.cli.searching import print_hits
from retrieval.cli.terminal import printable, progress_bars
from retrieval.cli.viewing import check_page


@app.command(examples=[""])
@click.argument(
    "folder",
    type=PATH,
    default=Path("shapemover-demo"),
    help="Where to put it all; shapemover-demo by default.",
)
def demo(folder: Path) -> None:
    """Try shapemover on images that it draws itself.

    It indexes, searches and scores glyphs and a page of words, and writes reports.
    """
    from indexer.runtime.threads import job_count
    from indexer.runtime.workers import open_workers
    from retrieval.demo.files import draw_demo
    from retrieval.demo.spotting import spot_word
    from retrieval.index import Index
    from retrieval.reports import evaluation_report

    report, on_page = folder / "report.html", folder / "words.html"
    for page in (report, on_page):
        check_page(page, [])
    images, query = draw_demo(folder)
    directory = folder / "index"
    print(printable(f"Drew a synthetic collection in {images}: glyphs under random warps."))
    # Most of a first demo is compiling, which a second process shares through the cache.
    with (
        open_workers(min(job_count(None), 2), processes=True) as other,
        progress_bars() as progress,
    ):
        spotting = other.submit(partial(spot_word, folder), on_page)
        started = time.monotonic()
        index = Index.build(images, directory, progress=progress)
        seconds = time.monotonic() - started
        hits = index.query(query, k=5)
        scores = index.evaluate(methods=["rerank", "exact", "sketch", "prototype"], curves=True)
        evaluation_report(index, scores, examples=[hits]).save(report)
        word, places, among = spotting.result()
    if index.report:
        print_report(index.report, directory, seconds)
    print("\nThe nearest images to one that is not in the collection:")
    print_hits([hits], "table")
    print("\nEach image as a query against the others:")
    print_scores(scores, "table")
    print(f"\nWhere the word {word!r} is written, among {among} found on a synthetic page:")
    print_hits([places], "table")
    print(
        "\n" + printable(f"All of this, with pictures: open {report} and {on_page} in a browser.")
    )
    print("\nNext:")
    where = ("--index", directory)
    for words in (
        ("serve", *where),
        ("compare", query, images / hits[0].path, *where, "-o", folder / "match.png"),
        ("inspect", images, *where, "-o", folder / "inspection.png"),
        ("classify", query, *where),
        ("audit", *where),
        ("index", "YOUR_FOLDER"),
    ):
        print(printable(f"  shapemover {shlex.join(map(str, words))}"))
