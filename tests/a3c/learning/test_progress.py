"""Every schedule reads the run's progress, wherever its thread runs and however the run began."""

import numpy as np
import pytest
import toys
from parts import SMALL, build_run

from a3c import Trainer
from a3c.acting.rollout_collector import RolloutCollector
from a3c.algorithms.policy import cem
from a3c.remote.wire import Wire
from trainer.progress import ProgressSnapshot


def read_progress(trainer):
    return [actor.local_network.progress.numpy().tolist() for actor in trainer.actor_threads]


def test_loss_sees_the_progress_of_its_own_run_after_fine_tuning_and_resuming(make_trainer):
    source = make_trainer(log_barrier=0.1).train().checkpoint
    trainer = make_trainer(
        init_from=str(source), log_barrier=0.1, name="run", on_update=lambda update: True, steps=10**6
    )
    step = trainer.train().steps
    assert step < 10**5 and read_progress(trainer) == [pytest.approx([step, step / 10**6], abs=16)]

    resumed = make_trainer(log_barrier=0.1, name="run", envs_per_thread=64, steps=step + 512)
    resumed.train()
    assert read_progress(resumed) == [pytest.approx([step + 512, 1])]


def test_budget_in_minutes_advances_the_fraction_in_every_thread(make_trainer):
    trainer = make_trainer("Pendulum-v1", steps=None, minutes=0.05, threads=2)
    trainer.train()
    assert all(step > 0 and 0.5 < fraction <= 1 for step, fraction in read_progress(trainer))


def test_progress_travels_with_the_weights():
    run = build_run()
    run.server.progress.add(80, [])
    wire = Wire(run.model)
    assert wire.unpack_weights(wire.pack_weights(run.server.weights())).progress == ProgressSnapshot(80, 0.25)


def test_resumed_impala_actor_does_not_restart_hold_noise(monkeypatch):
    strengths, get_strength = [], RolloutCollector._early_strength
    monkeypatch.setattr(
        RolloutCollector, "_early_strength", lambda *arguments: strengths.append(get_strength(*arguments)) or 0.0
    )
    settings = SMALL | {"algorithm": "impala", "name": "run", "hold_noise": 640}
    Trainer("CartPole-v1", **settings).train()
    assert strengths[0] == 1
    strengths.clear()
    Trainer("CartPole-v1", **settings | {"steps": 400}).train()
    assert strengths[0] == 0.5


def test_cem_noise_ends_by_mid_run_with_a_constant_learning_rate(monkeypatch):
    noises, refit = [], cem.refit
    monkeypatch.setattr(cem, "refit", lambda *arguments: noises.append(arguments[-1]) or refit(*arguments))
    settings = {"population": 2, "eval_episodes": 1, "threads": 1, "steps": 180, "weight_noise": 1, "xla": False}
    Trainer(toys.Walk, algorithm="cem", schedule="constant", **settings).train()
    assert noises[0] > 0.8 and noises[-1] == 0 and (np.diff(noises) <= 0).all()
