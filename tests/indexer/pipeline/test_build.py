import os
import shutil

import numpy as np
import pytest
from PIL import Image

from indexer import (
    ImageError,
    InvalidInputError,
    LabelFileError,
    SettingsError,
    SourceError,
    StoreError,
)
from indexer.pipeline import extractor
from indexer.pipeline import prototypes as stored_module
from indexer.runtime import workers
from indexer.store.catalogue import Catalogue
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph


@pytest.fixture
def build(own_glyphs, tmp_path):
    def run(source=own_glyphs, **options):
        return Index.build(source, tmp_path / "index", **{"prototypes": False} | options)

    return run


@pytest.fixture
def described(monkeypatch):
    """A list that grows by one for every Shape that is extracted."""
    calls, original = [], extractor.stored_shapes
    monkeypatch.setattr(
        extractor, "stored_shapes", lambda inks, *a: calls.extend(inks) or original(inks, *a)
    )
    return calls


def glyph(name="b", seed=99):
    return draw_glyph(name, np.random.default_rng(seed))


def ids(index):
    return {member.name: member.id for member in index.members()}


def test_a_second_run_handles_only_what_changed(build, own_glyphs, described):
    before = ids(build())
    described.clear()
    glyph().save(own_glyphs / "b/new.png")
    glyph(seed=1).save(own_glyphs / "b/01.png")
    (own_glyphs / "d/01.png").unlink()
    os.utime(own_glyphs / "6/01.png")
    index = build()
    report, after = index.report, ids(index)
    assert (report.added, report.changed, report.removed, len(described)) == (1, 1, 1, 2)
    assert after["6/01.png"] == before["6/01.png"]
    assert min(after["b/01.png"], after["b/new.png"]) > max(before.values())
    assert index.stored_shape(after["b/01.png"]) == index.shape_of(own_glyphs / "b/01.png")


def test_an_unchanged_folder_writes_nothing(build, own_glyphs, tmp_path):
    (own_glyphs / "bad.png").write_text("text")
    build()
    files = [path for path in (tmp_path / "index").rglob("*.*") if path.suffix != ".lock"]
    times = [path.stat().st_mtime_ns for path in files]
    assert len(build().report.skipped) == 1
    assert [path.stat().st_mtime_ns for path in files] == times


def test_files_of_one_size_and_time_that_swap_names_are_noticed(build, own_glyphs):
    first, second = own_glyphs / "x.bmp", own_glyphs / "y.bmp"
    for path, name in ((first, "b"), (second, "9")):
        glyph(name).save(path)
        os.utime(path, (1, 1))
    build()
    first.rename(own_glyphs / "z")
    second.rename(first)
    (own_glyphs / "z").rename(second)
    assert build().query(glyph("9"))[0].path == "x.bmp"


def test_bad_files_are_skipped_with_their_cause_until_they_are_mended(build, own_glyphs):
    Image.new("L", (40, 40), 255).save(own_glyphs / "blank.png")
    (own_glyphs / "logo.svg").write_text("<svg xmlns='http://www.w3.org/2000/svg'/>")
    (own_glyphs / "b/01.png").write_bytes((own_glyphs / "b/01.png").read_bytes()[:200])
    causes = {skip["path"]: skip["cause"] for skip in build().info().skipped}
    assert causes.keys() == {"blank.png", "logo.svg", "b/01.png"}
    assert "no shape" in causes["blank.png"]
    glyph().save(own_glyphs / "blank.png")
    (own_glyphs / "logo.svg").unlink()
    assert [skip.path for skip in build().report.skipped] == ["b/01.png"]


def test_raising_the_pixel_limit_retries_what_it_refused(build, own_glyphs):
    glyph().resize((200, 200)).save(own_glyphs / "big.png")
    assert "--max-pixels" in build(max_pixels=10_000).report.skipped[0].cause
    assert build().report.skipped
    assert build(max_pixels=40_000).report.added == 1


def test_odd_names_round_trip_and_an_index_may_lie_in_its_source(own_glyphs):
    names = ["100%_[a]/نامه.PNG", os.fsdecode(b"caf\xe9/\xff.png")]
    for seed, name in enumerate(names):
        (own_glyphs / name).parent.mkdir()
        glyph(seed=seed).save(own_glyphs / name)
    for _ in range(2):
        index = Index.build(own_glyphs, own_glyphs / "index é?#", prototypes=False)
    assert (len(index), index.report.added) == (50, 0)
    assert [index.query(own_glyphs / name)[0].path for name in names] == names
    assert index.remove(names[1]) == 1


