"""TRPO, the cross-entropy method, and the route that they share."""

import numpy as np
import pytest
import tensorflow as tf
import toys
from gymnasium import spaces
from parts import build_run

from a3c import Trainer, TrainingError, evaluate, load_agent
from a3c.algorithms.batch_update import flattened
from a3c.algorithms.policy.cem import refit
from a3c.algorithms.policy.trpo import conjugate_gradient
from benchmarks.algorithms.mazes import Maze
from trainer.storage.checkpoint_file import read_checkpoint
from trainer.system.supervisor import Supervisor

pytestmark = pytest.mark.usefixtures("agents_without_xla")
TINY = {"algorithm": "trpo", "threads": 1, "envs_per_thread": 2, "t_max": 3, "batch_steps": 6, "seed": 0, "xla": False}


def steps_of(run, observations, actions, advantages):
    region = run.model.batch_update
    steps = {"observations": {"vector": np.float32(observations)}, "actions": actions, "advantages": advantages}
    return region, steps | {"policies": region.policy(tf.nest.map_structure(tf.constant, steps))}


@pytest.mark.parametrize("space", [spaces.Discrete(3), spaces.Box(-1, 1, (2,))])
def test_the_fisher_vector_product_is_that_of_the_explicit_matrix(space):
    run = build_run(
        lambda: toys.Match(toys.Constant.observation_space, [], space), hidden_size=3, layer_norm=False, **TINY
    )
    random, discrete = np.random.default_rng(0), isinstance(space, spaces.Discrete)
    for variable in run.server.network.get_vars():
        variable.assign(random.normal(0.3, 0.6, variable.shape))
    region, steps = steps_of(run, random.normal(size=(6, 2)), np.zeros((6, 1 if discrete else 2)), np.zeros(6))
    with tf.GradientTape(persistent=True) as tape:
        policy = region.policy(tf.nest.map_structure(tf.constant, steps))
        outputs = tf.unstack(tf.reshape(policy, [-1]))
    rows = np.array([flattened(tape.gradient(output, region.variables)) for output in outputs])
    # The expected square of the score: pi for a log-probability, 1 / v for a mean, and 1 / 2v^2 for a variance.
    weights = np.exp(policy) if discrete else np.stack([1 / policy[:, 1], 0.5 / policy[:, 1] ** 2], 1)
    fisher, vector = rows.T @ (weights.reshape(-1, 1) * rows) / 6, random.normal(size=rows.shape[1])
    assert np.abs(fisher @ vector).max() > 0.1
    np.testing.assert_allclose(region.fisher_times(steps, vector), fisher @ vector, rtol=1e-3, atol=1e-4)


def test_conjugate_gradients_solve_a_small_system():
    matrix = np.array([[4.0, 1, 0], [1, 3, 1], [0, 1, 2]])
    assert conjugate_gradient(matrix.__matmul__, matrix @ [1, -2, 3], 10) == pytest.approx([1, -2, 3])


def test_one_step_on_a_bandit_and_none_where_nothing_is_gained():
    run = build_run(toys.Constant, damping=0, **TINY)
    kernel = run.server.network.variables["heads/policy/kernel"]
    kernel.assign(0 * kernel)
    region, steps = steps_of(run, np.zeros((6, 2)), np.int32([[0], [1]] * 3), np.float32([1, -1] * 3))
    before, judge = flattened(region.variables).numpy(), region.judge
    region.judge = lambda steps: (0, 0, 0)
    assert region.step_policy(steps)["step_share"] == 0
    np.testing.assert_array_equal(flattened(region.variables), before)
    region.judge = judge
    assert region.step_policy(steps)["kl"] == pytest.approx(0.00997, abs=1e-5)
    assert np.exp(region.policy(tf.nest.map_structure(tf.constant, steps))[0, 0, 0]) == pytest.approx(0.570, abs=1e-3)


def test_no_accepted_step_passes_the_kl_limit():
    settings = TINY | {"t_max": 16, "batch_steps": 64, "damping": 0, "kl_limit": 0.2, "normalize_observations": False}
    run, moves = build_run(steps=1600, **settings), []
    region = run.model.batch_update
    step_policy = region.step_policy

    def watched(steps):
        metrics = step_policy(steps)
        old, new = steps["policies"].numpy(), region.policy(steps).numpy()
        moves.append((np.mean(np.sum(np.exp(old) * (old - new), -1)), metrics["step_share"]))
        return metrics

    region.step_policy = watched
    run.train(Supervisor(30), id)
    assert 0.05 < max(kl for kl, _ in moves) <= 0.2 + 1e-6
    assert any(0 < share < 1 for _, share in moves)


