"""The GPU path, as far as a CPU can show it. `pytest -m gpu` runs the rest on a machine that has one."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import tensorflow as tf
import toys
from gymnasium import spaces
from kernels import without_gpu_kernel
from parts import FIXTURES, ROOT, build_run

from a3c import load_agent
from a3c.launch.run_spec import settle
from a3c.launch.sizing import wanted_device
from trainer.compute.compiled import Compiled
from trainer.compute.device_selection import choose_device
from trainer.compute.variables import read_variables

PONG = {"env": "ALE/Pong-v5", "envs_per_thread": 2, "steps": 8, "replays": 0, "mixed_precision": False}

PLACEMENT = """
import sys
import tensorflow as tf
device = sys.argv[1]
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
tf.config.set_soft_device_placement(False)
tf.config.threading.set_inter_op_parallelism_threads(1)  # a call that waits for a second one never ends
tf.constant(0)  # the host program has started TensorFlow first

from a3c.acting.rollout_builder import blank_rollout
from parts import build_run
from trainer.system.supervisor import Supervisor

for xla in (False, True):
    run = build_run("ALE/Pong-v5", device=device, xla=xla, lstm=True, threads=2, envs_per_thread=2, t_max=10, steps=40)
    run.train(Supervisor(30), id)
    assert run.server.progress.step == 40
    things = [*run.server.network.variables.values(), *run.server.optimizer.state().values()]
    for actor in run.route.actors:
        calls = actor.calls
        things += [*actor.local_network.variables.values(), *actor.accum_trainer.get_accum_grad_list()]
        metrics, moments = calls.accumulate(blank_rollout(run.model, actor.local_network))
        acted = calls.act(*run.model.blank_inputs(actor.local_network, 2))
        things += tf.nest.flatten([acted[-1], moments, calls.directions()])
        for call in (calls.act, calls.accumulate, calls.apply):
            operations = call.concrete.graph.get_operations()
            things += [op for op in operations if op.type in ("Conv2D", "MatMul", "AssignVariableOp")]
            assert not [op for op in operations if "PyFunc" in op.type]
        assert acted[-1]["image0"].dtype == calls.accumulate.concrete.inputs[0].dtype == tf.uint8
    assert len(things) > 200
    assert {thing.device.split("device:")[-1] for thing in things} == {device.upper()}

