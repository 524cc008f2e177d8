"""What crosses to a device apart from the host. The first CPU plays that part here."""

from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
import toys
from gymnasium import spaces

from a3c.acting.model import Model
from a3c.learning import server_link
from trainer.compute import compiled, direct_call
from trainer.compute.variables import read_variables

PONG = {"env": "ALE/Pong-v5", "envs_per_thread": 3, "t_max": 4, "steps": 60, "schedule": "constant"}


def set_apart(monkeypatch):
    for module in compiled, server_link:
        monkeypatch.setattr(module, "is_host", lambda device: False)


def pictures_and_numbers():
    space = spaces.Dict(picture=spaces.Box(0, 255, (9, 9, 1), np.uint8), numbers=spaces.Box(-1, 1, (3,)), seed=0)
    return toys.Match(space, [space.sample() for _ in range(2)])


@pytest.mark.parametrize(
    "settings", [PONG, {"env": pictures_and_numbers, "lstm": True, "replays": 2, "steps": 64, "schedule": "constant"}]
)
def test_packed_and_resident_rollouts_teach_what_those_on_the_host_do(settings, make_trainer, monkeypatch):
    def weights():
        trainer = make_trainer(**settings)
        trainer.train()
        return trainer.actor_threads[0].calls.resident, read_variables(trainer.global_network.variables)

    with monkeypatch.context() as patch:
        patch.setattr(Model, "keeps_rollouts_resident", False)
        absent, plain = weights()
    set_apart(monkeypatch)
    resident, packed = weights()
    assert resident and not absent and plain["heads/value/bias"].any()
    for name, expected in plain.items():
        np.testing.assert_allclose(packed[name], expected, rtol=1e-4, atol=1e-5, err_msg=name)


def test_an_action_takes_one_copy_each_way_and_a_replay_takes_no_frames(make_trainer, monkeypatch):
    set_apart(monkeypatch)
    trainer, calls, uploads, downloads = make_trainer(**PONG), Counter(), Counter(), Counter()
    original, to_array = direct_call.DirectCall.__call__, np.array

    def noting(call, values, *rest):
        noting.name = call._name.split("_")[3]
        calls[noting.name] += 1
        uploads[noting.name] += sum(not tf.is_tensor(value) for value in values)
        return original(call, values, *rest)

    def fetching(value, *rest, **options):
        if tf.is_tensor(value):
            downloads[noting.name] += 1
        return to_array(value, *rest, **options)

    monkeypatch.setattr(direct_call.DirectCall, "__call__", noting)
    monkeypatch.setattr(np, "array", fetching)
    trainer.train()
    assert calls["act"] == uploads["act"] == downloads["act"] >= 20
    assert calls["finish"] == uploads["finish"] == 5
    assert calls["accumulate"] == downloads["accumulate"] == calls["finish"] + calls["mix"] == 25
    assert uploads["accumulate"] == uploads["mix"] == downloads["mix"] == downloads["apply"] == 0
    assert uploads["apply"] < calls["apply"]  # only those of the first sync
