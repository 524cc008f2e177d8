"""One update, from the rollout to the global network."""

import math
import threading

import numpy as np
import pytest
import tensorflow as tf
import toys
from parts import SMALL, build_run, collector_of, heartbeat, play

from a3c import Trainer
from a3c.acting.update_info import RolloutStats, UpdateInfo
from a3c.algorithms.samplers import Feed
from a3c.learning.replays import Replays
from trainer.compute.variables import read_variables
from trainer.rollout import Rollout
from trainer.storage.checkpoint_file import read_checkpoint


def sums(actor):
    return [total.numpy() for total in actor.accum_trainer.get_accum_grad_list()]


@pytest.mark.parametrize("lstm", [False, True])
def test_accumulated_rollouts_equal_one_gradient_over_all_of_them(make_trainer, lstm):
    make_trainer(
        loss_reduction="sum", t_max=8, lstm=lstm, name="run"
    ).train()  # so that the statistics are no longer the blank ones
    run = build_run(loss_reduction="sum", t_max=8, lstm=lstm, name="run")
    actor, collector = run.route.actors[0], collector_of(run)
    rollouts = [play(collector) for _ in range(3)]
    for rollout in rollouts:
        actor.calls.accumulate(rollout)

    stack_trajectories = tf.nest.map_structure(lambda *parts: tf.concat(parts, 1), *(r[:-1] for r in rollouts))
    state = tuple(tf.concat(parts, 0) for parts in zip(*(r.initial_state for r in rollouts), strict=True))
    with tf.GradientTape() as tape:
        loss = run.model.algorithm.loss(actor.local_network, Rollout(*stack_trajectories, state)).total
    for total, whole in zip(sums(actor), tape.gradient(loss, actor.local_network.get_vars()), strict=True):
        assert np.abs(total).max() > 0
        np.testing.assert_allclose(total, whole, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("xla", [False, True])
def test_no_update_is_lost_under_many_threads(xla):
    plain_descent = {"optimizer": "momentum", "momentum": 0, "learning_rate": 1, "clip_norm": 1e9}
    run = build_run(threads=8, steps=10**12, xla=xla, **plain_descent)
    server, bias = run.server, run.server.network.variables["heads/value/bias"]
    metrics, moments = run.route.actors[0].calls.accumulate(play(collector_of(run)))
    run.route.actors[0].accum_trainer.reset_gradients()

    def push(actor):
        total = actor.accum_trainer.get_accum_grad_list()[-1]
        for _ in range(25):
            total.assign([actor.index + 1.0])
            actor.link.update(UpdateInfo(moments, metrics, RolloutStats(actor.index, 1)), heartbeat())

    threads = [threading.Thread(target=push, args=(actor,)) for actor in run.route.actors]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert bias.numpy()[0] == -25 * sum(range(1, 9))
    assert int(server.optimizer.state()["count"]) == run.server.progress.step == 200


def test_each_thread_works_on_variables_of_its_own():
    run = build_run(threads=3)
    networks = [run.server.network, *(actor.local_network for actor in run.route.actors)]
    assert len({id(v) for network in networks for v in network.get_vars()}) == 4 * len(networks[0].get_vars())
    last = run.route.actors[2]
    _, moments = last.calls.accumulate(play(collector_of(run, 2)))
    assert [any(total.any() for total in sums(actor)) for actor in run.route.actors] == [False, False, True]
    last.calls.apply(moments, 0.1, True, True)
    biases = [float(network.variables["heads/value/bias"][0]) for network in networks]
    assert biases[0] == biases[3] != biases[1] == biases[2] == 0
    assert not any(total.any() for total in sums(last))


def test_a_nan_gradient_leaves_the_global_network_as_it_was():
    run = build_run()
    actor, server = run.route.actors[0], run.server
    before = read_variables(server.network.variables | server.optimizer.state())
    actor.accum_trainer.get_accum_grad_list()[-1].assign([np.nan])
    metrics, moments = actor.calls.accumulate(play(collector_of(run)))
    with pytest.raises(FloatingPointError, match="gradient"):
        actor.link.update(UpdateInfo(moments, metrics, RolloutStats(0, 16)), heartbeat())
    np.testing.assert_equal(read_variables(server.network.variables | server.optimizer.state()), before)
    assert run.server.progress.step == 0


def test_the_statistics_of_every_accumulated_rollout_count(make_trainer):
    updates, plain = [], {"replays": 0, "t_max": 2, "envs_per_thread": 1, "gamma": 1}
    trainer = make_trainer(lambda: toys.Counter(length=99), accumulate=3, steps=6, on_update=updates.append, **plain)
    arrays = read_checkpoint(trainer.train().checkpoint).arrays
    seen = np.array([0, 1, 2, 2, 3, 4, 4, 5, 6]) / 10  # each rollout holds the observation that follows it too
    assert arrays["network/moments/vector/mean"] == pytest.approx(seen.mean())
    assert arrays["network/moments/vector/variance"] == pytest.approx(seen.var())
    assert arrays["network/moments/return/mean"] == pytest.approx(np.mean([0, 1, 2, 3, 4, 5]))  # without the first
    assert updates[0].metrics["entropy"] == pytest.approx(math.log(2), abs=0.01)  # a mean, not a sum


def test_an_empty_replay_draw_leaves_no_gradient_behind():
    run = build_run(replays=2, accumulate=2)
    actor, rollout = run.route.actors[0], play(collector_of(run))
    draws = iter([rollout, None, None, None])
    run.model.replays[0].data.feed = lambda thread, random: Feed(print, draws.__next__)
    updates = 0
    for metrics in Replays(run.model, actor.calls, 0, None).accumulate_each(heartbeat()):
        actor.link.update(UpdateInfo(actor.calls.accumulate(rollout)[1], metrics), heartbeat())
        updates += 1
    assert updates == int(run.server.optimizer.state()["count"]) == 1
    assert not any(total.any() for total in sums(actor))


@pytest.mark.parametrize("algorithm", ["dqn", "nec"])
def test_a_rollout_that_is_only_measured_never_runs_the_optimizer(algorithm):
    run = build_run(algorithm=algorithm)
    calls, slots = run.route.actors[0].calls, {id(slot.handle) for slot in run.server.optimizer.state().values()}
    assert slots <= set(map(id, calls.apply.concrete.captured_inputs))
    assert not slots & set(map(id, calls.apply_fresh.concrete.captured_inputs))


def test_only_the_global_network_has_a_target_of_its_own():
    trainer = Trainer("CartPole-v1", algorithm="dqn", **SMALL | {"threads": 2})
    target = {id(variable.handle) for variable in trainer.global_network.target.get_vars()}
    for actor in trainer.actor_threads:
        assert target <= set(map(id, actor.calls.replays[0].concrete.captured_inputs))
        assert not target & set(map(id, actor.calls.apply.concrete.captured_inputs))
        assert not any(name.startswith("target") for name in actor.local_network.variables)
    assert not hasattr(trainer.agent.runner.network, "target")
