"""Self-play on two board games, scored greedily over both seats against scripted players, and on a team game."""

import argparse
import functools
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

import numpy as np

from a3c import Agent, evaluate, load_agent
from a3c.agent.episodes import play_episode
from benchmarks.commands import print_row, run
from benchmarks.small_tasks import random_play
from game.sources.seats import Seat, Turn

MATCHES = 400
TEAM, TEAM_STEPS = "mpe2.simple_spread_v4:parallel_env", 150_000
Player = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from a board [H, W, 2] and its free moves to the best


def has_line(stones: np.ndarray, length: int) -> bool:
    padded, (height, width) = np.pad(stones, length), stones.shape
    return any(
        np.all([padded[length + k * down :, length + k * right :][:height, :width] for k in range(length)], 0).any()
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
    )


@functools.cache
def _worth(own: int, theirs: int, move: int) -> int:
    """Of a move in tic-tac-toe, by minimax. A player's squares are the bits of a number."""
    own |= 1 << move
    if has_line(((own >> np.arange(9)) & 1).reshape(3, 3), 3):
        return 1
    return -max((_worth(theirs, own, reply) for reply in range(9) if not (own | theirs) >> reply & 1), default=0)


def perfect(board: np.ndarray, moves: np.ndarray) -> np.ndarray:
    own, theirs = (int(board[..., side].ravel() @ (1 << np.arange(9))) for side in (0, 1))
    worths = np.array([_worth(own, theirs, int(move)) for move in moves])
    return moves[worths == worths.max()]


def wins_or_blocks(board: np.ndarray, moves: np.ndarray) -> np.ndarray:
    def connects(side: int, column: int) -> bool:
        stones = board[..., side].copy()
        stones[np.flatnonzero(board[:, column].sum(-1) == 0)[-1], column] = 1
        return has_line(stones, 4)

    return np.array([m for m in moves if connects(0, m)] or [m for m in moves if connects(1, m)] or moves)


GAMES: dict[str, tuple[str, float, dict[str, Player]]] = {
    "tic-tac-toe": ("classic/tictactoe-v3", 2, {"perfect": perfect}),
    "connect-four": ("classic/connect_four-v3", 15, {"wins or blocks": wins_or_blocks}),
}


def outcomes(agent: Agent, player: Player) -> str:
    """Wins / draws / losses, in per cent."""
    seat, random, counts = agent.make_env(render=False), np.random.default_rng(0), Counter[float]()
    assert isinstance(seat, Seat)

    def move(turn: Turn) -> Any:
        return random.choice(player(turn.observation["observation"], np.flatnonzero(turn.mask)))

    seat.others = move
    for seed in range(MATCHES):
        deque(play_episode(agent, seat, greedy=True, seed=seed), maxlen=0)
        counts[seat.outcome] += 1
    return " / ".join(f"{100 * counts[outcome] / MATCHES:.1f}" for outcome in (1, 0.5, 0))


def board_game(name: str, seeds: list[int]) -> None:
    env, minutes, players = GAMES[name]
    print_row(name, "steps", "random", *players, header=True)
    for seed in seeds:
        result = run(f"train --env {env} --minutes {minutes} --seed {seed} --name {name} --fresh").result
        agent = load_agent(result["checkpoint"])
        cells = [outcomes(agent, player) for player in (lambda board, moves: moves, *players.values())]
        print_row(f"seed {seed}", f"{result['steps']:,}", *cells)


def team_game(seeds: list[int]) -> None:
    print_row("team", "random play", "trained", header=True)
    for seed in seeds:
        result = run(f"train --env {TEAM} --steps {TEAM_STEPS} --gamma 0.9 --seed {seed} --name team --fresh").result
        agent = load_agent(result["checkpoint"], env=TEAM)
        scores = random_play(agent.make_env(render=False), MATCHES), evaluate(agent, episodes=MATCHES, seed=0).mean
        print_row(f"seed {seed}", *(f"{score:.1f}" for score in scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="+", choices=[*GAMES, "team"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    for name in options.games:
        if name in GAMES:
            board_game(name, options.seeds)
        else:
            team_game(options.seeds)


if __name__ == "__main__":
    main()
