"""A PettingZoo game, turn-based or parallel, as one of its players meets it."""

import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from game.actions import action_codec, random_action
from game.errors import BadStepError, UnusableGameError
from game.interface import given_mask
from game.sources.validation import checked_reward

_TRIAL_MATCHES, _TRIAL_STEPS, _MOST_RESETS = 10, 2000, 100


class Turn(NamedTuple):
    """Another player is to move."""

    seat: int
    observation: Any
    mask: Any


Play = Generator[Turn, Any, Any]  # is sent the answer to each turn, and returns what a Gymnasium call would


def is_pettingzoo(env: Any) -> bool:
    zoo = sys.modules.get("pettingzoo")  # whoever has made such a game has imported it
    return zoo is not None and isinstance(env, zoo.AECEnv | zoo.ParallelEnv)


def seated(env: Any) -> Any:
    """Any other environment stays as it is."""
    return Seat(env) if is_pettingzoo(env) else env


class Seat(gym.Env[Any, Any]):
    """A step lasts from this player's move to its next turn, with all that it earns meanwhile.

    It takes each seat in turn. `others` moves for the other players, at random unless it is replaced.
    """

    def __init__(self, game: Any) -> None:
        from pettingzoo import ParallelEnv
        from pettingzoo.utils.conversions import parallel_to_aec_wrapper

        if isinstance(game, ParallelEnv):  # no player then sees a move of the round that it is in
            game.metadata, game.render_mode = getattr(game, "metadata", {}), getattr(game, "render_mode", None)
            game = parallel_to_aec_wrapper(game)
        self.game, self.players = game, list(game.possible_agents)
        self.observation_space, self.action_space = (self._shared(kind) for kind in ("observation", "action"))
        self.metadata, self.render_mode = getattr(game, "metadata", {}), getattr(game, "render_mode", None)
        self.others: Callable[[Turn], Any] = self.at_random
        self.on_new_match: Callable[[], None] = lambda: None
        self.seat, self._actions = -1, action_codec(self.action_space)
        self.totals: dict[Any, float] = defaultdict(float)  # of each player's rewards in this match

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self._played(self.beginning(seed))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self._played(self.moving(action))

    def render(self) -> Any:
        return self.game.render()

    def close(self) -> None:
        self.game.close()

    def at_random(self, turn: Turn) -> Any:
        return random_action(self._actions, turn.mask if self._actions.discrete else None, self.np_random)

    @property
    def outcome(self) -> float:
        """1 for a win, 0.5 for a draw and 0 for a loss, by the rewards so far."""
        own = self.players[self.seat]
        best = max((self.totals[player] for player in self.players if player != own), default=0)
        return float(np.sign(self.totals[own] - best) + 1) / 2

    def beginning(self, seed: int | None) -> Play:
        super().reset(seed=seed)
        self.seat = (self.seat + 1 if seed is None else seed) % len(self.players)
        for attempt in range(_MOST_RESETS):  # a match may end before this player has moved
            self.game.reset(seed=None if attempt else seed)
            self.totals.clear()
            self.on_new_match()
            observation, terminated, truncated, info = yield from self._waiting()
            if not (terminated or truncated):
                self._paid = 0.0
                return observation, info
        raise BadStepError(f"{self.players[self.seat]} has had no turn in {_MOST_RESETS} matches")

    def moving(self, action: Any) -> Play:
        self._move(action)
        observation, terminated, truncated, info = yield from self._waiting()
        paid, self._paid = self._paid, self.totals[self.players[self.seat]]
        return observation, self._paid - paid, terminated, truncated and not terminated, info

    def _waiting(self) -> Play:
        game, own = self.game, self.players[self.seat]
        while game.agents:
            player = game.agent_selection
            observation, _, terminated, truncated, info = game.last()
            if player == own:
                return observation, bool(terminated), bool(truncated), info
            if terminated or truncated:
                game.step(None)
                continue
            mask = given_mask(observation, info)
            self._move((yield Turn(self.players.index(player), observation, mask)))
        return self.observation_space.sample(), True, False, {}  # it never joined, and nothing follows from this

    def _move(self, action: Any) -> None:
        self.game.step(action)
        for player, reward in self.game.rewards.items():
            self.totals[player] += checked_reward(reward) if reward else 0.0

    def _played(self, play: Play) -> Any:
        try:
            turn = next(play)
            while True:
                turn = play.send(self.others(turn))
        except StopIteration as done:
            return done.value

    def _shared(self, kind: str) -> gym.Space[Any]:
        first, *rest = (getattr(self.game, f"{kind}_space")(player) for player in self.players)
        for player, space in zip(self.players[1:], rest, strict=True):
            if space != first:
                raise UnusableGameError(
                    f"the players share one network, so they need one {kind} space, but {self.players[0]} has {first} "
                    f"and {player} has {space}; SuperSuit's pad_observations and pad_action_space make them alike"
                )
        return first


def is_competitive(seat: Seat) -> bool:
    """Whether, in random play, one player does well where the others do badly."""
    own: list[float] = []
    others, steps = [], 0
    while len(own) < _TRIAL_MATCHES and steps < _TRIAL_STEPS:
        observation, info, ended = *seat.reset(seed=len(own)), False
        while not ended and steps < _TRIAL_STEPS:
            mask = given_mask(observation, info)
            observation, _, terminated, truncated, info = seat.step(seat.at_random(Turn(0, observation, mask)))
            ended, steps = terminated or truncated, steps + 1
        first, *rest = (seat.totals[player] for player in seat.players)
        own.append(first)
        others.append(sum(rest))
    if len(set(own)) > 1 and len(set(others)) > 1:
        return statistics.correlation(own, others) < -0.5
    return len(seat.players) == 2 and (own != others or not any(own))  # too little happened to tell
