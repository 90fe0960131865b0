"""What is exported can be indexed again with the same labels, and harms nothing."""

import json

import numpy as np
import pytest
from PIL import Image

from indexer import InvalidInputError
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph

LABELS = [
    "a",
    "A",
    "007",
    "=1+1",
    "'=x",
    "../../out",
    ".",
    "con",
    "نامه",
    'two "words", here',
    None,
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """Whole images with awkward labels, two regions, two pages and an added image."""
    source = tmp_path_factory.mktemp("project") / "scans"
    source.mkdir()
    glyphs = [draw_glyph(name, np.random.default_rng(0)) for name in "bdpq692348jkmosx"]
    for number in range(len(LABELS)):
        glyphs[number].save(source / f"-{number}.png", dpi=(254, 254))
    glyphs[11].save(source / "book.tif", save_all=True, append_images=glyphs[12:13])
    Image.fromarray(np.hstack(glyphs[13:15])).save(source / "page.png")
    rows = ["page.png,o,ann,0,0,64,64,=9", "page.png,s,ann,64,0,64,64,"]
    table = source.parent / "labels.csv"
    table.write_text("\n".join(["path,label,group,x,y,w,h,note", *rows]))
    index = Index.build(source, source.parent / "index", labels=table, prototypes=False)
    for number, label in enumerate(LABELS):
        index.relabel(index.members(where={"path": f"-{number}.png"}), label)
    index.relabel(index.members(where={"page": 2}), "m")
    index.add([glyphs[15]], ["x"])
    return index


def again(source, tmp_path, **options):
    return Index.build(source, tmp_path / "again", prototypes=False, **options)


@pytest.mark.parametrize("name", ["items.csv", "coco.json"])
def test_a_label_file_gives_the_same_items_again(index, tmp_path, name):
    done = index.export(tmp_path / name)
    assert (done.items, done.left_out) == (len(index) - 1, 1)
    copy = again(index.source, tmp_path, labels=done.path)
    assert copy.report.problems == []
    assert [(m.name, m.label, m.group, m.meta.get("note")) for m in copy.members()] == [
        (m.name, m.label, m.group, m.meta.get("note"))
        for m in index.members()
        if not m.path.startswith("added/")
    ]
    assert ',"=' not in done.path.read_text("utf-8")


@pytest.mark.parametrize("name", ["crops", "outlines.tps"])
def test_crops_and_outlines_give_the_same_shapes_labels_and_sizes_again(index, tmp_path, name):
    assert index.export(tmp_path / "out" / name).items == len(index)
    copy = again(
        tmp_path / "out" / name.removesuffix("outlines.tps"), tmp_path, preset="handwriting"
    )
    assert len(copy) == len(index)
    for member in index.members():
        (twin,) = copy.query(index.stored_shape(member.id), 1)
        assert (twin.label, twin.size) == (member.label, pytest.approx(member.size, rel=0.05))
        assert twin.size_mm == (member.size_mm and pytest.approx(member.size / 10, rel=0.05))
    assert {path.name for path in tmp_path.iterdir()} == {"out", "again"}


def test_only_an_unchanged_export_is_ever_replaced(index, tmp_path):
    file = tmp_path / "items.csv"
    index.export(file)
    assert index.export(file, group="ann").items == 2
    file.write_text(edited := file.read_text().replace("ann", "bo"))
    with pytest.raises(InvalidInputError, match="changed since"):
        index.export(file)
    assert (file.read_text(), len(list(tmp_path.iterdir()))) == (edited, 1)


def test_a_second_export_of_crops_drops_its_own_leftovers_and_nothing_else(index, tmp_path):
    index.export(tmp_path)
    (tmp_path / "007/my-notes.txt").write_text("mine")
    index.export(tmp_path, group="ann")
    left = sorted(path.relative_to(tmp_path).parts[0] for path in tmp_path.glob("*/*"))
    assert left == ["007", "o", "s"]


def test_no_export_goes_through_a_link_or_into_the_source(index, tmp_path):
    for folder in ("crops", "elsewhere"):
        (tmp_path / folder).mkdir()
    (tmp_path / "crops/007").symlink_to(tmp_path / "elsewhere")
    for target, words in (
        (tmp_path / "crops", "through a link"),
        (index.source / "crops", "lies in the source"),
        (tmp_path / "items.xlsx", "a folder"),
    ):
        with pytest.raises(InvalidInputError, match=words):
            index.export(target)
    assert [path.name for path in tmp_path.glob("*/*")] == ["007"]


def test_the_command_exports_a_part(index, shapemover, tmp_path):
    done = shapemover("export", "-o", "part.json", "--where", "note==9", "--index", index.directory)
    assert "wrote 1 item to part.json" in done.stderr
    (annotation,) = json.loads((tmp_path / "part.json").read_text())["annotations"]
    assert annotation["bbox"] == [0, 0, 64, 64]
