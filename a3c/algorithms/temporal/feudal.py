"""FeUdal Networks (Vezhnevets 2017, arXiv:1703.01161): a manager sets goals, and pays a worker to follow them."""

from __future__ import annotations  # evaluating a field's annotation would import TensorFlow

from dataclasses import dataclass
from typing import Any, NamedTuple

from a3c.algorithms.a3c import A3C, A3CSettings
from a3c.algorithms.protocol import Loss, Tensors
from a3c.algorithms.requirements import require
from a3c.algorithms.reward_scale import to_rewards
from a3c.algorithms.stochastic_policy import StochasticPolicy
from a3c.networks.layers import RELU_GAIN, Layer, Layers
from a3c.networks.lstm import LSTM
from a3c.networks.network import Network, State
from a3c.returns import advantages, masked_mean, reduced
from a3c.settings.config import setting
from a3c.settings.errors import ConfigError
from game.actions import ActionCodec
from game.interface import Interface
from trainer.compute.lazy import tf
from trainer.rollout import Rollout

_EMBEDDING = 16
_WORKER_GAMMA = 0.95  # of the intrinsic reward


@dataclass(frozen=True, kw_only=True)
class FeudalSettings(A3CSettings):
    goal_horizon: int = setting(
        10, "steps that a goal lasts, and the dilation of the manager's LSTM", low=1, high=100, fixed=True
    )
    goal_size: int = setting(32, "numbers in a goal", low=2, high=1024, fixed=True)
    intrinsic_weight: float = setting(0.5, "the weight of the worker's pay for following goals", low=0, high=1000)


class Hierarchy(NamedTuple):
    space: Layer
    manager: LSTM
    value: Layer
    worker: LSTM
    embed_goals: tf.Variable
    embed_actions: Layer
    intrinsic_value: Layer


class FeudalOutputs(NamedTuple):
    """Of S steps. c is `goal_horizon`."""

    logits: tf.Tensor  # [S, B, outputs]
    values: tf.Tensor  # [S, B]
    intrinsic_values: tf.Tensor  # [S, B]
    places: tf.Tensor  # [c + S, B, size]: the manager's states s, after those of the c steps before
    goals: tf.Tensor  # likewise
    ages: tf.Tensor  # [S, B]: the steps since the episode began, up to c
    carried: tf.Tensor


