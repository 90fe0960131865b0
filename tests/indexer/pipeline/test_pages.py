"""Every page of a TIFF or PDF file is an item."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image

from indexer import ImageError
from indexer.pipeline import plan, tasks, update
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph
from retrieval.pictures.thumbnails import thumbnail


def write_book(path, names="bd9", **options):
    """A glyph on each page; a space is a blank page."""
    rng = np.random.default_rng(0)
    first, *rest = (
        Image.new("L", (64, 64), 255) if name == " " else draw_glyph(name, rng) for name in names
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


def build(tmp_path, **options):
    return Index.build(tmp_path / "scans", tmp_path / "index", prototypes=False, **options)


@pytest.mark.parametrize("small", [0, plan.SMALL_FILE])
@pytest.mark.parametrize("suffix", ["tif", "pdf"])
def test_each_page_is_an_item_and_a_blank_one_is_skipped(tmp_path, monkeypatch, suffix, small):
    monkeypatch.setattr(plan, "SMALL_FILE", small)
    book = write_book(tmp_path / f"scans/a/book.{suffix}", "bd 9")
    write_book(tmp_path / f"scans/a/leaf.{suffix}", "q")
    index = build(tmp_path)
    assert [(m.page, m.label) for m in index.members()] == [(n, "a") for n in (1, 2, 4, None)]
    assert list(map(str, index.report.skipped)) == [f"a/book.{suffix}#page=3: no shape found"]
    (hit,) = index.query(book, 1, page=2)
    assert (hit.name, hit.distance) == (f"a/book.{suffix}#page=2", 0)
    assert len({thumbnail(index, member) for member in index.members()}) == 4
    with pytest.raises(ImageError, match="it has 4 pages"):
        index.query(book, page=5)
    again = build(tmp_path).report
    assert (again.added, again.changed, again.skipped) == (0, 0, index.report.skipped)


def test_pages_keep_their_labels_when_the_file_is_renamed_or_loses_a_page(tmp_path):
    book = write_book(tmp_path / "scans/book.tif")
    index = build(tmp_path)
    index.relabel(index.members(where={"page": 2}), "mine")
    book = book.rename(book.with_name("tome.tif"))
    assert build(tmp_path).report.renamed == 3
    write_book(book, "bd")
    assert [(m.page, m.label) for m in build(tmp_path).members()] == [(1, None), (2, "mine")]


def test_a_long_file_is_resumed_from_the_page_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "SMALL_FILE", 0)
    monkeypatch.setattr(tasks, "TASK_PAGES", 1)
    monkeypatch.setattr(update, "COMMIT_SECONDS", 0)
    write_book(tmp_path / "scans/book.tif", "bd9q6")

    def stop(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(tmp_path, progress=stop, jobs=1)
    assert build(tmp_path).report.added == 3


def test_a_label_file_names_pages_and_a_folio_number_stays_meta(tmp_path):
    write_book(tmp_path / "scans/book.tif")
    write_book(tmp_path / "scans/leaf.tif", "q")
    rows = ["book.tif,,all,,,,", "book.tif,2,d,,,,", "book.tif,3,9,0,0,60,64", "leaf.tif,270,q,,,,"]
    (tmp_path / "labels.csv").write_text("\n".join(["path,page,label,x,y,w,h", *rows]))
    for _ in range(2):
        index = build(tmp_path, labels=tmp_path / "labels.csv")
        assert [(m.name, m.label, m.meta) for m in index.members()] == [
            ("book.tif#page=1", "all", {}),
            ("book.tif#page=2", "d", {"page": "2"}),
            ("book.tif#page=3&xywh=0,0,60,64", "9", {"page": "3"}),
            ("leaf.tif", "q", {"page": "270"}),
        ]
    assert index.report.added == 0


def test_a_query_file_gives_a_result_for_each_page_or_for_the_one_asked(tmp_path, shapemover):
    write_book(tmp_path / "scans/book.tif", "bd 9")
    build(tmp_path)

    def first_hits(*options):
        done = shapemover("query", "scans/book.tif", "--index", "index", "--format=json", *options)
        return [(result["query"], result["hits"][0]["page"]) for result in json.loads(done.stdout)]

    assert first_hits() == [(f"scans/book.tif#page={page}", page) for page in (1, 2, 4)]
    assert first_hits("--page", 4) == [("scans/book.tif#page=4", 4)]


def test_labels_follow_their_pages_when_one_is_inserted_or_all_are_scanned_again(tmp_path):
    def write(names, seed=0):
        first, *rest = (draw_glyph(name, np.random.default_rng(seed)) for name in names)
        first.save(book, save_all=True, append_images=rest)
        return [member.label for member in build(tmp_path).members()]

    book = write_book(tmp_path / "scans/book.tif")
    write("bd9")
    index = Index.open(tmp_path / "index")
    for member, name in zip(index.members(), "bd9", strict=True):
        index.relabel(member, name)
    assert write("xb9") == [None, "b", "9"]
    assert write("xb9", seed=1) == [None, "b", "9"]


def test_a_damaged_page_costs_the_others_none_of_their_rows(tmp_path):
    book = write_book(tmp_path / "scans/book.tif")
    with tifffile.TiffFile(book, mode="r+b") as file:
        file.pages[1].tags["ImageWidth"].overwrite(0)
    rows = [f"book.tif,{page},{name},0,0,64,64" for page, name in enumerate("bd9", 1)]
    (tmp_path / "labels.csv").write_text("\n".join(["path,page,label,x,y,w,h", *rows]))
    index = build(tmp_path, labels=tmp_path / "labels.csv")
    assert [(member.page, member.label) for member in index.members()] == [(1, "b"), (3, "9")]
    assert ([skip.page for skip in index.report.skipped], index.report.problems) == ([2], [])
