"""Users' code that relies on Python 3.14's deferred annotations and its `forkserver` start method."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from parts import ROOT

from a3c.launch.plugins import known_settings
from game.sources.files import from_file

ANNOTATED_ENV = """
from typing import TYPE_CHECKING
from gymnasium.envs.classic_control import CartPoleEnv
if TYPE_CHECKING:
    from pathlib import Path

class Annotated(CartPoleEnv):
    level_path: Path | None

    def __init__(self, level_path: Path | None = None, render_mode: str | None = None):
        super().__init__(render_mode=render_mode)
"""
MULTIPROCESS_ENV = """
import multiprocessing
import gymnasium as gym
from gymnasium.envs.classic_control import CartPoleEnv

def get_gravity():
    return 9.8

class Plain(CartPoleEnv):
    pass

class WithChildProcess(CartPoleEnv):
    def __init__(self):
        super().__init__()
        with multiprocessing.Pool(1) as pool:
            self.gravity = pool.apply_async(get_gravity).get(60)

def make_vector_env():
    return gym.vector.AsyncVectorEnv([Plain, Plain])
"""
TRAINING_CALL = (
    "print(a3c.Trainer(Annotated, env_processes=True, threads=1, envs_per_thread=2, steps=32, xla=False).train().steps)"
)
SHORT_RUN = "--steps 32 --threads 1 --t-max 4 --xla false"


def run_script(source):
    Path("script.py").write_text(source)
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run([sys.executable, "script.py"], env=variables, capture_output=True, text=True)


def test_env_with_type_checking_annotation_passes_check_train_and_display(command):
    Path("annotated.py").write_text(ANNOTATED_ENV)
    assert "annotated.py:Annotated" in command("check annotated.py:Annotated --seconds 0.2")
    assert "Stopped by steps" in command(f"train --env annotated.py:Annotated --name run {SHORT_RUN}")
    command("display run --env annotated.py:Annotated --max-steps 3 --video episode.gif")
    assert Path("episode.gif").stat().st_size


def test_algorithm_settings_may_have_a_type_checking_annotation():
    Path("custom.py").write_text(
        "from dataclasses import dataclass\nfrom typing import ClassVar\nfrom a3c.algorithms.a3c import A3C\n"
        "@dataclass(frozen=True, kw_only=True)\n"
        "class Settings(A3C.Settings):\n    cache: ClassVar[Missing]\n    scale: float = 2.0\n"
        "class Custom(A3C):\n    Settings = Settings\n"
    )
    assert known_settings("custom.py:Custom")["scale"].default == 2.0


def test_main_script_env_with_type_checking_annotation_reaches_worker_processes():
    result = run_script(f"{ANNOTATED_ENV}\nif __name__ == '__main__':\n    import a3c\n    {TRAINING_CALL}")
    assert (result.returncode, result.stdout) == (0, "32\n"), result.stderr


def test_missing_main_guard_gives_one_error_and_no_extra_runs():
    result = run_script(f"{ANNOTATED_ENV}\nimport a3c\n{TRAINING_CALL}")
    assert result.stderr.count("Traceback") == 1
    assert result.stderr.endswith('move that code under `if __name__ == "__main__":`\n')
    assert len(list(Path("checkpoints").iterdir())) <= 1


@pytest.mark.parametrize(
    "flags",
    [
        "--env game.py:make_vector_env",
        "--env game.py:WithChildProcess --envs-per-thread 1",
        "--env game.py:WithChildProcess --envs-per-thread 1 --env-processes",
    ],
)
def test_env_file_may_start_processes(flags, command):
    Path("game.py").write_text(MULTIPROCESS_ENV)
    assert "Stopped by steps at step 32" in command(f"train {flags} {SHORT_RUN}")


def test_class_from_any_file_name_unpickles_in_a_new_process():
    path = Path("v1.2 é", "my-env.50%.py")
    path.parent.mkdir()
    path.write_text("class Env:\n    size = 7\n")
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).size)"
    pickled = pickle.dumps(from_file(f"{path}:Env"))
    assert subprocess.check_output([sys.executable, "-c", script], input=pickled, cwd=ROOT) == b"7\n"