def test_labels_change_without_new_shapes_and_stay_with_their_file(
    build, own_glyphs, tmp_path, described
):
    build()
    described.clear()
    table = tmp_path / "labels.csv"
    table.write_text("path,label\nb/01.png,007\nb/02.png,NA\nnowhere.png,x\n")
    assert "line 4" in build(labels=table).report.problems[0]

    def labels(index):
        return {member.label for member in index.members()}

    assert labels(build()) == {"007", "NA", None}
    table.write_text("path,label\nb/01.png,7\n")
    assert labels(build()) == {"7", None}
    table.unlink()
    index = build()
    assert labels(index) == {"7", None}
    assert "is gone" in index.report.problems[0]
    assert labels(build(folder_labels=True)) == {"b", "d", "6", "9"}
    assert not described


def test_regions_of_a_page_are_items_and_the_page_is_decoded_once(tmp_path, monkeypatch):
    source = tmp_path / "pages"
    source.mkdir()
    page = Image.new("L", (192, 64), 255)
    for at, name in enumerate("bd9"):
        page.paste(glyph(name), (64 * at, 0))
    page.save(source / "page.png")
    table = source / "glyphs.csv"
    table.write_text("path,label,x,y,width,height,group\npage.png,b,0,0,64,64,ann\n")
    Index.build(source, tmp_path / "index", labels=table)
    with table.open("a") as file:
        file.write("page.png,d,64,0,64,64,bo\npage.png,9,128,0,64,64,bo\npage.png,x,900,0,9,9,bo\n")
    decodes, original = [], extractor.decode
    monkeypatch.setattr(extractor, "decode", lambda *a, **k: decodes.append(1) or original(*a, **k))
    index = Index.build(source, tmp_path / "index")
    assert (index.report.added, len(index.report.skipped), len(decodes)) == (2, 1, 1)
    hit = index.query(source / "page.png", crop=(64, 0, 64, 64))[0]
    assert (hit.label, hit.group, hit.box, hit.distance) == ("d", "bo", (64, 0, 64, 64), 0)
    assert [hit.label for hit in index.query(glyph("d"), group="ann")] == ["b"]


def test_conflicting_settings_are_refused_and_a_rebuild_keeps_added_images(build):
    index = build()
    (path,) = index.add([np.asarray(glyph())], ["mine"])
    with pytest.raises(SettingsError, match="--rebuild"):
        build(points=32)
    assert build(preset="handwriting").report.added == 0
    build(points=32, rebuild=True)
    hit = index.query(glyph())[0]
    assert (len(index), len(index.shape_of(glyph()))) == (49, 32)
    assert (hit.path, hit.label, hit.distance) == (path, "mine", 0)


def test_adding_is_all_or_nothing_and_survives_a_scan(build, own_glyphs):
    index = build()
    with pytest.raises(ImageError, match="image 1"):
        index.add([glyph(), np.zeros((40, 40))])
    with pytest.raises(InvalidInputError):
        index.add([glyph()], ["a", "b"])
    glyph(seed=5).save(own_glyphs / "b/inside.png")
    paths = index.add([glyph(), glyph(), own_glyphs / "b/inside.png"], ["x", None, "y"])
    assert len(set(paths)) == 3
    labels = {member.path: member.label for member in build().members()}
    assert (len(labels), [labels[path] for path in paths]) == (51, ["x", None, "y"])
    with pytest.raises(InvalidInputError, match="absent"):
        index.remove([paths[0], "absent"])
    assert (index.remove(paths[:2]), len(index)) == (2, 49)


def test_an_index_can_be_made_from_arrays_alone_and_emptied(tmp_path):
    images = np.array([glyph(name) for name in "bd9"])
    index = Index.from_images(images, tmp_path / "index", labels=np.array([7, 8, 9]))
    assert index.classify(images[1])[0].label == "8"
    index.remove([member.path for member in index.members()])
    assert (index.query(images[0]), index.info().prototypes) == ([], 0)
    index.add(images[2])
    assert index.query(images[2])[0].distance == 0


