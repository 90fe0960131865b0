import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from indexer import IndexBusyError, SettingsError, StoreError
from indexer.shapes.settings import RecipeSource
from indexer.store import database
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph, write_collection


@pytest.fixture
def directory(own_glyphs, tmp_path):
    return Index.build(own_glyphs, tmp_path / "index").folder.path


def answer(index, method="rerank"):
    query = draw_glyph("b", np.random.default_rng(7))
    return [(hit.path, hit.distance) for hit in index.query(query, 48, method)]


def execute(directory, statement):
    with closing(sqlite3.connect(directory / "catalogue.sqlite")) as connection, connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("function", "call", "number", "kept"),
    [
        ("indexer.store.catalogue:Catalogue.set", 2, signal.SIGKILL, 0),
        ("indexer.store.catalogue:Catalogue.add", 5, signal.SIGKILL, 16),
        ("indexer.store.catalogue:Catalogue.add", 5, signal.SIGINT, 16),
        ("indexer.store.vectors:SketchIndex.saved", 1, signal.SIGKILL, 48),
    ],
)
def test_an_interrupted_build_resumes(
    glyph_folder, glyph_index, tmp_path, interrupted, function, call, number, kept
):
    command = ("index", glyph_folder, "--index", tmp_path / "index", "--jobs", "1")
    done = interrupted(function, call, number, *command)
    if number == signal.SIGINT:
        assert done.returncode == 1
        assert done.stderr == "error: interrupted; the index keeps its last good state\n"
    else:
        assert done.returncode == -number
    index = Index.build(glyph_folder, tmp_path / "index")
    assert index.report.added == 48 - kept
    assert answer(index) == answer(glyph_index)
    assert index.classify(glyph_folder / "9/01.png") == glyph_index.classify(
        glyph_folder / "9/01.png"
    )
    assert index.check().repaired == []


def test_a_full_disk_leaves_the_last_good_state(directory, own_glyphs, shapemover):
    before = answer(Index.open(directory))
    write_collection(own_glyphs, per_class=300, names=["q"])
    size = (directory / "catalogue.sqlite").stat().st_size

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    done = shapemover("index", own_glyphs, "--index", directory, status=1, preexec_fn=fill_disk)
    assert done.stderr.count("\n") == 1
    assert "last good state" in done.stderr
    index = Index.open(directory)
    found = {
        hit.path: hit.distance
        for hit in index.query(draw_glyph("b", np.random.default_rng(7)), 999)
    }
    assert found.items() >= set(before)
    assert len(Index.build(own_glyphs, directory)) == 348


@pytest.mark.parametrize("pattern", ["*.faiss", "shapes-*", "rows-*", "stamp.json", "standard.npz"])
@pytest.mark.parametrize("fault", ["deleted", "cut", "garbled"])
def test_damaged_derived_files_are_rebuilt(glyph_index, tmp_path, pattern, fault):
    before = answer(glyph_index, "sketch"), answer(glyph_index)
    directory = shutil.copytree(glyph_index.folder.path, tmp_path / "copy")
    (file,) = (directory / "derived").glob(pattern)
    content = file.read_bytes()
    file.unlink()
    if fault != "deleted":
        half = len(content) // 2
        file.write_bytes(
            content[:half] + (b"\1" * (len(content) - half) if fault != "cut" else b"")
        )
    index = Index.open(directory)
    assert (answer(index, "sketch"), answer(index)) == before
    assert index.check().repaired == []


def test_stale_derived_files_are_brought_up_to_date(directory, own_glyphs, tmp_path):
    shutil.copytree(directory / "derived", tmp_path / "old")
    (own_glyphs / "b/01.png").rename(own_glyphs / "d/moved.png")
    expected = answer(Index.build(own_glyphs, directory))
    shutil.rmtree(directory / "derived")
    (tmp_path / "old").rename(directory / "derived")
    assert answer(Index.open(directory)) == expected


def test_check_finds_silent_damage(directory, own_glyphs):
    (file,) = (directory / "derived").glob("shapes-*")
    status = file.stat()
    file.write_bytes(bytes(status.st_size))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    execute(directory, "UPDATE shapes SET codes = zeroblob(length(codes)) WHERE id = 1")
    report = Index.open(directory).check()
    assert (len(report.repaired), report.damaged, report.images) == (1, ["6/00.png"], 47)
    index = Index.build(own_glyphs, directory)
    assert index.report.added == 1
    assert index.query(own_glyphs / "d/03.png")[0].distance == 0


