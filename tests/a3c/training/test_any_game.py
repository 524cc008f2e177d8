"""Games as people bring them: instances, vector environments, nested actions, and libraries with a life cycle."""

import json
import threading
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import tensorflow as tf
import toys
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from parts import build_run, collector_of, play

from a3c import Trainer, evaluate

pytestmark = pytest.mark.usefixtures("agents_without_xla")


@pytest.fixture
def watched():
    """A game that notes all that is done with each copy, and by which thread."""

    class Watched(toys.Echo):
        history = []  # noqa: RUF012 (a new class for each test)

        def __init__(self):
            self.note("make")

        def note(self, what):
            self.history.append((self, what, threading.get_ident()))

        def observe(self):
            self.note("use")
            return super().observe()

        def step(self, action):
            return *super().step(action)[:4], None

        def close(self):
            self.note("close")

    return Watched


def test_a_copy_stays_on_one_thread_and_is_closed_only_when_none_is_in_use(make_trainer, watched):
    trainer = make_trainer(watched, threads=2, eval_every=100, eval_episodes=2)
    assert [what for _, what, _ in watched.history if what != "use"] == ["make", "close"]  # to see its spaces
    watched.history.clear()
    trainer.train()
    copies, happened = {copy for copy, *_ in watched.history}, [what for _, what, _ in watched.history]
    assert len({(copy, thread) for copy, _, thread in watched.history}) == len(copies) > 8
    assert happened[happened.index("close") :] == ["close"] * len(copies)
    assert evaluate(trainer.agent, episodes=2).lengths == [8, 8]


def test_an_instance_is_stepped_where_train_is_called_and_stays_open(watched):
    env = watched()
    trainer = Trainer(env, steps=1500, seed=0, xla=False)
    trainer.train()
    assert evaluate(trainer.agent, env, seed=0).mean > 7
    assert {(what, thread) for _, what, thread in watched.history[1:]} == {("use", threading.get_ident())}
    with pytest.raises(ValueError, match="threads must be 1 for an environment that is made already"):
        Trainer(env, threads=2)


def test_a_game_that_allows_one_copy_says_how_to_train_on_it(make_trainer):
    port = threading.Lock()

    class Alone(toys.Echo):
        def __init__(self):
            if not port.acquire(blocking=False):
                raise OSError("address in use")

        def close(self):
            port.release()

    with pytest.raises(ValueError, match=r"address in use.* --threads 1 --envs-per-thread 1"):
        make_trainer(Alone).train()
    assert not port.locked()
    trainer = make_trainer(Alone, envs_per_thread=1, steps=16)
    assert trainer.train().episodes == 2
    assert evaluate(trainer.agent, episodes=1).lengths == [8]


def test_a_step_that_only_resets_is_not_learned_from_and_a_time_limit_is_bootstrapped():
    run = build_run(partial(SyncVectorEnv, [partial(toys.Counter, length=2)] * 4), normalize_rewards=False)
    rollout, network = play(collector_of(run)), run.server.network
    assert rollout.counted[:, 0].tolist() == [True, True, False, True]
    assert rollout.truncated[:, 0].tolist() == [False, True, False, False]
    last = network.single({"vector": tf.constant([[0.2, 0.2]])})["value"]
    assert rollout.final_values[:, 0] == pytest.approx([0, float(last[0, 0]), 0, 0], rel=1e-4)


@pytest.mark.parametrize(("mode", "made"), [(AutoresetMode.NEXT_STEP, True), (AutoresetMode.DISABLED, False)])
def test_a_vector_environment_is_learned(mode, made):
    make = partial(SyncVectorEnv, [toys.Echo] * 8, autoreset_mode=mode)
    trainer = Trainer(make() if made else make, steps=4000, t_max=4, seed=0, xla=False)
    trainer.train()
    result = evaluate(trainer.agent, seed=0)
    assert (trainer.config.envs_per_thread, set(result.lengths)) == (8, {8})
    assert result.mean > 7


def test_mixed_actions_are_learned_under_a_mask_and_exported(make_trainer):
    trainer = make_trainer(toys.Steering, action_mask=True, envs_per_thread=16, steps=6000, lstm_sees_action=True)
    trainer.train()
    assert evaluate(trainer.agent, episodes=50, seed=0).mean > 2.7  # random play has 1.5
    trainer.agent.export("out")
    described = json.loads(Path("out/assets.extra/agent.json").read_text())["actions"]
    assert described == {"action_rest_0": ["rest", 0], "action_rest_1": ["rest", 1], "action_wheel": ["wheel"]}
    mask, model = [True, False, True, True, True, True, False], tf.saved_model.load("out")
    answer = model.signatures["serving_default"](observation=tf.ones(1, tf.int64), action_mask=tf.constant([mask]))
    action = trainer.agent.act(1, greedy=True, action_mask=mask)
    assert action["rest"][0] != 2 and action["rest"][1][1] == 0
    for name, own in zip(described, (*action["rest"], action["wheel"]), strict=True):
        np.testing.assert_allclose(answer[name][0], own, atol=1e-4)


def test_a_batch_is_answered_as_its_rows_would_be_one_by_one(make_trainer):
    agent = make_trainer(partial(toys.Walk, "continuous"), lstm=True, frame_stack=2).agent
    batches = np.random.default_rng(0).uniform(5, 9, (4, 3, 3))
    together = []
    for t, batch in enumerate(batches):
        agent.reset(rows=[False, t == 2, False])
        together.append(agent.act(batch, greedy=True))
    for row, restart in enumerate([0, 2, 0]):
        for t, batch in enumerate(batches):
            if t in (0, restart):
                agent.reset()
            np.testing.assert_allclose(together[t][row], agent.act(batch[row], greedy=True), rtol=1e-6)
    assert agent.act(batches[0, :1], batch=True).shape == (1, 2)
    with pytest.raises(RuntimeError, match="remembers a batch of 1, got 3"):
        agent.act(batches[0])


def test_a_batch_of_actions_steps_a_vector_environment_under_its_masks(make_trainer):
    agent, envs = make_trainer(toys.Masked, action_mask=True).agent, gym.vector.SyncVectorEnv([toys.Masked] * 5)
    observations, info = envs.reset(seed=0)
    for _ in range(6):
        actions = agent.act(observations, action_mask=info["action_mask"])
        assert envs.action_space.contains(actions)
        observations, *_, info = envs.step(actions)
