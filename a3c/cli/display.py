"""Watch a checkpoint play, in a window or a video. With no run yet, the shipped Pong agent plays."""

import argparse
import contextlib
import itertools
import logging
import os
import sys
from pathlib import Path

from a3c.agent.seating import seat_others
from a3c.cli.console.playing import add_playing_arguments, open_agent, open_opponent
from game.errors import UnusableGameError
from trainer.system.output import print_message
from trainer.system.signals import on_stop_signals

log = logging.getLogger("a3c")

_WITHOUT_SCREEN = (
    "Use --video FILE with a renderer that needs none: for MuJoCo, put MUJOCO_GL=egl before the command "
    "(or osmesa, with that library installed), and for other games xvfb-run"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_playing_arguments(parser, episodes=1)
    parser.add_argument("--video", type=Path, metavar="FILE", help="write an .mp4 or .gif instead of a window")


def run(options: argparse.Namespace) -> None:
    from a3c.viewer import video, window
    from a3c.viewer.scenes import DrawingError, scenes

    path = options.video and options.video.expanduser()
    if path:
        video.check_video_path(path)
    agent, _ = open_agent(options)
    has_screen = window.has_screen()
    if not path and not has_screen:
        names = (Path(f"{agent.config.name}{f'-{n}' if n else ''}.mp4") for n in itertools.count())
        path = next(name for name in names if not name.exists())
        video.check_video_path(path)
        log.info("there is no screen, so this goes into a video")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # a game that draws with pygame looks for both, noisily
    if path:
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    title = Path(options.env or agent.config.env).name
    with contextlib.closing(agent.make_env()) as env, on_stop_signals():
        seat_others(env, agent, open_opponent(options), greedy=options.greedy)
        fps = env.metadata.get("render_fps") or 30
        played = scenes(agent, env, options.episodes, options.greedy, options.seed, options.max_steps)
        if not path:
            window.show(played, title, fps)
            return
        try:
            video.record(played, title, fps, path)
        except DrawingError as error:
            if has_screen:
                raise
            sys.unraisablehook = lambda _: None  # a renderer that was half made fails again as it is freed
            raise UnusableGameError(f"there is no screen, and {error}. {_WITHOUT_SCREEN}") from error
    print_message(f"Wrote {path.absolute()}", sys.stdout)
