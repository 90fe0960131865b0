"""However an index came to hold its images, it answers as a fresh build of them does."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from indexer.store import vectors
from retrieval import Index
from retrieval.demo.glyphs import GLYPHS, draw_glyph, write_collection
from retrieval.search import methods

NAMES = list(GLYPHS)
seeds, picks = st.integers(0, 40), st.integers(0, 1000)


def glyph(seed):
    return draw_glyph(NAMES[seed % len(NAMES)], np.random.default_rng(seed))


def answers(index, **options):
    found = index.query_many([glyph(seed) for seed in range(3)], 8, "exact", **options)
    return [[(hit.path, hit.label, hit.distance) for hit in hits] for hits in found]


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.source, self.made = self.root / "images", 0
        write_collection(self.source, per_class=5, names=["b", "d"])
        self.index = Index.build(self.source, self.root / "index", prototypes=False, points=32)

    def pick(self, number):
        files = sorted(self.source.rglob("*.png"))[1:]  # one stays, as proof of the source
        return files[number % len(files)] if files else self.fresh_path(0)

    def fresh_path(self, number):
        self.made += 1
        return self.source / "bd"[number % 2] / f"new {self.made}.png"

    @rule(seed=seeds, count=st.integers(1, 12))
    def add(self, seed, count):
        for number in range(seed, seed + count):
            glyph(number).save(self.fresh_path(number))

    @rule(number=picks, seed=seeds)
    def edit(self, number, seed):
        glyph(seed).save(self.pick(number))

    @rule(number=picks)
    def spoil(self, number):
        self.pick(number).write_bytes(b"not an image")

    @rule(number=picks)
    def rename(self, number):
        if (path := self.pick(number)).exists():
            path.rename(self.fresh_path(number))

    @rule(number=picks)
    def remove(self, number):
        self.pick(number).unlink(missing_ok=True)

    @rule()
    def update_and_compare(self):
        Index.build(self.source, self.root / "index")
        shutil.rmtree(self.root / "fresh", ignore_errors=True)
        fresh = Index.build(self.source, self.root / "fresh", prototypes=False, points=32)
        assert answers(self.index) == answers(fresh)
        assert answers(self.index, label="b") == answers(fresh, label="b")
        assert self.index.info().skipped == fresh.info().skipped

    def teardown(self):
        self.update_and_compare()
        shutil.rmtree(self.root)


def test_any_history_gives_the_answers_of_a_fresh_build():
    options = settings(
        derandomize=True, deadline=None, max_examples=6, stateful_step_count=16, database=None
    )
    run_state_machine_as_test(History, settings=options)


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
