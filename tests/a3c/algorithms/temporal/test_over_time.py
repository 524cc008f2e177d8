"""Policies whose decisions or goals last several steps."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
import toys
from parts import build_run, collector_of, heartbeat, tensors

from a3c import Trainer, evaluate, load_agent
from a3c.acting.rollout_builder import blank_rollout
from a3c.algorithms.stochastic_policy import Decisions
from a3c.algorithms.temporal import feudal, macro_actions
from benchmarks.algorithms.corridor import Corridor
from benchmarks.algorithms.policies import decisions

pytestmark = pytest.mark.usefixtures("agents_without_xla")
PLAIN = {
    "threads": 1,
    "envs_per_thread": 3,
    "seed": 0,
    "xla": False,
    "normalize_rewards": False,
    "normalize_advantages": False,
}
PLANNERS = ["a3c-repeat", "a3c-sequence"]


def parts(algorithm, env=toys.Constant, scrambled=False, **settings):
    """The model, a thread's network, and a function that plays a rollout with it."""
    run = build_run(env, algorithm=algorithm, **PLAIN | {"t_max": 20} | settings)
    network, random = run.route.actors[0].local_network, np.random.default_rng(0)
    for variable in network.get_vars() if scrambled else []:
        variable.assign_add(random.normal(0, 0.1, variable.shape))
    collector = collector_of(run)
    return run.model, network, lambda: collector.next_rollout(heartbeat())


def judged(model, network, sequences):
    """Each sequence's probability and entropy at the blank observation. 2 is STOP."""
    longest = model.config.longest_decision
    padded = np.int32([[*sequence, *[2] * longest][:longest] for sequence in sequences])[..., None]
    outputs, _ = network.step(tensors(model.blank_observation(len(sequences))), ())
    log_probability, entropy, _ = model.algorithm.policy.evaluate_plans(
        network, outputs, padded, np.int32(list(map(len, sequences)))
    )
    return np.exp(log_probability), entropy.numpy()


@pytest.mark.parametrize("algorithm", PLANNERS)
def test_all_sequences_sum_to_one_and_are_drawn_as_often_as_they_should(algorithm):
    model, network, play = parts(algorithm, scrambled=True, longest_decision=3, envs_per_thread=500, t_max=8)
    sequences = [s for length in (1, 2, 3) for s in itertools.product((0, 1), repeat=length)]
    sequences = [s for s in sequences if algorithm == "a3c-sequence" or len(set(s)) == 1]
    probabilities, entropies = judged(model, network, sequences)
    assert probabilities.sum() == pytest.approx(1, abs=1e-5)
    assert probabilities @ entropies == pytest.approx(-probabilities @ np.log(probabilities), rel=1e-4)
    policies = play().policies
    made = policies[policies[..., macro_actions.MADE] > 0]
    drawn = [sequences.index(tuple(row[macro_actions.PLAN :][: int(row[macro_actions.LENGTH])])) for row in made]
    assert np.bincount(drawn, minlength=len(sequences)) / len(drawn) == pytest.approx(probabilities, abs=0.03)
    assert np.exp(made[:, macro_actions.BEHAVIOUR]) == pytest.approx(probabilities[drawn], rel=1e-4)


def test_a_uniform_decoder_has_six_sequences_of_up_to_two_steps():
    model, network, _ = parts("a3c-sequence", longest_decision=2)
    for variable in network.get_vars():
        variable.assign(0 * variable)
    probabilities, entropies = judged(model, network, [(0,), (1,), (0, 0), (0, 1), (1, 0), (1, 1)])
    assert (*probabilities, *entropies) == pytest.approx([1 / 6] * 6 + [np.log(6)] * 6)


@pytest.mark.parametrize("algorithm", PLANNERS)
def test_a_plan_is_played_out_across_rollouts_and_stops_with_its_episode(algorithm):
    model, _, play = parts(algorithm, env_kwargs={"length": 7}, t_max=4, lstm=True, lstm_sees_action=True)
    rollouts = [play() for _ in range(10)]
    policies, actions, restarted = (
        np.concatenate([getattr(r, n) for r in rollouts]) for n in ("policies", "actions", "restarted")
    )
    for column in range(3):
        plan = []
        for t, row in enumerate(policies[:, column]):
            assert row[macro_actions.MADE] == (not plan)
            plan = plan or list(row[macro_actions.PLAN :][: int(row[macro_actions.LENGTH])])
            assert actions[t, column, 0] == plan.pop(0)
            plan = [] if restarted[t, column] else plan
    assert model.algorithm.policy.valid(policies, actions)
    policies[3, 1, macro_actions.PLAN] = actions[3, 1] = 2
    assert not model.algorithm.policy.valid(policies, actions)
    assert 0.2 < policies[..., macro_actions.MADE].mean() < 0.7


