"""Scores and films snapshots of the global network, on environments that training does not use."""

import contextlib
import itertools
import logging
import threading
from pathlib import Path
from typing import Any

from a3c.acting.model import Model
from a3c.agent.agent import Agent
from a3c.agent.episodes import play_episode
from a3c.agent.seating import seat_others
from a3c.learning.parameter_server import Evaluated, EvaluationRequest, ParameterServer
from game.source import Game
from trainer.errors import StorageError
from trainer.system.supervisor import Heartbeat

log = logging.getLogger("a3c")

_LONGEST_VIDEO = 2000  # steps


class PeriodicEvaluation:
    """Called by the actor whose update passed a multiple of `eval_every` or `video_every`. The others train on."""

    def __init__(self, model: Model, game: Game, server: ParameterServer, videos: Path) -> None:
        self._config, self._game, self._server, self._videos = model.config, game, server, videos
        if self._config.eval_every or self._config.video_every:
            self._agent = Agent(model, server.snapshot(), lambda: game)
        # The same games each time, so that snapshots are compared fairly. Training's seeds lie below 2**30.
        self._seed = 2**30 + 2**20 + (self._config.seed or 0) % 2**20
        self._busy, self._films = threading.Lock(), True
        self._own = threading.local()  # each thread keeps its environments until the run ends

    def __call__(self, due: EvaluationRequest, heartbeat: Heartbeat) -> None:
        while not self._busy.acquire(timeout=0.05):
            if not _goes_on(heartbeat):
                return
        try:
            self._agent._load(due.snapshot)
            if due.evaluation and (scores := self._play(heartbeat)):
                self._server.records.append(Evaluated(due.snapshot, scores))
            if due.video and self._films:
                self._film(due.snapshot.step, heartbeat)
        finally:
            self._busy.release()

    def _env(self, heartbeat: Heartbeat, *, render: bool) -> Any:
        envs = vars(self._own).setdefault("envs", {})
        if render not in envs:
            envs[render] = heartbeat.held.enter_context(contextlib.closing(self._game.make_env(render)))
            seat_others(envs[render], self._agent, None, greedy=False)
        return envs[render]

    def _play(self, heartbeat: Heartbeat) -> list[float] | None:
        scores, env = [], self._env(heartbeat, render=False)
        for index in range(self._config.eval_episodes):
            for moment in play_episode(self._agent, env, greedy=False, seed=self._seed + index):
                if not _goes_on(heartbeat):
                    return None
                score = moment.score
            scores.append(score)
        return scores

    def _film(self, step: int, heartbeat: Heartbeat) -> None:
        from a3c.viewer import scenes, video  # slow to import

        env = self._env(heartbeat, render=True)
        played = scenes.scenes(self._agent, env, 1, False, self._seed, _LONGEST_VIDEO, told=False)
        title, fps = f"{Path(self._config.env).name}, step {step:,}", env.metadata.get("render_fps") or 30
        try:
            self._videos.mkdir(exist_ok=True)
            shown = itertools.takewhile(lambda _: _goes_on(heartbeat), played)
            video.record(shown, title, fps, self._videos / f"step-{step:012}.mp4")
        except (scenes.DrawingError, StorageError, OSError) as error:
            self._films = False
            log.warning("no more videos are made: %s", error)


def _goes_on(heartbeat: Heartbeat) -> bool:
    heartbeat.beat()
    return not heartbeat.urgent
