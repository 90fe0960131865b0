"""However an index came to hold its images, it answers as a clean build of them does, and holds
every label that a person set."""

import shutil
from contextlib import suppress
from itertools import count
from random import Random

import numpy as np
import pytest

from indexer.pipeline import update
from indexer.store import vectors
from indexer.store.catalogue import Catalogue
from retrieval import Index
from retrieval.demo.glyphs import GLYPHS, draw_glyph, write_collection
from retrieval.search import methods

NAMES = list(GLYPHS)
OPTIONS = {"prototypes": False, "points": 32, "jobs": 1}


def glyph(seed):
    return draw_glyph(NAMES[seed % len(NAMES)], np.random.default_rng(seed))


def answers(index, **options):
    found = index.query_many([glyph(seed) for seed in range(3)], 8, "exact", **options)
    return [[(hit.path, hit.distance) for hit in hits] for hits in found]


class History:
    """A folder and its index, beside a model of what a person has set for each file."""

    def __init__(self, root, seed, monkeypatch):
        self.root, self.source, self.monkeypatch = root, root / "images", monkeypatch
        self.random, self.numbers = Random(seed), count(100)
        self.own = {}  # by path: the fields that a person set
        self.unseen = {}  # by path: how it has changed since the index last saw it
        write_collection(self.source, per_class=5, names=["b", "d"])
        glyph(99).save(self.source / "proof.png")  # never touched, so the source is never doubted
        self.index = self.build()

    def build(self, **options):
        return Index.build(self.source, self.root / "index", **OPTIONS, **options)

    def pick(self, but_not=None):
        """A file. One that is both renamed and edited between two runs cannot be followed."""
        paths = [p.relative_to(self.source).as_posix() for p in sorted(self.source.glob("*/*.png"))]
        paths = [path for path in paths if but_not not in self.unseen.get(path, ())]
        return self.random.choice(paths) if paths else self.add()

    def new_path(self):
        folder = self.random.choice(sorted(p.name for p in self.source.iterdir() if p.is_dir()))
        return f"{folder}/{next(self.numbers)}.png"

    def moved(self, old, new):
        self.unseen[new] = self.unseen.pop(old, set()) | {"renamed"}
        if old in self.own:
            self.own[new] = self.own.pop(old)

    def add(self):
        glyph(next(self.numbers)).save(self.source / (path := self.new_path()))
        return path

    def edit(self):
        glyph(next(self.numbers)).save(self.source / (path := self.pick("renamed")))
        self.unseen.setdefault(path, set()).add("edited")

    def spoil_and_mend(self):
        content = (file := self.source / self.pick()).read_bytes()
        file.write_bytes(b"not an image")
        self.compare()
        file.write_bytes(content)
        self.compare()

    def rename(self):
        old, new = self.pick("edited"), self.new_path()
        (self.source / old).rename(self.source / new)
        self.moved(old, new)

    def rename_folder(self):
        old, new = self.pick().split("/")[0], f"class {next(self.numbers)}"
        if any("edited" in change for change in self.unseen.values()):
            self.catch_up()
        for file in (self.source / old).rename(self.source / new).iterdir():
            self.moved(f"{old}/{file.name}", f"{new}/{file.name}")

    def take_away_and_return(self):
        self.catch_up()
        old, new = self.pick(), self.new_path()
        (self.source / old).rename(self.root / "away.png")
        self.build()
        (self.root / "away.png").rename(self.source / new)
        self.moved(old, new)

    def remove(self):
        (self.source / (path := self.pick())).unlink()
        self.own.pop(path, None)

    def relabel(self):
        path, name = self.pick(), self.random.choice(["x", "y", None])
        self.catch_up()
        (member,) = self.index.members(where={"path": path})
        field = self.random.choice(["label", "group"])
        getattr(self.index, f"re{field}")([member.id], name)
        self.own.setdefault(path, {})[field] = name

    def relabel_by_adding(self):
        path, field = self.pick(), self.random.choice(["label", "group"])
        self.index.add([self.source / path], **{f"{field}s": ["z"]})
        self.own.setdefault(path, {})[field] = "z"

    def interrupt(self):
        """Ctrl-C just before some commit. Until a run ends, nothing is missing from the index."""
        left, original = count(self.random.randrange(4), -1), Catalogue.set

        def interrupting(catalogue, name, value):
            if name == "revision" and not next(left):
                raise KeyboardInterrupt
            original(catalogue, name, value)

        before = len(self.index)
        with self.monkeypatch.context() as patched, suppress(KeyboardInterrupt):
            patched.setattr(Catalogue, "set", interrupting)
            self.build(rebuild=self.random.random() < 0.3)
        assert len(Index.open(self.root / "index")) >= min(
            before, len(list(self.source.rglob("*.png")))
        )

    def rebuild(self):
        self.compare(rebuild=True)

    def clean(self):
        shutil.rmtree(self.root / "clean", ignore_errors=True)
        return Index.build(self.source, self.root / "clean", **OPTIONS)

    def catch_up(self, **options):
        self.build(**options)
        self.unseen.clear()

    def compare(self, **options):
        self.catch_up(**options)
        clean = self.clean()
        assert answers(self.index) == answers(clean)
        assert self.index.info().skipped == clean.info().skipped
        assert {m.path: {"label": m.label, "group": m.group} for m in self.index.members()} == {
            m.path: {"label": m.label, "group": m.group} | self.own.get(m.path, {})
            for m in clean.members()
        }


