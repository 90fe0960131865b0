import json
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from retrieval import Index
from retrieval.cli import app

SCHEMA = Path(__file__).parent.parent / "schema"
GENERATE = runpy.run_path(str(SCHEMA / "generate.py"))


def test_the_published_files_are_those_that_the_code_generates():
    for name, text in GENERATE["contracts"]().items():
        assert (SCHEMA / name).read_text("utf-8") == text, "run python schema/generate.py"


def test_the_published_sql_makes_a_real_catalogue(glyph_index):
    def layout(database):
        listed = database.execute("SELECT name, sql FROM sqlite_master ORDER BY name")
        version = database.execute("PRAGMA user_version").fetchone()
        return [(name, (sql or "").split()) for name, sql in listed], version

    with (
        closing(sqlite3.connect(":memory:")) as published,
        closing(sqlite3.connect(glyph_index.folder.catalogue)) as real,
    ):
        version = glyph_index.info().format_version
        published.executescript((SCHEMA / f"catalogue-{version}.sql").read_text("utf-8"))
        assert layout(published) == layout(real)


@pytest.mark.parametrize("command", GENERATE["OUTPUTS"])
def test_json_output_has_exactly_the_published_keys(command, own_glyphs, tmp_path):
    image = own_glyphs / "b/01.png"
    (own_glyphs / "9/copy.png").write_bytes(image.read_bytes())
    (own_glyphs / "bad.png").write_text("text")
    Index.build(own_glyphs, tmp_path / "index")
    arguments = {
        "query": [image],
        "classify": [image],
        "evaluate": ["--per-class", "--recall"],
        "audit": ["--against", own_glyphs / "b", "--top", 3],
        "fit": ["--undo"],
        "compare": [image, image],
        "inspect": [own_glyphs, "--limit", 0, "-o", tmp_path / "seen.html"],
    }.get(command, [])
    words = [command, *arguments, "--index", tmp_path / "index", "--format", "json"]
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    printed = json.loads(result.stdout)
    assert printed
    jsonschema.validate(printed, GENERATE["schema_of"](GENERATE["OUTPUTS"][command], closed=True))
