"""Compiles, checks and times exported calls on JAX's default device. It needs only JAX, NumPy and Python 3.12."""

import argparse
import json
import statistics
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend import backend


def split_output(output: dict[str, Any], array: np.ndarray, inputs: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Yields what is compared: each field of a packed result, a variable's change, or else the result itself."""
    if "fields" in output:
        for offset, dtype, size in output["fields"]:
            yield np.frombuffer(array.tobytes()[offset : offset + size], dtype)
    elif "input_index" in output and array.dtype.kind == "f":
        yield array.astype(np.float64) - inputs[output["input_index"]]
    else:
        yield array


def compare_outputs(call: dict[str, Any], arrays: Mapping[str, np.ndarray], results: list[Any]) -> dict[str, float]:
    """The error of a float array is the norm of its difference from the CPU's, over the norm of the CPU's."""
    inputs, errors, mismatch_count = [arrays[key] for key in call["inputs"]], [], 0
    for output, result in zip(call["outputs"], results, strict=True):
        actual_parts = split_output(output, np.array(result), inputs)
        expected_parts = split_output(output, arrays[output["expected"]], inputs)
        for actual, expected in zip(actual_parts, expected_parts, strict=True):
            if expected.dtype.kind == "f":
                errors.append(float(np.linalg.norm(actual - expected) / (np.linalg.norm(expected) or 1)))
            else:
                mismatch_count += int(np.count_nonzero(actual != expected))
    return {
        "median_error": float(np.median(errors)),
        "max_error": float(np.max(errors)),
        "integer_mismatches": mismatch_count,
    }


def measure_call(
    module: str, call: dict[str, Any], arrays: Mapping[str, np.ndarray], repeat_count: int, *, triton: bool
) -> dict[str, float]:
    device = jax.devices()[0]
    options = backend.get_compile_options(1, 1, env_options_overrides={"xla_gpu_enable_triton_gemm": triton})
    start = time.perf_counter()
    executable = device.client.compile_and_load(module, [device], options)
    compile_seconds = time.perf_counter() - start
    inputs = [jax.device_put(arrays[key], device, may_alias=False) for key in call["inputs"]]

    def execute_call() -> list[Any]:
        results = executable.execute(inputs)
        results[0].block_until_ready()  # they are all ready together
        return results

    def update_variables(results: list[Any]) -> None:
        for output, result in zip(call["outputs"], results, strict=True):
            if "input_index" in output:
                inputs[output["input_index"]] = result

    results = execute_call()
    errors = compare_outputs(call, arrays, results)
    durations = []
    for _ in range(repeat_count):
        update_variables(results)
        start = time.perf_counter()
        results = execute_call()
        durations.append(time.perf_counter() - start)
    return {"compile_seconds": compile_seconds, "median_microseconds": 1e6 * statistics.median(durations), **errors}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="files from benchmarks.compiled_calls.export")
    parser.add_argument("--repeats", type=int, default=200, help="timed executions of each call")
    parser.add_argument("--triton", action="store_true", help="let XLA use Triton's matrix products, unlike a3c")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)  # or int64 inputs would be narrowed
    device_name = jax.devices()[0].device_kind
    for path in options.paths:
        arrays = dict(np.load(path))
        for name, call in json.loads(arrays["manifest"].tobytes()).items():
            for precision, module in call["modules"].items():
                labels = {"file": path.name, "call": name, "precision": precision, "device": device_name}
                measurements = measure_call(module, call, arrays, options.repeats, triton=options.triton)
                print(json.dumps(labels | measurements), flush=True)


if __name__ == "__main__":
    main()
