"""Environments that depart from Gymnasium's interface are read as they are meant, or refused with the cure."""

import gymnasium as gym
import numpy as np
import pytest
import toys
from gymnasium import spaces
from parts import game_state

from game.errors import UnusableGameError
from game.sources.lookup import find_env
from game.sources.probing import probe


def changed(change):
    """A game whose results go through `change`."""

    class Changed(toys.Echo):
        def step(self, action):
            return change(*super().step(action))

    return Changed


class NoSeed(toys.Echo):
    def reset(self):
        return super().reset()


class NoInfo(toys.Echo):
    def reset(self, seed=None):
        return super().reset()[0]


FOUR = changed(lambda o, r, over, cut, info: (o, r, over, info))


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (changed(lambda o, r, over, cut, info: (o, r, (over,), cut, info)), "terminated must be .* stray comma"),
        (changed(lambda o, r, over, cut, info: (o, r, over, "False", info)), "truncated must be True or False"),
        (changed(lambda o, r, over, cut, info: (o, None, over, cut, info)), "the reward must be one number"),
        (changed(lambda o, r, over, cut, info: ([1, 2], r, over, cut, info)), "does not fit its space"),
        (changed(lambda *_: None), "step must give five results"),
        (FOUR, "step must give five results"),
        (lambda: gym.wrappers.TimeLimit(FOUR(), 5), "step must give five results"),
        (NoSeed, r"def reset\(self, \*, seed=None, options=None\)"),
        (lambda: gym.wrappers.TimeLimit(NoSeed(), 5), r"def reset\(self, \*, seed=None, options=None\)"),
        (NoInfo, r"reset must return \(observation, info\)"),
    ],
)
def test_a_departure_is_refused_before_training(env, message):
    with pytest.raises(UnusableGameError, match=message):
        probe(find_env(env, {}).factory, False, tries=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda o, r, over, cut, info: (o, r, over, cut, None),
        lambda o, r, over, cut, info: [o.tolist(), np.array([r]), np.array([over]), int(cut), info],
    ],
)
def test_what_has_only_one_reading_is_read_so(change):
    state = game_state(changed(change), 1)
    for _ in range(16):
        state.step((state.observation["vector"] > 0).astype(np.int32))
    assert [(ending.score, ending.length) for ending in state.take_endings()] == [(8, 8)] * 2


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3),
        spaces.Discrete(3, start=-1, dtype=np.int8),
        spaces.MultiDiscrete([[2, 3]], np.uint8),
        spaces.MultiBinary([2, 2]),
        spaces.Box(-1, 1, ()),
        spaces.Box(0, 9, (2,), np.float64),
        toys.Steering.action_space,
    ],
    ids=str,
)
def test_an_action_has_the_type_of_a_sample(space):
    def kinds(action):
        if isinstance(action, dict | tuple):
            members = action.items() if isinstance(action, dict) else enumerate(action)
            return type(action), [(key, kinds(member)) for key, member in members]
        return type(action), action.dtype, action.shape

    played = []

    class Watched(toys.Constant):
        action_space = space

        def step(self, action):
            played.append(action)
            return super().step(action)

    state = game_state(Watched, 1)
    state.step(np.ones((1, *state.actions.sample_shape), state.actions.sample_dtype))
    assert kinds(played[0]) == kinds(space.sample())
    assert space.contains(played[0])


def test_the_line_that_an_old_gym_environment_gets_makes_it_play():
    import gym as old_gym
    import shimmy

    class MyEnv(old_gym.Env):
        observation_space, action_space = old_gym.spaces.Box(0, 1, (1,)), old_gym.spaces.Discrete(2)

        def seed(self, seed=None):
            pass

        def reset(self):
            return np.zeros(1, np.float32)

        def step(self, action):
            return np.ones(1, np.float32), 3.0, True, {}

    with pytest.raises(UnusableGameError, match="pip install shimmy") as refusal:
        find_env(MyEnv, {}).factory(False)
    line = str(refusal.value).partition("`return ")[2].partition("`")[0]
    state = game_state(lambda: eval(line, {"shimmy": shimmy, "MyEnv": MyEnv}), 1)
    state.step(np.zeros((1, 1), np.int32))
    assert [ending.score for ending in state.take_endings()] == [3]


def test_a_package_that_registers_through_a_call_gets_the_way_in():
    with pytest.raises(UnusableGameError, match="through a call") as refusal:
        find_env("minatar:MinAtar/Breakout-v1", {})
    assert game_state(str(refusal.value).split()[-1]).observation["image0"].shape == (2, 10, 10, 4)
