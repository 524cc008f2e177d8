"""Actors and a learner in one process."""

import numpy as np
import pytest
import tensorflow as tf
import toys
from gymnasium import spaces
from parts import build_run, collector_of, decide, play

from a3c import Trainer, TrainingError, evaluate, load_agent
from a3c.learning.learner import Learner
from trainer.storage.checkpoint_file import read_checkpoint

pytestmark = pytest.mark.usefixtures("agents_without_xla")


def impala(env="CartPole-v1", **settings):
    return Trainer(env, **{"algorithm": "impala", "seed": 0, "xla": False, "threads": 2} | settings)


def test_it_reaches_475_on_cartpole_and_logs_the_queue_and_the_lag(events):
    result = impala(target_score=475, steps=1_000_000, name="run").train()
    assert result.stopped_by == "target_score"
    log = events("run")
    assert 0 < max(point.value for point in log.Scalars("queue_depth")) <= 32
    assert log.Scalars("policy_lag")[-1].value > 0


def test_it_learns_from_weights_that_are_stale_on_purpose():
    lags = []
    trainer = impala(threads=1, sync_every=25, steps=60_000, on_update=lambda u: lags.append(u.metrics["policy_lag"]))
    trainer.train()
    assert max(lags) >= 24 * 4  # each batch makes one update, and three from replays
    assert evaluate(trainer.agent, episodes=5, seed=0).mean > 150  # random play scores 22


@pytest.mark.parametrize(("vtrace", "value"), [(True, 1), (False, 0.5)])
def test_v_trace_learns_the_value_of_the_learners_policy_from_actors_that_never_sync(vtrace, value):
    """The actors toss a coin for ever, and so earn 0.5. The learner's own policy comes to earn 1."""
    plain = {"normalize_rewards": False, "entropy_beta": 0, "replays": 0, "learning_rate": 3e-3}
    settings = {"threads": 1, "t_max": 2, "steps": 12_000, "sync_every": 10**6, "vtrace": vtrace} | plain
    trainer = impala(lambda: toys.Match(spaces.Discrete(2), (0, 1)), **settings)
    assert trainer.train().mean_score < 0.9
    assert [trainer.agent.value(cue) for cue in (0, 1)] == pytest.approx([value] * 2, abs=0.12)


@pytest.mark.parametrize(("batch", "accumulate"), [(3, 1), (8, 2)])
def test_batches_of_any_size_count_each_step_and_episode_once(rows, batch, accumulate):
    sizes = {"envs_per_thread": 4, "t_max": 6, "batch_size": batch, "accumulate": accumulate}
    result = impala(lambda: toys.Constant(length=3), steps=2880, name="run", replays=0, **sizes).train()
    steps = [int(row["step"]) for row in rows("run")]
    assert (result.steps, len(steps)) == (2880, 960)
    assert steps == sorted(set(steps))
    assert {(row["thread"], row["score"]) for row in rows("run")} == {("0", "3.0"), ("1", "3.0")}


def test_an_lstm_learns_to_recall():
    trainer = impala(toys.Recall, lstm=True, t_max=8, steps=30_000)
    assert evaluate(load_agent(trainer.train().checkpoint), toys.Recall, episodes=50, greedy=True).mean == 1


def test_it_learns_continuous_actions():
    def game():
        return toys.Match(spaces.Discrete(2), (0, 1), spaces.Box(-0.5, 0.5, (1,)), answers=(-0.25, 0.25))

    trainer = impala(game, threads=1, t_max=4, steps=15_000, learning_rate=3e-4)
    trainer.train()
    assert [trainer.agent.act(cue, greedy=True)[0] for cue in (0, 1)] == pytest.approx([-0.25, 0.25], abs=0.1)


def test_the_residual_network_learns_from_images():
    cues = np.zeros((2, 9, 9, 1), np.uint8)
    cues[0, 1, 1] = cues[1, 7, 7] = 255
    trainer = impala(
        lambda: toys.Match(spaces.Box(0, 255, (9, 9, 1), np.uint8), cues), encoder="residual", t_max=2, steps=1500
    )
    trainer.train()
    assert sum(len(variable.shape) == 4 for variable in trainer.global_network.get_vars()) == 15
    assert [trainer.agent.act(cue, greedy=True) for cue in cues] == [0, 1]


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_actor_learner_and_agent_see_the_same_previous_action(env):
    settings = {"lstm": True, "envs_per_thread": 2, "t_max": 6, "env_kwargs": {"max_episode_steps": 4}}
    run = build_run(env, algorithm="impala", **settings)
    model, network, collector = run.model, run.route.actors[0].local_network, collector_of(run)
    network.sync_from(run.server.network)
    first, rollout = play(collector), play(collector)
    assert rollout.restarted.any()
    np.testing.assert_array_equal(rollout.initial_state[-1], first.actions[-1])

    def policies(actions):
        observations = tf.nest.map_structure(tf.constant, rollout.observations)
        outputs, _ = network(observations, tuple(map(tf.constant, rollout.initial_state)), rollout.restarted, actions)
        return model.algorithm.policy.distribution.parameters(outputs["policy"], None)[:-1].numpy()

    np.testing.assert_allclose(policies(rollout.actions), rollout.policies, atol=1e-6)
    assert np.abs(policies(1 - rollout.actions) - rollout.policies).max() > 1e-5
    agent = impala(env, **settings).agent
    step = decide(agent, rollout.observations["vector"][0, 0], greedy=False).step
    np.testing.assert_array_equal(agent.runner.state[-1], step.actions)


def test_the_paper_preset_trains_on_pong():
    trainer = impala("PongNoFrameskip-v4", preset="paper", steps=640)
    config = trainer.config
    assert (config.t_max, config.batch_size, config.queue_size, config.frame_size) == (20, 32, 128, 84)
    arrays = read_checkpoint(trainer.train().checkpoint).arrays
    assert (trainer.global_t, arrays["optimizer/count"]) == (640, 1)  # one batch of 32 x 20, and no replay
    assert arrays["network/shared/image0/dense/kernel"].shape == (9 * 9 * 32, 256)
    assert arrays["network/heads/policy/bias"].any()


def test_it_stops_with_a_full_queue_and_goes_on_later(caplog, monkeypatch, wait_for):
    take = Learner.next_rollout

    def slow(learner, heartbeat):
        wait_for(lambda: learner.queue.size() == 32 or heartbeat.stopping)
        if trainer.global_t >= stop_at:
            trainer.stop()  # the actors now wait for room that never comes
        return take(learner, heartbeat)

    monkeypatch.setattr(Learner, "next_rollout", slow)
    trainer = impala(name="run")
    for stop_at in 512, 1024:
        assert trainer.train().steps == stop_at == impala(name="run").global_t
    assert "left behind" not in caplog.text


def test_a_failing_actor_ends_the_run_with_a_checkpoint():
    with pytest.raises(TrainingError, match="dragon"):
        (trainer := impala(lambda: toys.Faulty("raise"), name="run")).train()
    assert load_agent("run").step == trainer.global_t > 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"batch_size": 8, "queue_size": 4}, r"queue_size must be at least batch_size \(8\), got 4"),
        ({"algorithm": "a3c", "batch_size": 8}, "batch_size is for a run with a learner"),
        ({"env": "PongNoFrameskip-v4", "queue_size": 65_000}, "over the limit"),
    ],
)
def test_sizes_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        impala(**settings)
