"""Neither the units of a game nor a glitch in it keep it from being learned."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
import toys
from gymnasium import spaces

from a3c import A3CTrainer, evaluate
from a3c.networks import normalisation
from a3c.networks.layers import Layers
from game.interface import Interface


def scaler(space, batches):
    """Measures batches [N, ...] in turn."""
    (part,) = Interface(space, spaces.Discrete(2)).parts.values()
    moments = normalisation.moments_for(Layers(None), "x", part)
    for batch in batches:
        moments.merge(
            normalisation.measure(part, tf.constant(batch, tf.float32, (1, len(batch), *part.shape)), moments), True
        )
    return lambda x: normalisation.scale(part, tf.constant(x, tf.float32, (len(x), *part.shape)), moments, True).numpy()


def unbounded(*shape):
    return spaces.Box(-np.inf, np.inf, shape)


@pytest.mark.parametrize("shape", [(8,), (9, 8), (2, 9, 8)])
def test_each_number_may_have_its_own_unit(shape):
    random = np.random.default_rng(0)
    batches, units = random.normal(3, 1, (5, 32, *shape)), 10.0 ** random.integers(-14, 15, shape)
    if len(shape) == 3:
        batches, units, shape = np.moveaxis(batches, 2, -1), np.moveaxis(units, 0, -1), (9, 8, 2)
    plain, scaled = (scaler(unbounded(*shape), batches * unit)(batches[0] * unit) for unit in (1, units))
    np.testing.assert_allclose(scaled, plain, atol=1e-3)
    assert plain.std() > 0.5


@pytest.mark.parametrize("when", [0, 7])
@pytest.mark.parametrize(
    ("space", "rows"), [(unbounded(3), 1), (unbounded(3), 16), (unbounded(8, 8), 1), (spaces.Box(0, 1, (8, 8)), 1)]
)
def test_a_glitch_hardly_changes_the_scale(space, rows, when):
    batches = np.random.default_rng(0).random((30, 256, *space.shape))
    batches[:3, :, 0] = 0  # not every number varies from the start
    glitched = batches.copy()
    glitched[when, :rows] = 1e8
    clean, found = (scaler(space, seen)(batches[-1]).std(0) for seen in (batches, glitched))
    assert (found > 0.6 * clean).all()


def test_a_number_that_has_truly_grown_is_followed():
    batches = np.random.default_rng(0).normal(size=(60, 64, 1)) * np.repeat([1, 1e4], 30)[:, None, None]
    assert scaler(unbounded(1), batches)(batches[-1]).std() == pytest.approx(1.5, abs=0.4)


def test_a_table_in_mixed_and_tiny_units_is_learned_in_spite_of_glitches(agents_without_xla):
    looks, steps = itertools.count(), itertools.count()

    class Awkward(toys.Echo):
        observation_space = unbounded(10, 8)

        def observe(self):
            table = np.zeros((10, 8), np.float32)
            table[:, 0], table[:, 1] = 1e-12 * super().observe(), 1e6 * self.np_random.random(10)
            return table + 1e9 * (next(looks) == 5)

        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, -1e6 if next(steps) == 300 else reward, *rest

    trainer = A3CTrainer(Awkward, steps=12_000, threads=1, seed=0)
    trainer.train()
    assert evaluate(trainer.agent, seed=0).mean > 7
