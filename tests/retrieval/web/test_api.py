import io
import os
import shutil
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from PIL import Image

from retrieval import Index
from retrieval.pictures import hit_svg, shape_svg
from retrieval.pictures.thumbnails import image_thumbnail
from retrieval.pictures.written import as_written
from retrieval.web import view
from retrieval.web.routes.searching import MATCH_WIDTH

FIELDS = ("id", "rank", "path", "label", "distance", "percentile", "strength")


def pixels(content):
    return Image.open(io.BytesIO(content)).convert("L").tobytes()


def test_the_summary_counts_the_collection(client, glyph_index):
    summary, info = client.get("/api/index").json(), glyph_index.info()
    for name in ("images", "classes", "prototypes", "preset", "points"):
        assert summary[name] == getattr(info, name)


@pytest.mark.parametrize("options", [{}, {"k": 3, "label": "9"}, {"method": "sketch"}])
def test_a_search_gives_the_hits_of_the_python_interface(client, glyph_index, glyph_file, options):
    file = glyph_file("b")
    reply = client.post("/api/search", content=file, params=options).json()
    assert [[hit[name] for name in FIELDS] for hit in reply["hits"]] == [
        [getattr(hit, name) for name in FIELDS] for hit in glyph_index.query(file, **options)
    ]
    assert reply["classes"] == [vars(near) for near in glyph_index.classify(file)]


def test_a_search_from_an_image_leaves_it_out(client, glyph_index):
    hits = client.post("/api/search", params={"image": 5, "k": 4}).json()["hits"]
    itself, *others = glyph_index.query(glyph_index.stored_shape(5), 5)
    assert itself.id == 5
    assert [(hit["rank"], hit["id"]) for hit in hits] == [(h.rank - 1, h.id) for h in others]


def test_prototypes_are_listed_drawn_and_searched_from(client, glyph_index):
    classes = client.get("/api/classes").json()["classes"]
    listed = [(found["label"], one) for found in classes for one in found["prototypes"]]
    for (label, one), stored in zip(listed, glyph_index.prototypes(), strict=True):
        assert (label, one["number"]) == (stored.label, stored.number)
        assert client.get(one["picture"]).text == shape_svg(as_written(glyph_index, stored).shape)
    label, last = listed[-1]
    hits = client.post("/api/search", params={"prototype": last["id"]}).json()["hits"]
    assert hits[0]["label"] == label


def test_a_match_and_a_query_are_drawn(client, glyph_index, glyph_file):
    file = glyph_file("d")
    shape = glyph_index.shape_of(file)
    plan = client.post("/api/match", content=file, params={"hit": 7})
    assert plan.headers["content-type"] == "image/svg+xml"
    assert plan.text == hit_svg(glyph_index, file, glyph_index.member(7), MATCH_WIDTH)
    assert ElementTree.fromstring(plan.text).tag.endswith("svg")
    assert client.post("/api/shape", content=file).text == shape_svg(shape)


def test_thumbnails_show_the_originals_by_url_or_inline(client, glyph_folder):
    def first_hit(**options):
        return client.post("/api/search", params={"image": 1, **options}).json()["hits"][0]

    hit = first_hit()
    png = client.get(hit["thumbnail"]).content
    assert pixels(png) == pixels((glyph_folder / hit["path"]).read_bytes())
    assert b64decode(first_hit(inline=True)["thumbnail"].partition(",")[2]) == png


def test_a_list_waits_only_so_long_for_its_thumbnails(serve, glyph_index, monkeypatch):
    def inline():
        images = client.get("/api/images?limit=3&inline=true").json()["images"]
        return [image["thumbnail"].startswith("data:") for image in images]

    client = serve(glyph_index)
    monkeypatch.setattr(view, "INLINE_SECONDS", 0)
    client.get(client.get("/api/images").json()["images"][1]["thumbnail"])
    assert inline() == [False, True, False]
    monkeypatch.setattr(view, "INLINE_SECONDS", 60)
    assert inline() == [True] * 3


def test_kept_thumbnails_are_bounded(glyph_index, monkeypatch):
    monkeypatch.setattr(view, "KEPT_THUMBNAILS", 3)
    seen = view.PinnedIndex(glyph_index, glyph_index.snapshot, view.Limits())
    for member in glyph_index.members()[:8]:
        seen.thumbnail(member)
    assert 0 < len(seen._thumbnails) <= 3


def test_pages_cover_a_class_once(client, glyph_index):
    pages = [
        client.get("/api/images", params={"label": "d", "offset": offset, "limit": 5}).json()
        for offset in (0, 5, 10, 15)
    ]
    assert [(page["total"], len(page["images"])) for page in pages] == [
        (12, size) for size in (5, 5, 2, 0)
    ]
    paths = sorted(image["path"] for page in pages for image in page["images"])
    assert paths == [member.path for member in glyph_index.members(label="d")]


def test_classes_are_paged_and_found_by_part_of_their_label(serve, labelled):
    client = serve(labelled(["Black cat", "cat", "cat", "dog", None]))

    def listed(**options):
        reply = client.get("/api/classes", params=options).json()
        return reply["total"], [(found["label"], found["images"]) for found in reply["classes"]]

    assert listed(offset=1, limit=1) == (3, [("cat", 2)])
    assert listed(containing="CAT") == (2, [("cat", 2), ("Black cat", 1)])
    assert client.get("/api/images").json()["total"] == 5


