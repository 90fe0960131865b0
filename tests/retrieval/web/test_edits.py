import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, count, cycle
from unittest.mock import Mock

import httpx
import pytest

from indexer.errors import InvalidInputError
from retrieval import Index
from retrieval.cli import app
from retrieval.cli.serving import SECRET_VARIABLE
from retrieval.web.guard import SECRET_HEADER
from retrieval.web.server import Server

SECRET = "a-secret-of-some-length"
JSON = {"Content-Type": "application/json"}
EDITS = {
    "/api/edits/label": {"ids": [1], "label": "x"},
    "/api/edits/dismiss": {"ids": [1], "check": "labels"},
    "/api/edits/undo": {},
}


def label(client, ids, name, **more):
    body = {"ids": ids, "label": name, **more}
    return client.post("/api/edits/label", json=body).raise_for_status().json()


def undo(client, edit):
    return client.post("/api/edits/undo", params={"edit": edit["edit"]}, headers=JSON)


def stored(index, *ids):
    """The labels as another process would find them."""
    with Index.open(index.directory).folder.read() as catalogue:
        labels = dict(map(tuple, catalogue.columns("id", "label")))
    return [labels[item] for item in ids]


def statuses(client, **headers):
    return {
        client.post(path, json=body, headers=headers).status_code for path, body in EDITS.items()
    }


def test_an_edit_is_stored_counted_and_undone(serve, scans):
    client = serve(scans, edit=True)
    first = label(client, [1, 2, 3], " ä ")
    assert (first["items"], first["index"]["labelled"]) == (3, 3)
    second = label(client, [1], "b", strays=[2])
    assert stored(scans, 1, 2, 3, 4) == ["b", None, "ä", None]
    assert client.get("/api/images", params={"unlabelled": True}).json()["total"] == 46
    assert undo(client, second).json()["items"] == 2
    assert stored(scans, 1, 2, 3) == ["ä"] * 3
    assert undo(client, first).json()["index"]["labelled"] == 0
    assert undo(client, first).status_code == 410


def test_an_undo_lets_an_item_follow_its_source_again(serve, glyphs, own_glyphs):
    follower, cleared = (member.id for member in glyphs.members(label="6")[:2])
    glyphs.relabel(cleared, None)
    client = serve(glyphs, edit=True)
    undo(client, label(client, [follower, cleared], "x"))
    (own_glyphs / "6").rename(own_glyphs / "six")
    Index.build(own_glyphs, glyphs.directory)
    assert stored(glyphs, follower, cleared) == ["six", None]


def test_an_undo_spares_what_another_tab_or_program_set_later(serve, scans):
    client = serve(scans, edit=True)
    mine = label(client, [1, 2, 3, 4], "mine")
    label(client, [1], "theirs")
    label(client, [2], "mine")  # the other tab agrees, and that stands too
    Index.open(scans.directory).relabel(3, "shell")
    undone = undo(client, mine).json()
    assert (undone["items"], undone["kept"]) == (1, 3)
    assert stored(scans, 1, 2, 3, 4) == ["theirs", "mine", "shell", None]


def test_tabs_that_edit_at_once_lose_nothing(serve, scans):
    client = serve(scans, edit=True)

    def edit(item):
        label(client, [item], f"kept {item}")
        undo(client, label(client, [item], "taken back")).raise_for_status()

    with ThreadPoolExecutor(4) as tabs:
        list(tabs.map(edit, range(1, 9)))
    assert stored(scans, *range(1, 9)) == [f"kept {item}" for item in range(1, 9)]


@pytest.mark.parametrize("rebuild", [False, True])
def test_no_confirmed_edit_is_lost_while_index_runs(serve, glyphs, own_glyphs, glyph_file, rebuild):
    client, reading, refused = serve(glyphs, edit=True), threading.Event(), threading.Event()
    (own_glyphs / "d/new.png").write_bytes(glyph_file("d"))

    def pause(*_):
        reading.set()
        assert refused.wait(60)

    label(client, [1], "before")
    confirmed = {1: "before"}
    with ThreadPoolExecutor(1) as writer:
        options = {"rebuild": rebuild, "progress": pause, "jobs": 1}
        build = writer.submit(Index.build, own_glyphs, glyphs.directory, **options)
        assert reading.wait(60)
        for item, name in zip(cycle(range(2, 49)), map(str, count())):
            done = build.done()
            reply = client.post("/api/edits/label", json={"ids": [item], "label": name})
            refused.set()
            assert reply.status_code in (200, 423)
            if reply.is_success:
                confirmed[item] = name
            if done:
                break
    assert len(build.result()) == 49
    assert len(confirmed) > 1
    assert stored(glyphs, *confirmed) == list(confirmed.values())


def test_no_confirmed_edit_is_lost_when_the_server_is_killed(scans):
    command = [sys.executable, "-m", "retrieval.cli", "serve", "--edit", "--port", "0"]
    confirmed, enough = [], threading.Event()

    def edit(url):
        client = httpx.Client(base_url=url, trust_env=False, timeout=60)
        with client, suppress(httpx.TransportError):
            for item in range(1, 49):
                label(client, [item], f"item {item}")
                confirmed.append(item)
                if item == 5:
                    enough.set()

    with (
        ThreadPoolExecutor(1) as tab,
        subprocess.Popen(
            [*command, "--index", scans.directory], stdout=subprocess.PIPE, text=True
        ) as server,
    ):
        try:
            editing = tab.submit(edit, re.search(r"http://\S+", server.stdout.readline())[0])
            assert enough.wait(60)
        finally:
            server.kill()
    editing.result()
    again = Index.open(scans.directory)
    assert [again.member(item).label for item in confirmed] == [f"item {n}" for n in confirmed]


