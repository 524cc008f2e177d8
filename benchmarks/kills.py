"""Ends runs again and again with SIGKILL, SIGHUP, SIGTERM and SIGINT, and checks what each ending cost."""

import argparse
import csv
import random
import shutil
import signal
import subprocess
import time

from benchmarks.commands import RUNS, command, run
from trainer.storage.checkpoint_file import read_checkpoint
from trainer.storage.checkpoint_store import CheckpointStore

INTERVAL = 0.5  # short, so that some kills fall inside a save
SIGNALS = signal.SIGKILL, signal.SIGKILL, signal.SIGKILL, signal.SIGHUP, signal.SIGHUP, signal.SIGTERM, signal.SIGINT


def saved_step(store: CheckpointStore) -> int:
    """Reads every checkpoint, so a damaged one raises."""
    whole = [read_checkpoint(path) for path in store.paths()]
    return whole[-1].metadata["progress"]["step"] if whole else 0


def logged_steps(name: str) -> list[int]:
    with (RUNS / "logs" / name / "episodes.csv").open() as file:
        return [int(row["step"]) for row in csv.DictReader(file)]


def kill_repeatedly(algorithm: str, kills: int, chance: random.Random) -> None:
    name = f"kills-{algorithm}"
    env = "Pendulum-v1" if algorithm == "sac" else "CartPole-v1"
    train = f"train --env {env} --algorithm {algorithm} --name {name} --xla false --checkpoint-seconds {INTERVAL}"
    for folder in ("checkpoints", "logs"):
        shutil.rmtree(RUNS / folder / name, ignore_errors=True)
    store, losses, step = CheckpointStore(RUNS / "checkpoints" / name), [0.0], 0
    for index in range(kills):
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        process = subprocess.Popen(command(f"{train} --steps 1e9"), cwd=RUNS, text=True, **pipes)  # type: ignore[call-overload]
        training, number = index % 10 != 9, chance.choice(SIGNALS)
        if training:
            assert any(line.startswith("Training") for line in process.stderr), "the run did not resume"
        began_at = time.time()
        time.sleep(chance.uniform(0, 3 * INTERVAL if training else 4))
        killed_at = time.time()
        process.stderr.close()  # as a closed terminal does
        process.send_signal(number)
        status = process.wait()
        before, step = step, saved_step(store)
        assert step >= before, "a checkpoint was lost"
        if training and number == signal.SIGKILL:
            # The training that was lost: since the newest checkpoint was written, or since this process began.
            losses.append(killed_at - max([began_at, *(path.stat().st_mtime for path in store.paths())]))
        elif training:
            assert status == 0, f"{number.name} ended it with status {status}"
            assert not step or max(logged_steps(name), default=0) <= step, f"{number.name} lost steps"

    result, steps = run(f"{train} --steps {step + 1000}").result, logged_steps(name)
    assert steps == sorted(set(steps)), "logged steps repeat or go back"
    assert len(steps) == result["episodes"], "episodes are missing from the log"
    print(
        f"{algorithm}, {kills} signals: {result['steps']:,} steps, and all {len(steps):,} episodes logged once, in "
        f"order; at most {max(losses):.2f} s from a checkpoint to a SIGKILL, with one due every {INTERVAL} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="in all")
    parser.add_argument("--algorithms", nargs="+", default=["a3c", "ppo", "sac", "impala", "dqn"])
    options, chance = parser.parse_args(), random.Random(0)
    for number in signal.SIGHUP, signal.SIGINT:  # under nohup, the runs would inherit that these are ignored
        signal.signal(number, signal.SIG_DFL)
    for algorithm in options.algorithms:
        kill_repeatedly(algorithm, options.kills // len(options.algorithms), chance)


if __name__ == "__main__":
    main()
