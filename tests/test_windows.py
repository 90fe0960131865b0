"""The rules of Windows, imitated in this process. Linux's /proc tells which files are open."""

import csv
import errno
import gc
import io
import json
import logging
import lzma
import mimetypes
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import anyio
import click.core
import httpx
import numpy as np
import pytest

from indexer.errors import InvalidInputError, ShapemoverError, SourceError, StoreError
from indexer.runtime import filesystem, workers
from indexer.sources.scan import file_status, scan
from indexer.store import database, derived, folder
from retrieval import Index, cli
from retrieval.cli.output import print_csv
from retrieval.cli.terminal import use_utf8
from retrieval.pictures.files import free_path
from retrieval.pictures.prototypes import export_prototypes, file_stems
from retrieval.reports import matrix
from retrieval.web.app import create_app
from retrieval.web.guard import Hosts
from retrieval.web.service import Service
from retrieval.web.view import Limits

RELEASED = Path(__file__).parent / "indexer/store/released/format-1-handwriting.sqlite.xz"
CREATED = 10**18


def is_held(path):
    """Whether this process has a file open or mapped: `mmap` keeps a descriptor of its own."""
    real = os.path.realpath(path)
    return any(os.path.realpath(link) == real for link in Path("/proc/self/fd").iterdir())


@pytest.fixture
def held_files(monkeypatch):
    """A file that is open or mapped cannot be renamed, replaced, deleted or cut short."""
    if not Path("/proc/self/fd").exists():
        pytest.skip("only /proc tells which files are open")

    def guarded(operation, code):
        refusal = type("Refusal", (PermissionError,), {"winerror": code})

        def run(*arguments, **options):
            at = options.get("dir_fd")
            for path in (one for one in arguments if isinstance(one, str | Path)):
                if is_held(path if at is None else f"/proc/self/fd/{at}/{path}"):
                    raise refusal(errno.EACCES, "Access is denied", str(path))
            return operation(*arguments, **options)

        return run

    codes = {"replace": 5, "rename": 32, "unlink": 32, "remove": 32, "truncate": 1224}
    for name, code in codes.items():
        monkeypatch.setattr(os, name, guarded(getattr(os, name), code))
    monkeypatch.setattr(filesystem, "HELD_SECONDS", 0.05)
    monkeypatch.setattr(folder, "BUSY_SECONDS", 0.05)
    monkeypatch.setattr(derived, "LARGEST_COPIED", 0)  # as in a large index, all stays mapped


@pytest.fixture
def held_briefly(held_files, monkeypatch):
    """Hold a file as a reader does, and let go once a writer has paused for it."""

    @contextmanager
    def holding(path):
        with path.open("rb") as file:
            clock = SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: file.close())
            monkeypatch.setattr(filesystem, "time", clock)
            yield
            assert file.closed

    return holding


