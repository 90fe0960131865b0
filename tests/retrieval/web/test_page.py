import csv
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from retrieval import Index
from retrieval.demo.glyphs import GLYPHS
from tests.retrieval.web.browsers import CHROMIUM, WINDOW, chromium

MARKUP = '<img src=x onerror="alert(1)"> & #? and more than fits on a phone'
SEARCHES = re.compile(r"/api/search")
HAND_OVER = """([type, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], "given.png", {type: "image/png"}));
  document.body.dispatchEvent(type === "drop"
    ? new DragEvent(type, {dataTransfer: data, bubbles: true})
    : new ClipboardEvent(type, {clipboardData: data, bubbles: true}));
}"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with chromium(has_touch=True) as tab:
        yield tab


@pytest.fixture
def visit(browser):
    """Open a server's page. A script's error, or a breach of the policy, fails the test."""
    page = browser.page

    def opened(client):
        page.goto(str(client.base_url))
        expect(page.locator("#summary")).to_contain_text("item")
        return page

    browser.problems.clear()
    browser.resize(*WINDOW)
    yield opened
    page.goto("about:blank")
    page.unroute_all()
    assert not browser.problems


@pytest.fixture
def page(visit, client):
    return visit(client)


def on_pad(page, stroke):
    pad = page.locator("#pad").bounding_box()
    return ((np.array(stroke) * 0.07 + 0.15) * pad["width"] + (pad["x"], pad["y"])).tolist()


def draw(page, *strokes):
    for stroke in strokes:
        first, *others = on_pad(page, stroke)
        page.mouse.move(*first)
        page.mouse.down()
        for point in others:
            page.mouse.move(*point)
        page.mouse.up()


def give(page, content):
    page.set_input_files("#file", {"name": "given.png", "mimeType": "image/png", "buffer": content})


def names(page):
    return page.locator("#hits .name")


def expect_picture(image):
    expect(image).to_be_visible()
    image.evaluate("image => image.decode()")


def test_a_thin_drawing_finds_its_class_and_can_be_undone(page):
    draw(page, *GLYPHS["b"])
    expect(names(page).first).to_have_text("b")
    expect_picture(page.locator("#hits img").first)
    page.keyboard.press("Control+z")  # leaves a bare stem, which is like nothing indexed
    expect(page.locator("#status")).to_contain_text("Even the nearest is a weak match")
    expect(page.locator("#hits .card.weak")).to_have_count(12)
    page.get_by_role("button", name="Clear").click()
    expect(names(page)).to_have_count(0)
    expect(page.get_by_role("button", name="Take back")).to_be_disabled()


def test_a_close_match_does_not_look_weak(page, glyph_folder):
    give(page, (glyph_folder / "b/00.png").read_bytes())
    expect(page.locator("#hits .badge").first).to_have_text("strong")
    expect(page.locator("#hits .card").first).not_to_contain_class("weak")


def test_a_finger_draws_on_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    touch = page.context.new_cdp_session(page)
    for at, (x, y) in enumerate(on_pad(page, GLYPHS["9"][0])):
        kind = "touchMove" if at else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(names(page).first).to_have_text("9")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_late_answer_never_replaces_a_newer_one(page, glyph_file):
    held = []
    page.route(SEARCHES, lambda route: held.append(route), times=1)
    draw(page, *GLYPHS["6"])
    give(page, glyph_file("d"))
    expect(names(page).first).to_have_text("d")
    with page.expect_event("requestfinished", lambda request: SEARCHES.search(request.url)):
        held[0].continue_()
    page.evaluate("fetch('/api/index').then(reply => reply.text())")  # the late one is dealt with
    assert names(page).first.text_content() == "d"


def test_an_image_is_dropped_pasted_or_refused(page, glyph_file):
    for way, name in (("drop", "d"), ("paste", "9")):
        page.evaluate(HAND_OVER, [way, list(glyph_file(name))])
        expect(names(page).first).to_have_text(name)
        expect_picture(page.locator("#given img"))
    give(page, b"some text")
    expect(page.locator("#status")).to_have_text("Not an image.")
    expect(names(page)).to_have_count(0)


def test_hits_are_extended_and_filtered_by_label(page, glyph_file):
    give(page, glyph_file("b"))
    page.get_by_role("button", name="More hits").click()
    expect(names(page)).to_have_count(24)
    page.locator("#filter-value").fill("9")
    page.keyboard.press("Enter")
    expect(names(page)).to_have_text(["9"] * 12)
    page.locator("#nearest button").first.click()
    expect(names(page)).to_have_text(["b"] * 12)


def test_the_keyboard_opens_a_plan_and_searches_from_its_hit(page, glyph_index, glyph_file):
    second = glyph_index.query(glyph_file("6"))[1]
    give(page, glyph_file("6"))
    page.locator("#hits button").first.press("Enter")
    expect_picture(page.get_by_role("dialog").locator("#plan"))
    page.keyboard.press("ArrowRight")
    expect(page.locator("#match-path")).to_have_text(second.path)
    page.get_by_role("button", name="Search from it").press("Enter")
    expect(page.locator("#given")).to_have_text(second.path)
    nearest = glyph_index.query(glyph_index.stored_shape(second.id))[1]
    label = re.compile(f"{nearest.distance:.3f}.*{nearest.path}")
    expect(page.locator("#hits button").first).to_have_accessible_name(label)


def test_a_class_leads_to_its_prototypes_and_a_search(page):
    page.get_by_role("link", name="Classes").click()
    page.get_by_role("link", name="d: 12 items").click()
    expect(page.locator("#listing button")).to_have_count(12)
    expect_picture(page.locator("#prototypes img").first)
    page.locator("#prototypes a").first.click()
    expect(names(page).first).to_have_text("d")


def test_classes_are_paged(visit, serve, labelled):
    page = visit(serve(labelled([f"{number:02}" for number in range(50)])))
    page.get_by_role("link", name="Classes").click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#listing .name")).to_have_text(["48", "49"])
    page.get_by_label("Find a class").fill("07")
    expect(page.locator("#listing .name")).to_have_text(["07"])


def test_markup_in_a_label_stays_text(visit, serve, labelled):
    index = labelled([MARKUP, MARKUP])
    index.build_prototypes()
    page = visit(serve(index))
    page.get_by_role("button", name="Try an item").click()
    expect(names(page)).to_have_text([MARKUP])
    expect(page.locator("#nearest button")).to_have_text([MARKUP])
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.locator("#hits button").click()
    expect(page.locator("#match-title")).to_have_text(MARKUP)
    page.get_by_role("link", name="Its class").click()
    expect(page.locator("#title")).to_have_text(f"Class {MARKUP}")
    expect(page.locator("#listing button")).to_have_count(2)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_an_open_page_follows_a_rebuild_and_a_lost_server(visit, serve, own_glyphs, tmp_path):
    def build():
        return Index.build(own_glyphs, tmp_path / "index", prototypes=False, rebuild=True)

    def poll():
        page.evaluate("import('/static/api.js').then(api => api.refresh())")

    page = visit(serve(build()))
    draw(page, *GLYPHS["6"])
    expect(names(page).first).to_have_text("6")
    (own_glyphs / "6").rename(own_glyphs / "six")
    build()
    expect(names(page).first).to_have_text("six")
    page.route("**/api/**", lambda route: route.abort())
    poll()
    expect(page.locator("#connection")).to_contain_text("The server does not answer")
    page.unroute_all()
    poll()
    expect(page.locator("#connection")).to_be_hidden()


def test_a_long_label_is_whole_and_a_query_leaves_the_tabs_in_sight(visit, serve, labelled):
    page = visit(serve(labelled(["Balinese-character01", "Balinese-character02"])))
    page.set_viewport_size({"width": 375, "height": 500})
    page.click("#example")
    names = page.locator("#hits .name")
    expect(names.first).to_be_visible()
    assert names.evaluate_all(
        "all => all.every(n => n.scrollWidth <= n.clientWidth && n.scrollHeight <= n.clientHeight)"
    )
    assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, 375]


def test_new_prototypes_disturb_neither_typing_nor_a_click(visit, serve, glyphs):
    page = visit(client := serve(glyphs, edit=True))
    page.goto(f"{client.base_url}#cluster?with=1&count=4")
    member = page.locator("#members .card").nth(1)
    member.hover()
    page.keyboard.type("si")
    page.mouse.down()
    with page.expect_response(re.compile("/api/clusters/1[?]")) as reloaded:
        glyphs.build_prototypes()
    assert reloaded.value.json()["revision"] == glyphs.snapshot.revision
    page.evaluate("fetch('/api/index').then(reply => reply.text())")  # the reply is dealt with
    page.mouse.up()
    expect(member).to_have_attribute("aria-pressed", "true")
    page.keyboard.type("x\n")
    expect(page.locator("#saved")).to_contain_text("items as “six”")


def test_edits_wait_for_another_writer_and_are_then_downloaded(visit, serve, scans):
    page = visit(serve(scans, edit=True))
    page.keyboard.press("5")
    expect(page.locator("#listing .card")).to_have_count(48)
    with scans.folder.locked():
        for key in ("l", "x", "Enter", "ArrowRight", "l", "y", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#saved")).to_contain_text("2 edits not saved")
    expect(page.locator("#labelled")).to_have_text("2 of 48 labelled")
    page.keyboard.press("v")
    expect(page.locator("#listing .card")).to_have_count(46)
    with page.expect_download() as download:
        page.keyboard.press("e")
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert {row["label"] for row in csv.DictReader(file)} == {"x", "y", ""}
