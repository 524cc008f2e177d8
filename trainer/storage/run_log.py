"""What a run writes to its log folder, and how often."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, pstdev

from trainer.progress import Episode, Update, means
from trainer.storage.csv_log import CsvLog
from trainer.storage.curve import EPISODES, EVALUATIONS
from trainer.storage.event_log import EventLog

# TensorBoard gets one mean for a flush with more episodes than this; episodes.csv always gets every one.
_SEPARATE_EPISODES = 50


class RunLog:
    """Collects records and writes them on `flush`. Opening it drops what was logged after `step`."""

    def __init__(self, folder: Path, step: int, seconds: float, *, log_info: bool) -> None:
        self.events = EventLog(folder, step)
        self._episodes_csv = CsvLog(folder / EPISODES, ("step", "seconds", "thread", "score", "length"), step)
        self._episodes_csv.append([])
        self._info_csv = CsvLog(folder / "info.csv", ("step", "name", "value"), step)
        self._evaluations_csv = CsvLog(folder / EVALUATIONS, ("step", "seconds", "mean", "std"), step)
        self._log_info = log_info
        self._episodes: list[Episode] = []
        self._updates: list[Update] = []
        self._flushed = step, seconds

    def add(self, record: Episode | Update) -> None:
        if isinstance(record, Episode):
            self._episodes.append(record)
        else:
            self._updates.append(record)

    def add_evaluation(self, step: int, seconds: float, scores: Sequence[float]) -> None:
        self._evaluations_csv.append([(step, round(seconds, 3), fmean(scores), pstdev(scores))])
        self.events.scalars(step, {"evaluation/mean": fmean(scores), "evaluation/std": pstdev(scores)})

    def flush(self) -> None:
        episodes, updates, self._episodes, self._updates = self._episodes, self._updates, [], []
        if episodes:
            self._write_episodes(episodes)
        if updates:
            (step, seconds), last = self._flushed, updates[-1]
            speed = (last.step - step) / max(last.seconds - seconds, 1e-9)
            self.events.scalars(last.step, means(u.metrics for u in updates) | {"steps_per_second": speed})
            self._flushed = last.step, last.seconds
        for table in self._episodes_csv, self._info_csv, self._evaluations_csv:
            table.catch_up()
        self.events.flush()

    def close(self) -> None:
        self.events.close()

    def _write_episodes(self, episodes: list[Episode]) -> None:
        self._episodes_csv.append((e.step, round(e.seconds, 3), e.thread, e.score, e.length) for e in episodes)
        if self._log_info:
            self._info_csv.append((e.step, name, value) for e in episodes for name, value in e.info.items())
        for group in [episodes] if len(episodes) > _SEPARATE_EPISODES else [[episode] for episode in episodes]:
            self.events.scalars(group[-1].step, means(map(self._scalars, group)))

    def _scalars(self, episode: Episode) -> dict[str, float]:
        info = {f"info/{name}": value for name, value in episode.info.items()} if self._log_info else {}
        return {"reward": episode.score, "living_time": episode.living_time, "length": episode.length, **info}
