"""Steps one thread's environments with its policy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from a3c.acting.model import Model
from a3c.acting.persistent_noise import PersistentNoise, SparseRewardDetector
from a3c.acting.resident import ResidentRollouts
from a3c.acting.rollout_builder import RolloutBuilder
from a3c.acting.update_info import RolloutStats
from a3c.algorithms.protocol import PolicyStep, ThreadProgress
from a3c.networks.distributions import GREEDY
from a3c.networks.network import Network
from game.state import GameState
from trainer.compute.compiled import Compiled
from trainer.progress import ProgressSnapshot, means
from trainer.rollout import Rollout
from trainer.system.supervisor import Heartbeat


class RolloutCollector:
    def __init__(
        self,
        model: Model,
        network: Network,
        act: Compiled,
        game_state: GameState,
        thread: int,
        seed: int,
        get_progress: Callable[[], ProgressSnapshot],
        resident: ResidentRollouts | None = None,
    ) -> None:
        """With `resident`, its rollouts are on the device, where `act` must leave what it has seen."""
        self._resident = resident
        self._seen: list[dict[str, Any]] = []
        self._model, self._act, self._game_state = model, act, game_state
        self._thread, self._get_progress = thread, get_progress
        self.random = np.random.default_rng([seed, thread, 1])
        self._state = network.initial_state(game_state.count)
        self._builder = RolloutBuilder(model, network, game_state.count, observed=not resident)
        self._next: PolicyStep | None = None  # decided, and not yet played
        self._held = PersistentNoise(self.random, game_state.count)
        threshold_steps = model.config.hold_after if model.config.bonus == "none" else 0  # a bonus always pays
        self._sparse_reward_detector = SparseRewardDetector(threshold_steps, game_state.count)
        self._steps = 0  # since the last `take_stats`
        self._metrics: list[dict[str, float]] = []

    def next_rollout(self, heartbeat: Heartbeat) -> Rollout | None:
        """The next t_max steps, or None as soon as the run ends."""
        progress = ThreadProgress(self._thread, self._get_progress().step)
        while not self._builder.full:
            if not heartbeat.beat():
                return None
            self._step(progress)
        self._next = self._decide(progress) if "next_action" in self._model.extras else None
        rollout = self._builder.finish(self._game_state.observation, self._next)
        self._sparse_reward_detector.note(rollout.rewards, rollout.terminated | rollout.truncated)
        self._steps += rollout.rewards.size
        self._metrics.append(self._model.algorithm.policy.metrics(rollout.policies, progress))
        seen, self._seen = self._seen, []
        return self._resident.finish(seen, self._game_state.observation, rollout) if self._resident else rollout

    def take_stats(self) -> RolloutStats:
        steps, metrics, self._steps, self._metrics = self._steps, means(self._metrics), 0, []
        endings = [(self._thread, ending) for ending in self._game_state.take_endings()]
        players = [(self._thread, column) for column in range(self._game_state.count)]
        return RolloutStats(self._thread, steps, endings, metrics, players=players)

    def _decide(self, progress: ThreadProgress) -> PolicyStep:
        strengths = np.maximum(self._sparse_reward_detector.holding, self._early_strength(progress))
        random = self._held.step(strengths) if strengths.any() else self.random
        return self._model.act(self._act, self._game_state.observation, self._state, random, progress)

    def _early_strength(self, progress: ThreadProgress) -> float:
        left = self._model.config.hold_noise - progress.step
        return left / self._model.config.hold_noise if left > 0 else 0.0

    def _step(self, progress: ThreadProgress) -> None:
        acted, self._next = self._next or self._decide(progress), None
        self._builder.acted(self._game_state.observation, self._state, acted)
        self._seen.append(acted.shown)
        step, self._state, final_values = self._game_state.step(acted.actions), acted.state, None
        if step.final_observation is not None:
            final_values = self._model.act(self._act, step.final_observation, self._state, GREEDY, progress).values
        self._builder.rewarded(step, final_values)
        if self._state and (restarted := step.terminated | step.truncated).any():
            self._state = tuple(part * ~restarted[:, None] for part in self._state)
