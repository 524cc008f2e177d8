"""The library, as a program uses it."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import toys
from parts import ROOT, build_run, frames

import a3c
from a3c import A3CTrainer, Trainer, evaluate, load_agent
from a3c.launch.checkpoint_lookup import find_snapshot
from trainer.compute.variables import read_variables


def weights(trainer):
    return read_variables(trainer.global_network.variables)


def test_every_public_name_exists():
    assert all(getattr(a3c, name).__name__ == name for name in a3c.__all__)
    assert issubclass(A3CTrainer, Trainer)


def test_a_run_ends_on_its_steps_and_logs_them(make_trainer, rows, events):
    trainer = make_trainer(toys.Constant, threads=3, accumulate=2, steps=1_000, name="run", log_info=True)
    result = trainer.train()
    assert (result.stopped_by, result.steps, trainer.global_t, result.mean_score) == ("steps", 1_024, 1_024, 5)
    assert result.steps_per_second == pytest.approx(1_024 / result.seconds)
    assert result.checkpoint.is_file()
    episodes = rows("run")
    assert list(episodes[0]) == ["step", "seconds", "thread", "score", "length"]
    assert len(episodes) == result.episodes > 190
    steps = [int(row["step"]) for row in episodes]
    assert steps == sorted(set(steps))
    assert {(row["name"], row["value"]) for row in rows("run", "info.csv")} == {("coins", "5.0"), ("'=danger", "1.0")}
    log = events("run")
    assert set(log.Tags()["scalars"]) >= {
        *("reward", "living_time", "length", "loss/policy", "loss/value", "entropy"),
        *("gradient_norm", "learning_rate", "steps_per_second", "info/coins"),
    }
    assert log.Scalars("reward")[-1].value == 5
    assert any(node.op == "MatMul" for node in log.Graph().node)


def test_the_learning_rate_falls_in_a_line(make_trainer):
    updates = []
    make_trainer(steps=64, learning_rate=0.004, on_update=updates.append).train()
    assert [update.metrics["learning_rate"] for update in updates] == pytest.approx([0.004, 0.003, 0.002, 0.001])


def test_a_run_ends_on_its_minutes_and_anneals_over_them(make_trainer):
    updates = []
    result = make_trainer(steps=None, minutes=0.02, learning_rate=0.001, on_update=updates.append).train()
    assert result.stopped_by == "minutes"
    assert result.seconds >= 1.2
    rates = [update.metrics["learning_rate"] for update in updates]
    assert rates == sorted(rates, reverse=True)
    assert rates[-1] < rates[0] / 2


def test_a_notebook_thread_trains_and_another_stops_it(make_trainer, wait_for):
    with ThreadPoolExecutor() as pool:
        trainer = pool.submit(make_trainer, steps=10**9, threads=2).result()
        future = pool.submit(trainer.train)
        wait_for(lambda: trainer.global_t > 0)
        assert load_agent(trainer.save()).step > 0
        with pytest.raises(RuntimeError, match="already training"):
            trainer.train()
        trainer.stop()
        first = future.result()
        assert first.stopped_by == "request"
        future = pool.submit(trainer.train)
        wait_for(lambda: trainer.global_t > first.steps)
        trainer.stop()
        assert future.result().steps == load_agent(trainer.config.name).step


def test_a_stop_just_before_train_is_not_lost(make_trainer):
    trainer, handler = make_trainer(steps=10**9), signal.getsignal(signal.SIGINT)
    trainer.stop()
    assert trainer.train().stopped_by == "request"
    assert signal.getsignal(signal.SIGINT) is handler


def test_two_trainers_in_one_process_do_not_disturb_each_other(make_trainer):
    alone, first, second = make_trainer(steps=2_000), make_trainer(steps=2_000), make_trainer("Pendulum-v1", lstm=True)
    alone.train()
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(Trainer.train, [first, second]))
    assert [result.steps for result in results] == [2_000, 320]
    np.testing.assert_equal(weights(first), weights(alone))


@pytest.mark.parametrize(("env", "xla"), [("CartPole-v1", None), ("ALE/Pong-v5", False)])
def test_one_thread_and_one_seed_give_identical_weights(make_trainer, env, xla):
    trainers = [make_trainer(env, seed=seed, xla=xla) for seed in (7, 7, 8)]
    for trainer in trainers:
        trainer.train()
    np.testing.assert_equal(weights(trainers[0]), weights(trainers[1]))
    assert not np.array_equal(*(weights(trainer)["heads/value/kernel"] for trainer in trainers[1:]))


def test_every_environment_gets_its_own_seed_and_is_closed(make_trainer):
    seeds, made, closed = [], [], []

    class Noting(toys.Constant):
        def __init__(self):
            super().__init__()
            made.append(id(self))

        def reset(self, *, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed)

        def close(self):
            closed.append(id(self))

    make_trainer(Noting, threads=3, steps=3_000).train()
    assert len(set(seeds) - {None}) == 12
    assert sorted(closed) == sorted(made)


def test_one_environment_is_not_shared_between_threads(make_trainer):
    env = toys.Constant()
    with pytest.raises(ValueError, match="a new environment on each call"):
        make_trainer(lambda: env, threads=2, envs_per_thread=1).train()


def test_a_slow_thread_holds_nobody_up(make_trainer):
    class SlowInOneThread(toys.Constant):
        def step(self, action):
            if threading.current_thread().name == "actor-0":
                release.wait()
            return super().step(action)

    release, threads = threading.Event(), []

    def note(update):
        threads.append(update.thread)
        if len(threads) == 30:
            release.set()
        return release.is_set()

    make_trainer(SlowInOneThread, threads=2, steps=10**9, on_update=note).train()
    assert threads[:30] == [1] * 30


@pytest.mark.parametrize("callback", ["on_episode", "on_update", "on_checkpoint"])
def test_a_callback_can_stop_the_run(make_trainer, callback):
    seen = []
    stop = {callback: lambda news: seen.append(news) or len(seen) >= 3}
    assert make_trainer(steps=10**9, checkpoint_seconds=0.05, **stop).train().stopped_by == "request"
    assert isinstance(seen[0], {"on_episode": a3c.Episode, "on_update": a3c.Update, "on_checkpoint": Path}[callback])


def test_a_failing_callback_saves_and_raises(make_trainer):
    trainer = make_trainer(steps=10**9, name="run", on_episode=lambda episode: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        trainer.train()
    assert load_agent("run").step == trainer.global_t > 0


def test_a_slow_callback_slows_the_run_instead_of_filling_memory(make_trainer):
    leads = []

    def dawdle(update):
        if len(leads) < 3:
            time.sleep(0.5)
            leads.append((trainer.global_t - update.step) // 16)  # in updates
        return len(leads) == 3

    trainer = make_trainer(toys.Constant, steps=10**9, on_update=dawdle)
    trainer.train()
    assert 0 < max(leads) < 220


def test_periodic_evaluation_is_logged_and_chooses_the_best(make_trainer, rows, events):
    make_trainer(steps=1_600, eval_every=400, eval_episodes=3, name="run", learning_rate=0.01).train()
    evaluations = [(float(row["mean"]), int(row["step"])) for row in rows("run", "evaluations.csv")]
    assert [step for _, step in evaluations] == [400, 800, 1_200, 1_600]
    assert len(events("run").Scalars("evaluation/mean")) == 4
    best = find_snapshot("run", Path("checkpoints"), best=True)
    assert (best.evaluation, best.step) == max(evaluations)


def test_evaluation_leaves_training_as_it_was(make_trainer):
    plain, evaluated = make_trainer(), make_trainer(eval_every=100, eval_episodes=1)
    plain.train()
    evaluated.train()
    np.testing.assert_equal(weights(plain), weights(evaluated))


def test_the_best_checkpoint_outlives_worse_ones_and_a_resume(make_trainer):
    class Declining(toys.Constant):
        def step(self, action):
            self.reward = next(rewards)
            return super().step(action)

    rewards = iter(range(0, -(10**6), -1))
    first = make_trainer(Declining, name="run").train()
    second = make_trainer(Declining, name="run", steps=640).train()
    assert second.mean_score < first.mean_score
    assert load_agent("checkpoints/run/best.safetensors").step == 320


def test_worker_processes_give_the_same_run(make_trainer):
    here, there = (make_trainer(toys.Recall, envs_per_thread=2, env_processes=away) for away in (False, True))
    here.train()
    there.train()
    np.testing.assert_equal(weights(here), weights(there))


def test_an_agent_is_a_copy_that_remembers_until_it_is_reset(make_trainer):
    trainer = make_trainer(lstm=True)
    before, observation = trainer.agent, np.full(4, 0.1)
    agent = load_agent(trainer.train().checkpoint)
    fresh = agent.value(observation)
    assert (before.step, agent.step) == (0, 320)
    assert fresh == agent.value(observation) == pytest.approx(trainer.agent.value(observation), rel=1e-4)
    assert agent.act(observation) in (0, 1)
    assert agent.value(observation) != fresh
    agent.reset()
    assert agent.value(observation) == fresh
    assert evaluate(agent, episodes=4, seed=1).scores == evaluate(agent, episodes=4, seed=1).scores
    with pytest.raises(ValueError, match=r"cannot play Acrobot-v1: the observation space was"):
        evaluate(agent, "Acrobot-v1")


def test_evaluation_ends_even_if_the_episode_does_not(make_trainer, caplog):
    agent = make_trainer(lambda: toys.Constant(length=np.inf)).agent
    assert evaluate(agent, episodes=1, max_steps=50).scores == [50]
    assert "cut short" in caplog.text


def test_evaluation_ends_with_a_policy_that_never_fires(make_trainer):
    trainer = make_trainer("BreakoutNoFrameskip-v4", envs_per_thread=1)
    trainer.global_network.variables["heads/policy/bias"].assign([100, 0, 0, 0])
    assert evaluate(trainer.agent, episodes=1).lengths[0] < 1_000


def test_the_trainers_agent_follows_the_weights_and_is_kept_while_they_stand(make_trainer):
    trainer = make_trainer(normalize_rewards=False)
    first, observation = trainer.agent, np.zeros(4)
    assert trainer.agent is first
    trainer.global_network.variables["heads/value/bias"].assign_add([3])
    assert trainer.agent.value(observation) == pytest.approx(first.value(observation) + 3)


def test_a_target_is_met_by_the_very_weights_that_are_saved(make_trainer):
    seen = []

    class Watching(toys.Constant):
        def reset(self, **options):
            seen.extend(variable.numpy() for variable in weights[:1])
            return super().reset(**options)

    weights = []
    trainer = make_trainer(Watching, target_score=5, steps=10**4)
    weights += trainer.global_network.get_vars()[::-1]
    result = trainer.train()
    assert (result.stopped_by, result.mean_score) == ("target_score", 5) and 40 <= result.episodes <= 48
    same = [(one == weights[0].numpy()).all() for one in seen]
    assert all(same[-20:]) and not any(same[:16])


@pytest.mark.parametrize(("schedule", "share"), [("linear", 0.75), ("cosine", 0.853553), ("constant", 1)])
def test_the_rate_follows_its_schedule(schedule, share):
    server = build_run(schedule=schedule, learning_rate=0.1, steps=400).server
    server.progress.step = 100
    assert server.learning_rate() == pytest.approx(0.1 * share)


def test_the_rate_halves_each_time_that_the_steps_grow_fourfold_past_slow_after():
    server, rates = build_run(slow_after=100, learning_rate=0.1, steps=2000).server, []
    for server.progress.step in 0, 100, 400, 1600:
        rates.append(server.learning_rate())
    assert rates == pytest.approx([0.1, 0.1 * 0.95, 0.05 * 0.8, 0.025 * 0.2])


def test_the_rate_warms_up_from_trained_weights_and_not_from_new_ones(make_trainer):
    def rates(**settings):
        updates = []
        make_trainer(learning_rate=0.004, schedule="constant", warm_up=32, on_update=updates.append, **settings).train()
        return [update.metrics["learning_rate"] for update in updates]

    assert rates(name="first", steps=48) == pytest.approx([0.004] * 3)
    assert rates(name="first", steps=112) == pytest.approx([0, 0.002, 0.004, 0.004])
    assert rates(name="second", init_from="first", steps=64) == pytest.approx([0, 0.002, 0.004, 0.004])


def test_weights_decay_until_the_step_that_is_set(make_trainer):
    still = {"clip_norm": 1e-20, "learning_rate": 0.01, "schedule": "constant"}  # so that only the decay moves them
    trainer = make_trainer(steps=96, replays=0, normalize_observations=False, weight_decay=10, decay_until=32, **still)
    before = weights(trainer)
    trainer.train()
    shares = {np.linalg.norm(weights(trainer)[name]) / np.linalg.norm(w) for name, w in before.items() if w.any()}
    assert {round(float(share), 4) for share in shares} == {0.81, 1}  # two updates of six, and not the heads


def test_a_script_gets_progress_and_videos_and_none_of_tensorflows_noise(monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    code = """if True:
        import a3c.training.progress_display
        a3c.training.progress_display._LINE_SECONDS = 0.01
        small = dict(threads=1, envs_per_thread=1, xla=False)
        a3c.A3CTrainer("CartPole-v1", name="run", steps=1100, video_every=1000, **small).train(progress=True)
    """
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True)
    assert b"steps/s  mean score" in done.stdout and not done.returncode
    assert [line for line in done.stderr.decode().splitlines() if re.match(r"[IWE]\d{4}|WARNING: All", line)] == []
    assert len(frames(Path("logs/run/videos/step-000000001008.mp4"))) >= 8
