"""Draws a scene: the game on the left; the score, the policy and the value on the right."""

from collections import deque

import numpy as np
import pygame

from a3c.viewer.scenes import Bar, Scene

SIZE = (720, 448)

_GAME = pygame.Rect(14, 14, 400, 420)
_BARS = pygame.Rect(430, 118, 276, 198)
_VALUES = pygame.Rect(430, 344, 276, 70)
_BACKGROUND, _WELL, _TEXT, _DIM, _ACCENT = "#14171c", "#232830", "#e8eaed", "#8b94a1", "#5ec8a0"


class Panel:
    def __init__(self, title: str) -> None:
        pygame.font.init()
        self._fonts = {size: pygame.font.Font(None, size) for size in (16, 20, 44)}
        self._title = title
        self._surface = pygame.Surface(SIZE)
        self._values: deque[float] = deque(maxlen=_VALUES.width // 2)
        self._scene: Scene | None = None

    def draw(self, scene: Scene, footer: str = "") -> pygame.Surface:
        if scene is not self._scene:
            if scene.length == 1:
                self._values.clear()
            self._values.append(scene.value)
            self._scene = scene
        self._surface.fill(_BACKGROUND)
        self._draw_game(scene.picture)
        self._write(self._title, 20, _TEXT, topleft=(_BARS.left, 14))
        self._write(f"score {scene.score:.6g}", 44, _TEXT, topleft=(_BARS.left, 38))
        self._write(f"episode {scene.episode}, step {scene.length}", 20, _DIM, topleft=(_BARS.left, 74))
        self._write(scene.heading, 20, _DIM, bottomleft=(_BARS.left, _BARS.top - 4))
        self._draw_bars(scene.bars)
        self._write(f"value {scene.value:.3g}", 20, _DIM, bottomleft=(_VALUES.left, _VALUES.top - 4))
        self._draw_values()
        self._write(footer, 16, _DIM, topleft=(_VALUES.left, _VALUES.bottom + 9))
        return self._surface

    def _write(self, text: str, size: int, colour: str, **place: tuple[int, int]) -> None:
        letters = self._fonts[size].render(text, True, colour)
        self._surface.blit(letters, letters.get_rect(**place))

    def _draw_game(self, picture: np.ndarray | None) -> None:
        if picture is None:
            self._write("this environment draws no picture", 20, _DIM, center=_GAME.center)
            return
        image = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        place = image.get_rect().fit(_GAME)
        resize = pygame.transform.scale if place.width >= image.width else pygame.transform.smoothscale
        self._surface.blit(resize(image, place.size), place)

    def _draw_bars(self, bars: list[Bar]) -> None:
        pitch = min(28, _BARS.height // len(bars))
        for index, bar in enumerate(bars):
            well = pygame.Rect(_BARS.left + 106, _BARS.top + index * pitch, _BARS.width - 144, pitch - 3)
            self._surface.fill(_WELL, well)
            self._surface.fill(_ACCENT if bar.chosen else _DIM, (*well.topleft, well.width * bar.fill, well.height))
            self._write(bar.label[:16], 16, _TEXT, midleft=(_BARS.left, well.centery))
            self._write(bar.text, 16, _TEXT, midright=(_BARS.right, well.centery))

    def _draw_values(self) -> None:
        self._surface.fill(_WELL, _VALUES)
        low, high = min(self._values), max(self._values)
        heights = [(value - low) / (high - low) if high > low else 0.5 for value in self._values]
        points = [(_VALUES.left + 2 * x, _VALUES.bottom - 4 - y * (_VALUES.height - 8)) for x, y in enumerate(heights)]
        if len(points) > 1:
            pygame.draw.aalines(self._surface, _ACCENT, False, points)
        self._write(f"{high:.3g}", 16, _DIM, topright=_VALUES.topright)
        self._write(f"{low:.3g}", 16, _DIM, bottomright=_VALUES.bottomright)
