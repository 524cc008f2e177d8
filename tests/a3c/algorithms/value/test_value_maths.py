"""Each value method's loss, beside the same sums done by hand."""

import numpy as np
import pytest
import tensorflow as tf
import toys
from gymnasium import spaces
from parts import build_run, play

from a3c import Config
from a3c.acting.rollout_collector import RolloutCollector
from a3c.algorithms.protocol import ThreadProgress
from a3c.algorithms.value.exploration import EpsilonGreedy
from a3c.algorithms.value.nec import weighted_mean
from game.actions import DiscreteActions
from trainer.memory.replay_memory import ReplayMemory
from trainer.progress import ProgressSnapshot

PLAIN = {
    "threads": 1,
    "envs_per_thread": 2,
    "t_max": 4,
    "seed": 0,
    "xla": False,
    "normalize_rewards": False,
    "gamma": 0.9,
}
EXPLORING = {"epsilon_final": 0.9, "epsilon_spread": False, "epsilon_steps": 1}


def parts(algorithm, env=toys.TwoStep, **settings):
    run = build_run(env, algorithm=algorithm, **PLAIN | settings)
    return run, run.model, run.server.network


def give(network, **heads):
    """Makes each head's output the same for every observation."""
    for head, values in heads.items():
        network.variables[f"heads/{head}/kernel"].assign(0 * network.variables[f"heads/{head}/kernel"])
        network.variables[f"heads/{head}/bias"].assign(values)


def batch_of(model, **fields):
    batch = model.replays[-1].data.layout(model.interface).blank_batch(len(next(iter(fields.values()))))
    typed = {name: np.array(value, getattr(batch, name).dtype) for name, value in fields.items()}
    return tf.nest.map_structure(tf.constant, batch._replace(**typed))


def rollouts_of(run, count):
    actor = run.route.actors[0]
    collector = RolloutCollector(
        run.model, actor.local_network, actor.calls.act, actor.game_state, 0, 0, lambda: ProgressSnapshot(1, 0.0)
    )
    return [play(collector) for _ in range(count)]


@pytest.mark.parametrize("terminate", [True, False])
@pytest.mark.parametrize("algorithm", ["q", "sarsa", "n-step-q"])
def test_the_asynchronous_targets(algorithm, terminate):
    run, model, network = parts(
        algorithm, toys.Constant, dueling=False, **EXPLORING, env_kwargs={"length": 3, "terminate": terminate}
    )
    online, target = np.float32([1, 2]), np.float32([5, 3])
    for side in network, run.route.actors[0].local_network:
        give(side, q=online)
    give(network.target, q=target)
    rollout, following = rollouts_of(run, 2)
    actions = np.concatenate([rollout.actions, following.actions])[..., 0]
    at_limit = 0 if terminate else 0.1 * 2 + 0.9 * 1.5 if algorithm == "sarsa" else 2
    errors = []
    for column in range(2):
        y = target.max()
        for t in reversed(range(4)):
            later = {"q": target.max(), "sarsa": target[actions[t + 1, column]], "n-step-q": y}[algorithm]
            y = 1 + 0.9 * (at_limit if t == 2 else later)
            errors.append(y - online[actions[t, column]])
    loss = model.algorithm.loss(network, tf.nest.map_structure(tf.constant, rollout))
    assert float(loss.total) == pytest.approx(np.mean(np.square(errors)), rel=1e-5)
    assert model.algorithm.policy.metrics(rollout.policies, ThreadProgress(0, 1)) == {"max_q": 2, "epsilon": 0.9}


def test_sarsas_next_action_is_the_one_played():
    rollouts = rollouts_of(parts("sarsa")[0], 12)
    promised, played = [r.extras["next_action"][0] for r in rollouts[:-1]], [r.actions[0] for r in rollouts[1:]]
    np.testing.assert_array_equal(promised, played)
    assert set(np.ravel(played)) == {0, 1}


@pytest.mark.parametrize(
    ("settings", "has_return", "target"),
    [
        ({}, True, 2.7),
        ({"double_q": False}, True, 4.5),
        ({"bonus": "cts"}, True, 0.9 * 2.7 + 0.1 * 10),
        ({"bonus": "cts"}, False, 2.7),
    ],
)
def test_the_dqn_target_and_its_huber_loss(settings, has_return, target):
    _, model, network = parts("dqn", **settings)
    give(network, q=[7, 8], value=[1.5])  # Q = (1, 2)
    give(network.target, q=[1, -1], value=[4])  # (5, 3)
    fields = {"actions": [[0], [1]], "rewards": [0, 2.5], "discounts": [0.9, 0], "returns": [10, 0]}
    loss = model.algorithm.loss(network, batch_of(model, **fields, has_return=[has_return, False])).total
    assert float(loss) == pytest.approx(((target - 1 - 0.5) + 0.5 * 0.5**2) / 2)