def test_a_moved_source_or_index_keeps_working(build, own_glyphs, tmp_path, described):
    before = ids(build())
    described.clear()
    moved = shutil.copytree(own_glyphs, tmp_path / "moved", copy_function=shutil.copy)
    shutil.rmtree(own_glyphs)
    (tmp_path / "index").rename(tmp_path / "elsewhere")
    assert Index.open(tmp_path / "elsewhere").query(moved / "b/01.png")[0].path == "b/01.png"
    index = Index.build(moved, tmp_path / "elsewhere")
    assert (ids(index), index.source, described) == (before, moved, [])


@pytest.mark.parametrize("fault", ["missing", "empty", "replaced", "other", "same names", "part"])
def test_a_wrong_source_deletes_nothing_unasked(build, own_glyphs, tmp_path, fault):
    before, source = ids(build()), own_glyphs
    if fault in ("missing", "empty", "replaced"):
        shutil.rmtree(own_glyphs)
    elif fault == "part":
        source = own_glyphs / "b"
    else:
        source = tmp_path / "other"
    if fault != "missing":
        source.mkdir(exist_ok=True)
    if fault in ("replaced", "other"):
        glyph().save(source / "stranger.png")
    for seed, name in enumerate(before if fault == "same names" else ()):
        (source / name).parent.mkdir(exist_ok=True)
        glyph(seed=100 + seed).save(source / name)
    with pytest.raises(SourceError):
        build(source)
    assert ids(Index.open(tmp_path / "index")) == before
    if fault != "missing":
        assert len(build(source, prune=True)) == len(list(source.rglob("*.png")))


def test_renaming_every_file_is_no_wrong_source(build, own_glyphs):
    build()
    for folder in list(own_glyphs.iterdir()):
        folder.rename(folder.with_name(f"class {folder.name}"))
    assert {member.label for member in build().members()} == {f"class {n}" for n in "bd69"}


def test_what_cannot_be_read_keeps_its_entries(build, own_glyphs, shapemover):
    before = ids(build())
    (own_glyphs / "d").chmod(0)
    (own_glyphs / "b/01.png").chmod(0)
    done = shapemover("index", own_glyphs, "--index", "index", unprivileged=True)
    (own_glyphs / "d").chmod(0o755)
    (own_glyphs / "b/01.png").chmod(0o644)
    assert "holds 48 images" in done.stderr
    assert "2 skipped" in done.stderr
    index = build()
    assert (ids(index), index.report.skipped) == (before, [])


def test_a_folder_that_is_no_index_is_left_alone(own_glyphs, tmp_path):
    before = sorted(own_glyphs.rglob("*"))
    for target in (own_glyphs, own_glyphs / "b/01.png"):
        with pytest.raises(StoreError, match="not an index"):
            Index.build(own_glyphs, target)
    assert sorted(own_glyphs.rglob("*")) == before
    (tmp_path / "none").mkdir()
    with pytest.raises(SourceError, match="no images"):
        Index.build(tmp_path / "none", tmp_path / "index")
    assert not (tmp_path / "index").exists()


def test_only_classes_that_changed_get_new_prototypes(build, own_glyphs, monkeypatch):
    build(prototypes=True)
    sizes, original = [], stored_module.stored_prototypes
    monkeypatch.setattr(
        stored_module, "stored_prototypes", lambda *a: sizes.append(len(a[0])) or original(*a)
    )
    glyph().save(own_glyphs / "b/new.png")
    shutil.rmtree(own_glyphs / "9")
    index = build(prototypes=None)
    assert sizes == [13]
    assert {prototype.label for prototype in index.prototypes()} == {"b", "d", "6"}
    found = index.build_prototypes(per_class=2)
    assert [prototype.number for prototype in found] == [1, 2] * 3
    assert sum(prototype.members for prototype in found) == len(index)


def test_worker_processes_make_the_same_shapes(build, glyph_index, monkeypatch):
    monkeypatch.setattr(workers, "WORTH_A_PROCESS", 1)
    index = build(jobs=2)
    assert ids(index) == ids(glyph_index)
    assert np.array_equal(index.snapshot.stack.packed, glyph_index.snapshot.stack.packed)


