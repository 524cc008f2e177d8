import numpy as np
import pytest
import tensorflow as tf

from trainer.compute.muon import Muon, orthogonalize_kernel
from trainer.compute.optimizers import Momentum, RMSProp, SharedOptimizer


def by_svd(kernel):
    """The iteration acts on each singular value by itself."""
    left, values, right = np.linalg.svd(kernel.reshape(-1, kernel.shape[-1]).astype(float), full_matrices=False)
    values /= np.linalg.norm(values)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    return (left * values @ right).reshape(kernel.shape)


@pytest.mark.parametrize("shape", [(40, 8), (8, 40), (1, 5), (3, 3, 4, 16)])
@pytest.mark.parametrize("size", [1e-8, 1.0, 1e8])
def test_it_matches_a_singular_value_decomposition(shape, size):
    kernel = size * np.random.default_rng(0).standard_normal(shape, np.float32)
    assert orthogonalize_kernel(tf.constant(kernel)).numpy() == pytest.approx(by_svd(kernel), abs=1e-3)


def test_weak_directions_become_as_strong_as_the_rest():
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((30, 30)))[0]
    kernel = (np.geomspace(1, 0.005, 30) * rotation @ rotation).astype(np.float32)
    values = np.linalg.svd(orthogonalize_kernel(tf.constant(kernel)), compute_uv=False)
    assert 0.68 < values.min() < values.max() < 1.21


def test_a_gradient_of_one_direction_or_none_does_not_blow_up():
    random = np.random.default_rng(0)
    kernel = np.outer(random.standard_normal(512), random.standard_normal(128)).astype(np.float32)
    assert np.linalg.norm(orthogonalize_kernel(tf.constant(kernel)), 2) < 1.21
    assert not orthogonalize_kernel(tf.zeros((4, 3))).numpy().any()


def test_steps_follow_the_equations_and_other_variables_keep_the_plain_rule():
    hidden, head = tf.Variable(tf.ones((6, 3))), tf.Variable(tf.ones((6, 3)))
    own = {"hidden": Muon(RMSProp(), momentum=0.9, gain=4.0)}
    optimizer = SharedOptimizer(RMSProp(), {"hidden": hidden, "head": head}, own, {"hidden": 0.5})
    expected_hidden = expected_head = hidden_square = head_square = 1.0
    total = 0.0
    for gradient in np.random.default_rng(0).standard_normal((5, 6, 3), np.float32):
        optimizer.apply([tf.constant(gradient)] * 2, 0.1)
        total = 0.9 * total + gradient
        direction = by_svd(gradient + 0.9 * total)
        hidden_square = 0.99 * hidden_square + 0.01 * direction**2
        expected_hidden -= 0.1 * (4 * direction / np.sqrt(hidden_square + 0.1) + 0.5 * expected_hidden)
        head_square = 0.99 * head_square + 0.01 * gradient**2
        expected_head -= 0.1 * gradient / np.sqrt(head_square + 0.1)
    assert hidden.numpy() == pytest.approx(expected_hidden, abs=1e-4)
    assert head.numpy() == pytest.approx(expected_head, abs=1e-4)


def test_a_disabled_step_neither_decays_nor_keeps_nan():
    weight = tf.Variable(tf.ones((2, 2)))
    optimizer = SharedOptimizer(Momentum(), {"w": weight}, {"w": Muon(Momentum(), 0.9, 1.0)}, {"w": 1.0})
    optimizer.apply([tf.fill((2, 2), np.nan)], 0.1, False)
    assert (weight.numpy() == 1).all()
    assert not any(variable.numpy().any() for variable in optimizer.state().values())
