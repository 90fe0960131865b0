import math
import pickle
import shutil
from itertools import product

import numpy as np
import ot
import pytest
from PIL import Image, ImageDraw
from scipy.spatial.distance import cdist

from indexer import ImageError, InvalidInputError, Shape, UnlabelledError, align, emd
from indexer.shapes import pivots
from indexer.shapes.settings import PRESETS
from indexer.transport import nearest
from retrieval import Index
from retrieval.demo.glyphs import GLYPHS, draw_glyph
from retrieval.search import methods
from retrieval.search.neighbours import diffusion
from retrieval.search.request import METHODS


def glyph(name="b", seed=50):
    return draw_glyph(name, np.random.default_rng(seed))


def pot_scan(index, image):
    poses = index.snapshot.settings.recipe.posed(index.shape_of(image))
    shapes = {member.path: index.stored_shape(member.id) for member in index.members()}
    return sorted(
        (min(ot.emd2(q.weights, s.weights, cdist(q.points, s.points)) for q in poses), path)
        for path, s in shapes.items()
    )


@pytest.mark.parametrize(
    ("preset", "invariance"),
    [
        *((preset, None) for preset in PRESETS),
        ("handwriting", "mirror"),
        ("handwriting", "rotation"),
    ],
)
def test_exact_equals_a_pot_scan_whatever_the_shortlist(
    glyph_folder, tmp_path, monkeypatch, preset, invariance
):
    index = Index.build(
        glyph_folder, tmp_path / "i", preset=preset, invariance=invariance, points=32
    )
    expected = pot_scan(index, glyph())
    tolerance = 3e-4 if preset == "pixel-contour" else 1e-5  # its radius is 30 pixels
    for shared_work in (1, 10**12):
        monkeypatch.setattr(nearest, "SHARED_WORK", shared_work)
        for k in (1, 2, 7):
            hits = index.query(glyph(), k, "exact", shortlist=1)
            assert [hit.path for hit in hits] == [path for _, path in expected[:k]]
            found = [hit.distance for hit in hits]
            assert found == pytest.approx([d for d, _ in expected[:k]], abs=tolerance)
    for method in METHODS:
        first = index.query(glyph_folder / "6/04.png", 3, method)[0]
        assert (first.path, first.rank) == ("6/04.png", 1)
        assert first.distance == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("invariance", ["none", "mirror"])
def test_exact_by_pivots_equals_a_scan_as_the_index_changes(
    own_glyphs, tmp_path, monkeypatch, invariance
):
    for name, value in (("LEAST_SIZE", 50), ("PIVOT_WORK", 0), ("PIVOTS_A_ROOT", 0.5)):
        monkeypatch.setattr(pivots, name, value)

    def updated():
        return Index.build(own_glyphs, tmp_path / "i", invariance=invariance, prototypes=False)

    assert not len(updated().snapshot.pivot_bound.pivots)
    for number in range(3):
        shutil.copy(own_glyphs / "b/01.png", own_glyphs / f"d/copy{number}.png")
    assert len(updated().snapshot.pivot_bound.pivots) > 1
    (own_glyphs / "b/02.png").unlink()
    glyph("d", 7).save(own_glyphs / "d/new.png")
    index = updated()
    assert index.snapshot.alive.count < len(index.snapshot.rows)
    for image in (
        glyph(),
        glyph("9").transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        own_glyphs / "b/01.png",
    ):
        scan = index.query(image, 100, "exact")
        assert [hit.distance for hit in scan] == pytest.approx(
            [d for d, _ in pot_scan(index, image)], abs=1e-5
        )
        for k, label in product((1, 2, 9), (None, "d")):
            hits = index.query(image, k, "exact", shortlist=1, label=label)
            assert [h.id for h in hits] == [h.id for h in scan if label in (None, h.label)][:k]


def test_under_an_invariance_a_turned_copy_comes_first_from_either_side(glyph_folder, tmp_path):
    index = Index.build(glyph_folder, tmp_path / "i", invariance="both", prototypes=False)
    original = Image.open(glyph_folder / "b/03.png").resize((192, 192), Image.Resampling.BICUBIC)
    turned = original.transpose(Image.Transpose.FLIP_LEFT_RIGHT).rotate(
        117, Image.Resampling.BICUBIC, expand=True, fillcolor=255
    )
    assert index.query(turned, shortlist=10)[0].path == "b/03.png"
    there, back = (
        {hit.path: hit.distance for hit in index.query(glyph_folder / path, 48)}
        for path in ("b/03.png", "9/05.png")
    )
    assert there["9/05.png"] == pytest.approx(back["b/03.png"], abs=1e-5)


def test_a_path_an_image_an_array_and_a_shape_find_the_same(glyph_index, glyph_folder):
    path = glyph_folder / "d/02.png"
    with Image.open(path) as image:
        forms = [path, str(path), path.read_bytes(), image, np.asarray(image)]
        results = glyph_index.query_many([*forms, glyph_index.shape_of(path)])
    assert all(hits == results[0] for hits in results)
    assert glyph_index.stored_shape(results[0][0].id) == glyph_index.shape_of(path)


