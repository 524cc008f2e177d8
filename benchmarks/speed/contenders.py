"""Who is measured, and how each is trained."""

import functools
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.commands import RUNS, run, watch
from trainer.storage.curve import read_curve

_HERE = Path(__file__).parent
VECTORS = ("dummy", "subproc")  # Stable-Baselines3's two vector environments


class Contender(NamedTuple):
    label: str
    frame_size: int
    preset: str | None = None  # none for a peer
    flags: str = ""


CONTENDERS = {
    "default": Contender("default preset", 42, "atari"),
    "no-replays": Contender("--replays 0", 42, "atari", "--replays 0"),
    "lstm": Contender("--lstm", 42, "atari", "--lstm"),
    "paper": Contender("paper preset", 84, "paper"),
    "a2c": Contender("SB3 A2C", 84),
    "ppo": Contender("SB3 PPO", 84),
    "a2c-compact": Contender("SB3 A2C, our network", 42),
}


def train(contender: str, env: str, seed: int, flags: str) -> dict[str, Any]:
    """The result of `train --json`, with the peak memory and the curve."""
    own, name = CONTENDERS[contender], f"{env.replace('/', '-')}-{contender}-{seed}"
    shared = f"--env {env} --seed {seed} --name {name} {flags}"
    if own.preset:
        outcome = run(f"train --preset {own.preset} {own.flags} {shared} --fresh")
    else:
        outcome = watch(peer_command(f"{contender} {shared}"))
    curve = [(int(step), *rest) for step, *rest in zip(*read_curve(RUNS / "logs" / name), strict=True)]
    return outcome.result | {"megabytes": outcome.peak_megabytes, "curve": curve}


def peer_command(line: str) -> list[str]:
    return [peer_python(), str(_HERE / "sb3_peer.py"), *line.split()]


@functools.cache
def peer_python() -> str:
    """The peers get an environment of their own, which keeps PyTorch out of ours."""
    folder = RUNS / "peers"
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        print(f"installing Stable-Baselines3 in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", _HERE / "peers.txt"], check=True)
    return str(python)
