import http.client
import re

import pytest

from retrieval.web import view
from retrieval.web.app import STATIC
from retrieval.web.server import hosts_for
from retrieval.web.view import Limits


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8123", 200),
        ("LOCALHOST", 200),
        ("[::1]:8123", 200),
        ("other.example", 400),
        ("localhost.other.example", 400),
        ("127.0.0.1.other.example", 400),
        ("other.example@localhost", 400),
        ("localhost:port", 400),
        ("192.0.2.1", 400),
        ("", 400),
    ],
)
def test_only_this_machines_names_are_served(client, host, status):
    for path in ("/", "/api/index", "/static/main.js"):
        assert client.get(path, headers={"Host": host}).status_code == status


def test_a_public_server_takes_any_address_and_only_known_names():
    hosts = hosts_for("0.0.0.0", ["Shapes.example"], public=True)
    assert hosts.admit("192.0.2.1:8000")
    assert hosts.admit("shapes.example")
    assert not hosts.admit("other.example")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_other_sites_are_refused(client, headers):
    assert client.post("/api/search?image=1", headers=headers).status_code == 403
    assert client.get("/api/images/1/thumbnail", headers=headers).status_code == 403


def test_another_site_may_link_to_the_page_but_not_frame_it(client):
    for use, status in (("document", 200), ("iframe", 403)):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": use}
        assert client.get("/", headers=headers).status_code == status


def test_every_response_has_a_strict_policy(client):
    for path in ("/", "/api/index", "/api/prototypes/1/picture", "/missing"):
        headers = client.get(path).headers
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["x-content-type-options"] == "nosniff"


def test_nothing_refers_to_another_host(client):
    for name in [path.name for path in STATIC.iterdir()] + ["reports.css"]:
        text = client.get(f"/static/{name}").raise_for_status().text
        assert set(re.findall(r"\w+://[\w.]+", text)) <= {"http://www.w3.org"}  # SVG's namespace
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_no_file_is_served_by_its_name(client):
    for path in ("/b/00.png", "/static/%2e%2e/api.py", "/api/images/b%2F00.png/thumbnail"):
        assert client.get(path).status_code == 404


def test_no_reply_names_a_folder_of_this_machine(client, glyph_folder):
    replies = [client.get(f"/api/{name}") for name in ("index", "classes", "images", "images/1")]
    for reply in [*replies, client.post("/api/search?image=1")]:
        assert glyph_folder.parent.name not in reply.raise_for_status().text


def test_a_failure_keeps_its_details_from_the_client(client, monkeypatch):
    def fail(*_):
        raise OSError("/home/private")

    monkeypatch.setattr(view.PinnedIndex, "summary", fail)
    response = client.get("/api/index", headers={"Connection": "close"})
    assert response.status_code == 500
    assert "private" not in response.json()["error"]
    assert "content-security-policy" in response.headers


def test_uploads_are_limited_in_bytes_however_they_are_sent(serve, glyph_index, glyph_file):
    file = glyph_file("b")
    client = serve(glyph_index, limits=Limits(bytes=len(file)))
    for body, status in ((file, 200), (file + b"\0", 413)):
        assert client.post("/api/search", content=body).status_code == status
        chunks = iter([body[:100], body[100:]])
        assert client.post("/api/search", content=chunks).status_code == status


@pytest.mark.parametrize("chunked", [False, True])
def test_a_long_upload_is_refused_before_it_ends(serve, glyph_index, chunked):
    address = serve(glyph_index, limits=Limits(bytes=10)).base_url
    connection = http.client.HTTPConnection(address.host, address.port, timeout=30)
    connection.putrequest("POST", "/api/search")
    connection.putheader(*("Transfer-Encoding", "chunked") if chunked else ("Content-Length", "99"))
    connection.endheaders(b"10\r\n" + b"x" * 16 + b"\r\n" if chunked else None)
    assert connection.getresponse().status == 413
    connection.close()


def test_uploads_are_limited_in_pixels_by_their_header(client):
    response = client.post("/api/search", content=b"P5 8000 8000 255\n")
    assert response.status_code == 422
    assert "too many pixels" in response.json()["error"]
