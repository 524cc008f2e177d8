import numpy as np
import pytest
import toys
from gymnasium import spaces

from game.actions import action_codec
from game.errors import BadStepError

SEVERAL, BUTTONS = spaces.MultiDiscrete([3, 2]), spaces.MultiBinary(3)


@pytest.mark.parametrize(
    ("space", "mask", "allowed"),
    [
        (SEVERAL, [0, 1, 1, 1, 0], [[0, 1, 1], [1, 0, 0]]),
        (SEVERAL, (np.array([0, 1, 1]), np.array([1, 0])), [[0, 1, 1], [1, 0, 0]]),
        (BUTTONS, [True, False, True], [[1, 1], [1, 0], [1, 1]]),
        (BUTTONS, np.array([0, 1, 2], np.int8), [[1, 0], [0, 1], [1, 1]]),
        (BUTTONS, [1, 1, 0, 1, 1, 0], [[1, 1], [0, 1], [1, 0]]),
        (toys.Steering.action_space, {"rest": ([1, 0, 1], None)}, [[1, 0, 1], [1, 1, 0], [1, 1, 0]]),
        (toys.Steering.action_space, [1, 0, 1, 1, 0, 1, 1], [[1, 0, 1], [1, 0, 0], [1, 1, 0]]),
    ],
)
def test_a_mask_may_be_flat_or_nested(space, mask, allowed):
    np.testing.assert_equal(action_codec(space).discrete.encode_mask(mask), allowed)


@pytest.mark.parametrize(
    ("space", "mask", "message"),
    [
        (SEVERAL, [1, 1, 1], "must have 5 entries, got 3"),
        (SEVERAL, [1, 1, 1, 0, 0], "allows no action"),
        (toys.Steering.action_space, {"gear": [1, 1, 1]}, "does not fit the action space"),
    ],
)
def test_a_wrong_mask_is_refused(space, mask, message):
    with pytest.raises(BadStepError, match=message):
        action_codec(space).discrete.encode_mask(mask)
