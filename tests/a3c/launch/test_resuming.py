import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toys
from gymnasium import spaces

from a3c import Trainer, load_agent
from a3c.presets import load_preset
from trainer.errors import RunInputError
from trainer.storage.checkpoint_file import read_checkpoint

pytestmark = pytest.mark.usefixtures("agents_without_xla")


def test_a_resume_restores_everything_and_follows_the_new_budget(make_trainer, rows, caplog):
    first = make_trainer(name="run", learning_rate=0.001).train()
    before, logged, updates = read_checkpoint(first.checkpoint), rows("run"), []
    with caplog.at_level(logging.INFO):
        trainer = make_trainer(
            name="run", learning_rate=0.001, steps=1_280, threads=2, seed=None, on_update=updates.append
        )
    restored = read_checkpoint(trainer.save())
    np.testing.assert_equal(restored.arrays, before.arrays)
    assert restored.metadata["progress"] == before.metadata["progress"]
    assert trainer.config.seed == 0
    assert "steps was 320, now 1280" in caplog.text
    assert "threads was 1, now 2" in caplog.text
    assert "anneals over the new budget" in caplog.text

    second = trainer.train()
    assert updates[0].metrics["learning_rate"] == pytest.approx(0.00075)
    assert second.steps_per_second == pytest.approx(960 / second.seconds)
    assert rows("run")[: len(logged)] == logged
    assert len(rows("run")) == second.episodes > first.episodes


def test_a_finished_run_says_so_and_stays_as_it_is(make_trainer, caplog):
    first = make_trainer(name="run").train()
    again = make_trainer(name="run").train()
    assert (again.steps, again.checkpoint, again.stopped_by) == (320, first.checkpoint, "steps")
    assert "already reached its steps" in caplog.text


def test_a_run_without_a_name_is_new(make_trainer):
    make_trainer().train()
    assert make_trainer().global_t == 0


def test_fresh_keeps_the_earlier_run_under_another_name(make_trainer, rows, caplog):
    make_trainer(name="run").train()
    logged = rows("run")
    assert make_trainer("Acrobot-v1", name="run", fresh=True, steps=16).train().steps == 16
    assert "kept as 'run.old-1'" in caplog.text
    assert load_agent("run.old-1").step == 320
    assert rows("run.old-1") == logged


def test_another_environment_or_network_is_refused_by_name(make_trainer):
    make_trainer(name="run").train()
    files = {path: path.read_bytes() for path in Path().glob("*/run/*")}
    for settings, message in [
        ({"env": "CartPole-v0"}, "env was CartPole-v1, now CartPole-v0"),
        ({"lstm": True}, "lstm was false, now true"),
        ({"hidden_size": 32}, "hidden_size was null, now 32"),
        ({"env_kwargs": {"sutton_barto_reward": True}}, "env_kwargs was"),
    ]:
        with pytest.raises(RunInputError, match=message):
            make_trainer(name="run", **settings)
    assert {path: path.read_bytes() for path in Path().glob("*/run/*")} == files


def test_another_algorithm_is_refused_by_name(make_trainer):
    make_trainer(name="run").train()
    with pytest.raises(RunInputError, match="algorithm was a3c, now impala"):
        Trainer("CartPole-v1", algorithm="impala", name="run")


def test_an_edited_environment_is_refused_by_its_spaces(make_trainer, monkeypatch):
    make_trainer(toys.Constant, name="run").train()
    monkeypatch.setattr(toys.Constant, "action_space", spaces.Discrete(3))
    with pytest.raises(RunInputError, match=r"action space was Discrete\(2\), now Discrete\(3\)"):
        make_trainer(toys.Constant, name="run")


def test_a_run_keeps_its_settings_when_its_preset_changes(monkeypatch):
    def trainer(**settings):
        return Trainer("CartPole-v1", name="run", threads=1, xla=False, **settings)

    before = trainer(on_update=lambda update: True)
    before.train()
    changed = {"hidden_size": 5, "gamma": 0.5, "replays": 0, "t_max": 3, "envs_per_thread": 2, "steps": 10**7}
    changed |= {"optimizer": "adam", "learning_rate": 0.1}
    monkeypatch.setattr("a3c.launch.resolving.load_preset", lambda *names: load_preset(*names) | changed)
    assert trainer().config == before.config
    assert trainer(gamma=0.9).config == replace(before.config, gamma=0.9)
    assert trainer(minutes=1).config == replace(before.config, minutes=1, steps=None)
    assert trainer(learning_rate_position=0).config.initial_learning_rate == pytest.approx(1e-4)
    assert vars(trainer(fresh=True).config).items() >= changed.items()


def test_another_optimizer_starts_its_statistics_anew(make_trainer, caplog):
    make_trainer(name="run", replays=0).train()
    path = make_trainer(name="run", optimizer="adam", steps=336, replays=0).train().checkpoint
    assert read_checkpoint(path).arrays["optimizer/count"] == 1
    assert "statistics start anew" in caplog.text


def test_a_trainer_cannot_overwrite_what_another_has_since_done(make_trainer):
    stale = make_trainer(name="run")
    make_trainer(name="run").train()
    with pytest.raises(RunInputError, match="another trainer has changed"):
        stale.train()
    assert load_agent("run").step == 320


def test_environments_of_one_name_are_told_apart(make_trainer):
    for folder in ("v1", "v2"):
        Path(folder).mkdir()
        Path(folder, "mine.py").write_text("from toys import Constant")
    make_trainer("v1/mine.py:Constant", name="file").save()
    make_trainer(f"{Path.cwd()}/v1/mine.py:Constant", name="file").train()
    with pytest.raises(RunInputError, match=r"v1/mine\.py:Constant, now v2/mine\.py"):
        make_trainer("v2/mine.py:Constant", name="file")
    make_trainer(lambda: toys.Constant(), name="function").train()
    with pytest.raises(RunInputError, match="env made Constant, now Counter"):
        make_trainer(lambda: toys.Counter(), name="function")


def test_a_run_that_learned_nothing_gives_way_and_the_users_files_stay(make_trainer):
    make_trainer(name="run").save()
    Path("logs/run/notes.txt").write_text("mine")
    assert make_trainer("Acrobot-v1", name="run").train().steps == 320
    assert Path("logs/run/notes.txt").read_text() == "mine"
