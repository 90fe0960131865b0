"""The job round the learning. That is quick here: it goes from spoiled weights to the shipped."""

import json
import logging
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from indexer.embeddings import projections
from indexer.errors import IndexBusyError, InvalidInputError, SettingsError, UnlabelledError
from indexer.fitting.learners import LEARNERS, Learner
from indexer.pipeline import fit, fit_check
from indexer.pipeline.fingerprints import copy_groups, matching
from indexer.pipeline.fit_sample import sample_of
from indexer.reading.decode import decode
from indexer.shapes.settings import PRESETS, Settings
from indexer.shapes.weights_file import WeightsFile
from retrieval import Index
from retrieval.cli import app
from retrieval.demo.glyphs import write_collection
from retrieval.demo.page import draw_page
from retrieval.reports import evaluation_report

SHIPPED = Settings.asked()
KILLED = """
import os, sys
from indexer.pipeline import fit
from indexer.shapes.settings import Settings
from retrieval import Index
fit.learn = lambda *_, **__: Settings.asked().weights_file.arrays
Index.open(sys.argv[1], jobs=1, progress=lambda stage, *_: stage == "Building prototypes"
           and os.kill(os.getpid(), int(sys.argv[2]))).fit()
"""


def spoiled(seed):
    rng = np.random.default_rng(seed)
    arrays = SHIPPED.weights_file.arrays
    return {name: rng.normal(size=a.shape).astype(a.dtype) for name, a in arrays.items()}


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """120 images, a file of spoiled weights, and an index of those."""
    root = tmp_path_factory.mktemp("fit")
    write_collection(root / "images", per_class=20, names=["b", "d", "6", "9", "p", "q"])
    (root / "spoiled.npz").write_bytes(SHIPPED.with_arrays(spoiled(0), origin=("Noise.",)).weights)
    weights = root / "spoiled.npz"
    Index.build(root / "images", root / "index", weights=weights, points=24, per_class=1, jobs=1)
    return root


@pytest.fixture
def index(start, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "learn", lambda *_, **__: SHIPPED.weights_file.arrays)
    monkeypatch.setitem(LEARNERS, "handwriting.recipe", Learner("", 6000, 40))
    monkeypatch.chdir(shutil.copytree(start, tmp_path / "own"))
    return Index.open("index", jobs=1)


def state(index):
    snapshot = Index.open(index.directory).snapshot
    arrays = snapshot.stack.packed, snapshot.prototypes.stack.packed
    return snapshot.settings, *(array.tobytes() for array in arrays)


def scored(index, *queries, **options):
    (scores,) = index.evaluate(*queries, **options)
    return scores.queries, scores.fitted


def sampled(index, most=6000, seed=0):
    with index.folder.read() as catalogue:
        return sample_of(catalogue, Learner("", most, 20), seed, True)


def test_a_fit_needs_no_originals_reports_what_evaluate_finds_and_can_be_undone(index):
    shutil.rmtree("images")
    before = state(index)
    report = index.fit()
    assert (report.changed, report.items, report.classes, report.held_back) == (True, 100, 6, 20)
    assert all(old != new for old, new in zip(before, state(index), strict=True))
    assert index.stored_shape(1) == SHIPPED.recipe.shape_of(index.stored_ink(1), 24)
    scores = index.evaluate(methods=["exact", "prototype"], curves=True)
    assert [(one.queries, one.fitted) for one in scores] == [(20, 100)] * 2
    assert report.before < report.after == pytest.approx(scores[0].map_at_k)
    assert "100 queries that the weights were fitted on" in evaluation_report(index, scores).html

    assert index.undo_fit().changed and state(index) == before and scored(index) == (120, 0)
    assert not index.undo_fit().changed


def test_weights_that_are_no_better_or_labels_that_mean_nothing_change_nothing(index, monkeypatch):
    ids = np.random.default_rng(0).permutation(np.arange(1, 121))
    for number, some in enumerate(ids.reshape(2, -1)):
        index.relabel(some.tolist(), str(number))
    assert "by chance" in index.fit().reason
    index.reset_labels(ids.tolist())
    before = state(index)
    monkeypatch.setattr(fit, "learn", lambda *_, **__: spoiled(0))
    SHIPPED.weights_file.write(earlier := index.source / "earlier.npz")
    report = index.fit(export=earlier)
    assert (report.changed, report.after, state(index)) == (False, report.before, before)
    assert report.exported is None and earlier.read_bytes() == SHIPPED.weights_file.to_bytes()


