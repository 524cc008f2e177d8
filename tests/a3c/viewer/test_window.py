"""The window, on a real X server, with real key presses."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def screen(program, tmp_path):
    reader, writer = os.pipe()
    options = ["-displayfd", str(writer), "-screen", "0", "720x448x24", "-fbdir", str(tmp_path), "-nolisten", "tcp"]
    server = subprocess.Popen([program("Xvfb"), *options], pass_fds=[writer], stderr=subprocess.DEVNULL)
    os.close(writer)
    with os.fdopen(reader) as number:
        yield {"DISPLAY": f":{number.readline().strip()}"}
    server.terminate()
    server.wait()


def look():
    """Xvfb keeps the screen in a file, whose end is the pixels in BGRX."""
    return np.frombuffer(Path("Xvfb_screen0").read_bytes()[-720 * 448 * 4 :], np.uint8).reshape(448, 720, 4)[..., 2::-1]


def test_the_window_plays_pauses_steps_and_quits(a3c, screen, program, wait_for):
    def press(key, how="key"):
        subprocess.run([program("xdotool"), "mousemove", "100", "100", how, key], env=os.environ | screen, check=True)

    def still_picture():
        before = look()
        time.sleep(1)
        return [before] if (look() == before).all() else None

    process = a3c.start("display", env=screen)
    wait_for(lambda: tuple(look()[300, 150]) == (144, 72, 17))  # Pong's court
    first = look()
    wait_for(lambda: (look()[118:316, 430:] == (0x5E, 0xC8, 0xA0)).all(axis=2).any())  # the bar of the chosen action
    wait_for(lambda: (look() != first).any())
    press("space", "keydown")
    [paused] = wait_for(still_picture, seconds=20)
    press("space", "keyup")
    press("Right")
    wait_for(lambda: (look() != paused).any(), seconds=20)
    wait_for(still_picture, seconds=20)
    press("Right", "keydown")
    pictures = set()
    wait_for(lambda: pictures.add(hash(look().tobytes())) or len(pictures) > 8, seconds=20)
    press("Right", "keyup")
    [stepped] = wait_for(still_picture, seconds=20)
    press("space")
    wait_for(lambda: (look() != stepped).any(), seconds=20)
    press("q")
    assert "Wrote" not in a3c.finish(process, timeout=20).stdout


def test_a_game_that_cannot_draw_without_a_screen_says_what_to_do(a3c, make_trainer):
    make_trainer("InvertedPendulum-v5", name="r").save()
    said = a3c("display r", status=2, env={"MUJOCO_GL": "glfw"}).stderr
    assert "--video" in said and "MUJOCO_GL=egl" in said and "Traceback" not in said
    assert not list(Path().glob("*.mp4*"))