@pytest.mark.parametrize("algorithm", ["trpo", "cem"])
def test_each_learns_cartpole_with_every_thread_playing(algorithm, rows):
    trainer = Trainer(
        "CartPole-v1", algorithm=algorithm, threads=2, target_score=120, steps=300_000, seed=0, name="run"
    )
    assert trainer.train().stopped_by == "target_score"
    assert evaluate(load_agent("run"), episodes=5, seed=0).mean > 50
    assert {row["thread"] for row in rows("run")} == {"0", "1"}
    steps = [int(row["step"]) for row in rows("run")]
    assert steps == sorted(set(steps))


@pytest.mark.parametrize(
    ("algorithm", "answers", "settings"), [("trpo", (-1, 1), {"batch_steps": 256, "t_max": 8}), ("cem", (-1, -1), {})]
)
def test_each_learns_amounts_from_pixels(algorithm, answers, settings):
    cues = np.zeros((2, 8, 8), np.uint8)
    cues[0, :4] = cues[1, 4:] = 255

    def env():
        return toys.Match(spaces.Box(0, 255, (8, 8), np.uint8), cues, spaces.Box(-1, 1, (1,)), answers)

    trainer = Trainer(env, algorithm=algorithm, steps=6000, target_score=0.9, seed=0, threads=2, **settings)
    trainer.train()
    assert evaluate(trainer.agent, episodes=20, greedy=True).mean > 0.7


@pytest.mark.parametrize(("noise", "end"), [(0, 3), (1, 10)])
def test_the_cross_entropy_method_stalls_without_noise(noise, end):
    random, mean, variance = np.random.default_rng(0), np.zeros(1), np.ones(1)
    for generation in range(40):
        drawn = random.normal(mean, np.sqrt(variance), (1000, 1))
        mean, variance = refit(drawn, -((drawn[:, 0] - 10) ** 2), 0.1, noise * max(1 - generation / 20, 0))
    assert mean[0] == pytest.approx(end, abs=0.5)


def test_cem_logs_and_saves_the_mean_and_resumes_its_variance(rows):
    settings = {"algorithm": "cem", "population": 4, "eval_episodes": 2, "seed": 0, "threads": 2, "name": "run"}
    trainer = Trainer(Maze, env_kwargs={"plan": "SG", "limit": 1}, steps=33, **settings)
    result = trainer.train()
    assert (result.steps, result.episodes) == (33, 10)
    assert [float(row["score"]) for row in rows("run")[-2:]] == evaluate(
        load_agent("run"), lambda: Maze("SG", 1), 2
    ).scores
    resumed = Trainer(Maze, env_kwargs={"plan": "SG", "limit": 1}, **settings).agent.runner.model.algorithm.variance
    assert resumed.size > 100
    np.testing.assert_array_equal(resumed, read_checkpoint(result.checkpoint).arrays["stores/algorithm/variance"])


def test_cem_cuts_a_game_that_never_ends(monkeypatch, rows):
    monkeypatch.setattr("a3c.learning.thread_route.MAX_EPISODE_STEPS", 7)
    settings = {"population": 2, "eval_episodes": 2, "steps": 28, "name": "run"}
    Trainer(toys.Constant, env_kwargs={"length": 10**9}, algorithm="cem", **settings).train()
    assert [(row["score"], row["length"]) for row in rows("run")] == [("7.0", "7")] * 2


@pytest.mark.parametrize("algorithm", ["trpo", "cem"])
def test_a_failure_or_a_stop_ends_threads_that_wait_for_the_batch(algorithm, caplog):
    failed = False
    options = {"fault": "raise", "at": 20, "marker": "marker"}
    trainer = Trainer(
        toys.Faulty, env_kwargs=options, algorithm=algorithm, threads=3, xla=False, on_update=lambda _: failed
    )
    with pytest.raises(TrainingError, match="dragon"):
        trainer.train()
    failed = True  # so the next update stops it
    assert trainer.train().stopped_by == "request"
    assert "left behind" not in caplog.text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"algorithm": "trpo", "shared_encoder": True}, "needs shared_encoder to be false"),
        ({"algorithm": "trpo", "ray": "local"}, "cannot train with Ray"),
        ({"algorithm": "trpo", "env": "PongNoFrameskip-v4", "batch_steps": 10**7}, "over the limit"),
        ({"algorithm": "cem", "envs_per_thread": 4}, "needs envs_per_thread to be 1"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Trainer(**{"env": "CartPole-v1"} | settings)