def test_pgqs_replay_alone_moves_the_policy_to_its_fixed_point():
    _, model, network = parts("pgq", entropy_beta=0.1, normalize_advantages=False)
    give(network, policy=[0, 0], value=[0])
    batch = batch_of(model, actions=[[0], [1]], rewards=[0.1, 0], discounts=[0, 0])
    biases = [network.variables[f"heads/{head}/bias"] for head in ("policy", "value")]

    @tf.function
    def descend():
        with tf.GradientTape() as tape:
            loss = model.algorithm.replay_loss(network, batch).total
        for bias, gradient in zip(biases, tape.gradient(loss, biases), strict=True):
            bias.assign_sub(2 * gradient)

    for _ in range(300):
        descend()
    assert tf.nn.softmax(biases[0]).numpy() == pytest.approx([0.731, 0.269], abs=1e-3)
    onward = batch_of(model, actions=[[1]], rewards=[1], discounts=[0.5])
    assert float(model.algorithm.replay_loss(network, onward)[1]["loss/q"]) == pytest.approx(
        (1 + 0.5 * 0.1) ** 2, rel=1e-3
    )


@pytest.mark.parametrize("total", [np.sum, tf.reduce_sum])
def test_necs_kernel(total):
    squares, values = np.float32([1, 4, 0]), np.float32([1, 0, 9])
    assert float(weighted_mean(squares, values, np.float32([1, 1, 0]), total)) == pytest.approx(0.7999, abs=1e-4)
    assert float(weighted_mean(squares, values, np.zeros(3, np.float32), total)) == 0


def test_necs_gradient_reaches_the_encoder_the_keys_and_the_values():
    _, model, network = parts("nec", key_size=1, learning_rate=0.01)
    give(network, key=[0])
    unused, dictionary = model.algorithm.policy.dictionaries
    unused.write(0, np.float32([1]), 7, 1)
    for state, (key, value) in enumerate([(1, 1), (2, 0)]):
        dictionary.write(state, np.float32([key]), value, 1)
    with tf.GradientTape() as tape:
        loss = model.algorithm.loss(network, batch_of(model, actions=[[1]], returns=[1.8])).total
    assert float(loss) == pytest.approx(0.5, rel=1e-3)
    # Q = b^2 / (a^2 + b^2) for distances a = 1 and b = 2, so dQ/da = -0.32 and dQ/db = 0.16. The error is 1.
    assert float(tape.gradient(loss, network.variables["heads/key/bias"])[0]) == pytest.approx(-0.16, abs=1e-3)
    assert dictionary.state()["keys"].ravel() == pytest.approx([1 - 0.0032, 2 + 0.0016], abs=1e-5)
    assert dictionary.state()["values"] == pytest.approx([1 + 0.008, 0.002], abs=1e-5)
    assert unused.state()["values"] == [7]


def test_a_time_limit_bootstraps_only_from_allowed_actions():
    run, *_ = parts("dqn", toys.Masked, action_mask=True, t_max=7)
    (rollout,) = rollouts_of(run, 1)
    assert rollout.extras["final/mask"][6].sum((1, 2)).tolist() == [2, 2]


def test_each_thread_draws_its_final_epsilon():
    policy = EpsilonGreedy(Config(algorithm="q", epsilon_steps=100, seed=1), DiscreteActions(spaces.Discrete(2)))
    finals = [round(policy.epsilon(ThreadProgress(thread, 500)), 9) for thread in range(1000)]
    assert [finals.count(final) / 1000 for final in (0.1, 0.01, 0.5)] == pytest.approx([0.4, 0.3, 0.3], abs=0.05)
    assert policy.epsilon(ThreadProgress(0, 25)) == pytest.approx(0.75 + 0.25 * finals[0])


@pytest.mark.parametrize("env", ["PongNoFrameskip-v4", "pictures"])
def test_the_memory_rebuilds_the_stacks_that_were_played(env):
    class Pictures(toys.Constant):
        observation_space = spaces.Box(0, 255, (7, 7, 3), np.uint8)

        def observe(self):
            return self.np_random.integers(256, size=(7, 7, 3), dtype=np.uint8)

    options = {} if env == "pictures" else {"max_num_frames_per_episode": 100}
    run, *_ = parts("dqn", Pictures if env == "pictures" else env, env_kwargs=options, frame_stack=4, t_max=60)
    (rollout,), memory = (
        rollouts_of(run, 1),
        ReplayMemory(run.model.replays[0].data.layout(run.model.interface), 1000, 2),
    )
    memory.append(0, rollout)
    stacks, cut = rollout.observations["image0"], rollout.truncated
    after = np.where(cut[..., None, None, None], rollout.extras["final/image0"], stacks[1:])
    played = {(stacks[t, b].tobytes(), after[t, b].tobytes()) for t, b in np.ndindex(cut.shape) if t < 59 or cut[t, b]}
    batch = memory.sample(2000, np.random.default_rng(0), gamma=1, n_step=1)
    pairs = zip(batch.observations["image0"], batch.next_observations["image0"], strict=True)
    assert cut.any()
    assert {(first.tobytes(), second.tobytes()) for first, second in pairs} == played
