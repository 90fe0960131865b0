"""Which label an item has, as files, label files and people change their minds."""

import shutil

import numpy as np
import pytest

from indexer import InvalidInputError
from indexer.pipeline.labelling import is_cut_short
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph, write_collection


@pytest.fixture
def project(tmp_path):
    """Eight scans, and a label file beside their folder."""
    files = write_collection(tmp_path / "project/scans", per_class=4, names=["b", "d"])
    rows = [f"{file.parent.name}/{file.name},label {n},19{n % 2}0" for n, file in enumerate(files)]
    (tmp_path / "project/labels.csv").write_text("\n".join(["path,label,year", *rows, ""]))
    return tmp_path / "project"


def build(project, **options):
    return Index.build(project / "scans", project / "index", prototypes=False, **options)


def labels(index):
    return {member.id: member.label for member in index.members()}


def test_a_label_file_still_labels_files_that_were_renamed_again_and_again(project):
    before = labels(build(project, labels=project / "labels.csv"))
    for old, new in (("b", "bee"), ("bee", "wasp")):
        (project / "scans" / old).rename(project / "scans" / new)
        report = (index := build(project)).report
        assert (labels(index), report.renamed, report.added, report.problems) == (before, 4, 0, [])
    assert labels(build(project, rebuild=True)) == before
    text = (project / "labels.csv").read_text()
    (project / "labels.csv").write_text(text.replace("label 0", "new") + "wasp/01.png,newer,\n")
    assert labels(build(project)) == before | {1: "new", 2: "newer"}
    (project / "labels.csv").unlink()
    (project / "scans/wasp").rename(project / "scans/hornet")
    assert labels(build(project)) == before | {1: "new", 2: "newer"}


