"""Fitting without labels."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from indexer.fitting.guessing import guessed_classes
from indexer.fitting.learn import examples_of, learn, model_of
from indexer.fitting.rewriting import rewritten
from indexer.fitting.words import WordModel
from indexer.shapes.settings import Settings

SETTINGS = Settings.asked(preset="words", points=64)
TEXTS, EACH = ["to", "the", "hand", "pages", "letters"], 12
TRUTH = np.arange(len(TEXTS)).repeat(EACH)


@pytest.fixture(scope="module")
def inks():
    rng, paper = np.random.default_rng(0), np.zeros((50, 130), np.uint8)
    words = [cv2.putText(paper.copy(), text, (4, 34), 0, 1, 255, 2) for text in TEXTS]
    return [rewritten(words[at], rng) for at in TRUTH]


def guessed(inks):
    model = model_of(SETTINGS)
    return guessed_classes(model, examples_of(model, SETTINGS, inks), SETTINGS.recipe)


def pairs(groups):
    return (groups[:, None] == groups)[np.triu_indices(len(groups), 1)]


def test_classes_hold_one_word_and_families_hold_whole_words(inks):
    classes, families = map(pairs, guessed(inks))
    same = pairs(TRUTH)
    assert classes.sum() >= 20 and same[classes].all()
    assert families[classes].all()
    assert families[same].mean() > 0.8 and families[~same].mean() < 0.1


def test_a_fit_without_labels_moves_the_weights_a_little(inks, monkeypatch):
    monkeypatch.setattr(WordModel, "schedule", replace(WordModel.schedule, steps=4, batch=12))
    fitted = learn(SETTINGS, inks, [None] * len(inks), seed=0)["first"].astype(float)
    start = SETTINGS.weights_file.arrays["first"].astype(float)
    assert 0 < np.linalg.norm(fitted - start) < 0.1 * np.linalg.norm(start)


def test_copies_of_one_word_leave_the_weights_finite(inks, monkeypatch):
    monkeypatch.setattr(WordModel, "schedule", replace(WordModel.schedule, steps=2, batch=12))
    fitted = learn(SETTINGS, inks[:1] * 50, [None] * 50, seed=0)
    assert all(np.isfinite(array).all() for array in fitted.values())
