"""Curves from logs."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from a3c.plots.figures import band
from a3c.plots.groups import grouped
from a3c.plots.runs import read_runs
from trainer.storage.curve import Curve, read_curve

HEADER = "step,seconds,thread,score,length\n"


def log(name, scores=(1, 2, 3), **settings):
    folder = Path("logs", name)
    folder.mkdir(parents=True)
    (folder / "episodes.csv").write_text(HEADER + "".join(f"{10 * n},{n},0,{x},10\n" for n, x in enumerate(scores, 1)))
    (folder / "config.yaml").write_text("".join(f"{k}: {v}\n" for k, v in ({"env": "A"} | settings).items()))
    return folder


def labels(*names):
    return [group.label for group in grouped(read_runs(names, Path("logs")))]


def test_a_score_is_the_mean_of_the_last_episodes():
    curve = Curve(np.arange(4), np.arange(4) / 2, np.array([2, 4, 9, 1]))
    assert np.array(curve.smoothed(2)).tolist() == [[1, 2, 3], [0.5, 1, 1.5], [3, 6.5, 5]]
    assert np.array(curve.smoothed(20)).tolist() == [[3], [1.5], [4]]


def test_one_wild_seed_of_eight_moves_neither_the_line_nor_far_the_band():
    found = band([(np.array([0, 1]), np.full(2, y)) for y in (1, 2, 3, 4, 5, 6, 7, 8)])
    wild = band([(np.array([0, 1]), np.full(2, y)) for y in (1, 2, 3, 4, 5, 6, 7, 800)])
    assert found.mean[0] == wild.mean[0] == 4.5
    assert 2 < found.low[0] == wild.low[0] < 3.5 and 5.5 < found.high[0] < 7


def test_any_logged_quantity_is_drawn(make_trainer, command, rows, events):
    make_trainer(name="run", eval_every=100, eval_episodes=1).train()
    for name in "explained_variance", "kl", "entropy_share", "dead_units", "gradient_norm":
        (run,) = read_runs(["run"], Path("logs"), name)
        assert run.curve.scores.tolist() == [event.value for event in events("run").Scalars(name)]
    (run,) = read_runs(["run"], Path("logs"), "evaluation")
    assert run.curve.scores.tolist() == [float(row["mean"]) for row in rows("run", "evaluations.csv")] != []
    command("plot run --y loss/value --x time --out a.svg")
    assert "loss/value" in Path("a.svg").read_text()
    assert "did you mean entropy?" in command("plot run --y entropi", status=2)


def test_the_band_covers_only_what_every_seed_has_played():
    found = band([(np.array([0, 10]), np.array([0, 10])), (np.array([2, 6]), np.array([8, 0]))])
    assert [part[[0, -1]].tolist() for part in found] == [[2, 6], [5, 3], [2, 0], [8, 6]]
    assert band([(np.array([0, 1]), np.zeros(2)), (np.array([2, 3]), np.zeros(2))]) is None


def test_seeds_are_grouped_by_their_settings_and_not_by_their_names():
    log("x-1", seed=1, steps=100)
    log("x-2", seed=2, steps=200, checkpoint_seconds=5)
    log("x-3", seed=3, gamma=0.5)
    log("other", seed=1, env="B")
    assert labels("x-1", "x-2", "x-3", "other", "logs/x-1") == [
        "x (gamma 0.99, 2 seeds)",
        "x-3 (gamma 0.5)",
        "other",
    ]


def test_one_seed_with_two_budgets_is_two_settings():
    log("a", seed=1, steps=100)
    log("b", seed=1, steps=200)
    assert labels("a", "b") == ["a (steps 100)", "b (steps 200)"]


def test_a_run_that_was_set_aside_is_not_a_further_seed():
    for name in "x-1", "x-1.old-1", "x-2":
        log(name, seed=name[2])
    assert labels("x-1", "x-1.old-1", "x-2") == ["x (2 seeds)", "x-1.old-1"]
    assert len(grouped(read_runs(["x-1", "x-2"], Path("logs")), separate=True)) == 2


def test_a_resumed_run_is_one_curve_however_it_is_named(make_trainer, rows):
    make_trainer(name="run").train()
    checkpoint = make_trainer(name="run", steps=640).train().checkpoint
    (run,) = read_runs(["run", "checkpoints/run", str(checkpoint), "logs/run/"], Path("logs"))
    assert len(run.curve.steps) == len(rows("run"))
    assert run.curve.steps[0] < 320 < run.curve.steps[-1] and (np.diff(run.curve.seconds) >= 0).all()


@pytest.mark.parametrize("end", ["", "\r\n\r\n", "\r\n30,3.", "\r\n,,,,\r\n"])
def test_a_log_that_a_spreadsheet_saved_or_a_kill_cut_reads_like_a_clean_one(end):
    Path("episodes.csv").write_text('\ufeffStep, seconds,thread,score,length\r\n20,2,0,"7",1\r\n10, 1,0,5,1' + end)
    assert np.array(read_curve(Path())).tolist() == [[10, 20], [1, 2], [5, 7]]


def test_both_formats_are_drawn_and_names_stay_text(command):
    name = "_$\\bad$ <b>&猫"
    log(name, [5])
    log("s1", seed=1, gamma=0.5)
    log("s2", range(5000), seed=2, gamma=0.5)
    log("empty", [])
    assert "no episode has ended in empty" in command("plot --x time --out new/a.SVG s1 s2 empty", name)
    texts = [node.text for node in ElementTree.parse("new/a.SVG").iter("{http://www.w3.org/2000/svg}text")]
    assert {f"{name} (gamma 0.99)", "s1, s2 (gamma 0.5, 2 seeds)", "minutes of training"} <= set(texts)
    command("plot s1 s2")
    assert (np.asarray(Image.open("scores.png").convert("RGB")) == (31, 119, 180)).all(-1).any()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("goood", "did you mean good"),
        ("good --out a.jpg", "must end in .png or .svg"),
        ("good a.png", "goes after --out"),
        ("empty", "no episode has ended in empty"),
        ("bad", "line 3: expected numbers"),
        ("--log-dir nowhere", "there is no run in nowhere"),
    ],
)
def test_wrong_input_is_named(command, line, cause):
    for name, scores in {"good": [1], "empty": [], "bad": [1, "x", 2]}.items():
        log(name, scores)
    assert cause in command(f"plot {line}", status=2)
