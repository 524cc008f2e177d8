"""A3C's loss, beside the same sums done by hand."""

import math

import gymnasium as gym
import numpy as np
import pytest
import tensorflow as tf
import toys
from parts import build_run, collector_of, play, tensors

from a3c.algorithms.stochastic_policy import Decisions
from a3c.losses.health import dead_units, explained_variance
from a3c.networks.distributions import Gaussian


@pytest.mark.parametrize("vtrace", [False, True])
def test_the_loss_matches_a_plain_loop(vtrace):
    plain = {"normalize_rewards": False, "normalize_advantages": False, "value_weight": 0.25, "vtrace": vtrace}
    run = build_run(t_max=30, gamma=0.9, gae_lambda=0.5, entropy_beta=0.1, loss_reduction="sum", **plain)
    rollout, network = play(collector_of(run)), run.route.actors[0].local_network
    assert rollout.terminated.any()
    rollout.truncated[3, 0], rollout.final_values[3, 0] = True, 7.0
    network.variables["heads/policy/bias"].assign([0.5, 0])  # no longer the policy that played
    outputs, _ = network({"vector": tf.constant(rollout.observations["vector"])}, ())
    values, policies = outputs["value"].numpy()[..., 0], tf.nn.softmax(outputs["policy"]).numpy()

    expected = 0.0
    for b in range(4):
        advantage, target = 0.0, values[30, b]
        for t in reversed(range(30)):
            following = values[t + 1, b]
            if rollout.terminated[t, b] or rollout.truncated[t, b]:
                advantage, following, target = 0.0, rollout.final_values[t, b], rollout.final_values[t, b]
            action = rollout.actions[t, b, 0]
            weight = min(1, policies[t, b, action] / math.exp(rollout.policies[t, b, 0, action])) if vtrace else 1
            advantage = weight * (1 + 0.9 * following - values[t, b] + 0.9 * 0.5 * advantage)
            target = values[t, b] + weight * (1 + 0.9 * target - values[t, b])
            entropy = -sum(p * math.log(p) for p in policies[t, b])
            expected += -math.log(policies[t, b, action]) * advantage
            expected += 0.25 * (target - values[t, b]) ** 2 - 0.1 * entropy
    metrics, _ = run.route.actors[0].calls.accumulate(rollout)
    assert float(metrics["loss/total"]) == pytest.approx(expected, rel=1e-4)


def test_the_trust_region_stops_only_a_push_further_away():
    algorithm = build_run(trust_region=0.2).model.algorithm
    moved = tf.constant([0.3, 0.3, -0.3, -0.3, 0.1, -0.1])
    advantage = tf.constant([1.0, -1, 2, -2, 3, -3]) + 10
    found = algorithm.mask_advantages(advantage, Decisions(moved - 1, -tf.ones(6), None), tf.ones(6, tf.bool))
    assert found.numpy().tolist() == [0, -1, 2, 0, 3, -3]


@pytest.mark.parametrize(("fraction", "weight"), [(0, 0.5), (0.25, 0.25), (0.55, 0)])
def test_the_barrier_is_the_mean_surprise_of_the_rare_allowed_options_and_fades(fraction, weight):
    run = build_run(toys.Masked, action_mask=True, log_barrier=0.5)
    network, policy = run.server.network, run.model.algorithm.policy
    network.progress.assign([320 * fraction, fraction])
    logits = tf.constant([[[math.log(99), 9, 9, 0, 9], [-50, 0, 0, 0, 0]]])  # the second step is padding
    parameters = policy.distribution.parameters(logits, np.array([True, False, False, True, False]))
    actual = policy.compute_penalty(network, parameters, tf.constant([[True, False]]))
    assert float(actual) == pytest.approx(weight * math.log(0.06 / 0.01) / 2)


class HalfBounded(toys.Constant):
    action_space = gym.spaces.Box(np.float32([-5, -np.inf]), np.float32([5, np.inf]))


@pytest.mark.parametrize(
    ("progress", "share"), [((0, 0), 0), ((160, 0.5), 1 / 8), ((320, 1), 1), ((4 * 10**6, 1), 1 / 4)]
)
def test_a_gaussian_pays_for_means_beyond_real_bounds_and_late_for_its_entropy(progress, share):
    run = build_run(HalfBounded, bound_weight=0.5, narrowing=0.1)
    network, policy = run.server.network, run.model.algorithm.policy
    network.progress.assign(progress)
    raw = Gaussian.output_for(2)
    parameters = policy.distribution.parameters(tf.constant([[[-4, 7, raw, raw], [0.9, -7, raw, raw]]]), None)
    actual = policy.compute_penalty(network, parameters, tf.ones((1, 2), tf.bool))
    assert float(actual) == pytest.approx(0.5 * 3**2 / 2 + 0.1 * share * math.log(math.tau * math.e * 4), rel=1e-5)


@pytest.mark.parametrize("algorithm", ["a3c", "ppo", "a3c-repeat", "a3c-sequence", "feudal"])
def test_penalty_is_in_the_logged_total_and_is_reduced_like_the_other_terms(algorithm, monkeypatch):
    settings = {"algorithm": algorithm, "log_barrier": 0.5, "loss_reduction": "sum"}
    run = build_run(toys.Walk, **settings | ({"goal_horizon": 2} if algorithm == "feudal" else {}))
    rollout, network = tensors(play(collector_of(run))), run.server.network
    monkeypatch.setattr("a3c.losses.penalties._RARE", 2.0)  # so that each action counts as rare
    early = run.model.algorithm.loss(network, rollout)
    network.progress.assign([160, 0.5])
    late = run.model.algorithm.loss(network, rollout)
    assert float(early.total) == float(early.metrics["loss/total"])
    # A new policy is about uniform, so each of the 16 steps pays 0.5 log 2.
    assert float(early.total - late.total) == pytest.approx(16 * 0.5 * math.log(2), rel=0.05)


def test_the_numbers_of_health_by_hand():
    returns, counted = tf.constant([0.0, 2, 4, 99]), tf.constant([True, True, True, False])
    assert float(explained_variance(returns, tf.constant([6.0, 7, 8, 0]), counted)) == pytest.approx(0.75)
    assert float(dead_units(tf.constant([[[0.0, 5, 1, 1]], [[0, 5, 2, 3]]]))) == 0.5
    before, after = np.log([[[0.5, 0.5]]], dtype="f"), np.log([[[0.9, 0.1]]], dtype="f")
    expected = {"kl": math.log(25 / 9) / 2, "entropy_share": -0.9 * math.log2(0.9) - 0.1 * math.log2(0.1)}
    assert build_run().model.algorithm.policy.compare(before, after) == pytest.approx(expected, rel=1e-5)
