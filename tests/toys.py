"""Tiny environments whose right answer is known."""

import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Constant(gym.Env):
    """Pays `reward` on every step, and ends after `length` steps by a time limit or for good."""

    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, reward=1.0, length=5, terminate=False):
        self.reward, self.length, self.terminate = reward, length, terminate
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.observe(), {}

    def observe(self):
        return np.zeros(2, np.float32)

    def step(self, action):
        self.t += 1
        self.steps += 1
        over = self.t >= self.length
        info = {"coins": self.t, "=danger": 1, "label": "text"}
        return self.observe(), self.reward, over and self.terminate, over and not self.terminate, info


class Counter(Constant):
    """Shows its step count, in one array that it overwrites."""

    def __init__(self, **options):
        super().__init__(**options)
        self.buffer = np.zeros(2, np.float32)

    def observe(self):
        self.buffer[:] = self.t / 10
        return self.buffer


class Faulty(Constant):
    """Goes wrong on its `at`-th step. If there is a `marker` file, only the first to get there does."""

    def __init__(self, fault, at=100, marker=None):
        super().__init__()
        self.fault, self.at, self.marker = fault, at, marker

    def step(self, action):
        observation, reward, *rest = super().step(action)
        if self.steps == self.at and self._is_first():
            if self.fault == "raise":
                raise KeyError("the dragon is missing")
            if self.fault == "block":
                time.sleep(10_000)
            reward = {"nan reward": np.nan, "infinite reward": np.inf}.get(self.fault, reward)
            observation[0] = {"nan observation": np.nan, "infinite observation": -np.inf}.get(self.fault, 0)
        return observation, reward, *rest

    def _is_first(self):
        try:
            return self.marker is None or Path(self.marker).touch(exist_ok=False) is None
        except FileExistsError:
            return False


class Match(gym.Env):
    """Shows one of two observations, and pays `scale` for the action that goes with it."""

    def __init__(self, observation_space, cues, action_space=None, answers=(0, 1), scale=1.0):
        self.observation_space, self.action_space = observation_space, action_space or spaces.Discrete(2)
        self.cues, self.answers, self.scale = cues, answers, scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        return self.cues[self.cue], {}

    def step(self, action):
        assert self.action_space.contains(action), action
        misses = np.abs(np.asarray(action, float) - self.answers[self.cue])
        return self.cues[self.cue], self.scale * (1 - float(np.minimum(misses, 1).mean())), True, False, {}


class Recall(gym.Env):
    """Shows a cue, then nothing for `delay` steps, and pays 1 if the last action names the cue."""

    observation_space = spaces.Box(0, 1, (3,))
    action_space = spaces.Discrete(2)

    def __init__(self, delay=4):
        self.delay = delay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.cue = 0, int(self.np_random.integers(2))
        return np.eye(3, dtype=np.float32)[self.cue], {}

    def step(self, action):
        self.t += 1
        over = self.t > self.delay
        observation = np.array([0, 0, self.t == self.delay], np.float32)
        return observation, float(over and action == self.cue), over, False, {}


class Masked(gym.Env):
    """Allows two of five actions on each step, and fails on any other."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return 0, self._info()

    def _info(self):
        self.mask = self.np_random.permutation([1, 1, 0, 0, 0]).astype(np.int8)
        return {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action], "a forbidden action was played"
        self.t += 1
        return 0, float(action), False, self.t == 7, self._info()


class TwoStep(gym.Env):
    """Any action leads from state 0 to state 1. There action 0 pays 1, action 1 pays -1, and both end the episode."""

    observation_space = spaces.Discrete(2)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return 0, {}

    def step(self, action):
        self.t += 1
        return 1, 0.0 if self.t == 1 else 1.0 - 2 * action, self.t == 2, False, {}


class Walk(gym.Env):
    """Six steps of noise, which pay for the size of the action. A mask forbids one option of the first choice.

    With `masked`, playing that option is an error.
    """

    observation_space = spaces.Box(5, 9, (3,))

    def __init__(self, actions="one", masked=False):
        self.masked = masked
        self.action_space = {
            "one": spaces.Discrete(3),
            "several": spaces.MultiDiscrete([3, 2], start=[0, 4]),
            "continuous": spaces.Box(2, 5, (2,)),
        }[actions]
        self.options = 5 if actions == "several" else 3

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self._look()

    def _look(self):
        self.mask = mask = np.arange(self.options) != self.np_random.integers(3)
        return self.np_random.uniform(5, 9, 3).astype(np.float32), {"action_mask": mask}

    def step(self, action):
        assert self.action_space.contains(action), action
        assert not self.masked or self.mask[np.ravel(action)[0]], "a forbidden action was played"
        self.t += 1
        observation, info = self._look()
        return observation, float(np.sum(action)), self.t == 6, False, info


class Echo(gym.Env):
    """Eight steps that each pay 1 for the action that the last signal names. Chance scores 4, and a learner 8."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self._next_signal(), {}

    def step(self, action):
        self.t += 1
        reward = float(action == self.signal)
        return self._next_signal(), reward, self.t == 8, False, {}

    def observe(self):
        return np.array([1.0 if self.signal else -1.0], np.float32)

    def _next_signal(self):
        self.signal = int(self.np_random.integers(2))
        return self.observe()