@pytest.mark.parametrize("fault", ["some names shared", "files emptied"])
def test_names_alone_do_not_prove_a_source_that_would_lose_entries(build, own_glyphs, fault):
    before = ids(build())
    for name in before:
        if fault == "files emptied":
            (own_glyphs / name).write_bytes(b"")
        else:
            (own_glyphs / name).unlink()
    if fault == "some names shared":
        glyph().save(own_glyphs / "b/01.png")
    with pytest.raises(SourceError, match="lacks 48 of the 48"):
        build()


def test_every_file_may_be_edited_at_once(build, own_glyphs):
    for seed, name in enumerate(ids(build())):
        glyph(seed=100 + seed).save(own_glyphs / name)
    assert build().report.changed == 48


def test_added_files_that_a_scan_passes_over_survive_it(build, own_glyphs, tmp_path):
    (tmp_path / "labels.csv").write_text("path,x,y,width,height,label\nb/01.png,0,0,60,60,b\n")
    index = build(exclude=["drafts/"], labels=tmp_path / "labels.csv")
    files = [own_glyphs / name for name in ("drafts/1.png", ".hidden/2.png", "b/3.dat", "b/01.png")]
    for file in files[:3]:
        file.parent.mkdir(exist_ok=True)
        glyph().save(file, "PNG")
    assert index.add(files) == [f"added/{file.name}" for file in files]
    assert len(build()) == 52


def test_adding_a_source_file_keeps_its_label_and_ends_its_skip(build, own_glyphs, tmp_path):
    (tmp_path / "labels.csv").write_text("path,label,group\nb/01.png,bee,scribe\n")
    (own_glyphs / "b/bad.png").touch()
    index = build(labels=tmp_path / "labels.csv")
    glyph().save(own_glyphs / "b/bad.png")
    index.add([own_glyphs / "b/01.png", own_glyphs / "b/bad.png"])
    assert [(m.path, m.group) for m in index.members(label="bee")] == [("b/01.png", "scribe")]
    assert index.info().skipped == []


def test_odd_labels_are_stored_as_text(tmp_path):
    labels = iter(["\ud800", "caf\udce9", 7, float("nan")])
    index = Index.from_images([glyph(seed=n) for n in range(4)], tmp_path / "i", labels=labels)
    assert {member.label for member in index.members()} == {"\\ud800", "caf\\xe9", "7", None}
    with pytest.raises(InvalidInputError, match="not in the index"):
        index.remove("\ud800")


def test_a_tilde_or_a_link_loop_in_a_path_gives_a_named_error(build, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for path in ("~no such user", tmp_path / "loop"):
        with pytest.raises(StoreError, match="no index"):
            Index.open(path)
    with pytest.raises(LabelFileError):
        build(labels="~$labels.csv")


def test_exclude_takes_paths_as_well_as_patterns(build, own_glyphs):
    assert len(build(exclude=[own_glyphs / "b", "d"])) == 24
    with pytest.raises(InvalidInputError, match="exclude"):
        build(exclude=5)


def test_prototypes_of_a_sampled_class_stand_for_all_of_it(build, monkeypatch):
    monkeypatch.setattr(stored_module, "CLASS_SAMPLE", 7)
    members = dict.fromkeys("bd69", 0)
    for prototype in build(prototypes=True).prototypes():
        members[prototype.label] += prototype.members
    assert set(members.values()) == {12}


def test_many_copies_of_one_image_get_their_names_without_a_search_for_each(tmp_path, monkeypatch):
    searches, original = [], Catalogue.items
    monkeypatch.setattr(Catalogue, "items", lambda *a: searches.append(1) or original(*a))
    index = Index.from_images([glyph()] * 200, tmp_path / "index")
    assert index.add([glyph()])[0].endswith("~201")
    assert len({member.path for member in index.members()}) == 201 > 10 > len(searches)


def test_a_rebuild_keeps_ids_and_a_size_is_the_same_at_any_angle(build, own_glyphs):
    bar = Image.new("L", (300, 300), 255)
    bar.paste(0, (50, 145, 250, 155))
    for angle in (0, 35):
        bar.rotate(angle, fillcolor=255).save(own_glyphs / f"bar {angle}.png")
    before = ids(build())
    index = build(rebuild=True, preset="silhouette")
    assert ids(index) == before
    rows = [index.snapshot.row_of(before[f"bar {angle}.png"]) for angle in (0, 35)]
    assert index.snapshot.rows["size"][rows] == pytest.approx([200, 200], abs=3)
