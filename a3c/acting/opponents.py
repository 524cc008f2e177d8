"""Plays the other seats in one thread's matches."""

from collections.abc import Callable

import numpy as np

from a3c.acting.league import League
from a3c.acting.model import Model
from a3c.acting.weights import Weights, compile_load
from a3c.networks.network import State
from game.observations import Observation

_RANDOM_SHARE, _CURRENT_SHARE = 0.25, 0.5  # of the matches, and of the time of the rest
_CALLS_PER_DRAW = 64  # after that many calls to `act`, the opponent is drawn again


class OpponentNetworks:
    """Traces once what each thread's opponents need. `latest` gives the global network's weights."""

    def __init__(self, model: Model, league: League | None, latest: Callable[[], Weights]) -> None:
        self.model, self.league, self.latest = model, league, latest
        self.network = model.factory.build()
        self.act = model.compile_act(self.network, model.config.envs_per_thread)
        self.load = compile_load(self.network, model.factory.device)
        self.act(*model.blank_inputs(self.network, model.config.envs_per_thread))

    def for_thread(self, seed: int) -> Opponents:
        return Opponents(self, np.random.default_rng([seed, 6]))


class _Opponent:
    """A network, and the rating of the past self whose weights it holds, if it holds one's."""

    def __init__(self, shared: OpponentNetworks) -> None:
        self.network = shared.model.factory.build()
        old, new = (list(side.variables.values()) for side in (shared.network, self.network))
        self.act, self.load = shared.act.bind_variables(old, new), shared.load.bind_variables(old, new)
        self.rating: float | None = None


class Opponents:
    """In a league, a match keeps its opponent: new matches get one network while the older ones end with a second.

    Without a league, as in a team, one network follows the current weights.
    """

    def __init__(self, shared: OpponentNetworks, rng: np.random.Generator) -> None:
        self._model, self._league, self._latest, self._rng = shared.model, shared.league, shared.latest, rng
        self._count = self._model.config.envs_per_thread
        self._newest = _Opponent(shared)
        self._previous = _Opponent(shared) if self._league else self._newest
        self._match_opponents: list[_Opponent | None] = [None] * self._count  # None is random play
        self._states: list[dict[int, State]] = [{} for _ in range(self._count)]  # of each seat in each match
        self._call_count = _CALLS_PER_DRAW  # since the last draw

    def begin(self, match: int) -> bool:
        self._states[match].clear()
        self._match_opponents[match] = None
        if self._league and self._rng.random() < _RANDOM_SHARE:
            return True
        if self._call_count >= _CALLS_PER_DRAW and self._previous not in self._match_opponents:
            self._draw_opponent()
        self._match_opponents[match] = self._newest
        return False

    def act(self, turns: dict[int, tuple[int, Observation]]) -> np.ndarray:
        if not self._league and self._call_count >= _CALLS_PER_DRAW:
            self._draw_opponent()
        self._call_count += 1
        observations = self._model.blank_observation(self._count)
        state = self._newest.network.initial_state(self._count)
        for match, (seat, observation) in turns.items():
            for name, array in observation.items():
                observations[name][match] = array
            for array, seat_state in zip(state, self._states[match].get(seat, ()), strict=False):
                array[match] = seat_state
        codec = self._model.interface.actions
        actions = np.zeros((self._count, *codec.sample_shape), codec.sample_dtype)
        for opponent in dict.fromkeys((self._newest, self._previous)):
            if matches := [match for match in turns if self._match_opponents[match] is opponent]:
                step = self._model.act(opponent.act, observations, state, self._rng, None)
                actions[matches] = step.actions[matches]
                for match in matches if state else ():
                    self._states[match][turns[match][0]] = tuple(array[match] for array in step.state)
        return actions

    def end(self, match: int, outcome: float) -> bool:
        """A score against oneself says nothing, so in a league only the matches against random play are scored."""
        if self._league is None:
            return True
        opponent = self._match_opponents[match]
        if (rating := opponent.rating if opponent else 0.0) is not None:
            self._league.rate(rating, outcome)
        return opponent is None

    def _draw_opponent(self) -> None:
        self._newest, self._previous, self._call_count = self._previous, self._newest, 0
        (_, weights, progress), league, self._newest.rating = self._latest(), self._league, None
        if league and league.is_due(progress.step):
            league.add(progress.step, {name: np.array(value) for name, value in weights.items()})
        if league and (past := league.past) and self._rng.random() >= _CURRENT_SHARE:
            member = past[self._rng.integers(len(past))]
            weights, self._newest.rating = member.weights, member.rating
        self._newest.load(weights)
