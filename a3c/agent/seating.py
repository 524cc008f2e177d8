"""Puts an agent, or random play, into the other seats of a match."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym

from a3c.launch.games import space_difference
from a3c.settings.errors import ConfigError
from game.sources.seats import Seat, Turn

if TYPE_CHECKING:
    from a3c.agent.agent import Agent


def seat_others(env: gym.Env[Any, Any], agent: Agent, opponent: Agent | str | None, *, greedy: bool) -> bool:
    """By default they play at random, or in a team as `agent` does. Returns whether there is a winner to count."""
    if not isinstance(seat := env.unwrapped, Seat):
        if opponent is not None:
            raise ConfigError(f"an opponent needs a game of several players, and {agent.config.env} has one")
        return False
    competitive = opponent is not None or agent.config.opponents != "team"
    other = opponent if competitive else agent
    if isinstance(other, str) and other != "random":
        raise ConfigError(f'opponent must be "random" or an agent, got {other!r}; pass load_agent(...)')
    if other is None or isinstance(other, str):
        return competitive
    if difference := space_difference(other.runner.model.interface, agent.runner.model.interface):
        raise ConfigError(f"the opponent was trained on {other.config.env}, and cannot play here: {difference}")
    runners = [other.runner.clone(seat.np_random) for _ in seat.players]

    def new_match() -> None:
        for runner in runners:
            runner.random = seat.np_random  # which the match's seed has set
            runner.reset_state()

    def move(turn: Turn) -> Any:
        runner = runners[turn.seat]
        return runner.decide(runner.see(turn.observation, turn.mask), greedy and not competitive).action

    seat.on_new_match, seat.others = new_match, move
    return competitive
