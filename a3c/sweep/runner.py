"""Keeps the machine's cores busy with a sweep's trials."""

import contextlib
import functools
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from a3c.launch.fine_tuning import with_source
from a3c.launch.plugins import find_algorithm
from a3c.launch.run_spec import settle
from a3c.presets import load_preset
from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from a3c.settings.yaml_text import format_settings
from a3c.sweep.grid import Sweep, Trial
from a3c.sweep.outcome import Outcome, folders_of, read_outcome
from a3c.sweep.trial_process import TrialProcess
from game.errors import UnusableGameError
from trainer.errors import RunInputError
from trainer.storage.curve import EPISODES
from trainer.storage.run_folders import locked
from trainer.system.atomic import write_atomically, writing
from trainer.system.cores import usable_cores
from trainer.system.free_memory import free_bytes

log = logging.getLogger("a3c")

_POLL_SECONDS = 0.1
_TRIAL_BYTES = 2 * 2**30  # TensorFlow, the games, and a preset's replay memory
_STOP_SECONDS = 30  # in which a trial that is told to stop must have saved
_WRONG_INPUT = (ConfigError, RunInputError, UnusableGameError)


class Runner:
    def __init__(self, sweep: Sweep, parallel: int | None) -> None:
        self._sweep, self._cores = sweep, usable_cores()
        self.folder = folders_of(sweep.trials[0], sweep.name).logs
        self.parallel = min(parallel or max(free_bytes() // _TRIAL_BYTES, 1), self._cores)
        self.stopped = False
        self._running: dict[TrialProcess, Trial] = {}
        self._outcomes: dict[str, Outcome] = {}

    def stop(self) -> None:
        self.stopped = True

    def check(self) -> None:
        """Refuses a sweep in which no trial can start. If only some cannot, those are reported as failed."""
        first = None
        for trial in {repr(trial.settings | {"learning_rate": None}): trial for trial in self._sweep.trials}.values():
            try:
                if not read_outcome(trial).steps:
                    with contextlib.chdir(Path.cwd()):  # a game may go to its own folder as it is imported
                        settle(None, with_source(_with_threads(trial.settings), None, fresh=True)[0])
            except _WRONG_INPUT as error:
                first = first or error
                continue
            except Exception:  # the game's own, which its trial will report
                return
            return
        assert first
        raise first

    @contextlib.contextmanager
    def claimed(self, *, fresh: bool) -> Iterator[None]:
        if (self.folder / EPISODES).exists():
            raise RunInputError(f"{self._sweep.name!r} is the name of a run; give the sweep another")
        with locked(self.folder, f"the sweep {self._sweep.name!r} is already running"):
            with writing(self.folder):
                (self.folder / "trials").mkdir(exist_ok=True)
            for folders in map(folders_of, self._sweep.trials):
                if folders.checkpoints.exists():  # the trial of a killed sweep may still be saving
                    with contextlib.suppress(RunInputError), folders.claim(_STOP_SECONDS):
                        if fresh:
                            folders.set_aside()
            yield

    def run(self, so_far: list[Outcome], tell: Callable[[Outcome], None]) -> list[Outcome]:
        """`tell` hears of each trial that ends. Those that are finished `so_far` are not run again."""
        self._outcomes = {outcome.trial.name: outcome for outcome in so_far}
        waiting = deque(outcome for outcome in self._outcomes.values() if not outcome.finished)
        if done := len(self._outcomes) - len(waiting):
            log.info("resuming: %d of %d trials are finished", done, len(self._outcomes))
        try:
            while (waiting or self._running) and not self.stopped:
                while waiting and self._has_room(waiting[0].trial):
                    self._start(waiting.popleft())
                time.sleep(_POLL_SECONDS)
                self._collect(tell)
        finally:
            self._stop_all()
        return list(self._outcomes.values())

    def _has_room(self, trial: Trial) -> bool:
        busy = sum(map(self._cost, self._running.values()))
        return len(self._running) < self.parallel and busy + self._cost(trial) <= self._cores

    def _cost(self, trial: Trial) -> int:
        settings = _with_threads(trial.settings)
        return (
            self._cores
            if settings.get("ray") or settings.get("env_processes")
            else min(settings["threads"], self._cores)
        )

    def _start(self, before: Outcome) -> None:
        trial = before.trial
        settings: dict[str, Any] = _with_threads(trial.settings) | {"seed": trial.seed, "name": trial.name}
        folders = folders_of(trial)
        settings |= {"checkpoint_dir": str(folders.checkpoints.parent), "log_dir": str(folders.logs.parent)}
        if settings.get("minutes"):  # which would count from now
            settings["minutes"] = max(settings["minutes"] - before.seconds / 60, 1e-6)
        config = self.folder / "trials" / f"{trial.name}.yaml"
        write_atomically(config, format_settings(settings).encode())
        self._running[TrialProcess(config, self.output_of(trial))] = trial

    def output_of(self, trial: Trial) -> Path:
        return self.folder / "trials" / f"{trial.name}.log"

    def _collect(self, tell: Callable[[Outcome], None]) -> None:
        for process, trial in list(self._running.items()):
            for stall in process.stalls():
                log.warning("%s: %s", trial.name, stall)
            if process.status() is not None:
                del self._running[process]
                outcome = read_outcome(trial)
                if not outcome.finished:
                    outcome = replace(outcome, error=process.cause(), refused=process.status() == 2)
                self._outcomes[trial.name] = outcome
                tell(outcome)

    def _stop_all(self) -> None:
        for process in self._running:
            process.stop()
        deadline = time.monotonic() + _STOP_SECONDS
        for process, trial in self._running.items():
            while process.status() is None and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            process.kill()
            self._outcomes[trial.name] = read_outcome(trial)


def _with_threads(settings: dict[str, Any]) -> dict[str, Any]:
    """One, unless the user or a named preset says otherwise: whole trials side by side use the cores best."""
    threads = settings.get("threads")
    if not threads and settings.get("preset"):
        threads = _preset_threads(settings.get("algorithm", Config.algorithm), settings["preset"])
    return settings | {"threads": threads or 1}


@functools.cache  # the runner asks on every poll
def _preset_threads(algorithm: str, preset: str) -> int | None:
    try:
        return load_preset(algorithm, preset, find_algorithm(algorithm)).get("threads")
    except ConfigError:  # the trial will report it
        return None