run = build_run(algorithm="impala", device=device, lstm=True, t_max=2, steps=64)
run.train(Supervisor(30), id)
assert run.server.progress.step == 64
things = [*run.server.weights().values.values(), *run.route.actors[-1].local_network.variables.values()]
assert {thing.device.split("device:")[-1] for thing in things} == {device.upper()}
"""


def run_program(source, argument):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "tests"]))}
    result = subprocess.run([sys.executable, "-c", source, argument], env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def make_image_env():
    space = spaces.Box(0, 255, (12, 12, 1), np.uint8)
    return toys.Match(space, [space.low, space.high])


def needs_gpu():
    if not tf.config.list_physical_devices("GPU"):
        pytest.skip("TensorFlow sees no GPU")


@pytest.mark.parametrize("device", ["cpu:0", "cpu:1", pytest.param("gpu:0", marks=pytest.mark.gpu)])
def test_every_variable_and_hot_call_is_on_the_chosen_device(device):
    if device.startswith("gpu"):
        needs_gpu()
    run_program(PLACEMENT, device)


def first_update(make_trainer, **settings):
    """Plain descent, so that the change in the weights is the gradient."""
    trainer = make_trainer(**{"optimizer": "momentum", "learning_rate": 1, "device": "cpu"} | settings)
    before = read_variables(trainer.global_network.variables)
    trainer.train()
    after = read_variables(trainer.global_network.variables)
    trained = [name for name, variable in trainer.global_network.variables.items() if variable.trainable]
    return np.concatenate([(after[name] - before[name]).ravel() for name in trained])


def distance(a, b):
    return np.linalg.norm(a - b) / np.linalg.norm(a)


@pytest.mark.parametrize("settings", [PONG, {"env": "Pendulum-v1", "lstm": True, "steps": 32}], ids=["pong", "lstm"])
def test_xla_gives_the_same_update(make_trainer, settings):
    plain, compiled = (first_update(make_trainer, xla=xla, **settings) for xla in (False, True))
    assert distance(plain, compiled) < 1e-3


def test_mixed_precision_gives_nearly_the_same_update(make_trainer):
    plain = PONG | {"orthogonal_rate": 0}  # which would magnify the weakest directions, and the rounding in them
    full, mixed = (first_update(make_trainer, **plain | {"mixed_precision": half}) for half in (False, True))
    assert 0 < distance(full, mixed) < 0.2


@pytest.mark.gpu
def test_a_gpu_gives_nearly_the_same_update_and_is_the_default(make_trainer):
    needs_gpu()
    assert "GPU" in make_trainer(**PONG).global_network.get_vars()[0].device
    on_cpu, on_gpu = (first_update(make_trainer, **PONG, device=device, xla=None) for device in ("cpu", "gpu"))
    assert distance(on_cpu, on_gpu) < 0.05


@pytest.fixture
def mock_gpu(monkeypatch):
    """TensorFlow lists a GPU. Its ops then run on the CPU, as placement is soft."""
    tf.config.set_soft_device_placement(True)  # it is not, if this process first used TensorFlow while tracing
    gpu, list_devices = tf.config.LogicalDevice("/device:GPU:0", "GPU"), tf.config.list_logical_devices
    state = SimpleNamespace(gpu=gpu, set_memory_growth=Mock(), details={"compute_capability": (8, 6)})
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [gpu])
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [gpu])
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind: [gpu] if kind == "GPU" else list_devices(kind))
    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", state.set_memory_growth)
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: state.details)
    monkeypatch.setattr("shutil.which", lambda name: name)
    return state


def test_auto_selects_a_working_gpu_with_memory_growth(mock_gpu):
    assert choose_device("auto") == "/device:GPU:0"
    mock_gpu.set_memory_growth.assert_called_once_with(mock_gpu.gpu, True)


@pytest.mark.parametrize(
    ("failing_function", "capability", "cudnn_version", "reason"),
    [
        ("function", (8, 6), "9.30.0", "a kernel that XLA compiled for it .*check the NVIDIA driver"),
        ("add", (12, 0), "9.10.2", "prebuilt kernels .*12.0 is too new for TensorFlow"),
        ("add", (8, 6), "9.10.2", "prebuilt kernels .*too new for their binaries"),
        ("add", (5, 2), "9.10.2", "prebuilt kernels .*5.2 is too old for TensorFlow"),
        ("matmul", (6, 1), "9.30.0", "cuDNN and cuBLAS .*6.1 is too old for cuDNN 9.30.0; run: .*cudnn-cu12<9.11"),
        ("matmul", (6, 1), "9.10.2", "cuDNN and cuBLAS .*check the NVIDIA driver"),
    ],
)
def test_failing_gpu_is_skipped_with_its_reason(
    failing_function, capability, cudnn_version, reason, mock_gpu, monkeypatch, caplog
):
    mock_gpu.details["compute_capability"] = capability
    monkeypatch.setattr(tf, failing_function, Mock(side_effect=tf.errors.InternalError(None, None, "no kernel image")))
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [SimpleNamespace(version=cudnn_version)])
    assert choose_device("auto") == "/device:CPU:0"
    assert "(no kernel image" in caplog.text and re.search(reason, caplog.text)
    with pytest.raises(ValueError, match=f"device is gpu, but the GPU cannot run .*{reason}"):
        choose_device("gpu")


@pytest.mark.parametrize("user_flags", ["", "--xla_gpu_enable_triton_gemm=true"])
def test_first_gpu_compilation_disables_triton_unless_the_user_enables_it(user_flags, mock_gpu, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", user_flags)
    flags = []
    monkeypatch.setattr(
        "trainer.compute.device_selection.find_gpu_fault", lambda _: flags.extend(os.environ["XLA_FLAGS"].split())
    )
    choose_device("auto")
    assert flags == ["--xla_gpu_enable_triton_gemm=false", *user_flags.split()]
    assert os.environ.get("XLA_FLAGS", "") == user_flags


def test_gpu_assembles_and_mixes_rollouts_with_xla(monkeypatch):
    """TensorFlow's own GPU kernels would upload int32 actions, and a pointer table for each concat, in each replay."""
    monkeypatch.setattr("a3c.acting.model.is_gpu", lambda device: True)
    monkeypatch.setattr("a3c.learning.compiled_calls._run_once", Mock())
    monkeypatch.setattr("a3c.learning.compiled_calls.CompiledCalls.sync", Mock())
    resident = build_run(make_image_env, xla=None, replays=1).route.actors[0].calls.resident
    assert all(call.concrete.function_def.attr["_XlaMustCompile"].b for call in (resident._finish, resident._mix))


