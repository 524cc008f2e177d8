"""Watches a run, and says once what to try if it is not learning."""

import statistics
from array import array
from collections import defaultdict, deque
from functools import partial

import numpy as np

from a3c.settings.config import Config
from trainer.progress import RECENT_EPISODES, Episode, Update
from trainer.schedules import Budget

_LONG_EPISODE = 2500  # steps. Few games' time limits are longer
_EARLIEST, _LATEST = 15_000, 500_000  # the steps between which a run is judged, once half of it is spent
_LATEST_ALIKE = 100_000  # a run whose scores are all alike
_COLLAPSED, _UNEXPLAINED = 0.02, 0.1  # an entropy share, and an explained variance


class Hints:
    """A run's first episodes stand for random play, so one that began with trained weights is not judged by scores."""

    def __init__(self, config: Config, step: int, episodes: int) -> None:
        self._config, self._first_step = config, step
        self._watching = not episodes
        self._untrained = not step and not config.init_from
        self._threads: set[int] = set()
        self._scores = array("d")
        self._metrics: dict[str, deque[float]] = defaultdict(partial(deque, maxlen=9))
        self._judged_at = 0

    def __call__(self, news: Episode | Update) -> str | None:
        if not self._watching:
            return None
        if isinstance(news, Episode):
            self._scores.append(news.score)
            return None
        for name in news.metrics.keys() & {"entropy_share", "explained_variance"}:
            self._metrics[name].append(news.metrics[name])
        if self._scores:
            self._watching = self._untrained
            hint = self._judge(news) if self._untrained else None
        else:
            hint = self._no_episode(news)
        self._watching &= hint is None
        return hint

    def _no_episode(self, update: Update) -> str | None:
        self._threads.add(update.thread)
        config, played = self._config, update.step - self._first_step
        each = played // (len(self._threads) * config.envs_per_thread)
        last = config.steps is not None and update.step >= config.steps >= _EARLIEST
        if each < (_LONG_EPISODE // 5 if last else _LONG_EPISODE) or (last and config.preset == "atari"):
            return None
        return (
            f"no episode has ended in {each:,} steps of each environment, so there is no score yet. If the game never "
            "ends, give it a time limit: --wrappers gymnasium.wrappers:TimeLimit max_episode_steps=1000"
        )

    def _judge(self, update: Update) -> str | None:
        config, scores = self._config, self._scores
        half = Budget(config.steps, config.minutes and 60 * config.minutes).spent(update.step, update.seconds) >= 0.5
        if update.step < max(_EARLIEST, self._judged_at) or len(scores) < 2 * RECENT_EPISODES:
            return None
        if (half or update.step >= _LATEST_ALIKE) and min(scores) == max(scores):
            return (
                f"every episode has scored {scores[0]:g}, so there is nothing to learn from yet. To explore further, "
                f"try --hold-noise {(config.steps or 10**6) // 2} or --bonus cts; or let the game reward progress"
            )
        self._judged_at = update.step + _EARLIEST // 5
        if not (half or update.step >= _LATEST) or len(scores) < 5 * RECENT_EPISODES:
            return None
        self._watching = False
        tame = np.clip(scores, *np.percentile(scores, [0.5, 99.5]))  # one wild score would hide any gain
        first, last = tame[: min(max(len(tame) // 20, RECENT_EPISODES), 1000)], tame[-len(tame) // 4 :]
        if last.mean() - first.mean() > 2 * np.sqrt(first.var() / len(first) + last.var() / len(last)):
            return None
        return f"the score is no better than that of random play{self._cause()}"

    def _cause(self) -> str:
        seen = {name: statistics.median(values) for name, values in self._metrics.items()}
        slower = f"--learning-rate {self._config.initial_learning_rate / 3:.1g}"
        if seen.get("entropy_share", 1) < _COLLAPSED:
            beta = max(10 * getattr(self._config, "entropy_beta", 0), 0.05)
            return f", and the policy has collapsed: it no longer explores. Try --entropy-beta {beta:g} or {slower}"
        if seen.get("explained_variance", 1) < _UNEXPLAINED:
            return (
                ", and the critic explains nothing: the observations do not predict the rewards. "
                "If the game hides what matters, try --frame-stack 4 or --lstm"
            )
        return f". Try --lstm if the game hides what matters, --gamma 0.999 if its rewards come late, or else {slower}"
