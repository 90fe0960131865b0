import csv
import io
import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from indexer import InvalidInputError
from indexer.store.records import Origin
from retrieval import Index
from retrieval.cli import app
from retrieval.clustering import hierarchy
from retrieval.demo.glyphs import draw_glyph
from retrieval.demo.page import draw_page


def paths(clusters):
    return [[member.path for member in cluster.members] for cluster in clusters]


def is_pure(clusters):
    return all(len(cluster.labels) == 1 for cluster in clusters)


def test_the_classes_are_found_with_or_without_their_number(glyph_index):
    assert is_pure(glyph_index.clusters(4))
    chosen = glyph_index.clusters()
    assert is_pure(chosen)
    assert len(chosen) <= 10


def test_every_count_is_met_with_each_item_once_and_the_largest_first(glyph_index):
    everything = sorted(member.path for member in glyph_index.members())
    for count in range(1, len(everything) + 1):
        found = paths(glyph_index.clusters(count))
        assert len(found) == count
        assert sorted(path for cluster in found for path in cluster) == everything
        assert found == sorted(found, key=len, reverse=True)
    for count in (0, len(everything) + 1, 1.5):
        with pytest.raises(InvalidInputError):
            glyph_index.clusters(count)


def test_the_first_member_is_more_central_than_the_last(glyph_index):
    matrix = glyph_index.matrix()
    for cluster in glyph_index.clusters(4):
        places = [matrix.names.index(member.name) for member in cluster.members]
        apart = matrix.distances[np.ix_(places, places)].sum(1)
        assert apart[0] < np.median(apart) < apart[-3:].max()


def test_labels_play_no_part_and_editing_them_computes_nothing(own_glyphs, tmp_path, monkeypatch):
    index = Index.build(own_glyphs, tmp_path / "index", prototypes=False)
    index.relabel(index.members(), None)
    before = paths(index.clusters())
    assert before == paths(Index.build(own_glyphs, tmp_path / "twin", prototypes=False).clusters())
    index.relabel(index.members()[::3], "x")
    monkeypatch.delattr(hierarchy, "Builder")
    assert paths(Index.open(index.directory).clusters()) == before


def test_copies_stay_together_and_do_not_crowd_out_their_class(own_glyphs, tmp_path):
    index = Index.build(own_glyphs, tmp_path / "index", prototypes=False)
    index.clusters()
    for number in range(20):
        shutil.copy(own_glyphs / "b/00.png", own_glyphs / f"b/copy{number}.png")
    Index.build(own_glyphs, index.directory)
    assert [cluster.labels[0][1] for cluster in index.clusters(4)] == [32, 12, 12, 12]
    assert [len(index.clusters(count)[0].members) for count in (48, 60, 68)] == [21, 9, 1]


@pytest.mark.parametrize("names", ["k", "ko", "kkoo44", "kkkkoooo4444"])
def test_a_tiny_collection_has_a_cluster_for_each_kind(names, tmp_path):
    rng = np.random.default_rng(0)
    images = [draw_glyph(name, rng) for name in names]
    index = Index.from_images(images, tmp_path / "index", labels=list(names))
    assert is_pure(index.clusters(len(set(names))))
    assert len(index.clusters(1)) == 1
    index.remove([member.path for member in index.members()])
    assert index.clusters() == []


def test_a_filter_limits_the_items(glyph_index):
    found = glyph_index.clusters(2, where={"label": ["b", "6"]})
    assert sorted(cluster.labels for cluster in found) == [[("6", 12)], [("b", 12)]]


def test_a_place_on_a_page_is_in_one_cluster(tmp_path):
    (tmp_path / "pages").mkdir()
    draw_page(np.random.default_rng(0), lines=4)[0].save(tmp_path / "pages/a.bmp")
    index = Index.build(tmp_path / "pages", tmp_path / "index", split="words")
    rows, listed = index.snapshot.rows, sorted(member.id for member in index.members())
    found = index.clusters()
    assert sorted(member.id for cluster in found for member in cluster.members) == listed
    index.relabel(int(rows["id"][rows["origin"] == Origin.ALTERNATIVE][0]), "x")
    assert index.clusters() == found


def test_different_words_are_not_joined_to_keep_the_clusters_few(tmp_path, monkeypatch):
    monkeypatch.setattr("retrieval.clustering.run.FEW", 1)
    page, words = draw_page(np.random.default_rng(0), lines=4)
    images = [page.crop((x, y, x + width, y + height)) for _, (x, y, width, height) in words]
    labels = [word for word, _ in words]
    index = Index.from_images(images, tmp_path / "index", labels=labels, preset="words")
    found = index.clusters()
    assert len(set(labels)) / 2 < len(found) < len(labels)
    assert sum(one.labels[0][1] for one in found) >= 0.8 * len(labels)


def test_the_command_gives_the_same_clusters_in_every_format(own_glyphs, tmp_path):
    index = Index.build(own_glyphs, tmp_path / "index", prototypes=False)
    index.relabel(index.members(label="b"), "<script>")

    def run(*words):
        words = ("clusters", "--index", index.directory, "--count", 4, *words)
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout

    expected = paths(index.clusters(4))
    printed = json.loads(run("--format", "json"))
    assert [[member["path"] for member in one["members"]] for one in printed] == expected
    rows = csv.DictReader(io.StringIO(run("--format", "csv")))
    numbered = [(str(n), path) for n, cluster in enumerate(expected, 1) for path in cluster]
    assert [(row["cluster"], row["path"]) for row in rows] == numbered
    table, page = run("--html", tmp_path / "c.html"), (tmp_path / "c.html").read_text("utf-8")
    assert all(cluster[0] in table and cluster[0] in page for cluster in expected)
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
