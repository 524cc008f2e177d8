"""Atari's modes, difficulties and RAM, which the native vector environment lacks. These hold the GIL as they step."""

from collections import deque
from typing import Any

import numpy as np
from ale_py import Action
from ale_py.env import AtariEnv
from gymnasium import spaces
from PIL import Image

from game.errors import UnusableGameError


class SlowEmulators:
    """Takes and gives what `AtariVectorEnv` does. RAM comes as one row, oldest frame first."""

    def __init__(self, rom: str, count: int, *, autoreset_mode: str, **options: Any) -> None:
        self._games = [_Emulator(rom, **options) for _ in range(count)]
        self._resets = autoreset_mode == "SameStep"
        first = self._games[0]
        self.action_set = first.action_set
        self.single_action_space = first.env.action_space
        self.single_observation_space = spaces.Box(0, 255, first.stack().shape, np.uint8)

    def reset(self, *, seed: int | None) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        for index, game in enumerate(self._games):
            game.reset(None if seed is None else seed + index)
        return self._look()

    def step(self, actions: np.ndarray) -> tuple[Any, ...]:
        results = [game.step(action) for game, action in zip(self._games, actions, strict=True)]
        rewards, terminated, truncated = map(np.array, zip(*results, strict=True))
        stacks, info = self._look()
        if self._resets and (ended := terminated | truncated).any():
            for index in np.flatnonzero(ended):
                self._games[index].reset(None)
            final, (stacks, info) = stacks, self._look()
            info["final_obs"] = final
        return stacks, rewards, terminated, truncated, info

    def _look(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        lives = np.array([game.env.ale.lives() for game in self._games])
        return np.stack([game.stack() for game in self._games]), {"lives": lives}


class _Emulator:
    def __init__(
        self,
        rom: str,
        *,
        obs_type: str,
        img_height: int,
        img_width: int,
        stack_num: int,
        frameskip: int,
        noop_max: int,
        use_fire_reset: bool,
        grayscale: bool = True,
        **rules: Any,
    ) -> None:
        try:
            self.env: Any = AtariEnv(rom, obs_type="ram", frameskip=1, **rules)
        except (RuntimeError, TypeError) as error:
            plain = AtariEnv(rom).ale
            raise UnusableGameError(
                f"{rom} has the modes {plain.getAvailableModes()} and the difficulties "
                f"{plain.getAvailableDifficulties()}; got {rules['mode']!r} and {rules['difficulty']!r}"
            ) from error
        ale = self.env.ale
        self.action_set = ale.getLegalActionSet() if rules["full_action_space"] else ale.getMinimalActionSet()
        self._ram, self._size = obs_type == "ram" and grayscale, (img_width, img_height)
        self._grab = ale.getRAM if self._ram else ale.getScreenGrayscale if grayscale else ale.getScreenRGB
        self._skip, self._noops = frameskip, noop_max
        self._fires = use_fire_reset and Action.FIRE in self.action_set
        self._frames = deque([np.zeros_like(self._frame([self._grab()]))] * stack_num, stack_num)

    def reset(self, seed: int | None) -> None:
        ale = self.env.ale
        self.env.reset(seed=seed)
        noops = self.env.np_random.integers(self._noops + 1)
        for action in [Action.NOOP] * noops + [Action.FIRE] * (self._skip * self._fires):
            ale.act(action)
            if ale.game_over():
                ale.reset_game()
        frame = self._frame([self._grab()])
        self._frames.extend([np.zeros_like(frame)] * len(self._frames) + [frame])

    def step(self, action: Any) -> tuple[float, bool, bool]:
        reward, screens = 0.0, []
        for left in reversed(range(self._skip)):
            _, gain, terminated, truncated, _ = self.env.step(action)
            reward += gain
            if left < 2 or terminated or truncated:
                screens.append(self._grab())
            if terminated or truncated:
                break
        self._frames.append(self._frame(screens))
        return reward, terminated, truncated

    def stack(self) -> np.ndarray:
        return np.concatenate(self._frames) if self._ram else np.stack(self._frames)

    def _frame(self, screens: list[np.ndarray]) -> np.ndarray:
        """The brighter of the last two screens, as some things are drawn only on every other."""
        if self._ram:
            return screens[-1]
        return np.asarray(Image.fromarray(np.max(screens, 0)).resize(self._size, Image.Resampling.BOX))
