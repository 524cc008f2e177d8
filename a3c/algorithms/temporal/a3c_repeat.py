"""A3C with a second head that chooses how long to hold the action (FiGAR: Sharma 2017, arXiv:1702.06054)."""

from a3c.algorithms.a3c import A3C
from a3c.algorithms.protocol import Tensors, ThreadProgress
from a3c.algorithms.temporal.macro_actions import MacroActionPolicy, MacroActionSettings, Proposal
from a3c.networks.distributions import Categorical, Random
from a3c.networks.network import Head, Network
from game.actions import ActionCodec
from trainer.compute.lazy import tf


class RepeatPolicy(MacroActionPolicy):
    def __init__(self, config: MacroActionSettings, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self._lengths = Categorical((self.longest,))
        self.heads = {"policy": self.heads["policy"], "repeat": Head(self.longest, 0.01), "value": self.heads["value"]}

    def noise(self, random: Random, batch: int, progress: ThreadProgress | None) -> Tensors:
        return super().noise(random, batch, progress) | {"length": self._lengths.noise(random, batch)}

    def propose(self, network: Network, outputs: Tensors, noise: Tensors) -> Proposal:
        what, how_long = self._parameters(outputs)
        plans = tf.stack([self.distribution.sample(what, noise["action"])] * self.longest, 1)
        lengths = self._lengths.sample(how_long, noise["length"])[:, 0] + 1
        return Proposal(plans, lengths, self.evaluate_plans(network, outputs, plans, lengths)[0], what)

    def evaluate_plans(
        self, network: Network, outputs: Tensors, plans: tf.Tensor, lengths: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        what, how_long = self._parameters(outputs)
        log_probability = self.distribution.log_probability(what, plans[:, 0])
        log_probability += self._lengths.log_probability(how_long, lengths[:, None] - 1)
        return log_probability, self.distribution.entropy(what) + self._lengths.entropy(how_long), what

    def _parameters(self, outputs: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        return self.distribution.parameters(outputs["policy"], None), self._lengths.parameters(outputs["repeat"], None)


class A3CRepeat(A3C):
    Settings, Policy = MacroActionSettings, RepeatPolicy
