"""Plays scenes in a window."""

import math
import os
import sys
import time
from collections.abc import Iterator

import pygame

from a3c.viewer.panel import SIZE, Panel
from a3c.viewer.scenes import Scene

_KEYS = "space: pause    right arrow: step    q: quit"
_STEP_KEYS = pygame.K_RIGHT, pygame.K_n
_HOLD_SECONDS = 0.3  # after which a held key goes on stepping


def has_screen() -> bool:
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & {k for k, v in os.environ.items() if v}:
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in ("dummy", "offscreen")


def show(scenes: Iterator[Scene], title: str, fps: float) -> None:
    """Returns when the scenes end or the user quits."""
    panel, clock = Panel(title), pygame.time.Clock()
    pygame.display.init()
    window = pygame.Window(f"a3c: {title}", SIZE)  # not `display.set_mode`, which a pygame game may call too
    # Not pygame's own repeating of keys: its timer may send one more press after the key was let go.
    paused, repeat_from, scene = False, math.inf, next(scenes, None)
    try:
        while scene is not None:
            window.get_surface().blit(panel.draw(scene, _KEYS.replace("pause", "play") if paused else _KEYS), (0, 0))
            window.flip()
            clock.tick(15 if paused else fps)
            stepped = False
            for event in pygame.event.get():
                key = event.key if event.type == pygame.KEYDOWN else None
                if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or key in (pygame.K_q, pygame.K_ESCAPE):
                    return
                if key == pygame.K_SPACE:
                    paused = not paused
                elif key in _STEP_KEYS:
                    paused, stepped, repeat_from = True, True, time.monotonic() + _HOLD_SECONDS
                elif event.type == pygame.KEYUP and event.key in _STEP_KEYS:
                    repeat_from = math.inf
            if stepped or not paused or time.monotonic() >= repeat_from:
                scene = next(scenes, None)
    finally:
        window.destroy()