def test_a_gain_that_may_be_chance_is_called_so(index):
    sample = sampled(index)
    mates = [sample.classes == own for own in sample.classes[sample.held]]
    right = [np.flatnonzero(same & ~sample.held)[:10] for same in mates]
    wrong = [np.flatnonzero(~same)[:10] for same in mates]
    slight = fit_check._by_labels(sample, wrong[:1] + right[1:], right)
    plain = fit_check._by_labels(sample, wrong, right)
    assert slight.accepted and "chance" in slight.reason
    assert plain.accepted and "chance" not in plain.reason


def test_a_few_unseen_items_cannot_pass_new_weights(index):
    seen = sampled(index).fingerprints[2:]
    replace(index.snapshot.settings.weights_file, fitted_on=seen).write(index.source / "most.npz")
    Index.build("images", "index", weights=index.source / "most.npz", jobs=1)
    with pytest.raises(UnlabelledError, match="there are 2: add or label 4 more"):
        index.fit()


def test_the_check_finds_turned_copies_within_a_short_shortlist(index, monkeypatch):
    monkeypatch.setattr(projections, "shortlist", lambda *_: 12)
    monkeypatch.setattr(fit_check, "FIT_SAMPLE", 20)
    inks = sampled(index).inks[:30]
    inks += [np.rot90(ink, 2).copy() for ink in inks[:5]]
    rows = np.arange(len(inks))
    sample = replace(sampled(index), inks=inks, copies=rows, held=rows >= 30)
    settings = Settings.asked(invariance="rotation", points=32)
    rankings = fit_check._rankings(sample, settings, 1, lambda *_: None, "")
    assert all(row in ranking[:3] for row, ranking in enumerate(rankings))


