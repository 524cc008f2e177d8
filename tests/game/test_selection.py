import numpy as np
import pytest
from gymnasium import spaces
from parts import game_state

from game.errors import UnusableGameError
from game.interface import Interface
from game.selection import text_notes

SPACE = spaces.Dict(
    goal=spaces.Text(9),
    graph=spaces.Sequence(spaces.Discrete(2)),
    pair=spaces.Tuple([spaces.Text(3), spaces.Discrete(2)]),
    sensors=spaces.Dict(left=spaces.Box(0, 9, (1,)), right=spaces.Box(0, 9, (1,))),
)
SEEN = {"goal": "go", "graph": (), "pair": ("a", 1), "sensors": {"left": [3], "right": [4]}}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["sensors"], {"vector": [3, 4]}),
        (["sensors/right"], {"vector": [4]}),
        (["pair", "sensors/left"], {"flags": [0, 1], "vector": [3]}),
    ],
)
def test_keys_pick_parts_and_text_is_left_out(keys, expected):
    np.testing.assert_equal(Interface(SPACE, spaces.Discrete(2), keys=keys).encode(SEEN), expected)


def test_each_text_that_is_left_out_gets_a_note():
    assert [note.split()[1] for note in text_notes(SPACE)] == ["observation['goal']", "observation['pair'][0]"]


@pytest.mark.parametrize(
    ("space", "keys", "message"),
    [
        (SPACE, [], "Sequence space.* leave it out with observation_keys"),
        (SPACE, ["sensor"], "has 'sensor', but the observation has goal, graph, pair, sensors"),
        (SPACE, ["goal"], "'goal', which is text"),
        (spaces.Discrete(2), ["a"], "picks parts of a Dict"),
        (spaces.Text(4), [], "a wrapper must turn its text into numbers"),
    ],
)
def test_what_cannot_be_seen_is_refused(space, keys, message):
    with pytest.raises(UnusableGameError, match=message):
        Interface(space, spaces.Discrete(2), keys=keys)


def test_minigrid_is_read_as_it_is():
    seen = game_state("minigrid:MiniGrid-DoorKey-5x5-v0").observation
    assert {name: part.shape for name, part in seen.items()} == {"flags": (2, 4), "image0": (2, 7, 7, 3)}
