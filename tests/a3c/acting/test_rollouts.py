"""From a thread's steps to rollouts."""

import numpy as np
import pytest
import tensorflow as tf
import toys
from parts import build_run, collector_of, play


def test_a_time_limit_bootstraps_from_the_true_last_observation():
    run = build_run(lambda: toys.Counter(length=3), normalize_rewards=False)
    rollout = play(collector_of(run))
    assert rollout.truncated[:, 0].tolist() == rollout.restarted[:, 0].tolist() == [False, False, True, False]
    assert rollout.observations["vector"][:, 0, 0] == pytest.approx([0, 0.1, 0.2, 0, 0.1])
    value = run.server.network.single({"vector": tf.constant([[0.3, 0.3]])})["value"].numpy().item()
    assert rollout.final_values[:, 0] == pytest.approx([0, 0, value, 0], abs=1e-6)
    assert rollout.final_values[2, 0] != 0


def test_the_memory_of_play_is_the_memory_of_learning():
    run = build_run(lambda: toys.Counter(length=6), lstm=True)
    network, collector = run.route.actors[0].local_network, collector_of(run)
    network.variables["heads/policy/kernel"].assign(network.variables["heads/policy/kernel"] * 300)
    play(collector)
    rollout = play(collector)
    assert rollout.initial_state[0].any()
    outputs, _ = network(
        tf.nest.map_structure(tf.constant, rollout.observations), rollout.initial_state, rollout.restarted
    )
    np.testing.assert_allclose(tf.nn.log_softmax(outputs["policy"])[:-1], rollout.policies[:, :, 0], atol=1e-5)


def test_atari_learns_from_clipped_rewards_and_lives_but_logs_whole_games():
    run = build_run("SpaceInvadersNoFrameskip-v4", envs_per_thread=1, t_max=10)
    collector, state, rollouts = collector_of(run), run.route.actors[0].game_state, []
    while not (endings := state.take_endings()):
        rollouts.append(play(collector))
    assert max(rollout.rewards.max() for rollout in rollouts) == 1
    assert sum(rollout.terminated.sum() for rollout in rollouts) >= 3
    assert sum(rollout.restarted.sum() for rollout in rollouts) == 1
    assert endings[0].score >= 5 * sum(rollout.rewards.sum() for rollout in rollouts)


def test_the_running_return_begins_again_at_a_lost_life_for_rewards_and_bonus_alike():
    run = build_run("SpaceInvadersNoFrameskip-v4", envs_per_thread=1, t_max=400, gamma=1, bonus="cts", bonus_beta=1e-4)
    rollout, total, lost = play(run.server.buffers.with_bonus(collector_of(run))), 0, []
    first = np.argmax(rollout.rewards[:, 0] > 0.5)  # a run's first reward has no other to be judged by, and is left out
    for t, (reward, ended) in enumerate(zip(rollout.rewards[:, 0], rollout.terminated[:, 0], strict=True)):
        total += reward - (t == first)
        assert rollout.past_returns[t, 0] == pytest.approx(total, abs=0.02)  # the bonus is clipped only in rewards
        if ended:
            lost, total = [*lost, total], 0
    assert lost[0] >= 1 and not rollout.restarted[: rollout.terminated.argmax() + 1].any()
