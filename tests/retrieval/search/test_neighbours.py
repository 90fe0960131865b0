import shutil

import numpy as np
import pytest

from indexer.store.rows import NONE
from retrieval import Index
from retrieval.demo.glyphs import GLYPHS, draw_glyph
from retrieval.search import batch, methods, shortlists
from retrieval.search.methods import Query, rerank
from retrieval.search.neighbours import nearest_others

K = 6


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("many"), np.random.default_rng(0)
    for number in range(160):
        draw_glyph(list(GLYPHS)[number % 4], rng).save(folder / f"{number}.png")
    for number in range(12):
        shutil.copy(folder / "0.png", folder / f"copy{number}.png")
    return folder


@pytest.fixture(
    scope="module",
    params=[("handwriting", "none"), ("handwriting", "mirror"), ("ink-clusters", None)],
)
def collection(request, folder, tmp_path_factory):
    """A snapshot, and the EMD between every two of its rows, with infinity from a row to itself."""
    preset, invariance = request.param
    index = Index.build(
        folder, tmp_path_factory.mktemp("index"), preset=preset, invariance=invariance, points=16
    )
    stack, rows = index.snapshot.stack, index.snapshot.alive.rows
    matrix = np.array([stack.distances(stack.probe(stack.shape(r)), rows, len(rows)) for r in rows])
    np.fill_diagonal(matrix, np.inf)
    return index.snapshot, matrix


@pytest.fixture(autouse=True)
def _short_rounds(monkeypatch):
    for name, value in (("LEAST_ROUND", 40), ("BLOCK", 16), ("RISK", 0.005)):
        monkeypatch.setattr(batch, name, value)


def test_a_shortlist_of_everything_gives_the_lists_of_a_full_scan(collection):
    snapshot, matrix = collection
    neighbours, distances = nearest_others(snapshot, snapshot.alive.rows, K)
    np.testing.assert_allclose(distances, np.sort(matrix)[:, :K], atol=1e-5)
    np.testing.assert_allclose(distances, np.take_along_axis(matrix, neighbours, 1), atol=1e-5)


@pytest.mark.parametrize(("few_rows", "reads"), [(0, 1000), (0, 160), (1000, 1000)])
def test_short_lists_hold_true_distances_and_the_neighbours_that_rerank_finds(
    collection, few_rows, reads, monkeypatch
):
    for name, value in (("PARTITIONING_COST", 1), ("READS_A_CANDIDATE", 0), ("LEAST_READS", reads)):
        monkeypatch.setattr(shortlists, name, value)
    for module in (shortlists, methods):
        monkeypatch.setattr(module, "FEW_ROWS", few_rows)
    snapshot, matrix = collection
    alive = snapshot.alive
    (neighbours, distances), threaded = (
        nearest_others(snapshot, alive.rows, K, shortlist=40, jobs=jobs) for jobs in (1, 3)
    )
    assert np.array_equal(neighbours, threaded[0])
    assert all(len(set(line)) == K for line in neighbours)
    np.testing.assert_allclose(distances, np.take_along_axis(matrix, neighbours, 1), atol=1e-5)
    queries = (Query(snapshot, snapshot.stack.shape(row), alive, 40) for row in alive.rows)
    one_by_one = np.array([rerank(query, K + 1, np.inf).distances[1:] for query in queries])
    ends = np.sort(matrix)[:, K - 1 : K] + 1e-5
    assert np.mean(distances <= ends) >= np.mean(one_by_one <= ends) - batch.RISK


def test_more_copies_than_a_shortlist_holds_are_ranked_by_their_keys(collection):
    snapshot, matrix = collection
    copies = np.flatnonzero(matrix.min(1) < 1e-6)
    neighbours, _ = nearest_others(snapshot, copies, 2, shortlist=5)
    in_order = copies[np.argsort(snapshot.keys[copies])]
    assert neighbours.tolist() == [in_order[in_order != row][:2].tolist() for row in copies]


def test_each_row_finds_only_what_it_is_allowed(collection):
    snapshot, matrix = collection
    everything = snapshot.alive.rows
    sets = [snapshot.alive & mask for mask in (everything % 2 == 0, everything < 3, everything < 0)]
    rows, which = np.array([4, 5, 4, 1, 9, 9]), [0, 0, 0, 1, 1, 2]
    neighbours, distances = nearest_others(snapshot, rows, K, allowed=lambda at: sets[which[at]])
    expected = np.sort(np.where([sets[at].mask for at in which], matrix[rows], np.inf))[:, :K]
    np.testing.assert_allclose(distances, expected, atol=1e-5)
    assert np.array_equal(neighbours == NONE, expected == np.inf)


def test_a_shape_from_outside_finds_its_twin(collection):
    snapshot, matrix = collection
    rows = np.flatnonzero(matrix.min(1) > 1e-6)[:20]
    neighbours, _ = nearest_others(snapshot, np.arange(20), 1, outside=snapshot.stack.take(rows))
    assert neighbours[:, 0].tolist() == rows.tolist()


def test_distances_stay_true_however_far_bounds_are_stretched(collection, monkeypatch):
    monkeypatch.setattr(batch, "RISK", 0.7)
    snapshot, matrix = collection
    neighbours, distances = nearest_others(snapshot, snapshot.alive.rows, K, shortlist=40)
    np.testing.assert_allclose(distances, np.take_along_axis(matrix, neighbours, 1), atol=1e-5)