@pytest.mark.parametrize("method", METHODS)
def test_filters_apply_before_ranking_and_k_may_exceed_the_collection(glyph_index, method):
    hits = glyph_index.query(glyph("b"), 5, method, label="9", shortlist=5)
    assert [hit.label for hit in hits] == ["9"] * 5
    everything = glyph_index.query(glyph(), 10**6, method)
    distances = [hit.distance for hit in everything]
    assert (len(everything), distances) == (48, sorted(distances))
    assert glyph_index.query(glyph(), 48, method, max_distance=distances[3]) == everything[:4]


def test_one_image_is_a_collection(tmp_path):
    (tmp_path / "one").mkdir()
    glyph().save(tmp_path / "one/only.png")
    index = Index.build(tmp_path / "one", tmp_path / "index")
    for options in ({}, {"method": "exact"}, {"method": "sketch"}, {"diffuse": True}):
        (hit,) = index.query(glyph("d"), **options)
        assert (hit.path, hit.label, hit.percentile) == ("only.png", None, None)
    with pytest.raises(UnlabelledError, match="no prototypes"):
        index.classify(glyph())


@pytest.mark.parametrize("method", list(METHODS)[:4])
def test_ties_do_not_follow_label_or_path(tmp_path, method):
    for number in range(60):
        (tmp_path / f"same/{number // 30}").mkdir(parents=True, exist_ok=True)
        glyph().save(tmp_path / f"same/{number // 30}/{number:02}.png")
    index = Index.build(tmp_path / "same", tmp_path / "index", prototypes=False)
    hits = index.query(glyph(), 12, method, shortlist=12)
    assert {hit.label for hit in hits} == {"0", "1"}
    assert hits == index.query(glyph(), 60, "exact")[:12] or method in ("sketch", "embedding")


def test_a_shortlist_from_faiss_holds_every_copy_that_ties(own_glyphs, tmp_path, monkeypatch):
    monkeypatch.setattr(methods, "FEW_ROWS", 0)
    for number in range(6):
        shutil.copy(own_glyphs / "b/01.png", own_glyphs / f"d/copy{number}.png")
    index, image = Index.build(own_glyphs, tmp_path / "i"), own_glyphs / "b/01.png"
    for k in (1, 2, 7):
        assert list(index.query(image, k, shortlist=1)) == list(index.query(image, 7, "exact"))[:k]


def test_the_papers_sketch_distance_is_the_sum_over_its_zero_one_vectors(glyph_folder, tmp_path):
    index = Index.build(glyph_folder, tmp_path / "i", preset="pixel-contour", prototypes=False)
    sketcher = index.snapshot.sketcher
    for method, matrix in (("sketch", sketcher.fitted["sketch"]), ("embedding", None)):
        hit = index.query(glyph(), 1, method)[0]
        gap = sketcher.embed(index.shape_of(glyph())) - sketcher.embed(index.stored_shape(hit.id))
        expected = np.abs(gap if matrix is None else gap @ matrix).sum()
        assert hit.distance == pytest.approx(expected, rel=1e-3)


def test_alignment_ranks_again_by_a_distance_that_is_no_larger(glyph_index):
    query = glyph_index.shape_of(glyph("6"))
    hits = glyph_index.query(query, 5, align="affine")
    assert [hit.label for hit in hits] == ["6"] * 5
    stored = [glyph_index.stored_shape(hit.id) for hit in hits]
    distances = np.array([hit.distance for hit in hits])
    assert distances == pytest.approx([align(query, shape).distance for shape in stored])
    gains = [emd(query, shape) for shape in stored] - distances
    assert gains.min() >= 0
    assert gains.mean() > 0.005


def test_diffused_hits_show_their_emd(glyph_index):
    query = glyph_index.shape_of(glyph("d"))
    hits = glyph_index.query(query, 48, diffuse=True)
    assert [hit.label for hit in hits[:10]] == ["d"] * 10
    assert len({hit.path for hit in hits}) == 48
    expected = [emd(query, glyph_index.stored_shape(hit.id)) for hit in hits]
    assert [hit.distance for hit in hits] == pytest.approx(expected, abs=1e-5)


def test_the_neighbour_graph_follows_changes(own_glyphs, tmp_path):
    def graph(index):
        diffusion(index.snapshot)
        kept = index.snapshot.derived.recall("graph")
        rows = index.snapshot.alive.rows
        return {kept["keys"][row]: kept["keys"][kept["neighbours"][row]].tolist() for row in rows}

    graph(Index.build(own_glyphs, tmp_path / "grown", prototypes=False))
    for seed in range(3):
        glyph("d", seed).save(own_glyphs / f"d/new{seed}.png")
    (own_glyphs / "b/01.png").unlink()
    grown, fresh = (Index.build(own_glyphs, tmp_path / name) for name in ("grown", "fresh"))
    assert graph(grown) == graph(fresh)


