import math

import numpy as np
import pytest
import tensorflow as tf

from trainer.compute.accum_trainer import AccumTrainer, clip_gradients
from trainer.compute.optimizers import Adam, Adamax, Momentum, RMSProp, SharedOptimizer
from trainer.schedules import Budget, log_uniform

GRADIENTS = [1.0, -0.5, 3.0, 0.0, 0.25]


def rmsprop_steps():
    square = 1.0
    for g in GRADIENTS:
        square = 0.99 * square + 0.01 * g * g
        yield g / math.sqrt(square + 0.1)


def momentum_steps():
    m = 0.0
    for g in GRADIENTS:
        m = 0.9 * m + g
        yield m


def adam_steps():
    m = v = 0.0
    for t, g in enumerate(GRADIENTS, 1):
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        yield math.sqrt(1 - 0.999**t) / (1 - 0.9**t) * m / (math.sqrt(v) + 1e-8)


def adamax_steps():
    m = u = 0.0
    for t, g in enumerate(GRADIENTS, 1):
        m, u = 0.9 * m + 0.1 * g, max(0.999 * u, abs(g))
        yield m / (1 - 0.9**t) / (u + 1e-7)


@pytest.mark.parametrize(
    ("rule", "steps", "first"),
    [
        (RMSProp(), rmsprop_steps, 0.09535),
        (Momentum(), momentum_steps, 0.1),
        (Adam(), adam_steps, 0.1),
        (Adamax(), adamax_steps, 0.1),
    ],
)
def test_each_rule_follows_its_equations(rule, steps, first):
    weight = tf.Variable(0.0)
    optimizer, seen = SharedOptimizer(rule, {"w": weight}), []
    for gradient in GRADIENTS:
        optimizer.apply([tf.constant(gradient)], 0.1)
        seen.append(float(weight))
    assert seen[0] == pytest.approx(-first, rel=1e-4)
    assert seen == pytest.approx(-0.1 * np.cumsum(list(steps())), rel=1e-4)


def test_rmsprop_matches_tensorflows_own_op():
    ours, theirs, square, momentum = (tf.Variable(start) for start in (2.0, 2.0, 1.0, 0.0))
    optimizer = SharedOptimizer(RMSProp(), {"w": ours})
    for gradient in GRADIENTS:
        optimizer.apply([tf.constant(gradient)], 0.1)
        slots = {"var": theirs.handle, "ms": square.handle, "mom": momentum.handle}
        tf.raw_ops.ResourceApplyRMSProp(**slots, lr=0.1, rho=0.99, momentum=0.0, epsilon=0.1, grad=gradient)
    assert float(ours) == pytest.approx(float(theirs), rel=1e-6)


def test_a_disabled_step_changes_nothing_even_with_nan():
    weight = tf.Variable(2.0)
    optimizer = SharedOptimizer(Adam(), {"w": weight})
    optimizer.apply([tf.constant(np.nan)], 0.1, False)
    assert float(weight) == 2
    assert [float(variable) for variable in optimizer.state().values()] == [0, 0, 0]


def test_gradients_add_up_until_they_are_reset():
    weight = tf.Variable([1.0, 2.0])
    accum = AccumTrainer([weight])
    for factor in (1.0, 10.0):
        with tf.GradientTape() as tape:
            loss = factor * tf.reduce_sum(weight**2)
        accum.accumulate_gradients(tape, loss)
    assert accum.get_accum_grad_list()[0].numpy().tolist() == [22, 44]
    accum.reset_gradients()
    assert accum.get_accum_grad_list()[0].numpy().tolist() == [0, 0]


@pytest.mark.parametrize(
    ("each_tensor", "limit", "expected"),
    [(False, 6.5, [1.5, 2, 6]), (True, 6.5, [3, 4, 6.5]), (False, 20.0, [3, 4, 12])],
)
def test_clipping_scales_down_and_never_up(each_tensor, limit, expected):
    clipped, norm = clip_gradients([tf.constant([3.0, 4.0]), tf.constant([12.0])], limit, each_tensor=each_tensor)
    assert np.concatenate(clipped) == pytest.approx(expected)
    assert float(norm) == 13


def test_log_uniform_gives_the_papers_rate():
    assert log_uniform(1e-4, 1e-2, 0.4226) == pytest.approx(7e-4, rel=1e-3)
    assert log_uniform(1e-4, 1e-2, 0.5) == pytest.approx(1e-3)


def test_a_budget_counts_steps_and_only_otherwise_time():
    assert Budget(100, 60.0).spent(25, 59.0) == 0.25
    assert Budget(100, None).spent(150, 0.0) == 1
    assert Budget(None, 60.0, earlier_seconds=20.0).spent(999, 20.0) == 0.5
