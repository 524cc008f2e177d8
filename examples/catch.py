"""Catch: move a paddle under a falling ball. `python examples/catch.py` trains an agent on it."""

from typing import Any

import gymnasium as gym
import numpy as np


class Catch(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012 (Gymnasium's convention)

    def __init__(self, size: int = 8, render_mode: str | None = None) -> None:
        self.size, self.render_mode = size, render_mode
        self.observation_space = gym.spaces.Box(0, 255, (size, size), np.uint8)
        self.action_space = gym.spaces.Discrete(3, start=-1)  # left, stay, right

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.row, self.column, self.paddle = 0, int(self.np_random.integers(self.size)), self.size // 2
        return self.screen(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.paddle = min(max(self.paddle + action, 0), self.size - 1)
        self.row += 1
        landed, distance = self.row == self.size - 1, abs(self.paddle - self.column)
        reward = 0.0 if not landed else 1.0 if distance == 0 else -1.0
        return self.screen(), reward, landed, False, {"distance": distance}

    def render(self) -> Any:
        return np.dstack([self.screen()] * 3)

    def screen(self) -> np.ndarray:
        pixels = np.zeros((self.size, self.size), np.uint8)
        pixels[self.row, self.column] = pixels[-1, self.paddle] = 255
        return pixels


if __name__ == "__main__":
    from a3c import A3CTrainer, evaluate

    trainer = A3CTrainer(Catch, steps=50_000)
    print("saved", trainer.train().checkpoint)
    print("mean score", evaluate(trainer.agent, episodes=100).mean)