def test_a_label_file_that_is_cut_anywhere_loses_no_label_but_its_last(project):
    file, text = project / "labels.csv", (project / "labels.csv").read_text()
    last_line = text.rindex("d/03.png")
    assert all(
        is_cut_short(text[:end], text)
        for end in range(len(text) - 1)
        if end not in (last_line - 1, last_line)
    )
    before = labels(build(project, labels=file))
    for start in ("", text[: len(text) // 2], text[: text.index("d/00")].replace("label 0", "x")):
        file.write_text(start)
        index = build(project, labels=file)
        assert (labels(index), "half written" in index.report.problems[0]) == (before, True)
    file.write_text(text[:last_line])
    assert labels(build(project)) == before | {8: None}
    file.write_text(text[: text.index("b/01.png")])
    assert set(labels(build(project, prune=True)).values()) == {"label 0", None}


def test_a_copied_project_reads_its_own_label_file_and_scans(project, tmp_path):
    before = labels(build(project, labels=project / "labels.csv"))
    copy = shutil.copytree(project, tmp_path / "copy")
    assert Index.open(copy / "index").source == copy / "scans"
    (copy / "labels.csv").unlink()
    assert labels(build(copy)) == before
    (copy / "labels.csv").write_text(
        (project / "labels.csv").read_text().replace("label 0", "mine")
    )
    assert labels(build(copy)) == before | {1: "mine"}
    assert labels(build(project)) == before


def test_a_group_given_alone_leaves_the_label_to_the_source(project):
    index = build(project)
    index.add([project / "scans/b/00.png"], groups=["ann"])
    (project / "scans/b").rename(project / "scans/bee")
    assert [(m.id, m.label) for m in build(project).members(group="ann")] == [(1, "bee")]


def test_a_label_is_set_cleared_and_given_back_and_its_prototype_follows(project):
    index = Index.build(project / "scans", project / "index")
    hits = index.query(project / "scans/d/00.png", 2, label="d")
    assert index.relabel(hits, "007") == 2
    assert index.classify(project / "scans/d/00.png")[0].label == "007"
    index.relabel(hits[0].id, None)
    assert build(project).member(hits[0].id).label is None
    with pytest.raises(InvalidInputError, match="id 99"):
        index.relabel([1, 99], "all or none")
    index.reset_labels(np.array([hit.id for hit in hits]))
    assert set(labels(index).values()) == {"b", "d"}


def test_a_label_stays_with_a_box_that_is_redrawn_and_not_with_a_name_that_is_reused(project):
    file, row = project / "labels.csv", "path,label,x,y,width,height\nb/00.png,b,{},0,60,64\n"
    file.write_text(row.format(0))
    index = build(project, labels=file)
    index.relabel([1, 2], "mine")
    file.write_text(row.format(2))
    (project / "scans/b/01.png").unlink()
    build(project)
    draw_glyph("9", np.random.default_rng(0)).save(project / "scans/b/01.png")
    assert [member.box for member in build(project).members(label="mine")] == [(2, 0, 60, 64)]


def test_check_keeps_the_label_of_an_item_whose_shape_it_drops(project):
    index = build(project)
    index.relabel(1, "mine")
    with index.folder.write() as catalogue:
        catalogue._sql("UPDATE shapes SET codes = x'00' WHERE id = 1")
    assert index.check().damaged == ["b/00.png"]
    assert [member.path for member in build(project).members(label="mine")] == ["b/00.png"]


def test_another_column_can_hold_the_labels_and_the_rest_filter_a_search(project):
    index = build(project, labels=project / "labels.csv")
    query = project / "scans/b/00.png"
    hits = index.query(query, where={"year": 1910})
    assert [hit.meta for hit in hits] == [{"year": "1910"}] * 4
    assert len(index.query(query, where={"year": ["1900", "1910"], "path": "d/01.png"})) == 1
    for where, words in (({"year": "19"}, "the year '19'"), ({"yaer": 1}, "path, page, year")):
        with pytest.raises(InvalidInputError, match=words):
            index.query(query, where=where)
    member = build(project, label_column="year").member(1)
    assert (member.label, member.meta) == ("1900", {"label": "label 0"})
    assert build(project).info().label_column == "year"
    with pytest.raises(InvalidInputError, match="the label 'label 0'"):
        index.members(label="label 0")
    assert build(project, folder_labels=True).member(1).meta == {}


def test_a_former_path_is_remembered_while_its_rows_or_its_file_are_away(project):
    file, text = project / "labels.csv", (project / "labels.csv").read_text()
    before = labels(build(project, labels=file))
    (project / "scans/b").rename(project / "scans/z")
    file.write_text("path,label\n" + "".join(f"d/0{n}.png,x\n" for n in range(4)))
    assert set(labels(build(project)).values()) == {None, "x"}
    file.write_text(text)
    build(project, exclude=["z"])
    assert sorted(labels(build(project, exclude=[])).values()) == sorted(before.values())


def test_stored_labels_follow_their_images_when_folders_swap_names(project):
    before = labels(build(project, labels=project / "labels.csv"))
    (project / "labels.csv").unlink()
    for old, new in ("bz", "db", "zd"):
        (project / "scans" / old).rename(project / "scans" / new)
    assert labels(build(project)) == before


def test_adding_a_renamed_file_finds_its_item(project):
    index = build(project, labels=project / "labels.csv")
    index.relabel(1, "mine")
    before = labels(index)
    (project / "scans/b").rename(project / "scans/z")
    index.add([project / "scans/z/00.png", project / "scans/z/01.png"], groups="ann")
    assert labels(build(project)) == before
    assert [member.id for member in index.members(group="ann")] == [1, 2]


def test_a_rebuild_gives_no_survivor_the_label_of_a_deleted_image(project):
    shutil.copy(project / "scans/d/00.png", project / "scans/d/copy.png")
    index = build(project)
    index.relabel([1, 9], "junk")
    (project / "scans/b/01.png").replace(project / "scans/b/00.png")
    (project / "scans/d/copy.png").unlink()
    assert set(labels(build(project, rebuild=True)).values()) == {"b", "d"}
