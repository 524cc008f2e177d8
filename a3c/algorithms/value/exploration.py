"""Epsilon-greedy acting on Q values."""

import functools
from dataclasses import dataclass

import numpy as np

from a3c.algorithms.protocol import Policy, PolicyStep, Tensors, ThreadProgress
from a3c.algorithms.requirements import require_discrete, require_threads
from a3c.algorithms.reward_scale import to_rewards
from a3c.losses.action_values import dueling
from a3c.networks.distributions import FORBIDDEN, Random
from a3c.networks.network import Head, Network, State
from a3c.settings.config import Config, setting
from game.actions import ActionCodec
from game.interface import Interface
from game.observations import MASK
from trainer.compute.lazy import tf

# With epsilon_final 0.1 these give the A3C paper's 0.1, 0.01 and 0.5.
_FACTORS, _CHANCES = (1, 0.1, 5), (0.4, 0.3, 0.3)


@dataclass(frozen=True, kw_only=True)
class EpsilonSettings(Config):
    epsilon_final: float = setting(0.1, "the share of random actions that epsilon falls to", low=0, high=1)
    epsilon_spread: bool = setting(True, "let each thread draw 1, 0.1 or 5 times that")
    epsilon_steps: int = setting(1_000_000, "the steps over which it falls from 1", low=1, high=10**12)
    epsilon_play: float = setting(0.01, "the epsilon of a trained agent, unless it is greedy", low=0, high=1)


class EpsilonGreedy(Policy):
    """Its parameters begin with the Q value of each action, in reward units."""

    def __init__(self, config: EpsilonSettings, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self.count, self.shape = actions.outputs, (actions.outputs,)
        self.heads = {"q": Head(self.count, 0.01)}

    def check(self, interface: Interface, route: str | None) -> None:
        require_discrete(self.config, interface, one_choice=True)
        require_threads(self.config, route, "its exploration follows the global step count")

    def epsilon(self, progress: ThreadProgress | None) -> float:
        """Falls from 1 to the thread's own final value, which a resume does not change."""
        config = self.config
        if progress is None:
            return config.epsilon_play
        final = min(config.epsilon_final * (_factor(config.seed, progress.thread) if config.epsilon_spread else 1), 1)
        return final + (1 - final) * max(1 - progress.step / config.epsilon_steps, 0)

    def noise(self, random: Random, batch: int, progress: ThreadProgress | None) -> Tensors:
        exploring = random.random((batch, 1)) < self.epsilon(progress)
        return {"exploring": exploring, "ranks": random.random((batch, self.count))}

    def step(self, network: Network, observation: Tensors, state: State, noise: Tensors) -> PolicyStep:
        parameters, state = self.forward(network, observation, state)
        q = parameters[:, : self.count]
        best = tf.reduce_max(q, 1)
        candidates = tf.where(noise["exploring"], q > FORBIDDEN / 2, tf.equal(q, best[:, None]))  # ties go by chance
        actions = tf.argmax(tf.where(candidates, noise["ranks"], -1.0), 1, tf.int32)[:, None]
        return PolicyStep(actions, parameters, best, state, {"q_values": q[:, None]})

    def forward(self, network: Network, observation: Tensors, state: State) -> tuple[tf.Tensor, State]:
        outputs, state = network.step(observation, state)
        return allowed(to_rewards(q_values(outputs), network, self.config), observation), state

    def metrics(self, policies: np.ndarray, progress: ThreadProgress) -> dict[str, float]:
        return {"epsilon": self.epsilon(progress), "max_q": float(policies[..., : self.count].max(-1).mean())}


def q_values(outputs: Tensors) -> tf.Tensor:
    """[..., K], from plain or dueling heads."""
    return dueling(outputs["value"], outputs["q"]) if "value" in outputs else outputs["q"]


def allowed(q: tf.Tensor, observations: Tensors) -> tf.Tensor:
    return tf.where(observations[MASK][..., 0, :], q, FORBIDDEN) if MASK in observations else q


@functools.cache
def _factor(seed: int | None, thread: int) -> float:
    return float(np.random.default_rng([seed or 0, thread, 3]).choice(_FACTORS, p=_CHANCES))
