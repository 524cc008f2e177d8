"""Reads grids that are too small to be images, so that a pattern is learned once for all the places where it can be."""

import math

import numpy as np

from a3c.networks.encoders import activated
from a3c.networks.layers import Layers
from a3c.networks.normalisation import Moments
from a3c.settings.config import Config
from game.observations import Board
from trainer.compute.lazy import tf


class BoardReader:
    """Three 3x3 convolutions, and then each filter's strongest response in each column and each row."""

    def __init__(self, layers: Layers, name: str, board: Board, config: Config) -> None:
        (height, width, planes), filters = board.shape, config.board_filters
        self._board, self._config = board, config
        self._convolutions = [
            layers.padded_convolution(f"{name}/conv{index}", channels, filters)
            for index, channels in enumerate((planes + 1, filters, filters))
        ]
        self._moves = 0
        self.size = (width + height) * filters

    def add_scores(self, layers: Layers, name: str, moves: int) -> None:
        """If there is a move for each column or for each cell, scores each by the responses in its place."""
        height, width, _ = self._board.shape
        if moves in (width, height * width):
            self._moves, self._score = moves, layers.dense(name, self._config.board_filters, 1, 0.01)

    def __call__(self, vector: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | None]:
        """From the scaled part "vector" to patterns [N, size], and any scores [N, moves]."""
        start, (height, width, planes), planes_first = self._board
        x = vector[:, start : start + height * width * planes]
        if planes_first:
            x = tf.transpose(tf.reshape(x, [-1, planes, height * width]), [0, 2, 1])
        x = tf.reshape(x, [-1, height, width, planes])
        x = tf.concat([x, tf.ones((*x.shape[:3], 1))], -1)  # without it, the padding would look like more cells
        for convolution in self._convolutions:
            x = activated(convolution(x), self._config)
        columns = tf.reduce_max(x, 1)
        patterns = tf.reshape(tf.concat([columns, tf.reduce_max(x, 2)], 1), [-1, self.size])
        if not self._moves:
            return patterns, None
        places = tf.reshape(columns if self._moves == width else x, [-1, self._config.board_filters])
        return patterns, tf.reshape(self._score(places), [-1, self._moves])


def shared_by_planes(moments: Moments, boards: tuple[Board, ...]) -> Moments:
    """Gives each cell the moments of its whole plane, so that a piece is scaled alike wherever it stands."""
    mean, variance = moments
    groups = np.arange(mean.shape[0])
    for start, shape, planes_first in boards:
        entries = np.arange(math.prod(shape))
        groups[start + entries] = start + (entries // math.prod(shape[:2]) if planes_first else entries % shape[2])

    def pooled(x: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.math.unsorted_segment_mean(x, groups, len(groups)), groups)

    centre = pooled(mean)
    return centre, pooled(variance + tf.square(mean - centre))
