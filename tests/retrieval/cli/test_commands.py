import csv
import io
import json
import shutil
import subprocess
import sys

import pytest

SLOW = "cv2 faiss jinja2 loky numba numpy ot PIL pydantic rich.console scipy.ndimage sqlalchemy"
LIST_MODULES = """
import sys
from retrieval.cli import main
try:
    main()
finally:
    print("loaded:", *sys.modules)
"""


@pytest.mark.parametrize(
    ("words", "needed"),
    [
        ("query --help", ""),
        ("index .", "numpy sqlalchemy"),
        ("info", "numpy sqlalchemy"),
        ("query b/01.png", "faiss numba numpy PIL"),
        ("classify b/01.png", "faiss numba numpy PIL"),
    ],
)
def test_commands_import_only_what_they_need(glyph_index, glyph_folder, words, needed):
    command, *rest = words.split()
    paths = [word if word.startswith("-") else glyph_folder / word for word in rest]
    done = subprocess.run(
        [sys.executable, "-c", LIST_MODULES, command, *paths, "--index", glyph_index.directory],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    loaded = done.stdout.rpartition("loaded:")[2].split()
    assert [name for name in SLOW.split() if name in loaded] == needed.split()


def test_images_that_a_label_file_leaves_out_are_counted(shapemover, own_glyphs, tmp_path):
    (tmp_path / "labels.csv").write_text("path,label\nb/01.png,bee\n")
    done = shapemover("index", own_glyphs, "--labels", tmp_path / "labels.csv")
    assert "leaves 47 images without a label" in done.stderr
    assert "without a label" not in shapemover("index", own_glyphs, "--folder-labels").stderr


def test_the_main_job(shapemover, own_glyphs):
    (own_glyphs / "b/bad.png").write_text("text")
    done = shapemover("index", own_glyphs)
    assert not done.stdout
    assert "skipped: b/bad.png" in done.stderr
    assert "48 added, 1 skipped" in done.stderr
    done = shapemover("query", "images/9/01.png", "images/b", "-k", 2, "--format", "json")
    first, *others = json.loads(done.stdout)
    assert (first["query"], first["hits"][0]["path"], len(others)) == (
        "images/9/01.png",
        "9/01.png",
        12,
    )
    done = shapemover("evaluate", "--method", "exact", "--method", "prototype", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["method"] for row in rows] == ["exact", "prototype"]
    assert float(rows[0]["map_at_k"]) > 0.9
    assert "b/bad.png" in shapemover("info").stdout


def test_evaluating_on_the_indexed_folder_warns(shapemover, glyph_index, glyph_folder, own_glyphs):
    command = ("evaluate", "--index", glyph_index.folder.path, "--queries")
    assert "finds itself" in shapemover(*command, glyph_folder).stderr
    assert "finds itself" not in shapemover(*command, own_glyphs).stderr


def test_names_stay_text_in_a_terminal_and_a_spreadsheet(shapemover, own_glyphs):
    (own_glyphs / "b").rename(own_glyphs / "=1+1")
    (own_glyphs / "d").rename(own_glyphs / "[red]\x1b[2J")
    shutil.copy(own_glyphs / "6/01.png", own_glyphs / "\udcff.png")
    shapemover("index", own_glyphs, "--no-prototypes")
    query = ("query", "images/6/01.png", "-k", 99)
    table = shapemover(*query).stdout
    assert all(text in table for text in (r"[red]\x1b[2J/01.png", r"\xff.png", " =1+1 "))
    rows = list(csv.reader(io.StringIO(shapemover(*query, "--format", "csv").stdout)))
    assert "'=1+1" in {row[3] for row in rows}
    assert not any(cell.startswith("=") for row in rows for cell in row)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["query", "absent.png"], 1, "absent.png"),
        (["query", "x.png", "--crop", "1,2"], 2, "--crop"),
        (["query", "x.png", "--index", "nowhere"], 1, "no index"),
        (["index", "nowhere", "--index", "new"], 1, "does not exist"),
        (["index", ".", "--index", "new", "--points", "3"], 2, "points"),
    ],
)
def test_a_failure_is_one_line_and_a_status(shapemover, glyph_index, arguments, status, words):
    where = [] if "--index" in arguments else ["--index", glyph_index.folder.path]
    done = shapemover(*arguments, *where, status=status)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert words in done.stderr


def test_hits_are_filtered_by_a_column_and_labelled_by_their_ids(shapemover, own_glyphs, tmp_path):
    (tmp_path / "labels.csv").write_text("path,genus,site\nb/01.png,x,a=1\nd/01.png,y,b\n")
    shapemover("index", own_glyphs, "--labels", "labels.csv", "--label-column", "genus")

    def found():
        done = shapemover("query", "images/6/01.png", "--where", "site=a=1", "--format", "json")
        return json.loads(done.stdout)[0]["hits"]

    (hit,) = found()
    assert (hit["label"], hit["meta"], hit["page"]) == ("x", {"site": "a=1"}, None)
    assert "1 image given the label 007" in shapemover("label", "007", hit["id"]).stderr
    assert found()[0]["label"] == "007"
    assert "then ids" in shapemover("label", hit["id"], "bee", status=2).stderr
