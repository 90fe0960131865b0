from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from indexer import emd
from indexer.shapes.margin import FULL_WEIGHT, agreement, margin_measures
from indexer.shapes.rim_features import outline_of
from indexer.shapes.settings import PRESETS, Settings
from indexer.shapes.silhouette import POINTS, SILHOUETTE
from retrieval import Index

ANGLES = np.linspace(0, 2 * np.pi, 2880, endpoint=False)
SHIPPED = Settings.asked(preset="silhouette")


def leaf(width, teeth, height, *, lean=0.0, degrees=0.0):
    edge = np.cos(ANGLES) + 1j * width * np.sin(ANGLES) * (1 + lean * np.cos(ANGLES))
    edge *= (1 + height * np.sin(teeth * ANGLES)) * np.exp(1j * np.radians(degrees)) * 480
    corners = np.int32(np.c_[edge.real, edge.imag] + 600)
    ink = cv2.fillPoly(np.zeros((1200, 1200), np.uint8), [corners], 255)
    ink = cv2.resize(ink, (400, 400), interpolation=cv2.INTER_AREA)
    x, y, across, down = cv2.boundingRect(ink)
    return ink[y : y + down, x : x + across].copy()


@cache
def species():
    """Four kinds, each with its own form and margin."""
    rng = np.random.default_rng(0)
    kinds = [(0.3, 0, 0), (0.45, 70, 0.008), (0.65, 40, 0.02), (0.9, 16, 0.08)]
    return [leaf(*kind, lean=rng.uniform(0.1, 0.4)) for kind in kinds for _ in range(6)]


def test_the_margin_is_the_same_in_any_pose_and_tells_teeth_apart():
    inks = [leaf(0.5, 50, 0.015), leaf(0.5, 50, 0.015, degrees=40)[::-1], leaf(0.5, 0, 0)]
    first, turned, smooth = (margin_measures(outline_of(i, SILHOUETTE.style), 320) for i in inks)
    assert np.linalg.norm(first - smooth) > 5 * np.linalg.norm(first - turned)


def test_agreement_is_the_correlation_of_the_distances():
    margins, noise = np.random.default_rng(0).normal(size=(2, 30, 5))
    expected = np.corrcoef(pdist(margins), pdist(margins + noise))[0, 1]
    assert agreement(margins, margins + noise) == pytest.approx(expected)


def test_the_margin_counts_where_it_goes_with_the_form():
    recipe = SHIPPED.suited_to(species()).recipe
    shape = recipe.shape_of(species()[7], POINTS)
    added = shape.points[:, 18 : 18 + recipe.dimensions - SHIPPED.recipe.dimensions]
    assert np.linalg.norm(added, axis=1) == pytest.approx(FULL_WEIGHT, abs=0.05)
    mirrored = recipe.shape_of(species()[7][::-1], POINTS)
    assert min(emd(posed, shape) for posed in recipe.posed(mirrored)) < 0.2


def test_the_margin_is_left_out_where_there_is_no_evidence_for_it():
    chosen = SHIPPED.suited_to(species())
    for inks in ([], species()[::4], species()[:1] * 20):
        assert chosen.suited_to(inks).recipe.dimensions == SHIPPED.recipe.dimensions


@pytest.mark.parametrize("ink", [np.full((1, 1), 255), np.zeros((3, 3)), np.eye(384) * 255])
def test_any_ink_has_a_margin(ink):
    ink = np.uint8(ink)
    assert np.isfinite(margin_measures(outline_of(ink, SILHOUETTE.style), len(ink))).all()


def test_a_first_build_and_an_upgrade_both_choose_the_weight(tmp_path, monkeypatch):
    pictures = [~np.pad(ink, 20) for ink in species()]
    built = Index.from_images(pictures, tmp_path, preset="silhouette").snapshot.settings
    assert built.recipe.dimensions > SHIPPED.recipe.dimensions
    preset = PRESETS["silhouette"]
    later = preset.recipe._replace(version=preset.recipe.version + 1)
    monkeypatch.setitem(PRESETS, "silhouette", replace(preset, recipe=later))
    index = Index.open(tmp_path)
    assert index.snapshot.settings.recipe_version == later.version
    assert index.snapshot.settings.weights == built.weights
    assert index.query(pictures[9], k=1)[0].distance == pytest.approx(0, abs=1e-3)
