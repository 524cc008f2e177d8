"""Time to a score, and the score after a time."""

from functools import partial
from typing import Any

from a3c.presets import load_preset
from benchmarks.commands import run
from benchmarks.speed.bench import Bench, Rows, as_curve
from benchmarks.speed.contenders import CONTENDERS, train
from benchmarks.speed.emulator import PONG, random_score, unit_seconds
from benchmarks.speed.rates import vector_flag
from trainer.progress import RECENT_EPISODES

_GAME_MINUTES = 10
_LONG_GAME, _LONG_MINUTES = "Breakout", 20
_RANDOM_EPISODES = 30


def pong(bench: Bench) -> None:
    """The default gets longer than the others, so that a slow seed shows by how much it is slow."""
    ends = {}
    for name in bench.among(*CONTENDERS):
        ends[name] = f"--minutes {(15 if name == 'default' else 5) * bench.time_scale}"
        if preset := CONTENDERS[name].preset:  # with its own steps, it anneals as it would without a time limit
            ends[name] += f" --steps {load_preset('a3c', preset)['steps']}"
    _race(bench, PONG, 18, ends)


def sticky_pong(bench: Bench) -> None:
    _race(bench, "ALE/Pong-v5", 15, dict.fromkeys(bench.among("default"), f"--minutes {15 * bench.time_scale}"))


def games(bench: Bench) -> None:
    seconds = 60 * _GAME_MINUTES * bench.time_scale
    columns = "game", "trainer", "seed", "steps", "score", "gain over random", "to the better peer's score"
    bench.table(f"Score after {seconds / 60:g} minutes", *columns)
    for game in bench.games:
        env = f"{game}NoFrameskip-v4"
        floor = bench.once(f"random-{game}", partial(random_score, env, _RANDOM_EPISODES))
        bench.row(game, "random play", 0, "", f"{floor:,.1f}", "", "")
        curves = {
            (name, seed): [episode for episode in _game_curve(bench, name, game, seed) if episode[1] <= seconds]
            for name in bench.among("default", "a2c", "ppo")
            for seed in bench.seeds or [1]
        }
        ends = {key: running_mean(curve[-RECENT_EPISODES:])[-1] for key, curve in curves.items() if curve}
        peers = [score for (name, _), (_, _, score) in ends.items() if name != "default"]
        for (name, seed), curve in curves.items():
            cells = ["", "no game ended", "", ""]
            if curve:
                step, _, score = ends[name, seed]
                passed = time_to(curve, max(peers)) if peers else None
                when = f"{passed[1]:.0f} s, {passed[0]:,} steps" if passed else ""
                cells = [f"{step:,}", f"{score:,.1f}", f"{score - floor:,.1f}", when]
            bench.row(game, CONTENDERS[name].label, seed, *cells)
            bench.curves[env].append((name, curve))


def long_run(bench: Bench) -> None:
    marks = [_LONG_MINUTES * bench.time_scale * fifth / 5 for fifth in range(1, 6)]
    bench.table(f"A longer run on {_LONG_GAME}", "seed", *(f"minute {mark:g}" for mark in marks))
    for seed in bench.seeds or [1]:
        means = running_mean(_game_curve(bench, "default", _LONG_GAME, seed))
        last = [max((point for point in means if point[1] <= 60 * mark), default=None) for mark in marks]
        bench.row(seed, *(f"{point[2]:.0f} at {point[0]:,} steps" if point else "" for point in last))


def running_mean(curve: Rows) -> Rows:
    """Each score becomes the mean of the last 20, as in the trainer's own report."""
    return [(int(step), seconds, score) for step, seconds, score in zip(*as_curve(curve).smoothed(), strict=True)]


def time_to(curve: Rows, target: float) -> tuple[int, float, float] | None:
    """The first point at which 20 episodes average `target`."""
    full = len(curve) >= RECENT_EPISODES
    return next((point for point in running_mean(curve) if full and point[2] >= target), None)


def _game_curve(bench: Bench, name: str, game: str, seed: int) -> Any:
    """The long run's first part stands for that game's ten minutes."""
    minutes = _LONG_MINUTES if (name, game) == ("default", _LONG_GAME) else _GAME_MINUTES

    def measure() -> dict[str, Any]:
        flags = f"--minutes {minutes * bench.time_scale} {vector_flag(bench, name)}"
        return train(name, f"{game}NoFrameskip-v4", seed, flags)

    return bench.once(f"game-{game}-{name}-{seed}", measure)["curve"]


def _race(bench: Bench, env: str, target: int, ends: dict[str, str]) -> None:
    """`ends` holds, for each contender, the flags that end a run which has not reached the target."""

    def measure(name: str, seed: int) -> dict[str, Any]:
        flags = f"--target-score {target} {ends[name]} {vector_flag(bench, name)}"
        unit = unit_seconds(env, 10 * bench.time_scale)
        result = train(name, env, seed, flags)
        result["unit_seconds"] = unit
        if CONTENDERS[name].preset and result["stopped_by"] == "target_score":
            result["evaluated"] = run("evaluate --episodes 20 --seed 0", result["checkpoint"]).result["mean"]
        return result

    columns = "trainer", "seed", "reached", "seconds", "in T", "steps", "score", "evaluate", "first met, unconfirmed"
    bench.table(f"{env} to +{target}", *columns)
    for name in ends:
        for seed in bench.seeds or ([1, 2, 3] if name == "default" else [1]):
            result = bench.once(f"race-{env.replace('/', '-')}-{name}-{seed}", partial(measure, name, seed))
            scores = ["" if result.get(key) is None else f"{result[key]:.1f}" for key in ("mean_score", "evaluated")]
            reached = "yes" if result["stopped_by"] == "target_score" else "no"
            times = f"{result['seconds']:.0f}", f"{result['seconds'] / result['unit_seconds']:.2f}"
            met = time_to(result["curve"], target)
            first = f"{met[1]:.0f} s, {met[1] / result['unit_seconds']:.2f}T, {met[0]:,} steps" if met else ""
            bench.row(CONTENDERS[name].label, seed, reached, *times, f"{result['steps']:,}", *scores, first)
            bench.curves[env].append((name, result["curve"]))