class Steering(gym.Env):
    """Each step pays up to 3: for the gear that the signal names, for a wheel turned its way, and for one button."""

    observation_space = spaces.Discrete(2)
    action_space = spaces.Dict(
        wheel=spaces.Box(10, 20, (1,)), rest=spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2)])
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.signal = int(self.np_random.integers(2))
        return self.signal, {"action_mask": {"rest": (np.array([1, 1, 0]), None)}}

    def step(self, action):
        assert self.action_space.contains(action), action
        (gear, buttons), wheel = action["rest"], action["wheel"][0]
        reward = (gear == 1 + self.signal) + 1.0 * buttons[self.signal] - abs(wheel - 10 - 10 * self.signal) / 10 + 1
        return self.signal, reward, True, False, {}


class Scaled(gym.RewardWrapper):
    def __init__(self, env, times=2, plus=0):
        super().__init__(env)
        self.times, self.plus = times, plus

    def reward(self, reward):
        return self.times * reward + self.plus


def nim(unlike=False):
    """Two players take one or two of seven sticks in turn, and the last stick wins. The first player can force that."""
    from pettingzoo import AECEnv

    class Nim(AECEnv):
        possible_agents, metadata = ("a", "b"), {"name": "nim"}

        def observation_space(self, agent):
            return spaces.Discrete(8 + (unlike and agent == "b"))

        def action_space(self, agent):
            return spaces.Discrete(2)

        def observe(self, agent):
            return self.sticks

        def reset(self, seed=None, options=None):
            self.agents, self.agent_selection, self.sticks = ["a", "b"], "a", 7
            self._cumulative_rewards, self.truncations = dict.fromkeys("ab", 0), dict.fromkeys("ab", False)
            self._settle(None)

        def step(self, action):
            if self.terminations[self.agent_selection]:
                self._was_dead_step(action)
                return
            assert action < self.sticks, "a forbidden action was played"
            self.sticks -= action + 1
            self._settle(None if self.sticks else self.agent_selection)
            self.agent_selection = "ab"[self.agent_selection == "a"]

        def _settle(self, winner):
            self.rewards = {player: 0 if winner is None else 1 if player == winner else -1 for player in "ab"}
            self.terminations = dict.fromkeys("ab", winner is not None)
            self.infos = {player: {"action_mask": np.array([1, self.sticks > 1], np.int8)} for player in "ab"}
            self._accumulate_rewards()

    return Nim()


def meeting():
    """Three players move at once, for four rounds. All are paid the share of pairs that chose the same of three."""
    from pettingzoo import ParallelEnv

    class Meeting(ParallelEnv):
        possible_agents, metadata = (0, 1, 2), {"name": "meeting"}

        def observation_space(self, agent):
            return spaces.Discrete(5)

        def action_space(self, agent):
            return spaces.Discrete(3)

        def reset(self, seed=None, options=None):
            self.agents, self.round = [0, 1, 2], 0
            return dict.fromkeys(self.agents, 0), {player: {} for player in self.agents}

        def step(self, actions):
            self.round += 1
            self.agents = self.agents if self.round < 4 else []
            pay = {1: 1.0, 2: 1 / 3, 3: 0.0}[len(set(actions.values()))]
            return tuple(dict.fromkeys(actions, x) for x in (self.round, pay, False, self.round == 4, {}))

    return Meeting()


class Corridor(gym.Env):
    """A dot on a small picture. Only 30 steps right in a row are paid, as any other move sends it back."""

    observation_space = spaces.Box(0, 255, (8, 32), np.uint8)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = self.place = 0
        return self.observe(), {}

    def observe(self):
        pixels = np.zeros((8, 32), np.uint8)
        pixels[3:5, self.place : self.place + 2] = 255
        return pixels

    def step(self, action):
        self.t, self.place = self.t + 1, self.place + 1 if action == 2 else 0
        return self.observe(), float(self.place == 30), self.place == 30, self.t == 100, {}