@pytest.fixture
def drive(tmp_path, monkeypatch):
    """`tmp_path` as Windows describes it. Set `.changes` to alter what it says of every file."""
    drive, real_stat, real_scandir = SimpleNamespace(changes={}, junctions=[]), os.stat, os.scandir

    def described(status, **changes):
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        windows = {"st_ctime_ns": CREATED, "st_file_attributes": 0, "st_reparse_tag": 0}
        return SimpleNamespace(**fields | windows | drive.changes | changes)

    def stat(path, **options):
        status = real_stat(path, **options)
        return described(status) if str(path).startswith(str(tmp_path)) else status

    class Entry:
        def __init__(self, entry):
            self.entry, self.name, self.is_dir = entry, entry.name, entry.is_dir
            self.tag = 0xA0000003 if entry.name in drive.junctions else 0

        def __fspath__(self):
            return self.entry.path

        def is_symlink(self):
            return self.entry.is_symlink() and not self.tag

        def stat(self, follow_symlinks=True):
            status = self.entry.stat(follow_symlinks=follow_symlinks)
            return described(status, st_ino=0, st_dev=0, st_reparse_tag=self.tag)

    class Entries(list):
        def __enter__(self):
            return self

        close = __exit__ = lambda *_: None

    def scandir(path):
        with real_scandir(path) as entries:
            return Entries(map(Entry, entries))

    monkeypatch.setattr(os, "stat", stat)
    scans_os = SimpleNamespace(**vars(os) | {"scandir": scandir})
    monkeypatch.setattr(sys.modules[scan.__module__], "os", scans_os)
    return drive


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run the command line in `tmp_path`, with its arguments as a shell of Windows passes them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(cli, "gc", SimpleNamespace(set_threshold=max, freeze=tuple))
    monkeypatch.setattr(cli, "announce_compilation", tuple)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["shapemover", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    return run


@pytest.fixture
def index(own_glyphs, tmp_path):
    return Index.build(own_glyphs, tmp_path / "index", prototypes=False)


def unstamped(index):
    parts = derived.Derived.open(index.folder.derived).parts.values()
    return {path.name for path in index.folder.derived.glob("*-*")} - {part.name for part in parts}


def test_a_reader_follows_updates_and_rebuilds_that_leave_no_files(held_files, index, own_glyphs):
    before = index.snapshot
    shutil.copy(own_glyphs / "b/01.png", own_glyphs / "d/new.png")
    for rebuild in (False, True):
        Index.build(own_glyphs, index.directory, rebuild=rebuild)
        hits = index.query(own_glyphs / "d/new.png", 2)
        assert {hit.path for hit in hits} == {"b/01.png", "d/new.png"}
    assert len(before.members(np.arange(48))) == 48
    assert unstamped(index)
    del before
    gc.collect()  # compiling a kernel leaves cycles that hold its arguments
    Index.build(own_glyphs, index.directory)
    assert not unstamped(index)
    assert index.check().repaired == []


@pytest.mark.parametrize("name", ["catalogue.sqlite", "derived/stamp.json"])
def test_a_rebuild_waits_for_a_reader(held_briefly, index, own_glyphs, name):
    revision = index.snapshot.revision
    with held_briefly(index.directory / name):
        Index.build(own_glyphs, index.directory, rebuild=True)
    assert index.snapshot.revision != revision


def test_an_upgrade_waits_for_a_reader(held_briefly, tmp_path):
    (catalogue := tmp_path / "catalogue.sqlite").write_bytes(lzma.decompress(RELEASED.read_bytes()))
    with held_briefly(catalogue):
        assert len(Index.open(tmp_path)) == 5
    assert database.state_of(catalogue).version == database.FORMAT_VERSION


def test_a_catalogue_that_stays_open_is_named_and_kept(
    held_files, index, own_glyphs, monkeypatch, caplog
):
    monkeypatch.setattr(filesystem, "QUIET_SECONDS", 0)
    caplog.set_level(logging.INFO, "shapemover")
    revision = index.snapshot.revision
    with (
        closing(sqlite3.connect(index.folder.catalogue)),
        pytest.raises(StoreError, match=r"another program has catalogue\.sqlite open"),
    ):
        Index.build(own_glyphs, index.directory, rebuild=True)
    assert caplog.text.count("waiting for another program to close") == 1
    assert index.snapshot.revision == revision
    assert not list(index.directory.glob("*draft*"))


def test_a_first_build_that_fails_leaves_no_folder(held_files, tmp_path):
    with pytest.raises(SourceError):
        Index.build(tmp_path / "missing", tmp_path / "index")
    assert not (tmp_path / "index").exists()


def test_temporary_derived_files_go_with_their_reader(held_files, index, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    shutil.rmtree(index.folder.derived, ignore_errors=True)
    with index.folder.locked():
        reader = Index.open(index.directory)
        assert len(reader) == 48
    assert list(temporary.iterdir())
    del reader
    assert not list(temporary.iterdir())


def test_a_mapped_matrix_is_kept_with_its_rows(held_files, glyph_index, tmp_path):
    matrix.write_matrix(glyph_index, tmp_path / "m.npy", label="b")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    mapped = np.load(tmp_path / "m.npy", mmap_mode="r")
    with pytest.raises(ShapemoverError, match=r"another program has m\.npy open"):
        matrix.write_matrix(glyph_index, tmp_path / "m.npy", label="d")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    del mapped
    matrix.write_matrix(glyph_index, tmp_path / "m.npy", label="d")
    assert "d/01.png" in (tmp_path / "m.rows.csv").read_text()


def test_a_file_that_a_spreadsheet_holds_is_refused_before_any_work(
    glyph_index, tmp_path, monkeypatch
):
    (held := tmp_path / "m.rows.csv").write_text("name\n")
    real_open = Path.open

    def open_unless_to_write(path, mode="r", *arguments, **options):
        if path == held and mode != "rb":
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return real_open(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_unless_to_write)
    monkeypatch.delattr(matrix, "solve_strip")
    with pytest.raises(ShapemoverError, match=r"m\.rows\.csv: .* another program has it open"):
        matrix.write_matrix(glyph_index, tmp_path / "m.npy")


def test_an_export_waits_for_a_viewer(held_briefly, glyph_index, tmp_path):
    first, *others = glyph_index.prototypes()
    export_prototypes([first], tmp_path)
    [stale] = tmp_path.glob("*.svg")
    with held_briefly(stale):
        export_prototypes(others, tmp_path)
    assert not stale.exists()


def test_exported_names_are_legal_and_distinct_whatever_the_case():
    labels = ["CON", "nul.txt", "com1", "a", "A", "a.", "a ", "a:b", "a\\b", '?*<>|"', "ß", "SS"]
    names = [f"{stem}-1.svg".upper() for stem in file_stems(labels).values()]
    assert len(set(names)) == len(labels)
    assert not set("".join(names)) & set('<>:"/\\|?*')
    assert not {name.partition(".")[0] for name in names} & {"CON", "NUL", "COM1"}


def test_files_that_swap_names_are_noticed_without_a_change_time(drive, tmp_path):
    a, b, spare = (tmp_path / f"{name}.bmp" for name in "abc")
    for file in (a, b):
        file.write_text(file.stem)
        os.utime(file, ns=(CREATED, CREATED))
    before = scan(tmp_path).files
    assert before == scan(tmp_path).files == {f.name: file_status(f.stat()) for f in (a, b)}
    for old, new in ((a, spare), (b, a), (spare, b)):
        old.rename(new)
    assert scan(tmp_path).files["a.bmp"] != before["a.bmp"]


def test_stamps_elsewhere_are_those_that_earlier_releases_stored():
    status = SimpleNamespace(st_size=1, st_mtime_ns=20, st_ctime_ns=300, st_ino=4000)
    assert file_status(status) == (1, 320)


@pytest.mark.parametrize("changes", [{}, {"st_ino": 0}], ids=["NTFS", "no inodes"])
def test_each_folder_is_listed_once(drive, tmp_path, changes):
    drive.changes, drive.junctions, source = changes, ["a junction", "up"], tmp_path / "source"
    wanted = ["1.png", "b/2.png", "b/c/3.png"]
    for name in [*wanted, "index/4.png", "$RECYCLE.BIN/5.png", "../6.png"]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).touch()
    (source / "a junction").symlink_to(source / "b")
    (source / "b/up").symlink_to(tmp_path)
    assert list(scan(source, skip=[source / "index"]).files) == wanted


def test_without_inodes_only_an_input_is_taken_for_one(drive, tmp_path):
    drive.changes = {"st_ino": 0}
    page, labels = tmp_path / "page.html", tmp_path / "labels.csv"
    for file in (page, labels):
        file.write_text("text")
    assert free_path(page, [labels]) == page
    with pytest.raises(InvalidInputError, match="one of the inputs"):
        free_path(tmp_path / "new/../labels.csv", [labels])


def test_a_reader_sees_a_change_without_inodes_or_a_fine_clock(index, drive):
    drive.changes = {"st_ino": 0, "st_mtime_ns": CREATED, "st_size": 1}
    item = index.members()[0].id
    Index.open(index.directory).relabel([item], "d")
    assert index.member(item).label == "d"


def test_a_folder_with_only_explorers_files_counts_as_empty(tmp_path):
    (tmp_path / "desktop.ini").touch()
    with folder.Folder(tmp_path).locked():
        assert (tmp_path / folder.LOCK).exists()


@pytest.mark.parametrize("name", [r"\\server\share\a #1%20?.db", r"\\?\C:\é.db", r"C:\a.db"])
def test_sqlite_is_given_a_windows_path_as_it_is(tmp_path, monkeypatch, name):
    """Here such a path is the name of one file."""
    monkeypatch.chdir(tmp_path)
    file = SimpleNamespace(absolute=lambda: PureWindowsPath(name))
    database.connect(file, create=True).close()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_only_paths_are_expanded(command, own_glyphs, tmp_path):
    shutil.copy(own_glyphs / "b/01.png", tmp_path / "00.png")
    shutil.copytree(own_glyphs / "d", tmp_path / "scans [1]")
    command("index", "~/images", "--exclude", "0*.png")
    index = Index.open("shapemover-index")
    assert index.info().exclude == ("0*.png",)
    printed = command("query", "*.png", "~/scans [1]/1?.png", "--format", "json")
    wanted = ["00.png", *map(str, sorted((tmp_path / "scans [1]").glob("1*")))]
    assert [result["query"] for result in json.loads(printed.out)] == wanted
    assert "*.gif" in command("query", "*.gif", status=1).err
    item = index.members()[0].id
    for label in ("*", "~", "?0.png", "$HOME"):
        command("label", label, item)
        assert index.member(item).label == label


def test_output_is_utf8_and_no_line_end_is_doubled(monkeypatch):
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n"))
    use_utf8()
    print_csv(["label"], [["漢"], ["two\r\nlines"]])
    sys.stdout.flush()
    text = io.StringIO(sys.stdout.buffer.getvalue().decode(), newline="")
    assert list(csv.reader(text)) == [["label"], ["漢"], ["two\r\nlines"]]


def test_a_closed_pipe_ends_the_command_quietly(command, glyph_index, monkeypatch):
    class ClosedPipe(io.StringIO):
        def write(self, *_):
            raise OSError(errno.EINVAL, "Invalid argument")

        flush = write

    with monkeypatch.context() as patched:
        patched.setattr(sys, "stdout", ClosedPipe())
        assert not command("info", "--index", glyph_index.directory, status=1).err


def test_worker_processes_need_no_signal_mask(monkeypatch):
    known = SimpleNamespace(signal=signal.signal, SIGINT=signal.SIGINT, SIG_IGN=signal.SIG_IGN)
    monkeypatch.setattr(workers, "signal", known)
    with workers.open_workers(2, processes=True) as pool:
        assert pool.submit(os.getpid).result() != os.getpid()


def test_the_pages_files_keep_their_types_whatever_the_registry_says(glyph_index, monkeypatch):
    mimetypes.guess_type("a.js")  # which reads the system's table
    for suffix in (".html", ".css", ".js", ".svg"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    app = create_app(Service(glyph_index, Limits()), Hosts())

    async def type_of(path):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return (await client.get(f"http://localhost/{path}")).headers["content-type"]

    paths = ["", "static/page.css", "static/main.js", "static/icon.svg"]
    types = [anyio.run(type_of, path).partition(";")[0] for path in paths]
    assert types == ["text/html", "text/css", "text/javascript", "image/svg+xml"]
