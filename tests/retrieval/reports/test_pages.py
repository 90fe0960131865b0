import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image, ImageDraw

from indexer import InvalidInputError
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph
from retrieval.pictures import inspect
from retrieval.reports import evaluation_report, inspection_report, query_report
from retrieval.reports.audit import audit_report
from retrieval.reports.page import render
from retrieval.search.results import MEANINGS

MARKUP = "\"'><marquee onstart=x>{{7*7}}&amp;"

SCROLLING = """[...document.querySelectorAll('div, ol, ul')]
    .filter(one => one.clientWidth && one.scrollWidth > one.clientWidth + 1)
    .map(one => one.className)"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html.encode().decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, tag, kind=""):
        return [
            found for name, found in self.tags if name == tag and kind in found.get("class", "")
        ]


@pytest.fixture(scope="module")
def pages(glyph_folder, tmp_path_factory):
    """Every page, over a collection whose labels and names hold markup. One image is misfiled."""
    folder = tmp_path_factory.mktemp("markup")
    source = folder / "images"
    for name in "bd":
        shutil.copytree(glyph_folder / name, source / f"{MARKUP}{name}\u202e")
    stray = source / f"{MARKUP}b\u202e" / f"{MARKUP}.png"
    draw_glyph("d", np.random.default_rng(1)).save(stray)
    index = Index.build(source, folder / "index", per_class=2)
    hits, scores = index.query(stray), index.evaluate(methods=["rerank", "sketch"], curves=True)
    return {
        "query": query_report(hits),
        "evaluation": evaluation_report(index, scores, examples=[hits]),
        "inspection": inspection_report(inspect([stray, source / f"{MARKUP}\udcff.png"])),
        "audit": audit_report(index, index.audit(top=2)),
        "notebook": hits,
    }


@pytest.mark.parametrize("name", ["query", "evaluation", "inspection", "notebook"])
def test_markup_stays_text_and_nothing_is_fetched(pages, name):
    html = pages[name]._repr_html_() if name == "notebook" else pages[name].html
    page = Page(html)
    assert MARKUP in page.text and "\u202e" not in html
    for tag, attributes in page.tags:
        assert tag not in ("marquee", "script") and "onstart" not in attributes
        links = [attributes.get(link, "data:") for link in ("src", "href")]
        assert all(link.startswith(("data:", "#")) for link in links)


def test_a_notebook_shows_a_report_whole_in_a_frame(pages):
    ((tag, attributes),) = Page(pages["query"]._repr_html_()).tags
    assert (tag, attributes["srcdoc"]) == ("iframe", pages["query"].html)


def test_the_stylesheet_can_be_served_by_itself():
    assert render("style.css").count("{") == render("style.css").count("}") > 0


def test_each_hit_has_a_thumbnail_a_match_and_its_distance(pages):
    page = Page(pages["query"].html)
    assert (len(page.all("img")), len(page.all("svg")), len(page.all("image"))) == (11, 10, 20)
    assert all(f"{hit.distance:.4f}" in page.text for hit in pages["notebook"])


def test_an_evaluation_has_a_curve_a_method_and_shows_the_misfiled_image(pages):
    page = Page(pages["evaluation"].html)
    curves = [line["points"].split() for line in page.all("polyline")[:2]]
    assert [len(points) for points in curves] == [21, 21]
    assert "taken for" in page.text and len(page.all("li", "wrong")) >= 10
    assert f"{MARKUP}.png" in page.text.partition("Average precision")[2][:400]


def test_a_query_unlike_anything_looks_weak(glyph_index):
    bars = Image.new("L", (64, 64), 255)
    for y in range(8, 60, 12):
        ImageDraw.Draw(bars).line((5, y, 59, y), 0, 3)
    like = glyph_index.source / "b/00.png"
    weak, strong = (Page(query_report(glyph_index.query(q, k=1)).html) for q in (bars, like))
    assert weak.all("li", "weak") and "Every match is weak" in weak.text
    assert strong.all("span", "strong") and "Every match is weak" not in strong.text
    assert all(meaning in strong.text for meaning in MEANINGS.values())


def test_a_page_survives_missing_originals_removed_hits_and_empty_results(own_glyphs, tmp_path):
    index = Index.build(own_glyphs, tmp_path / "index", prototypes=False)
    outside = shutil.copytree(own_glyphs / "b", tmp_path / "queries/d")
    scores = index.evaluate(outside.parent, sample=2)
    hits = index.query(own_glyphs / "b/00.png", k=3)
    nothing = index.query(draw_glyph("x", np.random.default_rng(0)), max_distance=0)
    assert "no picture" not in evaluation_report(index, scores).html
    shutil.rmtree(own_glyphs)
    shutil.rmtree(outside)
    index.remove(hits[1].path)
    page = Page(query_report([hits, nothing]).html)
    assert (len(page.all("img")), len(page.all("span", "missing"))) == (4, 1)
    assert "Nothing was found" in page.text
    assert len(Page(evaluation_report(index, scores).html).all("span", "missing")) >= 2


def test_pages_survive_a_rebuild_after_the_search(own_glyphs, tmp_path):
    def build(**options):
        return Index.build(own_glyphs, tmp_path / "index", prototypes=False, **options)

    index = build()
    hits, found = index.query(own_glyphs / "d/00.png", k=3), index.audit(only="outliers", top=2)
    build(rebuild=True, points=20)
    page = Page(query_report(hits).html)
    assert (len(page.all("img")), len(page.all("svg"))) == (4, 0)
    min(own_glyphs.glob("*/*")).unlink()
    shutil.rmtree(index.directory)
    build()  # every id now stands for the next image
    assert len(Page(query_report(hits).html).all("span", "missing")) == 3
    assert not Page(audit_report(index, found).html).all("img")


def test_a_page_never_replaces_an_image(pages, own_glyphs):
    image = own_glyphs / "b/00.png"
    before = image.read_bytes()
    (own_glyphs / "link.html").symlink_to(image)
    for target in (image, own_glyphs / "link.html", own_glyphs):
        with pytest.raises(InvalidInputError):
            pages["query"].save(target)
    assert image.read_bytes() == before


def test_a_page_replaces_only_a_page(pages, tmp_path):
    (labels := tmp_path / "labels.csv").write_text("path,label\n")
    (tmp_path / "link.html").symlink_to(labels)
    for target in (labels, tmp_path / "link.html"):
        with pytest.raises(InvalidInputError, match="not a shapemover report"):
            pages["query"].save(target)
    assert labels.read_text() == "path,label\n"
    for name in ("query", "evaluation"):
        assert pages[name].save(tmp_path / "report").read_text("utf-8") == pages[name].html


def test_a_report_of_the_first_release_is_replaced(pages, tmp_path):
    (old := tmp_path / "old.html").write_bytes(
        '<!doctype html>\n<html lang="en">\n<head>\n<title>Evaluation · shapemover</title>\n'
        '<link rel="icon" href="data:,">\n'.encode()
    )
    assert pages["query"].save(old).read_text("utf-8") == pages["query"].html


def test_in_a_browser_every_picture_loads_and_no_page_is_wider_than_a_phone(pages):
    browsers = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with browsers.sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        tab = browser.new_page(viewport={"width": 320, "height": 700})
        for name in ("query", "evaluation", "inspection", "audit"):
            tab.set_content(pages[name].html)
            assert tab.evaluate("document.documentElement.scrollWidth") <= 320
            assert not tab.evaluate(SCROLLING), name
            assert tab.evaluate("[...document.images].every(image => image.naturalWidth)")
        browser.close()
