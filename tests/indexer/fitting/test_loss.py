import numpy as np
import pytest

from indexer import Shape, emd
from indexer.fitting.learn import model_of
from indexer.fitting.loss import in_poses, matchings, ranking_loss
from indexer.fitting.model import Schedule
from indexer.fitting.optimiser import orthogonalised
from indexer.shapes.poses import plane_poses
from indexer.shapes.settings import Settings

MODEL = model_of(Settings.asked())  # only its sketch is used
SCHEDULE = Schedule(steps=1, rate=0, sharpness=4, friends=3, rivals=9)
UPRIGHT = np.eye(2, dtype=np.float32)[None]
CLASSES = np.array([0, 0, 0, 1, 1, 1, 2, 2, 3])


def clouds(seed, count=9, n=11):
    return np.random.default_rng(seed).normal(size=(count, n, 2)).astype(np.float32)


def test_matchings_are_those_of_the_exact_emd_in_the_best_pose():
    points, poses = clouds(0), plane_poses("rotation", 3).astype(np.float32)
    posed, pairs = in_poses(points, poses), np.array([[0, 1], [2, 7], [8, 3]])
    found = matchings(posed, pairs, np.zeros((len(pairs), len(poses))))
    for (a, b), distance, pose, partners in zip(pairs, *found, strict=True):
        exact = [emd(Shape(view[a]), Shape(points[b])) for view in posed]
        assert (distance, pose) == (pytest.approx(min(exact), rel=1e-4), np.argmin(exact))
        lengths = np.linalg.norm(posed[pose, a] - points[b, partners], axis=1)
        assert lengths.mean() == pytest.approx(distance, rel=1e-4)


@pytest.mark.parametrize("poses", [UPRIGHT, plane_poses("rotation", 3).astype(np.float32)])
def test_the_gradient_is_the_slope_of_the_loss(poses):
    points = clouds(1)
    gradient = ranking_loss(MODEL, points, CLASSES, poses, SCHEDULE).gradient
    step = 1e-3 * gradient / np.abs(gradient).max()
    above, below = (
        ranking_loss(MODEL, moved, CLASSES, poses, SCHEDULE).each.mean()
        for moved in (points + step, points - step)
    )
    assert above - below == pytest.approx(2 * np.vdot(gradient, step), rel=0.02)


def test_a_mirrored_friend_is_near_only_if_mirroring_is_ignored():
    points = np.concatenate([clouds(2, 4), clouds(2, 4) * np.float32([-1, 1])])
    classes, mirror = np.arange(8) % 4, plane_poses("mirror", 1).astype(np.float32)
    assert ranking_loss(MODEL, points, classes, mirror, SCHEDULE).each.max() < 1e-6
    assert ranking_loss(MODEL, points, classes, UPRIGHT, SCHEDULE).each.min() > 0.5


def test_shapes_of_one_family_are_not_pushed_apart():
    loss = ranking_loss(MODEL, clouds(3), CLASSES, UPRIGHT, SCHEDULE, np.zeros(9, int))
    assert not loss.each.any()
    assert not loss.gradient.any()


def test_a_hopeless_friend_pulls_less_than_a_doubtful_one():
    def pull(distance):
        places = np.float32([[0, 0], [distance, 0], [0, 1], [distance, 1]])
        points = clouds(4, 1) + places[:, None]
        schedule = Schedule(steps=1, rate=0)
        loss = ranking_loss(MODEL, points, np.array([0, 0, 1, 1]), UPRIGHT, schedule)
        return np.linalg.norm(loss.gradient)

    assert pull(4.0) < 0.2 * pull(1.1)


def test_equal_shapes_in_different_classes_give_finite_numbers():
    loss = ranking_loss(MODEL, clouds(5, 1).repeat(9, 0), CLASSES, UPRIGHT, SCHEDULE)
    assert np.isfinite(loss.each).all()
    assert np.isfinite(loss.gradient).all()


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values(shape):
    matrix = np.random.default_rng(0).normal(size=shape) * np.geomspace(1, 20, shape[1])
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(matrix) @ right.T
    assert values == pytest.approx(np.diag(values.diagonal()), abs=1e-6)
    assert values.diagonal() == pytest.approx(np.ones(8), abs=0.35)
