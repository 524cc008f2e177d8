import gymnasium as gym
import numpy as np
import pytest
import toys
from parts import build_run, collector_of, play

from a3c.acting.persistent_noise import PersistentNoise, SparseRewardDetector


@pytest.mark.parametrize(("strength", "mean_length"), [(1, 200 / np.sum(1 / np.arange(1, 201))), (0, 1)])
def test_a_draw_is_held_for_a_while_and_is_as_random_as_ever(strength, mean_length):
    held = PersistentNoise(np.random.default_rng(0), 100)
    draws = np.array([held.step(np.full(100, strength)).standard_normal((100, 1), np.float32) for _ in range(3000)])
    assert 1 / (np.diff(draws, axis=0) != 0).mean() == pytest.approx(mean_length, rel=0.1)
    assert (draws.mean(), draws.std()) == pytest.approx((0, 1), abs=0.05)


@pytest.mark.parametrize("hold", [0, 10**9])
def test_only_held_noise_gets_the_untrained_car_up_the_mountain(hold):
    run = build_run(lambda: gym.make("MountainCar-v0"), hold_noise=hold, envs_per_thread=32, replays=0)
    collector = collector_of(run)
    assert any(play(collector).terminated.any() for _ in range(200)) == bool(hold)


def test_a_drought_lasts_from_its_patience_to_the_next_reward_and_not_after_many_rewards():
    detector, none = SparseRewardDetector(20, 2), np.zeros((5, 2))
    seen = []
    for rewards in none, none, none, -np.eye(2), none, none, np.ones((49, 2)), none, none:
        detector.note(rewards, np.zeros(rewards.shape, bool))
        seen.append(detector.holding.any())
    assert seen == [False, True, True, False, False, True, False, False, False]


def test_in_a_drought_an_environment_holds_its_noise_in_every_other_episode():
    detector, seen = SparseRewardDetector(1, 2), []
    for ended in [[0, 0]], [[1, 0]], [[0, 1], [1, 0], [1, 0]]:
        detector.note(np.zeros(np.shape(ended)), np.array(ended, bool))
        seen.append(detector.holding.tolist())
    assert seen == [[True, False], [False, False], [False, True]]


def test_in_a_drought_half_of_the_environments_still_change_their_actions_freely():
    class NeverPays(toys.Corridor):
        def step(self, action):
            return self.observe(), 0.0, False, False, {}

    collector = collector_of(build_run(NeverPays, envs_per_thread=8, t_max=200, replays=0, hold_after=1))
    play(collector)
    changes = (np.diff(play(collector).actions[..., 0], axis=0) != 0).mean(0)
    assert (changes[::2] < 0.2).all() and (changes[1::2] > 0.5).all()


@pytest.mark.parametrize(("settings", "finds"), [({}, True), ({"hold_after": 0}, False)])
def test_by_default_a_picture_game_is_explored_until_it_pays(settings, finds):
    collector = collector_of(build_run(toys.Corridor, envs_per_thread=16, t_max=8, replays=0, **settings))
    assert any(play(collector).rewards.any() for _ in range(60)) == finds