def test_a_second_writer_is_refused_and_readers_go_on(directory, own_glyphs):
    index = Index.open(directory)
    before = answer(index)
    with index.folder.locked():
        with index.folder.write() as catalogue:
            catalogue.remove([1, 2, 3])
        assert answer(Index.open(directory)) == before
        with ThreadPoolExecutor(1) as pool, pytest.raises(IndexBusyError, match="another writer"):
            pool.submit(Index.build, own_glyphs, directory).result()
        shutil.rmtree(directory / "derived")
        assert len(answer(Index.open(directory))) == 45


def test_threads_see_whole_states_during_writes(directory, own_glyphs):
    shared = Index.open(directory)
    pair = [draw_glyph("q", np.random.default_rng(seed)) for seed in (1, 2)]

    def write():
        for _ in range(6):
            shared.remove(shared.add(pair, ["q", "q"]))

    def read(index):
        sizes = set()
        while not writing.done():
            hits = (index or Index.open(directory)).query(own_glyphs / "b/01.png", 99)
            assert (hits[0].path, hits[0].distance) == ("b/01.png", 0)
            sizes.add(len(hits))
        return sizes

    with ThreadPoolExecutor(4) as pool:
        writing = pool.submit(write)
        readers = [pool.submit(read, index) for index in (shared, shared, None)]
        writing.result()
        assert set().union(*(reader.result() for reader in readers)) == {48, 50}


@pytest.mark.parametrize("derived", [True, False])
def test_a_read_only_index_can_be_searched(directory, own_glyphs, shapemover, derived):
    if not derived:
        shutil.rmtree(directory / "derived")
    subprocess.run(["chmod", "-R", "a-w", directory], check=True)
    query = ["query", own_glyphs / "9/02.png", "--index", directory, "--format", "paths"]
    assert shapemover(*query, unprivileged=True).stdout.startswith("9/02.png\n")
    done = shapemover("index", own_glyphs, "--index", directory, status=1, unprivileged=True)
    assert "cannot write" in done.stderr


def test_a_newer_format_or_another_recipe_is_refused_by_name(directory, own_glyphs):
    changed = "json_set(json, '$.recipe_version', 77) WHERE name = 'settings'"
    execute(directory, f"UPDATE properties SET json = {changed}")
    shutil.rmtree(directory / "derived")
    with pytest.raises(SettingsError, match="recipe 77"):
        answer(Index.open(directory))
    assert len(answer(Index.build(own_glyphs, directory, rebuild=True))) == 48
    execute(directory, "PRAGMA user_version = 99")
    for use in (Index.open, lambda place: Index.build(own_glyphs, place, rebuild=True)):
        with pytest.raises(StoreError, match="format version 99"):
            use(directory)


def test_a_foreign_or_broken_catalogue_is_named_and_kept(directory, own_glyphs):
    (directory / "catalogue.sqlite").write_bytes(b"precious" * 100)
    with pytest.raises(StoreError, match="damaged"):
        Index.build(own_glyphs, directory)
    assert (directory / "catalogue.sqlite").read_bytes() == b"precious" * 100


def test_the_journal_of_a_deleted_catalogue_does_not_spoil_a_new_one(
    directory, own_glyphs, tmp_path
):
    (new := tmp_path / "new").mkdir()
    with closing(sqlite3.connect(directory / "catalogue.sqlite")) as connection:
        connection.execute("PRAGMA synchronous = OFF")  # the journal is valid from the start
        connection.execute("DELETE FROM items")
        shutil.copy(directory / "catalogue.sqlite-journal", new)
    index = Index.build(own_glyphs / "b", new)
    assert (len(index), index.check().damaged) == (12, [])


