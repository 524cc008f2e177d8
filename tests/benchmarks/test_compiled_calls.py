"""Both halves of the benchmark of compiled calls, on the CPU."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from parts import ROOT


def test_jax_reproduces_the_exported_calls_and_detects_a_wrong_output(program):
    jax_python, path = program(str(Path(sys.prefix, "jax/bin/python"))), Path("calls.npz").absolute()
    export = [sys.executable, "-m", "benchmarks.compiled_calls.export", path, "--envs-per-thread", "2"]
    subprocess.run([*export, "--steps", "40"], cwd=ROOT, check=True)

    arrays = dict(np.load(path))
    directions = json.loads(arrays["manifest"].tobytes())["directions"]
    arrays[directions["outputs"][0]["expected"]] *= 2
    np.savez(
        "wrong.npz", **arrays | {"manifest": np.frombuffer(json.dumps({"directions": directions}).encode(), np.uint8)}
    )

    replay = [jax_python, ROOT / "benchmarks/compiled_calls/replay.py", path, "wrong.npz", "--repeats", "2"]
    *rows, wrong_row = map(json.loads, subprocess.check_output(replay, text=True).splitlines())
    errors = {(row["call"], row["precision"]): row["max_error"] for row in rows}
    assert all(
        errors.pop((name, "float32")) < 1e-3 for name in ("act", "finish", "mix", "accumulate", "directions", "apply")
    )
    assert errors.keys() == {("act", "bfloat16"), ("accumulate", "bfloat16")}
    assert all(1e-4 < row["median_error"] < 0.2 for row in rows if row["precision"] == "bfloat16"), rows
    assert not any(row["integer_mismatches"] for row in rows)
    assert all(row["median_microseconds"] > 0 for row in rows)
    assert 0.49 < wrong_row["max_error"] < 0.51