STEPS = [
    *(History.add, History.edit, History.spoil_and_mend, History.remove),
    *(History.rename, History.rename_folder, History.take_away_and_return),
    *(History.relabel, History.relabel_by_adding, History.interrupt, History.rebuild),
]


@pytest.mark.parametrize("seed", range(2))
def test_any_history_gives_the_answers_of_a_clean_build_and_keeps_its_labels(
    tmp_path, monkeypatch, seed
):
    monkeypatch.setattr(update, "COMMIT_SECONDS", 0)
    history = History(tmp_path, seed, monkeypatch)
    steps = [History.relabel_by_adding] * 5 + history.random.sample(STEPS * 2, 2 * len(STEPS))
    for step in steps:
        step(history)
    history.compare()


@pytest.mark.parametrize("partitioned", [False, True])
def test_an_index_grown_from_ten_images_has_the_recall_of_a_fresh_one(
    tmp_path, monkeypatch, partitioned
):
    monkeypatch.setattr(methods, "FEW_ROWS", 0)
    if partitioned:
        monkeypatch.setattr(vectors, "PARTITION_FROM", 200)
        monkeypatch.setattr(vectors, "PROBES", 14)
    files = write_collection(tmp_path / "all", per_class=30)
    source = tmp_path / "images"
    for start, end in [(0, 10), (10, 60), (60, 390), (390, 440), (440, len(files))]:
        for file in files[start:end]:
            (source / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, source / file.parent.name)
        if end == len(files):
            shutil.rmtree(source / files[100].parent.name)
        grown = Index.build(source, tmp_path / "grown", prototypes=False, points=64)
    fresh = Index.build(source, tmp_path / "fresh", prototypes=False, points=64)
    assert (grown.snapshot.sketch_index.lists > 1) == partitioned
    assert len(grown.snapshot.rows) > len(grown) == len(fresh)
    recalls = [i.evaluate(shortlist=16, recall=True, sample=200)[0].recall for i in (grown, fresh)]
    assert 0.85 < recalls[1] - 0.02 < recalls[0] < 1
    assert answers(grown) == answers(fresh)
    label = files[-1].parent.name
    assert [hit.label for hit in grown.query(glyph(0), 30, label=label, shortlist=30)] == [
        label
    ] * 30
    gone = files[100].parent.name
    assert gone not in {hit.label for hit in grown.query(files[100], 50, "sketch")}
