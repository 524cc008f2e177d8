"""Scores an agent over whole episodes."""

from __future__ import annotations  # so that inspect.signature works despite the TYPE_CHECKING imports

import contextlib
import logging
import math
import statistics
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from a3c.agent.episodes import play_episode
from a3c.agent.seating import seat_others
from a3c.launch.games import game_for
from a3c.settings.checking import SHARED
from a3c.settings.config import MAX_EPISODE_STEPS
from a3c.settings.errors import ConfigError
from game.human_scores import human_normalized
from game.sources.atari import AtariEnv
from game.sources.lookup import EnvLike

if TYPE_CHECKING:
    from a3c.agent.agent import Agent

log = logging.getLogger("a3c")


@dataclass(frozen=True)
class Evaluation:
    scores: list[float]  # raw, one for each episode
    lengths: list[int]
    human_normalized: float | None = None  # of the mean, on Atari: 0 is random play, and 1 a human's score
    wins: int | None = None  # these three in a game against others
    draws: int | None = None
    losses: int | None = None

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)

    @property
    def std(self) -> float:
        """The standard deviation of the scores."""
        return statistics.pstdev(self.scores)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of the mean, by Student's t. One episode gives none."""
        count = len(self.scores)
        if count < 2:
            return None
        reach = _student(count - 1, 0.95) * statistics.stdev(self.scores) / math.sqrt(count)
        return self.mean - reach, self.mean + reach


def _student(freedom: int, share: float) -> float:
    """`share` of the distribution lies within this. With t = sqrt(freedom) tan(a), a's density is cos^(freedom - 1)."""
    edges = np.linspace(0, min(math.pi / 2, 10 / math.sqrt(freedom)), 10_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(share * mass[-1], mass, edges[1:]))


def evaluate(
    agent: Agent,
    env: EnvLike | None = None,
    episodes: int = 10,
    *,
    greedy: bool = False,
    seed: int | None = None,
    max_steps: int = MAX_EPISODE_STEPS,
    opponent: Agent | str | None = None,
) -> Evaluation:
    """Plays on `env`, by default the agent's own. An episode is cut at `max_steps`; its score so far counts.

    In a game of several players it takes each seat in turn, against `opponent`: an agent, or "random".
    """
    for name, value in ("episodes", episodes), ("max_steps", max_steps):
        if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
            raise ConfigError(f"{name} must be a whole number of at least 1, got {value!r}")
    seed = SHARED["seed"].check(seed)
    if env is None:
        environment = agent.make_env(render=False)
    else:
        environment = game_for(env, agent.config, agent.runner.model.interface, agent._wrappers).make_env(False)
    endings, outcomes = [], []
    with contextlib.closing(environment):
        counted = seat_others(environment, agent, opponent, greedy=greedy)
        for index in range(episodes):
            own_seed = None if seed is None else seed + index
            moments = play_episode(agent, environment, greedy=greedy, seed=own_seed, max_steps=max_steps)
            endings.append(deque(moments, maxlen=1).pop())
            outcomes += [environment.get_wrapper_attr("outcome")] if counted else []
    if cut := sum(ending.cut for ending in endings):
        log.warning("%d of %d episodes did not end by themselves, and were cut short", cut, episodes)
    scores = [ending.score for ending in endings]
    rom = environment.rom if isinstance(environment, AtariEnv) and environment.usual else None
    share = human_normalized(rom, statistics.fmean(scores)) if rom else None
    counts = [outcomes.count(outcome) for outcome in (1, 0.5, 0)] if counted else []
    return Evaluation(scores, [ending.length for ending in endings], share, *counts)
