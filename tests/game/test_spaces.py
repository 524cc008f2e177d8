import json

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from game.actions import action_codec
from game.errors import BadStepError, UnusableGameError
from game.interface import Interface
from game.observations import ObservationCodec
from game.space_json import space_from_json, space_to_json

BOXES = [
    spaces.Box(-2, 2, (3,)),
    spaces.Box(np.array([0.1, -np.inf, 5, -np.inf]), np.array([0.3, 0, np.inf, np.inf]), dtype=np.float64),
    spaces.Box(0.1, 0.7, (2, 2)),
    spaces.Box(-3, 4, (2,), np.int32),
    spaces.Box(1, 2, ()),
]
CHOICES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 5], start=[7, -2]),
    spaces.MultiDiscrete([[2, 3], [4, 1]], dtype=np.int8),
    spaces.MultiBinary(3),
    spaces.MultiBinary([2, 2]),
]


@pytest.mark.parametrize(
    ("shape", "seen"),
    [
        ((7, 7), (7, 7, 1)),
        ((8, 9, 3), (8, 9, 3)),
        ((3, 8, 9), (8, 9, 3)),
        ((1, 7, 7), (7, 7, 1)),
        ((7, 7, 20), (7, 7, 20)),
        ((4, 8, 9, 3), (8, 9, 12)),
        ((4, 3, 8, 9), (8, 9, 12)),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_an_image_is_found_whichever_way_its_channels_lie(shape, seen, dtype):
    space = spaces.Box(0, 200, shape, dtype)
    image = space.sample()
    encoded = ObservationCodec(space).encode(image)["image0"]
    assert encoded.shape == seen
    assert encoded.dtype == (np.uint8 if dtype is np.uint8 else np.float32)
    if shape == (3, 8, 9):
        assert encoded[5, 6] == pytest.approx(image[:, 5, 6])


@pytest.mark.parametrize("pixel", [0.7, 300, np.nan])
def test_pixels_that_uint8_would_lose_are_refused(pixel):
    with pytest.raises(BadStepError, match="does not fit its space"):
        ObservationCodec(spaces.Box(0, 255, (8, 8), np.uint8)).encode(np.full((8, 8), pixel))


def test_a_grid_under_seven_pixels_is_a_vector():
    assert ObservationCodec(spaces.Box(0, 1, (6, 6))).parts["vector"].shape == (36,)


def test_nested_spaces_become_one_vector_and_one_row_of_flags():
    discrete = spaces.Tuple([spaces.Discrete(3, start=5), spaces.MultiDiscrete([2, 2], start=[0, 1])])
    space = spaces.Dict(b=spaces.Box(0, 9, (2,)), a=spaces.Box(0, 9, ()), c=discrete, d=spaces.MultiBinary(2))
    encoded = ObservationCodec(space).encode({"a": 7, "b": [1, 2], "c": (6, [1, 1]), "d": [1, 0]})
    assert encoded["vector"].tolist() == [7, 1, 2]
    assert encoded["flags"].tolist() == [0, 1, 0, 0, 1, 1, 0, 1, 0]


def test_stacked_frames_move_up_and_start_as_copies():
    codec = ObservationCodec(spaces.Box(0, 9, (1,)), frames=3)
    first = codec.encode([1])
    assert first["vector"].tolist() == [1, 1, 1]
    assert codec.encode([3], codec.encode([2], first))["vector"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ({"x": [np.nan, 0], "n": 0}, r"observation\['x'\] holds NaN"),
        ({"x": [1e300, 0], "n": 0}, r"observation\['x'\] holds NaN or infinity"),
        ({"x": [0, 0, 0], "n": 0}, r"expected shape \(2,\), got \(3,\)"),
        ({"x": [0, 0], "n": 2}, "2 is outside 0 to 1"),
        ({"x": [0, 0]}, r"observation\['n'\] does not fit"),
    ],
)
def test_a_wrong_observation_is_named(observation, message):
    with pytest.raises(BadStepError, match=message):
        ObservationCodec(spaces.Dict(x=spaces.Box(0, 1, (2,)), n=spaces.Discrete(2))).encode(observation)


@pytest.mark.parametrize("space", BOXES, ids=str)
@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(data=st.data())
def test_any_continuous_sample_lands_in_the_space(space, data):
    codec = action_codec(space)
    size = codec.sample_shape[0]
    sample = data.draw(st.lists(st.floats(-1e6, 1e6, width=32), min_size=size, max_size=size))
    assert space.contains(codec.decode(np.array(sample, np.float32)))


@pytest.mark.parametrize("space", CHOICES, ids=str)
def test_every_discrete_sample_is_another_action_of_the_space(space):
    codec = action_codec(space)
    actions = [codec.decode(np.array(sample, np.int32)) for sample in np.ndindex(codec.sizes)]
    assert all(space.contains(action) for action in actions)
    assert len(set(map(str, actions))) == len(actions)


def test_minus_one_to_one_spans_the_bounds():
    codec = action_codec(spaces.Box(10, 30, (3,)))
    assert codec.decode(np.array([-1, 0, 0.5])).tolist() == [10, 20, 25]


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (spaces.Text(5), spaces.Discrete(2), "Text"),
        (spaces.Dict(bag=spaces.Sequence(spaces.Discrete(2))), spaces.Discrete(2), r"\['bag'\] is a Sequence"),
        (spaces.Discrete(2), spaces.Tuple([spaces.Text(2)]), r"action space\[0\] is a Text"),
        (spaces.Discrete(10**12), spaces.Discrete(2), "limit is 65,536"),
        (spaces.Discrete(2), spaces.Discrete(10**12), "limits are 1 and 65,536"),
    ],
)
def test_other_spaces_are_refused_by_name(observations, actions, message):
    with pytest.raises(UnusableGameError, match=message):
        Interface(observations, actions)


@pytest.mark.parametrize("space", [*BOXES, *CHOICES, spaces.Dict(a=spaces.Tuple(CHOICES), b=BOXES[1])], ids=str)
def test_a_space_survives_json(space):
    assert space_from_json(json.loads(json.dumps(space_to_json(space), allow_nan=False))) == space