def test_what_was_fitted_on_is_known_after_renames_rebuilds_and_a_second_fit(index, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(fit, "learn", lambda *_, **__: spoiled(0))
        patched.setattr(fit, "judge", lambda *_: fit_check.Verdict(True, ""))
        assert index.fit().changed
    assert index.fit(seed=1).changed
    assert len(index.info().weights_origin) == 3 and scored(index) == (20, 100)
    weights = index.snapshot.settings.weights
    shutil.move("images/b", "images/bee")
    for options in ({"weights": "spoiled.npz"}, {"rebuild": True, "threshold": 0.3}):
        Index.build("images", "index", jobs=1, **options)
        assert index.snapshot.settings.weights == weights and scored(index) == (20, 100)
    index.undo_fit()
    assert index.info().weights_origin == ("Noise.",)


def test_exported_weights_know_their_images_in_any_format_and_hold_no_names(index, tmp_path):
    index.relabel(index.members(label="b"), "private")
    assert index.fit(export="mine.npz").changed
    again = index.fit(export="again.npz")
    assert not again.changed and not again.items
    exported = dict(np.load("again.npz"))
    text = " ".join(str(array) for array in exported.values() if array.dtype.kind == "U")
    assert "Noise." in text and "private" not in text and "images" not in text

    for file in index.source.glob("*/*"):
        (tmp_path / "copies" / file.parent.name).mkdir(parents=True, exist_ok=True)
        with Image.open(file) as image:
            image.save(tmp_path / "copies" / file.parent.name / f"{file.stem}.tif")
    files = sorted(tmp_path.glob("copies/*/*"))
    labels = [file.parent.name for file in files]
    other = Index.from_images(files, "other", labels=labels, weights="mine.npz", points=24)
    assert scored(other) == scored(other, tmp_path / "copies") == (20, 100)


def test_an_export_overwrites_only_weights_and_is_refused_before_any_work(index):
    before = state(index)
    for name in ("images/b/00.png", "index/catalogue.sqlite", "images", "nowhere/mine.npz"):
        with pytest.raises(InvalidInputError):
            index.fit(export=name)
    assert state(index) == before
    index.fit(export="spoiled.npz")
    assert len(np.load("spoiled.npz")["fitted_on"]) == 100


def test_true_boxes_that_were_fitted_on_are_not_queries(tmp_path):
    page, words = draw_page(np.random.default_rng(1), lines=4)
    (tmp_path / "scans").mkdir()
    page.save(tmp_path / "scans/1.png")
    rows = [f"1.png,{word},{','.join(map(str, box))}" for word, box in words]
    (truth := tmp_path / "truth.csv").write_text("\n".join(["path,label,x,y,w,h", *rows]))
    index = Index.build(tmp_path / "scans", tmp_path / "index", split="words", jobs=1)
    everything, _ = scored(index, truth=truth)
    seen = index.read_files([tmp_path / "scans/1.png"]).fingerprints
    seen = seen[seen[:, 2] < np.median(seen[:, 2])]
    replace(index.snapshot.settings.weights_file, fitted_on=seen).write(tmp_path / "half.npz")
    Index.build(tmp_path / "scans", tmp_path / "index", weights=tmp_path / "half.npz", jobs=1)
    queries, fitted = scored(index, truth=truth)
    assert queries + fitted == everything and 0.25 < fitted / everything < 0.75
    assert scored(index, truth=truth, sample=3) == (3, fitted)


def test_other_weights_replace_a_fit_which_is_set_aside(index):
    index.fit()
    fitted = index.snapshot.settings.weights
    Index.build("images", "index", weights="open", jobs=1)
    info, recipe = index.info(), Settings.asked(weights_from="open").recipe
    assert (info.weights_from, info.is_fitted, scored(index)) == ("open", False, (120, 0))
    assert index.stored_shape(1) == recipe.shape_of(index.stored_ink(1), 24)
    assert WeightsFile.read(index.directory / "earlier-weights.npz").to_bytes() == fitted
    Index.build("images", "index", weights="spoiled.npz", jobs=1)
    Index.build("images", "index", weights="open", jobs=1)
    kept = [WeightsFile.read(index.directory / f"earlier-weights{end}.npz") for end in ("", "-2")]
    assert (kept[0].to_bytes(), kept[1].origin) == (fitted, ("Noise.",))


@pytest.mark.parametrize("suits", [True, False])
def test_a_fit_outlives_an_upgrade_if_it_suits_the_new_recipe(index, monkeypatch, suits):
    index.fit()
    preset = PRESETS["handwriting"]
    version = preset.recipe.version + 1
    later = preset.recipe._replace(version=version, weights_since=1 if suits else version)
    monkeypatch.setitem(PRESETS, "handwriting", replace(preset, recipe=later))
    index = Index.open("index", jobs=1)
    assert (index.info().recipe_version, index.info().is_fitted) == (version, suits)
    assert (index.directory / "earlier-weights.npz").exists() != suits
    index.undo_fit()
    assert (index.info().weights_origin == ("Noise.",)) == suits


def test_labels_edited_meanwhile_are_kept_and_other_settings_stop_the_fit(index, monkeypatch):
    def learning(meanwhile):
        def learn(*_, **__):
            meanwhile()
            return SHIPPED.weights_file.arrays

        monkeypatch.setattr(fit, "learn", learn)

    learning(lambda: Index.build("images", "index", points=16, rebuild=True, jobs=1))
    with pytest.raises(IndexBusyError, match="meanwhile"):
        index.fit()
    learning(lambda: (index.relabel(7, "new"), index.add([np.eye(20, dtype=bool)])))
    assert index.fit().changed and (index.member(7).label, index.info().points) == ("new", 16)
    added = max(member.id for member in index.members())
    assert index.stored_shape(added) == SHIPPED.recipe.shape_of(index.stored_ink(added), 16)
    assert len(index) == 121


def test_an_interruption_changes_nothing_or_says_that_the_fit_stands(index, monkeypatch):
    before, stages, said = state(index), set(), []
    monkeypatch.setattr(logging.getLogger("shapemover"), "warning", said.append)

    def interrupting(stage, *_):
        if stage not in stages:
            stages.add(stage)
            raise KeyboardInterrupt

    while not said:
        assert state(index) == before, stages
        with pytest.raises(KeyboardInterrupt):
            Index.open("index", jobs=1, progress=interrupting).fit()
    assert "replaced already" in said[0] and scored(index) == (20, 100)
    assert index.stored_shape(1) == SHIPPED.recipe.shape_of(index.stored_ink(1), 24)
    assert {"Scoring the new weights", "Remaking Shapes", "Building prototypes"} <= stages


def test_a_file_for_another_recipe_says_what_it_needs(index):
    for given, remedy in [
        ({"preset": "words"}, "preset handwriting, not words: add --rebuild"),
        ({"invariance": "both"}, "need --invariance rotation"),
    ]:
        Settings.asked(**given).weights_file.write(file := index.directory.with_name("other.npz"))
        with pytest.raises(SettingsError, match=remedy):
            Index.build("images", "index", weights=file, jobs=1)


def test_a_kill_just_before_the_end_changes_nothing(index, pytestconfig):
    before, number = state(index), int(getattr(signal, "SIGKILL", signal.SIGTERM))
    command = [sys.executable, "-c", KILLED, str(index.directory), str(number)]
    assert abs(subprocess.run(command, cwd=pytestconfig.rootpath).returncode) == number
    assert (index.directory / "catalogue.draft").exists() and state(index) == before
    assert index.fit().changed and index.check().repaired == []


def test_too_few_labels_are_counted_and_some_are_enough(index, monkeypatch):
    index.relabel(range(61, 121), None)
    assert len(sampled(index).inks) == 60
    index.relabel(range(44, 61), None)
    with pytest.raises(UnlabelledError, match=r"needs 50 .* has 43 in 3: label 7 more"):
        index.fit()
    index.relabel(range(1, 44), None)
    with pytest.raises(UnlabelledError, match="label 50 more"):
        index.fit()
    with pytest.raises(UnlabelledError, match="only from labels"):
        index.fit(use_labels=False)
    monkeypatch.setitem(LEARNERS, "handwriting.recipe", Learner("", 6000, 40, unlabelled=True))
    monkeypatch.setattr(fit_check, "FEWEST_KEPT", 0.95)
    assert not index.fit().changed  # the shipped weights find other hits
    monkeypatch.setattr(fit, "learn", lambda *_, **__: spoiled(0))
    report = index.fit()
    assert (report.changed, report.after) == (True, None) and "no gain can be" in report.reason


def test_a_sample_is_bounded_seeded_and_holds_copies_and_pairs_back_together(index):
    one, same, other = (sampled(index, 60, seed) for seed in (0, 0, 1))
    assert np.bincount(one.classes).tolist() == [10] * 6 and one.held.sum() == 10
    assert (one.fingerprints == same.fingerprints).all()
    assert (one.fingerprints != other.fingerprints).any()

    members = index.members()[:40]
    pixels = [np.array(decode(index.source / member.path).pixels) for member in members]
    index.add(pixels, [member.label for member in members])
    copied = sampled(index)
    assert len(set(copied.copies)) == 120 < len(copied.copies)
    assert not matching(copied.fingerprints[copied.held], copied.fingerprints[~copied.held]).any()

    labels = {number: {"own_label": str(number // 2)} for number in range(2, 120)}
    with index.folder.write() as catalogue:
        catalogue.remove(range(121, 200))
        catalogue.change(labels)
    pairs = sampled(index)
    assert set(np.bincount(pairs.classes[pairs.held])) == {0, 2} and 16 <= pairs.held.sum() <= 24


def test_boxes_at_one_place_are_copies_and_those_on_other_pages_are_not():
    boxes = [(0, 0, 40, 10), (0, 0, 90, 10), (50, 0, 40, 10), (85, 0, 40, 10)]
    prints = [(1, *box, ink) for ink, box in enumerate(boxes)] + [(2, *boxes[0], 9)]
    assert copy_groups(np.array(prints)).tolist() == [0, 0, 0, 1, 2]


def test_the_command_prints_both_scores_and_a_preset_without_weights_says_so(index, glyph_folder):
    def run(*words):
        return CliRunner().invoke(app, [*words, "--index", "index"], catch_exceptions=False)

    report = json.loads(run("fit", "--format", "json", "--seed", "3").stdout)
    assert "100 queries that the weights were fitted on" in run("evaluate").stderr
    run("fit", "--undo")
    printed = run("fit", "--seed", "3").stdout
    assert f"{report['before']:.4f}" in printed and f"{report['after']:.4f}" in printed
    plain = Index.from_images(glyph_folder / "b/01.png", "plain", preset="pixel-contour")
    with pytest.raises(SettingsError, match="pixel-contour preset has no weights"):
        plain.fit()
