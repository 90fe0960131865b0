import json
import re
import shlex
import shutil

import pytest
from click.testing import CliRunner
from PIL import Image

from indexer import ImageError, InvalidInputError
from retrieval.cli import app
from retrieval.pictures import compare


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder. Errors are raised, not printed."""
    monkeypatch.chdir(tmp_path)

    def invoke(*words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    return invoke


def test_compare_prints_only_the_distance_and_draws_the_match(shapemover, glyph_folder, tmp_path):
    a, b = glyph_folder / "b/00.png", glyph_folder / "d/00.png"
    done = shapemover("compare", a, b, "--align", "affine", "-o", "m.svg", "--format", "json")
    expected = compare(a, b, align="affine")
    assert json.loads(done.stdout) == pytest.approx(expected.as_dict())
    assert "affine alignment" in (tmp_path / "m.svg").read_text()


def test_compare_takes_the_default_index_unless_a_preset_is_named(run, glyph_index, tmp_path):
    shutil.copytree(glyph_index.folder.path, tmp_path / "shapemover-index")
    pair = glyph_index.source / "b/00.png", glyph_index.source / "b/01.png"
    assert "percentile" in run("compare", *pair)
    assert "percentile" not in run("compare", *pair, "--preset", "pixel-contour")


def test_inspect_fails_for_a_named_bad_file_but_not_for_one_in_a_folder(run, own_glyphs, tmp_path):
    (own_glyphs / "b/zz.png").write_text("junk")
    found = json.loads(run("inspect", "images/b", "--limit", 2, "-o", "i.html", "--format", "json"))
    assert [record["error"] for record in found] == [None, "not an image"]
    with pytest.raises(ImageError, match="not an image"):
        run("inspect", "images/b/00.png", "images/b/zz.png")
    with Image.open(tmp_path / "inspection.png") as image:
        assert image.format == "PNG"


@pytest.mark.parametrize(
    "command",
    [
        "inspect images/b/00.png -o",
        "inspect images -o",
        "compare images/d/00.png images/b/00.png -o",
        "query images/b/00.png --html",
        "evaluate --html",
    ],
)
def test_no_command_writes_over_an_image(run, own_glyphs, glyph_index, command):
    before = (own_glyphs / "b/00.png").read_bytes()
    with pytest.raises(InvalidInputError):
        run(*command.split(), "images/b/00.png", "--index", glyph_index.folder.path)
    assert (own_glyphs / "b/00.png").read_bytes() == before


@pytest.mark.parametrize(
    "command", ["inspect a.png -o", "query a.png --html", "evaluate --html", "audit --html"]
)
def test_a_page_of_the_users_is_refused_before_any_work(run, tmp_path, command):
    mine = "<!doctype html><title>Notes on shapemover</title>"
    (tmp_path / "mine.html").write_text(mine)
    with pytest.raises(InvalidInputError, match="not a shapemover report"):
        run(*command.split(), "mine.html", "--index", "no-such-index")
    assert (tmp_path / "mine.html").read_text() == mine


@pytest.mark.parametrize(
    ("command", "recorded"),
    [
        ("query images -k 1 --label d --align rigid --html", ["k 1", "label d", "align rigid"]),
        ("evaluate --queries images --sample 3 --seed 5 --html", ["sample 3", "seed 5"]),
        ("inspect images --threshold 0.4 -o", ["threshold 0.4"]),
        ("audit --against images --only shared --html", ["against"]),
    ],
)
def test_a_report_records_its_options_and_skips(run, glyph_index, tmp_path, command, recorded):
    (folder := tmp_path / "images/b").mkdir(parents=True)
    shutil.copy(glyph_index.source / "b/00.png", folder)
    (folder / "junk.png").write_text("junk")
    run(*command.split(), "page.html", "--index", glyph_index.directory)
    foot = re.sub("<.*?>", "", (tmp_path / "page.html").read_text().partition("<footer")[2])
    assert all(part in foot for part in [*recorded, "junk.png: not an image", "handwriting"])


def test_classes_are_listed_in_natural_order(run, glyph_folder, tmp_path):
    for name, label in zip("bd6", ("10", "2", "1"), strict=True):
        (folder := tmp_path / "images" / label).mkdir(parents=True)
        for file in sorted((glyph_folder / name).iterdir())[:2]:
            shutil.copy(file, folder)
    (tmp_path / "images/1/junk.png").write_text("junk")
    run("index", "images", "--per-class", 1)
    listed = json.loads(run("prototypes", "--format", "json"))
    (score,) = json.loads(run("evaluate", "--per-class", "--format", "json", "--html", "e.html"))
    for classes in (listed, score["per_class"]):
        assert [one["label"] for one in classes] == ["1", "2", "10"]
    (found,) = json.loads(run("classify", "images/10/00.png", "--format", "json"))
    assert found["classes"][0]["label"] == "10"
    assert "junk.png" in (tmp_path / "e.html").read_text().partition("when the index was built")[2]


def test_pages_and_exports_leave_the_printed_results_alone(run, glyph_index, tmp_path):
    common = "--index", glyph_index.folder.path, "--format", "json"
    query = "query", glyph_index.source / "b/00.png", *common
    assert run(*query, "--html", "q.html") == run(*query)
    assert "b/00.png" in (tmp_path / "q.html").read_text()
    (score,) = json.loads(run("evaluate", *common, "--html", "e.html"))
    page = (tmp_path / "e.html").read_text()
    assert f"{score['map_at_k']:.4f}" in page and "Precision and recall" in page
    listed = json.loads(run("prototypes", *common, "--export", "out"))
    assert len(list(tmp_path.glob("out/*.svg"))) == len(listed)


def test_the_demo_ends_with_a_report_and_commands_that_work(run, tmp_path):
    printed, _, commands = run("demo", "my demo").partition("Next:\n")
    assert "my demo/report.html" in printed
    assert "Worst queries" in (tmp_path / "my demo/report.html").read_text()
    lines = {words[1]: words[1:] for words in map(shlex.split, commands.splitlines())}
    assert {"serve", "audit", "compare"} <= lines.keys()
    for name, words in lines.items():
        run(*words, *([] if name in ("compare", "classify") else ["--help"]))
