import numpy as np

from trainer.memory.recent_rollouts import RecentRollouts
from trainer.rollout import Rollout


def rollout(number):
    """Every entry says which rollout and which environment it is from."""
    row = 10 * number + np.arange(4)
    return Rollout(
        {"x": np.tile(row, (3, 1))}, *[np.tile(row, (2, 1))] * 9, {"more": np.tile(row, (1, 1))}, (row[:, None],)
    )


def test_a_sample_keeps_each_column_whole_and_forgets_old_rollouts():
    recent = RecentRollouts(3, np.random.default_rng(0))
    for number in range(5):
        recent.add(rollout(number))
    seen = set()
    for _ in range(30):
        observations, *arrays, extras, (state,) = recent.sample()
        assert all((array == state[:, 0]).all() for array in (observations["x"], extras["more"], *arrays))
        seen.add(tuple(state[:, 0]))
    assert {entry for row in seen for entry in row} == {10 * number + b for number in (2, 3, 4) for b in range(4)}
    assert len(seen) > 3
