"""Signals, kills and failures, in real processes."""

import json
import os
import pty
import signal
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from trainer.storage.checkpoint_store import CheckpointStore

TRAIN = "train --name run --xla false --json --threads 2 --envs-per-thread 2"
ENDLESS = f"{TRAIN} --env CartPole-v1 --steps 1e9"
BLOCKING = f"{TRAIN} --steps 1e9 --stall-seconds 1 --env toys.py:Faulty --env-kwargs fault=block marker=marker"


def saved_step():
    newest = CheckpointStore(Path("checkpoints/run")).newest()
    return newest[1].metadata["progress"]["step"] if newest else 0


def read_until(process, text):
    while text not in (line := process.stderr.readline()):
        assert line, "the process ended first"


def test_a_failing_environment_gives_status_1_and_its_traceback(a3c):
    err = a3c(f"{TRAIN} --env toys.py:Faulty --env-kwargs fault=raise", status=1).stderr
    assert "toys.py" in err
    assert "dragon" in err.splitlines()[-1]
    assert saved_step() > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_at_start_up_ends_quietly(a3c, wait_for, number):
    process = a3c.start(ENDLESS)
    wait_for(Path("logs/run").exists)  # TensorFlow is being imported now
    process.send_signal(number)
    assert "Traceback" not in a3c.finish(process, timeout=10).stderr


def test_a_signal_in_training_saves_and_a_second_process_is_refused(a3c, wait_for, rows):
    process = a3c.start(ENDLESS)
    wait_for(lambda: rows("run"))
    assert "already being trained" in a3c(ENDLESS, status=2).stderr
    process.send_signal(signal.SIGTERM)
    result = json.loads(a3c.finish(process, timeout=10).stdout)
    assert result["stopped_by"] == "request"
    assert result["steps"] == saved_step() > 0


def test_ctrl_c_twice_during_a_save_leaves_a_whole_checkpoint(a3c, wait_for, caplog):
    Path("slow_disk.py").write_text(
        "import os, time\n"
        "from toys import Constant\n"
        "sync = os.fsync\n"
        "os.fsync = lambda descriptor: time.sleep(0.2) or sync(descriptor)\n"
    )
    process = a3c.start(f"{TRAIN} --env slow_disk.py:Constant --steps 1e9 --checkpoint-seconds 0.2")
    wait_for(saved_step)
    wait_for(lambda: list(Path("checkpoints/run").glob(".step-*.partial")))
    process.send_signal(signal.SIGINT)
    time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert json.loads(a3c.finish(process, timeout=10).stdout)["steps"] == saved_step()
    assert not caplog.text


@pytest.mark.parametrize("flags", ["", "--env-processes"])
def test_ctrl_c_ends_a_run_whose_environment_is_blocked(a3c, wait_for, flags):
    process = a3c.start(f"{BLOCKING} {flags}", start_new_session=True)
    wait_for(Path("marker").exists)
    read_until(process, "has made no step")
    workers = psutil.Process(process.pid).children()
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    result = a3c.finish(process, timeout=10)
    assert json.loads(result.stdout)["steps"] == saved_step() > 0
    assert "Traceback" not in result.stderr
    psutil.wait_procs(workers, timeout=5)
    assert not [worker for worker in workers if worker.is_running() and worker.status() != "zombie"]


def test_sigterm_for_the_whole_group_is_no_failure_of_the_workers(a3c, wait_for, rows):
    process = a3c.start(f"{ENDLESS} --env-processes", start_new_session=True)
    wait_for(lambda: rows("run"))
    os.killpg(process.pid, signal.SIGTERM)  # as a service manager does
    assert json.loads(a3c.finish(process, timeout=10).stdout)["stopped_by"] == "request"


def test_the_same_command_resumes_after_each_kill(a3c, wait_for, rows, events):
    step = 0
    for delay in (0.0, 1.2):
        process = a3c.start(f"{ENDLESS} --checkpoint-seconds {0.05 + delay}")
        if step:
            read_until(process, f"resuming from step {step:,}")
        wait_for(lambda step=step: saved_step() > step)
        time.sleep(delay * 0.9)
        process.kill()
        process.wait()
        step = saved_step()
    result = json.loads(a3c(f"{TRAIN} --env CartPole-v1 --steps {step + 500}").stdout)
    logged = [int(row["step"]) for row in rows("run")]
    assert logged == sorted(set(logged))
    assert len(logged) == result["episodes"]
    for tag in ("reward", "entropy"):
        steps = [event.step for event in events("run").Scalars(tag)]
        assert steps == sorted(set(steps))


def test_closing_the_terminal_saves(a3c, wait_for, rows):
    ours, theirs = pty.openpty()
    process = a3c.start(
        ENDLESS.replace(" --json", ""),
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        env={"TERM": "xterm"},
        prefix=("setsid", "--ctty"),
    )
    os.close(theirs)
    os.set_blocking(ours, False)
    wait_for(lambda: rows("run"))
    os.close(ours)  # the system now sends SIGHUP, and writing to the terminal fails
    for _ in range(3):  # and so may shells
        process.send_signal(signal.SIGHUP)
        time.sleep(0.002)
    assert process.wait(20) == 0
    assert saved_step() >= int(rows("run")[-1]["step"])


def test_a_run_goes_on_under_nohup_and_a_suspension_costs_it_no_time(a3c, wait_for, rows):
    process = a3c.start(f"{TRAIN} --env CartPole-v1 --minutes 0.07 --stall-seconds 3", prefix=["nohup"])
    before = wait_for(lambda: rows("run"))
    process.send_signal(signal.SIGHUP)
    process.send_signal(signal.SIGSTOP)
    time.sleep(5)
    process.send_signal(signal.SIGCONT)
    ended = a3c.finish(process)
    result, seconds = json.loads(ended.stdout), [float(row["seconds"]) for row in rows("run")]
    assert result["stopped_by"] == "minutes" and "made no step" not in ended.stderr
    assert len(seconds) > len(before) and max(np.diff(seconds)) < 4 and result["seconds"] < 6


def test_a_game_that_uses_up_the_file_descriptors_still_leaves_a_checkpoint(a3c):
    Path("leaky.py").write_text(
        "import os\nfrom toys import Constant\n"
        "class Leaky(Constant):\n"
        "    def step(self, action):\n"
        "        while self.steps > 100:\n"
        "            os.open(os.devnull, os.O_RDONLY)\n"
        "        return super().step(action)\n"
    )
    err = a3c(f"{TRAIN} --env leaky.py:Leaky", status=1, prefix=("prlimit", "--nofile=256")).stderr
    assert "Too many open files" in err and "Progress is saved" in err
    assert saved_step() > 0


def test_a_worker_that_dies_in_its_first_reset_gets_one_line(command):
    Path("dying.py").write_text(
        "import os\nfrom toys import Constant\n"
        "class Dying(Constant):\n    def reset(self, **options):\n        os._exit(3)\n"
    )
    said = command("train --env dying.py:Dying --env-processes --threads 1 --envs-per-thread 1 --xla false", status=1)
    assert "worker process has died" in said and "Traceback" not in said
