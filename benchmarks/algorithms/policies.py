"""What PPO, TRPO, CEM and the policies that act over time are for."""

import math
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

from a3c import Agent, evaluate
from a3c.agent.episodes import play_episode
from a3c.algorithms.temporal import macro_actions
from benchmarks.algorithms.corridor import Corridor
from benchmarks.algorithms.small import COLUMNS, SEEDS, time_to_score, train
from benchmarks.commands import ROOT, RUNS, print_row, run, watch
from benchmarks.speed.contenders import peer_python
from trainer.storage.curve import read_curve

_TARGETS = {
    "pendulum": ("trpo", "Pendulum-v1", -250),
    "cartpole": ("cem", "CartPole-v1", 475),
    "mountain-car": ("cem", "MountainCarContinuous-v0", 90),
}
_PPO_TARGETS = {"CartPole-v1": 475, "LunarLander-v3": 200}
_PEER_PATIENCE = 3  # the peer is stopped once it has trained for this many times the length of our whole command


def control(names: list[str]) -> None:
    """Seconds until the last 20 episodes average the target, and in brackets what `evaluate` then gives."""
    print_row("algorithm", "task", "target", *COLUMNS, header=True)
    for algorithm, env, target in (_TARGETS[name] for name in names or _TARGETS):
        print_row(algorithm, env, target, *(time_to_score(env, target, seed, algorithm=algorithm) for seed in SEEDS))


def decisions(agent: Agent, episodes: int = 20) -> float:
    """In an episode, on average."""
    env, planner = agent.make_env(), isinstance(agent.runner.model.algorithm.policy, macro_actions.MacroActionPolicy)
    moments = (play_episode(agent, env, greedy=False, seed=seed) for seed in range(episodes))
    return statistics.fmean(
        sum(m.decision.step.parameters[0, macro_actions.MADE] if planner else 1 for m in one) for one in moments
    )


def corridor(names: list[str]) -> None:
    """Decisions in an episode of a 40-step corridor after 50,000 steps, and in brackets its steps."""
    print_row("algorithm", *COLUMNS, header=True)
    for name in names or ["a3c", "a3c-repeat", "a3c-sequence"]:
        agents = [train(Corridor, seed, algorithm=name, steps=50_000)[0].agent for seed in SEEDS]
        print_row(name, *(f"{decisions(a):.1f} ({statistics.fmean(evaluate(a, seed=0).lengths):.1f})" for a in agents))


def cue(names: list[str]) -> None:
    """The share of 200 cues that are recalled 10 steps later, after 150,000 steps."""
    contenders: dict[str, dict[str, Any]] = {"feudal": {"algorithm": "feudal"}, "lstm": {"lstm": True}, "a3c": {}}
    print_row("agent", *COLUMNS, header=True)
    for name in names or contenders:
        settings = {"env_kwargs": {"delay": 10}, "xla": False, "steps": 150_000, "t_max": 29, **contenders[name]}
        agents = [train(f"{ROOT}/tests/toys.py:Recall", seed, **settings)[0].agent for seed in SEEDS]
        print_row(name, *(f"{evaluate(agent, episodes=200, seed=0).mean:.2f}" for agent in agents))


def hopper(names: list[str]) -> None:
    """The mean of the last 20 episodes after 10 minutes."""
    print_row("trainer", "steps", "score", header=True)
    for name in names or ["ours", "sb3-contrib"]:
        if name == "ours":
            result = run("train --algorithm trpo --env Hopper-v5 --minutes 10 --seed 1 --name hopper --fresh").result
        else:
            result = watch([peer_python(), str(Path(__file__).with_name("trpo_peer.py")), "Hopper-v5", "10"]).result
        print_row(name, f"{result['steps']:,}", f"{result['mean_score']:,.0f}")


def ppo(names: list[str]) -> None:
    """Seconds of training until 20 episodes average the target, and in brackets those of the whole command.

    Ours then goes on to confirm the target, which the peer does not. That is in the brackets only.
    """
    print_row("task", "target", "trainer", *COLUMNS, header=True)
    peer = [peer_python(), str(ROOT / "benchmarks" / "suite" / "zoo_peer.py"), "ppo"]
    for env in names or _PPO_TARGETS:
        target, cells = _PPO_TARGETS[env], defaultdict(list)
        for seed in SEEDS:
            ours = run(f"train --algorithm ppo --env {env} --target-score {target} --seed {seed} --name ppo --fresh")
            curve = read_curve(RUNS / "logs" / "ppo").smoothed()
            seconds = curve.seconds[curve.scores >= target].min(initial=math.inf)
            cells["ours"].append(f"{seconds:.1f} ({ours.wall_seconds:.0f})")
            theirs = watch([*peer, env, str(target), str(seed), str(_PEER_PATIENCE * ours.wall_seconds)])
            missed = "" if theirs.result["stopped_by"] == "target_score" else "not in "
            cells["SB3"].append(f"{missed}{theirs.result['seconds']:.1f} ({theirs.wall_seconds:.0f})")
        for name, row in cells.items():
            print_row(env, target, name, *row)
