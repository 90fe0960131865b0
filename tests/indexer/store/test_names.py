import random
import shutil

import numpy as np
import pytest

from indexer.pipeline import editable_index, open_index, prototypes, refresh
from indexer.store import catalogue, publish
from indexer.store.derived import discard
from retrieval import Index
from retrieval.demo.glyphs import write_collection
from retrieval.demo.page import draw_page


def everything(index):
    snapshot = index.snapshot
    return index.members(), snapshot.labels, snapshot.groups, snapshot.meta_keys, len(snapshot)


@pytest.fixture
def copied(glyph_index, tmp_path):
    return Index.open(shutil.copytree(glyph_index.directory, tmp_path / "index"))


@pytest.fixture
def rebuilt_classes(monkeypatch):
    """The size of each class whose prototypes are built."""
    sizes, original = [], prototypes.stored_prototypes
    monkeypatch.setattr(
        prototypes, "stored_prototypes", lambda *a: sizes.append(len(a[0])) or original(*a)
    )
    return sizes


@pytest.mark.parametrize("history", [catalogue.HISTORY_IDS, 2])
def test_files_that_follow_edits_say_what_fresh_ones_do(own_glyphs, tmp_path, monkeypatch, history):
    monkeypatch.setattr(catalogue, "HISTORY_IDS", history)
    files = sorted(path.relative_to(own_glyphs) for path in own_glyphs.glob("*/*"))
    rows = [f"{path},{path.parent},{'ink' * (n % 3)}," for n, path in enumerate(files)]
    rows[5] += "torn"
    (own_glyphs / "labels.csv").write_text("\n".join(["file,label,note,damage", *rows]))
    index = Index.build(
        own_glyphs, tmp_path / "index", labels=own_glyphs / "labels.csv", prototypes=False
    )
    rng = random.Random(0)
    for step in range(12):
        some = rng.sample(index.members(), 3)
        index.relabel(some[:2], rng.choice(["0", "c", "z", None]))
        index.regroup(some[1:], rng.choice(["first", "second", None]))
        if step % 3 == 0:
            index.remove(str(files[step + 2]))
        if step == 7:
            index.add([own_glyphs / files[2]])
    followed = everything(index)
    assert index.snapshot.alive.count < len(index.snapshot.rows) and followed[3] == ["note"]
    discard(index.folder.derived)
    assert everything(Index.open(index.directory)) == followed


def test_an_edit_reads_only_its_own_items(copied, monkeypatch):
    read, original = [], catalogue.Catalogue.columns

    def counted(*arguments, **options):
        read.extend(rows := list(original(*arguments, **options)))
        return iter(rows)

    monkeypatch.setattr(catalogue.Catalogue, "columns", counted)
    copied.relabel(copied.members()[:2], "other")
    assert len(read) == 2


def test_prototypes_outlast_a_few_new_members_but_not_the_loss_of_one(tmp_path, rebuilt_classes):
    write_collection(tmp_path / "all", per_class=43, names=["b"])
    files = sorted((tmp_path / "all").glob("*/*"))
    index = Index.from_images(files[:40], tmp_path / "index", labels=["b"] * 40)
    for file in files[40:]:
        index.add([file], ["b"])
        assert sum(prototype.members for prototype in index.prototypes()) == len(index)
    index.remove(index.members()[0].path)
    assert rebuilt_classes == [40, 43, 42]


def test_postponed_prototypes_follow_once_the_edits_pause(copied, monkeypatch, rebuilt_classes):
    monkeypatch.setattr(editable_index, "PAUSE_SECONDS", 3600)
    copied.postpones_prototypes = True
    copied.relabel(copied.members(label="b"), "bee")
    assert len(copied.members(label="bee")) == 12 and rebuilt_classes == []
    assert {one.label for one in copied.prototypes()} == {"d", "6", "9"}
    first = copied._pause
    monkeypatch.setattr(editable_index, "PAUSE_SECONDS", 0)
    copied.relabel(copied.members(label="d"), "dee")
    for pause in (first, copied._pause):
        pause.join(60)
    assert {one.label for one in copied.prototypes()} == {"bee", "dee", "6", "9"}
    assert rebuilt_classes == [12, 12] and not copied.snapshot.derived.facts["prototypes_due"]


def test_the_next_reader_builds_prototypes_that_were_left_due(copied):
    copied.postpones_prototypes = True
    copied.relabel(copied.members(label="b"), "bee")
    copied._pause.cancel()
    assert "bee" in {one.label for one in Index.open(copied.directory).prototypes()}


def test_an_edit_while_prototypes_catch_up_is_kept_and_gets_its_own(copied, monkeypatch):
    monkeypatch.setattr(editable_index, "PAUSE_SECONDS", 3600)
    copied.postpones_prototypes = True
    copied.relabel(copied.members(label="b"), "bee")
    original = prototypes.build_prototypes

    def interrupted(*arguments):
        copied.relabel(copied.members(label="bee")[:5], "wasp")
        return original(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(prototypes, "build_prototypes", interrupted)
        refresh.catch_up(copied.folder)
    copied._pause.cancel()
    members = {}
    for one in Index.open(copied.directory).prototypes():
        members[one.label] = members.get(one.label, 0) + one.members
    assert (members["bee"], members["wasp"]) == (7, 5)
    assert np.count_nonzero(copied.snapshot.label_codes == copied.snapshot.labels.index("bee")) == 7


def test_a_reader_catches_up_with_a_writer_that_died_before_it_published(copied, monkeypatch):
    monkeypatch.setattr(open_index, "RETRY_SECONDS", 0)
    before = copied.member(1).label
    with copied.folder.locked():
        with copied.folder.write() as written:
            written.change({1: {"own_label": "new"}})
        assert copied.member(1).label == before
    assert copied.member(1).label == "new"


def test_a_found_box_that_a_label_file_then_names_is_searched_by_its_new_shape(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(publish, "MOST_REMOVED", 1)  # the files grow, as in a large index
    (source := tmp_path / "scans").mkdir()
    draw_page(np.random.default_rng(1), lines=2)[0].save(source / "1.png")
    index = Index.build(source, tmp_path / "index", split="glyphs", prototypes=False)
    rows = [f"1.png,word,{','.join(map(str, one.box))}" for one in index.members()]
    (tmp_path / "boxes.csv").write_text("\n".join(["path,label,x,y,width,height", *rows]))
    index.relabel(first := index.members()[0], "mine")
    index = Index.build(source, index.directory, labels=tmp_path / "boxes.csv")
    assert [one.box for one in index.members(label="mine")] == [first.box]
    followed = {one.id: index.stored_shape(one.id) for one in index.members()}
    discard(index.folder.derived)
    fresh = Index.open(index.directory)
    assert followed == {item: fresh.stored_shape(item) for item in followed}