@pytest.mark.usefixtures("scoped_ops")
def test_agent_trained_in_bfloat16_acts_as_its_checkpoint_and_exports(make_trainer, without_xla):
    trainer = make_trainer(make_image_env, mixed_precision=True, steps=64, weight_decay=0.1, decay_until=32)
    stored_agent = load_agent(trainer.train().checkpoint)
    observation = np.random.default_rng(0).integers(256, size=(12, 12, 1), dtype=np.uint8)
    assert trainer.agent.value(observation) == stored_agent.value(observation)
    trainer.agent.export("exported")
    assert Path("exported/saved_model.pb").exists()


AGENT_BEFORE_TRAINER = """
import sys
import numpy as np
from a3c import Trainer, load_agent
from trainer.compute import device_selection

hide_calls = []
device_selection.hide_gpus = lambda: hide_calls.append(1)
agent = load_agent(sys.argv[1])
assert hide_calls == [1]
observation = np.ones(4, np.float32)
value, action = agent.value(observation), agent.act(observation, greedy=True)

from tensorflow.python.eager.context import context

first_context, device_selection._gpus_deferred = context(), True  # as on a machine with a GPU
Trainer("CartPole-v1", threads=1, steps=32, xla=False).train()
assert context() is not first_context
assert agent.value(observation) == value
assert agent.act(np.stack([observation] * 2), greedy=True).tolist() == [action] * 2
agent.export("exported")
load_agent(sys.argv[1])
assert hide_calls == [1]
"""


def test_load_agent_hides_gpus_until_a_trainer_restarts_the_runtime():
    run_program(AGENT_BEFORE_TRAINER, FIXTURES / "a3c")


@pytest.mark.parametrize("found", [None, "nvidia-smi"])
def test_a_card_that_tensorflow_does_not_see_gets_the_install_command(found, monkeypatch, caplog):
    monkeypatch.setattr("shutil.which", lambda name: found)
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind: [])
    assert choose_device("auto") == "/device:CPU:0"
    assert ("pip install 'tensorflow[and-cuda]'" in caplog.text) == bool(found)


@pytest.mark.parametrize(
    ("env", "settings", "device"),
    [("CartPole-v1", {}, "cpu"), ("CartPole-v1", {"hidden_size": 1024}, "auto"), ("ALE/Pong-v5", {}, "auto")],
)
def test_auto_keeps_a_small_network_on_the_cpu(env, settings, device):
    settled = settle(env, settings)
    assert wanted_device(settled.config, settled.game.interface) == device


def test_doctor_reports_the_machine_and_a_bottleneck(command, monkeypatch):
    monkeypatch.setattr("a3c.launch.resolving.default_threads", lambda *_: 1)
    said = command("doctor --seconds 1")
    assert f"tensorflow {tf.__version__}" in said and "TensorFlow sees no GPU" in said
    rates = [int(rate.replace(",", "")) for rate in re.findall(r"([\d,]+) steps/s", said)]
    assert len(rates) == 2 and min(rates) > 0 and re.search("bottleneck +\\w", said)
    assert not Path("checkpoints").exists()


@pytest.mark.parametrize(
    ("algorithm", "settings", "lacking"),
    [
        ("a3c-repeat", {"encoder": "residual", "lstm": True, "orthogonal_rate": 1.0, "replays": 1}, set()),
        ("trpo", {}, set()),
        ("nec", {}, {"PyFunc"}),  # its dictionaries live on the host
    ],
)
def test_every_op_has_a_gpu_kernel_for_its_types(algorithm, settings, lacking, monkeypatch):
    graphs, trace = [], Compiled.__init__

    def noting(call, *arguments, **options):
        trace(call, *arguments, **options)
        graphs.append(call.concrete.graph)

    monkeypatch.setattr(Compiled, "__init__", noting)
    monkeypatch.setattr("trainer.compute.compiled.is_host", lambda device: False)
    build_run(make_image_env, algorithm=algorithm, mixed_precision=True, **settings)
    assert graphs and {kind for graph in graphs for kind, *_ in without_gpu_kernel(graph)} == lacking
