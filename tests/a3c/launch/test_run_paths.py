"""Runs that are named by a path, renamed or moved."""

import contextlib
import shutil
from pathlib import Path

import pytest

from a3c.launch.checkpoint_lookup import find_snapshot
from a3c.plots.runs import read_runs
from trainer.errors import RunInputError


def test_a_path_means_that_path_and_not_the_run_of_its_name_here(make_trainer, monkeypatch):
    for project, steps, places in ("a", 160, {"log_dir": "out/logs", "checkpoint_dir": "saved"}), ("b", 320, {}):
        Path(project).mkdir()
        with contextlib.chdir(project):
            make_trainer(name="r", steps=steps, **places).train()
    monkeypatch.chdir("b")
    assert find_snapshot("../a/out/logs/r", Path("checkpoints"), best=False).step == 160
    assert find_snapshot("logs/r", Path("checkpoints"), best=False).step == 320
    assert read_runs(["../a/saved/r"], Path("logs"))[0].settings["steps"] == 160
    Path("../a/saved").rename("../a/gone")
    with pytest.raises(RunInputError, match=r"is a log, and there is no checkpoint of its run at .*a/saved/r"):
        find_snapshot("../a/out/logs/r", Path("checkpoints"), best=False)
    shutil.rmtree("../a/out")
    with pytest.raises(RunInputError, match="there is no log at"):
        read_runs(["../a/gone/r"], Path("logs"))


def test_a_renamed_run_resumes_with_its_log_and_its_old_name_says_where_it_is(make_trainer, rows):
    make_trainer(name="old").train()
    before = rows("old")
    Path("checkpoints").rename("kept")
    with pytest.raises(RunInputError, match=r"have been moved to .*--checkpoint-dir .*kept"):
        make_trainer(name="old")
    Path("kept/old").rename("checkpoints/new")
    with pytest.raises(RunInputError, match="resume it with --name new"):
        make_trainer(name="old")
    Path("logs/new").mkdir()
    Path("logs/new/episodes.csv").write_text(other := "step,seconds,thread,score,length\n900,1,0,1,1\n")
    trainer = make_trainer(name="new", steps=640)
    assert trainer.global_t == 320
    assert trainer.train().episodes == len(rows("new")) > len(before) > 0
    assert rows("new")[: len(before)] == before == rows("old")
    assert Path("logs/new.old-1/episodes.csv").read_text() == other
    assert make_trainer(name="old").global_t == 0  # the name is free again


def test_a_folder_that_is_renamed_during_training_is_made_anew(make_trainer, caplog):
    def rename(update):
        if not Path("moved").exists():
            Path("checkpoints/run").rename("moved")

    result = make_trainer(name="run", on_update=rename, steps=4000).train()
    assert find_snapshot("run", Path("checkpoints"), best=False).step == result.steps == 4000
    assert "has been moved or deleted" in caplog.text
