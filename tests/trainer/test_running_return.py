import numpy as np

from trainer.running_return import RewardLimit, RunningReturn


def test_a_termination_counts_its_reward_and_clears_only_its_own_sum():
    running = RunningReturn(0.5)
    rewards = np.array([[4, 8], [2, 2], [1, 1]], np.float32)
    terminated = np.array([[False, False], [True, False], [False, False]])
    sums = np.array([running.add(*step) for step in zip(rewards, terminated, strict=True)])
    assert sums.tolist() == [[4, 8], [4, 6], [1, 4]]
    assert sums.dtype == np.float32


def test_one_environment_may_give_plain_numbers():
    running = RunningReturn(0.5)
    assert [running.add(4.0, False), running.add(2.0, True), running.add(1.0, False)] == [4, 4, 1]


def test_one_wild_reward_is_limited_even_if_it_is_the_first():
    limit = RewardLimit()
    assert [limit(np.array([reward]))[0] for reward in (-1e6, 0, 1, 2, 1e6, 3)] == [0, 0, 1, 2, 60, 3]


def test_large_rewards_that_recur_are_soon_counted_in_full():
    limit = RewardLimit()
    assert limit(np.array([1.0, -1, 0])).tolist() == [1, -1, 0]
    assert [limit(np.array([200.0]))[0] for _ in range(5)] == [30, 60, 120, 200, 200]
