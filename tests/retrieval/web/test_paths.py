"""The main paths through the page, in Chromium and in Firefox."""

import numpy as np
import pytest

from retrieval import Index
from retrieval.demo.glyphs import GLYPHS
from tests.retrieval.web import browsers

MARKUP = "<b>x</b>"
FITS = """[...document.querySelectorAll("body *")]
  .filter((one) => one.checkVisibility() && !one.closest("#nearest, .name, .note, h2, figcaption"))
  .filter((one) => one.getBoundingClientRect().right > 320).map((one) => one.outerHTML)"""
LOADED = "document.getElementById('sheet').ariaBusy"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    if not getattr(browsers, request.param.upper()):
        pytest.skip(f"there is no {request.param} on PATH")
    profile = [tmp_path_factory.mktemp("profile")] if request.param == "firefox" else []
    with getattr(browsers, request.param)(*profile) as tab:
        yield tab


@pytest.fixture
def visit(browser, serve):
    """Open an address of a server. A script's error fails the test."""

    def opened(client, address=""):
        browser.go(f"{client.base_url}{address}")
        browser.sees("#summary", "item")
        return browser

    browser.problems.clear()
    browser.resize(*browsers.WINDOW)
    yield opened
    browser.go("about:blank")
    assert not browser.problems


def draw(tab, *strokes):
    x, y, side, _ = tab.box("#pad")
    for stroke in strokes:
        tab.drag(((np.array(stroke) * 0.07 + 0.15) * side + (x, y)).tolist())


def on_sheet(tab, *points):
    """Where some points of a page of 1300 by 700 lie while the whole of it is shown."""
    x, y, width, height = tab.box("#sheet")
    scale = 0.97 * min(width / 1300, height / 700)
    return ((np.array(points) - (650, 350)) * scale + (x + width / 2, y + height / 2)).tolist()


def labels(index):
    return {member.id: member.label for member in Index.open(index.directory).members()}


def test_every_kind_of_query_survives_back_and_reload(visit, client, glyph_folder):
    tab = visit(client)
    draw(tab, *GLYPHS["b"])
    tab.sees("#hits .name", "b")
    tab.choose("#file", glyph_folder / "d/00.png")
    tab.sees("#hits .name", "d")
    tab.click("#tabs a[href='#classes']")
    tab.sees("#listing .name", ["6", "9", "b", "d"])
    tab.press("ArrowRight", "Enter")
    tab.sees("#listing .name", ["9"] * 12)
    tab.press("ArrowRight", "ArrowRight", "Enter")
    tab.sees("#given", "9/02.png")
    tab.sees("#hits .name", "9")
    tab.press("Enter")
    tab.reload()
    tab.sees("#match-facts", "Hit 1 of 12")
    tab.until("document.getElementById('plan').naturalWidth > 0")
    tab.press("Escape")
    tab.sees("#match", 0)
    tab.back()
    tab.sees("#listing :focus", "02.png")
    tab.run("history.go(-2)")
    tab.sees("#given", "00.png")
    tab.reload()
    tab.sees("#hits .name", "d")
    tab.back()
    tab.sees("#hits .name", "b")
    tab.reload()
    tab.sees("#hits .name", "b")
    tab.press("Control+z")  # the strokes came back too
    tab.sees("#status", "weak match")
    tab.sees("#strengths dd", 4)


def test_an_empty_or_huge_file_is_refused_with_its_cause(visit, client, tmp_path):
    tab = visit(client)
    for size, cause in ((0, "The file is empty."), (20 * 2**20 + 1, "larger than 20 MB")):
        (file := tmp_path / f"{size}.png").write_bytes(bytes(size))
        tab.choose("#file", file)
        tab.sees("#status", cause)
    tab.reload()
    tab.sees("#status", cause)


def test_a_filter_shows_through_a_new_search_and_one_click_clears_it(visit, client):
    tab = visit(client, "#search?image=1")
    tab.press("/", "9", "Enter")
    tab.sees("#hits .name", ["9"] * 12)
    draw(tab, *GLYPHS["d"])
    tab.sees("#chips", "Onlyclass 9")
    tab.click("#chips button")
    tab.sees("#hits .name", "d")


def test_the_filled_pen_fills_the_outline_that_several_strokes_make(visit, client):
    tab = visit(client)
    tab.run("document.getElementById('pen').value = 'filled'")
    draw(
        tab, [(0, 0), (10, 0)], [(0, 10), (10, 10)], [(0, 0), (4, 5), (0, 10)], [(10, 10), (10, 0)]
    )
    inked = """((pad) => [0.6, 0.25].map((x) =>
      pad.getContext("2d").getImageData(x * pad.width, pad.width / 2, 1, 1).data[3]
    ))(document.getElementById("pad"))"""
    tab.until(inked, [255, 0])  # inside, and in the notch


