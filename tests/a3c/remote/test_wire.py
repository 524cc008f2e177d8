"""What actors send, and what a learner makes of it."""

import numpy as np
import pytest
import tensorflow as tf
from parts import build_run, collector_of, heartbeat

from a3c.acting.trajectory_actor import RolloutMessage
from a3c.acting.update_info import UpdateInfo
from a3c.acting.weights import compile_load
from a3c.learning.compiled_calls import compile_apply_sent, ready_sending_calls
from a3c.remote.wire import Wire
from trainer.compute.variables import read_variables
from trainer.system.supervisor import Supervisor
from trainer.transport.messages import BadMessageError, pack, unpack


def play(run):
    collector = collector_of(run)
    return RolloutMessage(collector.next_rollout(heartbeat()), collector.take_stats(), 3)


@pytest.fixture(scope="module")
def pong(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wire")
    places = {"checkpoint_dir": folder / "checkpoints", "log_dir": folder / "logs"}
    short = {"env_kwargs": {"max_num_frames_per_episode": 100}, "t_max": 30}
    run = build_run("PongNoFrameskip-v4", envs_per_thread=2, lstm=True, **short, **places)
    return Wire(run.model, "ours"), play(run)


def test_a_rollout_arrives_exactly_in_a_fraction_of_its_size(pong):
    wire, played = pong
    assert played.stats.endings
    message = wire.pack_played(played)
    arrived = wire.unpack_played(message)
    np.testing.assert_equal(arrived.rollout, played.rollout)
    assert (arrived.stats, arrived.version) == (played.stats, 3)
    stacks = played.rollout.observations["image0"]
    assert unpack(message, 10**7).arrays["observations/image0"].nbytes < stacks.nbytes / 3
    assert len(message) < stacks.nbytes / 20


@pytest.mark.parametrize("algorithm", ["sarsa", "dqn"])
def test_a_rollouts_extras_arrive_too(algorithm, monkeypatch):
    run = build_run(algorithm=algorithm, env_kwargs={"max_episode_steps": 3})
    monkeypatch.setattr(run.model.algorithm.policy, "valid", lambda policies, actions: True)
    wire, played = Wire(run.model), play(run)
    assert any(extra.any() for extra in played.rollout.extras.values())
    np.testing.assert_equal(wire.unpack_played(wire.pack_played(played)).rollout, played.rollout)


def set_ending(**fields):
    return lambda header, arrays: header["tally"]["endings"][0].update(fields)


def set_array(name, change):
    return lambda header, arrays: arrays.update({name: change(arrays[name])})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda header, arrays: header.update(run="theirs"), "another run"),
        (lambda header, arrays: header.update(version="3"), "whole number"),
        (lambda header, arrays: header.pop("tally"), "malformed"),
        (lambda header, arrays: arrays.pop("rewards"), "other arrays"),
        (lambda header, arrays: arrays.pop("observations/image0/sent"), "no frames"),
        (set_array("rewards", lambda x: x[1:]), "rewards is not float32 of shape"),
        (set_array("rewards", lambda x: x * np.nan), "rewards holds NaN"),
        (set_array("past_returns", lambda x: x + 1e30), "past_returns holds a number beyond"),
        (set_array("observations/image0", lambda x: x.astype("int16")), "image0 is not uint8"),
        (set_array("actions", lambda x: x + 6), "cannot have come from its policy"),
        (set_array("policies", lambda x: x + 9), "cannot have come from its policy"),
        (set_ending(moves=61), "within its steps"),
        (set_ending(score="21"), "not finite"),
        (set_ending(score=1e308), "not finite"),
        (set_ending(info=[]), "malformed"),
        (set_ending(info={"\ud800": 1.0}), "malformed"),
    ],
)
def test_a_spoiled_rollout_is_refused(pong, spoil, cause):
    wire, played = pong
    header, arrays = unpack(wire.pack_played(played), 10**7)
    spoil(header, arrays)
    with pytest.raises(BadMessageError, match=cause):
        wire.unpack_played(pack(header, arrays, compress=False))


@pytest.mark.parametrize("xla", [False, True])
def test_sent_gradients_make_the_update_that_a_thread_would(xla):
    near, far = (build_run(envs_per_thread=2, clip_norm=0.01, xla=xla) for _ in range(2))
    played, thread = play(near), near.route.actors[0]
    metrics, moments = thread.calls.accumulate(played.rollout)
    thread.link.update(UpdateInfo(moments, metrics, played.stats), heartbeat())

    model, server = far.model, far.server
    wire, (worker,) = Wire(model), ready_sending_calls(model, 1)
    compile_load(worker.network, model.factory.device)(wire.unpack_weights(wire.pack_weights(server.weights())).values)
    metrics, moments = worker.accumulate(played.rollout)
    message = wire.pack_gradients(*worker.apply(), UpdateInfo(moments, metrics, played.stats))
    gradients, norm, info = wire.unpack_gradients(message)
    assert float(tf.linalg.global_norm(gradients)) == pytest.approx(0.01) and norm > 0.01
    apply = compile_apply_sent(model, server.network, server.optimizer)
    server.update(lambda *rest: apply(gradients, norm, *rest), info, heartbeat())
    assert server.progress.step == near.server.progress.step == 8
    for name, expected in read_variables(near.server.network.variables).items():
        np.testing.assert_allclose(server.network.variables[name], expected, atol=1e-6)


def test_weights_that_were_read_stay_as_they_were():
    run = build_run(xla=True)
    weights, before = run.server.weights(), read_variables(run.server.network.variables)
    run.train(Supervisor(30), id)
    np.testing.assert_equal({name: value.numpy() for name, value in weights.values.items()}, before)
    assert run.server.weights().version > weights.version
