"""The programs in the manual run, and the runs that a release stored still open, act alike, and resume."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from parts import FIXTURES, ROOT

from a3c import Trainer, load_agent
from a3c.algorithms import ALGORITHMS
from a3c.cli import actor, check, display, evaluate, export, learner, plot, serve, sweep, train
from a3c.plots.runs import read_run
from trainer.storage.checkpoint_file import read_checkpoint

RUNS = sorted((ROOT / "tests" / "fixtures").glob("v*/*"))
SAMPLES = json.loads(FIXTURES.with_name("samples-v1.json").read_text())  # what the release drew with seed 1


def test_every_algorithm_has_a_fixture():
    assert set(ALGORITHMS) <= {folder.name for folder in RUNS}


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_an_old_run_acts_as_it_did_and_resumes_whole(folder, rows, caplog, without_xla):
    expected = json.loads((folder / "answers.json").read_text())
    agent = load_agent(folder)
    for observation, (value, action) in zip(expected["observations"], expected["answers"], strict=True):
        assert agent.value(observation) == pytest.approx(value, rel=1e-3, abs=1e-4)
        np.testing.assert_allclose(agent.act(observation, greedy=True), action, atol=1e-4)
    if folder.name in SAMPLES:
        agent.reset(seed=1)
        drawn = [agent.act(observation) for observation in expected["observations"] * 3]
        np.testing.assert_allclose(drawn, SAMPLES[folder.name], atol=1e-4)

    for place in "checkpoints", "logs":
        shutil.copytree(folder, Path(place, folder.name))
    old, logged = read_checkpoint(next(folder.glob("step-*"))), rows(folder.name)
    assert read_run(folder).curve.scores.tolist() == [float(row["score"]) for row in logged]
    trainer = Trainer(config=folder / "config.yaml", steps=agent.step + 200)
    np.testing.assert_equal(read_checkpoint(trainer.save()).arrays, old.arrays)
    assert trainer.train().steps >= agent.step + 200
    assert rows(folder.name)[: len(logged)] == logged
    assert ("refilling" in caplog.text) == (folder.name in ("pgq", "nec"))  # dqn's has its replay memory


@pytest.mark.parametrize(
    ("example", "min_score"), [("catch.py", 0.5), ("reinforce.py", 60)]
)  # random play: -0.75 and 22
def test_example_learns(example, min_score):
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, ROOT / "examples" / example], env=variables, text=True)
    assert float(output.split()[-1]) > min_score


def read_code_blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["../README", "usage", "own-game", "browser-games", "export"])
def test_program_in_the_manual_runs(page, command, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    if page == "export":
        command("export pretrained pong")
    exec("\n".join(read_code_blocks(f"docs/{page}.md", "python")), names := {})
    assert names["score"] >= 10 if page == "export" else names["trainer"].global_t >= 5000


def test_every_command_line_in_the_manual_is_parsed(command, monkeypatch):
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    scripts = "".join(block for page in pages for block in read_code_blocks(page, "sh")).replace("\\\n", " ")
    lines = [shlex.split(line, comments=True) for line in re.findall(r"^(?:python run.py|a3c) (.*)", scripts, re.M)]
    Path("logs/pole").mkdir(parents=True)
    Path("logs/pole/best.yaml").write_text(read_code_blocks("docs/settings.md", "yaml")[0])
    Path("my_algorithm.py").write_text(read_code_blocks("docs/own-algorithm.md", "python")[0])
    options = []
    for module in actor, check, display, evaluate, export, learner, plot, serve, sweep, train:
        monkeypatch.setattr(module, "run", options.append)
    for words in lines:
        command("", *words)
    assert len(options) == len(lines) >= 40
    parsed = dict(zip(map(" ".join, lines), options, strict=True))
    sarsa = {"algorithm": "sarsa", "env": "CartPole-v1", "dueling": True}
    assert train.read_options(parsed["train --algorithm sarsa --env CartPole-v1 --dueling"]) == sarsa
    lake = {"env": "FrozenLake-v1", "env_kwargs": {"is_slippery": False}, "steps": 100_000, "learning_rate": 7e-4}
    assert train.read_options(parsed["train --config logs/pole/best.yaml"]) == lake


def test_every_released_setting_is_still_a_flag(command, monkeypatch):
    released = yaml.safe_load((FIXTURES / "nec" / "config.yaml").read_text())
    released, seen = {name: value for name, value in released.items() if value not in (None, {})}, []
    monkeypatch.setattr(train, "run", lambda options: seen.append(train.read_options(options)))
    command("train", *(word for name, value in released.items() for word in (f"--{name}", value)))
    command("train --no-lstm --vtrace --target-score -1e3 --steps=1e6 --env-kwargs a=1 b=x")
    spelled = {"lstm": False, "vtrace": True, "target_score": -1000, "steps": 10**6, "env_kwargs": {"a": 1, "b": "x"}}
    assert seen == [released, spelled]