class FeudalPolicy(StochasticPolicy):
    """It carries the age, the worker's LSTM state, and the last c of the manager's LSTM states, places and goals."""

    config: FeudalSettings

    def __init__(self, config: FeudalSettings, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self.heads = {"value": self.heads["value"]}
        self._sizes = [1, config.lstm_size, config.lstm_size, 4 * config.goal_horizon * config.goal_size]
        self.carried = sum(self._sizes)

    def own_layers(self, layers: Layers, features: int) -> Hierarchy:
        size, units = self.config.goal_size, self.config.lstm_size
        return Hierarchy(
            layers.dense("manager/space", features, size, RELU_GAIN),
            LSTM(layers, "manager/lstm", size, size),
            layers.dense("manager/value", size, 1, 0.1),
            LSTM(layers, "worker/lstm", features, units),
            layers.kernel("worker/goals", (size, _EMBEDDING), 1.0),
            layers.dense("worker/actions", units + features, self.actions.outputs * _EMBEDDING, 0.01),
            layers.dense("worker/value", units + features + size, 1, 0.01),
        )

    def forward(self, network: Network, observation: Tensors, state: State) -> tuple[Tensors, tf.Tensor, State]:
        thought = self.think(network, {name: part[None] for name, part in observation.items()}, state, None)
        return {"policy": thought.logits[0]}, to_rewards(thought.values[0], network, self.config), (thought.carried,)

    def think(
        self, network: Network, observations: Tensors, state: State, restarted: tf.Tensor | None
    ) -> FeudalOutputs:
        """observations: [S, B, ...]. restarted: [S - 1, B], or None for one step."""
        parts, horizon, size = network.own, self.config.goal_horizon, self.config.goal_size
        outputs, _ = network(observations, state)
        steps, batch, _ = outputs["features"].shape
        features = tf.reshape(outputs["features"], (steps * batch, -1))
        age, hidden, cell, past = tf.split(state[-1], self._sizes, 1)
        past_hidden, past_cells, places, goals = tf.unstack(
            tf.transpose(tf.reshape(past, (batch, 4, horizon, size)), (1, 2, 0, 3))
        )
        ages = _ages(age[:, 0], restarted, horizon)

        def unrolled(x: tf.Tensor) -> tf.Tensor:
            return tf.reshape(x, (steps, batch, -1))

        new_places = unrolled(tf.nn.relu(parts.space(features)))
        recalled, cells = dilated(parts.manager, new_places, past_hidden, past_cells, ages)
        pooled = tf.reduce_sum(_windows(recalled, ages, range(horizon)), 0)
        places = tf.concat([places, new_places], 0)
        goals = tf.concat([goals, _unit(pooled)], 0)

        wanted = tf.stop_gradient(tf.reduce_sum(_windows(goals, ages, range(horizon)), 0))
        wanted = tf.reshape(wanted, (steps * batch, size))
        working, hidden, cell = parts.worker(features, hidden, cell, restarted)
        working = tf.concat([working, features], 1)
        embedded = tf.reshape(parts.embed_actions(working), (steps * batch, self.actions.outputs, _EMBEDDING))
        logits = tf.reduce_sum(embedded * tf.matmul(wanted, parts.embed_goals)[:, None], -1)

        values = outputs["value"] + unrolled(parts.value(tf.reshape(pooled, (steps * batch, size)) / horizon))
        own_values = unrolled(parts.intrinsic_value(tf.concat([working, wanted / horizon], 1)))
        past = tf.transpose(tf.stack([x[-horizon:] for x in (recalled, cells, places, goals)]), (2, 0, 1, 3))
        age = tf.minimum(ages[-1] + 1, horizon)[:, None]
        carried = tf.concat([age, hidden, cell, tf.reshape(past, (batch, -1))], 1)
        return FeudalOutputs(unrolled(logits), values[..., 0], own_values[..., 0], places, goals, ages, carried)


class Feudal(A3C):
    Settings, Policy = FeudalSettings, FeudalPolicy
    config: FeudalSettings

    @classmethod
    def check(cls, config: Any, interface: Interface, route: str | None) -> None:
        require(config, "lstm", False, "it has its own memory")
        if config.t_max < config.goal_horizon:
            raise ConfigError(f"t_max must be at least goal_horizon ({config.goal_horizon}), got {config.t_max}")

    def loss(self, network: Network, rollout: Rollout) -> Loss:
        config, horizon = self.config, self.config.goal_horizon
        thought = self.policy.think(network, rollout.observations, rollout.initial_state, rollout.restarted)
        decisions = self.decisions(thought.logits, rollout)
        loss, advantage = self.actor_critic_loss(network, rollout, thought.values, decisions)

        places, goals = tf.stop_gradient(thought.places), thought.goals
        paid = intrinsic_rewards(places, tf.stop_gradient(goals), thought.ages, horizon)[1:]
        rewards, estimates = (1 - _WORKER_GAMMA) * paid, tf.stop_gradient(thought.intrinsic_values)
        discounts = _WORKER_GAMMA * (1 - tf.cast(rollout.restarted, tf.float32))
        # No ending is held against the worker, or it would learn to drag episodes out for its pay.
        rewards += (_WORKER_GAMMA - discounts) * estimates[:-1]
        own_advantage = advantages(rewards, discounts, estimates, config.gae_lambda, self.importance_weights(decisions))
        worker = -config.intrinsic_weight * own_advantage * decisions.log_probability
        worker += config.value_weight * tf.square(estimates[:-1] + own_advantage - thought.intrinsic_values[:-1])

        followed, whole = goal_alignment(places, goals, thought.ages, horizon)
        span = followed.shape[0]
        manager = -masked_mean(advantage[:span] * followed, whole & rollout.counted[horizon - 1 :])
        total = loss.total + reduced(
            masked_mean(worker, rollout.counted) + manager, config.loss_reduction, rollout.counted
        )
        metrics = {"loss/total": total, "loss/manager": manager, "intrinsic_reward": tf.reduce_mean(paid)}
        return Loss(total, loss.metrics | metrics, loss.moments)


def dilated(
    lstm: LSTM, inputs: tf.Tensor, hidden: tf.Tensor, cells: tf.Tensor, ages: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Step t goes on from the state of step t - r, so r steps are computed at once.

    inputs: [S, B, size]. hidden, cells: [r, B, size], of the steps before. Returns both with those of these after them.
    """
    radius, _, size = hidden.shape
    found = [(hidden, cells)]
    for start in range(0, inputs.shape[0], radius):
        # Sliced before it gets its new axis: in one step, TensorFlow's optimiser drops that axis from a chunk of 1.
        chunk, keep = inputs[start : start + radius], (ages[start : start + radius] >= radius)[..., None]
        hidden, cells = (tf.reshape(tf.where(keep, x[: chunk.shape[0]], 0.0), (-1, size)) for x in found[-1])
        _, hidden, cells = lstm(tf.reshape(chunk, (-1, size)), hidden, cells, None)
        found.append((tf.reshape(hidden, chunk.shape), tf.reshape(cells, chunk.shape)))
    return tf.concat([pair[0] for pair in found], 0), tf.concat([pair[1] for pair in found], 0)


def intrinsic_rewards(places: tf.Tensor, goals: tf.Tensor, ages: tf.Tensor, horizon: int) -> tf.Tensor:
    """[S, B]: the mean over i = 1..c of cos(s[t] - s[t-i], g[t-i]). A step before the episode adds 0."""
    lags = range(1, horizon + 1)
    moved = _unit(places[horizon:] - _windows(places, ages, lags))
    return tf.reduce_mean(tf.reduce_sum(moved * _windows(goals, ages, lags), -1), 0)


def goal_alignment(places: tf.Tensor, goals: tf.Tensor, ages: tf.Tensor, horizon: int) -> tuple[tf.Tensor, tf.Tensor]:
    """[S - c, B]: cos(s[t+c] - s[t], g[t]), and whether both steps are of one episode."""
    moved = _unit(places[2 * horizon :] - places[horizon:-horizon])
    return tf.reduce_sum(moved * goals[horizon:-horizon], -1), ages[horizon:] >= horizon


def _windows(series: tf.Tensor, ages: tf.Tensor, lags: range) -> tf.Tensor:
    """From [c + S, B, size] to [lags, S, B, size]: what stood that many steps earlier, or 0 before the episode."""
    steps, end = ages.shape[0], series.shape[0]
    return tf.stack([tf.where(ages[..., None] >= lag, series[end - steps - lag : end - lag], 0.0) for lag in lags])


def _ages(first: tf.Tensor, restarted: tf.Tensor | None, horizon: int) -> tf.Tensor:
    ages = [first]
    for ended in [] if restarted is None else tf.unstack(restarted):
        ages.append(tf.where(ended, 0.0, tf.minimum(ages[-1] + 1, horizon)))
    return tf.stack(ages)


def _unit(x: tf.Tensor) -> tf.Tensor:
    """Of length 1 along the last axis; 0 stays 0."""
    return x * tf.math.rsqrt(tf.reduce_sum(tf.square(x), -1, keepdims=True) + 1e-8)
