import math

import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces

from a3c import Config
from a3c.acting.model import make_model
from game.interface import Interface


def factory(shape, moves=2, **settings):
    interface = Interface(spaces.Box(0, 9, shape), spaces.Discrete(moves))
    return make_model(Config(**settings), interface, "/CPU:0").factory


def sum_neighbours(network, first_plane=0):
    """Each convolution adds up one plane's 3x3 cells, and the head is those sums alone."""
    for name, variable in network.trainable.items():
        variable.assign(np.full(variable.shape, "/board0/" in name and name.endswith("kernel"), np.float32))
    first = network.variables["shared/board0/conv0/kernel"]
    first.assign(first * (np.arange(2) == first_plane)[:, None])


def test_a_board_is_found_in_the_newest_frame_and_only_there():
    box = spaces.Box(0, 9, (4, 5, 2))
    space = spaces.Dict(a=spaces.Box(0, 9, (3, 3, 2)), b=box, c=spaces.Discrete(2), d=spaces.Box(0, 9, (6, 4)))
    interface = Interface(space, spaces.Discrete(2), frames=2)
    space.seed(0)
    seen = interface.encode(newest := space.sample(), interface.encode(space.sample()))["vector"]
    boards = interface.parts["vector"].boards
    found = [seen[start : start + math.prod(shape)].reshape(shape) for start, shape, _ in boards]
    assert [board.tolist() for board in found] == [newest["b"].tolist(), newest["d"][..., None].tolist()]


def test_board_filters_report_the_strongest_response_of_each_column_and_row():
    network = factory((6, 7, 1), board_filters=1, depth=0, normalize_observations=False).build(0)
    sum_neighbours(network)
    board = np.zeros((6, 7), np.float32)
    board[3, 3] = 1
    features = network.single({"vector": tf.constant(board.reshape(1, -1))})["features"].numpy()[0]
    # Three sums over neighbours spread a piece as 1 3 6 7 6 3 1.
    responses = np.outer([1, 3, 6, 7, 6, 3], [1, 3, 6, 7, 6, 3, 1])
    assert features.tolist() == [*board.ravel(), *responses.max(0), *responses.max(1)]


def test_a_board_gives_the_same_patterns_with_its_planes_first_or_last():
    def patterns(board):
        network = factory(board.shape, board_filters=4, depth=0, normalize_observations=False).build(0)
        return network.single({"vector": tf.constant(board.reshape(1, -1))})["features"].numpy()[0, board.size :]

    board = np.random.default_rng(0).random((6, 7, 2), np.float32)
    assert patterns(board).any()
    assert patterns(board.transpose(2, 0, 1)).tolist() == patterns(board).tolist()


@pytest.mark.parametrize("moves", [7, 42, 5])
def test_a_move_for_each_column_or_cell_is_scored_by_the_responses_in_its_place(moves):
    network = factory((6, 7), moves, board_filters=1, normalize_observations=False).build(0)
    sum_neighbours(network)
    board = np.zeros((6, 7), np.float32)
    board[3, 3] = 1
    logits = network.single({"vector": tf.constant(board.reshape(1, -1))})["policy"].numpy()[0]
    responses = np.outer([1, 3, 6, 7, 6, 3], [1, 3, 6, 7, 6, 3, 1])
    assert logits.tolist() == {7: responses.max(0).tolist(), 42: responses.ravel().tolist(), 5: [0] * 5}[moves]


def test_the_edges_of_an_empty_board_can_be_told_from_its_middle():
    network = factory((6, 7), 42, board_filters=1, normalize_observations=False).build(0)
    sum_neighbours(network, first_plane=1)
    logits = network.single({"vector": tf.zeros((1, 42))})["policy"].numpy().reshape(6, 7)
    assert logits[0, 0] < logits[0, 3] < logits[3, 3]


@pytest.mark.parametrize(("shape", "plane_axis"), [((4, 5, 2), 2), ((2, 4, 5), 0)])
def test_the_cells_of_a_plane_share_their_moments_and_other_numbers_keep_theirs(shape, plane_axis):
    space = spaces.Dict(a=spaces.Box(0, 9, (2,)), b=spaces.Box(0, 9, shape))
    network = make_model(Config(board_filters=1), Interface(space, spaces.Discrete(2)), "/CPU:0").factory.build(0)
    seen = np.random.default_rng(0).random((3, 5, 42), np.float32) + np.arange(42, dtype=np.float32)
    cells = tuple(axis for axis in range(5) if axis != 2 + plane_axis)
    for measured, moment in zip(
        network.measure({"vector": tf.constant(seen)})["vector"], (np.mean, np.var), strict=True
    ):
        planes = moment(seen[..., 2:].reshape(3, 5, *shape), cells, keepdims=True)[0, 0]
        expected = [*moment(seen[..., :2], (0, 1)), *np.broadcast_to(planes, shape).ravel()]
        np.testing.assert_allclose(measured, expected, rtol=1e-4)
