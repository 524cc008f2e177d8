import math

import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces

from a3c import A3CFFNetwork, A3CLSTMNetwork, Config
from a3c.acting.model import make_model
from a3c.networks import normalisation
from a3c.networks.distributions import Categorical, Gaussian, Mixed
from a3c.networks.layers import Layers
from game.interface import Interface
from game.observations import Part


def factory(shape=(3,), **settings):
    interface = Interface(spaces.Box(0, 255, shape, np.uint8), spaces.Discrete(6))
    return make_model(Config(**settings), interface, "/CPU:0").factory


@pytest.mark.parametrize(
    ("encoder", "side", "count"),
    [
        ("nips", 84, (8 * 8 * 4 + 1) * 16 + (4 * 4 * 16 + 1) * 32 + (9 * 9 * 32 + 1) * 256 + 257 * 7),
        ("nature", 84, 257 * 32 + 513 * 64 + 577 * 64 + (7 * 7 * 64 + 1) * 512 + 513 * 7),
    ],
)
def test_the_published_encoders_have_the_published_sizes(encoder, side, count):
    network = factory((side, side, 4), encoder=encoder).build()
    assert sum(math.prod(variable.shape) for variable in network.get_vars()) == count


@pytest.mark.parametrize(("encoder", "filters"), [("auto", [48, 96]), ("compact", [16, 32])])
def test_only_an_encoder_that_was_not_named_is_widened(encoder, filters):
    network = factory((42, 42, 4), encoder=encoder, widen=3).build(0)
    assert [variable.shape[-1] for variable in network.get_vars() if len(variable.shape) == 4] == filters
    assert network.single({"image0": tf.zeros((2, 42, 42, 4), tf.uint8)})["features"].shape == (2, 128)


@pytest.mark.parametrize("shape", [(7, 7), (7, 400), (8, 8), (31, 31), (32, 33, 3), (63, 64), (64, 64), (480, 640, 3)])
def test_an_encoder_is_found_for_any_image_and_sees_its_last_pixel(shape):
    plan = factory(shape)
    network, images = plan.build(0), np.zeros((1, 2, *plan.parts["image0"].shape), np.uint8)
    images[0, 1, -1, -1] = 255
    outputs, _ = network({"image0": tf.constant(images)}, ())
    assert outputs["policy"].shape == (1, 2, 6)
    assert abs(outputs["value"][0, 0] - outputs["value"][0, 1]) > 1e-7
    assert sum(math.prod(variable.shape) for variable in network.get_vars()) < 2_000_000


def test_sync_copies_weights_and_statistics_without_sharing_them():
    source, copy = factory().build(1), factory().build(2)
    assert isinstance(copy, A3CFFNetwork)
    source.moments["vector"].mean.assign([1, 2, 3])
    copy.sync_from(source)
    assert all((copy.variables[name].numpy() == v.numpy()).all() for name, v in source.variables.items())
    source.moments["vector"].mean.assign([0, 0, 0])
    assert copy.moments["vector"].mean.numpy().tolist() == [1, 2, 3]


@pytest.mark.parametrize("shared", [True, False])
def test_an_lstm_rollout_equals_its_steps_with_the_state_reset_at_endings(shared):
    network = factory(lstm=True, lstm_size=8, shared_encoder=shared).build(0)
    assert isinstance(network, A3CLSTMNetwork)
    random = np.random.default_rng(0)
    observations = random.normal(size=(5, 2, 3)).astype(np.float32)
    restarted = np.array([[0, 0], [1, 0], [0, 0], [0, 1]], bool)
    state = start = tuple(random.normal(size=part.shape).astype(np.float32) for part in network.initial_state(2))
    whole, _ = network({"vector": tf.constant(observations)}, start, tf.constant(restarted))
    for t in range(5):
        step, state = network({"vector": tf.constant(observations[t : t + 1])}, state)
        assert step["value"].numpy()[0] == pytest.approx(whole["value"].numpy()[t], abs=1e-6)
        state = tuple(part * ~restarted[min(t, 3)][:, None] for part in map(np.array, state))


def test_gradients_flow_back_through_time_but_not_across_an_ending():
    network = factory(lstm=True, lstm_size=8).build(0)
    observations = tf.fill((3, 2, 3), 0.5)
    with tf.GradientTape() as tape:
        tape.watch(observations)
        outputs, _ = network({"vector": observations}, network.initial_state(2), tf.constant([[0, 1], [0, 0]]))
        last = outputs["value"][-1]
    reach = np.abs(tape.gradient(last, observations)).sum(axis=2) > 0
    assert reach.tolist() == [[True, False], [True, True], [True, True]]


def test_running_moments_equal_those_of_all_batches():
    moments = normalisation.RunningMoments(Layers(None), "x", (2,), variance=1.0)
    batches = np.random.default_rng(0).normal(size=(4, 50, 2)).astype(np.float32) + np.arange(4.0)[:, None, None]
    for batch in batches.astype(np.float32):
        moments.merge((batch.mean(0), batch.var(0)), True)
    moments.merge((np.float32([np.nan] * 2), np.float32([np.nan] * 2)), False)
    assert moments.mean.numpy() == pytest.approx(batches.mean((0, 1)), rel=1e-5)
    assert moments.variance.numpy() == pytest.approx(batches.var((0, 1)), rel=1e-5)


def test_a_pixel_that_never_varied_does_not_blow_up():
    part = Part("image", (1, 2, 1), "uint8")
    moments = normalisation.moments_for(Layers(None), "x", part)
    moments.merge(normalisation.measure(part, tf.constant([0, 20], tf.uint8, (1, 1, 1, 2, 1)), moments), True)
    scaled = normalisation.scale(part, tf.constant([30, 20], tf.uint8, (1, 1, 2, 1)), moments)
    assert scaled.numpy().ravel() == pytest.approx([1, 0], abs=1e-3)


