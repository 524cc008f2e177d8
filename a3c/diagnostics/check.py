"""What `a3c check` says of an environment: how it is read, how it plays, what is amiss, and how to train on it."""

import contextlib
import statistics
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from a3c.diagnostics.random_play import RandomPlay, play_at_random
from a3c.launch.run_spec import Settled, settle
from game.actions import ContinuousActions, MixedActions
from game.errors import BadStepError, UnusableGameError
from game.interface import Interface
from game.observations import describe_path
from game.sources.probing import UNUSED_MASK
from trainer.system.cores import usable_cores

_SLOW_SECONDS = 1e-3  # of a step. From here on a process saves more than talking to it costs
_READ_AS = {"image": "an image, by convolutions", "vector": "numbers, by an MLP", "flags": "zeros and ones, by an MLP"}


@dataclass
class Findings:
    facts: list[tuple[str, str]] = field(default_factory=list)  # each with its heading
    notes: list[str] = field(default_factory=list)  # it trains in spite of these
    faults: list[str] = field(default_factory=list)  # each with its cure
    flags: list[str] = field(default_factory=list)  # that training needs


def check_env(given: dict[str, Any], seconds: float) -> Findings:
    findings = Findings()
    try:
        _examine(settle(None, given), seconds, findings)
    except (UnusableGameError, BadStepError) as error:
        findings.faults.append(str(error))
    except Exception as error:
        if isinstance(error, ValueError) and type(error).__module__.startswith("a3c."):
            raise  # a wrong setting
        place = traceback.extract_tb(error.__traceback__)[-1]
        findings.faults.append(
            f"the environment raised {error!r}; mend {place.name} in {place.filename}, line {place.lineno}"
        )
    return findings


def _examine(settled: Settled, seconds: float, findings: Findings) -> None:
    game, ordinary = settled.game, not settled.found.atari and "envs_per_thread" not in settled.given
    findings.facts += _encoding(game.interface)
    findings.notes += [note for note in settled.notes if "outside" not in note]
    findings.flags += ["--action-mask"] * (UNUSED_MASK in settled.notes)
    with contextlib.closing(game.make_env(False)) as env:
        play = play_at_random(env, game.interface, seconds)
        alone = ordinary and not _allows_another(settled, findings)
    slow = ordinary and play.seconds / play.steps >= _SLOW_SECONDS and usable_cores() > 1 and not alone
    findings.facts += [*_playing(play), ("env_processes", "would help" if slow else "would not help")]
    findings.notes += _doubts(play)
    findings.flags += ["--env-processes --envs-per-thread 4"] * slow + ["--threads 1 --envs-per-thread 1"] * alone


def _allows_another(settled: Settled, findings: Findings) -> bool:
    try:
        settled.game.make_env(False).close()
    except Exception as error:
        findings.notes.append(f"a second copy cannot be made ({error!r}), so train on one")
        return False
    return True


def _encoding(interface: Interface) -> Iterator[tuple[str, str]]:
    for leaf in (leaf for leaves in interface.observations.leaves.values() for leaf in leaves):
        shape = "x".join(map(str, leaf.part.shape))
        yield (
            describe_path(leaf.path).removeprefix("the "),
            f"{_brief(leaf.space)}, read as {_READ_AS[leaf.part.kind]} ({shape})",
        )
    actions, kinds = interface.actions, []
    if actions.discrete:
        kinds.append(
            "a softmax" + f" for each of {len(actions.discrete.sizes)} choices" * (len(actions.discrete.sizes) > 1)
        )
    if isinstance(actions, ContinuousActions | MixedActions):
        kinds.append("a Gaussian, stretched to the bounds")
    yield "action", f"{_brief(interface.action_space)}, drawn from {' and '.join(kinds)}"


def _brief(space: Any) -> str:
    text = " ".join(str(space).split())
    return text if len(text) <= 80 else f"{type(space).__name__}{space.shape or ''}"


def _playing(play: RandomPlay) -> Iterator[tuple[str, str]]:
    yield "speed", f"{play.steps / max(play.seconds, 1e-9):,.0f} steps/s, over {play.steps:,} random steps"
    if lengths := play.lengths:
        span = f"{min(lengths):,} to {max(lengths):,} steps (mean {statistics.fmean(lengths):,.1f})"
        yield "episodes", f"{len(lengths):,}, of {span}, with a mean score of {statistics.fmean(play.scores):.4g}"
    yield "rewards", "from {:.4g} to {:.4g}".format(*play.rewards)
    yield "outside space", f"{max(play.outside.values(), default=0):,} observations"
    yield "seeds", "repeat" if play.repeats else "do not repeat"


def _doubts(play: RandomPlay) -> Iterator[str]:
    for name, count in play.outside.items():
        yield f"{name} lay outside its space in {count:,} of {play.steps:,} steps; widen the space, or clip it"
    if not play.repeats:
        yield "the same seed gave another game; call super().reset(seed=seed), and draw from self.np_random"
    if not play.lengths:
        yield (
            f"no episode ended in {play.steps:,} steps; if none ever does, no score is logged, so add "
            "--wrappers gymnasium.wrappers:TimeLimit max_episode_steps=1000"
        )
    if play.rewards[0] == play.rewards[1] and len(set(play.scores)) < 2:
        yield "random play always scored the same, which teaches nothing; reward progress, or try --bonus cts"
