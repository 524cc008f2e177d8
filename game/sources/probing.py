"""Makes one environment to see what it is, and tries a step, so that a fault shows before anything slow begins."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from game.actions import random_action
from game.errors import BadStepError, UnusableGameError
from game.interface import Interface
from game.observations import describe_path
from game.selection import text_notes
from game.sources.factory import EnvFactory
from game.sources.seats import Seat, is_competitive
from game.sources.validation import checked_reset, checked_step, offered_mask
from game.sources.vector import FirstCopy

UNUSED_MASK = "the environment says which actions it allows; pass --action-mask to play only those"


class Probe(NamedTuple):
    spaces: tuple[spaces.Space, spaces.Space]  # of observations and of actions
    description: str  # tells apart what two functions of one name return
    copies: int | None = None  # of a vector environment
    notes: Sequence[str] = ()  # for the user
    competitive: bool | None = None  # of a game with several players


def probe(factory: EnvFactory, action_mask: bool, keys: Sequence[str] = (), *, tries: bool = False) -> Probe:
    """Refuses an environment that lacks what was asked for, or that goes wrong as it `tries` a step."""
    with contextlib.closing(factory(False)) as env:
        copies = env.num_envs if isinstance(env, VectorEnv) else None
        names = [f"{'single_' * bool(copies)}{name}_space" for name in ("observation", "action")]
        for name in names:
            if not isinstance(getattr(env, name, None), spaces.Space):
                raise UnusableGameError(f"the environment must set {name} to a Gymnasium space")
        seen = getattr(env, names[0]), getattr(env, names[1])
        description = env.metadata.get("name", "") if isinstance(env, Seat) else type(env.unwrapped).__name__
        if spec := env.unwrapped.spec:
            options = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
            description = f"{spec.id} {json.dumps(options, default=lambda value: type(value).__name__)}"
        notes = text_notes(seen[0], keys)
        if tries or action_mask:
            interface = Interface(*seen, keys=keys, action_mask=action_mask)
            notes += _try_out(FirstCopy(env, interface) if copies else env, interface, steps=tries)
        competitive = is_competitive(env) if isinstance(env, Seat) else None
        return Probe(seen, description, copies, notes, competitive)


def outside_bounds(interface: Interface, observation: Any) -> list[str]:
    """The members of an observation that its space does not hold."""
    found = []
    for leaf in (leaf for leaves in interface.observations.leaves.values() for leaf in leaves):
        if isinstance(leaf.space, spaces.Box):
            value = np.asarray(leaf.pick(observation)).reshape(leaf.space.shape).astype(np.float32)
            if (value < leaf.space.low.astype(np.float32)).any() or (value > leaf.space.high.astype(np.float32)).any():
                found.append(describe_path(leaf.path))
    return found


def _try_out(env: Any, interface: Interface, *, steps: bool) -> list[str]:
    masked = interface.open_mask is not None
    try:
        observation, info = checked_reset(env, None)
        mask = offered_mask(env, observation, info) if interface.actions.discrete else None
        if masked and mask is None:
            raise BadStepError(
                'action_mask is on, but the info from reset has no "action_mask", nor has the observation, '
                "and there is no action_masks method"
            )
        interface.encode(observation, None, mask)
        notes = [UNUSED_MASK] * (mask is not None and not masked)
        outside = outside_bounds(interface, observation)
        if steps:
            observation = checked_step(env, any_action(interface, mask, np.random.default_rng(0)))[0]
            interface.observations.encode(observation)
    except BadStepError as error:
        raise UnusableGameError(str(error)) from error
    except Exception:  # the game's own, which training will meet and report with its traceback
        return []
    return notes + [f"{name} lies outside the bounds of its space" for name in outside]


def any_action(interface: Interface, mask: Any, random: np.random.Generator) -> Any:
    """A mask that nobody asked for is honoured if it can be read."""
    with contextlib.suppress(BadStepError):
        return random_action(interface.actions, mask, random)
    return random_action(interface.actions, None, random)
