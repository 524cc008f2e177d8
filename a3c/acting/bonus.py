"""The exploration bonus: a reward for observations that the density model has seldom seen."""

from dataclasses import replace

import numpy as np
from gymnasium import spaces

from a3c.acting.model import Model
from a3c.acting.update_info import RolloutSource, RolloutStats
from game.observations import MASK
from trainer.memory.cts import LEVELS, DensityModel
from trainer.progress import means
from trainer.rollout import Rollout
from trainer.running_return import RunningReturn
from trainer.system.supervisor import Heartbeat

SIDE = 42


class Novelty:
    """One density model for all threads. It sees the latest frame of the first image, or else the numbers as a row."""

    def __init__(self, model: Model) -> None:
        self._config, parts, space = model.config, model.interface.parts, model.interface.observation_space
        self._image = next((name for name, part in parts.items() if part.kind == "image"), None)
        self._low, self._span = np.zeros(1), np.zeros(1)  # a span of 0 stands for no known bounds
        if isinstance(space, spaces.Box):
            low, high = (np.clip(bound.ravel().astype(float), -1e9, 1e9) for bound in (space.low, space.high))
            low, high = (low.min(keepdims=True), high.max(keepdims=True)) if self._image else (low, high)
            self._low, self._span = low[: SIDE * SIDE], np.where(high - low < 1e9, high - low, 0)[: SIDE * SIDE]
        elif self._image and parts[self._image].dtype == "uint8":
            self._span = np.array([255.0])
        self.density = DensityModel(*self.levels(model.blank_observation(1)).shape[1:])

    def bonuses(self, observations: dict[str, np.ndarray]) -> np.ndarray:
        """From [N, ...] to [N]."""
        return self._config.bonus_beta / np.sqrt(self.density.pseudo_counts(self.levels(observations)) + 0.01)

    def levels(self, observations: dict[str, np.ndarray]) -> np.ndarray:
        """[N, H, W], with no side above 42 for an image."""
        stack = self._config.frame_stack
        latest = {name: part[..., -part.shape[-1] // stack :] for name, part in observations.items() if name != MASK}
        if self._image:
            x = _shrunk(_shrunk(latest[self._image].mean(-1, dtype=np.float32), 1), 2)
        else:
            x = np.concatenate(list(latest.values()), 1)[:, None, : SIDE * SIDE]
        shares = (x - self._low) / np.where(self._span, self._span, 1)
        if not self._span.all():
            shares = np.where(self._span, shares, (1 + np.tanh(x)) / 2)
        return (LEVELS * shares).clip(0, LEVELS - 1).astype(np.uint8)


class WithBonus:
    """Adds it to the rewards that are learned from. Scores are counted elsewhere, and never see it."""

    def __init__(self, source: RolloutSource, novelty: Novelty, model: Model) -> None:
        self._source, self._novelty, self._config = source, novelty, model.config
        self._return = RunningReturn(model.config.gamma)
        self._metrics: list[dict[str, float]] = []

    def next_rollout(self, heartbeat: Heartbeat) -> Rollout | None:
        if (rollout := self._source.next_rollout(heartbeat)) is None:
            return None
        bonus = np.zeros_like(rollout.rewards)
        seen = {name: part[:-1][rollout.counted] for name, part in rollout.observations.items()}
        bonus[rollout.counted] = self._novelty.bonuses(seen)
        self._metrics.append({"bonus": float(bonus.sum() / max(rollout.counted.sum(), 1))})
        past = np.array([self._return.add(*step) for step in zip(bonus, rollout.terminated, strict=True)])
        rewards = rollout.rewards + bonus
        rewards = rewards.clip(-1, 1) if self._config.clip_rewards else rewards
        return rollout._replace(rewards=rewards, past_returns=rollout.past_returns + past)

    def take_stats(self) -> RolloutStats:
        stats, own, self._metrics = self._source.take_stats(), means(self._metrics), []
        return replace(stats, metrics=stats.metrics | own)


def _shrunk(x: np.ndarray, axis: int) -> np.ndarray:
    """Averages one axis of [N, H, W] down to 42, if it is longer."""
    if x.shape[axis] <= SIDE:
        return x
    edges = np.arange(SIDE + 1) * x.shape[axis] // SIDE
    widths = np.diff(edges)
    return np.add.reduceat(x, edges[:-1], axis) / (widths[:, None] if axis == 1 else widths)
