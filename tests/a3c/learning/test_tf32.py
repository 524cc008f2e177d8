"""Updates stay correct when matrix products are rounded to TF32."""

import numpy as np
import pytest
import tensorflow as tf
from tf32 import emulate_tf32

from a3c import Trainer
from a3c.algorithms.batch_update import flattened
from a3c.algorithms.policy.trpo import TrustRegion
from a3c.learning.compiled_calls import CompiledCalls
from trainer.compute.muon import orthogonalize_kernel


def get_relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def test_orthogonal_directions_of_100_pong_updates_are_within_one_percent(monkeypatch):
    trainer = Trainer("ALE/Pong-v5", threads=1, envs_per_thread=8, steps=18 * 80, seed=0, schedule="constant")
    optimizer, momenta = trainer._run.server.optimizer, []
    compute_directions = CompiledCalls.directions

    def record_momenta(calls):
        gradients = dict(zip(calls.network.trainable, calls.accum_trainer.get_accum_grad_list(), strict=True))
        for name, rule in optimizer.own_rules.items():
            gradient_sum = rule.momentum * optimizer.state()[f"{name}/gradient_sum"] + gradients[name]
            momenta.append(gradients[name] + rule.momentum * gradient_sum)
        return compute_directions(calls)

    monkeypatch.setattr(CompiledCalls, "directions", record_momenta)
    trainer.train()
    momenta = [momentum for momentum in momenta if momentum.numpy().any()]  # a sync has no gradient
    assert len(momenta) >= 100 * len(optimizer.own_rules) == 300

    expected = list(map(tf.function(orthogonalize_kernel, autograph=False), momenta))
    with emulate_tf32():
        actual = list(map(tf.function(lambda momentum: orthogonalize_kernel(momentum), autograph=False), momenta))
    assert 1e-4 < max(map(get_relative_error, actual, expected, strict=True)) < 0.01


def test_trpo_step_keeps_its_direction_and_size(monkeypatch):
    def compute_step(trainer):
        update = trainer._run.model.batch_update
        before = flattened(update.variables).numpy()
        metrics = step_policy(update, batches[0])
        return flattened(update.variables).numpy() - before, metrics["kl"]

    def create_trainer():
        return Trainer("Pendulum-v1", algorithm="trpo", threads=1, seed=0, steps=1024, batch_steps=1024, xla=False)

    step_policy, batches = TrustRegion.step_policy, []
    monkeypatch.setattr(TrustRegion, "step_policy", lambda update, steps: batches.append(steps) or {})
    create_trainer().train()
    expected_step, expected_kl = compute_step(create_trainer())
    with emulate_tf32():
        actual_step, actual_kl = compute_step(create_trainer())
    assert 0 < get_relative_error(actual_step, expected_step) < 0.01
    assert actual_kl == pytest.approx(expected_kl, rel=0.01)
