import shutil

import numpy as np
import pytest
from PIL import Image

from retrieval import Index
from retrieval.demo.glyphs import draw_glyph, write_collection
from retrieval.demo.page import draw_page
from retrieval.search import strength
from retrieval.search.results import MEANINGS


def first_hits(folder, queries):
    index = Index.build(folder, folder.with_name("index"), preset="handwriting", prototypes=False)
    return [hits[0] for hits in index.query_many(queries, k=1)]


@pytest.fixture(scope="module")
def queries():
    rng = np.random.default_rng(9)
    return [draw_glyph(name, rng) for name in "bd69" * 10]


def test_exact_copies_change_no_strength(own_glyphs, queries, monkeypatch):
    monkeypatch.setattr(strength, "SAMPLE", 20)  # so that the choice of the sample counts
    before = first_hits(own_glyphs, queries)
    for name in ("again", "more"):
        shutil.copytree(own_glyphs, own_glyphs / name)
    after = first_hits(own_glyphs, queries)
    assert [hit.percentile for hit in after] == [hit.percentile for hit in before]
    assert len({hit.strength for hit in before}) > 1
    assert all(hit.meaning == MEANINGS[hit.strength] for hit in before)


def test_copies_that_were_saved_again_change_few_strengths(own_glyphs, queries):
    before = first_hits(own_glyphs, queries)
    for file in list(own_glyphs.glob("*/*.png")):
        with Image.open(file) as image:
            image.save(file.with_suffix(".jpg"), quality=70)
    after = first_hits(own_glyphs, queries)
    assert np.mean([a.strength != b.strength for a, b in zip(before, after, strict=True)]) <= 0.15


def test_copies_of_one_image_are_too_few_to_give_a_strength(tmp_path):
    (file,) = write_collection(tmp_path / "images", per_class=1, names=["k"])
    for number in range(20):
        shutil.copy(file, file.with_name(f"copy{number}.png"))
    assert first_hits(tmp_path / "images", [file])[0].meaning is None


def test_a_label_edit_keeps_the_standard(own_glyphs, queries, monkeypatch):
    before = first_hits(own_glyphs, queries[:1])[0]
    index = Index.open(own_glyphs.with_name("index"))
    index.relabel(before, "other")
    monkeypatch.delattr(strength, "_measured")
    assert index.query(queries[0])[0].percentile == before.percentile


def test_right_words_are_not_weak_and_a_page_that_is_there_twice_changes_nothing(tmp_path):
    page, words = draw_page(np.random.default_rng(0), lines=6)
    (pages := tmp_path / "pages").mkdir()
    page.save(pages / "a.bmp")
    index = Index.build(pages, tmp_path / "index", split="words")

    def word_of(item):
        x, y, width, height = item.box
        centre = np.array([x + width / 2, y + height / 2])
        return min(words, key=lambda w: np.abs(w[1][:2] + np.divide(w[1][2:], 2) - centre).sum())[0]

    right = [
        hit.strength
        for member in index.members()
        for hit in index.query(index.stored_shape(member.id), k=4)[1:]
        if word_of(hit) == word_of(member)
    ]
    assert len(right) > 50
    assert right.count("weak") <= 0.05 * len(right)
    before = strength.standard(index.snapshot)
    shutil.copy(pages / "a.bmp", pages / "b.bmp")
    after = strength.standard(Index.build(pages, tmp_path / "index").snapshot)
    assert after.matches == pytest.approx(before.matches)
