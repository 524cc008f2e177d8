"""Writes a folder that any static host can serve: the model, its runtime, a module that runs it, and a page."""

import shutil
import subprocess
import tarfile
import tempfile
from importlib import resources
from pathlib import Path

from a3c.export.checking import Answer
from a3c.export.onnx_model import write_onnx
from a3c.export.policy import ExportedPolicy
from a3c.launch.games import pulled_name
from trainer.errors import RunInputError

RUNTIME = "onnxruntime-web@1.31.1"
_RUNTIME_FILES = "ort.wasm.min.mjs", "ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"
_DEMO_FILES = "road.js", "demo.js", "demo.css"
_SERVED, _SHIPPED = '<script src="a3c.js">', '<script type="module" src="a3c.js">'


def write_web(policy: ExportedPolicy, folder: Path) -> Answer:
    write_onnx(policy, folder, greedy=False, file="sample.onnx")
    web = Path(str(resources.files("game"))) / "web"
    shutil.copytree(web / "shipped", folder, dirs_exist_ok=True)
    shutil.copy(web / "a3c.js", folder / "client.js")
    if policy.config.env == pulled_name("road"):  # the demo's agent gets the demo's page
        for name in _DEMO_FILES:
            shutil.copy(web / name, folder)
        (folder / "index.html").write_text((web / "index.html").read_text().replace(_SERVED, _SHIPPED))
    _add_runtime(folder)
    return write_onnx(policy, folder)


def _add_runtime(folder: Path) -> None:
    """npm checks the package, and keeps it for the next export."""
    if not (npm := shutil.which("npm")):
        raise RunInputError(f"the web format takes {RUNTIME} from npm, which is not installed; it comes with Node.js")
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run([npm, "pack", "--prefer-offline", RUNTIME], cwd=scratch, capture_output=True, check=False)
        if done.returncode:
            raise RunInputError(f"npm could not fetch {RUNTIME}: {done.stderr.decode(errors='replace')[:300]}")
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
            for member in archive:
                if (name := member.name.removeprefix("package/dist/")) in _RUNTIME_FILES:
                    archive.extract(member.replace(name=name), folder, filter="data")