@pytest.mark.parametrize("split", [[20], [1] * 20, [3, 9, 1, 7]])
def test_a_corridor_has_the_same_value_however_it_is_split(split):
    model, network, _ = parts("a3c-repeat", t_max=20, envs_per_thread=1, gae_lambda=0.5)
    rollout, starts = blank_rollout(model, network), np.cumsum([0, *split[:-1]])
    rollout.rewards[-1] = rollout.terminated[-1] = 1
    made, zeros = np.isin(np.arange(20), starts)[:, None], tf.zeros((20, 1))

    def advantages(values):
        taken = Decisions(zeros, zeros, zeros, tf.constant(made))
        return model.algorithm.actor_critic_loss(network, tensors(rollout), np.float32(values)[:, None], taken)[
            1
        ].numpy()

    true_values = 0.99 ** np.arange(19.0, -2, -1)
    assert true_values[0] == pytest.approx(0.826, abs=1e-3)
    assert advantages(true_values)[made] == pytest.approx(0, abs=1e-6)

    values, later, expected = np.random.default_rng(0).normal(size=21), 0, []
    for start, k in reversed(list(zip(starts, split, strict=True))):
        last = start + k == 20
        later = (0.99 ** (k - 1) if last else 0.99**k * (values[start + k] + 0.5 * later)) - values[start]
        expected.insert(0, later)
    assert advantages(values)[made] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("algorithm", PLANNERS)
def test_a_corridor_takes_fewer_decisions_than_steps(algorithm, rows):
    trainer = Trainer(
        Corridor, env_kwargs={"length": 20}, algorithm=algorithm, steps=25_000, seed=0, threads=1, name="run"
    )
    assert trainer.train().steps >= sum(int(row["length"]) for row in rows("run")) > 24_000
    assert np.mean(evaluate(trainer.agent, seed=0).lengths) < 28  # at random it takes 40
    assert decisions(trainer.agent) < 15


@pytest.mark.parametrize("algorithm", [*PLANNERS, "feudal"])
def test_each_learns_cartpole_with_its_own_means(algorithm):
    updates, goal = [], {"target_score": 100, "steps": 400_000}
    trainer = Trainer(
        "CartPole-v1", algorithm=algorithm, threads=2, seed=0, xla=False, on_update=updates.append, **goal
    )
    assert (result := trainer.train()).stopped_by == "target_score"
    assert evaluate(load_agent(result.checkpoint), episodes=5, seed=0).mean > 45
    if algorithm == "feudal":
        assert all(update.metrics["loss/manager"] for update in updates)
    else:  # it is 1 if no decision outlasts its step, and 0.2 if all are as long as they can be
        assert 0.25 < np.mean([update.metrics["decisions_per_step"] for update in updates[-10:]]) < 0.9


def test_amounts_can_be_held_too():
    trainer = Trainer("Pendulum-v1", algorithm="a3c-repeat", steps=300, **PLAIN)
    trainer.train()
    trainer.agent.reset(seed=0)
    played = [float(trainer.agent.act(np.zeros(3))[0]) for _ in range(40)]
    assert 8 <= len(list(itertools.groupby(played))) < 25


FEUDAL = {"scrambled": True, "goal_horizon": 3, "goal_size": 4, "t_max": 10, "env_kwargs": {"length": 7}}


def test_feudal_thinks_alike_step_by_step_and_over_a_rollout():
    model, network, play = parts("feudal", toys.Counter, **FEUDAL)
    _, rollout = play(), tensors(play())
    thought = model.algorithm.policy.think(network, rollout.observations, rollout.initial_state, rollout.restarted)
    np.testing.assert_allclose(tf.nn.log_softmax(thought.logits)[:-1], rollout.policies[:, :, 0], atol=1e-5)


