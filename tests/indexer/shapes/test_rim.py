import numpy as np
import pytest

from indexer.shapes.rim import Rim

SIZE = 400
CIRCLE = np.exp(2j * np.pi * np.arange(SIZE) / SIZE)


def ring(outer_share=0.5):
    mass = np.repeat([outer_share, 1 - outer_share], SIZE) / SIZE
    return Rim.through(np.r_[CIRCLE, 0.5 * CIRCLE.conj()], np.array([0, SIZE, 2 * SIZE]), mass)


def test_the_outside_is_exposed_and_a_hole_is_not():
    outside, hole = ring().exposure().reshape(2, SIZE)
    assert 0.35 < outside.mean() <= 0.5
    assert hole.max() == 0


def test_smoothing_damps_a_wave_without_moving_it_or_mixing_contours():
    rim, reach = ring(), np.array([0.01, 2.0])
    values = np.r_[CIRCLE**3, np.full(SIZE, 7)][:, None]
    decay = 1 / (1 + rim.mass[0] / reach)
    gain = np.abs((1 - decay) / (1 - decay * CIRCLE[3])) ** 2
    smooth = rim._replace(points=values[:, 0]).curves(reach)[0][:, :2]
    assert np.allclose(smooth[:SIZE], values[:SIZE] * gain, atol=np.finfo(np.float32).eps)
    assert np.allclose(smooth[SIZE:], 7)


def test_steps_wrap_round_within_each_contour():
    rim = ring()
    turn = np.repeat([1j, -1j], SIZE) * CIRCLE[1].imag
    assert np.allclose(rim.steps(), rim.points * turn)


def test_stations_share_the_mass_and_start_at_the_landmark():
    rim = ring(0.8)
    stations = rim.stations(10, rim.points.imag, np.array([0, -0.1]))
    assert stations[:, 0].tolist() == [100, 150, 200, 250, 300, 350, 0, 50, 700, 500]
    assert stations[:8, 1] == pytest.approx(np.roll(stations[:8, 0], 1))
