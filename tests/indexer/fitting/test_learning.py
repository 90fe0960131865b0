"""The loop and its batches, with the handwriting recipe's model."""

from dataclasses import replace

import numpy as np
import pytest

from indexer.errors import UnlabelledError
from indexer.fitting.batches import Source
from indexer.fitting.handwriting import HandwritingModel, random_arrays
from indexer.fitting.learn import examples_of, learn, model_of
from indexer.fitting.loss import ranking_loss
from indexer.shapes.context import context, network_weights
from indexer.shapes.handwriting import MIRROR, STEP
from indexer.shapes.settings import SHIPPED, Settings
from retrieval.demo.glyphs import draw_glyph

SETTINGS = Settings.asked(preset="handwriting", points=16)
NAMES, EACH = ["b", "d", "6", "9", "p", "q"], 8
CLASSES = np.arange(len(NAMES)).repeat(EACH)
LABELS = [NAMES[code] for code in CLASSES]
SHORT = replace(HandwritingModel.schedule, steps=50, batch=24)


def written(seed):
    rng = np.random.default_rng(seed)
    return [255 - np.asarray(draw_glyph(label, rng, size=32)) for label in LABELS]


def untaught():
    return SETTINGS.with_arrays(random_arrays(np.random.default_rng(0)))


def points_of(settings, inks):
    model = model_of(settings)
    return model.forward(model.inputs(examples_of(model, settings, inks), None))[0]


@pytest.fixture(scope="module")
def inks():
    return written(0)


@pytest.mark.parametrize("which", SHIPPED)
def test_the_model_makes_the_shapes_of_the_recipe(inks, which):
    settings = Settings.asked(preset="handwriting", points=16, weights_from=which)
    weights = network_weights(settings.weights_file.arrays)
    for ink, points in zip(inks[::EACH], points_of(settings, inks[::EACH]), strict=True):
        stored = settings.recipe.describe(ink, 16).points
        assert points[:, :4] == pytest.approx(stored[:, :4], abs=STEP)
        assert points[:, 4:] == pytest.approx(context(points, weights), abs=1e-3)


def test_open_weights_name_no_research_data_and_default_ones_do():
    default, free = (Settings.asked(weights_from=which).weights_file for which in SHIPPED)
    assert "research" in default.origin[-1]
    assert "research" not in " ".join(free.origin)
    assert not np.array_equal(default.arrays["wide"], free.arrays["wide"])


def test_the_gradient_of_each_layer_is_its_slope(inks, monkeypatch):
    monkeypatch.setattr("indexer.fitting.handwriting.LARGEST_CONTEXT", 1e6)
    model, rng = model_of(SETTINGS), np.random.default_rng(0)
    inputs = model.inputs(examples_of(model, SETTINGS, inks[::EACH]), rng)
    points, backward = model.forward(inputs)
    pull = rng.standard_normal(points.shape, np.float32)
    for name, gradient in backward(pull).items():
        step, ends = 0.004 * gradient / np.linalg.norm(gradient), []
        for move in (step, -2 * step):
            model.parameters[name] += move
            ends.append(np.vdot(pull.astype(float), model.forward(inputs)[0]))
        model.parameters[name] += step
        assert ends[0] - ends[1] == pytest.approx(2 * np.vdot(gradient, step), rel=0.05), name


def test_learning_helps_unseen_glyphs_despite_wrong_labels_and_keeps_mirrors(inks, monkeypatch):
    monkeypatch.setattr(HandwritingModel, "schedule", SHORT)
    classes, start = CLASSES // 2, untaught()  # each joins two glyphs, which has to be learned
    labels = [str(code) for code in np.roll(classes, 1)]  # the first of each class is wrong
    fitted, unseen = start.with_arrays(learn(start, inks, labels, seed=0)), written(1)
    poses, whole = SETTINGS.recipe.poses.astype(np.float32), replace(SHORT, friends=2 * EACH)
    before, after = (
        ranking_loss(model_of(one), points_of(one, unseen), classes, poses, whole).each.mean()
        for one in (start, fitted)
    )
    assert after < 0.9 * before

    model, points = model_of(fitted), points_of(fitted, unseen)
    strokes = model.inputs(examples_of(model, fitted, unseen), None)
    mirrored, _ = model.forward(strokes * np.float32(MIRROR.diagonal()[:4]))
    assert mirrored == pytest.approx(points @ MIRROR, abs=1e-3)


def test_the_weights_depend_on_the_seed_and_not_on_the_threads(inks, monkeypatch):
    monkeypatch.setattr(HandwritingModel, "schedule", replace(SHORT, steps=3))
    one, same, other = (
        learn(SETTINGS, inks, LABELS, seed=seed, jobs=jobs)["wide"]
        for seed, jobs in [(0, 1), (0, 2), (1, 1)]
    )
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)


def test_labels_that_stand_alone_do_not_count(inks):
    with pytest.raises(UnlabelledError, match="there are 16 in 2"):
        learn(SETTINGS, inks, [*LABELS[:16], *map(str, range(32))], seed=0)


@pytest.mark.parametrize("size", [1, 2, EACH])
def test_every_item_of_a_batch_has_a_friend_and_rivals_are_of_other_classes(inks, size):
    model, classes = model_of(SETTINGS), np.arange(len(inks)) // size
    source = Source(examples_of(model, SETTINGS, inks), classes)
    source.find_rivals(model)
    assert (classes[source.rivals] != classes[:, None]).all()
    batch = classes[source.batch(SHORT, np.random.default_rng(0))]
    assert len(batch) == SHORT.batch
    assert (np.bincount(batch)[batch[:-1]] > 1).all()  # the last may have been cut off