def test_a_stranger_looks_weak_and_a_copy_strong(glyph_index, glyph_folder):
    cross = np.full((64, 64), 255, np.uint8)
    cross[30:34, 8:56] = cross[8:56, 30:34] = 0
    assert glyph_index.query(cross)[0].strength == "weak"
    assert glyph_index.query(glyph_folder / "b/01.png")[0].percentile == 0
    assert glyph_index.query(cross, method="sketch")[0].percentile is None


def test_classes_are_ranked_by_their_nearest_prototype(glyph_index):
    query = glyph_index.shape_of(glyph("9"))
    least = {}
    for prototype in glyph_index.prototypes():
        distance = emd(query, prototype.shape)
        least[prototype.label] = min(distance, least.get(prototype.label, math.inf))
    found = glyph_index.classify(query, k=9)
    assert [match.label for match in found] == sorted(least, key=least.get)
    assert (found[0].label, found[0].distance) == ("9", pytest.approx(least["9"], abs=1e-5))
    for k in (1, 2, 3):
        assert glyph_index.classify(query, k=k) == found[:k]


def test_search_needs_no_originals(own_glyphs, tmp_path):
    Index.build(own_glyphs, tmp_path / "index")
    shutil.rmtree(own_glyphs)
    shutil.rmtree(tmp_path / "index/derived")
    assert Index.open(tmp_path / "index").query(glyph("6"))[0].label == "6"


@pytest.mark.parametrize(
    "options",
    [
        {"k": 0},
        {"k": 2.5},
        {"method": "fast"},
        {"label": "absent"},
        {"max_distance": math.nan},
        {"shortlist": -1},
        {"align": "wobbly"},
        {"crop": (1, 2)},
        {"image": np.full((9, 9), math.nan)},
        {"image": Shape([[0, 0], [1, 1]])},
        {"image": None},
    ],
)
def test_wrong_arguments_raise_a_named_error(glyph_index, options):
    with pytest.raises(InvalidInputError):
        glyph_index.query(**{"image": glyph()} | options)


def test_a_shape_out_of_range_is_refused_and_a_missing_file_is_named(glyph_index):
    with pytest.raises(InvalidInputError, match="within"):
        glyph_index.query(Shape(glyph_index.shape_of(glyph()).points * 1e9))
    with pytest.raises(ImageError, match=r"absent\.png"):
        glyph_index.query("absent.png")


def test_hits_survive_pickling_and_still_draw_themselves(glyph_index, glyph_folder):
    hits = glyph_index.query(glyph_folder / "b/01.png", 3)
    again = pickle.loads(pickle.dumps(hits))
    assert (again, again.shape, len(set(again))) == (hits, hits.shape, 3)
    assert again._repr_html_() == hits._repr_html_()


def test_the_shortlist_keeps_the_exact_top_ten_in_a_collection_that_needs_faiss(tmp_path):
    rng = np.random.default_rng(0)
    images = [draw_glyph(name, rng) for name in GLYPHS for _ in range(3600 // len(GLYPHS))]
    index = Index.from_images(images, tmp_path / "index")
    snapshot = index.snapshot
    assert len(snapshot) > max(2 * methods.FEW_ROWS, 10 * snapshot.shortlist)
    queries = [draw_glyph(name, rng) for name in GLYPHS for _ in range(4)]
    quick, exact = (index.query_many(queries, method=method) for method in ("rerank", "exact"))
    shared = [len({h.id for h in a} & {h.id for h in b}) for a, b in zip(quick, exact, strict=True)]
    assert np.mean(shared) >= 9.8


def test_a_box_round_a_query_is_kept_or_dropped_as_the_nearer_match_has_it(tmp_path):
    def glyph(name, seed, boxed=False):
        page = Image.new("L", (128, 128), 255)
        page.paste(draw_glyph(name, np.random.default_rng(seed)), (32, 32))
        if boxed:
            ImageDraw.Draw(page).rectangle((22, 22, 105, 105), outline=0, width=4)
        (tmp_path / name).mkdir(exist_ok=True)
        page.save(tmp_path / name / f"{seed}.png")
        return tmp_path / name / f"{seed}.png"

    for seed in range(4):
        glyph("b", seed), glyph("9", seed, boxed=True)
    index = Index.build(tmp_path, tmp_path / "index", frames="keep", prototypes=False)
    queries = [glyph("b", 0, boxed=True), glyph("9", 0, boxed=True)]
    for asked in (queries, index.read_files(queries)):
        bare, boxed = index.query_many(asked, 1)
        assert (bare[0].label, boxed[0].label) == ("b", "9")
        assert bare.shape != index.shape_of(queries[0])
        assert boxed.shape == index.shape_of(queries[1])
    as_stored = index.query(index.shape_of(queries[0]), label="9")
    nines = [hit.distance for hit in index.query(queries[0], 8) if hit.label == "9"]
    assert nines[0] <= as_stored[0].distance
