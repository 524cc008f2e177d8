"""What stands behind the server: a trainer that the first game brings about, or a trained agent."""

import logging
import math
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from a3c.agent.agent import Agent
from a3c.launch.games import pulled_name
from a3c.pull.run_curve import RunCurve
from a3c.pull.session import SessionState
from a3c.pull.session_collector import SessionCollector
from a3c.settings.errors import ConfigError
from game.actions import DiscreteActions
from game.errors import BadStepError, UnusableGameError
from game.pull.declaration import Declaration
from game.pull.reports import Report
from trainer.errors import RunInputError, StorageError

log = logging.getLogger("a3c")


class Seat:
    """A conversation in the server's terms."""

    def __init__(self, session_state: SessionState) -> None:
        self._session_state = session_state

    def answer(self, report: Report) -> dict[str, Any]:
        forbids = report.action_mask is not None and not report.action_mask.all()
        if forbids and self._session_state.runner.model.interface.open_mask is None:
            raise BadStepError("this step has a mask, but the agent takes none; train it with serve --action-mask")
        decision = self._session_state.answer(*report)
        if decision is None:
            return {"action": None}
        answer = {"action": np.asarray(decision.action).tolist(), "value": decision.value}
        if isinstance(actions := self._session_state.runner.model.interface.actions, DiscreteActions):
            for name, amounts in decision.shown().items():
                rows = zip(amounts.tolist(), actions.sizes, strict=True)
                answer[name] = [None if math.isnan(x) else round(x, 4) for row, size in rows for x in row[:size]]
        return answer

    def close(self) -> None:
        self._session_state.close()


class TrainingHost:
    def __init__(self, start_run: Callable[[Declaration], SessionCollector]) -> None:
        """`start_run` is called for the first game that declares itself."""
        self._start_run = start_run
        self._collector: SessionCollector | None = None
        self._lock = threading.Lock()
        self._curve = RunCurve([])
        self.ended = False

    def seat(self, declared: Declaration) -> Seat:
        with self._lock:
            try:
                if (collector := self._collector) is None:
                    collector = self._start_run(declared)
                    config = collector.runner.model.config
                    self._curve = RunCurve([Path(config.log_dir, config.name or "").expanduser()])
                    self._collector = collector
            except (ConfigError, RunInputError, StorageError, UnusableGameError) as error:
                log.warning("cannot train on %s: %s", declared.game, error)
                raise UnusableGameError(str(error)) from error
        model = collector.runner.model
        if pulled_name(declared.game) != model.config.env:
            raise UnusableGameError(
                f"this server trains the run {model.config.name}, on another game; start another for {declared.game}"
            )
        declared.check_against(model.interface)
        collector.wait_for_learning(lambda: not self.ended)
        number, runner = collector.admit()
        return Seat(SessionState(runner, collector, number))

    def status(self) -> dict[str, Any]:
        if self._collector is None:
            return {"mode": "train", "run": None, "learning": False, "steps": 0, "episodes": 0, "mean_score": None}
        progress = self._collector.server.progress
        counts = {"steps": progress.step, "episodes": progress.episodes, "mean_score": progress.mean_score}
        learning = self._collector.learning
        return {"mode": "train", "run": self._collector.runner.model.config.name, "learning": learning, **counts}

    def curve(self) -> list[list[float]]:
        return self._curve.points()


class PlayingHost:
    def __init__(self, agent: Agent, *, greedy: bool, logs: Sequence[Path] = ()) -> None:
        """`logs` are the folders in which its run's log may be."""
        self._agent, self._greedy, self.curve = agent, greedy, RunCurve(logs).points

    def seat(self, declared: Declaration) -> Seat:
        runner = self._agent.runner
        declared.check_against(runner.model.interface)
        return Seat(SessionState(runner.clone(np.random.default_rng()), greedy=self._greedy))

    def status(self) -> dict[str, Any]:
        return {"mode": "play", "run": self._agent.config.name, "learning": False, "steps": self._agent.step}
