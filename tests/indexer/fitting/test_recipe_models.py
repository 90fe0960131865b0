"""The models of the silhouette, lettering, words and artwork recipes."""

import cv2
import numpy as np
import pytest

from indexer.fitting.learn import examples_of, model_of
from indexer.fitting.rewriting import rewritten
from indexer.fitting.spelling import spelling_slopes, spellings
from indexer.shapes.settings import OPEN, Settings

TEXTS = ["a", "to", "the", "hand", "words", "letters"]
RECIPES = [
    ("silhouette", "both"),
    ("silhouette", "none"),
    ("handwriting", "rotation"),
    ("words", "none"),
    ("artwork", "none"),
    ("artwork", "mirror"),
]


def written(text):
    canvas = cv2.putText(np.zeros((60, 160), np.uint8), text, (4, 40), 0, 1.1, 255, 3, cv2.LINE_AA)
    x, y, width, height = cv2.boundingRect(canvas)
    return canvas[y : y + height, x : x + width].copy()


def prepared(preset, invariance, labels):
    settings = Settings.asked(preset=preset, invariance=invariance, points=64)
    model, inks = model_of(settings), [written(text) for text in TEXTS]
    return settings, model, inks, model.with_labels(examples_of(model, settings, inks), labels)


@pytest.mark.parametrize(("preset", "invariance"), RECIPES)
def test_a_moved_model_makes_the_shapes_that_its_recipe_then_makes(preset, invariance):
    settings, model, inks, examples = prepared(preset, invariance, TEXTS)
    rng = np.random.default_rng(0)
    for parameter in model.parameters.values():
        parameter += (0.1 * parameter.std() + 0.002) * rng.standard_normal(parameter.shape)
    fitted = settings.with_arrays(model.arrays())
    fitted.recipe_source.check(fitted.weights_file)
    points, _ = model.forward(model.inputs(examples, None))
    for ink, own in zip(inks, points, strict=True):
        made = fitted.recipe.describe(ink, 64).points
        assert np.linalg.norm(made - own, axis=1).mean() < 0.04
        assert np.linalg.norm(made[:, :2] - own[:, :2], axis=1).max() < 1e-3


@pytest.mark.parametrize(("preset", "invariance"), RECIPES)
def test_the_gradient_of_each_parameter_is_its_slope(preset, invariance):
    _, model, _, examples = prepared(preset, invariance, ["1"] * len(TEXTS))
    model.evenness, rng = 0, np.random.default_rng(0)
    inputs = model.inputs(examples[1:4], rng)
    points, backward = model.forward(inputs)
    pull = rng.standard_normal(points.shape, np.float32)
    gradients = backward(pull)
    assert gradients.keys() == model.parameters.keys()
    for name, gradient in gradients.items():
        step, ends = 0.002 * gradient / np.linalg.norm(gradient), []
        for move in (step, -2 * step):
            model.parameters[name] += move
            ends.append(np.vdot(pull.astype(float), model.forward(inputs)[0]))
        model.parameters[name] += step
        assert ends[0] - ends[1] == pytest.approx(2 * np.vdot(gradient, step), rel=0.05), name


def test_only_labels_that_are_as_long_as_their_words_are_spellings():
    lengths = np.array([written(text).shape[1] for text in TEXTS])
    assert [len(one) for one in spellings(TEXTS, lengths)] == [len(text) for text in TEXTS]
    for labels in (TEXTS[::-1], list("123456"), [" "] * 6):
        assert not any(len(one) for one in spellings(labels, lengths))


def test_letters_run_from_left_to_right_whatever_their_case_and_script():
    lower, upper, first, hebrew = spellings(["ab", "A B", "א", "אבג"], np.array([2, 2, 1, 3]))
    assert lower.tolist() == upper.tolist()
    assert hebrew[-1] == first[0]


def test_each_strip_is_drawn_to_the_letter_that_should_lie_there():
    spelled = [np.array([2, 0]), np.array([], int), np.array([1, 3, 1, 0])]
    slopes = spelling_slopes(np.zeros((3, 8, 4), np.float32), spelled)
    assert slopes[0].argmin(1).tolist() == [2] * 4 + [0] * 4
    assert not slopes[1].any()
    assert slopes[2].argmin(1).tolist() == [1, 1, 3, 3, 1, 1, 0, 0]
    assert slopes.sum(2) == pytest.approx(0, abs=1e-5)


def test_a_rewritten_word_is_new_and_still_nearest_to_its_original():
    recipe, rng = Settings.asked(preset="words").recipe, np.random.default_rng(0)
    inks = [written(text) for text in TEXTS]
    originals = np.array([recipe.describe(ink, 64).points for ink in inks])
    for at, ink in enumerate(inks):
        copy = recipe.describe(rewritten(ink, rng), 64).points
        apart = np.linalg.norm(originals - copy, axis=2).mean(1)
        assert apart.argmin() == at
        assert apart[at] > 0.02


@pytest.mark.parametrize(("preset", "invariance"), RECIPES)
def test_specks_and_hairlines_give_finite_points(preset, invariance):
    settings = Settings.asked(preset=preset, invariance=invariance)
    model = model_of(settings)
    inks = [np.full(size, 255, np.uint8) for size in [(1, 1), (1, 40), (40, 1), (2, 2)]]
    examples = model.with_labels(examples_of(model, settings, inks), list("aabb"))
    points, backward = model.forward(model.inputs(examples, np.random.default_rng(0)))
    assert all(np.isfinite(one).all() for one in (points, *backward(points).values()))


@pytest.mark.parametrize(("preset", "invariance"), RECIPES)
def test_open_weights_suit_their_recipe_and_name_no_research_data(preset, invariance):
    settings = Settings.asked(preset=preset, invariance=invariance, weights_from=OPEN)
    settings.recipe_source.check(settings.weights_file)
    assert settings.weights_file.origin
    assert "research" not in " ".join(settings.weights_file.origin)
