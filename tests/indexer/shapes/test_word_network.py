import numpy as np
import pytest

from indexer.errors import SettingsError
from indexer.shapes.word_features import FEATURES
from indexer.shapes.word_network import WordWeights


def random_weights(a=33, b=70, c=32, d=38):
    rng = np.random.default_rng(0)
    shapes = [FEATURES, (FEATURES, a), (a, b), b, (b, c), c, (a + c, d), 2]
    return dict(zip(WordWeights._fields, (rng.normal(size=s) for s in shapes), strict=True))


@pytest.mark.parametrize("count", [1, 6, 64])
def test_the_points_are_those_of_plain_matrix_products(count):
    net = WordWeights.of(random_weights())
    features = np.random.default_rng(1).random((count, FEATURES), np.float32)
    components = (features.astype(float) - net.mean) @ net.whitening
    hidden = (components @ net.first + net.first_bias).clip(0)
    hidden = (hidden @ net.second + net.second_bias).clip(0)
    description = np.c_[components, hidden] @ net.projection
    description /= np.linalg.norm(description, axis=1, keepdims=True)
    expected = np.c_[features[:, :2] * net.position, description]
    np.testing.assert_allclose(net.points_of(features), expected, atol=1e-4)


@pytest.mark.parametrize("name", WordWeights._fields)
def test_weights_that_do_not_fit_together_are_refused(name):
    weights = random_weights()
    with pytest.raises(SettingsError):
        WordWeights.of(weights | {name: weights[name][1:]})


def test_a_layer_that_is_too_narrow_for_the_kernel_is_refused():
    with pytest.raises(SettingsError):
        WordWeights.of(random_weights(d=31))
