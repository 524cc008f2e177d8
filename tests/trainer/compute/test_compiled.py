"""`Compiled` calls TensorFlow's runtime directly, so these pin what it relies on."""

import numpy as np
import pytest
import tensorflow as tf

from trainer.compute import compiled
from trainer.compute.compiled import Compiled


@pytest.mark.parametrize("xla", [False, True])
def test_nests_go_in_and_come_out_as_with_a_plain_call(xla):
    def function(parts, scale):
        return {"sum": parts["b"] + parts["a"], "nested": (parts["a"] * scale, ())}, scale + 1

    blank = np.zeros(2, np.float32)
    call = Compiled(function, {"b": blank, "a": blank}, np.float32(0), device="/cpu:0", xla=xla)
    results = call({"b": tf.constant([10.0, 20.0]), "a": np.array([1, 2])}, 3.0)
    plain = tf.nest.map_structure(lambda tensor: tensor.numpy().tolist(), results)
    assert plain == ({"sum": [11, 22], "nested": ([3, 6], ())}, 4)


def test_an_error_in_the_graph_is_tensorflows_usual_one():
    call = Compiled(lambda x: tf.debugging.check_numerics(x, "odd"), np.float32(0), device="/cpu:0", xla=False)
    with pytest.raises(tf.errors.InvalidArgumentError, match="odd"):
        call(np.nan)


def test_an_input_may_be_changed_once_the_call_has_returned():
    room = np.ones(4_112, np.float32)
    array = room[-room.ctypes.data % 64 // 4 :][:4_096]  # TensorFlow does not copy an array that is so aligned
    result = Compiled(lambda x: 3 * x, array, device="/cpu:0", xla=False)(array)
    array[:] = 2
    assert result.numpy().max() == 3


def test_a_graph_that_looks_too_large_for_the_memory_still_starts():
    """Its check stops it before it takes any."""

    def huge(x):
        start = tf.broadcast_to(tf.debugging.check_numerics(x, "started"), (2**20, 2**18))
        return tf.reduce_sum(tf.add_n([tf.sin(start), tf.cos(start), tf.tanh(start)]))

    with pytest.raises(tf.errors.InvalidArgumentError, match="started"):
        Compiled(huge, np.float32(0), device="/cpu:0", xla=False)(np.nan)


def test_without_the_private_interface_training_gives_the_same_weights(make_trainer, monkeypatch, caplog):
    def weights():
        compiled._way_to_call.cache_clear()
        trainer = make_trainer(steps=32)
        trainer.train()
        return trainer.global_network.get_vars()[0].numpy()

    direct = weights()
    assert not caplog.messages
    monkeypatch.setattr("trainer.compute.direct_call.pywrap_tfe", object())
    try:
        np.testing.assert_allclose(weights(), direct, atol=1e-6)
    finally:
        compiled._way_to_call.cache_clear()
    assert "lacks the quick way" in caplog.text


@pytest.mark.parametrize("xla", [False, True])
def test_off_the_host_arrays_of_every_type_cross_as_one_and_keep_their_bits(xla, monkeypatch):
    monkeypatch.setattr(compiled, "is_host", lambda device: False)
    arrays = {
        "bytes": np.array([[1, 0, 0], [0, 255, 255], [128, 127, 7]], np.uint8),  # as words: a denormal and a NaN
        "flags": np.array([True, False, True]),
        "long": np.array([-(2**40), 3]),
        "none": np.zeros((2, 0), np.float32),
        "number": np.float32(-0.5),
        "whole": np.array([[-1, 2]], np.int32),
    }

    def function(own, offset):
        return own, (own["whole"] + offset, own["number"])

    blank = tf.nest.map_structure(np.zeros_like, arrays)
    call = Compiled(function, blank, tf.TensorSpec((), tf.int32), device="/cpu:0", xla=xla, fetch=[1])
    kept, fetched = call(arrays, tf.constant(1))
    np.testing.assert_equal({name: tensor.numpy() for name, tensor in kept.items()}, arrays)
    assert [(array.tolist(), array.dtype) for array in fetched] == [([[0, 3]], np.int32), (-0.5, np.float32)]
    assert (len(call.concrete.inputs), len(call.concrete.outputs)) == (2, len(arrays) + 1)