@pytest.mark.parametrize(
    ("request_line", "status", "words"),
    [
        ("POST /api/search", 400, "one query"),
        ("POST /api/search?image=1&prototype=1", 400, "one query"),
        ("POST /api/search?image=1&k=0", 400, "k:"),
        ("POST /api/search?image=1&k=201", 400, "k:"),
        ("POST /api/search?image=1&method=guess", 400, "method"),
        ("POST /api/search?image=1&label=none", 400, "label"),
        ("POST /api/search?image=1&label=", 400, "label"),
        ("POST /api/search?image=49", 404, "id 49"),
        ("POST /api/search?prototype=0", 404, "id 0"),
        ("POST /api/match?image=1&hit=-1", 404, "id -1"),
        ("POST /api/match?image=1", 400, "hit:"),
        ("GET /api/images?limit=201", 400, "limit:"),
        ("GET /api/classes?offset=-1", 400, "offset:"),
        (f"GET /api/images/{10**30}/thumbnail", 404, "no indexed image"),
        ("GET /api/images/00.png/thumbnail", 400, "item:"),
        ("GET /api/prototypes/999/picture", 404, "no prototype"),
        ("DELETE /api/images/1", 405, "Not Allowed"),
    ],
)
def test_a_wrong_request_says_what_is_wrong(client, request_line, status, words):
    response = client.request(*request_line.split())
    assert response.status_code == status
    assert words in response.json()["error"]


def test_a_bad_upload_says_what_is_wrong(client, glyph_file):
    for content, words in (
        (b"some text", "not an image"),
        (glyph_file("b")[:200], "cut off"),
        (b"P5 40 40 255\n" + b"\xff" * 1600, "no shape"),
    ):
        response = client.post("/api/search", content=content)
        assert response.status_code == 422
        assert words in response.json()["error"]


def test_clients_at_once_each_get_their_own_answer(client, glyph_folder):
    def first_hit(path):
        return client.post("/api/search?inline=1", content=path.read_bytes()).json()["hits"][0]

    files = sorted(glyph_folder.glob("*/0[0-3].png"))
    with ThreadPoolExecutor(8) as pool:
        assert [glyph_folder / hit["path"] for hit in pool.map(first_hit, files)] == files


def test_unprintable_names_are_escaped_and_can_be_asked_for(serve, own_glyphs, tmp_path):
    try:
        (own_glyphs / "b/00.png").rename(own_glyphs / "b" / os.fsdecode(b"\xff.png"))
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only valid names")
    index = Index.build(own_glyphs, tmp_path / "index", prototypes=False)
    index.add([(own_glyphs / "d/00.png").read_bytes()], ["a\u202eb"])
    client = serve(index)
    assert "b/\\xff.png" in [image["path"] for image in client.get("/api/images").json()["images"]]
    (hit,) = client.post("/api/search", params={"image": 1, "label": "a\\u202eb"}).json()["hits"]
    assert hit["label"] == "a\\u202eb"


def test_updates_and_rebuilds_are_picked_up_and_never_cached_wrongly(serve, own_glyphs, tmp_path):
    def build(**options):
        return Index.build(own_glyphs, tmp_path / "index", prototypes=False, **options)

    client = serve(build())
    before, old = client.get("/api/index").json(), client.get("/api/images/1").json()
    assert "immutable" in client.get(old["thumbnail"]).headers["cache-control"]
    assert client.get("/api/images/1/thumbnail").headers["cache-control"] == "no-store"

    (own_glyphs / old["path"]).unlink()
    build()
    updated = client.get("/api/index").json()
    assert (updated["images"], updated["identity"]) == (47, before["identity"])
    assert client.get("/api/images/1/thumbnail").status_code == 404

    build(rebuild=True)
    assert client.get("/api/index").json()["identity"] != before["identity"]
    assert client.get(old["thumbnail"]).status_code == 409
    assert client.get("/api/images/1").status_code == 404
    new = client.get("/api/images/2").json()
    shown = client.get(new["thumbnail"]).content
    assert pixels(shown) == pixels((own_glyphs / new["path"]).read_bytes())


@pytest.mark.parametrize("rebuild", [False, True])
def test_a_writer_halfway_neither_breaks_thumbnails_nor_swaps_them(own_glyphs, tmp_path, rebuild):
    index = Index.build(own_glyphs, tmp_path / "index", prototypes=False)
    earlier = view.PinnedIndex(index, index.snapshot, view.Limits())
    (own_glyphs / earlier.member(1).path).unlink()
    Index.build(own_glyphs, tmp_path / "index", rebuild=rebuild)
    drawn = image_thumbnail(earlier.stored_shape(1), view.THUMBNAIL_SIDE, max_pixels=1)
    assert earlier.thumbnail(earlier.member(1)) == drawn


def test_a_lost_index_is_reported_without_its_path_until_it_returns(serve, labelled, tmp_path):
    index = labelled(["a", "b"])
    client = serve(index)
    shutil.rmtree(index.folder.path)
    response = client.get("/api/index")
    assert response.status_code == 503
    assert tmp_path.name not in response.text
    labelled(["c"])
    assert client.get("/api/index").json()["images"] == 1


def test_an_emptied_index_is_served(serve, labelled, glyph_file):
    index = labelled(["a"])
    index.remove([member.path for member in index.members()])
    client = serve(index)
    assert client.post("/api/search", content=glyph_file("b")).json()["hits"] == []
    assert client.get("/api/classes").json()["total"] == 0


def test_the_description_of_the_api_lists_its_routes(client):
    assert "/api/search" in client.get("/api/openapi.json").json()["paths"]
