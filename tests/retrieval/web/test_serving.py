import re
import signal
import socket
import subprocess
import sys
from unittest.mock import Mock

import httpx
import pytest

from indexer.errors import ShapemoverError
from retrieval.cli import app


def serve(index, *words):
    app(["serve", "--index", str(index.directory), *words], standalone_mode=False)


def test_the_command_serves_on_loopback_until_it_is_interrupted(glyph_index, glyph_file):
    command = [
        sys.executable,
        "-m",
        "retrieval.cli",
        "serve",
        "--port",
        "0",
        "--max-pixels",
        "9216",
    ]
    with subprocess.Popen(
        [*command, "--index", glyph_index.folder.path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            url = re.search(r"48 images at (http://127.0.0.1:\d+/)", server.stdout.readline())[1]
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                reply = client.post("/api/search", content=glyph_file("6")).json()
                assert reply["hits"][0]["label"] == "6"
                larger = client.post("/api/search", content=b"P5 97 96 255\n")
                assert "too many pixels" in larger.text
            server.send_signal(signal.SIGINT)
            _, errors = server.communicate(timeout=60)
        finally:
            server.kill()
    assert server.returncode == 0
    assert not re.search("warning|Traceback", errors)


def test_a_taken_port_is_named(glyph_index):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(
            ShapemoverError, match=f"cannot listen on 127.0.0.1 port {port}: .*--port"
        ):
            serve(glyph_index, "--port", str(port))


def test_a_missing_extra_is_named(glyph_index, monkeypatch):
    monkeypatch.delitem(sys.modules, "retrieval.web.server")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(ShapemoverError, match="web extra"):
        serve(glyph_index, "--port", "0")


def test_listening_beyond_loopback_warns(glyph_index, monkeypatch, capsys):
    listener = Mock(getsockname=lambda: ("0.0.0.0", 8123))
    monkeypatch.setattr("retrieval.web.server._listen", lambda *_: listener)
    monkeypatch.setattr("retrieval.web.server.Server.run", Mock())
    serve(glyph_index, "--host", "0.0.0.0")
    printed = capsys.readouterr()
    assert "no password" in printed.err
    assert "http://localhost:8123/" in printed.out