def test_clusters_are_named_from_the_keyboard(visit, serve, scans):
    first, second = ([m.id for m in one.members] for one in scans.clusters(4)[:2])
    tab = visit(serve(scans, edit=True), "#clusters?count=4")
    tab.sees("#listing .card", 4)
    tab.press("g")
    tab.sees("#members .card", len(first))
    tab.press("ArrowDown", "ArrowRight", "Space")
    tab.sees("#keys", "take out, put back")
    tab.type(MARKUP)
    tab.press("Enter")
    tab.sees("#saved", f"Saved: {len(first) - 1} items as “{MARKUP}”")
    named = dict.fromkeys(labels(scans)) | dict.fromkeys(first, MARKUP) | {first[1]: None}
    assert labels(scans) == named
    tab.sees("#cluster-title", "Cluster 2 of 4")
    tab.type("x")
    tab.sees("#name-offers bdi", [MARKUP])
    tab.press("Tab", "Enter")
    tab.sees("#labelled", f"{len(first) + len(second) - 1} of 48 labelled")
    tab.reload()
    tab.sees("#cluster-title", "Cluster 3 of 4")
    tab.press("Enter")  # without a name, it is skipped
    tab.sees("#cluster-title", "Cluster 4 of 4")
    tab.press("Control+z")
    tab.sees("#saved", "Undone")
    tab.sees("#cluster-title", "Cluster 2 of 4")
    assert labels(scans) == named


def test_a_page_is_searched_labelled_and_left_for_a_hit(visit, serve, scans):
    tab = visit(serve(scans, edit=True), "#pages")
    tab.click("#listing .card")
    tab.until(LOADED, "false")
    tab.drag(on_sheet(tab, (390, 50), (450, 100), (540, 200)))
    tab.sees("#hits .name", "2.png")
    tab.drag(on_sheet(tab, (760, 320)))
    tab.sees("#hits .own", 1)
    tab.press("h", "Shift+ArrowRight", "Shift+ArrowRight", "l", "6", "Enter")
    tab.sees("#hits b.name:not(.unlabelled *)", ["6"] * 3)
    labelled = scans.members(label="6")
    assert {member.box[0] for member in labelled} == {700}
    assert ("2.png", (700, 260, 128, 128)) in [(m.path, m.box) for m in labelled]
    tab.press("o")
    tab.until("/at=.*zoom=/.test(location.hash)")
    address = tab.run("location.hash")
    tab.reload()
    tab.sees("#sheet-facts", "this one: 6")
    assert tab.run("location.hash") == address
    tab.go(tab.run("location.href").partition("#")[0] + f"#page?id={labelled[0].id}&where=shelf=B")
    tab.sees("#chips", "shelf B")
    place = tab.texts("#sheet-place")
    tab.press("p" if place == ["4 of 4"] else "n")
    tab.until(f"document.getElementById('sheet-place').textContent !== {place[0]!r}")


def test_a_finding_is_accepted_or_dismissed(visit, serve, glyphs):
    (astray,) = glyphs.members(where={"path": "b/astray.png"})
    tab = visit(serve(glyphs, edit=True), "#audit")
    for key, outcome, name in (("d", "dismissed", "b"), ("a", "is now labelled 9", "9")):
        tab.sees("#findings button", ["Label it 9", "Dismiss"])
        tab.press(key)
        tab.sees("#findings .outdated", outcome)
        assert labels(glyphs)[astray.id] == name
        tab.press("u")
    tab.sees("#checks", "Wrong labels 1")


def test_the_secret_unlocks_editing_and_a_failed_edit_is_never_called_saved(visit, serve, scans):
    secret = "a-secret-of-some-length"
    client = serve(scans, edit=True, names=["shapes.example"], secret=secret)
    tab = visit(client, "#images")
    tab.sees("#locked", 1)
    visit(client, f"#secret={secret}").sees("#locked", 0)
    assert "secret" not in tab.run("location.href")
    tab.click("#tabs a[href='#images']")
    tab.sees("#listing .card", 48)
    tab.run("void (window.online = fetch, window.fetch = () => Promise.reject(new Error()))")
    tab.press("l", "x", "Enter")
    tab.sees("#failures", "Not confirmed: 1 item as “x”")
    assert tab.run("document.getElementById('saved').textContent") == ""
    tab.run("void (window.fetch = online)")
    tab.press("Control+Enter")
    tab.sees("#saved", "Saved: 1 item")
    assert len(scans.members(label="x")) == 1


def test_every_view_fits_320_pixels(visit, serve, scans):
    scans.relabel(range(1, 20), "a label that is far longer than a narrow window is wide")
    tab = visit(client := serve(scans, edit=True))
    tab.resize(320, 600)
    hit = scans.query(scans.stored_shape(1))[1].id
    for address, part in (
        ("search?image=1&where=path=book.pdf", "#hits li"),
        (f"search?image=1&hit={hit}", "#plan"),
        ("pages", "[data-of=pages] li"),
        ("page?id=1&image=1", "#sheet[aria-busy=false]"),
        ("clusters", "[data-of=clusters] li"),
        ("cluster?with=1", "#members li"),
        ("classes", "[data-of=classes] li"),
        ("audit", "#checks a"),
        ("images", "[data-of=images] li"),
    ):
        tab.go(f"{client.base_url}#{address}")
        tab.box(part)
        if address == "images":
            tab.press("Space")
            tab.box("#selection")
        assert tab.run(FITS) == [], address
