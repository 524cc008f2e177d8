"""The commands, as a user runs them."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from parts import ROOT, frames

from trainer.storage.checkpoint_file import read_checkpoint

SMALL = "--threads 1 --envs-per-thread 4 --t-max 4 --xla false"


def python(code):
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=variables)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("--help", 0, "evaluate"),
        ("train --help", 0, "--target-score"),
        ("display --help", 0, "--video"),
        ("sweep --help", 0, "--rates"),
        ("export nothing out", 2, "no checkpoint at nothing"),
        ("train --init-from nothing", 2, "no checkpoint at nothing"),
        ("train --algorithm nec --help", 0, "--key-size"),
        ("train --algorithm dqm", 2, "did you mean dqn"),
        ("train --algorithm mine.py", 2, "name the class or function too"),
        ("train --algorithm toys.py:Walk", 2, "must be a subclass of"),
        ("train --algorithm dqn --env Pendulum-v1", 2, "dqn needs discrete actions"),
        ("trian", 2, "invalid choice"),
        ("train --thread 3", 2, "did you mean --threads"),
        ("train --threads 0", 2, "threads must be at least 1, got 0"),
        ("train --env Pnog", 2, "did you mean PongNoFrameskip-v4"),
        ("train --env Pong-v4", 2, "skips a random number of frames"),
        ("train --name ../x", 2, "plain folder name"),
        ("train --config nowhere.yaml", 2, "cannot read the config file"),
        ("evaluate nothing", 2, "no checkpoint at nothing"),
        ("evaluate toys.py", 2, "not an a3c checkpoint"),
        ("evaluate --episodes 0", 2, "episodes must be at least 1"),
        ("evaluate --env CartPole-v1", 2, "cannot play CartPole-v1"),
        ("display --video a.avi", 2, ".mp4 or .gif"),
    ],
)
def test_help_and_wrong_input_are_answered_without_tensorflow(a3c, line, status, message):
    Path("traps/tensorflow").mkdir(parents=True)
    Path("traps/tensorflow/__init__.py").write_text("raise SystemExit(99)")
    result = a3c(line, status=status, env={"PYTHONPATH": "traps"})
    assert message in (result.stderr if status else result.stdout)
    assert len(result.stderr.splitlines()) == (1 if status else 0)


def test_help_fits_two_screens_with_the_common_settings_and_their_defaults(a3c):
    text = a3c("train --help", env={"COLUMNS": "80"}).stdout
    assert len(text.splitlines()) <= 50
    flags = set(re.findall(r"--[\w-]+", text))
    assert {"--env", "--algorithm", "--steps", "--minutes", "--target-score", "--lstm", "--fresh"} <= flags
    assert "--gamma X the discount [0.98 | 0.99 | 0.99; continuous: 0.995; versus: 0.9]" in " ".join(text.split())


def test_help_lists_all_settings_of_the_algorithm_that_is_named_and_no_others(a3c):
    def listed(algorithm):
        text = a3c(f"train --algorithm {algorithm} --help", env={"COLUMNS": "200"}).stdout
        return text, {flag.replace("-", "_") for flag in re.findall(r"^  --([\w-]+)", text, re.MULTILINE)}

    text, names = listed("dqn")
    assert {"memory_size", "double_q", "clip_norm", "stall_seconds"} <= names
    assert not names & {"gae_lambda", "key_size", "loss_reduction"}
    assert "rewards in a replayed step's target [5 | 3 | 3]" in text
    assert "gamma" not in listed("cem")[1]


def test_an_absent_gpu_is_a_clear_error(a3c):
    err = a3c("train --env CartPole-v1 --device gpu", status=2, env={"CUDA_VISIBLE_DEVICES": "-1"}).stderr
    assert "sees no GPU" in err
    assert len(err.splitlines()) == 1


def test_a_day_of_train_resume_evaluate_and_display(a3c):
    first = a3c(f"train --env CartPole-v1 --seed 3 --steps 320 --lstm {SMALL} --xla true")
    assert first.stderr == ""
    assert first.stdout.startswith("Training a3c with an LSTM on CartPole-v1 until 320 steps")

    second = a3c(f"train --env CartPole-v1 --seed 3 --steps 640 --lstm --json {SMALL}")
    result = json.loads(second.stdout)
    assert set(result) == {"steps", "episodes", "mean_score", "seconds", "steps_per_second", "checkpoint", "stopped_by"}
    assert Path(result["checkpoint"]).parent.name == "CartPole-v1-a3c-seed3"
    assert "resuming from step 320" in second.stderr
    assert "steps was 320, now 640" in second.stderr

    scored = json.loads(a3c("evaluate --episodes 3 --seed 1 --json").stdout)
    assert Path(scored["checkpoint"]).samefile(result["checkpoint"])
    assert (scored["mean"], scored["std"]) == pytest.approx((np.mean(scored["scores"]), np.std(scored["scores"])))

    shown = a3c("display CartPole-v1-a3c-seed3 --seed 1")
    assert "no screen" in shown.stderr
    assert len(frames(shown.stdout.removeprefix("Wrote ").strip())) == scored["lengths"][0]


def test_a_runs_config_reproduces_it(a3c):
    first = json.loads(
        a3c(f"train --env FrozenLake-v1 --env-kwargs is_slippery=false --steps 320 --json {SMALL}").stdout
    )
    again = json.loads(a3c("train --config logs/FrozenLake-v1-a3c/config.yaml --name again --json").stdout)
    checkpoints = [read_checkpoint(Path(result["checkpoint"])) for result in (first, again)]
    assert checkpoints[1].metadata["config"]["env_kwargs"] == {"is_slippery": False}
    np.testing.assert_equal(checkpoints[0].arrays, checkpoints[1].arrays)


def test_a_checkpoint_never_runs_the_file_that_it_was_trained_on(a3c):
    Path("mine.py").write_text("from toys import Constant as Mine\nprint('chatter')\nopen('ran', 'w')")
    assert json.loads(a3c(f"train --env mine.py:Mine --steps 32 --json {SMALL}").stdout)["steps"] == 32
    Path("ran").unlink()
    for command in ("evaluate", "display"):
        assert "pass --env mine.py:Mine" in a3c(command, status=2).stderr
    assert not Path("ran").exists()
    assert a3c("evaluate --env mine.py:Mine --greedy").stdout.splitlines()[-1].startswith("mean score 5.00, std 0")


def test_the_default_is_pong_with_plain_progress_lines(a3c):
    lines = a3c("train --minutes 0.1").stdout.splitlines()
    assert "PongNoFrameskip-v4 (no sticky actions)" in lines[0]
    assert re.fullmatch(r"step [\d,]+  [\d,]+ steps/s  mean score \S+  0:00:0\d left", lines[1])
    assert lines[-2].startswith("Stopped by minutes")


def test_a_terminal_gets_a_live_bar(a3c):
    reader, terminal = pty.openpty()
    a3c.start(f"train --env CartPole-v1 --minutes 0.03 {SMALL}", stdout=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while b"Saved" not in shown:
        shown += os.read(reader, 4096)
    assert "━".encode() in shown
    assert shown.count(b"steps/s") > 2


def test_the_command_starts_without_keras_which_still_works_afterwards():
    code = """
