"""Plays one episode with an agent, and makes sure that it ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from a3c.settings.config import MAX_EPISODE_STEPS
from game.sources.atari import AtariEnv
from game.sources.validation import checked_reset, checked_step, offered_mask

if TYPE_CHECKING:
    from a3c.acting.policy_runner import Decision
    from a3c.agent.agent import Agent

STANDSTILL_STEPS = 450  # 30 seconds of Atari


@dataclass(frozen=True)
class Moment:
    """One step, after it was played."""

    decision: Decision
    score: float
    length: int
    cut: bool  # the episode did not end by itself, and this is its last step


def play_episode(
    agent: Agent,
    env: gym.Env[Any, Any],
    *,
    greedy: bool,
    seed: int | None,
    max_steps: int = MAX_EPISODE_STEPS,
) -> Iterator[Moment]:
    """An Atari game is also cut when it shows nothing new for a while, as Breakout does until someone fires."""
    agent.reset(seed=seed)
    observation, info = checked_reset(env, seed)
    score, last_news = 0.0, 0
    screens: set[int] = set()
    for length in range(1, max_steps + 1):
        mask = offered_mask(env, observation, info) if agent.config.action_mask else None
        decision = agent.runner.decide(agent.runner.see(observation, mask), greedy)
        observation, reward, terminated, truncated, info = checked_step(env, decision.action)
        score += reward
        screen = hash(np.atleast_2d(observation)[-1].tobytes()) if isinstance(env, AtariEnv) else length
        if reward or screen not in screens:
            last_news = length
            screens = {screen} if reward else screens
            screens.add(screen)
        ended = terminated or truncated
        cut = not ended and (length == max_steps or length - last_news >= STANDSTILL_STEPS)
        yield Moment(decision, score, length, cut)
        if ended or cut:
            return
