"""A3C with an LSTM decoder that emits a sequence of actions, ending in STOP."""

from __future__ import annotations  # evaluating a field's annotation would import TensorFlow

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from a3c.algorithms.a3c import A3C
from a3c.algorithms.protocol import Tensors, ThreadProgress
from a3c.algorithms.requirements import require_discrete
from a3c.algorithms.temporal.macro_actions import MacroActionPolicy, MacroActionSettings, Proposal
from a3c.networks.distributions import Categorical, Random
from a3c.networks.layers import Layer, Layers
from a3c.networks.lstm import LSTM
from a3c.networks.network import Head, Network
from game.actions import ActionCodec
from game.interface import Interface
from trainer.compute.lazy import tf

_UNITS = 32


class Decoder(NamedTuple):
    lstm: LSTM
    logits: Layer


class Decoded(NamedTuple):
    tokens: tf.Tensor  # [N, longest_decision], all STOP from the first STOP on
    log_probability: tf.Tensor  # [N]
    entropy: tf.Tensor  # [N]: that of each token, summed along this sequence
    first: tf.Tensor  # [N, 1, K]: the first action's log-probabilities


class SequencePolicy(MacroActionPolicy):
    def __init__(self, config: MacroActionSettings, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self._stop = actions.outputs
        self._tokens = Categorical((self._stop + 1,))
        self.heads = {"policy": Head(self._stop + 1, 0.01), "context": Head(_UNITS, 1.0), "value": Head(1, 0.1)}

    def check(self, interface: Interface, route: str | None) -> None:
        super().check(interface, route)
        require_discrete(self.config, interface, one_choice=True)

    def own_layers(self, layers: Layers, features: int) -> Decoder:
        lstm = LSTM(layers, "decoder/lstm", _UNITS + self._stop + 1, _UNITS)
        return Decoder(lstm, layers.dense("decoder/logits", _UNITS, self._stop + 1, 0.01))

    def noise(self, random: Random, batch: int, progress: ThreadProgress | None) -> Tensors:
        return {"tokens": random.gumbel(size=(batch, self.longest, self._stop + 1))}

    def propose(self, network: Network, outputs: Tensors, noise: Tensors) -> Proposal:
        tokens, log_probability, _, first = self.decode(
            network, outputs, lambda at, logits: self._tokens.sample(logits, noise["tokens"][:, at])
        )
        return Proposal(tokens[..., None], tf.math.count_nonzero(tokens - self._stop, 1), log_probability, first)

    def evaluate_plans(
        self, network: Network, outputs: Tensors, plans: tf.Tensor, lengths: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        decoded = self.decode(network, outputs, lambda at, logits: plans[:, at, 0])
        return decoded.log_probability, decoded.entropy, decoded.first

    def decode(self, network: Network, outputs: Tensors, pick: Callable[[int, tf.Tensor], tf.Tensor]) -> Decoded:
        """STOP cannot come first. After the longest sequence it is forced, and so costs nothing."""
        decoder, context, size = network.own, outputs["context"], self._stop + 1
        hidden = cell = tf.zeros_like(context)
        token = tf.fill(context.shape[:1], self._stop)
        going = tf.ones_like(token, tf.bool)
        tokens, log_probability, entropy = [], 0.0, 0.0
        for at in range(self.longest):
            _, hidden, cell = decoder.lstm(tf.concat([context, tf.one_hot(token, size)], 1), hidden, cell, None)
            # The head reaches each position directly, so the first action is learned as quickly as A3C's.
            logits = outputs["policy"] + decoder.logits(hidden)
            policy = self._tokens.parameters(logits, None if at else np.arange(size) < self._stop)
            token = tf.where(going, pick(at, policy[:, 0]), self._stop)
            log_probability += tf.where(going, self._tokens.log_probability(policy, token[:, None]), 0.0)
            entropy += tf.where(going, self._tokens.entropy(policy), 0.0)
            going &= tf.not_equal(token, self._stop)
            tokens.append(token)
            if not at:
                first = policy[..., :-1]
        return Decoded(tf.stack(tokens, 1), log_probability, entropy, first)


class A3CSequence(A3C):
    Settings, Policy = MacroActionSettings, SequencePolicy