def test_downloaded_labels_are_read_back_by_index(serve, scans, tmp_path):
    client = serve(scans, edit=True)
    for item, name in ((1, "=1+1"), (14, 'a, "b"'), (30, "ب"), (48, "007")):
        label(client, [item], name)
    (file := tmp_path / "labels.csv").write_bytes(client.get("/api/labels.csv").content)
    assert '"\'=1+1"' in file.read_text("utf-8")
    options = {"labels": file, "preset": "handwriting", "prototypes": False}
    again = Index.build(scans.source, tmp_path / "again", **options)
    assert {m.name: m.label for m in again.members()} == {m.name: m.label for m in scans.members()}


def test_a_wrong_edit_is_refused_whole(serve, scans):
    client = serve(scans, edit=True)
    for body, words in (
        ({"ids": [1, 999], "label": "x"}, "id 999"),
        ({"ids": [1], "label": "x", "strays": [10**30]}, "no indexed image"),
        ({"ids": [], "label": "x"}, "ids:"),
        ({"ids": ["1"], "label": "x"}, "ids:"),
        ({"ids": [1]}, "label:"),
        ({"ids": [1], "label": "x" * 1001}, "label:"),
        ([1], "body:"),
    ):
        reply = client.post("/api/edits/label", json=body)
        assert (reply.status_code, words in reply.json()["error"]) == (400, True), reply.text
    stale = client.post("/api/edits/label?identity=earlier", json={"ids": [1], "label": "x"})
    assert stale.status_code == 409
    assert stored(scans, 1) == [None]


def test_without_edit_no_route_changes_anything(serve, scans):
    def state():
        files = (path for path in scans.directory.parent.rglob("*") if path.is_file())
        kept = (path for path in files if "derived" not in path.parts and path.suffix != ".lock")
        return scans.snapshot.revision, {path: path.read_bytes() for path in kept}

    client, before = serve(scans), state()
    values = {"image": 1, "hit": 2, "box": "0,0,9,9", "edit": "any", "again": True}
    paths = client.get("/api/openapi.json").json()["paths"]
    assert EDITS.keys() == {path for path in paths if path.startswith("/api/edits")}
    for path, methods in paths.items():
        url = path.format(item=1, level=0, column=0, row=0)
        for method in ("get", "post", "put", "patch", "delete"):
            own = {name: values[name] for name in values if name != "box" or "crop" in path}
            own |= {"key": "label"} if "values" in path else {}
            reply = client.request(method, url, params=own, json=EDITS.get(path))
            allowed = 403 if path in EDITS else 404 if "prototypes" in path else 200
            assert reply.status_code in ((allowed, 202) if method in methods else (405,)), reply.url
    assert state() == before
    assert client.get("/api/index").json()["editing"] == "off"


def test_another_site_cannot_edit(serve, scans):
    client = serve(scans, edit=True)
    assert statuses(client, Origin="https://other.example") == {403}
    assert statuses(client, **{"Sec-Fetch-Site": "same-site"}) == {403}
    assert statuses(client, Host="other.example") == {400}
    assert statuses(client, **{"Content-Type": "text/plain"}) == {415}  # all that a form can send
    assert statuses(client, **{"X-Forwarded-For": "192.0.2.1"}) == {403}
    assert "access-control-allow-origin" not in client.options("/api/edits/label").headers
    assert stored(scans, 1) == [None]


def test_editing_behind_a_proxy_needs_the_secret(serve, scans):
    client = serve(scans, edit=True, names=["shapes.example"], secret=SECRET)
    for headers in ({}, {"Host": "shapes.example"}, {SECRET_HEADER: SECRET[:-1]}):
        assert statuses(client, **headers) == {403}
    assert client.get("/api/index").json()["editing"] == "locked"
    assert stored(scans, 1) == [None]
    client.headers.update({SECRET_HEADER: SECRET, "Host": "shapes.example"})
    assert label(client, [1], "x")["index"]["editing"] == "on"
    with pytest.raises(InvalidInputError, match="16 or more"):
        Server(scans, edit=True, secret="short")


@pytest.mark.parametrize("options", [{"--host": "0.0.0.0"}, {"--allow-host": "shapes.example"}])
def test_a_server_that_others_reach_makes_a_secret(scans, monkeypatch, capsys, options):
    servers, address = [], (options.get("--host", "127.0.0.1"), 8123)
    monkeypatch.delenv(SECRET_VARIABLE, raising=False)
    monkeypatch.setattr(
        "retrieval.web.server._listen", lambda *_: Mock(getsockname=lambda: address)
    )
    monkeypatch.setattr(Server, "run", lambda server: servers.append(server))
    words = ["serve", "--edit", "--index", str(scans.directory), *chain(*options.items())]
    app(words, standalone_mode=False)
    (secret,) = re.findall(r"#secret=(\S{20,})", capsys.readouterr().out)
    access = servers[0].service.access
    assert access.refusal_of({}) and not access.refusal_of({SECRET_HEADER: secret})
