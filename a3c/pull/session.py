"""One game that calls us."""

from __future__ import annotations  # so that inspect.signature works despite the TYPE_CHECKING imports

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from a3c.acting.policy_runner import Decision, PolicyRunner
from a3c.acting.rollout_builder import RolloutBuilder
from a3c.algorithms.protocol import PolicyStep
from game.errors import BadStepError
from game.observations import Observation
from game.source import Step
from game.sources.validation import checked_reward

if TYPE_CHECKING:
    from a3c.pull.session_collector import SessionCollector

LARGEST = 1e9  # of a reward or an observation, which all go into statistics that every session shares


class BadReportError(BadStepError, ValueError):
    """A session refused a step, and is as it was before."""


class SessionState:
    """A session's episodes. Without a collector it only answers."""

    def __init__(
        self,
        runner: PolicyRunner,
        collector: SessionCollector | None = None,
        number: int = 0,
        *,
        greedy: bool = False,
    ) -> None:
        self.runner, self._collector, self._number, self._greedy = runner, collector, number, greedy
        self._builder = RolloutBuilder(runner.model, runner.network, 1)
        self._last: tuple[Observation, PolicyStep] | None = None  # what was last seen, and the answer
        self._began: float | None = None  # set while an action awaits its reward
        self._score, self._length = 0.0, 0

    def answer(self, observation: Any, reward: Any, terminal: Any, truncated: Any, action_mask: Any) -> Decision | None:
        terminal, truncated = _flag("terminal", terminal), _flag("truncated", truncated)
        ended, runner = terminal or truncated, self.runner
        if ended and self._began is None:
            return None
        try:
            reward = _bounded("the reward", checked_reward(0 if reward is None else reward))
            seen = (
                {}
                if terminal
                else self._see(observation, runner.model.interface.last_mask(action_mask) if ended else action_mask)
            )
        except BadStepError as error:
            raise BadReportError(str(error)) from None
        if self._began is None:
            self._began, self._score, self._length = time.monotonic(), 0.0, 0
        elif self._collector:
            self._reward(reward, terminal, seen if ended and not terminal else None)
        if ended:
            self._began = None
            runner.reset_state()
            return None
        state = runner.state
        decision = runner.decide(seen, self._greedy)
        if self._collector:
            self._last = seen, decision.step
            if self._builder.full:
                self._collector.deliver(self._number, self._builder.finish(seen, decision.step))
            self._builder.acted(seen, state, decision.step)
        return decision

    def close(self) -> None:
        if self._collector:
            self._collector.leave(self._number)
        if self._collector and self._last and (rollout := self._builder.abandon(*self._last)):
            self._collector.deliver(self._number, rollout)

    def _see(self, observation: Any, action_mask: Any) -> Observation:
        if observation is None:
            raise BadStepError("the observation is missing; only a terminal step may leave it out")
        seen = self.runner.see(observation, action_mask)
        for part in seen.values():
            if part.dtype == np.float32:
                _bounded("a number in the observation", float(np.abs(part).max()))
        return seen

    def _reward(self, reward: float, terminal: bool, final: Observation | None) -> None:
        """A `final` observation marks a truncation."""
        assert self._collector and self._began is not None
        self._score += reward
        self._length += 1
        step = Step({}, np.array([reward]), np.array([terminal]), np.array([bool(final)]), final_observation=final)
        self._builder.rewarded(step, final and self.runner.value(final))
        episode = (self._score, self._length, time.monotonic() - self._began) if terminal or final else None
        self._collector.count_step(self._number, episode)


class Session:
    """Get one from `Trainer.session`. Each belongs to one game, and to one thread at a time."""

    def __init__(self, collector: SessionCollector, check: Callable[[], None], leave: Callable[[], None]) -> None:
        number, runner = collector.admit()
        self._session_state: SessionState | None = SessionState(runner, collector, number)
        self._collector, self._check, self._leave = collector, check, leave

    @property
    def learning(self) -> bool:
        """False once the run has ended. The session then still answers, with the last weights."""
        return self._collector.learning

    def process(
        self,
        observation: Any,
        reward: float = 0.0,
        terminal: bool = False,
        *,
        truncated: bool = False,
        action_mask: Any = None,
    ) -> Any:
        """Returns the next action. `reward` is for the action before, so an episode's first is ignored.

        At the end of an episode, pass `terminal`, or `truncated` for a time limit. That call returns None, and the
        next begins a new episode.
        """
        if self._session_state is None:
            raise RuntimeError("this session is closed")
        self._check()
        decision = self._session_state.answer(observation, reward, terminal, truncated, action_mask)
        action = None if decision is None else decision.action
        return int(action) if isinstance(action, np.integer) else action  # a game of its own may send it on as JSON

    def close(self) -> None:
        """An episode under way counts as truncated, and its score is not logged."""
        session_state, self._session_state = self._session_state, None
        if session_state:
            session_state.close()
            self._leave()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise BadReportError(f"{name} must be true or false, got {value!r:.40}")
    return bool(value)


def _bounded(name: str, value: float) -> float:
    if abs(value) > LARGEST:
        raise BadStepError(f"{name} is {value:g}, beyond the limit of {LARGEST:g}")
    return value
