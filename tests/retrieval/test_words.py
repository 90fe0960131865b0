"""Finding a word on bare pages, from the folder to the scores."""

import json
import shutil
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from indexer import InvalidInputError
from indexer.region import overlap
from indexer.store.rows import NONE
from retrieval import Index
from retrieval.demo.page import draw_page
from retrieval.reports import query_report
from retrieval.search import neighbours, places
from retrieval.search.diffusion import NEIGHBOURS


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """Two pages and a blank one, their true boxes, and their index. Tests must not change them."""
    root, truth = tmp_path_factory.mktemp("book"), []
    (root / "scans/volume").mkdir(parents=True)
    for number in (1, 2):
        page, words = draw_page(np.random.default_rng(number), lines=6)
        page.save(root / f"scans/volume/{number}.png")
        truth += [(f"volume/{number}.png", word, box) for word, box in words]
    Image.new("L", (900, 700), 240).save(root / "scans/blank.png")
    rows = [f"{path},{word},{','.join(map(str, box))}" for path, word, box in truth]
    (root / "truth.csv").write_text("\n".join(["path,label,x,y,width,height", *rows]))
    return Index.build(root / "scans", root / "index", split="words"), truth


def word_at(truth, hit):
    fitting = (w for path, w, box in truth if path == hit.path and overlap(box, hit.box) >= 0.25)
    return next(fitting, None)


def test_words_are_counted_once_and_a_blank_page_is_reported(book):
    index, truth = book
    assert index.snapshot.alive.count > len(index) == pytest.approx(len(truth), rel=0.1)
    info, members = index.info(), index.members()
    assert len(index) == info.images == len(members) == index.report.added == index.audit().images
    assert (info.preset, info.split, info.classes) == ("words", "words", 0)
    assert list(map(str, index.report.skipped)) == ["blank.png: no words found"]
    assert Index.build(index.source, index.directory).report.added == 0


@pytest.mark.parametrize("options", [{}, {"method": "exact"}, {"diffuse": True}])
def test_a_box_on_a_page_finds_its_word_and_no_place_twice(book, options):
    index, truth = book
    path, word, box = truth[0]
    hits = index.query(index.source / path, 40, crop=box, **options)
    assert [word_at(truth, hit) for hit in hits[:3]] == [word] * 3
    assert len(hits) == 40
    assert index.query(index.source / path, 1, crop=box, same_size=1.1)[0].id == hits[0].id
    assert all(a.path != b.path or overlap(a.box, b.box) < 0.5 for a, b in combinations(hits, 2))


def test_a_cut_out_word_at_another_size_is_one_query_and_a_page_is_many(book, tmp_path):
    index, truth = book
    path, word, (x, y, width, height) = truth[3]
    with Image.open(index.source / path) as page:
        page.crop((x, y, x + width, y + height)).resize((2 * width, 2 * height)).save(
            tmp_path / "word.png"
        )
    (hits,) = index.query_many(index.read_files([tmp_path / "word.png"]), 3)
    assert [word_at(truth, hit) for hit in hits] == [word] * 3
    assert query_report(hits).html.count("in its line of the page") == 3
    whole = index.read_files([index.source / path])
    assert [entry.region.box for entry in whole.entries] == [
        member.box for member in sorted(index.members(where={"path": path}), key=lambda m: m.id)
    ]


@pytest.mark.parametrize("least", [0.25, 0.7])
def test_true_boxes_are_scored_as_the_definition_says(book, least):
    index, truth = book
    precisions = []
    for query in truth:
        path, word, box = query
        others = [true for true in truth if true[1] == word and true is not query]
        hits = index.query(index.source / path, 10_000, "exact", crop=box)
        hits = [hit for hit in hits if hit.path != path or overlap(hit.box, box) < 0.25]
        left, found = list(others), []
        for rank, hit in enumerate(hits, 1):
            claims = [t for t in left if t[0] == hit.path and overlap(t[2], hit.box) >= least]
            if claims:
                left.remove(claims[0])
                found.append((len(found) + 1) / rank)
        precisions += [sum(found) / len(others)] if others else []
    file = index.directory.parent / "truth.csv"
    (scores,) = index.evaluate(truth=file, overlap=least, methods="exact")
    assert (scores.queries, scores.map) == (len(precisions), pytest.approx(np.mean(precisions)))
    assert scores.map > 0.9 or least > 0.25


def test_the_command_scores_true_boxes_and_refuses_an_index_of_whole_images(
    book, glyph_index, shapemover, tmp_path
):
    index, _ = book
    file = index.directory.parent / "truth.csv"
    options = ("--truth", file, "--sample", 9, "--html", "report.html", "--format", "json")
    (scores,) = json.loads(shapemover("evaluate", "--index", index.directory, *options).stdout)
    assert (scores["queries"], scores["map"] > 0.8) == (9, True)
    (tmp_path / "two.csv").write_text("path,label,x,y,w,h\nb/01.png,a,0,0,9,9\nb/01.png,a,9,9,9,9")
    with pytest.raises(InvalidInputError, match="--split"):
        glyph_index.evaluate(truth=tmp_path / "two.csv")


def test_a_labelled_word_keeps_its_label_when_its_page_is_saved_again(book, tmp_path):
    root = shutil.copytree(book[0].directory.parent, tmp_path / "copy")
    index = Index.open(root / "index")
    member = index.members()[5]
    index.relabel(member, "mine")
    with Image.open(root / "scans" / member.path) as page:
        page.convert("L").save(root / "scans" / member.path)
    (again,) = Index.build(root / "scans", root / "index").members(label="mine")
    assert again.id != member.id and overlap(again.box, member.box) > 0.9


def test_a_page_that_is_added_is_split_as_a_scan_would(book, tmp_path):
    root = shutil.copytree(book[0].directory.parent, tmp_path / "copy")
    index, before = Index.open(root / "index"), len(book[0])
    draw_page(np.random.default_rng(3), lines=3)[0].save(root / "scans/new.png")
    assert index.add([root / "scans/new.png"]) == ["new.png"]
    assert len(index) > before + 15
    assert Index.build(root / "scans", root / "index").report.added == 0


def test_a_graph_that_gains_a_page_equals_a_fresh_one(book, monkeypatch):
    monkeypatch.setattr(neighbours, "REDO_FROM", 1)
    monkeypatch.setattr(neighbours, "REVERSE_REACH", 100)
    snapshot = book[0].snapshot
    rows, pictures = snapshot.alive.rows, snapshot.rows["picture"]
    first = snapshot.alive & (pictures == pictures[0])
    kept = neighbours.nearest_others(snapshot, rows, NEIGHBOURS, allowed=lambda _: first)
    kept[0][~first.mask] = NONE
    snapshot.derived.remember("graph", keys=snapshot.keys, neighbours=kept[0], distances=kept[1])
    grown = neighbours.neighbour_graph(Index.open(book[0].directory).snapshot)
    fresh = neighbours.nearest_others(snapshot, rows, NEIGHBOURS)
    np.testing.assert_allclose(grown[1], fresh[1], atol=1e-5)


def test_only_an_alternative_suppresses_or_is_suppressed():
    boxes = np.array([(0, 0, 10, 10), (2, 0, 10, 10), (1, 0, 10, 10), (0, 0, 10, 10)])
    kept = places._unsuppressed(np.array([0, 0, 0, 1]), boxes, np.array([False, False, True, True]))
    assert kept.tolist() == [True, True, False, True]
