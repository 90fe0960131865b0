import shutil
from urllib.parse import unquote

import numpy as np
import pytest
import pytrec_eval

from indexer import InvalidInputError, SourceError, UnlabelledError
from retrieval import Index
from retrieval.demo.glyphs import write_collection
from retrieval.evaluation import metrics


@pytest.fixture(scope="module")
def muddled(tmp_path_factory):
    """Labels that the shapes only partly follow, with writers, a lone class and an odd name."""
    root = tmp_path_factory.mktemp("muddled")
    files = write_collection(root / "images", per_class=10, names=["b", "6", "d"])
    files[0] = files[0].rename(files[0].with_name("with space é.png"))
    labels = [file.parent.name if at % 4 else "xy"[at % 8 // 4] for at, file in enumerate(files)]
    labels[5] = "alone"
    rows = [
        f"{f},{label},w{at % 3}" for at, (f, label) in enumerate(zip(files, labels, strict=True))
    ]
    (root / "labels.csv").write_text("\n".join(["path,label,group", *rows]), encoding="utf-8")
    return Index.build(root / "images", root / "index", labels=root / "labels.csv")


def test_scores_of_a_known_ranking():
    hits = np.array([0, 1, 1, 0, 0, 0, 0, 1, 1], bool)
    assert metrics.average_precision_at(hits, 4, 3) == pytest.approx((1 / 2 + 2 / 3) / 3)
    assert metrics.average_precision_at(hits, 4, 5) == pytest.approx((1 / 2 + 2 / 3) / 4)
    assert metrics.lenient_average_precision_at(hits, 5) == pytest.approx((1 / 2 + 2 / 3) / 2)
    assert metrics.lenient_average_precision_at(hits, 1) == 0
    assert metrics.bullseye(hits, 4, member=False) == 3 / 4
    assert metrics.bullseye(hits[:8], 3, member=True) == 3 / 4


@pytest.mark.parametrize("exclude_same_group", [False, True])
def test_pytrec_eval_gets_the_same_scores_from_the_trec_files(
    muddled, tmp_path, exclude_same_group
):
    methods = ["rerank", "exact", "sketch", "embedding", "prototype"]
    scores = muddled.evaluate(
        methods=methods, k=3, shortlist=5, trec=tmp_path, exclude_same_group=exclude_same_group
    )
    with (tmp_path / "qrels.txt").open() as file:
        judge = pytrec_eval.RelevanceEvaluator(
            pytrec_eval.parse_qrel(file), {"map", "P_1", "iprec_at_recall"}
        )
    for score in scores:
        with (tmp_path / f"{score.method}.run").open() as file:
            judged = list(judge.evaluate(pytrec_eval.parse_run(file)).values())
        assert (len(judged), score.queries, score.unanswerable) == (29, 29, 1)
        assert 0.3 < score.map < 0.9
        assert score.map == pytest.approx(np.mean([one["map"] for one in judged]))
        halfway = np.mean([one["iprec_at_recall_0.50"] for one in judged])
        assert score.precision_recall[10] == pytest.approx(halfway)
        assert score.precision_at_1 == pytest.approx(np.mean([one["P_1"] for one in judged]))


def test_a_full_ranking_is_the_shortlist_by_emd_and_then_the_sketch(muddled, tmp_path):
    (score,) = muddled.evaluate(k=2, shortlist=5, trec=tmp_path)
    assert score.bullseye == muddled.evaluate(k=2, shortlist=5)[0].bullseye
    runs = {}
    for line in (tmp_path / "rerank.run").read_text().splitlines():
        query, _, name, *_ = map(unquote, line.split())
        runs.setdefault(query, []).append(name)
    ids = {member.path: member.id for member in muddled.members()}
    for query, names in runs.items():
        shape = muddled.stored_shape(ids[query])
        hits = [*muddled.query(shape, 5, shortlist=5), *muddled.query(shape, 99, "sketch")[5:]]
        assert names == [hit.path for hit in hits if hit.path != query]


def test_leave_one_out_is_what_queries_by_hand_give(muddled):
    members, strict, eyes = muddled.members(), [], []
    for member in members:
        size = sum(other.label == member.label for other in members)
        hits = muddled.query(muddled.stored_shape(member.id), 99, "exact")
        same = np.array([hit.label == member.label for hit in hits if hit.id != member.id])
        if size > 1:
            strict.append((same[:5] * same[:5].cumsum() / np.arange(1, 6)).sum() / min(size - 1, 5))
            eyes.append(sum(hit.label == member.label for hit in hits[: 2 * size]) / size)
    (score,) = muddled.evaluate(k=5, recall=True)
    assert (score.map_at_k, score.bullseye) == pytest.approx((np.mean(strict), np.mean(eyes)))
    assert sum(c.queries * c.map_at_k for c in score.per_class) == pytest.approx(sum(strict))
    assert (score.recall, score.worst[0].average_precision) == (1, min(strict))


def test_a_query_is_left_out_by_identity_and_its_twin_still_counts(tmp_path):
    for at, file in enumerate(write_collection(tmp_path / "drawn", per_class=6, names=["b"])):
        for twin in "ab":
            (tmp_path / f"twins/{at}").mkdir(parents=True, exist_ok=True)
            shutil.copy(file, tmp_path / f"twins/{at}/{twin}.png")
    (score,) = Index.build(tmp_path / "twins", tmp_path / "index").evaluate()
    assert (score.queries, score.map_at_k, score.precision_at_1) == (12, 1, 1)


def test_no_image_is_scored_against_a_prototype_that_it_helped_build(tmp_path):
    """With a prototype for every image and labels at random, a leak would score perfectly."""
    for at, file in enumerate(write_collection(tmp_path / "drawn", per_class=40, names=["b"])):
        (tmp_path / f"random/{at % 4}").mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / f"random/{at % 4}")
    index = Index.build(tmp_path / "random", tmp_path / "index", per_class=10)
    assert index.evaluate(tmp_path / "random", methods="prototype")[0].recognition_error == 0
    (score,) = index.evaluate(methods="prototype")
    assert score.recognition_error > 0.5
    assert score.confused[0].count >= score.confused[-1].count > 0


def test_outside_queries_with_unknown_labels_are_counted_apart(glyph_index, tmp_path):
    write_collection(tmp_path, per_class=3, names=["b", "9", "q"], seed=5)
    (score,) = glyph_index.evaluate(tmp_path, full_map=True)
    assert (score.queries, score.unanswerable, score.precision_at_1) == (6, 3, 1)


def test_a_sample_follows_its_seed(muddled):
    first, again, other = (muddled.evaluate(sample=8, seed=seed)[0] for seed in (1, 1, 2))
    assert first.queries == 8
    assert first.per_class == again.per_class != other.per_class


def test_evaluation_without_labels_or_groups_says_so(glyph_index, glyph_folder, tmp_path):
    with pytest.raises(UnlabelledError, match="needs labels"):
        Index.build(glyph_folder / "b", tmp_path / "flat").evaluate()
    with pytest.raises(InvalidInputError, match="group"):
        glyph_index.evaluate(exclude_same_group=True)


def test_a_folder_of_queries_that_cannot_be_scored_is_named(muddled, tmp_path):
    with pytest.raises(SourceError, match="no usable images"):
        muddled.evaluate(tmp_path)
    write_collection(tmp_path, per_class=2, names=["q"])
    with pytest.raises(InvalidInputError, match=r"no query in .* has a label that the index has"):
        muddled.evaluate(tmp_path)
    write_collection(tmp_path, per_class=2, names=["b"])
    with pytest.raises(InvalidInputError, match=r"no query in .* has a group"):
        muddled.evaluate(tmp_path, exclude_same_group=True)
