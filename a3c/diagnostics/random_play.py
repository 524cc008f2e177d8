"""Plays an environment at random, and keeps what a user should know of it."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from game.interface import Interface
from game.observations import Observation
from game.sources.probing import any_action, outside_bounds
from game.sources.validation import checked_reset, checked_step, offered_mask

_COMPARED_STEPS = 200


class _Move(NamedTuple):
    observation: Any
    seen: Observation
    reward: float
    ended: bool
    seconds: float  # inside the environment


@dataclass
class RandomPlay:
    steps: int = 0
    seconds: float = 0.0  # inside the environment
    lengths: list[int] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    rewards: tuple[float, float] = np.inf, -np.inf  # the lowest and the highest
    outside: Counter[str] = field(default_factory=Counter)  # for each part of the observation, how often
    repeats: bool = True  # the same seed and actions give the same game


def play_at_random(env: Any, interface: Interface, seconds: float) -> RandomPlay:
    play, length, score = RandomPlay(), 0, 0.0
    first: list[int] = []
    started = time.monotonic()
    for move in _moves(env, interface):
        play.steps, play.seconds = play.steps + 1, play.seconds + move.seconds
        play.rewards = min(play.rewards[0], move.reward), max(play.rewards[1], move.reward)
        play.outside.update(outside_bounds(interface, move.observation))
        length, score = length + 1, score + move.reward
        if move.ended:
            play.lengths.append(length)
            play.scores.append(score)
            length, score = 0, 0.0
        if len(first) < _COMPARED_STEPS:
            first.append(_fingerprint(move))
        if time.monotonic() - started > seconds:
            break
    play.repeats = first == list(map(_fingerprint, islice(_moves(env, interface), len(first))))
    return play


def _moves(env: Any, interface: Interface) -> Iterator[_Move]:
    random, ended, seeds = np.random.default_rng(0), True, iter([0])
    while True:
        began = time.perf_counter()
        if ended:
            observation, info = checked_reset(env, next(seeds, None))
        resetting = time.perf_counter() - began
        mask = offered_mask(env, observation, info) if interface.actions.discrete else None
        interface.encode(observation, None, mask)
        action, began = any_action(interface, mask, random), time.perf_counter()
        observation, reward, terminated, truncated, info = checked_step(env, action)
        seconds, ended = resetting + time.perf_counter() - began, terminated or truncated
        yield _Move(observation, interface.observations.encode(observation), reward, ended, seconds)


def _fingerprint(move: _Move) -> int:
    return hash((*(part.tobytes() for part in move.seen.values()), move.reward, move.ended))
