import errno
import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

from indexer.errors import SourceError
from indexer.sources.scan import scan


def make(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(b"abc")
    return folder


def listed(source, **options):
    listing = scan(source, **options)
    assert listing.unreadable == {}
    return list(listing.files)


def test_images_are_listed_in_sorted_order_with_size_and_a_stamp_of_change(tmp_path):
    images = ["b/2.PNG", "a/x/1.jpeg", "a.png", "a-b/[1]%_.Tif", "نامه/é.bmp", "d.png/logo.svg"]
    make(tmp_path, *images, "notes.txt", "png", "a/Thumbs.db")
    files = scan(tmp_path).files
    assert list(files) == sorted(images)
    os.utime(tmp_path / "a.png", ns=(0, 2_000_000_000))
    later = scan(tmp_path).files
    assert [path for path in files if later[path] != files[path]] == ["a.png"]
    assert later["a.png"][0] == 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_an_undecodable_name_still_opens_its_file(tmp_path):
    make(tmp_path, os.fsdecode(b"caf\xe9/\xff.png"))
    (path,) = listed(tmp_path)
    assert (tmp_path / path).read_bytes() == b"abc"


def test_hidden_things_and_sidecars_are_passed_over_but_a_hidden_source_is_not(tmp_path):
    source = make(tmp_path / ".data", "1.png", "._1.png", ".git/2.png", "a/__MACOSX/1.png")
    assert listed(source) == ["1.png"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_only_regular_files_count(tmp_path):
    os.mkfifo(make(tmp_path, "1.png") / "pipe.png")
    assert listed(tmp_path) == ["1.png"]


def test_a_skipped_folder_is_left_out_by_any_path(tmp_path):
    source = make(tmp_path / "source", "1.png", "index/2.png", "index/sub/3.png", "a/index/4.png")
    (source / "link").symlink_to(source / "index")
    (source / "deep").symlink_to(source / "index/sub")
    skip = [source / "a/../index", tmp_path / "not-made-yet"]
    assert listed(source, skip=skip) == ["1.png", "a/index/4.png"]


def test_links_are_followed_once_and_the_real_path_wins(tmp_path):
    make(tmp_path, "source/z/deep/1.png", "outside/2.png", "lone.png")
    source = tmp_path / "source"
    for link, target in [("a", "z/deep"), ("c", "../outside"), ("b", "../outside")]:
        (source / link).symlink_to(target)
    (source / "file.png").symlink_to("../lone.png")
    assert listed(source) == ["b/2.png", "file.png", "z/deep/1.png"]


def test_links_that_lead_back_up_bring_in_nothing(tmp_path):
    make(tmp_path, "here/source/a/1.png", "here/no.png", "far/set/2.png", "far/no.png")
    source = tmp_path / "here/source"
    (source / "a/self").symlink_to(".")
    (source / "a/top").symlink_to("..")
    (source / "a/above").symlink_to("../..")
    (source / "set").symlink_to(tmp_path / "far/set")
    (tmp_path / "far/set/up").symlink_to("..")
    (tmp_path / "far/set/home").symlink_to(tmp_path / "here")
    assert listed(source) == ["a/1.png", "set/2.png"]


def test_broken_links_are_reported_unless_excluded(tmp_path):
    make(tmp_path, "1.png")
    (tmp_path / "drive").symlink_to("unmounted")
    (tmp_path / "2.png").symlink_to("gone.png")
    (tmp_path / "loop").symlink_to("loop")
    listing = scan(tmp_path)
    assert list(listing.files) == ["1.png"]
    assert list(listing.unreadable) == ["2.png", "drive", "loop"]
    assert listing.unreadable["drive"] == "the link's target is missing"
    assert listed(tmp_path, exclude=["drive/", "2.png", "loop"]) == ["1.png"]


def test_an_unreadable_folder_is_reported_and_the_rest_is_listed(tmp_path, monkeypatch):
    make(tmp_path, "a/1.png", "locked/2.png", "z/3.png")
    scandir = os.scandir

    def refuse(path):  # permissions do not stop a test that runs as root
        if Path(path).name == "locked":
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    listing = scan(tmp_path)
    assert list(listing.files) == ["a/1.png", "z/3.png"]
    assert listing.unreadable == {"locked": "permission denied"}
    with pytest.raises(SourceError, match="permission denied"):
        scan(tmp_path / "locked")


def test_a_missing_source_and_a_file_are_refused(tmp_path):
    with pytest.raises(SourceError, match="does not exist"):
        scan(tmp_path / "missing")
    with pytest.raises(SourceError, match="not a folder"):
        scan(make(tmp_path, "1.png") / "1.png")


TREE = {"1.png", "old/2.jpg", "old/x/3.png", "a/old/4.png", "a/5.jpg", "s [v2]/6.png", "é/7.png"}


@pytest.mark.parametrize(
    ("pattern", "gone"),
    [
        ("old", "234"),
        ("old/", "234"),
        ("./old", "23"),
        ("/old", "23"),
        ("old/*", "23"),
        ("old/**", "23"),
        ("a/old", "4"),
        ("**/old/*.png", "4"),
        ("old/**/*.png", "3"),
        ("*.jpg", "25"),
        ("*/*.jpg", "25"),
        ("[13].png", "13"),
        ("[!1-6].png", "7"),
        ("?.jpg", "25"),
        ("s [v2]", "6"),
        ("s [v2]/*.png", "6"),
        ("s [*", "6"),
        (unicodedata.normalize("NFD", "é"), "7"),
        ("source/old", "23"),
        ("{source}/old/x/", "3"),
        ("ol", ""),
        ("a?old", ""),
        ("1.png/", ""),
        ("", ""),
    ],
)
def test_a_pattern_excludes_a_name_at_any_depth_or_a_path(tmp_path, monkeypatch, pattern, gone):
    source = make(tmp_path / "source", *TREE)
    monkeypatch.chdir(tmp_path)
    kept = listed(source, exclude=[pattern.format(source=source)])
    assert "".join(sorted(Path(path).stem for path in TREE.difference(kept))) == gone


def test_scanning_and_labels_load_no_image_or_compiler_library():
    code = "import sys, indexer.sources.scan, indexer.sources.labels; "
    code += "print({'PIL', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
