"""A VectorEnv gives the episodes that its copies would give one by one, in every way of resetting."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import toys
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from parts import game_state

from game.errors import UnusableGameError

ZEROS = np.zeros((2, 1), np.int32)
modes = pytest.mark.parametrize("mode", AutoresetMode)


def counters(mode):
    """The first is cut after 2 steps, and the second ends after 3. Gymnasium does not copy a last observation."""

    class Fresh(toys.Counter):
        def observe(self):
            return super().observe().copy()

    return SyncVectorEnv([partial(Fresh, length=2), partial(Fresh, length=3, terminate=True)], autoreset_mode=mode)


@modes
def test_scores_and_lengths_leave_out_the_steps_that_only_reset(mode):
    state = game_state(partial(counters, mode))
    for _ in range(12):
        state.step(ZEROS)
    endings = {(end.moves % 2, end.score, end.length, end.info["coins"]) for end in state.take_endings()}
    assert endings == {(1, 2, 2, 2), (0, 3, 3, 3)}


@modes
def test_a_truncation_has_its_true_last_observation_and_the_next_episode_a_new_stack(mode):
    state, answered, finals = game_state(partial(counters, mode), frames=2), [], []
    while len(answered) < 4:
        seen, step = state.observation["vector"][0, ::2], state.step(ZEROS)
        if step.idle is None or not step.idle[0]:
            answered.append(seen)
        if step.truncated[0]:
            finals.append(step.final_observation["vector"][0, ::2])
    np.testing.assert_allclose(answered, [[0, 0], [0, 0.1]] * 2)
    np.testing.assert_allclose(finals, [[0.1, 0.2]] * 2)


class MaskByMethod(toys.Masked):
    def _info(self):
        super()._info()
        return {}

    def action_masks(self):
        return self.mask.astype(bool)


class MaskInObservation(gym.Wrapper):
    def __init__(self):
        super().__init__(toys.Masked())
        self.observation_space = gym.spaces.Dict(action_mask=gym.spaces.MultiBinary(5))

    def reset(self, **options):
        return self.env.reset(**options)[1], {}

    def step(self, action):
        _, *results, info = self.env.step(action)
        return info, *results, {}


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
@pytest.mark.parametrize("env", [toys.Masked, MaskByMethod, MaskInObservation])
def test_a_mask_is_found_wherever_it_is_offered(env, mode):
    state = game_state(partial(SyncVectorEnv, [env] * 2, autoreset_mode=mode) if mode else env, action_mask=True)
    for _ in range(20):  # the game fails on an action that it has not allowed
        state.step(state.observation["mask"].argmax(-1).astype(np.int32))
    assert [ending.length for ending in state.take_endings()] == [7] * 4
    assert state.observation["mask"].sum() == 4


def test_another_count_of_copies_is_refused():
    with pytest.raises(UnusableGameError, match="has 2 copies, but envs_per_thread is 3"):
        game_state(partial(counters, AutoresetMode.SAME_STEP), 3)
