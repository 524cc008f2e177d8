"""A real Ray, in a network namespace with no way out."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from parts import ROOT
from ray import cloudpickle

from a3c import Config, Trainer, load_agent
from a3c.remote.ray_worker import portable
from benchmarks.distributed.redis_process import free_port
from game.sources.lookup import find_env


def workers_of(process):
    family = {child.pid for child in psutil.Process(process.pid).children(True)}
    return [p for p in psutil.process_iter(["name"]) if p.pid in family and p.info["name"].startswith("ray::_Worker")]


def alive(processes):
    running = {p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"}
    return running & {process.pid for process in processes}


def listeners_beside(process):
    tables = (Path(f"/proc/{process.pid}/net/{name}") for name in ("tcp", "tcp6"))
    sockets = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()]
    return {fields[1].partition(":")[0] for fields in sockets if fields[3] == "0A"}


def test_two_workers_reach_475_on_cartpole_and_threads_can_go_on(a3c, apart, rows):
    goal = "--env CartPole-v1 --target-score 475 --steps 1e6"
    line = f"train --ray local --workers 2 {goal} --name run --seed 1 --json"
    result = json.loads(a3c(line, prefix=apart).stdout)
    assert result["stopped_by"] == "target_score"
    assert {row["thread"] for row in rows("run")} == {"0", "1"}
    threaded = Trainer("CartPole-v1", name="run", steps=result["steps"] + 500, xla=False)
    assert threaded.global_t == result["steps"]
    assert threaded.train().stopped_by == "steps"


def test_a_threaded_run_goes_on_in_ray_and_outlives_a_worker(a3c, apart, rows, wait_for):
    before = Trainer("toys.py:Recall", name="run", steps=500, xla=False).train()
    line = "train --ray local --workers 1 --env toys.py:Recall --name run --xla false --json"
    process = a3c.start_logged(line, prefix=apart)
    wait_for(lambda: len(rows("run")) > before.episodes + 500)
    assert listeners_beside(process) <= {"0100007F", "0000000000000000FFFF00000100007F"}  # 127.0.0.1
    assert Path(".ray/auth_token").exists()
    dashboard_log = Path(os.environ["RAY_TMPDIR"], "ray/session_latest/logs/dashboard.log")
    wait_for(lambda: "metadata request: Please check proxy URL" in dashboard_log.read_text())  # so none was sent
    (worker,) = workers_of(process)
    worker.kill()
    wait_for(lambda: "worker 0 died, and Ray has started it again" in Path("stderr").read_text())
    count = len(rows("run"))
    wait_for(lambda: len(rows("run")) > count + 2000)
    family = psutil.Process(process.pid).children(True)
    process.send_signal(signal.SIGTERM)
    assert json.loads(a3c.finish(process).stdout)["steps"] == load_agent("run").step > before.steps
    wait_for(lambda: not alive(family))


def test_a_closure_reaches_the_workers_and_its_error_comes_back(a3c, apart, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    script = (
        "import a3c, toys; fault = 'raise'\n"
        "def make_env() -> ImportedOnlyForTypeChecking: return toys.Faulty(fault)\n"
        "a3c.Trainer(make_env, algorithm='impala', ray='local', workers=1, name='run').train()"
    )
    error = subprocess.run([*apart, sys.executable, "-c", script], capture_output=True, text=True, check=False).stderr
    assert "in worker 0: KeyError: 'the dragon is missing'. Progress is saved" in error
    assert 'toys.py", line' in error
    assert load_agent("run").step > 0


def test_an_environment_file_travels_to_a_machine_that_lacks_it(a3c):
    found = portable(find_env("toys.py:Recall", {}), Config(env_kwargs={"delay": 9}))
    sent = cloudpickle.dumps(found)
    Path("toys.py").unlink()
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).factory(False).delay)"
    assert subprocess.check_output([sys.executable, "-c", script], input=sent, cwd=ROOT) == b"9\n"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"workers": 2}, "set ray too"),
        ({"ray": "lokal"}, "ray must be local, auto or HOST:PORT"),
        ({"ray": "127.0.0.1:{closed}"}, "cannot reach Ray at 127.0.0.1"),
        ({"ray": "local", "redis": "redis://127.0.0.1:{closed}"}, "leave out redis or ray"),
    ],
)
def test_what_cannot_work_is_refused_before_ray_starts(settings, cause):
    filled = {name: v.format(closed=free_port()) if isinstance(v, str) else v for name, v in settings.items()}
    with pytest.raises(ValueError, match=cause):
        Trainer("CartPole-v1", **filled)


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ValueError, match="pip install 'ray>="):
        Trainer("CartPole-v1", ray="local")
