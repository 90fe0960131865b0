"""`released/` holds small catalogues of synthetic glyphs that releases made. Never write one again.

Each had a label file, regions, a relabelled file, an added image, a removed one and a skipped file.
Their originals are gone.
"""

import lzma
import signal
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from indexer import emd
from indexer.shapes.settings import PRESETS
from indexer.store.database import FORMAT_VERSION
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph

RELEASED = sorted(Path(__file__).with_name("released").glob("format-*.sqlite.xz"))
HANDWRITING = Path(__file__).with_name("released") / "format-1-handwriting.sqlite.xz"
MEMBERS = [
    (1, "one.png", None, "b", "bo"),
    (2, "page.png", (0, 0, 64, 64), "b", "ann"),
    (3, "page.png", (64, 0, 64, 64), "j", "ann"),
    (5, "two.png", None, "j", "bo"),
    (6, "added", None, "6", "cy"),
]
LAST_ID = 7


def unpacked(file, folder):
    folder.mkdir()
    (folder / "catalogue.sqlite").write_bytes(lzma.decompress(file.read_bytes()))
    return folder


def asked(folder, query):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as connection, connection:
        return connection.execute(query).fetchall()


def assert_whole(index):
    members = sorted(index.members(), key=lambda member: member.id)
    assert [(m.id, m.path.split("/")[0], m.box, m.label, m.group) for m in members] == MEMBERS
    info = index.info()
    assert (info.format_version, info.prototypes) == (FORMAT_VERSION, 3)
    assert [skip["path"] for skip in info.skipped] == ["bad.png"]
    recipe = index.snapshot.settings.recipe
    for member in members:
        stored = index.stored_shape(member.id)
        remade = recipe.shape_of(index.stored_ink(member.id), len(stored))
        assert emd(remade, stored) < 0.1 * recipe.step * 32  # processors round a little differently
        assert index.query(remade, 1, "sketch")[0].id == member.id
    assert index.classify(index.stored_shape(6))[0].label == "6"


@pytest.fixture
def later_recipes(monkeypatch):
    """As if this release had raised the version of every recipe."""

    def raised(source):
        return source and source._replace(version=source.version + 1)

    for name, preset in PRESETS.items():
        later = replace(
            preset, recipe=raised(preset.recipe), turning_recipe=raised(preset.turning_recipe)
        )
        monkeypatch.setitem(PRESETS, name, later)


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.name)
def test_a_released_index_opens_whole_and_never_reuses_an_id(file, tmp_path):
    stages = set()
    index = Index.open(unpacked(file, tmp_path / "i"), progress=lambda name, *_: stages.add(name))
    assert ("Upgrading" in stages) == (f"format-{FORMAT_VERSION}-" not in file.name)
    assert_whole(index)
    assert index.check().repaired == []
    index.add([draw_glyph("q", np.random.default_rng(0))], ["q"])
    assert index.members(label="q")[0].id == LAST_ID + 1


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.name)
def test_shapes_of_an_earlier_recipe_are_remade_from_their_ink(file, tmp_path, later_recipes):
    folder = unpacked(file, tmp_path / "index")
    asked(folder, "UPDATE prototypes SET codes = zeroblob(length(codes))")
    stages = set()
    index = Index.open(folder, progress=lambda name, *_: stages.add(name))
    assert "Remaking Shapes" in stages
    assert index.info().recipe_version == index.snapshot.settings.recipe_source.version > 1
    assert_whole(index)


def test_a_later_recipe_replaces_shapes_and_weights_and_drops_only_damaged_ink(
    glyph_folder, tmp_path, request
):
    index = Index.build(glyph_folder, tmp_path / "index", prototypes=False)
    before = index.stored_shape(2)
    with index.folder.write() as catalogue:
        (shape,) = catalogue.shapes([2])
        catalogue.set_shapes({2: shape._replace(codes=bytes(len(shape.codes)))})
        catalogue.set_blob("weights", b"of an earlier recipe")
    asked(index.directory, "UPDATE shapes SET ink = x'00' WHERE id = 1")
    request.getfixturevalue("later_recipes")
    index = Index.open(index.directory)
    assert (index.stored_shape(2), len(index)) == (before, 47)


def test_an_upgraded_catalogue_is_laid_out_as_a_new_one(tmp_path, glyph_index):
    folder = unpacked(HANDWRITING, tmp_path / "index")
    Index.open(folder)
    layout = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert asked(folder, layout) == asked(glyph_index.directory, layout)
    assert all(30 < size < 70 for (size,) in asked(folder, "SELECT size FROM items"))


def test_what_a_person_set_before_an_upgrade_still_outranks_the_source(tmp_path):
    index = Index.open(unpacked(HANDWRITING, tmp_path / "index"))
    (source := tmp_path / "moved").mkdir()
    for name in ("one", "two"):
        draw_glyph("b", np.random.default_rng(len(name))).save(source / f"{name}.png")
    (source / "labels.csv").write_text("path,label\none.png,x\ntwo.png,x\n")
    Index.build(source, index.directory, labels=source / "labels.csv", prune=True)
    assert [member.label for member in index.members()] == ["6", "x", "j"]


def test_a_read_only_index_is_searched_and_left_as_it_is(tmp_path, shapemover):
    folder = unpacked(HANDWRITING, tmp_path / "index")
    draw_glyph("6", np.random.default_rng(5)).save(tmp_path / "six.png")
    before = (folder / "catalogue.sqlite").read_bytes()
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    query = ("query", "six.png", "--index", folder, "--format", "paths")
    assert shapemover(*query, unprivileged=True).stdout.startswith("added/")
    done = shapemover("label", "x", 1, "--index", folder, status=1, unprivileged=True)
    assert "cannot write" in done.stderr
    assert [path.read_bytes() for path in folder.iterdir()] == [before]


@pytest.mark.parametrize(
    ("function", "call", "version"),
    [
        ("indexer.store.database:copy", 1, 1),
        ("indexer.store.migration:_run", 5, 1),
        ("indexer.store.catalogue:Catalogue.change", 1, 1),
        ("pathlib:Path.replace", 1, FORMAT_VERSION),
    ],
)
def test_a_killed_upgrade_leaves_the_old_index_or_the_new(
    tmp_path, interrupted, function, call, version
):
    folder = unpacked(HANDWRITING, tmp_path / "index")
    before = (folder / "catalogue.sqlite").read_bytes()
    done = interrupted(function, call, signal.SIGKILL, "info", "--index", folder)
    assert done.returncode == -signal.SIGKILL
    assert asked(folder, "PRAGMA user_version") == [(version,)]
    assert ((folder / "catalogue.sqlite").read_bytes() == before) == (version == 1)
    assert_whole(Index.open(folder))
    assert not list(folder.glob("*draft*"))