@pytest.mark.parametrize(("size", "stride", "width"), [(6, 4, 42), (8, 4, 21), (4, 2, 11), (3, 2, 8)])
@pytest.mark.parametrize("batch", [1, 3])
def test_a_convolution_is_the_plain_sum_over_each_window(size, stride, width, batch):
    layers = Layers(np.random.default_rng(0))
    convolve = layers.convolution("c", 3, 5, size, stride)
    x = np.random.default_rng(1).normal(size=(batch, 13, width, 3)).astype(np.float32)
    result, padded = convolve(tf.constant(x)).numpy(), np.pad(x, [(0, 0), (0, stride), (0, stride), (0, 0)])
    assert result.shape[1:3] == tuple(math.ceil((side - size) / stride) + 1 for side in (13, width))
    kernel, bias = (layers.variables[name].numpy() for name in ("c/kernel", "c/bias"))
    for row, column in np.ndindex(result.shape[1:3]):
        window = padded[:, row * stride :, column * stride :][:, :size, :size]
        np.testing.assert_allclose(result[:, row, column], np.tensordot(window, kernel, 3) + bias, atol=1e-4)


def test_choices_of_unequal_size_by_hand():
    distribution = Categorical((2, 3))
    parameters = distribution.parameters(tf.constant([math.log(3), 0, 50, 0, 0, 0]), None)
    assert float(distribution.log_probability(parameters, [0, 2])) == pytest.approx(math.log(0.75 / 3))
    entropy = -0.75 * math.log(0.75) - 0.25 * math.log(0.25) + math.log(3)
    assert float(distribution.entropy(parameters)) == pytest.approx(entropy)
    samples = distribution.sample(
        parameters, tf.cast(distribution.noise(np.random.default_rng(0), 20_000), tf.float32)
    ).numpy()
    assert np.bincount(samples[:, 0]) / 20_000 == pytest.approx([0.75, 0.25], abs=0.01)


def test_a_masked_option_has_no_probability_and_no_gradient():
    distribution, outputs = Categorical((3,)), tf.Variable([0.0, 50, 1])
    with tf.GradientTape() as tape:
        parameters = distribution.parameters(outputs, tf.constant([[True, False, True]]))
        loss = distribution.entropy(parameters) + distribution.log_probability(parameters, [0])
    assert np.exp(parameters)[0] == pytest.approx([1 / (1 + math.e), 0, math.e / (1 + math.e)])
    gradient = tape.gradient(loss, outputs).numpy()
    assert np.isfinite(gradient).all()
    assert gradient[1] == 0


def test_a_gaussian_by_hand():
    distribution = Gaussian(1)
    parameters = distribution.parameters(tf.constant([1.0, math.log(math.exp(4) - 1)]), None)  # variance 4
    density = math.exp(-0.5) / math.sqrt(2 * math.pi * 4)
    assert float(distribution.log_probability(parameters, [3.0])) == pytest.approx(math.log(density), rel=1e-4)
    assert float(distribution.entropy(parameters)) == pytest.approx(0.5 * math.log(8 * math.pi * math.e), rel=1e-4)
    samples = distribution.sample(
        parameters, tf.cast(distribution.noise(np.random.default_rng(0), 20_000), tf.float32)
    ).numpy()
    assert (samples.mean(), samples.std()) == pytest.approx((1, 2), abs=0.05)


def test_mixed_actions_by_hand():
    distribution = Mixed((2,), 1)
    outputs = tf.constant([[math.log(3), 0, 1.0, math.log(math.exp(4) - 1)]])  # chances 3 to 1; mean 1, variance 4
    parameters = distribution.parameters(outputs, None)
    density = math.exp(-0.5) / math.sqrt(2 * math.pi * 4)
    chosen = distribution.log_probability(parameters, tf.constant([[1, 3.0]]))
    assert float(chosen[0]) == pytest.approx(math.log(density / 4), 1e-4)
    entropy = -0.75 * math.log(0.75) - 0.25 * math.log(0.25) + 0.5 * math.log(8 * math.pi * math.e)
    assert float(distribution.entropy(parameters)[0]) == pytest.approx(entropy, 1e-4)
    sample = distribution.sample(parameters, (tf.constant([[[0, 2.0]]]), tf.constant([[-1.5]])))
    assert sample.numpy()[0] == pytest.approx([1, -2], abs=1e-3)
    masked = distribution.parameters(outputs, tf.constant([[[True, False]]]))
    assert float(distribution.divergence(masked, parameters)[0]) == pytest.approx(math.log(4 / 3), 1e-4)


def silu(x):
    return x / (1 + np.exp(-x))


@pytest.mark.parametrize(("depth", "activation", "function"), [(1, "tanh", np.tanh), (3, "silu", silu)])
def test_depth_activation_and_one_deviation_for_all_states(depth, activation, function):
    config = Config(depth=depth, activation=activation, deviation=0.3, normalize_observations=False)
    model = make_model(config, Interface(spaces.Box(-1, 1, (3,)), spaces.Box(-1, 1, (2,))), "/CPU:0")
    network, x = model.factory.build(0), np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
    outputs = network.single({"vector": tf.constant(x)})
    for index in range(depth):
        kernel, bias = (network.variables[f"shared/mlp/dense{index}/{name}"].numpy() for name in ("kernel", "bias"))
        x = function(x @ kernel + bias)
    np.testing.assert_allclose(outputs["features"], x, atol=1e-5)
    np.testing.assert_allclose(Gaussian(2).parameters(outputs["policy"], None)[:, 1], 0.09, rtol=1e-5)
