"""Cuts steps into rollouts, alike for a thread's environments and for a game that calls us."""

from functools import partial
from typing import Any

import numpy as np

from a3c.acting.model import Model
from a3c.algorithms.protocol import PolicyStep
from a3c.networks.network import Network, State
from game.observations import Observation
from game.source import Step
from trainer.rollout import Rollout
from trainer.running_return import RunningReturn


def blank_rollout(model: Model, network: Network, batch: int | None = None, *, observed: bool = True) -> Rollout:
    steps, batch, actions = model.config.t_max, batch or model.config.envs_per_thread, model.interface.actions
    extras = {}
    if "next_action" in model.extras:  # it really is played next
        extras["next_action"] = np.zeros((1, batch, *actions.sample_shape), actions.sample_dtype)
    if "final" in model.extras:  # the true last observation of each truncated step
        extras |= {f"final/{name}": part for name, part in model.blank_observation(steps, batch).items()}
    return Rollout(
        observations=model.blank_observation(steps + 1, batch) if observed else {},
        actions=np.zeros((steps, batch, *actions.sample_shape), actions.sample_dtype),
        policies=np.ones((steps, batch, *model.algorithm.policy.shape), np.float32),
        rewards=np.zeros((steps, batch), np.float32),
        terminated=np.zeros((steps, batch), bool),
        truncated=np.zeros((steps, batch), bool),
        final_values=np.zeros((steps, batch), np.float32),
        restarted=np.zeros((steps, batch), bool),
        past_returns=np.zeros((steps, batch), np.float32),
        counted=np.ones((steps, batch), bool),
        extras=extras,
        initial_state=network.initial_state(batch),
    )


class RolloutBuilder:
    """Call `acted` and `rewarded` in turn, and `finish` once it is `full`."""

    def __init__(self, model: Model, network: Network, batch: int, *, observed: bool = True) -> None:
        """Its rollouts hold observations only if they are `observed`."""
        self._model, self._blank = model, partial(blank_rollout, model, network, batch, observed=observed)
        self._t = 0  # the steps that have their reward
        self._return = RunningReturn(model.config.gamma)

    @property
    def full(self) -> bool:
        return self._t == self._model.config.t_max

    def acted(self, observation: Observation, state: State, step: PolicyStep) -> None:
        """`state` is that from before the step."""
        if not self._t:
            self._rollout = self._blank()._replace(initial_state=state)
        self._rollout.store(self._t, observation)
        self._rollout.actions[self._t], self._rollout.policies[self._t] = step.actions, step.parameters

    def rewarded(self, step: Step, final_values: Any) -> None:
        """`final_values` are those of the step's final observation, if it has one."""
        config, rollout, t = self._model.config, self._rollout, self._t
        rollout.rewards[t] = step.rewards
        rollout.terminated[t] = step.terminated | step.lost_life if config.life_ends_return else step.terminated
        rollout.restarted[t] = step.terminated | step.truncated
        if step.idle is not None:
            rollout.counted[t] = ~step.idle
        if step.final_observation is not None:
            self._truncate(t, step.truncated, step.final_observation, final_values)
        self._t += 1

    def finish(self, observation: Observation, following: PolicyStep | None) -> Rollout:
        """`following` is the answer to `observation`, where a sampler asks for the next action."""
        rollout, t, self._t = self._rollout, self._t, 0
        rollout.counted[t:] = False
        if self._model.config.clip_rewards:
            rollout.rewards.clip(-1, 1, out=rollout.rewards)
        for when, rewards in enumerate(rollout.rewards[:t]):
            rollout.past_returns[when] = self._return.add(self._model.reward_limit(rewards), rollout.terminated[when])
        rollout.store(slice(t, None), observation)  # as padding too, since zeros would skew the running statistics
        if following and "next_action" in rollout.extras:
            rollout.extras["next_action"][0] = following.actions
        return rollout

    def abandon(self, observation: Observation, last: PolicyStep) -> Rollout | None:
        """The `last` action never got its reward, so the episode is truncated at the observation that it answered."""
        if not self._t:
            return None
        if not self._rollout.restarted[self._t - 1].all():
            self._truncate(self._t - 1, ~self._rollout.restarted[self._t - 1], observation, last.values)
        return self.finish(observation, last)

    def _truncate(self, t: int, where: np.ndarray, observation: Observation, values: Any) -> None:
        rollout = self._rollout
        rollout.truncated[t] = where
        rollout.restarted[t] |= where
        rollout.final_values[t] = np.where(where, values, 0)
        for name, part in observation.items() if "final" in self._model.extras else ():
            rollout.extras[f"final/{name}"][t] = part
