"""The emulator alone, with random actions: the limit on any trainer's rate, and the floor under its score."""

import functools
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from game.sources.atari import AtariGame
from game.sources.lookup import find_env
from game.state import GameState
from trainer.system.cores import usable_cores

PONG = "PongNoFrameskip-v4"
_GROUP = 12
_UNIT_STEPS, _UNIT_FRAME_SIZE = 1_000_000, 42


def emulator_rate(frame_size: int, seconds: float, env: str = PONG) -> float:
    """Steps a second, with one vector environment for each core."""
    groups = _groups(frame_size, env)
    actions = groups[0].single_action_space.n

    def play(index: int) -> float:
        random, steps, started = np.random.default_rng(index), 0, time.monotonic()
        while (elapsed := time.monotonic() - started) < seconds:
            groups[index].step(random.integers(actions, size=_GROUP))
            steps += _GROUP
        return steps / elapsed

    with ThreadPoolExecutor(len(groups)) as pool:
        return sum(pool.map(play, range(len(groups))))


def unit_seconds(env: str, seconds: float = 10) -> float:
    """T: the time that the emulator alone needs for a million steps, judged from playing for `seconds`."""
    return _UNIT_STEPS / emulator_rate(_UNIT_FRAME_SIZE, seconds, env)


def beside_the_emulator(measure: Callable[[], dict[str, Any]], frame_size: int, seconds: float) -> dict[str, Any]:
    """Adds the emulator's rate as `limit`: the mean of before and after, as the speed of a shared machine drifts."""
    before, result = emulator_rate(frame_size, seconds), measure()
    return result | {"limit": (before + emulator_rate(frame_size, seconds)) / 2}


def random_score(env: str, episodes: int) -> float:
    game = _game(env, 42)
    state, random = GameState(game, 1, seed=0), np.random.default_rng(0)
    scores: list[float] = []
    while len(scores) < episodes:
        state.step(random.integers(len(game.action_names), size=(1, 1)))
        scores += [ending.score for ending in state.take_endings()]
    return statistics.fmean(scores)


def _game(env: str, frame_size: int) -> AtariGame:
    spec = find_env(env, {}).atari
    assert spec
    return AtariGame(spec, {}, frame_size=frame_size, frames=4)


@functools.lru_cache(2)
def _groups(frame_size: int, env: str) -> list[Any]:
    game = _game(env, frame_size)
    groups = [game.emulators(_GROUP) for _ in range(usable_cores())]
    for group in groups:
        group.reset()
    return groups
