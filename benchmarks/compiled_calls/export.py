"""Writes the calls that a GPU would run on Pong as StableHLO, with real inputs and the CPU's float32 outputs."""

import argparse
import hashlib
import json
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf

from a3c import A3CTrainer
from benchmarks.speed.emulator import PONG
from trainer.compute.compiled import Compiled

CALL_NAMES = "act", "finish", "mix", "accumulate", "directions", "apply"
_CONVOLVING_CALLS = "act", "accumulate"


class CallRecorder:
    """Records the first execution of each call from `first_step` on. Equal arrays are stored once."""

    def __init__(self, trainer: A3CTrainer, first_step: int) -> None:
        self._trainer, self._first_step = trainer, first_step
        self.calls: dict[str, dict[str, Any]] = {}
        self.arrays: dict[str, Any] = {}

    def attach(self, name: str, call: Compiled, bfloat16_call: Compiled) -> None:
        """`bfloat16_call` is only lowered: a CPU may take minutes to run it."""
        execute = call._call

        def execute_and_record(values: list[Any], dtypes: list[Any], captured: list[Any]) -> Any:
            if name in self.calls or self._trainer.global_t < self._first_step:
                return execute(values, dtypes, captured)
            arguments = [np.array(value, dtype) for value, dtype in zip(values, dtypes, strict=True)]
            module, variables = _lower_to_stablehlo(call, arguments)
            modules = {"float32": module}
            if name in _CONVOLVING_CALLS:
                modules["bfloat16"], _ = _lower_to_stablehlo(bfloat16_call, arguments)
            inputs = [*map(self._store_array, arguments), *map(self._store_array, variables)]
            results = execute(values, dtypes, captured) or []
            outputs: list[dict[str, Any]] = [{"expected": self._store_array(result)} for result in results]
            if call._download:  # several results in one array
                outputs[-1]["fields"] = [
                    (offset, dtype.base.name, dtype.itemsize)
                    for dtype, offset in call._download._record.fields.values()
                ]
            assigned_handles = _find_assigned_handles(call)
            outputs += [
                {"expected": self._store_array(variable), "input_index": index}
                for index, variable in enumerate(variables, len(arguments))
                if id(variable.handle) in assigned_handles
            ]
            self.calls[name] = {"modules": modules, "inputs": inputs, "outputs": outputs}
            return results

        call._call = execute_and_record

    def _store_array(self, value: Any) -> str:
        array = np.array(tf.convert_to_tensor(value))
        key = hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()[:16]
        self.arrays[key] = array
        return key


def _lower_to_stablehlo(call: Compiled, arguments: list[np.ndarray]) -> tuple[str, list[tf.Variable]]:
    """Returns the module, and the variables that follow `arguments` in its inputs."""
    function = tf.function(lambda *tensors: call.concrete(*tensors), jit_compile=True, autograph=False)
    tensors = [tf.constant(argument) for argument in arguments]
    variables = {id(variable.handle): variable for variable in call.concrete.variables}
    handles = function.get_concrete_function(*tensors).captured_inputs
    module = function.experimental_get_compiler_ir(*tensors)(stage="stablehlo")
    return module, [variables[id(handle)] for handle in handles]


def _find_assigned_handles(call: Compiled) -> set[int]:
    """The `id` of the handle of each variable that the call writes. XLA returns their new values after its results."""
    return {
        id(handle)
        for handle, placeholder in call.concrete.graph.captures
        if any(op.type.startswith("Assign") for op in placeholder.consumers())
    }


def _get_calls(trainer: Any) -> tuple[Compiled, ...]:
    calls = trainer.actor_threads[0].calls
    return (
        calls.act,
        calls.resident._finish,
        calls.resident._mix,
        calls.accumulate,
        calls.compute_directions,
        calls.apply,
    )


def export_calls(path: Path, first_step: int, **settings: Any) -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        # The graphs of a GPU, with packed transfers and plain convolutions. TensorFlow's CPU kernels run them here.
        mock.patch("trainer.compute.compiled.is_host", return_value=False),
        mock.patch("a3c.networks.layers.is_gpu", return_value=True),
    ):
        settings |= {"threads": 1, "seed": 1, "device": "cpu", "xla": False, "schedule": "constant"}
        settings |= {"checkpoint_dir": directory, "log_dir": directory}
        with mock.patch("a3c.learning.compiled_calls._run_once"):
            bfloat16_trainer = A3CTrainer(PONG, mixed_precision=True, **settings)
        trainer = A3CTrainer(PONG, on_update=lambda _: len(recorder.calls) == len(CALL_NAMES), **settings)
        recorder = CallRecorder(trainer, first_step)
        for name, *calls in zip(CALL_NAMES, _get_calls(trainer), _get_calls(bfloat16_trainer), strict=True):
            recorder.attach(name, *calls)
        trainer.train()
    manifest = json.dumps({name: recorder.calls[name] for name in CALL_NAMES})
    np.savez_compressed(path, manifest=np.frombuffer(manifest.encode(), np.uint8), **recorder.arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the .npz file to write")
    parser.add_argument("--preset", choices=["atari", "large"], default="atari")
    parser.add_argument("--steps", type=int, default=480, help="of training before the calls are recorded")
    parser.add_argument("--envs-per-thread", type=int, default=16)
    options = parser.parse_args()
    export_calls(options.path, options.steps, preset=options.preset, envs_per_thread=options.envs_per_thread)


if __name__ == "__main__":
    main()
