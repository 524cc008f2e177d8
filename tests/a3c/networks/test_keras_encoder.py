"""A user's Keras layers as the encoder."""

import keras
import numpy as np
import pytest

from a3c import load_agent
from a3c.networks.keras_encoder import KerasEncoder
from trainer.storage.checkpoint_file import read_checkpoint

pytestmark = pytest.mark.usefixtures("agents_without_xla")

pytestmark = pytest.mark.usefixtures("scoped_ops")


def test_a_keras_encoder_is_trained_and_loaded_again(make_trainer):
    encoder = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="relu")])
    trainer = make_trainer(encoder=encoder, threads=2)
    agent, observation = load_agent(trainer.train().checkpoint), np.full(4, 0.1)
    assert agent.value(observation) == pytest.approx(trainer.agent.value(observation), rel=1e-4)
    trained = trainer.global_network.variables["policy/custom/0"].numpy()
    assert trained.shape == (4, 8)
    assert not np.allclose(trained, encoder.get_weights()[0])


def test_an_encoder_with_its_own_code_must_be_passed_again(make_trainer):
    def encoder():
        return keras.Sequential([keras.layers.Lambda(lambda x: x * 2), keras.layers.Dense(8)])

    trainer = make_trainer(encoder=encoder)
    path = trainer.train().checkpoint
    assert read_checkpoint(path).metadata["encoder"] is None
    with pytest.raises(ValueError, match=r"load_agent\(path, encoder="):
        load_agent(path)
    value = load_agent(path, encoder=encoder).value(np.ones(4))
    assert value == pytest.approx(trainer.agent.value(np.ones(4)), rel=1e-4)
    with pytest.raises(ValueError, match="does not fit"):
        load_agent(path, encoder=keras.layers.Dense(3))


class Noisy(keras.Layer):
    def call(self, x, training=False):
        return x + 1 if training else x


@pytest.mark.parametrize("layer", [keras.layers.BatchNormalization, lambda: keras.layers.Dropout(0.01), Noisy])
def test_a_layer_with_a_training_mode_is_refused(make_trainer, layer):
    with pytest.raises(ValueError, match=r"such as batch normalisation or dropout.*use LayerNormalization"):
        make_trainer(encoder=keras.Sequential([keras.layers.Dense(8), layer()]))


def test_batch_normalisation_that_is_frozen_on_purpose_is_taken(make_trainer, caplog):
    layers = [keras.layers.Lambda(lambda x: keras.ops.sqrt(x - 0.5)), keras.layers.BatchNormalization(trainable=False)]
    assert make_trainer(encoder=keras.Sequential(layers)).config.encoder == "custom"  # NaN on the probe is no reason
    assert not caplog.messages


def test_a_stored_run_with_batch_normalisation_goes_on_with_a_warning(make_trainer, monkeypatch, caplog):
    def encoder():
        return keras.Sequential([keras.layers.Dense(8), keras.layers.BatchNormalization()])

    with monkeypatch.context() as released:  # which took such layers
        released.setattr(KerasEncoder, "check_trainable", lambda *_, **__: None)
        make_trainer(encoder=encoder, name="run").train()
    assert load_agent("run").step == 320
    assert make_trainer(encoder=encoder, name="run", steps=640).train().steps == 640
    assert "they stay frozen" in caplog.text