def test_ctrl_c_does_not_reach_worker_processes_while_they_start():
    script = """
import multiprocessing, os, signal, loky
from indexer.runtime.workers import open_workers
with open_workers(2, processes=True) as workers:
    future = workers.submit(abs, -3)
    while not future.done():
        for child in multiprocessing.active_children():
            os.kill(child.pid, signal.SIGINT)
            print("sent")
        loky.wait([future], 0.01)
    print(future.result())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.split()[-2:], done.stderr) == (["sent", "3"], "")


@pytest.mark.parametrize("change", ["fitted SET npy = x'00'", "prototypes SET codes = x'00'"])
def test_check_makes_a_damaged_fit_or_prototype_again(directory, own_glyphs, change):
    index = Index.open(directory)
    before = answer(index, "sketch"), index.prototypes()
    execute(directory, f"UPDATE {change}")
    assert len(index.check().repaired) == 1
    shutil.rmtree(directory / "derived")
    assert (answer(index, "sketch"), index.prototypes()) == before
    assert index.check().repaired == []


def test_any_flipped_bit_in_a_kept_array_is_survived(glyph_index, tmp_path):
    answer(glyph_index)
    directory = shutil.copytree(glyph_index.directory, tmp_path / "copy")
    derived, file = Index.open(directory).snapshot.derived, directory / "derived/standard.npz"
    content = file.read_bytes()
    assert derived.recall("standard")
    for at in range(len(content)):
        file.write_bytes(content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :])
        assert derived.recall("standard") is None


RESTORED_WHILE_READ = """
import shutil, sys
from pathlib import Path
from indexer.store import derived
from retrieval import Index
directory, backup, image = map(Path, sys.argv[1:4])
derived.LARGEST_COPIED = int(sys.argv[4])
index = Index.open(directory)
print(len(index.query(image, 99)))
for file in directory.glob("derived/*-*"):
    file.write_bytes(b"")  # as a copy does before it writes
print(len(index.query(image, 99)))
shutil.copytree(backup, directory, dirs_exist_ok=True)
print(len(index.query(image, 99)))
"""


@pytest.mark.parametrize("largest_copied", [0, 1 << 30])
def test_a_reader_follows_a_backup_that_is_copied_over_its_index(
    directory, own_glyphs, tmp_path, largest_copied
):
    backup = shutil.copytree(directory, tmp_path / "backup")
    Index.open(directory).remove("9/01.png")
    arguments = [directory, backup, own_glyphs / "b/01.png", str(largest_copied)]
    done = subprocess.run(
        [sys.executable, "-c", RESTORED_WHILE_READ, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.split()) == (0, ["47", "47", "48"]), done.stderr


def test_a_writer_says_when_it_waits(directory, own_glyphs, caplog, monkeypatch):
    caplog.set_level("INFO", "shapemover")
    monkeypatch.setattr(database, "QUIET_SECONDS", 0.01)
    index = Index.open(directory)

    def relabel_once_told(holding, words):
        with ThreadPoolExecutor(1) as pool:
            with holding:
                waiting = pool.submit(index.relabel, 1, words)
                while words not in caplog.text and not waiting.done():
                    time.sleep(0.01)
            assert (waiting.result(), index.member(1).label) == (1, words)
        assert words in caplog.text

    relabel_once_told(index.folder.locked(), "another writer")
    relabel_once_told(index.folder.read(), "another program")


def test_readers_see_one_whole_state_at_every_step_of_a_rebuild(directory, own_glyphs):
    old, image = Index.open(directory), own_glyphs / "b/01.png"
    item, seen = old.query(image)[0].id, set()

    def look(stage, done, total):
        for index in (old, Index.open(directory)):
            shape, recipe = index.stored_shape(item), index.snapshot.settings.recipe
            assert recipe.shape_of(index.stored_ink(item), len(shape)) == shape
            assert (index.classify(image)[0].label, index.member(item).path) == ("b", "b/01.png")
            seen.add(len(shape))

    Index.build(
        own_glyphs, directory, preset="ink-clusters", points=24, rebuild=True, progress=look
    )
    assert seen == {64, 24}


def test_an_index_keeps_the_weights_that_it_was_built_with(directory, own_glyphs, monkeypatch):
    before = answer(Index.open(directory))
    shutil.rmtree(directory / "derived")
    with monkeypatch.context() as patched:
        patched.setattr(RecipeSource, "shipped_weights", lambda _: b"not these")
        assert answer(Index.open(directory)) == before
    execute(directory, "UPDATE blobs SET content = x'00' WHERE name = 'weights'")
    assert answer(Index.build(own_glyphs, directory, rebuild=True)) == before
