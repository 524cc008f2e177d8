import csv
import gc
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from dataclasses import replace
from pathlib import Path

import pytest
from parts import ROOT, SMALL

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin, beside other tests that need the cores
gc.set_threshold(50_000)  # tracing makes many objects that all stay


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def make_trainer():
    """A small trainer. Without XLA it is ready a second sooner."""
    from a3c import A3CTrainer

    def make(env="CartPole-v1", **settings):
        return A3CTrainer(env, **SMALL | settings)

    return make


@pytest.fixture
def scoped_ops(monkeypatch):
    """Fails if the product runs an eager op outside a device scope: TensorFlow would place it on any visible GPU."""
    from tensorflow.python import pywrap_tfe
    from tensorflow.python.eager.context import context

    packages, unscoped_ops = (str(ROOT / "a3c"), str(ROOT / "trainer")), set()

    def record_calls(execute, get_device):
        def execute_op(*arguments):
            if not get_device(arguments):
                frames = (frame for frame, _ in traceback.walk_stack(None))
                caller = next((frame for frame in frames if frame.f_code.co_filename.startswith(packages)), None)
                unscoped_ops.update([f"{caller.f_code.co_filename}:{caller.f_lineno}"] if caller else [])
            return execute(*arguments)

        return execute_op

    for name, get_device in [
        ("TFE_Py_FastPathExecute", lambda arguments: context().device_name),
        ("TFE_Py_Execute", lambda arguments: arguments[1]),
    ]:
        monkeypatch.setattr(pywrap_tfe, name, record_calls(getattr(pywrap_tfe, name), get_device))
    yield
    assert not unscoped_ops


@pytest.fixture
def without_xla(monkeypatch):
    """A loaded agent chooses XLA for itself, which takes longer to compile than a short test runs."""
    monkeypatch.setattr("a3c.acting.model.Model.use_xla", lambda *_, **__: False)


@pytest.fixture
def agents_without_xla(monkeypatch):
    """Likewise, but training chooses as usual. test_trainer.py and the commands' tests play with XLA."""
    from a3c.acting.model import Model

    for_playing = Model.for_playing
    monkeypatch.setattr(Model, "for_playing", lambda m: for_playing(replace(m, config=replace(m.config, xla=False))))


class Commands:
    """Runs `python run.py ...` as a user with no screen would. `toys.py` lies in the working directory."""

    def __init__(self):
        self.started = []
        shutil.copy(ROOT / "tests" / "toys.py", "toys.py")

    def start(self, line, *more, env=None, prefix=(), **options):
        hidden = ("DISPLAY", "WAYLAND_DISPLAY", "TF_CPP_MIN_LOG_LEVEL")
        variables = {name: value for name, value in os.environ.items() if name not in hidden} | (env or {})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [*prefix, sys.executable, str(ROOT / "run.py"), *line.split(), *map(str, more)]
        self.started.append(subprocess.Popen(command, env=variables, **pipes | options))
        return self.started[-1]

    def start_logged(self, line, **options):
        """Its standard error goes to the file `stderr`, which can be read while it runs."""
        with Path("stderr").open("w") as file:
            return self.start(line, stderr=file, **options)

    def __call__(self, line, *more, status=0, **options):
        return self.finish(self.start(line, *more, **options), status)

    @staticmethod
    def finish(process, status=0, timeout=240):
        out, err = process.communicate(timeout=timeout)
        assert process.returncode == status, err
        return subprocess.CompletedProcess(process.args, status, out, err)


@pytest.fixture
def a3c(_own_folder):
    commands = Commands()
    yield commands
    for process in commands.started:
        process.kill()
        process.wait()


@pytest.fixture
def command(monkeypatch, capsys, caplog):
    """Runs a command in this process, which saves starting TensorFlow. Returns all that it has said."""
    from a3c.cli import dispatch

    monkeypatch.setattr(dispatch, "show_notices", lambda: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr(sys, "path", sys.path[:])
    for name in "SDL_AUDIODRIVER", "SDL_VIDEODRIVER":
        monkeypatch.setenv(name, "dummy")
    caplog.set_level(logging.INFO, "a3c")

    def run(line, *more, status=0):
        caplog.clear()
        found = dispatch.dispatch([*line.split(), *map(str, more)])
        said = "".join(capsys.readouterr()) + "".join(f"{message}\n" for message in caplog.messages)
        assert found == status, said
        return said

    return run


@pytest.fixture
def wait_for():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "waited too long"
            time.sleep(0.01)
        return result

    return wait


@pytest.fixture
def rows():
    def read(run, file="episodes.csv"):
        path = Path("logs", run, file)
        return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []

    return read


@pytest.fixture
def events():
    def read(run):
        from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

        return EventAccumulator(str(Path("logs", run)), purge_orphaned_data=False).Reload()

    return read


@pytest.fixture
def program():
    def find(name):
        if not shutil.which(name):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return name

    return find


@pytest.fixture
def serve():
    from benchmarks.pull.serving import Server

    servers = []

    def start(flags=""):
        servers.append(Server(flags, Path.cwd()))
        return servers[-1]

    yield start
    for server in servers:
        server.process.kill()


@pytest.fixture
def start_redis(program):
    from benchmarks.distributed.redis_process import RedisProcess

    servers = []

    def start(*flags, **options):
        program("redis-server")
        servers.append(RedisProcess(*flags, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def apart(program, monkeypatch, tmp_path):
    """The words that run a command in the namespace. It has an address beside loopback, which Ray would prefer."""
    program("ip")
    setup = "ip link set lo up && ip address add 10.77.0.1 dev lo && ip route add default dev lo src 10.77.0.1"
    words = [program("unshare"), "--net", "--map-root-user", "sh", "-c", f'{setup} && exec "$@"', "-"]
    if subprocess.run([*words, "true"], check=False).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this user may not make a network namespace")
    folder = tempfile.mkdtemp()  # pytest's own is too long for the name of a socket
    monkeypatch.setenv("RAY_TMPDIR", folder)
    monkeypatch.setenv("HOME", str(tmp_path))
    yield words
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def browser(program):
    from benchmarks.pull.serving import chromium

    program("chromium")
    with chromium() as started:
        yield started


@pytest.fixture
def site():
    from benchmarks.pull.serving import static_site

    with static_site(Path.cwd()) as address:
        yield address


@pytest.fixture
def firefox(program, wait_for, tmp_path):
    """Opens an address, and returns what the page logs after "result:". It looks up no host's name."""
    preferences = "devtools.console.stdout.content", "network.dns.disabled"

    def visit(address):
        profile = Path(tempfile.mkdtemp(dir=tmp_path))
        (profile / "user.js").write_text("".join(f'user_pref("{name}", true);\n' for name in preferences))
        words = [program("firefox-esr"), "--headless", "--no-remote", "--profile", profile, address]
        with (profile / "said").open("w") as said, subprocess.Popen(words, stdout=said, stderr=said) as process:
            try:
                return wait_for(lambda: re.search(r'"result:(.*)"\n', (profile / "said").read_text()))[1]
            finally:
                process.terminate()

    return visit
