import csv
import shutil
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, squareform

from indexer import InvalidInputError, emd
from indexer.errors import ShapemoverError
from indexer.shapes.stack import Stack
from retrieval import Index
from retrieval.demo.glyphs import draw_glyph
from retrieval.reports import matrix
from retrieval.reports.matrix import distance_matrix, write_matrix


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_the_matrix_is_exact_symmetric_and_in_path_order(glyph_index):
    found = distance_matrix(glyph_index)
    assert found.members == glyph_index.members()
    assert np.array_equal(found.distances, found.distances.T)
    assert not found.distances.diagonal().any()
    points = [glyph_index.stored_shape(member.id).points for member in found.members]
    for i, j in np.random.default_rng(0).integers(len(points), size=(100, 2)):
        costs = cdist(points[i], points[j])
        optimum = costs[linear_sum_assignment(costs)].mean()
        assert found.distances[i, j] == pytest.approx(optimum, abs=1e-5)


@pytest.mark.parametrize("preset", ["silhouette", "ink-clusters"])
def test_poses_and_weights_count(preset, tmp_path):
    rng = np.random.default_rng(0)
    images = [draw_glyph(name, rng) for name in "bdpq69"]
    index = Index.from_images(images, tmp_path / "index", preset=preset)
    found, recipe = distance_matrix(index), index.snapshot.settings.recipe
    shapes = [index.stored_shape(member.id) for member in found.members]
    least = [[min(emd(posed, b) for posed in recipe.posed(a)) for b in shapes] for a in shapes]
    np.testing.assert_allclose(found.distances, least, atol=1e-5 * max(np.max(least), 1))


def test_each_pair_is_solved_once_on_any_number_of_cores(glyph_index, monkeypatch):
    solved, distances = [], Stack.distances

    def counting(stack, probe, rows, k):
        solved.append(len(rows))
        return distances(stack, probe, rows, k)

    one = distance_matrix(Index.open(glyph_index.folder.path, jobs=1))
    monkeypatch.setattr(Stack, "distances", counting)
    several = distance_matrix(Index.open(glyph_index.folder.path, jobs=3))
    assert sum(solved) == 48 * 47 // 2
    assert np.array_equal(one.distances, several.distances)


def test_a_label_or_group_selects_rows_and_removed_images_have_none(tmp_path):
    rng = np.random.default_rng(0)
    images = [draw_glyph(name, rng) for name in "bbbdd"]
    index = Index.from_images(images, tmp_path / "i", labels=list("bbbdd"), groups=list("xyxyx"))
    whole = distance_matrix(index)
    for column, name in (("label", "d"), ("group", "x")):
        chosen = [getattr(member, column) == name for member in whole.members]
        part = distance_matrix(index, **{column: name})
        assert np.array_equal(part.distances, whole.distances[np.ix_(chosen, chosen)])
    assert distance_matrix(index, label="d", group="x").distances.tolist() == [[0]]
    index.remove(whole.names[0])
    assert np.array_equal(distance_matrix(index).distances, whole.distances[1:, 1:])
    with pytest.raises(InvalidInputError, match="label 'z'"):
        distance_matrix(index, label="z")


def test_the_command_writes_an_array_and_its_rows(shapemover, glyph_index, tmp_path):
    done = shapemover("matrix", "--index", glyph_index.folder.path, "--label", "b", "-o", "m/b.npy")
    assert "12 x 12" in done.stderr
    expected = distance_matrix(glyph_index, label="b")
    assert np.array_equal(np.load(tmp_path / "m/b.npy"), expected.distances)
    assert read_csv(tmp_path / "m/b.rows.csv") == [
        ["name", "label", "group"],
        *([name, "b", ""] for name in expected.names),
    ]
    assert len(list((tmp_path / "m").iterdir())) == 2


def test_scipy_takes_the_csv_whatever_the_names_hold(own_glyphs, tmp_path):
    (own_glyphs / "b").rename(own_glyphs / "b, ب")
    index = Index.build(own_glyphs, tmp_path / "index", prototypes=False)
    found = write_matrix(index, tmp_path / "all.csv")
    header, *lines = read_csv(tmp_path / "all.csv")
    assert header[1:] == [line[0] for line in lines] == found.names
    condensed = squareform(np.array([line[1:] for line in lines], float))
    np.testing.assert_allclose(condensed, squareform(found.distances), atol=1e-7)


@pytest.mark.parametrize(
    ("module", "probe", "room"),
    [(psutil, "virtual_memory", "memory"), (shutil, "disk_usage", "disk space")],
)
def test_too_large_a_matrix_is_refused_with_its_size_before_any_work(
    module, probe, room, glyph_index, tmp_path, monkeypatch
):
    monkeypatch.setattr(module, probe, lambda *_: SimpleNamespace(available=5000, free=5000))
    monkeypatch.delattr(matrix, "solve_strip")
    with pytest.raises(ShapemoverError, match=f"48 x 48 matrix takes 9.2 kB of {room}, and 5.0 kB"):
        write_matrix(glyph_index, tmp_path / "all.npy")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_run_cut_short_leaves_the_earlier_files(failure, glyph_index, tmp_path, monkeypatch):
    write_matrix(glyph_index, tmp_path / "m.npy", label="b")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def half_a_save(file, array):
        file.write(b"half")
        raise failure

    monkeypatch.setattr(np, "save", half_a_save)
    with pytest.raises((KeyboardInterrupt, ShapemoverError)):
        write_matrix(glyph_index, tmp_path / "m.npy")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_bad_place_is_refused(own_glyphs, tmp_path):
    labels = own_glyphs / "labels.csv"
    labels.write_text("path,label\nb/00.png,b\n")
    index = Index.build(own_glyphs, tmp_path / "index", labels=labels, prototypes=False)
    for file, cause in [
        (tmp_path / "m.txt", "neither"),
        (labels, "one of the inputs"),
        (labels / "m.npy", "cannot write"),
    ]:
        with pytest.raises(ShapemoverError, match=cause):
            write_matrix(index, file)
