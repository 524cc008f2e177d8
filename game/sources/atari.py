"""Atari games on ale-py's native vector environment, which steps without the GIL."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from ale_py import ALEInterface, LoggerMode
from ale_py.vector_env import AtariVectorEnv
from gymnasium.envs.registration import EnvSpec

from game.errors import BadStepError, UnusableGameError
from game.interface import Interface
from game.observations import Observation, channels_last
from game.source import Step
from game.sources.slow_atari import SlowEmulators

FRAMES_PER_STEP = 4
_SEED_LIMIT = 2**31 - 2**16  # ale-py counts up from the seed, and refuses 2**31
_OF_THE_ID = ("repeat_action_probability", "full_action_space", "max_num_frames_per_episode")
_NATIVE = {"noop_max": 30, "use_fire_reset": True, "continuous": False}
_SLOW = {"mode": None, "difficulty": None, "obs_type": "grayscale"}
_OPTIONS = (*_OF_THE_ID, *_NATIVE, *_SLOW)


def is_atari(spec: EnvSpec) -> bool:
    return spec.entry_point == "ale_py.env:AtariEnv"


class AtariGame:
    """One game under the protocol that its id names, seen as stacks of small grey frames."""

    def __init__(
        self,
        spec: EnvSpec,
        options: dict[str, Any],
        *,
        frame_size: int,
        frames: int,
        seeded: bool = True,
        threads: int = 1,
    ) -> None:
        """Seeding loads each emulator a second time. One that is not `seeded` draws a seed as it is made.

        Each group of emulators is stepped by up to `threads` of its own.
        """
        self._seeded, self._threads = seeded, threads
        if not isinstance(spec.kwargs["frameskip"], int):
            raise UnusableGameError(
                f"{spec.id} skips a random number of frames, which the fast emulator cannot do; use "
                f"{spec.name}NoFrameskip-v4 (no sticky actions) or ALE/{spec.name}-v5 (sticky actions)"
            )
        for name in options:
            if name not in _OPTIONS:
                raise UnusableGameError(f"env_kwargs for Atari may hold {', '.join(_OPTIONS)}; got {name!r}")
        rules: dict[str, Any] = {name: spec.kwargs[name] for name in _OF_THE_ID} | _NATIVE | _SLOW | options
        self._rules = rules
        sticky, limit = rules["repeat_action_probability"], rules["max_num_frames_per_episode"]
        if type(sticky) not in (int, float) or not 0 <= sticky <= 1:
            raise UnusableGameError(f"repeat_action_probability must be from 0 to 1, got {sticky!r}")
        for name in "full_action_space", "use_fire_reset", "continuous":
            if type(rules[name]) is not bool:
                raise UnusableGameError(f"{name} must be true or false, got {rules[name]!r}")
        if type(rules["noop_max"]) is not int or not 0 <= rules["noop_max"] <= 1000:
            raise UnusableGameError(f"noop_max must be a whole number from 0 to 1000, got {rules['noop_max']!r}")
        if rules["obs_type"] not in ("grayscale", "ram"):
            raise UnusableGameError(f"obs_type must be grayscale or ram, got {rules['obs_type']!r}")
        if type(limit) is not int or not 100 <= limit < 2**31:
            raise UnusableGameError(f"max_num_frames_per_episode must be a whole number from 100, got {limit!r}")
        self.rom = spec.kwargs["game"]
        self.usual = rules["mode"] is None and not rules["difficulty"]  # published scores are for this game
        self._slow = any(rules[name] != default for name, default in _SLOW.items())
        self._view = {"img_height": frame_size, "img_width": frame_size, "stack_num": frames}
        self.protocol = f"sticky actions {sticky:g}" if sticky else "no sticky actions"
        ALEInterface.setLoggerMode(LoggerMode.Error)
        probe = self.emulators(1)
        self.action_names = [action.name for action in (probe.action_set if self._slow else probe.ale.get_action_set())]
        self.interface = Interface(probe.single_observation_space, probe.single_action_space, pads_with_zeros=True)

    def emulators(self, count: int, **changes: Any) -> Any:
        options: dict[str, Any] = {"autoreset_mode": "SameStep", **self._rules, **self._view, **changes}
        if self._slow:
            return SlowEmulators(self.rom, count, frameskip=FRAMES_PER_STEP, **options)
        # The emulator's own clipping would lose the score, and its episodic_life restarts the whole game.
        return AtariVectorEnv(
            self.rom,
            count,
            num_threads=min(self._threads, count),
            frameskip=FRAMES_PER_STEP,
            reward_clipping=False,
            episodic_life=False,
            life_loss_info=False,
            **{name: value for name, value in options.items() if name not in _SLOW},
        )

    def open(self, count: int, seed: int, limit: int | None = None) -> AtariSource:
        return AtariSource(self.emulators(count), self.interface, seed if self._seeded else None)

    def idle(self, seconds: float) -> None:
        time.sleep(seconds)

    def make_env(self, render: bool) -> AtariEnv:
        return AtariEnv(self, render)


def _checked(actions: np.ndarray, space: Any) -> np.ndarray:
    """An action out of range would hang the emulator inside C++."""
    if isinstance(space, gym.spaces.Box):
        if not np.isfinite(actions).all():
            raise BadStepError(f"Atari actions must be finite, got {actions.tolist()}")
        return actions.reshape(-1, 3).clip(space.low, space.high).astype(np.float32)
    count, actions = int(space.n), actions.ravel()
    if actions.dtype.kind not in "iu" or actions.min() < 0 or actions.max() >= count:
        raise BadStepError(f"Atari actions must be whole numbers from 0 to {count - 1}, got {actions.tolist()}")
    return actions


def _encoded(stacks: np.ndarray) -> Observation:
    return {"image0": channels_last(stacks)} if stacks.ndim == 4 else {"vector": stacks.astype(np.float32)}


class AtariSource:
    def __init__(self, emulators: Any, interface: Interface, seed: int | None) -> None:
        self._emulators, self._interface = emulators, interface
        self._lives: np.ndarray | None = None
        # Seeding takes as long as building the emulators did, but needs no GIL, so start-up goes on beside it.
        pool = ThreadPoolExecutor(1)
        self._seeding = pool.submit(emulators.reset, seed=None if seed is None else int(seed) % _SEED_LIMIT)
        pool.shutdown(wait=False)

    def wait_until_ready(self) -> None:
        if self._lives is None:
            self._lives = self._seeding.result()[1]["lives"]

    def observe(self) -> Observation:
        return _encoded(self._seeding.result()[0])

    def step(self, samples: np.ndarray) -> Step:
        self.wait_until_ready()
        codec, space = self._interface.actions, self._interface.action_space
        actions = _checked(samples if codec.discrete else codec.decode(samples), space)
        stacks, rewards, terminated, truncated, info = self._emulators.step(actions)
        truncated = truncated & ~terminated
        lost_life = (info["lives"] < self._lives) & ~truncated
        self._lives = info["lives"]
        final = _encoded(info["final_obs"]) if truncated.any() else None
        return Step(_encoded(stacks), rewards, terminated, truncated, lost_life, final)

    def close(self) -> None:
        self._emulators = None  # ale-py frees its emulators and their thread only with the object


class AtariEnv(gym.Env[np.ndarray, Any]):
    """One game with exactly the frames of training.

    The vector environment cannot render, and Gymnasium's wrappers resize and stack differently. So the
    picture comes from a second emulator, in colour, that gets the same seed and the same actions.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 60 // FRAMES_PER_STEP}  # type: ignore[misc]

    def __init__(self, game: AtariGame, render: bool) -> None:
        self.observation_space = game.interface.observation_space
        self.action_space = game.interface.action_space
        self.render_mode = "rgb_array" if render else None
        self.rom, self.usual, self._names = game.rom, game.usual, game.action_names
        self._emulators = [game.emulators(1, autoreset_mode="NextStep")]
        if render:
            screen = {"img_height": 210, "img_width": 160, "stack_num": 1, "grayscale": False}
            self._emulators.append(game.emulators(1, autoreset_mode="NextStep", **screen))
        self._screen: np.ndarray | None = None

    def get_action_meanings(self) -> list[str]:
        return self._names

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=None if seed is None else int(seed))
        if seed is None and self._screen is None:
            seed = int(self.np_random.integers(_SEED_LIMIT))
        seed = None if seed is None else int(seed) % _SEED_LIMIT
        results = [emulator.reset(seed=seed) for emulator in self._emulators]
        self._screen = results[-1][0][0, -1]
        stacks, info = results[0]
        return stacks[0], {"lives": int(info["lives"][0])}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._screen is None:
            raise gym.error.ResetNeeded("call reset before step")
        actions = _checked(np.reshape(action, (1, *(self.action_space.shape or ()))), self.action_space)
        results = [emulator.step(actions) for emulator in self._emulators]
        self._screen = results[-1][0][0, -1]
        stacks, rewards, terminated, truncated, info = results[0]
        lives = {"lives": int(info["lives"][0])}
        return stacks[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), lives

    def render(self) -> Any:
        return self._screen if self.render_mode else None

    def close(self) -> None:
        self._emulators = []