def test_the_worker_is_pushed_towards_the_actions_that_its_manager_paid_for():
    def loss(weight):
        model, network, play = parts("feudal", toys.Counter, intrinsic_weight=weight, gae_lambda=0, **FEUDAL)
        rollout = tensors(play())
        thought = model.algorithm.policy.think(network, rollout.observations, rollout.initial_state, rollout.restarted)
        return float(model.algorithm.loss(network, rollout).total), rollout, thought

    (without, *_), (paying, rollout, thought) = loss(0), loss(100)
    paid = feudal.intrinsic_rewards(thought.places, thought.goals, thought.ages, 3)[1:].numpy()
    values = thought.intrinsic_values.numpy()
    advantage = 0.05 * paid + 0.95 * np.where(rollout.restarted, values[:-1], values[1:]) - values[:-1]
    log_probability = np.take_along_axis(rollout.policies.numpy()[:, :, 0], rollout.actions.numpy(), -1)[..., 0]
    assert np.abs(paid).max() > 0.1
    assert paying - without == pytest.approx(-100 * np.mean(advantage * log_probability), rel=1e-3)


def test_no_window_crosses_an_episode():
    model, network, play = parts("feudal", toys.Counter, **FEUDAL)
    rollout = play()

    def windows():
        own = tensors(rollout)
        thought = model.algorithm.policy.think(network, own.observations, own.initial_state, own.restarted)
        inputs = thought.places, thought.goals, thought.ages, 3
        followed, whole = feudal.goal_alignment(*inputs)
        assert whole[:, 0].numpy().tolist() == [True] * 4 + [False] * 3 + [True]
        return [thought.logits, thought.values, thought.intrinsic_values, feudal.intrinsic_rewards(*inputs), followed]

    before = windows()
    rollout.observations["vector"][:7] += np.random.default_rng(0).normal(size=(7, 3, 2))
    for old, new in zip(before, windows(), strict=True):
        assert not np.allclose(old[:7], new[:7])
        np.testing.assert_allclose(old[7:], new[7:], atol=1e-6)


def test_no_worker_gradient_reaches_the_goals():
    model, network, play = parts("feudal", toys.Counter, **FEUDAL)
    rollout = tensors(play())
    with tf.GradientTape(persistent=True) as tape:
        thought = model.algorithm.policy.think(network, rollout.observations, rollout.initial_state, rollout.restarted)
        loss = model.algorithm.loss(network, rollout)
        manager, critic = loss.metrics["loss/manager"], model.config.value_weight * loss.metrics["loss/value"]
        own, worker = manager + critic, tf.reduce_sum(thought.logits) + tf.reduce_sum(thought.intrinsic_values)
    for name, variable in network.trainable.items():
        if name.startswith("manager/"):
            assert tape.gradient(worker, variable) is None
            np.testing.assert_allclose(tape.gradient(loss.total, variable), tape.gradient(own, variable), atol=1e-5)
    assert np.abs(tape.gradient(manager, network.variables["manager/lstm/recurrent"])).max() > 0
    assert np.abs(tape.gradient(worker, network.variables["worker/goals"])).max() > 0


@pytest.mark.parametrize(("speed", "reward"), [(2, 1), (-1, -1), (0, 0)])
def test_moving_along_a_constant_goal_pays_one(speed, reward):
    goals = np.tile(np.float32([0.6, 0.8]), (9, 1, 1))
    places, ages = (
        speed * np.arange(9, dtype=np.float32)[:, None, None] * goals,
        np.float32([[3], [3], [3], [3], [0], [1]]),
    )
    inputs = tensors((places, goals, ages))
    assert np.ravel(feudal.intrinsic_rewards(*inputs, 3)) == pytest.approx([reward] * 4 + [0, reward / 3], abs=1e-5)
    assert np.ravel(feudal.goal_alignment(*inputs, 3)[0]) == pytest.approx([reward] * 3, abs=1e-5)


def test_feudal_recalls_a_cue():
    settings = {"env_kwargs": {"delay": 6}, "target_score": 1, "steps": 200_000, "threads": 1, "seed": 0, "xla": False}
    trainer = Trainer(toys.Recall, algorithm="feudal", **settings)
    trainer.train()
    assert evaluate(trainer.agent, episodes=40, greedy=True, seed=0).mean == 1
