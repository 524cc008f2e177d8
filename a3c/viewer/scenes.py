"""What there is to show of each step of an agent's play."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym
import numpy as np

from a3c.agent.episodes import play_episode
from game.actions import ActionCodec, DiscreteActions, MixedActions

if TYPE_CHECKING:
    from a3c.acting.policy_runner import Decision
    from a3c.agent.agent import Agent

log = logging.getLogger("a3c")

MOST_BARS = 18


class DrawingError(RuntimeError):
    """The game's own `render` has failed."""


class Bar(NamedTuple):
    label: str
    fill: float  # 0 to 1
    text: str
    chosen: bool


@dataclass(frozen=True)
class Scene:
    picture: np.ndarray | None  # [H, W, 3] uint8, if the game draws one
    episode: int
    length: int
    score: float
    value: float
    bars: list[Bar]
    heading: str = "policy"  # of the bars


def scenes(
    agent: Agent,
    env: gym.Env[Any, Any],
    episodes: int,
    greedy: bool,
    seed: int | None,
    max_steps: int,
    *,
    told: bool = True,
) -> Iterator[Scene]:
    meanings: list[str] = getattr(env.unwrapped, "get_action_meanings", list)()
    for index in range(episodes):
        own_seed = None if seed is None else seed + index
        for moment in play_episode(agent, env, greedy=greedy, seed=own_seed, max_steps=max_steps):
            bars = _bars(agent.runner.model.interface.actions, moment.decision, meanings)
            heading = "Q values" if "q_values" in moment.decision.step.shown else "policy"
            yield Scene(_picture(env), index + 1, moment.length, moment.score, moment.decision.value, bars, heading)
        if told:
            ending = ", cut short" if moment.cut else ""
            log.info("episode %d: score %g in %d steps%s", index + 1, moment.score, moment.length, ending)


def _picture(env: gym.Env[Any, Any]) -> np.ndarray | None:
    try:
        drawn = env.render() if env.render_mode == "rgb_array" else None
    except Exception as error:
        raise DrawingError(f"the game cannot draw ({type(error).__name__}: {error})") from error
    if not isinstance(drawn, np.ndarray) or drawn.ndim not in (2, 3):
        return None
    if drawn.dtype.kind == "f" and drawn.max() <= 1:
        drawn = drawn * 255
    colours = np.atleast_3d(drawn)[..., :3].clip(0, 255).astype(np.uint8)
    return colours if colours.shape[2] == 3 else colours[..., :1].repeat(3, axis=2)


def _bars(actions: ActionCodec, decision: Decision, meanings: list[str]) -> list[Bar]:
    shown, sample = decision.shown(), decision.step.actions[0]
    bars = []
    if (means := shown.pop("means", None)) is not None:
        continuous = actions.continuous if isinstance(actions, MixedActions) else actions
        played = np.concatenate([np.ravel(x) for x in continuous.values(sample[-len(means) :]).values()])
        bars = [
            Bar(f"action {index}", float(np.clip((mean + 1) / 2, 0, 1)), f"{amount:.2f}", True)
            for index, (mean, amount) in enumerate(zip(means, played, strict=True), len(sample) - len(means))
        ]
    if actions.discrete and shown:
        bars = _option_bars(actions.discrete, *shown.popitem(), sample, meanings) + bars
    return bars[:MOST_BARS]


def _option_bars(
    actions: DiscreteActions, kind: str, shown: np.ndarray, sample: np.ndarray, meanings: list[str]
) -> list[Bar]:
    fills, bars = shown, []
    if kind == "q_values":  # they lie close together, so the bars span only their range
        fills = np.nan_to_num(0.1 + 0.9 * (shown - np.nanmin(shown)) / (np.nanmax(shown) - np.nanmin(shown) or 1))
    for choice, size in enumerate(actions.sizes):
        for option, amount in enumerate(shown[choice, :size].tolist()):
            number = option + actions.starts[choice]
            label = f"action {number}" if len(sample) == 1 else f"action {choice} = {number}"
            label = str(meanings[option]) if len(meanings) == size else label
            text = "-" if np.isnan(amount) else f"{amount:.3g}" if kind == "q_values" else f"{amount:.0%}"
            bars.append(Bar(label, float(fills[choice, option]), text, option == sample[choice]))
    likeliest = sorted(range(len(bars)), key=lambda index: -bars[index].fill)[:MOST_BARS]
    return [bars[index] for index in sorted(likeliest)]
