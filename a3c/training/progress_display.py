"""A live progress bar on a terminal or in a notebook, and plain lines anywhere else."""

import contextlib
import math
from collections import deque
from collections.abc import Iterator
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from a3c.settings.config import Config
from trainer.progress import Update
from trainer.system.output import print_message

_BAR_SECONDS, _LINE_SECONDS = 0.25, 10.0


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def format_score(score: float | None) -> str:
    return "-" if score is None else f"{score:.2f}" if 0.1 <= abs(score) < 1e6 else f"{score:.3g}"


class ProgressDisplay:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self._bar: Progress | None = None
        self._line = False  # it is drawn as one line of text, over and over

    @contextlib.contextmanager
    def shown(self, config: Config) -> Iterator[None]:
        self._config = config
        console = Console(file=self.stream, markup=False, highlight=False)
        live = console.is_jupyter or (self.stream.isatty() and not console.is_dumb_terminal)
        self._samples: deque[tuple[float, int]] = deque(maxlen=40 if live else 2)  # seconds, step
        if console.is_jupyter:  # Rich's own live display would need ipywidgets
            self._line = True
        elif live:
            columns = BarColumn(bar_width=None), TextColumn("{task.description}", markup=False)
            self._bar = Progress(*columns, console=console, auto_refresh=False, transient=True, expand=True)
            self._task = self._bar.add_task("starting", total=1)
            self._bar.start()
        try:
            yield
        finally:
            if self._line:
                print_message("", self.stream)
            if self._bar:
                with contextlib.suppress(OSError):
                    self._bar.stop()

    def update(self, update: Update) -> None:
        now, config, live = update.seconds, self._config, self._bar or self._line
        if not self._samples:  # only now has it begun: actors in other processes may have been long in coming
            self._samples.append((now, update.step))
            self._started, self._due = now, now + (_BAR_SECONDS if live else _LINE_SECONDS / 5)
        if now < self._due:
            return
        self._due = now + (_BAR_SECONDS if live else _LINE_SECONDS)
        self._samples.append((now, update.step))
        then, step_then = self._samples[0]
        speed = max(update.step - step_then, 1) / (now - then)
        done, left = 0.0, math.inf
        if config.steps:
            done, left = update.step / config.steps, (config.steps - update.step) / speed
        if config.minutes:
            spent, allowed = now - self._started, 60 * config.minutes
            done, left = max(done, spent / allowed), min(left, allowed - spent)
        text = (
            f"step {update.step:,}  {speed:,.0f} steps/s  mean score {format_score(update.mean_score)}  "
            f"{format_duration(max(left, 0))} left"
        )
        if self._bar:
            with contextlib.suppress(OSError):
                self._bar.update(self._task, completed=done, description=text, refresh=True)
        elif self._line:
            print(f"\r{'━' * round(30 * min(done, 1)):┄<30} {text:70}", end="", file=self.stream, flush=True)
        else:
            print_message(text, self.stream)
