import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from retrieval import Index
from retrieval.web import scans as pixels


@pytest.fixture(scope="module")
def sheets(scanned, serve_for_module):
    return serve_for_module(Index.open(scanned / "index"))


def opened(client, path, page=None, **filters):
    listed = client.get("/api/pages").json()["pages"]
    (sheet,) = (one for one in listed if (one["path"], one["page"]) == (path, page))
    return client.get(f"/api/pages/{sheet['id']}", params=filters).json()


def tile(client, sheet, level=0, column=0, row=0):
    reply = client.get(sheet["tiles"].format(level=level, column=column, row=row))
    return np.asarray(Image.open(io.BytesIO(reply.raise_for_status().content)).convert("L"), float)


def test_pages_are_listed_and_turned_in_natural_order(sheets):
    listed = sheets.get("/api/pages").json()["pages"]
    assert [(one["path"], one["page"], one["items"]) for one in listed] == [
        *(("2.png", None, 12), ("10.png", None, 12), ("book.pdf", 1, 12), ("book.pdf", 2, 12))
    ]
    second = opened(sheets, "10.png")
    assert (second["previous"], second["next"]) == (listed[0]["id"], listed[2]["id"])
    assert sheets.get(f"/api/pages/{second['items'][-1]['id']}").json() == second


def test_tiles_put_together_are_the_page(sheets, scanned):
    sheet, original = opened(sheets, "2.png"), Image.open(scanned / "scans/2.png")
    whole = np.hstack([tile(sheets, sheet, column=column) for column in (0, 1)])
    assert np.abs(whole - np.asarray(original)).mean() < 1
    assert np.abs(tile(sheets, sheet, level=1) - np.asarray(original.reduce(2))).mean() < 1


def test_a_box_on_a_page_of_a_pdf_is_searched_as_a_crop_is(sheets, scanned):
    sheet, box = opened(sheets, "book.pdf", 2), (390, 250, 150, 150)
    values = {"on": sheet["id"], "box": ",".join(map(str, box))}
    hits = sheets.post("/api/search", params=values).json()["hits"]
    expected = Index.open(scanned / "index").query(scanned / "scans/book.pdf", page=2, crop=box)
    assert [hit["id"] for hit in hits] == [hit.id for hit in expected]
    assert (hits[0]["page"], hits[0]["box"][:2]) == (2, [400, 260])
    assert np.abs(tile(sheets, sheet) - tile(sheets, opened(sheets, "book.pdf", 1))).max() > 200
    match = sheets.post("/api/match", params=values | {"hit": hits[1]["id"]})
    assert len(ElementTree.fromstring(match.text).findall(".//{*}image")) == 2


def test_where_filters_searches_lists_and_pages(sheets):
    where = {"where": ["shelf=B", "path=10.png", "path=book.pdf"]}
    hits = sheets.post("/api/search", params={"image": 1, "k": 48, **where}).json()["hits"]
    assert {(hit["meta"]["shelf"], hit["path"]) for hit in hits} == {
        ("B", "10.png"),
        ("B", "book.pdf"),
    }
    assert sheets.get("/api/images", params=where).json()["total"] == 12
    assert sheets.get("/api/pages", params=where).json()["total"] == 3
    sheet = opened(sheets, "10.png", **where)
    assert ([item["wanted"] for item in sheet["items"]].count(True), sheet["previous"]) == (4, None)
    assert sheets.get("/api/values?key=path").json()["values"] == ["2.png", "10.png", "book.pdf"]
    assert sheets.get("/api/index").json()["keys"] == ["label", "path", "page", "shelf"]


@pytest.mark.parametrize(
    ("request_line", "status"),
    [
        ("GET /api/pages/2.png", 400),
        ("GET /api/pages/999", 404),
        ("GET /api/pages/1/tiles/2/0/0", 404),
        ("GET /api/pages/1/tiles/0/2/0", 404),
        ("GET /api/pages/1/tiles/-1/0/0", 400),
        ("GET /api/pages/1/tiles/0/0/0?key=other", 409),
        ("GET /api/pages/1/crop?box=1,2,3", 400),
        ("GET /api/pages?where=shelf", 400),
        ("POST /api/search?on=1", 400),
        ("POST /api/search?on=1&box=0,0,0,0", 400),
        ("POST /api/search?on=1&box=9000,0,9,9", 422),
        ("POST /api/search?on=1&box=0,0,50,50", 422),
    ],
)
def test_a_wrong_request_for_a_page_is_refused_without_a_path(
    sheets, scanned, request_line, status
):
    reply = sheets.request(*request_line.split())
    assert reply.status_code == status
    assert scanned.name not in reply.json()["error"]


@pytest.mark.parametrize("fate", ["gone", "changed"])
def test_a_page_without_its_original_shows_the_stored_ink(serve, scans, fate):
    file = scans.source / "2.png"
    file.unlink() if fate == "gone" else Image.new("L", (1300, 700)).save(file)
    sheet = opened(client := serve(scans), "2.png")
    shown = tile(client, sheet)
    assert not sheet["original"]
    assert shown[60:188, 100:228].min() < 60 and shown[:, 240:390].min() > 240
    hits = client.post("/api/search", params={"on": sheet["id"], "box": "90,50,150,150"}).json()
    assert hits["hits"][0]["box"][0] == 100


def test_a_whole_image_is_a_page_of_one_item(client):
    sheet = client.get("/api/pages/5").json()
    assert [item["box"] for item in sheet["items"]] == [[0, 0, sheet["width"], sheet["height"]]]
    assert (sheet["number"], client.get("/api/pages").json()["total"]) == (None, 0)


def test_a_huge_scan_is_one_tile_at_its_last_level_and_evicts_the_rest(monkeypatch):
    monkeypatch.setattr(pixels, "KEPT_BYTES", 1_000_000)
    cache, made = pixels.Scans(), []

    def page(width):
        return cache.kept(width, lambda: made.append(width) or pixels.inked_page(width, 300, []))

    for width in (100, 200, 100, 70_000, 70_000, 100):
        page(width)
    assert made == [100, 200, 70_000, 100]
    last = page(70_000).tile(pixels.level_count(70_000, 300) - 1, 0, 0)
    assert Image.open(io.BytesIO(last)).size == (547, 3)
