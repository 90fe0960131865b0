import numpy as np
import pytest

from indexer.errors import InvalidInputError
from indexer.shapes.poses import MIRROR, TURNS, canonical_turn, plane_poses


@pytest.mark.parametrize(
    ("invariance", "count"), [("none", 1), ("mirror", 2), ("rotation", 6), ("both", 12)]
)
def test_poses_are_a_group_of_isometries_with_the_identity_first(invariance, count):
    poses = plane_poses(invariance, 6)
    assert len(np.unique(poses.round(9) + 0.0, axis=0)) == len(poses) == count
    assert np.array_equal(poses[0], np.eye(2))
    assert np.allclose(poses @ poses.transpose(0, 2, 1), np.eye(2))
    products = (poses[:, None] @ poses).reshape(-1, 1, 2, 2)
    assert np.abs(products - poses).max((2, 3)).min(1).max() < 1e-12


def test_the_mirror_swaps_left_and_right():
    assert (plane_poses("mirror", TURNS)[1] @ [1, 2]).tolist() == [-1, 2]


def test_an_unknown_invariance_is_refused():
    with pytest.raises(InvalidInputError, match="upside"):
        plane_poses("upside", TURNS)


@pytest.mark.parametrize("lobes", [2, 3, 4, 5, 6, 7, 9])
@pytest.mark.parametrize("flaw", [0, 0.01])
@pytest.mark.parametrize("invariance", ["rotation", "both"])
def test_copies_differ_only_by_a_pose_once_turned(lobes, flaw, invariance):
    angle = np.linspace(0, 2 * np.pi, 1260, endpoint=False)
    radius = 1 + 0.1 * np.cos(lobes * angle) + flaw * np.cos((lobes + 1) * angle + 1)
    points = (radius * [np.cos(angle), np.sin(angle)]).T
    points -= points.mean(0)
    standard = points @ canonical_turn(points).T @ [1, 1j]
    for turn in plane_poses("rotation", 11)[1::3]:
        copy = points @ (turn @ MIRROR if invariance == "both" else turn).T
        copy = copy[::20] @ canonical_turn(copy + 5).T
        posed = copy @ plane_poses(invariance, TURNS).transpose(0, 2, 1) @ [1, 1j]
        assert np.abs(posed[..., None] - standard).min(2).max(1).min() < 1e-6


def test_weights_count_as_repeated_points():
    rng = np.random.default_rng(0)
    points, counts = rng.normal(size=(9, 2)), rng.integers(1, 9, 9)
    repeated = canonical_turn(points.repeat(counts, 0))
    assert np.allclose(np.abs(canonical_turn(points, counts) @ repeated.T), np.eye(2))


def test_a_single_point_is_left_as_it_is():
    assert np.allclose(canonical_turn(np.ones((1, 2))), np.eye(2))
