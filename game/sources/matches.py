"""Matches of several players side by side. The learner has one seat in each, and its `Opponents` have the rest."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from game.interface import Interface, given_mask
from game.observations import Observation
from game.source import Step
from game.sources.seats import Play, Seat, Turn


class Opponents(Protocol):
    def begin(self, match: int) -> bool:
        """A new match. Returns whether its other seats play at random."""

    def act(self, turns: dict[int, tuple[int, Observation]]) -> np.ndarray:
        """For some matches, the seat that is to move and what it sees. Returns samples [matches, D], for all."""

    def end(self, match: int, outcome: float) -> bool:
        """Takes how the learner fared. Returns whether the match counts towards the run's score."""


class Matches:
    def __init__(self, seats: Sequence[Seat], interface: Interface, seed: int, opponents: Opponents) -> None:
        self._seats, self._interface, self._seed, self._opponents = seats, interface, int(seed), opponents
        self._seen: list[dict[int, Observation]] = [{} for _ in seats]  # what each seat saw last, for its frames
        self._random = [False] * len(seats)
        for match, seat in enumerate(seats):
            seat.on_new_match = lambda match=match: self._begin(match)  # type: ignore[misc]

    def wait_until_ready(self) -> None:
        """They begin in `observe`."""

    def observe(self) -> Observation:
        begun = self._play({match: seat.beginning(self._seed + match) for match, seat in enumerate(self._seats)})
        return _stacked([self._see_own(match, *begun[match]) for match in range(len(self._seats))])

    def step(self, samples: np.ndarray) -> Step:
        decode, seats = self._interface.actions.decode, self._seats
        results = self._play({match: seat.moving(decode(samples[match])) for match, seat in enumerate(seats)})
        observations, rewards, terminated, truncated, infos = zip(*(results[m] for m in range(len(seats))), strict=True)
        step = Step({}, np.array(rewards, float), np.array(terminated), np.array(truncated))
        ended = step.terminated | step.truncated
        seen = [self._see_own(m, observations[m], infos[m], last=ended[m]) for m in range(len(seats))]
        step.final_observation = _stacked(seen) if step.truncated.any() else None
        over = np.flatnonzero(ended).tolist()
        step.unscored = [match for match in over if not self._opponents.end(match, seats[match].outcome)]
        for match, first in self._play({match: seats[match].beginning(None) for match in over}).items():
            seen[match] = self._see_own(match, *first)
        step.observation = _stacked(seen)
        return step

    def close(self) -> None:
        """Whoever made them closes them."""

    def _begin(self, match: int) -> None:
        self._seen[match].clear()
        self._random[match] = self._opponents.begin(match)

    def _play(self, plays: dict[int, Play]) -> dict[int, Any]:
        """Runs each up to the learner's next turn. The opponents answer all that wait for them in one call."""
        results: dict[int, Any] = {}
        answers: dict[int, Any] = dict.fromkeys(plays)
        while answers:
            turns: dict[int, Turn] = {}
            for match, answer in answers.items():
                try:
                    turn = plays[match].send(answer)
                    while self._random[match]:
                        turn = plays[match].send(self._seats[match].at_random(turn))
                    turns[match] = turn
                except StopIteration as done:
                    results[match] = done.value
            asked = {match: (turn.seat, self._see(match, *turn)) for match, turn in turns.items()}
            samples = self._opponents.act(asked) if asked else np.empty(0)
            answers = {match: self._interface.actions.decode(samples[match]) for match in asked}
        return results

    def _see_own(self, match: int, observation: Any, info: Any, *, last: bool = False) -> Observation:
        mask = given_mask(observation, info)
        return self._see(match, self._seats[match].seat, observation, self._interface.last_mask(mask) if last else mask)

    def _see(self, match: int, seat: int, observation: Any, mask: Any) -> Observation:
        seen = self._seen[match]
        seen[seat] = self._interface.encode(observation, seen.get(seat), mask)
        return seen[seat]


def _stacked(rows: Sequence[Observation]) -> Observation:
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