import gc, sys
from a3c.cli.dispatch import dispatch
assert dispatch("train --env CartPole-v1 --steps 1 --xla false".split()) == 0
assert gc.isenabled() and "keras" not in sys.modules
import tensorflow as tf
assert tf.keras.optimizers.SGD(0.5).learning_rate == 0.5
"""
    result = python(code)
    assert result.returncode == 0, result.stderr


def test_the_shipped_agent_wins_at_pong(a3c):
    result = json.loads(a3c("evaluate --episodes 20 --seed 0 --json").stdout)
    assert result["mean"] >= 18
    assert Path(result["checkpoint"]).stat().st_size < 2_000_000


def test_the_shipped_agent_plays_into_a_gif(a3c):
    a3c("display --max-steps 40 --video", "my videos/a: b.gif")
    pictures = frames(Path("my videos/a: b.gif").absolute())
    assert len(pictures) == 40
    assert tuple(pictures[-1][300, 150]) == (144, 72, 17)  # Pong's court
    assert (pictures[-1] != pictures[-2]).any()


def test_importing_changes_neither_signals_nor_logging():
    code = """
import logging, signal
def state():
    return [*map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))], logging.root.level, logging.root.handlers[:]
before = state()
from a3c import *
assert state() == before and not logging.getLogger("a3c").handlers
"""
    result = python(code)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["game", "trainer"])
def test_a_file_that_hides_our_package_is_named(name):
    Path(f"{name}.py").write_text("raise SystemExit(99)")
    assert re.search(f"{name}.py hides .*rename it", python("import a3c").stderr)
