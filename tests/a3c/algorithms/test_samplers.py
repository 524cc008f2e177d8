"""Where an update's batches come from."""

import numpy as np
import pytest
from gymnasium.spaces import Discrete

from a3c import Config
from a3c.acting.model import make_model
from a3c.acting.rollout_builder import blank_rollout
from a3c.algorithms.samplers import Minibatches
from game.interface import Interface


@pytest.mark.parametrize(("count", "accumulate", "size"), [(3, 1, 2), (2, 2, 3), (4, 1, 1), (9, 1, 1)])
def test_a_pass_of_minibatches_holds_each_newest_trajectory_once_with_its_own_state(count, accumulate, size):
    config = Config(accumulate=accumulate, envs_per_thread=6, t_max=4, lstm=True)
    model = make_model(config, Interface(Discrete(2), Discrete(2)), "/CPU:0")
    network, sampler = model.factory.build(), Minibatches(config, count)
    feed = sampler.feed(0, np.random.default_rng(0))
    for number in range(3):
        rollout = blank_rollout(model, network)
        rollout.rewards[:] = rollout.initial_state[0].T[:] = 6 * number + np.arange(6)
        feed.add(rollout)
        feed.draw()
    feed.add(
        rollout := rollout._replace(rewards=rollout.rewards + 6, initial_state=(rollout.initial_state[0] + 6,) * 2)
    )
    passes = [[feed.draw() for _ in range(6 * accumulate // size)] for _ in range(3)]
    orders = [np.concatenate([batch.rewards[0] for batch in batches]).tolist() for batches in passes]
    assert [sorted(order) for order in orders] == [list(range(24 - 6 * accumulate, 24))] * 3
    assert orders[0] != orders[1] != orders[2]
    batch = passes[0][0]
    assert batch.rewards.shape == sampler.blank(rollout, None).rewards.shape == (4, size)
    np.testing.assert_array_equal(batch.initial_state[0][:, 0], batch.rewards[0])
