import threading
import time

import retrieval.clustering


def finished(client, path, **values):
    deadline = time.monotonic() + 120
    while (reply := client.get(path, params=values)).status_code == 202:
        assert time.monotonic() < deadline
        values.pop("again", None)
        time.sleep(0.05)
    return reply.raise_for_status().json()


def test_clusters_are_those_of_the_index_and_know_their_names(serve, scans):
    client, expected = serve(scans, edit=True), scans.clusters(4)
    listed = finished(client, "/api/clusters", count=4)
    firsts, ids = [one.members[0].id for one in expected], [m.id for m in expected[0].members]
    assert [one["id"] for one in listed["clusters"]] == firsts
    for some, name in ((ids[:1], "few"), (ids[2:], "most")):
        client.post("/api/edits/label", json={"ids": some, "label": name})
        first = finished(client, f"/api/clusters/{ids[-1]}", count=4)
        assert (first["cluster"]["label"], first["cluster"]["named"]) == (name, name == "most")
    assert [member["id"] for member in first["members"]] == ids
    assert (first["named"], first["unnamed"]) == (1, firsts[1])
    assert finished(client, f"/api/clusters/{firsts[-1]}", count=4)["unnamed"] == firsts[1]


def test_a_cluster_that_is_shared_out_among_labels_is_not_offered_again(serve, scans):
    members = scans.clusters(4)[0].members
    for part, name in enumerate("xyz"):
        scans.relabel(members[part::3], name)
    listed = finished(serve(scans), "/api/clusters", count=4)
    assert [one["named"] for one in listed["clusters"]] == [True, False, False, False]


def test_searches_and_edits_go_on_while_clusters_are_found(serve, scans, monkeypatch):
    started, go_on, original = (
        threading.Event(),
        threading.Event(),
        retrieval.clustering.cluster_rows,
    )

    def slow(snapshot, *, progress, **options):
        progress("Finding neighbours", 12, 48)
        started.set()
        assert go_on.wait(60)
        return original(snapshot, **options)

    monkeypatch.setattr(retrieval.clustering, "cluster_rows", slow)
    client = serve(scans, edit=True)
    assert client.get("/api/clusters").status_code == 202
    assert started.wait(60)
    assert client.post("/api/search?image=1").is_success
    assert client.post("/api/edits/label", json={"ids": [1], "label": "x"}).is_success
    assert client.get("/api/clusters").json() == {
        "stage": "Finding neighbours",
        "done": 12,
        "total": 48,
    }
    go_on.set()
    assert finished(client, "/api/clusters")["total"] > 1


def test_a_dismissed_finding_is_marked_then_left_out_until_that_is_undone(serve, glyphs):
    client = serve(glyphs, edit=True)
    (finding,) = finished(client, "/api/audit")["findings"]
    subject = finding["images"][0]
    assert (subject["path"], finding["suggested"], finding["outdated"]) == (
        "b/astray.png",
        "9",
        None,
    )
    edit = client.post(
        "/api/edits/dismiss", json={"ids": [subject["id"]], "check": "labels"}
    ).json()
    after = finished(client, "/api/audit")
    assert (after["findings"][0]["outdated"], after["open"]["labels"]) == ("dismissed", 0)
    assert finished(client, "/api/audit", check="labels", again=True)["findings"] == []
    client.post("/api/edits/undo", params={"edit": edit["edit"]}, json={})
    assert finished(client, "/api/audit", again=True)["findings"] == [finding]
