"""Each hint, on a game that is built to cause it. A healthy run gets none."""

import numpy as np
import pytest
import toys

from a3c import A3CTrainer


class Lottery(toys.Echo):
    """One step that pays `known` times the signal and `noise` times a random number, whatever is played."""

    def __init__(self, known=0.0, noise=0.0):
        self.known, self.noise = known, noise

    def step(self, action):
        return self.observe(), self.known * self.signal + self.noise * self.np_random.normal(), True, False, {}


class Trap(toys.Constant):
    """Action 1 pays a little at once, and costs as much in the end."""

    def step(self, action):
        self.owed = action + (self.owed if self.t else 0)
        observation, _, _, over, _ = super().step(action)
        return observation, action - over * (self.owed + self.np_random.random()), over, False, {}


@pytest.mark.parametrize(
    ("env", "settings", "words"),
    [
        (toys.Constant, {"env_kwargs": {"length": 10**9}}, ["no episode has ended", "TimeLimit"]),
        (toys.Constant, {}, ["every episode has scored 5", "--hold-noise 8000"]),
        (Trap, {"gamma": 0, "learning_rate": 0.01, "entropy_beta": 0}, ["has collapsed", "--entropy-beta 0.05"]),
        (Lottery, {"env_kwargs": {"noise": 1}}, ["the critic explains nothing", "--frame-stack 4"]),
        (Lottery, {"env_kwargs": {"known": 1}}, ["no better than that of random play", "Try --lstm"]),
        (toys.Echo, {}, None),
        ("CartPole-v1", {}, None),
    ],
    ids=["endless", "alike", "collapse", "critic", "random", "echo", "cartpole"],
)
def test_a_run_that_does_not_learn_gets_one_hint(env, settings, words, caplog):
    quick = {"steps": 16_000, "threads": 1, "envs_per_thread": 32, "t_max": 4, "replays": 0, "seed": 0, "xla": False}
    A3CTrainer(env, **quick | settings).train()
    assert [np.all([word in hint for word in words or ()]) for hint in caplog.messages] == [True] * bool(words), (
        caplog.text
    )
