import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from a3c.returns import advantages, n_step_returns


def column(*values):
    return tf.constant(values, tf.float32)[:, None]


def test_a_return_bootstraps_and_stops_at_an_ending():
    returns = n_step_returns(column(1, 2, 3), column(0.5, 0, 0.5), tf.constant([10.0]))
    assert returns.numpy().ravel().tolist() == [2, 2, 8]


def test_gae_by_hand():
    result = advantages(column(0, 1), column(0.9, 0), column(0.5, 0.5, 99), 0.5)
    assert result.numpy().ravel() == pytest.approx([0.175, 0.5])


def test_v_trace_by_hand():
    result = advantages(column(1, 1), column(0.9, 0.9), column(0.5, 0.5, 0.5), 1.0, column(0.5, 1))
    assert 0.5 + result.numpy().ravel() == pytest.approx([1.4025, 1.45])


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(0, 2**32), st.integers(1, 8), st.floats(0, 1))
def test_advantages_equal_the_double_sum(seed, steps, lambda_):
    random = np.random.default_rng(seed)
    rewards, values = random.normal(size=(steps, 2)), random.normal(size=(steps + 1, 2))
    discounts, weights = random.choice([0, 0.9, 0.9], (steps, 2)), random.choice([1, 1, 0.3], (steps, 2))
    expected = np.zeros((steps, 2))
    for t in range(steps):
        for k in range(t, steps):
            delta = rewards[k] + discounts[k] * values[k + 1] - values[k]
            expected[t] += np.prod(lambda_ * discounts[t:k] * weights[t:k], axis=0) * weights[k] * delta
    result = advantages(*map(tf.constant, (rewards, discounts, values)), lambda_, tf.constant(weights))
    assert result.numpy() == pytest.approx(expected, abs=1e-6)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(0, 2**32), st.integers(1, 8), st.booleans())
def test_v_trace_is_the_papers_and_on_policy_the_n_step_return(seed, steps, on_policy):
    random = np.random.default_rng(seed)
    rewards, values = random.normal(size=steps), random.normal(size=steps + 1)
    discounts = random.choice([0, 0.9, 0.9, 0.9], steps)
    rho = np.ones(steps) if on_policy else np.minimum(1, random.lognormal(size=steps))
    targets = values.copy()
    for s in range(steps):
        for t in range(s, steps):
            trace = np.prod([discounts[i] * rho[i] for i in range(s, t)])
            targets[s] += trace * rho[t] * (rewards[t] + discounts[t] * values[t + 1] - values[t])
    result = advantages(column(*rewards), column(*discounts), column(*values), 1.0, column(*rho)).numpy().ravel()
    assert values[:-1] + result == pytest.approx(targets[:-1], abs=1e-5)
    assert result == pytest.approx(rho * (rewards + discounts * targets[1:] - values[:-1]), abs=1e-5)
    if on_policy:
        plain = n_step_returns(column(*rewards), column(*discounts), column(values[-1])[0])
        assert values[:-1] + result == pytest.approx(plain.numpy().ravel(), abs=1e-5)
