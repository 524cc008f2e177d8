"""The checkpoint format: one safetensors file with named arrays, JSON metadata and a checksum."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from trainer.errors import DamagedCheckpointError, RunInputError
from trainer.system.atomic import write_atomically

FORMAT_VERSION = 1
SUFFIX = ".safetensors"


@dataclass(frozen=True)
class Checkpoint:
    arrays: dict[str, np.ndarray]
    metadata: dict[str, Any]  # each entry is stored as JSON under its own key


def section(arrays: dict[str, np.ndarray], name: str) -> dict[str, np.ndarray]:
    """The arrays under `name/`, without that."""
    return {key.removeprefix(f"{name}/"): array for key, array in arrays.items() if key.startswith(f"{name}/")}


def joined(sections: dict[str, dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The inverse of `section`, for several at once."""
    return {f"{name}/{key}": array for name, arrays in sections.items() for key, array in arrays.items()}


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    for name, array in checkpoint.arrays.items():
        if not np.isfinite(array).all():
            raise FloatingPointError(f"{name} holds NaN or infinity, so {path} was not written")
    entries = {"format_version": FORMAT_VERSION, **checkpoint.metadata}
    texts = {key: json.dumps(value, allow_nan=False) for key, value in entries.items()}
    texts["checksum"] = json.dumps(_checksum(checkpoint.arrays, texts))
    write_atomically(path, safetensors.numpy.save(checkpoint.arrays, texts))


def read_checkpoint(path: Path) -> Checkpoint:
    """Raises FileNotFoundError if the file has been rotated away."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            texts = dict(file.metadata() or {})
            version = texts.get("format_version", "")
            if not version.isdecimal():
                raise DamagedCheckpointError(f"{path} is not an a3c checkpoint")
            if int(version) > FORMAT_VERSION:
                raise RunInputError(
                    f"{path} has format version {version}, newer than the {FORMAT_VERSION} "
                    "that this release reads; upgrade a3c"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (safetensors.SafetensorError, TypeError) as error:
        raise DamagedCheckpointError(f"{path} is not an a3c checkpoint, or is cut short ({error})") from error
    except PermissionError as error:
        raise RunInputError(f"cannot read {path}: permission denied") from error
    if texts.pop("checksum", None) != json.dumps(_checksum(arrays, texts)):
        raise DamagedCheckpointError(f"{path} is damaged: its checksum does not match")
    del texts["format_version"]
    return Checkpoint(arrays, {key: json.loads(text) for key, text in texts.items()})


def _checksum(arrays: dict[str, np.ndarray], texts: dict[str, str]) -> str:
    digest = hashlib.sha256(json.dumps(texts, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(json.dumps([name, arrays[name].dtype.name, arrays[name].shape]).encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
